"""A dataset folder: its manifest, its shards and its side files."""
