"""Pascal VOC: `JPEGImages`, an XML file or a mask for each image, and the splits' lists in `ImageSets`."""

import re
from xml.sax.saxutils import escape

import numpy as np
from numpy.typing import NDArray

from shardsmith.exporting import masks
from shardsmith.exporting.mask_files import CLASS_TABLE, MaskFiles, class_table
from shardsmith.exporting.model import Description, Example, Instance
from shardsmith.exporting.notes import Change, Notes
from shardsmith.exporting.output import Output
from shardsmith.exporting.writer import Place, Writer, count_losses, in_pixels
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.overlay import Size
from shardsmith.labels.schemas import IGNORE

_IMAGES = "JPEGImages"
_NO_XML = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]")

# Scripts such as xml_to_csv.py take an object's children by their positions.
_OBJECT = """\
  <object>
    <name>{}</name>
    <pose>{}</pose>
    <truncated>{:d}</truncated>
    <difficult>{:d}</difficult>
    <bndbox>
      <xmin>{}</xmin>
      <ymin>{}</ymin>
      <xmax>{}</xmax>
      <ymax>{}</ymax>
    </bndbox>
{}  </object>
"""
_ANNOTATION = f"""\
<annotation>
  <folder>{_IMAGES}</folder>
  <filename>{{}}</filename>
  <size>
    <width>{{}}</width>
    <height>{{}}</height>
    <depth>{{}}</depth>
  </size>
  <segmented>{{:d}}</segmented>
{{}}</annotation>
"""


class _Voc(Writer):
    shares_images = True

    def folder(self, example: Example) -> str:
        return _IMAGES

    def _list(self, example: Example, place: Place) -> None:
        self.output.spool(example.split).write(f"{place.stem}\n".encode())

    def _write_lists(self, task: str) -> None:
        for split in self.dataset.splits:
            self.output.join(f"ImageSets/{task}/{split}.txt", self.output.spool(split))


class VocBoxes(_Voc):
    keeps_all_folders = True

    def __init__(self, dataset: Description, output: Output, notes: Notes) -> None:
        super().__init__(dataset, output, notes)
        self._has_masks = "masks" in dataset.shapes
        self._losses = [Change.LOST_CROWD, Change.LOST_AREA, *self.unwritten_shapes(["masks"] * self._has_masks)]
        self._used: set[str] = set()

    def write(self, example: Example, place: Place, notes: Notes) -> None:
        super().write(example, place, notes)
        image, objects = example.image, example.labels.objects
        count_losses(self._losses, objects, place.path, notes)
        patches = [masks.patch_of(instance.mask, image.size) if self._has_masks else None for instance in objects]
        if self._has_masks:
            self._paint(example, place, patches, notes)
        elements = "".join(_object(*pair, image.size) for pair in zip(objects, patches, strict=True))
        name = escape(place.name)
        text = _ANNOTATION.format(name, *image.size, image.channels, self._has_masks, elements)
        self.write_file(place, f"Annotations/{place.stem}.xml", text.encode())

    def _paint(self, example: Example, place: Place, patches: list[masks.Patch | None], notes: Notes) -> None:
        """Writes the PNG of the objects' numbers, which count from 1 through the XML, and that of their classes."""
        numbers, classes = np.zeros(example.image.size[::-1], np.uint8), np.zeros(IGNORE + 1, np.uint8)
        windows = {}
        for number, (instance, patch) in enumerate(zip(example.labels.objects, patches, strict=True), 1):
            if patch and not (number < IGNORE and 0 < instance.label.id < IGNORE):
                notes.add(Change.UNPAINTED_MASK, place.path)
            elif patch:
                window = numbers[patch.top :, patch.left :][: len(patch.pixels), : patch.pixels.shape[1]]
                window[patch.pixels], classes[number] = number, instance.label.id
                windows[number] = window, patch.pixels
        covered = sum(bool((window[pixels] != number).any()) for number, (window, pixels) in windows.items())
        notes.add(Change.COVERED_MASK, place.path, covered)
        self.write_file(place, f"SegmentationObject/{place.stem}.png", masks.voc_png(numbers))
        self.write_file(place, f"SegmentationClass/{place.stem}.png", masks.voc_png(classes.take(numbers)))

    def add(self, example: Example, place: Place, written: None) -> None:
        self._list(example, place)
        self._used.update(instance.label.name for instance in example.labels.objects)

    def finish(self) -> None:
        self._write_lists("Main")
        if self._has_masks:
            self._write_lists("Segmentation")
            painted = [entry for entry in self.dataset.classes if 0 < entry.id < IGNORE]
            self.output.write(CLASS_TABLE, class_table([LabelClass(0, "background"), *painted]))
            self.convert_options["include"] = ["masks"]
        for name in sorted(filter(_NO_XML.search, self._used)):
            self.notes.add(Change.RENAMED_CLASS, f"{name} as {_NO_XML.sub('_', name)}")
        self.keep_class_ids(sorted(self._used), first_id=1)


class VocMasks(_Voc, MaskFiles):
    def mask_file(self, example: Example, place: Place, ids: NDArray[np.uint8], is_grey: bool) -> tuple[str, bytes]:
        return f"SegmentationClass/{place.stem}.png", masks.voc_png(ids)

    def add(self, example: Example, place: Place, written: set[int]) -> None:
        super().add(example, place, written)
        self._list(example, place)

    def finish(self) -> None:
        super().finish()
        self._write_lists("Segmentation")


def _object(instance: Instance, patch: masks.Patch | None, size: Size) -> str:
    polygon = ""
    if patch:  # As Roboflow writes one. The PNGs cannot hold masks that overlap.
        points = enumerate(masks.outline_of(patch).points.tolist(), 1)
        polygon = "    <polygon>{}</polygon>\n".format(
            "".join(f"<x{n}>{x}</x{n}><y{n}>{y}</y{n}>" for n, (x, y) in points)
        )
    name, pose = (escape(_NO_XML.sub("_", text)) for text in (instance.label.name, instance.view or "Unspecified"))
    corners = map(in_pixels, instance.box, size * 2)
    return _OBJECT.format(name, pose, instance.truncated, instance.difficult, *corners, polygon)
