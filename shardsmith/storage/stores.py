"""Which store holds the bytes of a path."""

from shardsmith.storage import local, objects
from shardsmith.storage.interface import Store
from shardsmith.storage.paths import is_url

_DISK: Store = local
_BUCKET: Store = objects


def store_of(path: str) -> Store:
    return _BUCKET if is_url(path) else _DISK
