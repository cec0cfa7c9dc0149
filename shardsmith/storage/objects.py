"""Buckets, as a `Store`. A folder exists while some key lies below it."""

import contextlib
import contextvars
import functools
import hashlib
import importlib
import io
import math
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO, TypeVar

from shardsmith.errors import UsageError
from shardsmith.storage.client import REQUESTS_AT_ONCE, Address, Client, Conflict, Head
from shardsmith.storage.gzipped import open_content
from shardsmith.storage.interface import OnUnopenable, Skip
from shardsmith.storage.key_ranges import ALL_KEYS, KeyRange, Objects, list_keys
from shardsmith.storage.object_file import ObjectFile
from shardsmith.storage.references import FileRef, FileVersion, Folder
from shardsmith.storage.settings import CURRENT, ArchiveSettings, Settings
from shardsmith.storage.table import OBJECT_STORES

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_BUILDING = threading.Lock()


def _reach(url: str) -> tuple[Client, Address]:
    address = Address.of(url)
    with _BUILDING:
        return _client(address.scheme, CURRENT.get()._replace(archives=ArchiveSettings()), os.getpid()), address


@functools.cache
def _client(scheme: str, settings: Settings, process: int) -> Client:
    """A process's own client. Building one takes as long as thirty reads, and a fork must not share connections."""
    module, _, name = OBJECT_STORES[scheme].client.partition(":")
    try:
        client: Client = getattr(importlib.import_module(module), name)(settings)
        return client
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{scheme}:// needs {error.name}, which is not installed. Install shardsmith with its "
            f"[{OBJECT_STORES[scheme].extra}] extra, on each worker too."
        ) from None


def exists(url: str) -> bool:
    return is_file(url) or is_folder(url)


def is_file(url: str) -> bool:
    with contextlib.suppress(FileNotFoundError):
        # Some stores answer for a folder as for an empty object.
        return bool(Address.of(url).key) and (file_version(url).size > 0 or not is_folder(url))
    return False


def is_folder(url: str) -> bool:
    client, address = _reach(url)
    return any(client.pages(address, size=1)) or not address.key


is_reachable = is_folder


def is_unchanged(url: str, earlier: FileVersion, read: FileVersion) -> bool:
    return earlier == read


def head(url: str) -> Head:
    client, address = _reach(url)
    return client.head(address)


def file_version(url: str) -> FileVersion:
    return head(url).version


def identity(url: str) -> list[int | str]:
    return head(url).identity


def mark_of(file: BinaryIO) -> str:
    """What `head` gives as the mark of this content, once it is uploaded."""
    file.seek(0)
    digest = hashlib.md5(usedforsecurity=False)
    while block := file.read(1 << 20):
        digest.update(block)
    return digest.hexdigest()


def names_in(url: str) -> list[str]:
    client, folder = _reach(url)
    keys = (key for page in client.pages(folder, shallow=True) for key, _ in page)
    return sorted({key.removeprefix(folder.prefix).rstrip("/") for key in keys} - {""})


def walk(root: str, skip: Skip, on_unopenable: OnUnopenable | None) -> Iterator[Folder]:
    """One flat listing, which threads share if it is large. It leaps over a skipped folder that fills a page."""
    return (found for found in walk_range(root, skip) if isinstance(found, Folder))


def walk_range(root: str, skip: Skip, keys: KeyRange = ALL_KEYS, most: float = math.inf) -> Iterator[Folder | KeyRange]:
    """As `walk`, for a range of keys. Soon after `most` objects, it gives ranges in place of those that are left."""
    client, top = _reach(root)
    prefix = top.prefix

    @functools.lru_cache(maxsize=1024)
    def skipped_above(folder: str) -> str:
        return folder and (skipped_above(folder.rpartition("/")[0]) or folder * skip(f"{root}/{folder}"))

    def skipped(key: str) -> str:
        folder = skipped_above(key.removeprefix(prefix).rpartition("/")[0])
        return folder and f"{prefix}{folder}/"

    for found in list_keys(client, top, skipped, keys, most):
        yield from [found] if isinstance(found, KeyRange) else _by_folder(found, root, len(prefix))


