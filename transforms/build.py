"""Tells one build of shardsmith from another."""

import functools
import hashlib
from pathlib import Path


@functools.cache
def code_digest() -> str:
    """A hash of the installed source files. The version number would not do, as two installs from git may share it."""
    installed_in = Path(__file__).parents[1]
    files = [path for package in ("shardsmith", "transforms") for path in (installed_in / package).rglob("*.py")]
    # A launcher on Windows may have other line ends and another order of paths than its workers.
    sources = (path.read_bytes().replace(b"\r\n", b"\n") for path in sorted(files, key=Path.as_posix))
    return hashlib.sha256(b"".join(sources)).hexdigest()
