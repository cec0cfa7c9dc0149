"""COCO: `images/`, and a JSON file a split, with masks as compressed run lengths."""

import json
from collections import Counter, defaultdict
from typing import Any

from shardsmith.exporting import masks
from shardsmith.exporting.model import Description, Example, Instance
from shardsmith.exporting.notes import Change, Notes
from shardsmith.exporting.output import Output
from shardsmith.exporting.writer import Place, Writer, count_losses, in_pixels
from shardsmith.labels.overlay import Size

# In ASCII, as pycocotools opens the file in the system's encoding.
_as_json = json.JSONEncoder(separators=(",", ":"), allow_nan=False, check_circular=False).encode
# JSON's readers in other languages hold no more digits.
_LONGEST_ID = 15


class Coco(Writer):
    keeps_all_folders = shares_images = keeps_image_ids = True
    pairs_by_stem = False

    def __init__(self, dataset: Description, output: Output, notes: Notes) -> None:
        super().__init__(dataset, output, notes)
        # Corners take the place of a mask, where there is none.
        self._shapes = [shape for shape in dataset.shapes if shape != "rotated" or "masks" not in dataset.shapes]
        self._losses = [Change.LOST_VIEW, *self.unwritten_shapes(self._shapes)]
        self._image_ids: defaultdict[str, set[int]] = defaultdict(set)
        self._last_new_id: Counter[str] = Counter()
        self._annotations = 0

    def folder(self, example: Example) -> str:
        return "images"

    def write(self, example: Example, place: Place, notes: Notes) -> list[dict[str, Any]]:
        super().write(example, place, notes)
        objects = example.labels.objects
        count_losses(self._losses, objects, place.path, notes)
        if "rotated" in self._shapes:
            notes.add(Change.CORNERS_AS_POLYGON, place.path, sum(bool(instance.corners) for instance in objects))
        return [self._annotation(instance, example.image.size) for instance in objects]

    def _annotation(self, instance: Instance, size: Size) -> dict[str, Any]:
        width, height = size
        left, top, right, bottom = map(in_pixels, instance.box, size * 2)
        annotation: dict[str, Any] = {
            "category_id": instance.label.id,
            "bbox": [left, top, round(right - left, 7), round(bottom - top, 7)],
            "area": instance.area or round((right - left) * (bottom - top), 7),
            "iscrowd": int(instance.crowd),
            "segmentation": [],
        }
        if "masks" in self._shapes and (patch := masks.patch_of(instance.mask, size)):
            annotation["segmentation"] = {"size": [height, width], "counts": masks.run_lengths(patch, size)}
        elif "rotated" in self._shapes and instance.corners:
            annotation["segmentation"] = [
                [value for point in instance.corners for value in map(in_pixels, point, size)]
            ]
        if "keypoints" in self._shapes:
            points = instance.keypoints or [(0, 0, 0)] * len(self.dataset.keypoints.names)
            annotation["keypoints"] = [n for x, y, seen in points for n in (*map(in_pixels, (x, y), size), seen)]
            annotation["num_keypoints"] = sum(seen > 0 for _, _, seen in points)
        if instance.difficult or instance.truncated:  # Where CVAT has them.
            annotation["attributes"] = {"difficult": instance.difficult, "truncated": instance.truncated}
        return annotation

    def add(self, example: Example, place: Place, written: list[dict[str, Any]]) -> None:
        image_id, (width, height) = self._image_id(example, place), example.image.size
        image = {"id": image_id, "file_name": place.name, "width": width, "height": height}
        self._append(f"{example.split} images", [image])
        # COCOeval takes the id 0 for no match.
        numbered = [{"id": n, "image_id": image_id} | entry for n, entry in enumerate(written, self._annotations + 1)]
        self._append(f"{example.split} annotations", numbered)
        self._annotations += len(written)

    def _append(self, spool: str, entries: list[dict[str, Any]]) -> None:
        if entries:
            file = self.output.spool(spool)
            file.write((b",\n" if file.tell() else b"\n") + _as_json(entries)[1:-1].encode())

    def _image_id(self, example: Example, place: Place) -> int:
        """The record's own, if it is a number that its split does not have yet."""
        stated, taken = example.source_id, self._image_ids[example.split]
        if stated.isascii() and stated.isdecimal() and len(stated) <= _LONGEST_ID and int(stated) not in taken:
            number = int(stated)
        else:
            self.notes.add(Change.LOST_IMAGE_ID, place.path, bool(stated))
            number = self._last_new_id[example.split] + 1
            while number in taken:
                number += 1
            self._last_new_id[example.split] = number
        taken.add(number)
        return number

    def finish(self) -> None:
        points, pose = self.dataset.keypoints, dict[str, Any]()
        if "keypoints" in self._shapes:
            pose = {"keypoints": points.names, "skeleton": [[start + 1, end + 1] for start, end in points.skeleton]}
            self.notes.add(Change.LOST_FLIP_PAIRS, count=len(points.flip_pairs))
        categories = [
            {"id": entry.id, "name": entry.name, "supercategory": ""} | pose for entry in self.dataset.classes
        ]
        for split in self.dataset.splits:
            self.output.join(
                f"annotations/instances_{split}.json",
                # pycocotools loads no results for a file without `info`.
                b'{"info":{},"licenses":[],\n"images":[',
                self.output.spool(f"{split} images"),
                b'],\n"annotations":[',
                self.output.spool(f"{split} annotations"),
                f'],\n"categories":{_as_json(categories)}}}\n'.encode(),
            )
        self.convert_options["include"] = [shape for shape in self._shapes if shape != "rotated"]
