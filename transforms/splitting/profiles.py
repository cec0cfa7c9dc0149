"""Reduces each example to the few numbers that its split depends on. Images and masks are read here, if need be."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from shardsmith.hashing import seeded_hash
from shardsmith.storage import FileRef
from transforms.config.settings import SplitSettings
from transforms.images.checking import check_image
from transforms.images.memory import room_for_file
from transforms.kinds.kind import Kind
from transforms.model.examples import Batch, Example
from transforms.model.findings import Rejected
from transforms.pairing.splits import group_in
from transforms.splitting.picture_hash import HASH_BYTES, picture_hashes
from transforms.writing.image_reads import Read, reading_images


class Profile(NamedTuple):
    """What the choice of splits must know of one example."""

    # In its batch.
    position: int
    path: str
    splits: tuple[str, ...]
    # It is in the dataset that is growing, or its splits were not drawn by --split.
    is_fixed: bool
    # A seeded hash of its name, which stands for chance.
    rank: int
    # Hashes of its path and of what --group-by captures. Examples that share either stay together.
    image_key: int
    group_key: int
    # With --stratify.
    classes: tuple[str, ...]
    # With --near-duplicates: the start of its file's SHA-256, and its picture's hashes.
    digest: int
    hashes: list[bytes]


def profiles_of(batch: Batch, kind: Kind, settings: SplitSettings, advance: Callable[[], None]) -> Iterator[Profile]:
    """The profile of each example, except those that the writer is sure to reject: they must not fill a share."""
    with reading_images(_files_read(batch.examples, kind, settings), kind.images) as read:
        for position, example in enumerate(batch.examples):
            advance()
            try:
                digest, hashes = _look_at(example, kind, read) if settings.finds_near_duplicates else (0, [])
                classes = tuple(kind.classes_shown(example.label, read)) if settings.stratifies else ()
            except Rejected:
                continue
            is_drawn = len(example.splits) == 1 and example.splits[0] in settings.shares
            image_key = seeded_hash(b"image", 0, example.path)
            group = group_in(example.name, settings.group_pattern) if settings.group_pattern else None
            yield Profile(
                position,
                example.path,
                example.splits,
                not is_drawn or bool(batch.places_of(example)),
                seeded_hash(b"rank", settings.seed, example.name),
                image_key,
                image_key if group is None else seeded_hash(b"group", 0, group),
                classes,
                digest,
                hashes,
            )


def _files_read(examples: Iterable[Example], kind: Kind, settings: SplitSettings) -> Iterator[FileRef]:
    for example in examples:
        if settings.finds_near_duplicates:
            yield _image_file(example)
        if settings.stratifies:
            yield from (file for _, file in kind.label_files(example.label))


def _look_at(example: Example, kind: Kind, read: Read) -> tuple[int, list[bytes]]:
    """The digest of an image's bytes, and the hashes of its picture. Raises `Rejected`."""
    with room_for_file(example.path, example.stamp.size):
        picture = check_image(example.path, read(example.path, _image_file(example)), kind.images)
    content = hashlib.sha256(picture.data)
    if example.crop:
        content.update(repr(example.crop).encode())
    # A digest is far from every other hash, so a blank picture meets only its exact copies.
    hashes = picture_hashes(picture._replace(crop=example.crop), kind.images) or [content.digest()]
    if text := kind.text_shown(example.label):
        # Lines that differ in one letter look alike. This keeps the distances among equal texts, and no others.
        mask = int.from_bytes(hashlib.sha256(text.encode("utf-8", "surrogatepass")).digest())
        hashes = [(int.from_bytes(found) ^ mask).to_bytes(HASH_BYTES) for found in hashes]
    return int.from_bytes(content.digest()[:8]), hashes


def _image_file(example: Example) -> FileRef:
    assert example.image is not None  # Packing has given each example one.
    return example.image
