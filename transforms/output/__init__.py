"""Writing: shards, their receipts, and the last step that turns them into a dataset."""
