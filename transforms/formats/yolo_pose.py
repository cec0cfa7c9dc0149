"""YOLO's keypoints: what data.yaml says of them, and the numbers that follow a row's box.

`kpt_shape: [17, 3]` gives their number, and whether each has a visibility after its x and y. `kpt_names` names
them for each class, and `flip_idx` gives each the point that takes its place in a mirror.
"""

import functools
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from shardsmith.statistics import Statistics
from shardsmith.text import canonical, counted
from transforms.formats import unused_labels, values
from transforms.formats.values import BadBox
from transforms.model.findings import Code
from transforms.model.objects import Skeleton

_Keypoint = tuple[float, float, int]
_ABSENT: _Keypoint = (0.0, 0.0, 0)
_ANY_CLASS = ""


class Pose(NamedTuple):
    """What a dataset's YAML says of its keypoints. The default is for rows whose visibilities alone show them."""

    point_count: int = 0
    has_visibility: bool = True
    # By the number or the name of a class, as the file spells it.
    names: dict[str, tuple[str, ...]] = {}  # noqa: RUF012
    flip_pairs: tuple[tuple[int, int], ...] = ()
    # Why that cannot be read, with the cure. It matters only where keypoints are asked for.
    fault: str = ""

    def skeleton(self, index: int, name: str) -> Skeleton | None:
        """The skeleton of a class. None where nothing says how many points it has."""
        names = next((self.names[key] for key in (str(index), name, _ANY_CLASS) if key in self.names), ())
        return Skeleton(_filled_up(names, self.point_count), (), self.flip_pairs) if self.point_count else None


def pose_of(fields: dict[str, Any]) -> Pose | None:
    """The pose that the fields of a YAML file describe. None where they have no `kpt_shape`."""
    if not fields.get("kpt_shape"):
        return None
    shape = _whole_numbers(fields["kpt_shape"])
    if len(shape) != 2 or not shape[0] or shape[1] not in (2, 3):
        return Pose(fault="kpt_shape is not the number of keypoints and then 2 or 3. Write it as kpt_shape: [17, 3]")
    count = shape[0]
    mirrored = None if _is_null(fields.get("flip_idx")) else _whole_numbers(fields["flip_idx"])
    if mirrored is not None and not _is_mirror(mirrored, count):
        cure = "Mend or delete it"
        return Pose(fault=f"flip_idx does not give each of {counted(count, 'keypoint')} itself or a partner. {cure}")
    pairs = tuple((first, second) for first, second in enumerate(mirrored or ()) if first < second)
    named = {} if _is_null(fields.get("kpt_names")) else fields["kpt_names"]
    by_class = named if isinstance(named, dict) else {_ANY_CLASS: named}
    for names in by_class.values():
        if not isinstance(names, list) or len(names) > count or not all(isinstance(name, str) for name in names):
            return Pose(fault=f"kpt_names does not give each class a list of {counted(count, 'name')}. Mend it")
    return Pose(count, shape[1] == 3, {canonical(key): tuple(names) for key, names in by_class.items()}, pairs)


def keypoints(cells: Sequence[str], pose: Pose, counts: Statistics) -> tuple[_Keypoint, ...]:
    """The points of the cells that follow a box. Raises `BadBox`."""
    numbers = [values.number(cell, "a keypoint's value") for cell in cells]
    step = 3 if pose.has_visibility else 2
    if len(numbers) % step == 1 and 0 < numbers[-1] < 1 and len(numbers) // step == pose.point_count:
        unused_labels.count_attributes(counts, {"confidence": numbers.pop()})
    if len(numbers) % step or pose.point_count not in (0, len(numbers) // step):
        wanted = f"{pose.point_count * step}, as kpt_shape says" if pose.point_count else "three for each point"
        raise BadBox(f"the row has {counted(len(numbers), 'value')} after its box, not {wanted}", Code.KEYPOINT_COUNT)
    places = zip(numbers[::step], numbers[1::step], strict=True)
    if not pose.has_visibility:  # Ultralytics takes a point below 0 as absent, and converters write 0, 0.
        return tuple((x, y, 2) if min(x, y) >= 0 and (x or y) else _ABSENT for x, y in places)
    if any(0 < flag < 1 for flag in numbers[2::3]):
        unused_labels.count_attributes(counts, {"confidence of keypoints": True})
        return tuple(_predicted(x, y, flag) for (x, y), flag in zip(places, numbers[2::3], strict=True))
    return tuple(_flagged(x, y, flag) for (x, y), flag in zip(places, numbers[2::3], strict=True))


@functools.lru_cache(maxsize=256)
def _filled_up(names: tuple[str, ...], count: int) -> tuple[str, ...]:
    """All rows have one length, so a class may name fewer points than it has. The rest are called by position."""
    return (*names, *map(str, range(len(names), count)))


def _flagged(x: float, y: float, visibility: float) -> _Keypoint:
    if visibility not in (0, 1, 2):
        raise BadBox(f"a keypoint has the visibility {visibility:g}, not 0, 1 or 2", Code.UNUSABLE_SHAPE)
    return (x, y, int(visibility)) if visibility else _ABSENT


def _predicted(x: float, y: float, confidence: float) -> _Keypoint:
    """A model gives a confidence in place of the visibility. A point that it doubts counts as hidden."""
    if not 0 <= confidence <= 1:
        raise BadBox("the row's keypoints have both visibilities and confidences", Code.UNUSABLE_SHAPE)
    return (x, y, 2 if confidence >= 0.5 else 1) if confidence and (x or y) else _ABSENT


def _whole_numbers(stated: object) -> list[int]:
    """The numbers of a YAML list, or of a text such as `(17, 3)`. Empty unless all are whole and small."""
    parts = stated if isinstance(stated, list) else values.numbers_in(str(stated))
    return list(map(int, parts)) if all(re.fullmatch(r"\d{1,4}", str(part)) for part in parts) else []


def _is_null(stated: object) -> bool:
    return not stated or stated in ("null", "None", "~")


def _is_mirror(partners: list[int], count: int) -> bool:
    return len(partners) == count and all(other < count and partners[other] == at for at, other in enumerate(partners))
