"""Finds and reads a source's annotations as a run does, but with no pipeline."""

import base64
from typing import NamedTuple

import numpy as np
from PIL import Image

from tests.datasets import encoded
from transforms.config.options import Options
from transforms.discovery.arguments import list_sources, parse_source
from transforms.discovery.audit import audit
from transforms.discovery.source import detect
from transforms.formats import unused_labels
from transforms.formats.reading import SourceReader
from transforms.kinds import kind_called, mask_drawing
from transforms.listing.archives import reading_archives
from transforms.model.ledger import Ledger


class Read(NamedTuple):
    format: str
    annotations: list
    findings: list

    @property
    def objects(self):
        return [box for entry in self.annotations if entry.label for box in entry.label.boxes]

    @property
    def boxes(self):
        return [(box.name, *(round(value, 4) for value in box[1:5])) for box in self.objects]

    @property
    def captions(self):
        return [(entry.image, entry.label.text) for entry in self.annotations]

    @property
    def codes(self):
        return sorted(finding.code.public for finding in self.findings)

    def message(self, code):
        return " ".join(str(finding) for finding in self.findings if finding.code.public == code)


def read(folder, name="", **options):
    search, settings = kind_called(folder.kind).search, Options(**options).settings
    with reading_archives("utf-8", lambda: "") as archives:
        arguments = [parse_source(folder / name, settings.formats, archives)]
        listed = list_sources(arguments, settings.listing, "", archives)
        source, groups, choices = detect(arguments, listed, search, settings.formats)
        audit(listed, choices, groups, (), search, settings.formats)
        reader, ledger = SourceReader(search.formats, source.roots, settings.formats), Ledger()
        annotations = [entry for piece in reader.read(groups, ledger, lambda: None) for entry in piece.annotations]
    own = [finding for entry in annotations for finding in entry.findings]
    findings = [*source.notes, *ledger.findings, *own, *unused_labels.notes(ledger.counts)]
    return Read(choices[0].format.name, annotations, findings)


def pixels_of(box, size=(100, 50), scale=None):
    """An object's mask, in rows."""
    patch = mask_drawing.draw(box, scale or size, mask_drawing.View.whole(size))
    pixels = np.zeros(size[::-1], bool)
    pixels[patch.slices] = patch.pixels
    return pixels


def png_text(pixels):
    return base64.b64encode(encoded(Image.fromarray(np.asarray(pixels, np.uint8)), "PNG")).decode()
