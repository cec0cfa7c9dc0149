"""Lists the files of a source once, and says what their names mean."""
