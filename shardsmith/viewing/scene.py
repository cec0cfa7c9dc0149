"""What one record shows, whichever tool wrote it: its image, and its boxes, mask, class or text."""

import contextlib
import io
import math
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from shardsmith.containers.tfrecord import room_for_record
from shardsmith.images import DamagedImage
from shardsmith.images.decoding import MOST_DECODED, is_jpeg_or_png, open_image
from shardsmith.labels.schemas import IGNORE, MASK
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.records import Stored

TEXT_KINDS = ("fsns", "ctc")
# Those that TensorFlow decodes besides JPEG and PNG.
_OTHER_FORMATS = ("GIF", "BMP", "WEBP")
_FAULTS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
_MODES_BY_CHANNELS = {1: "L", 3: "RGB", 4: "RGBA"}
_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_FLAGS = {"is_crowd": "crowd", "difficult": "difficult"}

Size = tuple[int, int]


class Label(NamedTuple):
    # None where a record has only the text.
    id: int | None
    name: str


class Box(NamedTuple):
    label: Label
    # Left, top, right and bottom, as shares of the image's size.
    corners: tuple[float, ...]
    # The class, and anything that sets the box apart.
    caption: str


class Scene:
    def __init__(self, stored: Stored, dataset: Dataset) -> None:
        self.stored, self._dataset = stored, dataset
        self._data: bytes = next(iter(stored.values("bytes", "image/encoded", "image_raw", "image")), b"")
        self._resized: Image.Image | None = None

    @property
    def name(self) -> str:
        return self.stored.filename or f"record {self.stored.number}"

    @cached_property
    def kind(self) -> str:
        """Besides ours, "image" for one with no label that we know, and "other" for a record with no image."""
        if self._dataset.manifest:
            return self._dataset.manifest.kind
        keys = self.stored.features.keys()
        if not keys & {"image/encoded", "image_raw", "image"}:
            return "other"
        if any(key.startswith("image/object/") for key in keys):
            return "detection"
        telling = {MASK: "segmentation", "image/class": "fsns", "image/unpadded_class": "ctc", "image/text": "ctc"}
        telling |= {"h": "ctc", "image/class/label": "classification", "label": "classification"}
        return next((kind for key, kind in telling.items() if key in keys), "image")

    @cached_property
    def real_size(self) -> Size | None:
        """None where the bytes are no picture."""
        try:
            return self._open().size
        except _FAULTS:
            return None

    @property
    def size(self) -> Size | None:
        return self.real_size or self._stated_size

    def image(self, size: Size) -> Image.Image | None:
        """In RGB at this size, or None where the bytes are no picture."""
        try:
            if self._resized and self._resized.size == size:
                return self._resized.copy()
            image = self._open()
            # Enlarged pixels stay square, as they are what the model sees.
            is_coarse = size[0] >= 3 * image.width
            image.draft("RGB", size)
            image.info.pop("transparency", None)
            resampling = Image.Resampling.NEAREST if is_coarse else Image.Resampling.LANCZOS
            with room_for_record(self.stored.path, self.stored.number):
                image = image if image.mode in ("L", "RGB") else image.convert("RGB")
                self._resized = image.resize(size, resampling, reducing_gap=2).convert("RGB")
            return self._resized.copy()
        except _FAULTS:
            return None

    @cached_property
    def boxes(self) -> list[Box]:
        stored, boxes = self.stored, []
        sides = [stored.values("float", f"image/object/bbox/{corner}") for corner in _CORNERS]
        ids, texts = stored.values("int64", "image/object/class/label"), stored.texts("image/object/class/text")
        flags = {word: stored.values("int64", f"image/object/{key}") for key, word in _FLAGS.items()}
        for number, corners in enumerate(zip(*sides, strict=False)):
            if all(map(math.isfinite, corners)):
                label, remarks = self._label(ids[number : number + 1], texts[number : number + 1])
                remarks += [word for word, values in flags.items() if any(values[number : number + 1])]
                boxes.append(Box(label, corners, _captioned(label, remarks)))
        return boxes

    @cached_property
    def image_class(self) -> tuple[Label, str]:
        """For classification: the label, and its caption."""
        ids = self.stored.values("int64", "image/class/label", "label")
        label, remarks = self._label(ids, self.stored.texts("image/class/text"))
        return label, _captioned(label, remarks)

    def mask(self) -> NDArray[np.uint8] | None:
        with room_for_record(self.stored.path, self.stored.number):
            return _decoded_mask(next(iter(self.stored.values("bytes", MASK)), b""))

    @cached_property
    def pixels_by_id(self) -> dict[int, int]:
        counts = [] if (mask := self.mask()) is None else Image.fromarray(mask).histogram()
        return {number: count for number, count in enumerate(counts) if count}

    @property
    def spelling(self) -> str:
        """What the ids spell, which is what a model learns. With no charset, the stored text."""
        ids, by_id = self.stored.values("int64", "image/unpadded_class", "label", "image/class"), self._dataset.by_id
        if by_id and ids:
            return "".join(by_id[number].name for number in ids if number in by_id)
        return next(iter(self.stored.texts("image/text")), " ".join(map(str, ids)))

    @cached_property
    def labels(self) -> list[Label]:
        """One for each box, character, or class of a mask."""
        if self.kind == "detection":
            return [box.label for box in self.boxes]
        if self.kind == "segmentation":
            return [self.label_of(number) for number in self.pixels_by_id if number != IGNORE]
        if self.kind in TEXT_KINDS:
            ids = self.stored.values("int64", "image/unpadded_class", "label")
            # The stored text tells apart the characters that share an id.
            text = "".join(self.stored.texts("image/text")[:1])
            return list(map(Label, ids, text)) if len(text) == len(ids) else list(map(self.label_of, ids))
        return [self.image_class[0]] if self.kind == "classification" else []

    def label_of(self, number: int) -> Label:
        entry = self._dataset.by_id.get(number)
        return Label(number, entry.name if entry else str(number))

    def _label(self, ids: list[int], texts: list[str]) -> tuple[Label, list[str]]:
        text = texts[0] if texts else ""
        if not ids:
            return Label(None, text or "unlabelled"), []
        if (entry := self._dataset.by_id.get(ids[0])) is None:
            return Label(ids[0], text or str(ids[0])), ["not in the label map"] if self._dataset.by_id else []
        agrees = text in ("", entry.name, entry.display_name)
        return Label(entry.id, entry.name), [] if agrees else [f"its text is {text}"]

    @property
    def _stated_size(self) -> Size | None:
        width = self.stored.values("int64", "image/width", "width", "w")
        height = self.stored.values("int64", "image/height", "height", "h")
        return (width[0], height[0]) if width and height and width[0] > 0 and height[0] > 0 else None

    def _open(self) -> Image.Image:
        manifest, size = self._dataset.manifest, self._stated_size
        if manifest is None or manifest.layout != "raw":
            with contextlib.suppress(UnidentifiedImageError, DamagedImage):
                return _opened(self._data)
        channels, rest = divmod(len(self._data), size[0] * size[1]) if size else (0, 0)
        if size is None or rest or channels not in _MODES_BY_CHANNELS:
            raise ValueError("the bytes are no picture")
        return Image.frombytes(_MODES_BY_CHANNELS[channels], size, self._data)


def _opened(data: bytes) -> Image.Image:
    image = open_image(data) if is_jpeg_or_png(data) else Image.open(io.BytesIO(data), formats=_OTHER_FORMATS)
    if image.width * image.height > MOST_DECODED:
        raise ValueError("it is more than TensorFlow decodes")
    return image


# A mask is painted once for each of its classes, and many would be too large to keep.
@lru_cache(maxsize=1)
def _decoded_mask(data: bytes) -> NDArray[np.uint8] | None:
    try:
        if (mask := _opened(data)).format != "PNG":
            return None
        return np.asarray(mask if mask.mode in ("L", "P") else mask.convert("L"))
    except _FAULTS:
        return None


def _captioned(label: Label, remarks: list[str]) -> str:
    return f"{label.name} ({', '.join(remarks)})" if remarks else label.name
