"""What `verify` tests in each dataset, file and example."""
