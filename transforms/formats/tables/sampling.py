"""Recognises a table by its content: finds the rows that name images, wherever they stand, and from them its layout."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from transforms.formats.format import AnnotationFile
from transforms.formats.table import Layout, Sample
from transforms.formats.tables import json_records
from transforms.formats.tables.columns import FILENAME, given_column, is_number
from transforms.formats.tables.headers import DELIMITERS, LINES_SEARCHED, plain, spelt_columns, unguard
from transforms.formats.tables.rows import is_comment, padded, split_line
from transforms.listing.mentions import (
    ImageNames,
    Mentions,
    has_image_extension,
    is_small_number,
    mentions_by_block,
    text_blocks,
)
from transforms.model import names

TABLE_EXTENSIONS = ("csv", "tsv", "tab", "txt", "lst", "list", "labels", "json", "jsonl", "ndjson")

_FIRST_ROWS = 2_000
_LATER_ROWS = 500
_LONGEST_LINE = 100_000
_COUNTERS = ("epoch", "epochs", "step", "iter", "iteration", "batch", "fold", "trial", "rank", "classid", "labelid")

_Rows = list[list[str]]


class _Candidate(NamedTuple):
    """One way to split a file into cells, and the column that then names the most images."""

    layout: Layout
    rows: _Rows
    name_column: int
    images_named: int


def sample_table(file: AnnotationFile, images: ImageNames) -> Sample | None:
    """A file's layout and some of its rows. None if it names none of `images`, or has no other column."""
    if not (lines := _lines(file, images)):
        return None
    if lines[0].lstrip().startswith(("{", "[")) and names.extension(file.path) not in ("csv", "tsv"):
        candidates = [_candidate(layout, rows, file, images) for layout, rows in _json_rows(file, lines, images)]
    else:
        candidates = [_candidate(layout, _split(lines, layout), file, images) for layout in _line_layouts(file)]
    best = max(filter(None, candidates), key=lambda candidate: candidate.images_named, default=None)
    if best is None:
        return None
    layout, rows, at, _ = best
    if layout.syntax == "name first" and _has_only_numbers(rows):
        layout = layout._replace(syntax="words")
        rows = _split(lines, layout)
    if not layout.header:
        layout = _with_header(layout, rows, at, file, images)
        if (given := given_column(layout, file.settings, "filename")) is not None:
            at = given
        elif any(layout.header):  # Now its titles can decide between columns.
            at = (_candidate(layout, rows[layout.header_line :], file, images) or best).name_column
    rows = [padded(row, len(layout.header)) for row in rows[layout.header_line :] if any(row) and not is_comment(row)]
    rows = [row for row in rows if tuple(row) != layout.header]
    named = [row for row in rows if images.is_named(unguard(row[at]), file.path)]
    sample = Sample(file.path, layout, rows, at, named, len(images))
    return sample if named and ("filename" in file.settings.columns or _really_names_images(sample)) else None


def _lines(file: AnnotationFile, images: ImageNames) -> list[str]:
    """The first lines, and later ones that each name another image. Empty if none does."""
    lines: list[str] = []
    found: set[str] = set()
    later = 0
    for block, mentions in mentions_by_block(file.location, file.settings.text_encoding):
        own = [line[:_LONGEST_LINE] for line in block.removesuffix("\n").split("\n")] if block else []
        room = max(0, _FIRST_ROWS - len(lines))
        lines += own[:room]
        wanted = set(mentions.among(images.keys)) - found
        found |= wanted
        for line in own[room:] if wanted else ():
            in_line = Mentions(line, file.path)
            if named := wanted & (in_line.with_extension | in_line.bare):
                wanted -= named
                lines.append(line)
                if (later := later + 1) >= _LATER_ROWS:
                    return lines
            if not wanted:
                break
    # In JSON, a name that is a number has no quotes around it.
    if not found and names.extension(file.path) in ("json", "jsonl"):
        found.update(images.keys.among(re.findall(r":\s*(\d+)", "".join(lines)[:_LONGEST_LINE])))
    return lines if found else []


def _line_layouts(file: AnnotationFile) -> Iterator[Layout]:
    yield from (Layout("csv", (), delimiter) for delimiter in ("\t", *DELIMITERS.replace("\t", "")))
    is_by_position = any(name.isdecimal() and int(name) > 2 for name in file.settings.columns.values())
    yield Layout("words" if is_by_position else "name first", ())
    yield Layout("name last", ())


def _split(lines: list[str], layout: Layout) -> _Rows:
    return [split_line(line, layout) for line in lines]


