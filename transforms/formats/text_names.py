"""Text whose label is in the image's name: `jump.jpg`, or MJSynth's `1_jump_123.jpg`."""

import re
from collections.abc import Iterator

from transforms.captions import Caption
from transforms.elements import Annotation, Ledger
from transforms.findings import Code, Finding
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.options import Options
from transforms.sources import names
from transforms.sources.listing import Listing

MJSYNTH = re.compile(r"\d+_(.+)_(\d+)")


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    return Discovery(listing.own_images())


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    stem, findings = file.own_name, []
    if pattern := file.options.parsed.label_pattern:
        if found := pattern.search(stem):
            stem = found[min(1, pattern.groups)] or ""
        else:
            findings.append(Finding(Code.UNUSABLE_LABEL, file.path, f"{stem!r} does not match --label-pattern"))
    elif found := MJSYNTH.fullmatch(stem):
        stem = found[1]
    caption = None if findings else Caption(file.path, 0, stem)
    yield Annotation(file.path, file.place, names.name_of(file.path), file.own_name, caption, 0, tuple(findings))


FORMAT = Format("names", "file names", (), _discover, _read, one_file_an_image=True, reads_paths=True)
