"""Judging an image's bytes, and making the bytes that are stored."""
