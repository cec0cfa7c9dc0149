"""Text lines of one height and any width, for models that train with CTC."""

import itertools
from dataclasses import dataclass
from typing import Any, Self

from shardsmith.labels.charset import null_id
from shardsmith.labels.features import Features
from shardsmith.statistics import Statistics
from transforms.config.settings import (
    CtcSettings,
    Settings,
)
from transforms.formats.records.record import SourceDataset
from transforms.images import storing
from transforms.images.checking import CheckedImage
from transforms.kinds.kind import Classes, Encoded, Encoding, image_features
from transforms.kinds.text.kind import SOURCES, TextKind, count_with_null
from transforms.kinds.usage import Usage
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Rejected


@dataclass(frozen=True)
class Ctc(TextKind):
    name = "ctc"
    usage = Usage("lines of text, for the CTC loss", SOURCES, "lines --height 48", ("charset", "height", "max_width"))

    lines: CtcSettings

    @classmethod
    def of(cls, settings: Settings) -> Self:
        return cls(settings.images, settings.classes, settings.text, settings.ctc)

    @staticmethod
    def options_of(dataset: SourceDataset) -> dict[str, Any]:
        return {"layout": dataset.layout, **{name: dataset.parameters[name] for name in ("height", "channels")}}

    @property
    def parameters(self) -> dict[str, Any]:
        return {"height": self.lines.height, "channels": self.lines.channels}

    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        lines, text = self.lines, example.label.text
        upright = self.images.exif == "upright"
        ids = [encoding.class_ids[character] for character in text]
        width, height = storing.scaled(picture.size(upright), lines.height / picture.size(upright)[1])
        if lines.max_width and width > lines.max_width:
            seen = f"is {width} wide at a height of {height}, and --max-width is {lines.max_width}"
            if lines.too_wide == "reject":
                raise Rejected(Finding(Code.LINE_TOO_WIDE, picture.path, seen))
            encoding.findings.append(Finding(Code.SQUEEZED_LINE, picture.path, seen))
            width = lines.max_width
        if lines.stride and width // lines.stride < steps_needed(ids):
            seen = f"gives {width // lines.stride} steps at a width of {width}, and {text!r} needs {steps_needed(ids)}"
            # A line that is as wide as it may be gains nothing from its height.
            flag = "--max-width" if width == lines.max_width else "--height"
            cure = f"Left out, as its loss would be infinite. Raise {flag}, or mend the text."
            raise Rejected(Finding(Code.LINE_TOO_NARROW, picture.path, seen, cure=cure))
        line = storing.pixels(picture, upright, (width, height), self.images, encoding.findings)
        line = storing.opaque(line, "L" if lines.channels == 1 else "RGB")
        image = storing.encode(line, "raw" if self.images.is_raw else "png")
        features: Features = {
            **image_features(example, image),
            "image/text": [text.encode()],
            "image/unpadded_class": ids,
            "label": ids,
            "image": [image.data],
            "h": [height],
            "w": [width],
            "c": [image.channels],
        }
        return Encoded(features, image, detail=text, findings=encoding.findings)

    def conclude(
        self, classes: Classes, statistics: dict[str, Statistics], findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        return classes, {
            "num_classes": count_with_null(classes),
            "blank_id": null_id(entry.id for entry in classes),
            **self.parameters,
        }


def steps_needed(ids: list[int]) -> int:
    """The fewest time steps in which CTC can emit these ids. It needs a blank between two equal ones."""
    return len(ids) + sum(first == second for first, second in itertools.pairwise(ids))
