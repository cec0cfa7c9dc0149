"""Checks an image's bytes, and makes the bytes that are stored."""
