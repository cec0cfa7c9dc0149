"""Lists of images and their text: after a tab or a space, as ICDAR quotes it, as JSON Lines, or as MMOCR's JSON."""

import csv
import json
import re
from collections.abc import Collection, Generator, Iterator, Sequence
from typing import Any

from transforms.config.settings import FormatSettings
from transforms.formats import json_stream
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.table import Certainty, Interpretation, Sample
from transforms.formats.tables.label_columns import have_boxes, interpret_texts, is_charset
from transforms.formats.tables.row_parts import RowReader, RowSyntax
from transforms.formats.text_names import MJSYNTH
from transforms.listing.listing import Listing
from transforms.listing.mentions import has_image_extension
from transforms.listing.name_lists import NameSet
from transforms.model import names
from transforms.model.captions import Caption
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger

_NAME_KEYS = ("filename", "file_name", "img_path", "image", "file", "path")
_TEXT_KEYS = ("text", "label", "transcription")
_HEADER = re.compile(r"(file|image|img|path)\w*[\t ,]+(text|label|word|transcri|gt)\w*", re.IGNORECASE)
_SPACED = re.compile(r"(\S|<space>)( (\S|<space>))*")
# A text may really be in quotes. Not so if the name is too, or if quotes inside it are doubled.
_SPREADSHEET_QUOTES = re.compile(r'"[^"]+"\t.*|[^\t]+\t"[^"]*(""[^"]*)+"')
_ROWS_TRIED = 10
_ROWS_SAMPLED = 200

# A line, an image and its text.
_Row = tuple[int, str, str]


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    """Finds the lists whose first rows have an image and a text. Any other is recognised later, by its rows."""
    if settings.columns:
        return Discovery({})

    def is_list(path: str) -> bool:
        return _is_list(path, listing.peek(path), listing.image_keys)

    return Discovery(listing.select_paths(FORMAT.extensions, is_list))


def _is_list(path: str, start: str, image_keys: NameSet) -> bool:
    if '"data_list"' in start:
        return '"img_path"' in start and not re.search(r'"(bbox|polygon)"\s*:', start)
    lines = [line for line in start.splitlines()[:_ROWS_SAMPLED] if line.strip()]
    rows = list(map(_split, lines))
    is_named = [bool(text) and names.pairing_key(image) in image_keys for image, text in rows]
    if not any(is_named[:_ROWS_TRIED]) or _is_table(lines, rows) or is_charset(path, rows, sum(is_named)):
        return False
    if have_boxes([text for image, text in rows if not image.startswith("#")]):
        return False
    # A sentence may start with a word that is also an image's name.
    is_sure = "\t" in start or any(has_image_extension(image) or re.search(r"\d", image) for image, _ in rows)
    return is_sure or sum(is_named) >= max(len(rows) / 2, min(2, len(image_keys)))


def _is_table(lines: list[str], rows: list[tuple[str, str]]) -> bool:
    """Whether it has a header of its own, or more columns than a name and a text."""
    if _HEADER.fullmatch(lines[0].strip()):
        return False
    (title, other_title), *others = rows
    has_header = bool(other_title and others) and not has_image_extension(title) and not title.startswith("#")
    has_more_columns = all(line.strip().count("\t") > 1 for line in lines)
    return has_more_columns or (has_header and all(has_image_extension(image) for image, _ in others))


def _interpret(sample: Sample, settings: FormatSettings, known: Collection[str]) -> Interpretation | None:
    """Recognises a list of texts whose first rows name no image, from a sample of its later ones."""
    is_list = not any(sample.layout.header) and sample.name_column == 0 and len(sample.layout.header) == 2
    if not is_list or settings.columns or sample.layout.syntax not in ("csv", "name first"):
        return None
    found = interpret_texts(sample, settings, known)
    is_read = found and found.details and names.extension(sample.path) in FORMAT.extensions
    return Interpretation(Certainty.NAMED, "", details=True) if is_read else None


