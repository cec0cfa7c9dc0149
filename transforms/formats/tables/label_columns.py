"""Which column of a table is the class or the text of the image that a row names."""

import re
from collections.abc import Collection
from typing import NamedTuple

from shardsmith.text import canonical
from transforms.config.settings import FormatSettings
from transforms.formats.table import Certainty, Interpretation, Sample, Table
from transforms.formats.tables import columns
from transforms.formats.tables.headers import plain, spelt_columns
from transforms.formats.tables.json_records import NESTED
from transforms.listing.mentions import has_image_extension, is_small_number
from transforms.model import names

CLASS = "label / class classname labels category target breed species / classid categoryid labelid"
TEXT = "text / label labels word words transcription transcript gt identity"
ONES = ("1", "1.0", "1,0", "true", "yes")

_ZEROS = ("0", "0.0", "0,0", "false", "no", "")
# Nothing but numbers is a list of classes, and stays whole.
_WORDS_THEN_NUMBERS = re.compile(r"(?![-+\d., ]+$)(.+?)((?:[ ,]+[-+]?[\d.]+(?![^ ,]))+)[ ,]*")
_NUMBERS_OF_A_BOX = 4
_CLASS_LIST_NAME = re.compile(r"class|categor|synset|names|map", re.IGNORECASE)
_CHARSET_NAME = re.compile(r"char|alphabet|vocab|dict|keys|table|symbol", re.IGNORECASE)
_CHARSET_ENTRY = re.compile(r".?|<\w+>")
# JSON with a box for each word, or its corners ahead of the word.
_TEXT_WITH_BOXES = re.compile(r'\[\s*(\]$|\{\s*")|(-?\d+,){4,}.*[^\d,.]|(\w+ )?(-?\d+ ){5,}.*[^\d ]')


class LabelTable(NamedTuple):
    """A table of classes or texts as its reader needs it."""

    # With the role "label", or else a role "is NAME" for each class.
    table: Table
    known_classes: frozenset[str] = frozenset()


def interpret_classes(sample: Sample, settings: FormatSettings, known: Collection[str]) -> Interpretation | None:
    """Works out which columns hold the class, or what the user must name. None if the table labels no image."""
    given, splits = columns.given_columns(sample, settings), columns.split_column(sample, settings)
    others = columns.other_columns(sample, splits.values())
    if "label" not in given and not others:
        return _empty_label_column(sample)
    if "label" not in given and _lists_the_classes(sample, others, known):
        return None
    chosen, certainty = _named_columns(sample, given, others, CLASS)
    with_known = [at for at in chosen or others if _holds_known_classes(sample, at, known)]
    if len(chosen) != 1 and with_known:
        chosen, certainty = with_known, Certainty.NAMED
    flags = [] if chosen else _one_hot_columns(sample, others)
    if flags and not any(columns.has_text(sample, at) for at in others if at not in flags):
        titles = [canonical(sample.layout.header[at]) or str(number) for number, at in enumerate(flags)]
        positions = {f"is {title}": at for title, at in zip(titles, flags, strict=True)}
        details = LabelTable(Table(sample.layout, {"filename": sample.name_column, **splits, **positions}))
        certainty = Certainty.LIKELY if set(titles).isdisjoint(known) else Certainty.NAMED
        return Interpretation(
            certainty, _how_it_was_read(sample, "a column for each class"), details, frozenset(titles)
        )
    if not chosen and not flags and len(others) > 1 and _boolean_columns(sample, others) == others:
        remark = f"gives an image any number of the classes {sample.listing(others)}, and a record holds one"
        return Interpretation(Certainty.POSSIBLE, f"{remark}. Leave one 1 in each row")
    if not chosen:
        chosen, certainty = _likely_columns(sample, others) if not flags else (others, Certainty.POSSIBLE)
    if len(chosen) > 1 or ("label" not in given and not _could_be_classes(sample, chosen[0], certainty)):
        return _undecided(sample, chosen, certainty, "class")
    found = frozenset(name for cell in sample.values(chosen[0]) for name in classes_in(cell, known))
    return _decided(sample, chosen[0], splits, certainty, "class", frozenset(known))._replace(classes=found)


