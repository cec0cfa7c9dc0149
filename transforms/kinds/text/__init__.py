"""The two kinds for text recognition."""
