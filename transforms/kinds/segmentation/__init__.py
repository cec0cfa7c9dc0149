"""The segmentation kind, and its rules for masks and palettes."""
