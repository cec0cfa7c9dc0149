"""The temporary file that lists a run's findings where none is named. It outlives the run, but not for long."""

import contextlib
import os
import shutil
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from shardsmith import layout

_PREFIX = "shardsmith-findings-"
# Long enough to work through a list, and no run that is still going has written its own.
_KEPT_SECONDS = 24 * 3600


@contextlib.contextmanager
def spare_file() -> Iterator[str | None]:
    """A path in a private folder, which goes again if nothing is left there. None if no such folder can be made."""
    try:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX))
    except OSError:
        yield None
        return
    _remove_old_lists(folder)
    try:
        yield str(folder / layout.FINDINGS)
    finally:
        if not (folder / layout.FINDINGS).exists():
            shutil.rmtree(folder, ignore_errors=True)


def _remove_old_lists(own: Path) -> None:
    """Removes those that the same user's earlier runs left beside this folder, and nothing that was put with them."""
    for folder in own.parent.glob(f"{_PREFIX}*"):
        with contextlib.suppress(OSError):
            is_ours = not folder.is_symlink() and folder.lstat().st_uid == own.lstat().st_uid
            if is_ours and time.time() - (folder / layout.FINDINGS).stat().st_mtime > _KEPT_SECONDS:
                (folder / layout.FINDINGS).unlink()
                os.rmdir(folder)
