"""Says which run owns an output in a bucket: the last that wrote its id there. No clock decides, so no run waits."""

import contextlib
import io

from shardsmith import storage
from shardsmith.storage import objects


def claim(work_path: str, run_id: str) -> None:
    storage.write_bytes(_path(work_path), run_id.encode())


def is_owner(work_path: str, run_id: str) -> bool:
    with contextlib.suppress(FileNotFoundError):
        return storage.read_bytes(_path(work_path)) == run_id.encode()
    return False


def release(work_path: str, run_id: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        found = objects.head(_path(work_path))
        if found.mark == objects.mark_of(io.BytesIO(run_id.encode())):
            objects.remove(_path(work_path), found.tag)


def _path(work_path: str) -> str:
    return f"{work_path}/owner"
