"""Which code this is."""

import functools
import hashlib
from pathlib import Path


@functools.cache
def code_digest() -> str:
    """Not the version number, which two installs from git may share."""
    installed_in = Path(__file__).parents[1]
    files = [path for package in ("shardsmith", "transforms") for path in (installed_in / package).rglob("*.py")]
    # A launcher on Windows may have other line ends and another order of paths than its workers.
    sources = (path.read_bytes().replace(b"\r\n", b"\n") for path in sorted(files, key=Path.as_posix))
    return hashlib.sha256(b"".join(sources)).hexdigest()
