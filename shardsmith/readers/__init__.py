"""Readers that are set up from the manifest alone. Each framework is imported only by its own module."""
