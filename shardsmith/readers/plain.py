"""Reads a split as NumPy arrays, with no framework."""

import bisect
import io
import itertools
import operator
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from shardsmith import example, layout, storage
from shardsmith.errors import UsageError
from shardsmith.manifest import Manifest, read_manifest
from shardsmith.schemas import MASK, label_key
from shardsmith.tfrecord import read_record_at

WeightScheme = Literal["median_frequency", "inverse_frequency"]


class Reader:
    """One split of a dataset folder: iterate over it, or take example N. See docs/readers.md for the keys."""

    def __init__(self, folder: storage.StrPath, split: str = "train") -> None:
        self.manifest: Manifest = read_manifest(folder)
        if split not in self.manifest.splits:
            raise UsageError(f"{folder}: has no split {split!r}. Choose from {', '.join(self.manifest.splits)}.")
        self._folder = storage.absolute(folder)
        self._shards = self.manifest.splits[split].shards
        self._starts = list(itertools.accumulate((shard.examples for shard in self._shards), initial=0))
        self._offsets: dict[int, NDArray[np.int64]] = {}

    @property
    def paths(self) -> list[str]:
        return [f"{self._folder}/{shard.path}" for shard in self._shards]

    def __len__(self) -> int:
        return self._starts[-1]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (_decode(features, self.manifest) for path in self.paths for features in example.read_examples(path))

    def __getitem__(self, index: int) -> dict[str, Any]:
        self.require_index()
        index = range(len(self))[operator.index(index)]
        shard = bisect.bisect_right(self._starts, index) - 1
        name, number = self._shards[shard].path, index - self._starts[shard]
        if shard not in self._offsets:
            lines = storage.read_bytes(f"{self._folder}/{layout.index_name(name)}")
            self._offsets[shard] = np.array(lines.split()[::2], np.int64)
        record = read_record_at(f"{self._folder}/{name}", int(self._offsets[shard][number]), number)
        return _decode(example.parse(record.payload)[0], self.manifest)

    def require_index(self) -> None:
        if self.manifest.compression != "none":
            raise UsageError(f"{self._folder}: gzip shards can only be read in order. Convert without --compression.")

    def class_weights(self, scheme: WeightScheme = "median_frequency") -> NDArray[np.float32]:
        """For segmentation: a weight for each class id, from the training split."""
        weights = self.manifest.parameters.get("class_weights", {})
        if scheme not in weights:
            raise UsageError(f"{self._folder}: has no {scheme} weights. They need segmentation with a train split.")
        return np.array(weights[scheme], np.float32)

    def spell(self, ids: Iterable[int]) -> str:
        """For text: the characters of some ids, without nulls and blanks."""
        characters = {entry.id: entry.name for entry in reversed(self.manifest.classes)}
        return "".join(characters.get(int(number), "") for number in ids)


def _decode(features: example.Features, manifest: Manifest) -> dict[str, Any]:
    data, height, width = (features[key][0] for key in manifest.schema.image_keys)
    if manifest.layout == "raw":
        pixels = np.frombuffer(data, np.uint8).copy()
    else:
        pixels = _pixels(data, "L" if manifest.channels == 1 else "RGB")
    decoded = {"filename": features["image/filename"][0].decode(), "image": pixels.reshape(height, width, -1)}
    if manifest.kind == "detection":
        corners = [features[f"image/object/bbox/{corner}"] for corner in ("xmin", "ymin", "xmax", "ymax")]
        return decoded | {
            "boxes": (np.array(corners).T * (width, height, width, height)).astype(np.float32),
            "labels": np.array(features["image/object/class/label"], np.int64),
            "crowd": np.array(features["image/object/is_crowd"], bool),
            "difficult": np.array(features["image/object/difficult"], bool),
        }
    if manifest.kind == "segmentation":
        return decoded | {"mask": _pixels(features[MASK][0], "L")}
    ids = features[label_key(manifest.schema)]
    if manifest.kind == "classification":
        return decoded | {"label": ids[0]}
    decoded |= {"text": features["image/text"][0].decode(), "length": len(ids)}
    if manifest.kind == "fsns":
        views = manifest.parameters["views"] * features["image/orig_width"][0] // width
        return decoded | {"label": np.array(features["image/class"], np.int64), "views": views}
    return decoded | {"label": np.array(ids, np.int64), "width": width}


def _pixels(data: bytes, mode: str) -> NDArray[np.uint8]:
    image = Image.open(io.BytesIO(data), formats=["JPEG", "PNG"])
    image.info.pop("transparency", None)  # Dropped, as TensorFlow drops it, and without Pillow's warning.
    return np.array(image if image.mode == mode else image.convert(mode))
