"""Which column of a table is the class or the text of the image that a row names."""

import re
from collections.abc import Collection
from typing import NamedTuple

from shardsmith.text import canonical
from transforms.config.settings import FormatSettings
from transforms.formats.table import Certainty, Interpretation, Sample, Table
from transforms.formats.tables import class_lists, columns
from transforms.formats.tables.headers import plain, spelt_columns
from transforms.formats.tables.json_records import NESTED
from transforms.listing.mentions import has_image_extension, is_small_number
from transforms.model import names

CLASS = "label / class classname labels category target breed species / classid categoryid labelid"
TEXT = "text / label labels word words transcription transcript gt identity"
ONES = ("1", "1.0", "1,0", "true", "yes")
ZEROS = ("0", "0.0", "0,0", "false", "no", "")

_MINUS_ONES = ("-1", "-1.0")
# Nothing but numbers is a list of classes, and stays whole.
_WORDS_THEN_NUMBERS = re.compile(r"(?![-+\d., ]+$)(.+?)((?:[ ,]+[-+]?[\d.]+(?![^ ,]))+)[ ,]*")
_NUMBERS_OF_A_BOX = 4
_NUMBERED_LABEL = re.compile(r"(label|class|tag|category|genre)\d*")
_CLASS_LIST_NAME = re.compile(r"class|categor|synset|names|map", re.IGNORECASE)
_CHARSET_NAME = re.compile(r"char|alphabet|vocab|dict|keys|table|symbol", re.IGNORECASE)
_CHARSET_ENTRY = re.compile(r".?|<\w+>")
# JSON with a box for each word, or its corners ahead of the word.
_TEXT_WITH_BOXES = re.compile(r'\[\s*(\]$|\{\s*")|(-?\d+,){4,}.*[^\d,.]|(\w+ )?(-?\d+ ){5,}.*[^\d ]')


class LabelTable(NamedTuple):
    """A table of classes or texts as its reader needs it."""

    # With the role "label", and perhaps "label 2" and so on, or else a role "is NAME" for each class.
    table: Table
    known_classes: frozenset[str] = frozenset()
    # These two are for --multi-label. A class's column has one of `absent` for an image that lacks the class.
    list_form: class_lists.ListForm = class_lists.ListForm.PUNCTUATED
    absent: tuple[str, ...] = ZEROS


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
    if settings.multi_label:
        return _several_classes(sample, chosen, certainty, others, splits, known, "label" in given)
    flags = [] if chosen else _one_hot_columns(sample, others)
    if flags and not any(columns.has_text(sample, at) for at in others if at not in flags):
        return _column_a_class(sample, flags, splits, known, "a column for each class")
    if not chosen and not flags and len(others) > 1 and _boolean_columns(sample, others) == others:
        remark = f"gives an image any number of the classes {sample.listing(others)}"
        return Interpretation(Certainty.POSSIBLE, f"{remark}. Pass --multi-label, or leave one 1 in each row")
    if not chosen:
        chosen, certainty = _likely_columns(sample, others) if not flags else (others, Certainty.POSSIBLE)
        # True and False are text, but one such column among several is not the class.
        if len(marked := _boolean_columns(sample, others)) > 1 and set(chosen) <= set(marked):
            chosen = marked
    if len(chosen) > 1 or ("label" not in given and not _could_be_classes(sample, chosen[0], certainty)):
        undecided = _undecided(sample, chosen, certainty, "class")
        has_lists = len(chosen) == 1 and any(cell.startswith("[") for cell in sample.values(chosen[0]))
        if has_lists or len(_flag_columns(sample, chosen, ())) > 1:
            return undecided._replace(remark=f"{undecided.remark}. For several classes an image, pass --multi-label")
        return undecided
    found = frozenset(name for cell in sample.values(chosen[0]) for name in classes_in(cell, known))
    return _decided(sample, chosen[0], splits, certainty, "class", frozenset(known))._replace(classes=found)


