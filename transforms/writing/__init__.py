"""Writes one shard, and remembers it for a rerun."""
