"""What the formats of segmentation share: a PNG of class ids for each image, and a table of their names."""

import abc
import csv
import io
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardsmith.exporting import masks
from shardsmith.exporting.model import Description, Example
from shardsmith.exporting.notes import Change, Notes
from shardsmith.exporting.output import Output
from shardsmith.exporting.writer import Place, Writer
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import IGNORE

# Beside `a.png`, the mask `a_mask.png` would be taken for that of `a`.
_MASK_SUFFIX = re.compile(r"[_.-](L|P|(?i:masks?|labels?|gt|seg|segmentation|annot))$")
_FORMULA = re.compile(r"[=@]|[-+](?![\d.]+$)")
CLASS_TABLE = "classes.csv"


class MaskFiles(Writer):
    """The base of the writers of segmentation."""

    def __init__(self, dataset: Description, output: Output, notes: Notes) -> None:
        super().__init__(dataset, output, notes)
        self._ids: set[int] = set()

    @abc.abstractmethod
    def mask_file(self, example: Example, place: Place, ids: NDArray[np.uint8], is_grey: bool) -> tuple[str, bytes]:
        """The path and the bytes of a mask. `is_grey` says that the record's own bytes hold just the ids."""

    def fit_stem(self, stem: str) -> str:
        return f"{stem}_" if _MASK_SUFFIX.search(stem) else stem

    def write(self, example: Example, place: Place, notes: Notes) -> set[int]:
        super().write(example, place, notes)
        mask = masks.open_mask(example.labels.mask, example.image.size)
        ids = masks.class_ids(mask)
        self.write_file(place, *self.mask_file(example, place, ids, mask.mode == "L"))
        return {number for number, count in enumerate(Image.fromarray(ids).histogram()) if count}

    def add(self, example: Example, place: Place, written: set[int]) -> None:
        self._ids |= written

    def finish(self) -> None:
        unnamed = sorted(self._ids - {entry.id for entry in self.dataset.classes} - {IGNORE})
        for number in unnamed:
            self.notes.add(Change.UNNAMED_CLASS, str(number))
        classes = sorted((*self.dataset.classes, *(LabelClass(number, str(number)) for number in unnamed)))
        self.output.write(CLASS_TABLE, class_table(classes))
        if self._ids == {0, IGNORE}:  # Such masks mostly mean an object by 255, so `convert` asks.
            self.convert_options["ignore_value"] = IGNORE


def class_table(classes: Iterable[LabelClass]) -> bytes:
    """The names of a mask's ids. A space, which `convert` strips, keeps a spreadsheet from running one as a formula."""
    table = io.StringIO()
    rows = ((entry.id, f" {entry.name}" if _FORMULA.match(entry.name) else entry.name) for entry in classes)
    csv.writer(table, lineterminator="\n").writerows([("id", "name"), *rows])
    return table.getvalue().encode()
