"""What `verify` tests in each file and each example."""
