"""The classes of a classification record, and the text of an FSNS or CTC record."""

import itertools

from shardsmith.labels import record_keys
from shardsmith.labels.charset import null_id, read_charset
from transforms.formats.records import classes
from transforms.formats.records.record import ClassFiles, LabelReader, RecordLabel, SourceRecord
from transforms.model.captions import Caption, PaddedCaption
from transforms.model.findings import Code


def _read_class(record: SourceRecord) -> RecordLabel:
    numbers, texts = record.integers(*record_keys.CLASS_IDS), record.texts(*record_keys.CLASS_NAMES)
    if len(numbers) > 1 or len(texts) > 1 or (not numbers and not texts and record.has_any(record_keys.CLASS_IDS[:2])):
        return _read_classes(record, numbers, texts)
    # TFDS gives the images of a test split the id -1.
    name = classes.class_name(record, next(iter(numbers), None), "".join(texts))
    return RecordLabel(Caption(record.path, 0, name) if name else None)


def _read_classes(record: SourceRecord, numbers: list[int], texts: list[str]) -> RecordLabel:
    """The label of a multi-label record: a tuple of captions, with one that is blank where it has no class."""
    if len(numbers) > 2 and set(numbers) <= {0, 1} and len(texts) != len(numbers):  # A 0 or a 1 for each class.
        numbers = [number for number, is_set in enumerate(numbers) if is_set]
    if numbers and texts and len(numbers) != len(texts):
        record.note(Code.UNUSABLE_LABEL, f"has {len(numbers):,} class ids, and {len(texts):,} names for them")
        return RecordLabel()
    if len(set(numbers)) < len(numbers) and not texts:
        record.note(Code.UNUSABLE_LABEL, f"has the class ids {numbers[:10]}, which repeat and so may be no ids")
        return RecordLabel()
    names = [classes.class_name(record, number, text or "") for number, text in itertools.zip_longest(numbers, texts)]
    return RecordLabel(tuple(Caption(record.path, 0, name) for name in names or [""]))


def _read_text(record: SourceRecord) -> RecordLabel:
    texts, padded = record.texts(*record_keys.TEXTS), record.integers(record_keys.PADDED_IDS)
    numbers = _without_padding(record.integers(*record_keys.CHARACTER_IDS) or padded, record.class_names)
    if len(texts) > 1:
        record.note(Code.CONFLICTING_LABELS, f"has {len(texts):,} texts, and a line has one")
        return RecordLabel()
    if texts and numbers:
        _note_other_ids(record, texts[0], numbers)
    if (text := texts[0] if texts else _spelt(record, numbers)) is None:
        return RecordLabel()
    width = next(iter(record.integers("image/orig_width")), 0)
    return RecordLabel(PaddedCaption(record.path, 0, text, width) if width > 0 else Caption(record.path, 0, text))


def _without_padding(numbers: list[int], characters: dict[int, str]) -> list[int]:
    padding, end = (-1, null_id(characters)) if characters else (-1,), len(numbers)
    while end and numbers[end - 1] in padding:
        end -= 1
    return numbers[:end]


def _note_other_ids(record: SourceRecord, text: str, numbers: list[int]) -> None:
    if not record.class_names:
        record.file_notes[Code.RENUMBERED_CHARACTERS] = "has no charset beside it, so its texts were numbered anew"
    elif "".join(record.class_names.get(number, "") for number in numbers) != text:
        # Characters may share an id, and `class_names` has only the first of them.
        ids = {entry.name: entry.id for entry in record.dataset.classes}
        if [ids.get(character) for character in text] != numbers:
            seen = "has ids that do not spell their texts, so the texts were numbered anew"
            record.file_notes[Code.RENUMBERED_CHARACTERS] = seen


def _spelt(record: SourceRecord, numbers: list[int]) -> str | None:
    characters = record.class_names
    if unknown := [number for number in numbers if number not in characters]:
        cause = f"the charset lacks the id {unknown[0]}" if characters else "--charset must say what its ids spell"
        record.note(Code.UNUSABLE_LABEL, f"has no text, and {cause}")
    return "".join(characters[number] for number in numbers) if numbers and not unknown else None


_CHARSETS = ClassFiles(
    r".*charset.*\.txt", read_charset, lambda settings: read_charset(settings.charset) if settings.charset else ()
)
CLASS_READER = LabelReader(
    ("classification",), "classes", (*record_keys.CLASS_IDS, *record_keys.CLASS_NAMES), _read_class, classes.OF_IMAGES
)
TEXT_READER = LabelReader(
    ("fsns", "ctc"),
    "texts",
    (*record_keys.TEXTS, *record_keys.CHARACTER_IDS, record_keys.PADDED_IDS),
    _read_text,
    _CHARSETS,
)
