"""Replacements for the two scripts of the TensorFlow Object Detection tutorials."""
