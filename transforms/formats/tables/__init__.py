"""Tables and lists of any syntax: how one divides into cells, and which column holds what."""
