"""Packs the examples of a batch for the shuffles, and unpacks them for a step that needs their labels."""

import unicodedata

from shardsmith.hashing import seeded_hash
from shardsmith.storage import FileRef
from shardsmith.text import utf8
from transforms.images import tiling
from transforms.kinds.kind import Kind
from transforms.model.examples import Batch
from transforms.model.packed import PackedBatch, PackedExample, as_plain_tuple
from transforms.model.roots import Roots
from transforms.workdir.packing import pickle_by_value


def pack_batch(batch: Batch, kind: Kind, roots: Roots, seed: int) -> PackedBatch:
    """Pickles each example, and counts its label while that is at hand."""
    packed = PackedBatch(ledger=batch.ledger)
    classes = packed.label_counts["classes"]
    for example in batch.examples:
        if example.image is None or example.image.version != example.stamp:  # A step of the user's own built it.
            example = example._replace(image=FileRef(roots.locate(example.path), example.stamp))
        for name in kind.class_names(example.label):
            classes[name] += 1
        kind.survey(example.label, packed.label_counts)
        packed.examples.append(
            PackedExample(
                seeded_hash(b"shard", seed, example.name),
                example.path,
                example.splits,
                pickle_by_value(as_plain_tuple(example)),
                comparable(example.name),
                tiling.estimated_bytes(example, kind.images),
                example.image_id,
                batch.places_of(example),
            )
        )
    return packed


def unpack_batch(packed: PackedBatch) -> Batch:
    examples = [entry.unpacked() for entry in packed.examples]
    pairs = zip(examples, packed.examples, strict=True)
    return Batch(examples, packed.ledger, {(own.path, own.name): entry.places for own, entry in pairs if entry.places})


def in_splits(entry: PackedExample, splits: tuple[str, ...]) -> PackedExample:
    if splits == entry.splits:
        return entry
    example = entry.unpacked()._replace(splits=splits)
    return entry._replace(splits=splits, pickled=pickle_by_value(as_plain_tuple(example)))


def comparable(name: str) -> str:
    """A name as a record holds it, in the one form that a copy to or from macOS does not change."""
    return name if name.isascii() else unicodedata.normalize("NFC", utf8(name).decode())