def _by_folder(page: Objects, root: str, prefix_length: int) -> Iterator[Folder]:
    by_folder: defaultdict[str, dict[str, FileRef]] = defaultdict(dict)
    for key, found in page:
        folder, _, name = (path := key[prefix_length:]).rpartition("/")
        if path[0] == "/" or "//" in path:
            raise UsageError(f"{root}/{path}: has a folder with no name. Rename it to have single slashes.")
        by_folder[folder][name] = tuple.__new__(FileRef, (f"{root}/{path}", found, None))
    for folder, refs in by_folder.items():
        yield Folder(folder, names := sorted(refs), [refs[name] for name in names])


def open_bytes(url: str) -> BinaryIO:
    client, address = _reach(url)
    stored = io.BufferedReader(ObjectFile(client, address))
    return open_content(stored, url) if client.is_gzipped(address) else stored


def read_bytes(url: str) -> bytes:
    return _read(*_reach(url))[0]


def read_start(url: str, limit: int) -> bytes:
    client, address = _reach(url)
    start = client.get(address, 0, limit)
    return _at_most(limit, open_bytes(url)) if start.is_gzipped else start.data


def _read(client: Client, address: Address, limit: int | None = None) -> tuple[bytes, FileVersion]:
    """The content and its version. `limit` is for content that is held compressed, whose size no version gives."""
    data, found, is_gzipped = client.get(address)
    if not is_gzipped:
        return data, found
    content = open_content(io.BytesIO(data), str(address))
    return content.read() if limit is None else _at_most(limit, content), found


def _at_most(limit: int, file: BinaryIO) -> bytes:
    """Reads up to `limit` bytes. Asking for them outright would allocate them all for each small file."""
    content = io.BytesIO()
    while block := file.read(min(limit - content.tell(), 1 << 20)):
        content.write(block)
    return content.getvalue()


class Fetch:
    """An object on its way. One that unpacks to more than `limit` is cut a byte after it."""

    def __init__(self, url: str, limit: int) -> None:
        self._future = _readers(os.getpid()).submit(_read, *_reach(url), limit + 1)

    def result(self) -> tuple[bytes, FileVersion]:
        return self._future.result()

    def close(self) -> None:
        self._future.cancel()


class RangeFetch:
    """A range of an object on its way."""

    def __init__(self, url: str, version: FileVersion, start: int, length: int) -> None:
        client, address = _reach(url)
        self._future = _readers(os.getpid()).submit(client.get, address, start, length, version.size)

    def result(self) -> tuple[bytes, FileVersion]:
        return self._future.result()[:2]

    def close(self) -> None:
        self._future.cancel()


fetch, fetch_range = Fetch, RangeFetch


@functools.lru_cache(maxsize=64)
def has_ranges(url: str, version: FileVersion) -> bool:
    client, address = _reach(url)
    return not client.is_gzipped(address)


@contextlib.contextmanager
def replacing(url: str, *, durable: bool = False) -> Iterator[BinaryIO]:
    """Uploads by way of a local file, so that it can be repeated. An upload is always whole and durable."""
    client, address = _reach(url)
    with tempfile.TemporaryFile() as file:
        yield file
        client.put(address, file, mark_of(file))


replacing_large = replacing


def copy(source: str, original: Head, target: str, over: str | None = None) -> None:
    """Copies in the store. Raises `Conflict` if the source is not `original`, or the target's tag is not `over`."""
    client, address = _reach(source)
    client.copy(address, original, Address.of(target), over)


def move(source: str, target: str) -> None:
    if source != target:
        copy(source, head(source), target)
        remove(source)


def remove(url: str, tag: str | None = None) -> None:
    """Deletes an object. With a tag, it leaves one that has another."""
    client, address = _reach(url)
    with contextlib.suppress(FileNotFoundError, Conflict):
        client.delete(address, tag)


def remove_tree(url: str) -> None:
    client, folder = _reach(url)
    for page in client.pages(folder):
        each(remove, [f"{folder.scheme}://{folder.bucket}/{key}" for key, _ in page])


def _needless(location: str, *, private: bool = False) -> None:
    """Does nothing: a bucket has no folders to make or remove, and all that it holds is durable."""


make_folder = remove_if_empty = sync_file = sync_folder = _needless


def each(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    context = contextvars.copy_context()
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
        return list(pool.map(lambda item: context.copy().run(function, item), items))


@functools.cache
def _readers(process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(REQUESTS_AT_ONCE, "read-ahead")
