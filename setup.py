"""Beam's --setup_file wants this file. The project is described in pyproject.toml."""

from setuptools import setup

setup()
