"""Records as a source: a dataset of ours, or another tool's TFRecords or Parquet files."""
