"""A CSV with a file name and a label a row: a class, or a text."""

import csv
import functools
from collections.abc import Iterator

from transforms.captions import Caption
from transforms.elements import Annotation, Ledger
from transforms.findings import Code, Finding
from transforms.formats.csv_columns import Columns, Header, find_header, unguard
from transforms.formats.csv_rows import read_rows
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.options import Options
from transforms.sources import names
from transforms.sources.listing import Listing

_FILENAME = "filename / file filepath image imagename imagefile imagepath img imgname imgpath path / imageid id name"
_CLASS = "label / class classname labels category target breed species / classid categoryid labelid"
_TEXT = "text / label labels word words transcription transcript gt identity"
_ROWS_TRIED = 20


def _discover(columns: Columns, listing: Listing, options: Options, descriptor: str) -> Discovery:
    def names_images(start: str) -> bool:
        lines = start.splitlines()
        header = _missing_header(lines[0]) or find_header(lines, columns) if lines else None
        if header is None or "filename" not in header.candidates or len(header.cells) < 2:
            return False
        at = header.candidates["filename"][0]
        rows = csv.reader(lines[header.line :][:_ROWS_TRIED], delimiter=header.delimiter)
        return any(names.pairing_key(unguard(row[at].strip())) in listing.image_keys for row in rows if len(row) > at)

    found = Discovery(listing.select(("csv", "tsv"), names_images))
    return found.without(list(filter(is_submission, found.paths())))


def is_submission(path: str) -> bool:
    """Kaggle's sample has the shape of labels, and holds none."""
    return "submission" in names.name_of(path).lower()


def _missing_header(first_line: str) -> Header | None:
    """For a table that starts with a row of a name and a label."""
    name = names.UP_TO_EXTENSION.match(first_line)
    delimiter = first_line[name.end() :].lstrip('"')[:1] if name else ""
    return Header(0, delimiter, ["", ""], {"filename": [0], "label": [1]}) if delimiter in (",", ";", "\t") else None


def _read(columns: Columns, file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    with file.open_text() as text:
        header = _missing_header(text.readline(1 << 16))
    for line, row in read_rows(file, columns, header):
        faults = [Finding(Code.MALFORMED_ANNOTATION, file.path, row["overflow"], line)] if "overflow" in row else []
        caption = Caption(file.path, line, row["label"])
        yield Annotation(file.path, file.place, unguard(row["filename"]), "", caption, 0, tuple(faults), line)


def _format(spellings: str, example: str) -> Format:
    columns = Columns({"filename": _FILENAME, "label": spellings}, ("filename", "label"), example)
    return Format(
        "csv", "CSV", ("csv", "tsv"), functools.partial(_discover, columns), functools.partial(_read, columns)
    )


CLASS_FORMAT = _format(_CLASS, "filename,label")
TEXT_FORMAT = _format(_TEXT, "filename,text")
