"""Plain folders: one for each class, images beside masks, or images with a list of their texts."""

import re
from collections import defaultdict

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardsmith import layout
from shardsmith.exporting import file_names
from shardsmith.exporting.fields import as_png
from shardsmith.exporting.mask_files import MaskFiles
from shardsmith.exporting.model import Description, Example
from shardsmith.exporting.notes import Change, Notes
from shardsmith.exporting.output import Output
from shardsmith.exporting.writer import Place, Writer
from shardsmith.labels.charset import format_charset

# With several classes an image, a folder such as `cat;dog` is read as two.
_LIST_SIGN = re.compile(r"[,;]|^[\[{](?=.*[\]}]$)")
_ROW_BREAK = re.compile("[\t-\r\x1c-\x1e\x85\u2028\u2029]")
_LIKE_QUOTED_CELL = re.compile(r'"[^"]*(""[^"]*)+"')


class ClassFolders(Writer):
    """`SPLIT/CLASS/`. An image with no class lies in `SPLIT/`."""

    pairs_by_stem = lists_other_splits = False

    def __init__(self, dataset: Description, output: Output, notes: Notes) -> None:
        super().__init__(dataset, output, notes)
        self._is_multi_label = bool(dataset.parameters.get("multi_label"))
        self._folders: dict[str, str] = {}
        unique, wanted = (
            file_names.UniqueNames(),
            {entry.name: self._folder_for(entry.name) for entry in dataset.classes},
        )
        # A class that can have its own name does, whichever others would be renamed to it.
        for name in sorted(wanted, key=lambda name: wanted[name] != name):
            self._folders[name] = unique.claim(wanted[name])
        self._used: defaultdict[str, set[str]] = defaultdict(set)

    def _folder_for(self, name: str) -> str:
        folder = file_names.safe_folder(name)
        return _LIST_SIGN.sub("_", folder) if self._is_multi_label else folder

    def folder(self, example: Example) -> str:
        return "/".join((example.split, *(self._folders[entry.name] for entry in example.labels.classes[:1])))

    def name_scope(self, example: Example) -> str:
        return example.split if self._is_multi_label else self.folder(example)

    def kept_folders(self, example: Example, folders: list[str]) -> list[str]:
        # Any folder would be the class of an image with none, and would hide that two copies are one image.
        if self._is_multi_label or not example.labels.classes:
            return []
        own = self._folders[example.labels.classes[0].name]
        return [name for name in super().kept_folders(example, folders) if name != own]

    def write(self, example: Example, place: Place, notes: Notes) -> None:
        super().write(example, place, notes)
        for entry in example.labels.classes[1:]:
            self.output.write(f"{example.split}/{self._folders[entry.name]}/{place.name}", example.image.data)

    def add(self, example: Example, place: Place, written: None) -> None:
        names = [entry.name for entry in example.labels.classes]
        self._used[example.split].update(names)
        self.notes.add(Change.NO_CLASS, place.path, not names)
        self.notes.add(Change.COPIED_IMAGE, place.path, len(names) > 1)

    def finish(self) -> None:
        used = sorted(set[str]().union(*self._used.values()))
        for split in self.dataset.splits:
            for name in used if self._used[split] else ():
                self.notes.add(Change.MISSING_CLASS_FOLDER, f"{split}/{name}", name not in self._used[split])
        renamed = [name for name in used if self._folders[name] != name]
        for name in renamed:
            self.notes.add(Change.RENAMED_CLASS, f"{name} as {self._folders[name]}")
        self.keep_class_ids(used, first_id=0)
        class_names = {self._folders[name]: name for name in renamed}
        self.convert_options |= {"multi_label": self._is_multi_label, "rename": class_names}


class ImagesAndMasks(MaskFiles):
    """`images/SPLIT/` and `masks/SPLIT/`, whose PNGs are grey."""

    def folder(self, example: Example) -> str:
        return f"images/{example.split}"

    def mask_file(self, example: Example, place: Place, ids: NDArray[np.uint8], is_grey: bool) -> tuple[str, bytes]:
        return f"masks/{example.split}/{place.stem}.png", example.labels.mask if is_grey else as_png(
            Image.fromarray(ids)
        )


class TextList(Writer):
    """`SPLIT/`, and `SPLIT.txt` with a path, a tab and a text in each row."""

    pairs_by_stem = False

    def folder(self, example: Example) -> str:
        return example.split

    def add(self, example: Example, place: Place, written: None) -> None:
        text = _ROW_BREAK.sub(" ", example.labels.text)
        self.notes.add(Change.CHANGED_TEXT, place.path, text != example.labels.text)
        if _LIKE_QUOTED_CELL.fullmatch(text):
            self.notes.add(Change.QUOTED_TEXT, place.path)
            text = '"{}"'.format(text.replace('"', '""'))
        self.output.spool(example.split).write(f"{place.path}\t{text}\n".encode())

    def finish(self) -> None:
        for split in self.dataset.splits:
            self.output.join(f"{split}.txt", self.output.spool(split))
        if self.dataset.classes:
            self.output.write(layout.CHARSET, format_charset(self.dataset.classes).encode())
            self.convert_options["charset"] = layout.CHARSET
        parameters = self.dataset.parameters
        if shape := parameters.get("image_shape"):
            sizes = {
                "size": f"{shape[1]}x{shape[0]}",
                "views": parameters["views"],
                "max_length": parameters["max_length"],
            }
        else:
            sizes = {name: parameters[name] for name in ("height", "channels") if name in parameters}
        self.convert_options |= sizes
