"""Text whose label is in the image's name: `jump.jpg`, or MJSynth's `1_jump_123.jpg`."""

import functools
import re
import shlex
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from transforms.config.settings import FormatSettings
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.captions import Caption
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger

MJSYNTH = re.compile(r"\d+_(.+)_(\d+)")

_ASKING = "Add a table of file names and texts, or pass --format names if the whole names are the texts"
# The pattern of a name with a running number, and the --label-pattern that leaves it out.
_NUMBERED = {re.compile(r".+_(\d+)"): r"(.+)_\d+$", re.compile(r"(\d+)_.+"): r"^\d+_(.+)"}
_CAMERA_NAME = re.compile(
    r"(?:im(?:g|age)?|dscn?|pic|photo|word|line|crop|frame|sample|scan)[_\- ]?(\d+)", re.IGNORECASE
)
# Fewer numbers than this may run from 1, or nearly without a gap, by chance.
_MANY = 20


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    files = listing.own_images()
    if settings.format or settings.label_pattern:
        return Discovery(files)

    def stems(*folders: str) -> Iterator[str]:
        return (names.without_extension(name) for folder in folders for name in files[folder])

    doubtful = [folder for folder in files if not all(map(MJSYNTH.fullmatch, stems(folder)))]
    # A generator counts through each folder, or through all. One image alone in its folder proves nothing.
    groups = [doubtful, *([folder] for folder in doubtful if len(files[folder]) > 1 < len(doubtful))]
    refusal = next(filter(None, (_why_no_texts(functools.partial(stems, *group)) for group in groups if group)), "")
    numbers = _numbers(re.compile(r"(\d+)"), stems(*doubtful))
    notes = [Finding(Code.DOUBTFUL_LABELS, "", "The file names only count the images")] if _is_long_run(numbers) else []
    return Discovery(files, notes=tuple(notes), doubtful=frozenset(doubtful), refusal=refusal)


def _why_no_texts(stems: Callable[[], Iterator[str]]) -> str:
    if len(_numbers(_CAMERA_NAME, stems())) > 1:
        return f"the file names, such as {next(filter(_CAMERA_NAME.fullmatch, stems()))!r}, are no texts. {_ASKING}"
    for pattern, cure in _NUMBERED.items():
        numbers = _numbers(pattern, stems())
        if (len(numbers) and numbers[-1] == len(numbers) - 1) or _is_long_run(numbers):
            return (
                f"the file names, such as {next(filter(pattern.fullmatch, stems()))!r}, have a running number. "
                f"Pass --label-pattern {shlex.quote(cure)} to leave it out, or --format names to keep it in the texts"
            )
    return ""


def _numbers(pattern: re.Pattern[str], stems: Iterator[str]) -> NDArray[np.int64]:
    """The distinct numbers that the names have, in order. Empty unless most names have one."""
    found = (int(match[1][-18:]) if (match := pattern.fullmatch(stem)) else -1 for stem in stems)
    numbers = np.fromiter(found, np.int64)
    return np.unique(numbers[numbers >= 0]) if 2 * (numbers >= 0).sum() > len(numbers) else numbers[:0]


def _is_long_run(numbers: NDArray[np.int64]) -> bool:
    return len(numbers) >= max(_MANY, 0.9 * numbers.max(initial=0))


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    stem, findings = file.own_name, []
    if pattern := file.settings.label_pattern:
        if found := pattern.search(stem):
            stem = found[min(1, pattern.groups)] or ""
        else:
            findings.append(Finding(Code.UNUSABLE_LABEL, file.path, f"{stem!r} does not match --label-pattern"))
    elif found := MJSYNTH.fullmatch(stem):
        stem = found[1]
    caption = None if findings else Caption(file.path, 0, stem)
    yield Annotation(file.path, file.role, names.name_of(file.path), file.own_name, caption, 0, tuple(findings))


FORMAT = Format("names", "file names", (), _discover, _read, one_file_an_image=True, reads_paths=True)