def interpret_texts(sample: Sample, settings: FormatSettings, known: Collection[str]) -> Interpretation | None:
    """Works out which column holds the text, or what the user must name. None if the table labels no image."""
    given, splits = columns.given_columns(sample, settings), columns.split_column(sample, settings)
    others = columns.other_columns(sample, splits.values())
    rows = [(row[sample.name_column], row[others[0]]) for row in sample.rows] if len(others) == 1 else []
    if "label" not in given and not others:
        return _empty_label_column(sample)
    if "label" not in given and is_charset(sample.path, rows, len(sample.named_rows)):
        return None
    if "label" not in given and have_boxes([text for _, text in rows]):
        remark = "holds the boxes of words, and no one text for each image. Name a list of cropped words as the source"
        return Interpretation(Certainty.POSSIBLE, remark)
    chosen, certainty = _named_columns(sample, given, others, TEXT)
    if not chosen:
        chosen, certainty = _likely_columns(sample, others)
    if len(chosen) > 1 or NESTED in sample.values(chosen[0]):
        return _undecided(sample, chosen, certainty, "text")
    return _decided(sample, chosen[0], splits, certainty, "text")


def classes_in(cell: str, known: Collection[str]) -> list[str]:
    """The class in a cell, without the box or score that follows it. ImageNet's tables repeat it for each box."""
    cell = canonical(cell)
    if cell in known or not cell[-1:].isdigit() or len(cell) > 100_000:
        return [cell]
    starts = [cell[: gap.start()] for gap in re.finditer("[ ,]", cell[:200]) if cell[: gap.start()] in known]
    if starts and all(map(columns.is_number, re.split("[ ,]+", cell[len(starts[-1]) + 1 :].strip()))):
        return starts[-1:]
    parts = list(_WORDS_THEN_NUMBERS.finditer(cell)) if len(cell) < 5_000 and _WORDS_THEN_NUMBERS.match(cell) else []
    if parts and all(len(part[2].replace(",", " ").split()) >= _NUMBERS_OF_A_BOX for part in parts):
        return list(dict.fromkeys(part[1] for part in parts))
    return [cell]


def before_measures(cell: str) -> str:
    """What stands before several numbers or a score. Any other number may be part of a name, as in `Boeing 707`."""
    found = _WORDS_THEN_NUMBERS.fullmatch(cell) if cell[-1:].isdigit() and len(cell) < 200 else None
    return found[1] if found and re.search(r"\d[ ,]+[-+\d.]|^[ ,]+0?\.\d", found[2]) else ""


def is_charset(path: str, rows: list[tuple[str, str]], images_named: int) -> bool:
    """Whether rows of a name and a text number characters. Images called `0.png` and `1.png` look the same."""
    if not rows or not all(is_small_number(name) and _CHARSET_ENTRY.fullmatch(text) for name, text in rows):
        return False
    texts = [text for _, text in rows]
    if len(set(texts)) < len(texts):
        return False
    has_token = any(len(text) != 1 for text in texts)
    return has_token or images_named < len(rows) or bool(_CHARSET_NAME.search(names.name_of(path)))


def have_boxes(texts: list[str]) -> bool:
    """Whether each is the label of text detection, which says where words are."""
    return bool(texts) and all(map(_TEXT_WITH_BOXES.match, texts))


def _empty_label_column(sample: Sample) -> Interpretation | None:
    """What to tell the user of a table with no label, if it has an empty column for one."""
    for at, title in enumerate(sample.layout.header):
        if title and not columns.is_incidental(title) and not any(row[at] for row in sample.named_rows):
            return Interpretation(
                Certainty.POSSIBLE, f"names the images, and its column {title!r} is empty. Fill it in"
            )
    return None


def _named_columns(
    sample: Sample, given: dict[str, int], others: list[int], titles: str
) -> tuple[list[int], Certainty]:
    """The label's columns by --column, or else by their titles."""
    if "label" in given:
        return [given["label"]], Certainty.NAMED
    header = [title if at in others else "" for at, title in enumerate(sample.layout.header)]
    return spelt_columns(header, {"label": titles}).get("label", []), Certainty.NAMED


