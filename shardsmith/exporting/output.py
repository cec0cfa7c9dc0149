"""The output folder. Files gather in a hidden folder inside it, and are moved up only when all are written."""

import contextlib
import json
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import filelock

from shardsmith.errors import UsageError
from shardsmith.layout import EXPORT_LOG
from shardsmith.text import printable

_WORK_FOLDER = ".unfinished-export"
# What a system puts into a folder that is empty to its user.
_NO_CONTENT = {_WORK_FOLDER, "lost+found", ".DS_Store"}


class Output:
    """New files below one folder. Threads may share it for `write`."""

    def __init__(self, work: Path) -> None:
        self._work, self._files = work, f"{work}/files"
        self._spools: dict[str, BinaryIO] = {}
        self._open = contextlib.ExitStack()

    def write(self, path: str, data: bytes) -> None:
        with self.create(path) as file:
            file.write(data)

    def create(self, path: str) -> BinaryIO:
        """Opens a file that must not exist, so that none is lost where a disk takes two names for one."""
        location = f"{self._files}/{path}"
        try:
            return open(location, "xb")
        except FileNotFoundError:
            os.makedirs(os.path.dirname(location), exist_ok=True)
            return open(location, "xb")

    def spool(self, name: str) -> BinaryIO:
        """A file outside the export, for rows that are too many for memory. Each name gives the same one again."""
        if name not in self._spools:
            self._spools[name] = self._open.enter_context((self._work / f"spool-{len(self._spools)}").open("x+b"))
        return self._spools[name]

    def join(self, path: str, *parts: bytes | BinaryIO) -> None:
        """Writes a file of bytes and spools."""
        with self.create(path) as file:
            for part in parts:
                if isinstance(part, bytes):
                    file.write(part)
                else:
                    part.seek(0)
                    shutil.copyfileobj(part, file)

    def close(self) -> None:
        # Their rows are copied or unwanted by now, so a full disk must not hide the first error.
        with contextlib.suppress(OSError):
            self._open.close()


def require_free(path: str) -> None:
    """Raises `UsageError` unless the folder is absent, is empty, or holds only what a stopped export left."""
    folder = Path(path)
    if not os.path.lexists(folder):
        return
    if not folder.is_dir():
        raise UsageError(printable(f"{path}: exists and is no folder. Give --output a new or empty folder."))
    if (folder / _WORK_FOLDER).is_symlink():
        raise UsageError(printable(f"{folder / _WORK_FOLDER}: is a link. Give --output a new or empty folder."))
    if others := sorted(set(os.listdir(folder)) - _NO_CONTENT - set(_moved_up(folder))):
        held = "an earlier export" if EXPORT_LOG in others else repr(others[0])
        cure = "Give --output a new or empty folder, or delete this one."
        raise UsageError(printable(f"{path}: holds {held}, and an export replaces nothing. {cure}"))


@contextlib.contextmanager
def writing(path: str) -> Iterator[Output]:
    """Gives the files' place, and shows them in the folder if the block ends well. It must write the log."""
    require_free(path)
    folder, is_new = Path(path), not os.path.exists(path)
    (work := folder / _WORK_FOLDER).mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(work / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise UsageError(printable(f"{path}: another export is writing it. Wait, or choose another folder.")) from None
    try:
        with lock:
            try:
                _clear(folder)
                with contextlib.closing(Output(work)) as output:
                    yield output
                _move_up(folder)
            finally:
                _clear(folder)
    finally:
        with contextlib.suppress(OSError):
            (work / "lock").unlink(missing_ok=True)
            work.rmdir()
            if is_new:
                folder.rmdir()


def _move_up(folder: Path) -> None:
    work = folder / _WORK_FOLDER
    require_free(str(folder))
    # Images go before the labels and lists that make them a dataset, and the log goes last.
    names = sorted(
        os.listdir(work / "files"),
        key=lambda name: (name == EXPORT_LOG, "." in name or name.lower() == "annotations", name),
    )
    (work / "moving").write_text(json.dumps(names))
    for name in names:
        os.rename(work / "files" / name, folder / name)
    (work / "moving").unlink()


def _moved_up(folder: Path) -> list[str]:
    """What an export had moved when it was stopped among its last few steps."""
    work = folder / _WORK_FOLDER
    try:
        planned = set(json.loads((work / "moving").read_text())) - set(os.listdir(work / "files"))
    except (FileNotFoundError, ValueError):
        return []
    return [name for name in os.listdir(folder) if name in planned]


def _clear(folder: Path) -> None:
    """Removes what an unfinished export wrote."""
    work = folder / _WORK_FOLDER
    for name in _moved_up(folder):
        os.rename(folder / name, work / "files" / name)
    (work / "moving").unlink(missing_ok=True)
    for entry in work.iterdir():
        if entry.is_dir() and not entry.is_symlink():
            shutil.rmtree(entry)
        elif entry.name != "lock":
            entry.unlink()
