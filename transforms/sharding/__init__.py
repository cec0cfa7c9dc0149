"""Numbers the classes, and assigns each example to a shard."""