def _likely_columns(sample: Sample, others: list[int]) -> tuple[list[int], Certainty]:
    """The label's columns where no title tells: the one other column, or the only one with text, or else all."""
    header = sample.layout.header
    if all(columns.is_incidental(header[at]) for at in others):
        return others, Certainty.INCIDENTAL
    with_text = [at for at in others if columns.has_text(sample, at)]
    if len(others) > 1 and len(with_text) == 1 and not columns.is_incidental(header[with_text[0]]):
        others = with_text
    # A competition's test table has ids and several features. One for training has a label among them.
    split, has_files = names.table_split(sample.path), has_image_extension(sample.named_rows[0][sample.name_column])
    is_for_training = split != "test" and (split or has_files)
    return others, Certainty.LIKELY if len(others) == 1 or not any(header) or is_for_training else Certainty.POSSIBLE


def _holds_known_classes(sample: Sample, position: int, known: Collection[str]) -> bool:
    values = sample.values(position) if known else []
    return 2 * sum(classes_in(cell, known)[0] in known for cell in values) >= len(values) > 0


def _boolean_columns(sample: Sample, others: list[int]) -> list[int]:
    return [at for at in others if all(row[at].lower() in (*ONES, *_ZEROS) for row in sample.rows)]


def _one_hot_columns(sample: Sample, others: list[int]) -> list[int]:
    """The columns of a one-hot table, which has one for each class. Empty for any other table."""
    flags = _boolean_columns(sample, others)
    ones = [sum(row[at].lower() in ONES for at in flags) for row in sample.rows]
    # The few other rows become rejects.
    return flags if len(flags) > 1 and ones.count(1) >= 0.9 * len(ones) else []


def _could_be_classes(sample: Sample, position: int, certainty: Certainty) -> bool:
    """Whether a column's values look like class names, and not like scores, sentences or lists."""
    values = sample.values(position)
    if any(cell == NESTED or (cell.startswith("[") and cell.endswith("]")) for cell in values):
        return False
    if certainty is Certainty.NAMED:
        return True
    has_fractions = any(re.search(r"(^| )-?\d*[.,]\d*[1-9]\d*$", cell) for cell in values)
    distinct = {classes_in(cell, ())[0] for cell in values}
    return not (has_fractions and len(distinct) > len(values) / 2) and not len(distinct) == len(values) >= 50


def _lists_the_classes(sample: Sample, others: list[int], known: Collection[str]) -> bool:
    """Whether rows such as `0 cat` number the classes, though there may be an image called `0.jpg`."""
    values = sample.values(others[0])
    if names.table_split(sample.path):
        return False
    if not all(is_small_number(row[sample.name_column]) for row in sample.rows) or len(set(values)) < len(values):
        return False
    if _CLASS_LIST_NAME.search(names.name_of(sample.path)) or not set(values).isdisjoint(known):
        return True
    is_whole = len(sample.named_rows) == len(sample.rows) == sample.image_count
    return not is_whole and plain(sample.layout.header[others[0]]) in ("", "name")


def _decided(
    sample: Sample,
    position: int,
    splits: dict[str, int],
    certainty: Certainty,
    noun: str,
    known: frozenset[str] = frozenset(),
) -> Interpretation:
    table = Table(sample.layout, {"filename": sample.name_column, "label": position, **splits})
    parts = [
        f"the {noun} in {sample.listing([position])}",
        *(f"the split in {sample.listing([at])}" for at in splits.values()),
    ]
    return Interpretation(certainty, _how_it_was_read(sample, " and ".join(parts)), LabelTable(table, known))


def _how_it_was_read(sample: Sample, rest: str) -> str:
    return f"was read with the file name in column {sample.listing([sample.name_column])}, and {rest}"


def _undecided(sample: Sample, positions: list[int], certainty: Certainty, noun: str) -> Interpretation:
    flag = columns.column_flag("label", sample.layout, positions[0])
    if len(positions) == 1:
        certainty = min(certainty, Certainty.POSSIBLE)
        seen = f"its column {sample.listing(positions)} does not look like one {noun} for each. If it is, pass {flag}"
    else:
        seen = f"the {noun} may be in any of the columns {sample.listing(positions)}. Name it, as in {flag}"
    return Interpretation(certainty, f"names the images, and {seen}")
