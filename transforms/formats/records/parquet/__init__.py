"""Parquet files as Hugging Face has them: which column is what, and their rows under the keys of records."""