def _several_classes(
    sample: Sample,
    chosen: list[int],
    certainty: Certainty,
    others: list[int],
    splits: dict[str, int],
    known: Collection[str],
    is_given: bool,
) -> Interpretation:
    """What a table holds under --multi-label. `chosen` are the columns that a title or known classes point to."""
    layout = sample.layout
    flags = [] if is_given else _flag_columns(sample, others, (sample.name_column, *splits.values()))
    # Among columns of 0 and 1, `species` or `target` is the name of a class.
    if len(flags) > 1 and set(chosen) <= set(flags):
        if len(titles := [layout.header[at] for at in flags if layout.header[at]]) > len(set(titles)):
            return Interpretation(
                Certainty.LIKELY, f"has two columns called {max(titles, key=titles.count)!r}. Join them"
            )
        cells = {cell for at in flags for cell in sample.values(at)}
        # CelebA has 1 and -1. Beside 0, as in CheXpert, -1 means uncertain.
        absent = _MINUS_ONES if cells.isdisjoint(ZEROS) and not cells.isdisjoint(_MINUS_ONES) else ZEROS
        unread = [at for at in others if at not in flags]
        remark = f"a column for each class{f', but not {sample.listing(unread)}' if unread else ''}"
        found = _column_a_class(sample, flags, splits, known, remark)
        return found._replace(details=found.details._replace(absent=absent))
    numbered = [at for at in others if _NUMBERED_LABEL.fullmatch(plain(layout.header[at]))]
    if len(numbered) > 1 and not is_given:
        roles = {f"label {number}" if number > 1 else "label": at for number, at in enumerate(numbered, 1)}
        details = LabelTable(Table(layout, {"filename": sample.name_column, **splits, **roles}))
        remark = _how_it_was_read(sample, f"the classes in {sample.listing(numbered)}")
        return Interpretation(
            Certainty.NAMED, remark, details, frozenset(cell for at in numbered for cell in sample.values(at))
        )
    is_rest_of_row = not any(layout.header) and others == list(range(others[0] if others else 0, len(layout.header)))
    if others and not is_given and is_rest_of_row and layout.syntax in ("csv", "words"):
        syntax = "name first" if layout.syntax == "words" else layout.syntax
        sample = sample._replace(layout=layout._replace(syntax=syntax, header=layout.header[: others[0] + 1]))
        chosen, certainty = others[:1], certainty if chosen else Certainty.LIKELY
    elif not chosen:
        chosen, certainty = _likely_columns(sample, others)
    values = sample.values(chosen[0])
    by_spaces = not any(map(class_lists.is_punctuated, values))
    listed = [name for cell in values for name in class_lists.names_in(cell, by_spaces, known)]
    are_scores = certainty is not Certainty.NAMED and any(re.fullmatch(r"-?\d*\.\d*[1-9]\d*", name) for name in listed)
    if len(chosen) > 1 or (not is_given and (are_scores or NESTED in values)):
        return _undecided(sample, chosen, certainty, "list of classes")
    decided = _decided(sample, chosen[0], splits, certainty, "classes", frozenset(known))
    return decided._replace(classes=frozenset(listed))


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
    return [at for at in others if all(row[at].lower() in (*ONES, *ZEROS) for row in sample.rows)]


def _one_hot_columns(sample: Sample, others: list[int]) -> list[int]:
    """The columns of a one-hot table, which has one for each class. Empty for any other table."""
    flags = _boolean_columns(sample, others)
    ones = [sum(row[at].lower() in ONES for at in flags) for row in sample.rows]
    # The few other rows become rejects.
    return flags if len(flags) > 1 and ones.count(1) >= 0.9 * len(ones) else []


def _flag_columns(sample: Sample, others: list[int], taken: Collection[int]) -> list[int]:
    """The columns that each say whether an image has one class. A stray value in one costs only its row."""
    header, marks = sample.layout.header, {*ONES, *ZEROS, *_MINUS_ONES}

    def is_flag(at: int) -> bool:
        values = sample.values(at)
        odd = sum(cell.lower() not in marks for cell in values)
        if columns.is_incidental(header[at]):
            return bool(values) and not odd
        # A rare class may have no mark among the first rows.
        return 2 * odd < len(values) if values else bool(header[at]) and bool(taken)

    unmarked = [at for at in range(len(header)) if at not in taken and not any(row[at] for row in sample.named_rows)]
    flags = [at for at in sorted({*others, *unmarked}) if is_flag(at)]
    # With no titles, only rows of nothing but marks are no list of class ids.
    is_plain = all(len(row) <= len(header) and row[at] in marks - {""} for row in sample.rows for at in others)
    return flags if set(flags) & set(others) and (any(header) or is_plain) else []


def _column_a_class(
    sample: Sample, flags: list[int], splits: dict[str, int], known: Collection[str], remark: str
) -> Interpretation:
    titles = [canonical(sample.layout.header[at]) or str(number) for number, at in enumerate(flags)]
    positions = {f"is {title}": at for title, at in zip(titles, flags, strict=True)}
    details = LabelTable(Table(sample.layout, {"filename": sample.name_column, **splits, **positions}))
    certainty = Certainty.LIKELY if set(titles).isdisjoint(known) else Certainty.NAMED
    return Interpretation(certainty, _how_it_was_read(sample, remark), details, frozenset(titles))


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
