"""The labels of a record, in each form."""

import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

from shardsmith.exporting.fields import ClassLookup, Fields, from_pixels
from shardsmith.exporting.model import BadRecord, Labels
from shardsmith.exporting.notes import Change
from shardsmith.exporting.objects import objects_in
from shardsmith.images.png import PNG_SIGNATURE
from shardsmith.labels import record_keys as keys
from shardsmith.labels.charset import null_id
from shardsmith.labels.kind import LabelForm
from shardsmith.labels.overlay import Size


class Vocabulary(NamedTuple):
    """What the ids of records stand for."""

    class_of: ClassLookup
    characters: Mapping[int, str]


def _objects(record: Fields, size: Size, vocabulary: Vocabulary) -> Labels:
    return Labels(objects=objects_in(record, size, vocabulary.class_of))


def _mask(record: Fields, size: Size, vocabulary: Vocabulary) -> Labels:
    record.pass_over(keys.MASK_FORMAT)
    if len(masks := record.values("bytes", *keys.MASK)) != 1:
        raise BadRecord(f"has {len(masks)} masks")
    bare = None if masks[0].startswith(PNG_SIGNATURE) else from_pixels(masks[0], size)
    return Labels(mask=bare.data if bare else masks[0])


def _classes(record: Fields, size: Size, vocabulary: Vocabulary) -> Labels:
    ids, names = record.values("int64", *keys.CLASS_IDS), record.labels(*keys.CLASS_NAMES)
    if len(ids) > 2 and set(ids) <= {0, 1} and len(names) != len(ids):  # A 0 or a 1 for each class.
        ids = [number for number, is_set in enumerate(ids) if is_set]
    if ids and names and len(ids) != len(names):
        raise BadRecord(f"has {len(ids):,} class ids, and {len(names):,} names for them")
    # TFDS gives the images of a test split the id -1.
    pairs = [(number, name or "") for number, name in itertools.zip_longest(ids, names) if name or (number or 0) >= 0]
    classes = (vocabulary.class_of(number, name) for number, name in pairs if name or number is not None)
    return Labels(classes=tuple(dict.fromkeys(classes)))


def _text(record: Fields, size: Size, vocabulary: Vocabulary) -> Labels:
    texts, padded = record.labels(*keys.TEXTS), record.values("int64", keys.PADDED_IDS)
    ids = record.values("int64", *keys.CHARACTER_IDS) or padded
    if any(width < size[0] for width in record.values("int64", "image/orig_width")):
        record.notes.add(Change.LOST_WIDTH, record.name)
    if len(texts) > 1 or not (texts or ids):
        raise BadRecord(f"has {len(texts)} texts")
    return Labels(text=texts[0] if texts else _spelt(ids, vocabulary.characters))


def _spelt(ids: list[int], characters: Mapping[int, str]) -> str:
    if not characters:
        raise BadRecord("has ids and no text, so --charset must say what they spell")
    padding = -1, null_id(characters)
    if unknown := [number for number in ids if number not in characters and number not in padding]:
        raise BadRecord(f"has no text, and the charset lacks its id {unknown[0]}")
    return "".join(characters.get(number, "") for number in ids)


LABEL_READERS: dict[LabelForm | None, Callable[[Fields, Size, Vocabulary], Labels]] = {
    LabelForm.OBJECTS: _objects,
    LabelForm.MASK: _mask,
    LabelForm.CLASSES: _classes,
    LabelForm.TEXT: _text,
}
