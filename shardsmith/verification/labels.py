"""Checks the label of each kind of example."""

import hashlib
import itertools
from collections.abc import Callable, Iterator

from shardsmith import images
from shardsmith.containers.example import Features
from shardsmith.images.decoding import MOST_DECODED, open_image
from shardsmith.labels.schemas import IGNORE, MASK, label_key
from shardsmith.verification.expectations import Expectations, Remark

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def _check_detection(features: Features, expected: Expectations) -> Iterator[str]:
    corners = [features.get(f"image/object/bbox/{corner}", []) for corner in _CORNERS]
    for number, (xmin, ymin, xmax, ymax) in enumerate(zip(*corners, strict=True)):
        if not (0 <= xmin <= xmax <= 1 and 0 <= ymin <= ymax <= 1):
            yield f"box {number} ({xmin:.4g}, {ymin:.4g}, {xmax:.4g}, {ymax:.4g}) is inverted or outside 0..1"
    labels = features.get("image/object/class/label", [])
    texts = [text.decode(errors="replace") for text in features.get("image/object/class/text", ())]
    if corners[0] and not labels and not texts:
        yield "its boxes have neither class ids nor class text"
    yield from _check_classes(labels, texts, expected, first_id=1)
    for stated in features.get("image/key/sha256", ()):
        is_stated = stated or expected.ours
        if is_stated and stated != hashlib.sha256(features["image/encoded"][0]).hexdigest().encode():
            yield Remark("image/key/sha256 is not the digest of the image")
    if not all(source_id.isdigit() for source_id in features.get("image/source_id", ())):
        yield Remark("image/source_id is no number, which Model Garden and EfficientDet need")


def _check_classes(labels: list[int], texts: list[str], expected: Expectations, first_id: int) -> Iterator[str]:
    if expected.classes_are_known and not labels:
        for text in dict.fromkeys(texts):
            if not any(text in names for names in expected.classes.values()):
                yield f"class {text!r} is not in the label map"
    for label, name in dict.fromkeys(itertools.zip_longest(labels, texts) if labels else ()):
        names = expected.classes.get(label)
        if label < first_id:
            yield f"class id {label} is below {first_id}"
        elif names is None and expected.classes_are_known:
            yield f"class id {label} is not in the label map"
        elif name is not None and names is None:
            expected.classes[label] = {name}
        elif name is not None and names is not None and name not in names:
            where = "the label map" if expected.classes_are_known else "an earlier record"
            yield f"class id {label} is {name!r} here, and {min(names)!r} in {where}"


def _check_segmentation(features: Features, expected: Expectations) -> Iterator[str]:
    data = features[MASK][0]
    try:
        if (header := images.inspect(data)) is None or header.format != "png":
            raise images.DamagedImage
        if header.width * header.height > MOST_DECODED:
            yield f"the mask is {header.width}x{header.height}, which is more than TensorFlow decodes"
            return
        mask = open_image(data)
        size = tuple(
            features.get(f"image/{side}", [real])[0] for side, real in zip(("width", "height"), mask.size, strict=True)
        )
        counts = mask.histogram() if mask.size == size else []
    except (ValueError, OSError, SyntaxError):
        yield "the mask is no sound PNG"
        return
    if mask.size != size:
        yield "the mask is {}x{}, and the image {}x{}".format(*mask.size, *size)
    elif mask.mode != "L":
        yield "the mask is not 8-bit greyscale, so TensorFlow would decode it to brightness, not to class ids"
    elif expected.classes_are_known:
        present = {value for value, count in enumerate(counts) if count}
        if unknown := sorted(present - expected.classes.keys() - {IGNORE}):
            yield f"the mask has the ids {unknown[:10]}, which are not in the label map"


def _check_classification(features: Features, expected: Expectations) -> Iterator[str]:
    texts = [text.decode(errors="replace") for text in features.get("image/class/text", ())]
    yield from _check_classes(features[label_key(expected.schema)], texts, expected, first_id=0)


def _check_text(features: Features, expected: Expectations) -> Iterator[str]:
    ids = features.get(label_key(expected.schema), [])
    if not ids and expected.ours:
        yield "the text is empty"
    if expected.ours:
        text = features["image/text"][0].decode(errors="replace")
        pairs = zip(ids, text, strict=False)
        if len(ids) != len(text) or any(character not in expected.classes.get(n, ()) for n, character in pairs):
            yield f"the ids do not spell {text!r} in the charset"
        height = expected.parameters.get("height")
        if height and (stated := features[expected.schema.image_keys[1]][0]) != height:
            yield f"the image is {stated} high, not {height}"


def _check_fsns(features: Features, expected: Expectations) -> Iterator[str]:
    yield from _check_text(features, expected)
    ids, padded = features.get("image/unpadded_class", []), features["image/class"]
    if padded[: len(ids)] != ids:
        yield "image/class does not start with image/unpadded_class"
    if expected.ours:
        length, null, shape = (expected.parameters[key] for key in ("max_length", "null_id", "image_shape"))
        if padded[len(ids) :] != [null] * (length - len(ids)) or len(padded) != length:
            yield f"image/class is not padded to {length} with the null id {null}"
        if [*features["image/height"], *features["image/width"]] != shape[:2]:
            yield f"the image is not {shape[1]}x{shape[0]}"
        if not 0 < features["image/orig_width"][0] <= shape[1]:
            yield "image/orig_width is not within the image"


LABEL_CHECKS: dict[str, Callable[[Features, Expectations], Iterator[str]]] = {
    "detection": _check_detection,
    "segmentation": _check_segmentation,
    "classification": _check_classification,
    "fsns": _check_fsns,
    "ctc": _check_text,
}
