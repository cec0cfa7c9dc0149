"""The options that users give, and the small groups of settings that the rules take."""
