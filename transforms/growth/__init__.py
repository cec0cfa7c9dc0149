"""Tells which images an earlier dataset has, so that an incremental run keeps their ids, splits and shards."""
