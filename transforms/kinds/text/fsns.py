"""Text records of one shape and one length, as attention_ocr reads them."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from PIL import Image

from shardsmith import layout
from shardsmith.dataset.manifest import Manifest
from shardsmith.errors import UsageError
from shardsmith.labels.charset import null_id
from shardsmith.labels.features import Features
from shardsmith.labels.kinds.fsns import CONFIG_FILE
from shardsmith.statistics import Statistics
from transforms.config.settings import (
    FsnsSettings,
    Settings,
)
from transforms.formats.records.record import SourceDataset
from transforms.images import storing
from transforms.images.checking import CheckedImage
from transforms.kinds.kind import Classes, Encoded, Encoding, Kind, image_features
from transforms.kinds.text.kind import SOURCES, TextKind, count_with_null
from transforms.kinds.usage import Usage
from transforms.listing.listing import Listing
from transforms.model.captions import Caption, PaddedCaption
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.source import FileGroup


@dataclass(frozen=True)
class Fsns(TextKind):
    name = "fsns"
    usage = Usage("a text an image, for attention_ocr", SOURCES, "signs --views 1", ("charset", "size", "views"))
    seconds_an_image = 1e-2

    shape: FsnsSettings

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.images, settings.classes, settings.text, settings.fsns)

    @staticmethod
    def options_of(dataset: SourceDataset) -> dict[str, Any]:
        height, width, _ = dataset.parameters["image_shape"]
        shape = {name: dataset.parameters[name] for name in ("views", "max_length")}
        return {"size": f"{width}x{height}", "encode": "raw" if dataset.layout == "raw" else None, **shape}

    @property
    def parameters(self) -> dict[str, Any]:
        shape = self.shape
        return {"image_shape": [*shape.size[::-1], 3], "views": shape.views, "max_length": shape.max_length}

    def configured(self, listing: Listing, groups: Sequence[FileGroup]) -> Kind:
        if self.images.encode == "jpeg":
            raise UsageError("--encode jpeg: fsns stores png or raw. Choose one of those.")
        if self.shape.size[0] % self.shape.views:
            size = "{}x{}".format(*self.shape.size)
            raise UsageError(f"--size {size} does not divide into --views {self.shape.views}. Change either.")
        return super().configured(listing, groups)

    def check_label(self, label: Caption, findings: list[Finding]) -> Caption:
        caption = super().check_label(label, findings)
        if len(caption.text) > self.shape.max_length:
            seen = f"{caption.text!r} has {len(caption.text)} characters, over the {self.shape.max_length} allowed"
            raise Rejected(caption.finding(Code.TEXT_TOO_LONG, seen))
        return caption

    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        text = example.label.text
        upright, shape = self.images.exif == "upright", self.shape.size
        original = picture.size(upright)
        size = storing.scaled(original, min(shape[0] / original[0], shape[1] / original[1]))
        used_width = min(example.label.used_width, original[0]) if isinstance(example.label, PaddedCaption) else 0
        if used_width and self._is_ready(picture):
            image = storing.store(picture, upright, self.images, [])
        else:
            # The reader reshapes and never resizes, and stretching would distort the letters.
            canvas = Image.new("RGB", shape)
            canvas.paste(storing.opaque(storing.pixels(picture, upright, size, self.images, encoding.findings), "RGB"))
            image = storing.encode(canvas, self.images.encode or "png")
        ids = [encoding.class_ids[character] for character in text]
        features: Features = {
            **image_features(example, image),
            "image/orig_width": [max(1, round(used_width * size[0] / original[0])) if used_width else size[0]],
            "image/class": ids + [null_id(encoding.class_ids.values())] * (self.shape.max_length - len(ids)),
            "image/unpadded_class": ids,
            "image/text": [text.encode()],
        }
        return Encoded(features, image, detail=text, findings=encoding.findings)

    def _is_ready(self, picture: CheckedImage) -> bool:
        """Whether an FSNS record's image can be stored as it is."""
        header = picture.header
        is_plain = header.format == "png" and header.channels == 3 and not header.oddity and picture.orientation == 1
        return is_plain and picture.stored_size == self.shape.size

    def conclude(
        self, classes: Classes, statistics: dict[str, Statistics], findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        return classes, {
            "num_classes": count_with_null(classes),
            "null_id": null_id(entry.id for entry in classes),
            **self.parameters,
        }

    def side_files(self, manifest: Manifest) -> dict[str, bytes]:
        parameters = manifest.parameters
        config = {
            "name": "shardsmith",
            "splits": {
                name: {"size": split.examples, "pattern": f"{name}-*"} for name, split in manifest.splits.items()
            },
            "charset_filename": layout.CHARSET,
            "image_shape": parameters["image_shape"],
            "num_of_views": parameters["views"],
            "max_sequence_length": parameters["max_length"],
            "null_code": parameters["null_id"],
            "items_to_descriptions": {},
        }
        return super().side_files(manifest) | {CONFIG_FILE: json.dumps(config, indent=2).encode() + b"\n"}
