"""The class of a record or of a box, from its text, its id, and the files that name ids."""

import re

from shardsmith.errors import UsageError
from shardsmith.labels.label_map import LabelClass, read_label_map
from shardsmith.text import canonical, printable
from transforms.formats.records.record import Classes, ClassFiles, SourceRecord
from transforms.model.findings import Code

_SLIM_LINE = re.compile(r"(\d+):(.+)")


def class_name(record: SourceRecord, number: int | None, text: str) -> str:
    """The text, or else the id's name, or else the id itself. Empty where there is neither text nor id."""
    name = canonical(text)
    if number is None or number < 0:
        return name
    if not (name := name or record.class_names.get(number, "")):
        name = str(number)
        record.file_notes[Code.UNNAMED_CLASSES] = "has class ids that nothing names"
    if name == printable(name):
        record.classes.add((number, name))
    return name


def _from_zero(location: str) -> Classes:
    """The classes of a label map, of TFDS's list, or of TF-Slim's lines such as `0:daisy`."""
    classes = read_label_map(location, 0)
    if not location.endswith("/labels.txt"):
        return classes
    numbered = [found for entry in classes if (found := _SLIM_LINE.fullmatch(entry.name))]
    if len(numbered) < len(classes):
        raise UsageError(f"{location}: does not say whether it counts from 0 or from 1.")
    return tuple(LabelClass(int(found[1]), found[2].strip()) for found in numbered)


def _of_objects(location: str) -> Classes:
    """As `_from_zero`, without a label map's entry for the background."""
    try:
        return read_label_map(location, int(location.endswith(".pbtxt")))
    except UsageError:
        return _from_zero(location)


OF_OBJECTS = ClassFiles(
    r".*\.pbtxt|objects.label\.labels\.txt",
    _of_objects,
    lambda settings: read_label_map(settings.label_map, 1) if settings.label_map else (),
)
OF_IMAGES = ClassFiles(
    r".*\.pbtxt|(label\.)?labels\.txt",
    _from_zero,
    lambda settings: read_label_map(settings.label_map, 0) if settings.label_map else (),
)
OF_PIXELS = ClassFiles(r".*\.pbtxt", _from_zero)
