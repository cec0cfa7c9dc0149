"""Checks one example against its schema. Each check yields what is wrong, in words."""

from collections.abc import Iterator, Mapping

from shardsmith import images
from shardsmith.labels.checks import Expectations, Problem
from shardsmith.labels.features import Features
from shardsmith.labels.kinds import kind_called

_FORMAT_ALIASES = {"jpg": "jpeg"}
# Formats that TensorFlow's decode_image also takes. We never write them, but other tools do.
_OTHER_SIGNATURES = (b"GIF8", b"BM", b"RIFF")


def check_example(features: Features, types: Mapping[str, str], expected: Expectations) -> Iterator[Problem]:
    if faults := list(_check_shape(features, types, expected)):
        yield from map(Problem, faults)
        return
    yield from (_check_pixels if expected.schema.layout == "raw" else _check_image)(features, expected)
    yield from kind_called(expected.schema.kind).check(features, expected)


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


def _check_pixels(features: Features, expected: Expectations) -> Iterator[Problem]:
    schema = expected.schema
    data, *size = (features.get(key, [0])[0] for key in schema.image_keys)
    shape = *size, features[schema.channels_key][0] if schema.channels_key in features else 3
    if all(size) and len(data) != shape[0] * shape[1] * shape[2]:
        yield Problem(f"the image has {len(data):,} bytes, which is not {'x'.join(map(str, shape))}")


def _check_image(features: Features, expected: Expectations) -> Iterator[Problem]:
    data_key, height_key, width_key = expected.schema.image_keys
    if not (data := features[data_key][0]):
        yield Problem("the image is empty")
        return
    try:
        header = images.inspect(data)
    except images.DamagedImage as error:
        yield Problem(f"the image is damaged: {error}")
        return
    if header is None:
        yield Problem("the image is neither JPEG nor PNG", is_minor=data.startswith(_OTHER_SIGNATURES))
        return
    for key, real in ((width_key, header.width), (height_key, header.height)):
        if (stated := features.get(key, [real])[0]) != real:
            yield Problem(f"{key} is {stated}, but the image is {header.width}x{header.height}")
    for stated in features.get("image/format", ()):
        name = stated.decode(errors="replace").lower().lstrip(".")
        if _FORMAT_ALIASES.get(name, name) != header.format:
            yield Problem(f"image/format is {name!r}, but the image is a {header.format}", is_minor=True)
