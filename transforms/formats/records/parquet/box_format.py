"""Tells what the four numbers of a Parquet file's boxes are. Hugging Face's datasets have all three forms."""

import contextlib
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from shardsmith.images.decoding import DECODING_FAULTS, open_any_image
from shardsmith.labels.features import TypedFeatures
from transforms.config.settings import BoxFormat
from transforms.formats.records.parquet.roles import UnclearColumns
from transforms.formats.records.parquet.rows import OBJECTS
from transforms.formats.tables.box_columns import MEANINGS, MOST_UNSOUND, corners_of, is_sound

_EXIF_ORIENTATION = 274
# With fewer boxes, all may lie in an image's first 100 pixels by chance.
_FEWEST_FOR_PERCENT = 10


class SampledBox(NamedTuple):
    numbers: list[float]
    # 0 where none is stated.
    area: float
    image_size: tuple[float, float]
    # All boxes of its image lie in 0..1.
    is_share: bool


def boxes_in(stated: TypedFeatures) -> Iterator[SampledBox]:
    """The boxes of a row that are four numbers."""
    objects = [entry for entry in stated.features.get(OBJECTS, ()) if _are_four_numbers(entry["bbox"])]
    if objects:
        size, is_share = _size(stated), max(max(entry["bbox"]) for entry in objects) <= 1.5
        yield from (SampledBox(entry["bbox"], entry.get("area") or 0, size, is_share) for entry in objects)


def judge(boxes: Sequence[SampledBox], possible: Sequence[BoxFormat], title: str) -> BoxFormat:
    """The one format under which the boxes are sound. Raises `UnclearColumns` if there are several, or none."""
    unsound = {name: sum(not _fits(box, name) for box in boxes) for name in possible}
    fitting = [name for name in possible if unsound[name] <= MOST_UNSOUND * len(boxes)]
    if len(fitting) > 1:
        fitting = [name for name in fitting if _share(_has_area(box, name) for box in boxes) >= 0.9] or fitting
        # An area in pixels beside the box is COCO's way, and COCO's boxes start with a corner.
        is_cocos = _share(_has_area(box, "xywh") and not box.is_share for box in boxes) >= 0.9
        if is_cocos and fitting == ["xywh", "cxcywh"] and unsound["xywh"] <= unsound["cxcywh"]:
            fitting = ["xywh"]
    if len(possible) == 1 or (len(fitting) == 1 and not _may_be_percent(boxes)):
        return (fitting or possible)[0]
    seen = "does not say how" if len(fitting) > 1 else "they fit their images in no form"
    if len(fitting) == 1:
        seen = "none has a number over 100, so they may be in percent, which is not read. If they are in pixels, say so"
    cures = ", ".join(f"--box-format {name} for {MEANINGS[name]}" for name in fitting or possible)
    raise UnclearColumns(f"holds boxes in {title}, such as {_shown(boxes[0])}, and {seen}. Pass {cures}")


def _fits(box: SampledBox, box_format: BoxFormat) -> bool:
    return is_sound(corners_of(box.numbers, box_format), (1, 1) if box.is_share else box.image_size)


def _has_area(box: SampledBox, box_format: BoxFormat) -> bool:
    """Whether the stated area is that of the box in this format."""
    xmin, ymin, xmax, ymax = corners_of(box.numbers, box_format)
    return box.area > 0 and math.isclose((xmax - xmin) * (ymax - ymin), box.area, rel_tol=0.02)


def _may_be_percent(boxes: Sequence[SampledBox]) -> bool:
    is_small = all(max(box.numbers) <= 100 and min(box.image_size) > 200 and not box.is_share for box in boxes)
    return is_small and len(boxes) >= _FEWEST_FOR_PERCENT


def _share(answers: Iterable[bool]) -> float:
    given = list(answers)
    return sum(given) / len(given)


def _are_four_numbers(numbers: Any) -> bool:
    return isinstance(numbers, list) and len(numbers) == 4 and None not in numbers and math.isfinite(sum(numbers))


def _size(stated: TypedFeatures) -> tuple[float, float]:
    """The image's size as the row states it, or else as `datasets` shows it. (0, 0) if neither tells."""
    if len(size := [*stated.values("int64", "image/width"), *stated.values("int64", "image/height")]) == 2:
        return size[0], size[1]
    with contextlib.suppress(*DECODING_FAULTS, IndexError):
        image = open_any_image(stated.values("bytes", "image/encoded")[0])
        is_turned = image.format == "JPEG" and image.getexif().get(_EXIF_ORIENTATION) in (5, 6, 7, 8)
        return (image.height, image.width) if is_turned else image.size
    return 0, 0


def _shown(box: SampledBox) -> str:
    return ", ".join(f"{number:g}" for number in box.numbers)
