"""The kinds of label, as records hold them."""
