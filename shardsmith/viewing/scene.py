"""What one record shows, whichever tool wrote it: its image, and what its kind lays over that."""

import contextlib
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from shardsmith.containers.errors import room_for_record
from shardsmith.images import DamagedImage
from shardsmith.images.decoding import DECODING_FAULTS, open_any_image
from shardsmith.labels.keypoints import KeypointSet, Pairs
from shardsmith.labels.kinds import KINDS, NO_IMAGE, image_keys, kind_of_record
from shardsmith.labels.overlay import Overlay, Size
from shardsmith.viewing.dataset import Dataset
from shardsmith.viewing.records import StoredExample

_MODES_BY_CHANNELS = {1: "L", 3: "RGB", 4: "RGBA"}


class Scene:
    """A record as a picture. Nothing is decoded before it is asked for."""

    def __init__(self, stored: StoredExample, dataset: Dataset) -> None:
        self.stored, self.dataset = stored, dataset
        self.kind = KINDS[dataset.manifest.kind] if dataset.manifest else kind_of_record(stored.features)
        data_keys, self._height_keys, self._width_keys = zip(*image_keys(), strict=True)
        self.data: bytes = next(iter(stored.values("bytes", *data_keys)), b"")
        self._resized: Image.Image | None = None

    @property
    def name(self) -> str:
        return self.stored.filename or f"record {self.stored.number}"

    @property
    def has_image(self) -> bool:
        return self.kind is not NO_IMAGE

    @cached_property
    def overlay(self) -> Overlay:
        with room_for_record(self.stored.path, self.stored.number):
            return self.kind.overlay(self.stored, self.dataset.by_id)

    @property
    def skeleton(self) -> Pairs:
        """The keypoints that a line joins. Only a manifest knows them."""
        return KeypointSet.of(self.dataset.manifest.parameters).skeleton if self.dataset.manifest else ()

    def mask_ids(self) -> NDArray[np.uint8] | None:
        """The pixels of its mask, or None where it has none that decodes."""
        with room_for_record(self.stored.path, self.stored.number):
            return self.overlay.mask.ids() if self.overlay.mask else None

    @cached_property
    def real_size(self) -> Size | None:
        """The size of the image itself, or None where the bytes are no picture."""
        try:
            return self._open().size
        except DECODING_FAULTS:
            return None

    @property
    def size(self) -> Size | None:
        return self.real_size or self._stated_size

    def image(self, size: Size) -> Image.Image | None:
        """The image in RGB at this size, or None where the bytes are no picture."""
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
        except DECODING_FAULTS:
            return None

    @property
    def _stated_size(self) -> Size | None:
        width = self.stored.values("int64", *self._width_keys, "width")
        height = self.stored.values("int64", *self._height_keys, "height")
        return (width[0], height[0]) if width and height and width[0] > 0 and height[0] > 0 else None

    def _open(self) -> Image.Image:
        manifest, size = self.dataset.manifest, self._stated_size
        if manifest is None or manifest.layout != "raw":
            with contextlib.suppress(UnidentifiedImageError, DamagedImage):
                return open_any_image(self.data)
        channels, rest = divmod(len(self.data), size[0] * size[1]) if size else (0, 0)
        if size is None or rest or channels not in _MODES_BY_CHANNELS:
            raise ValueError("the bytes are no picture")
        return Image.frombytes(_MODES_BY_CHANNELS[channels], size, self.data)