def _json_rows(file: AnnotationFile, lines: list[str], images: ImageNames) -> Iterator[tuple[Layout, _Rows]]:
    records = list(filter(None, map(json_records.in_line, lines)))
    is_lines = 2 * len(records) > len(lines) and (len(records) > 1 or names.extension(file.path) != "json")
    if not is_lines:
        if file.version.size > file.settings.file_limit.bytes:
            return
        text = "".join(text_blocks(file.location, file.settings.text_encoding))
        every = json_records.in_document(text) or []
        naming = (one for one in every[_FIRST_ROWS:] if any(images.is_named(v, file.path) for v in one.values()))
        records = [*every[:_FIRST_ROWS], *itertools.islice(naming, _LATER_ROWS)]
    layout = Layout("jsonl" if is_lines else "json", json_records.columns_of(records))
    if 1 < len(layout.header) <= _FIRST_ROWS:
        yield layout, [json_records.cells_of(record, layout) for record in records]


def _candidate(layout: Layout, rows: _Rows, file: AnnotationFile, images: ImageNames) -> _Candidate | None:
    """Finds the column that names the most images under one layout. None if no column names any."""
    columns: dict[int, list[str]] = {}
    for row in (row for row in rows if len(row) > 1):
        for at, cell in enumerate(row):
            columns.setdefault(at, []).append(unguard(cell))
    with_extensions = [at for at, cells in columns.items() if 2 * sum(map(has_image_extension, cells)) >= len(cells)]
    titled = spelt_columns(layout.header, {"filename": FILENAME}).get("filename", ())
    scores = {}
    for at in with_extensions or columns:
        by_key = {names.pairing_key(cell): cell for cell in columns[at]}
        if count := sum(images.is_named(by_key[key], file.path) for key in images.keys.among(by_key)):
            is_index = any(layout.header) and at < len(layout.header) and plain(layout.header[at]) in ("", "unnamed0")
            scores[at] = at in titled, count - is_index / 2, -at, count
    if not scores:
        return None
    given = given_column(layout, file.settings, "filename") if layout.header else None
    at = max(scores, key=scores.__getitem__) if given is None else given
    return _Candidate(layout, rows, at, scores[at][-1]) if at in scores else None


def _has_only_numbers(rows: _Rows) -> bool:
    """Whether a list has several numbers after each name, which are then columns."""
    rests = [row[1].split() for row in rows[1:] or rows if len(row) > 1]
    return bool(rests) and all(len(words) > 1 and all(map(is_number, words)) for words in rests)


def _with_header(layout: Layout, rows: _Rows, at: int, file: AnnotationFile, images: ImageNames) -> Layout:
    """The layout with its header: the row of titles above the data, or empty titles if there is none."""
    named = [row for row in rows if len(row) > max(at, 1) and images.is_named(unguard(row[at]), file.path)]
    named = named or [row for row in rows if len(row) > max(at, 1)]
    width = Counter(map(len, named)).most_common(1)[0][0]
    has_digits = all(re.search(r"\d", row[at]) for row in named)
    has_extensions = all(has_image_extension(row[at]) for row in named)
    values = {(position, cell) for row in named for position, cell in enumerate(row) if position != at and cell}

    def is_title(row: list[str]) -> bool:
        return bool(spelt_columns(row[at : at + 1], {"filename": FILENAME}))

    def is_data(row: list[str]) -> bool:
        if has_extensions or has_image_extension(row[at]):
            return has_image_extension(row[at])
        is_alike = (has_digits and re.search(r"\d", row[at])) or not values.isdisjoint(enumerate(row))
        return images.is_named(unguard(row[at]), file.path) or bool(is_alike)

    above = []
    for number, row in enumerate(rows[:LINES_SEARCHED], 1):
        if len(row) > at and row[at] and not is_comment(row):
            if is_title(row) and sum(map(bool, row)) > 1 and not row[at].startswith("sep="):
                return layout._replace(header=tuple(row), header_line=number)
            if is_data(row):
                break
            if sum(map(bool, row)) > 1:
                above.append((number, row))
    else:
        number = 1
    if not above:
        return layout._replace(header=("",) * width, header_line=number - 1)
    # Where names have no telling shape, a row whose image is missing looks like a header too.
    fitting = [entry for entry in above if len(entry[1]) == width and any(rows[entry[0] :][:1])]
    number, row = above[-1] if has_digits or has_extensions or not fitting else fitting[0]
    return layout._replace(header=tuple(row), header_line=number)


def _really_names_images(sample: Sample) -> bool:
    """Whether a column really names the images. `1` may be an epoch, and `a` the first word of a sentence."""
    found = {row[sample.name_column] for row in sample.named_rows}
    if any(map(has_image_extension, found)):
        return True
    title = sample.layout.header[sample.name_column]
    if plain(title) in _COUNTERS:
        return False
    is_telling = any(re.search(r"\d", name) and not is_small_number(name) for name in found)
    if is_telling or spelt_columns([title], {"filename": FILENAME}):
        return True
    if sample.layout.syntax in ("name first", "name last", "words"):
        return len(found) >= min(2, sample.image_count) and 2 * len(found) > len(sample.rows)
    return 2 * len(found) >= min(len(sample.rows), sample.image_count)
