"""YOLO, as Ultralytics reads it: `images/SPLIT`, `labels/SPLIT` and `data.yaml`."""

import re
import sys
from collections.abc import Iterable, Sequence

import yaml

from shardsmith.exporting import masks
from shardsmith.exporting.model import Description, Example, Instance
from shardsmith.exporting.notes import Change, Notes
from shardsmith.exporting.output import Output
from shardsmith.exporting.writer import USUAL_SPLITS, Place, Writer, count_losses
from shardsmith.labels.overlay import Size

# A row holds one of these. Masks come last, as `convert` gives one to every box.
_SHAPES = ("keypoints", "rotated", "masks")
_FLAG_LOSSES = (Change.LOST_CROWD, Change.LOST_DIFFICULT, Change.LOST_TRUNCATED, Change.LOST_VIEW, Change.LOST_AREA)
# Tools read a text file of such a name, among the labels, as a list of classes or of a split's images.
_LIST_NAME = re.compile(r"classes|labels|readme", re.IGNORECASE)
_SHORTEST_SIDE = 10
# In pixels. A box that moves less differs only by rounding.
_SAME_PLACE = 0.01


class Yolo(Writer):
    def __init__(self, dataset: Description, output: Output, notes: Notes) -> None:
        super().__init__(dataset, output, notes)
        self._shape = next((shape for shape in _SHAPES if shape in dataset.shapes), "")
        self._losses = [*_FLAG_LOSSES, *self.unwritten_shapes([self._shape])]
        self._indexes = {entry.id: index for index, entry in enumerate(dataset.classes)}

    def folder(self, example: Example) -> str:
        return f"images/{example.split}"

    def fit_stem(self, stem: str) -> str:
        return f"{stem}_" if _LIST_NAME.fullmatch(stem) else stem

    def write(self, example: Example, place: Place, notes: Notes) -> None:
        super().write(example, place, notes)
        image, objects, path = example.image, example.labels.objects, place.path
        count_losses(self._losses, objects, path, notes)
        notes.add(Change.UNLOADABLE_IMAGE, path, image.format == "gif" or min(image.size) < _SHORTEST_SIDE)
        rows = (f"{self._indexes[each.label.id]} {self._row(each, image.size, path, notes)}\n" for each in objects)
        self.output.write(f"labels/{example.split}/{place.stem}.txt", "".join(rows).encode())

    def _row(self, instance: Instance, size: Size, path: str, notes: Notes) -> str:
        """What follows the class."""
        left, top, right, bottom = instance.box
        if self._shape in ("", "keypoints"):
            values = [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top]
            if self._shape:
                points = instance.keypoints or [(0, 0, 0)] * len(self.dataset.keypoints.names)
                values += (value for point in points for value in point)
            return _numbers(values)
        xs, ys = [left, right, right, left], [top, top, bottom, bottom]
        if self._shape == "rotated" and instance.corners:
            xs, ys = (list(axis) for axis in zip(*instance.corners, strict=True))
            if not (_is_loadable(xs) and _is_loadable(ys)):
                notes.add(Change.CLIPPED_CORNERS, path)
                xs, ys = _clipped(xs), _clipped(ys)
        elif self._shape == "masks" and (patch := masks.patch_of(instance.mask, size)):
            outline = masks.outline_of(patch)
            notes.add(Change.JOINED_OUTLINE, path, outline.rings > 1)
            xs, ys = (outline.points / size).T.tolist()
        elif self._shape == "masks":
            notes.add(Change.BOX_AS_MASK, path)
        bounds = _clipped((min(xs), min(ys), max(xs), max(ys)))
        moves = (abs(new - old) * side for new, old, side in zip(bounds, instance.box, size * 2, strict=True))
        notes.add(Change.BOX_FROM_OUTLINE, path, max(moves) > _SAME_PLACE)
        # A mask's corners are whole pixels, which fewer decimals still tell.
        point = "{:.6f} {:.6f}" if self._shape == "masks" else "{:.8f} {:.8f}"
        return " ".join(map(point.format, xs, ys))

    def finish(self) -> None:
        splits, classes, points = self.dataset.splits, self.dataset.classes, self.dataset.keypoints
        # With no `path`, Ultralytics starts from this file's folder. It wants both keys, even where one is empty.
        lines = [f"{split}:" for split in ("train", "val") if split not in splits]
        for line in lines:
            self.notes.add(Change.MISSING_SPLIT, line.removesuffix(":"))
        for split in splits:
            lines.append(f"{split if split in USUAL_SPLITS else f'{split}_split'}: images/{split}")
        lines += f"nc: {len(classes)}", "names:" if classes else "names: []"
        lines += (f"  {index}: {_quoted(entry.name)}" for index, entry in enumerate(classes))
        if self._shape == "keypoints":
            partners = dict(points.flip_pairs) | {second: first for first, second in points.flip_pairs}
            lines.append(f"kpt_shape: [{len(points.names)}, 3]")
            # Without it Ultralytics mirrors no image, which is right where no pairs are known.
            if partners:
                lines.append(f"flip_idx: {[partners.get(at, at) for at in range(len(points.names))]}")
            names = ", ".join(map(_quoted, points.names))
            lines += "kpt_names:", *(f"  {index}: [{names}]" for index in range(len(classes)))
            self.notes.add(Change.LOST_SKELETON, count=len(points.skeleton))
        self.output.write("data.yaml", "".join(f"{line}\n" for line in lines).encode())
        self.convert_options["include"] = [self._shape] if self._shape else []
        self.keep_class_ids([entry.name for entry in classes], first_id=1)


def _numbers(values: Iterable[float]) -> str:
    return " ".join(f"{value:.8f}".rstrip("0").rstrip(".") for value in values)


def _clipped(values: Iterable[float]) -> list[float]:
    return [min(max(value, 0.0), 1.0) for value in values]


def _is_loadable(values: Sequence[float]) -> bool:
    """Ultralytics drops an image unless the centre and the size of each outline's bounds lie in 0..1."""
    return 0 <= min(values) + max(values) <= 2 and max(values) - min(values) <= 1


def _quoted(name: str) -> str:
    """In quotes, as YAML reads a bare `no` or `1.0` as no text."""
    return yaml.safe_dump(name, default_style='"', allow_unicode=True, width=sys.maxsize).strip()
