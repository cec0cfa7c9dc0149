"""Whole commands, timed beside what they replace. See docs/performance.md."""
