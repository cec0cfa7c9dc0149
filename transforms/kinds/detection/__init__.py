"""The detection kind, and its rules for boxes."""
