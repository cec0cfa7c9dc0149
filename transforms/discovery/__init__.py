"""Decides what each listed file is: an image, an annotation in some format, a split list, or left over."""
