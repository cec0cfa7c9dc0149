"""`export`: from records back to files, with one file for each format. `exporter.py` has their table."""
