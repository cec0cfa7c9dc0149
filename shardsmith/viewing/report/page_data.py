"""The images and findings that the page's scripts search, as packed JSON of a limited size."""

import base64
import gzip
import json
from collections import Counter
from typing import Any, NamedTuple

from shardsmith.labels.overlay import Label
from shardsmith.text import class_text, shortened
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.report import boxes
from shardsmith.viewing.report.commands import quoted
from shardsmith.viewing.report.facts import Facts
from shardsmith.viewing.report.images import ListedImage
from shardsmith.viewing.report.links import is_of_written_images

_IMAGE_BYTES, _FINDING_BYTES = 2_600_000, 1_200_000
_LONGEST_NAME, _LONGEST_MESSAGE, _MOST_CLASSES_AN_IMAGE = 1_000, 600, 300


class PageData(NamedTuple):
    """What is packed, and how much of the dataset that is."""

    images: list[ListedImage]
    # The number of findings of each code.
    findings: Counter[str]
    # Each is gzip in base 64.
    packed_images: str
    packed_findings: str


def class_numbers(facts: Facts) -> dict[str, int]:
    """The numbers by which the page knows the classes, whose names may be long and whose ids may be lacking."""
    return {row.name: number for number, row in enumerate(facts.rows)}


def pack(facts: Facts) -> PageData:
    images = facts.listed.images
    while len(packed_images := _packed(_images(facts, images))) > _IMAGE_BYTES and images:
        images = images[: int(0.95 * len(images) * _IMAGE_BYTES / len(packed_images))]
    most = max((len(group.listed) for group in facts.findings), default=0)
    while len(packed_findings := _packed(_findings(facts, images, most))) > _FINDING_BYTES and most > 1:
        most //= 2
    counts = Counter({group.code: min(most, len(group.listed)) for group in facts.findings})
    return PageData(images, counts, packed_images, packed_findings)


def _packed(fields: object) -> str:
    return base64.b64encode(gzip.compress(json.dumps(fields, separators=(",", ":")).encode(), 6, mtime=0)).decode()


def _images(facts: Facts, images: list[ListedImage]) -> dict[str, Any]:
    """The images as columns, which pack better than rows."""
    numbers, colours = class_numbers(facts), Colours(facts.dataset)
    splits = {split: number for number, split in enumerate(facts.dataset.splits)}
    classes = [
        [numbers[name] for name in image.classes[:_MOST_CLASSES_AN_IMAGE] if name in numbers] for image in images
    ]
    rows = {number: facts.rows[number] for own in classes for number in own}
    return {
        "splits": [shortened(split, 40) for split in splits],
        "classes": {
            number: {
                "name": class_text(row.name),
                "text": row.name[:1],
                "colour": f"#{bytes(colours.of(Label(row.id, row.name))).hex()}",
                "weight": row.weights[0] if row.weights else None,
            }
            for number, row in rows.items()
        },
        "columns": {
            "name": [shortened(image.name, _LONGEST_NAME) for image in images],
            "word": [_word(image) for image in images],
            "splits": [sorted({splits[split] for split, _ in image.positions}) for image in images],
            "copiesIn": [
                [splits[split] for split in facts.overlap.splits_of.get(image.digest or 0, ())] for image in images
            ],
            "classes": classes,
            "objects": [image.objects for image in images],
            "size": [image.size for image in images],
        },
    }


def _word(image: ListedImage) -> str | None:
    """The image's name in a command: "" where that is the name itself, and None where no command can give it."""
    if not 0 < len(image.filename) <= _LONGEST_NAME or "\0" in image.filename:
        return None
    return "" if (word := quoted(image.filename)) == image.filename else word


def _findings(facts: Facts, images: list[ListedImage], most_a_code: int) -> dict[str, Any]:
    numbers, counts, findings = {image: number for number, image in enumerate(images)}, Counter[str](), []
    for number, (code, finding, about) in enumerate(facts.linked):
        counts[code] += 1
        if counts[code] <= most_a_code:
            findings.append(
                {
                    "number": number,
                    "code": code,
                    "message": shortened(finding.message, _LONGEST_MESSAGE),
                    "images": [numbers[image] for image in about if image in numbers],
                    "groupSize": finding.group_size,
                    "namesBox": boxes.names_box(finding.message),
                }
            )
    # An image may then have findings that the page cannot show with it.
    expected = sum(group.total for group in facts.findings if is_of_written_images(group))
    return {"findings": findings, "isFindingsPartial": sum(bool(own["images"]) for own in findings) < expected}
