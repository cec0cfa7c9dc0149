"""Checks one example against its schema. Each check yields what is wrong, in words."""

import hashlib
import itertools
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from shardsmith import images
from shardsmith.example import Features
from shardsmith.schemas import Schema

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FORMAT_ALIASES = {"jpg": "jpeg"}
# Formats that TensorFlow's decode_image also takes. We never write them, but other tools do.
_OTHER_SIGNATURES = (b"GIF8", b"BM", b"RIFF")


@dataclass
class Expectations:
    schema: Schema
    # Our own records have every key. Other tools' need only the essential ones.
    ours: bool
    # Names by id. Without a label map, the records' own pairs are gathered here, and must agree.
    classes: dict[int, set[str]] = field(default_factory=dict)
    classes_are_known: bool = False


class Remark(str):
    """Something that trips some readers, and is no fault in another tool's file."""


def check_example(features: Features, types: Mapping[str, str], expected: Expectations) -> Iterator[str]:
    if faults := list(_check_shape(features, types, expected)):
        yield from faults
        return
    yield from _check_image(features, expected)
    yield from _KIND_CHECKS[expected.schema.kind](features, expected)


def _check_shape(features: Features, types: Mapping[str, str], expected: Expectations) -> Iterator[str]:
    lengths: dict[str, dict[str, int]] = {}
    for declared in expected.schema.fields:
        values = features.get(declared.key)
        if values is None and (expected.ours or (declared.essential and not declared.per)):
            yield f"{declared.key} is missing"
        elif types.get(declared.key, declared.type) != declared.type:
            yield f"{declared.key} holds {types[declared.key]}, not {declared.type}"
        elif declared.per and (values or declared.essential or expected.ours):
            lengths.setdefault(declared.per, {})[declared.key] = len(values or ())
        elif not declared.per and values is not None and len(values) != 1:
            yield f"{declared.key} has {len(values)} values, not one"
    for per, by_key in lengths.items():
        (first, length), *others = by_key.items()
        for key, other in others:
            if other != length:
                yield f"{key} has {other} values and {first} has {length}, but each has one a {per}"


def _check_image(features: Features, expected: Expectations) -> Iterator[str]:
    data = features["image/encoded"][0]
    if not data:
        yield "the image is empty"
        return
    try:
        header = images.inspect(data)
    except images.DamagedImage as error:
        yield f"the image is damaged: {error}"
        return
    if header is None:
        is_decodable = data.startswith(_OTHER_SIGNATURES)
        yield (Remark if is_decodable else str)("the image is neither JPEG nor PNG")
        return
    for side, real in (("width", header.width), ("height", header.height)):
        if (stated := features.get(f"image/{side}", [real])[0]) != real:
            yield f"image/{side} is {stated}, but the image is {header.width}x{header.height}"
    for stated in features.get("image/format", ()):
        name = stated.decode(errors="replace").lower().lstrip(".")
        if _FORMAT_ALIASES.get(name, name) != header.format:
            yield Remark(f"image/format is {name!r}, but the image is a {header.format}")


def _check_detection(features: Features, expected: Expectations) -> Iterator[str]:
    corners = [features.get(f"image/object/bbox/{corner}", []) for corner in _CORNERS]
    for number, (xmin, ymin, xmax, ymax) in enumerate(zip(*corners, strict=True)):
        if not (0 <= xmin <= xmax <= 1 and 0 <= ymin <= ymax <= 1):
            yield f"box {number} ({xmin:.4g}, {ymin:.4g}, {xmax:.4g}, {ymax:.4g}) is inverted or outside 0..1"
    labels = features.get("image/object/class/label", [])
    texts = [text.decode(errors="replace") for text in features.get("image/object/class/text", ())]
    if corners[0] and not labels and not texts:
        yield "its boxes have neither class ids nor class text"
    yield from _check_classes(labels, texts, expected)
    for stated in features.get("image/key/sha256", ()):
        is_stated = stated or expected.ours
        if is_stated and stated != hashlib.sha256(features["image/encoded"][0]).hexdigest().encode():
            yield Remark("image/key/sha256 is not the digest of the image")
    if not all(source_id.isdigit() for source_id in features.get("image/source_id", ())):
        yield Remark("image/source_id is no number, which Model Garden and EfficientDet need")


def _check_classes(labels: list[int], texts: list[str], expected: Expectations) -> Iterator[str]:
    if expected.classes_are_known and not labels:
        for text in dict.fromkeys(texts):
            if not any(text in names for names in expected.classes.values()):
                yield f"class {text!r} is not in the label map"
    for label, name in dict.fromkeys(itertools.zip_longest(labels, texts) if labels else ()):
        names = expected.classes.get(label)
        if label < 1:
            yield f"class id {label} is below 1"
        elif names is None and expected.classes_are_known:
            yield f"class id {label} is not in the label map"
        elif name is not None and names is None:
            expected.classes[label] = {name}
        elif name is not None and names is not None and name not in names:
            where = "the label map" if expected.classes_are_known else "an earlier record"
            yield f"class id {label} is {name!r} here, and {min(names)!r} in {where}"


_KIND_CHECKS: dict[str, Callable[[Features, Expectations], Iterator[str]]] = {"detection": _check_detection}
