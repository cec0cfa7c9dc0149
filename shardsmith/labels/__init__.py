"""The kinds of label as records hold them: the `Kind` interface, its table in `kinds`, and what kinds share."""
