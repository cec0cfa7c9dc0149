"""Text lines of one height and any width, for models that train with CTC."""

import itertools
from typing import Any

from shardsmith.containers.example import Features
from shardsmith.labels.charset import null_id
from shardsmith.statistics import Statistics
from transforms.config.options import Options
from transforms.images import storing
from transforms.images.checking import CheckedImage
from transforms.kinds.kind import Classes, Encoded, Encoding, image_features
from transforms.kinds.text.kind import TextKind, count_with_null
from transforms.model.examples import Example
from transforms.model.findings import Code, Finding, Rejected


class Ctc(TextKind):
    name = "ctc"

    def encode(self, example: Example, picture: CheckedImage, encoding: Encoding) -> Encoded:
        options, text = encoding.options, example.label.text
        upright = options.exif == "upright"
        ids = [encoding.class_ids[character] for character in text]
        width, height = storing.scaled(picture.size(upright), options.height / picture.size(upright)[1])
        if options.max_width and width > options.max_width:
            seen = f"is {width} wide at a height of {height}, and --max-width is {options.max_width}"
            if options.too_wide == "reject":
                raise Rejected(Finding(Code.LINE_TOO_WIDE, picture.path, seen))
            encoding.findings.append(Finding(Code.SQUEEZED_LINE, picture.path, seen))
            width = options.max_width
        if options.stride and width // options.stride < steps_needed(ids):
            seen = (
                f"gives {width // options.stride} steps at a width of {width}, and {text!r} needs {steps_needed(ids)}"
            )
            raise Rejected(Finding(Code.LINE_TOO_NARROW, picture.path, seen))
        line = storing.pixels(picture, upright, (width, height), options, encoding.findings)
        line = storing.opaque(line, "L" if options.channels == 1 else "RGB")
        image = storing.encode(line, "raw" if options.is_raw else "png")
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
        self, classes: Classes, statistics: dict[str, Statistics], options: Options, findings: list[Finding]
    ) -> tuple[Classes, dict[str, Any]]:
        return classes, {
            "num_classes": count_with_null(classes),
            "blank_id": null_id(entry.id for entry in classes),
            "height": options.height,
            "channels": options.channels,
        }


def steps_needed(ids: list[int]) -> int:
    """CTC must emit a blank between two equal ids."""
    return len(ids) + sum(first == second for first, second in itertools.pairwise(ids))