def _prepare(file: AnnotationFile, ledger: Ledger) -> tuple[RowSyntax | None, bool]:
    is_mmocr = _is_mmocr(file)
    return None if is_mmocr else RowSyntax(), is_mmocr


def _read_part(file: AnnotationFile, is_mmocr: bool) -> Generator[Annotation, None, tuple[bool, bool]]:
    """Returns whether all texts have a space between their characters, and whether any is long enough to tell."""
    all_spaced, some_long = True, False
    for line, image, text in _mmocr_rows(file) if is_mmocr else _line_rows(file):
        if text.startswith('[{"') and text.endswith("}]"):
            raise UnreadableFile("holds the boxes of words, and no one text for each image. Crop the words", line)
        # In MJSynth's list, the number is the word's place in a lexicon.
        if (word := MJSYNTH.fullmatch(names.stem(image))) and word[2] == text:
            text = word[1]
        all_spaced = all_spaced and bool(_SPACED.fullmatch(text))
        some_long = some_long or len(text) > 3
        yield Annotation(file.path, file.role, image, "", Caption(file.path, line, text), line=line)
    return all_spaced, some_long


def _note_spaces(file: AnnotationFile, is_mmocr: bool, parts: Sequence[tuple[bool, bool]], ledger: Ledger) -> tuple[()]:
    are_spaced, are_long = zip(*parts, strict=True)
    if all(are_spaced) and any(are_long) and not file.settings.spaced:
        ledger.findings.append(Finding(Code.SPACED_TEXT, file.path, "has a space between all characters"))
    return ()


def _is_mmocr(file: AnnotationFile) -> bool:
    with file.open_text() as text:
        return names.extension(file.path) == "json" and '"data_list"' in text.read(1 << 16)


def _mmocr_rows(file: AnnotationFile) -> Iterator[_Row]:
    for entry in json_stream.items(file, "data_list"):
        instances = entry.get("instances")
        if not isinstance(instances, list) or not all(isinstance(instance, dict) for instance in instances):
            raise UnreadableFile(f'has no list of "instances" for {entry.get("img_path")!r}')
        yield from ((0, _first(entry, _NAME_KEYS), _first(instance, _TEXT_KEYS)) for instance in instances or [{}])


def _line_rows(file: AnnotationFile) -> Iterator[_Row]:
    with file.open_rows() as (lines, above):
        for number, line in enumerate(lines, above + 1):
            if line.strip() and not (number == 1 and _HEADER.fullmatch(line.strip())):
                yield number, *_split(line)


def _split(line: str) -> tuple[str, str]:
    line = line.strip()
    if re.match(r'\{\s*"', line):
        try:
            entry = json.loads(line)
        except (ValueError, RecursionError):
            return line[:40], ""
        return _first(entry, _NAME_KEYS), _first(entry, _TEXT_KEYS)
    if _SPREADSHEET_QUOTES.fullmatch(line):
        image, *texts = next(csv.reader([line], delimiter="\t"))
        return image.strip(), "\t".join(texts).strip()
    named = names.UP_TO_EXTENSION.match(line)
    if "\t" in line or not named:
        image, _, text = line.partition("\t" if "\t" in line else " ")
        return image.strip(), text.strip()
    rest = line[named.end() :]
    if not rest.startswith((",", ";")):
        return named[0], rest.strip()
    quoted = re.fullmatch(r'"(.*)"', text := rest[1:].strip())
    return named[0], re.sub(r'\\(["\\])', r"\1", quoted[1]) if quoted else text


def _first(entry: dict[str, Any], keys: tuple[str, ...]) -> str:
    return next((str(entry[key]) for key in keys if entry.get(key) is not None), "")


_READER = RowReader(_prepare, _read_part, _note_spaces)
FORMAT = Format(
    "list",
    "text list",
    ("txt", "tsv", "lst", "list", "jsonl", "json"),
    _discover,
    _READER.read,
    interpret=_interpret,
    divider=_READER.divider,
)
