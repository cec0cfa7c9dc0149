"""The last step: judges the run, and turns its shards into a dataset."""
