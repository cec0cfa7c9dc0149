"""Checks one example against its schema. Each check yields what is wrong, in words."""

from collections.abc import Iterator, Mapping

from shardsmith import images
from shardsmith.containers.example import Features
from shardsmith.verification.expectations import Expectations, Remark
from shardsmith.verification.labels import LABEL_CHECKS

_FORMAT_ALIASES = {"jpg": "jpeg"}
# Formats that TensorFlow's decode_image also takes. We never write them, but other tools do.
_OTHER_SIGNATURES = (b"GIF8", b"BM", b"RIFF")


def check_example(features: Features, types: Mapping[str, str], expected: Expectations) -> Iterator[str]:
    if faults := list(_check_shape(features, types, expected)):
        yield from faults
        return
    yield from (_check_pixels if expected.schema.layout == "raw" else _check_image)(features, expected)
    if check_label := LABEL_CHECKS.get(expected.schema.kind):
        yield from check_label(features, expected)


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


def _check_pixels(features: Features, expected: Expectations) -> Iterator[str]:
    data, *size = (features.get(key, [0])[0] for key in expected.schema.image_keys)
    shape = *size, features.get("c", [3])[0]
    if all(size) and len(data) != shape[0] * shape[1] * shape[2]:
        yield f"the image has {len(data):,} bytes, which is not {'x'.join(map(str, shape))}"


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
