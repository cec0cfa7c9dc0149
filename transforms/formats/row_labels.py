"""The label in a row of the user's own PCollection, for each form that a label has."""

from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any, NamedTuple

from shardsmith.storage import FileRef
from shardsmith.text import counted, shortened
from transforms.formats import values
from transforms.model.captions import Caption
from transforms.model.findings import Code, Finding
from transforms.model.masks import Mask
from transforms.model.objects import Box, Drawing


class BadRow(Exception):
    """Raised for a row that cannot be used. `seen` is the rest of a sentence that starts with its name."""

    def __init__(self, seen: str, code: Code = Code.MALFORMED_ROW) -> None:
        super().__init__(seen, code)
        self.seen, self.code = seen, code


class Labelled(NamedTuple):
    """A row's label, with the boxes that it states and the rejects among them."""

    label: Any = None
    boxes: int = 0
    findings: tuple[Finding, ...] = ()
    # The keys inside the label that were not read.
    other_keys: frozenset[str] = frozenset()


class RowLabel(NamedTuple):
    """How a kind's label stands in a row."""

    keys: tuple[str, ...]
    # Takes the row's name and the value of each key. Raises `BadRow`.
    read: Callable[..., Labelled]
    # The values are pictures, which `read` gets as references.
    is_picture: bool = False


def shown(value: object) -> str:
    """A value for a message, the same in every process."""
    if value is None or isinstance(value, str | int | float):
        return shortened(repr(value), 60)
    return f"of type {type(value).__name__}"


def as_name(value: object, what: str) -> str:
    """Text, or a whole number as text. Raises `BadRow`."""
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise BadRow(f"{what} is {shown(value)}, and must be text or a whole number")
    return str(value)


def _is_no_class(label: object) -> bool:
    """Hugging Face and TFDS give what is not labelled the id -1."""
    return isinstance(label, Integral) and int(label) < 0


def as_fields(value: Any) -> Any:
    """A named tuple or a `beam.Row` as a dict, and any other value as it is."""
    return value._asdict() if hasattr(value, "_asdict") else value


def _as_list(value: Any) -> list[Any] | None:
    value = value.tolist() if hasattr(value, "tolist") else value  # As from NumPy or pandas.
    return list(value) if isinstance(value, list | tuple) else None


def _boxes(name: str, stated_boxes: object, stated_labels: object) -> Labelled:
    corners, labels = _as_list(stated_boxes), _as_list(stated_labels)
    if corners is None or labels is None:
        raise BadRow(f"its boxes are {shown(stated_boxes)} and its labels {shown(stated_labels)}. Give two lists")
    if len(corners) != len(labels):
        seen = f"has {counted(len(corners), 'box')} and {counted(len(labels), 'label')}"
        return Labelled(None, len(corners), (Finding(Code.MALFORMED_ROW, name, seen),))
    boxes, findings, other_keys = [], [], set[str]()
    for number, (own, label) in enumerate(zip(map(as_fields, corners), labels, strict=True)):
        if isinstance(own, Mapping):
            other_keys.update(f"boxes.{key}" for key in own if key not in values.CORNERS)
        try:
            boxes.append(_box(own, label))
        except (values.BadBox, BadRow) as error:
            findings.append(Finding(Code.UNREADABLE_BOX, name, f"in boxes[{number}], {error.seen}"))
    return Labelled(Drawing(name, 0, None, tuple(boxes)), len(corners), tuple(findings), frozenset(other_keys))


def _box(stated: object, label: object) -> Box:
    # A struct of Parquet or of a warehouse has names, and they count: its order may be any.
    corners = [stated.get(corner) for corner in values.CORNERS] if isinstance(stated, Mapping) else _as_list(stated)
    if corners is None or len(corners) != len(values.CORNERS):
        raise values.BadBox("there are not the four numbers xmin, ymin, xmax and ymax")
    xmin, ymin, xmax, ymax = map(values.number, corners, values.CORNERS)
    if _is_no_class(label):
        raise values.BadBox(f"the class is {label}, which stands for no label. Give a class of that name as text")
    return Box(values.class_name(as_name(label, "the class")), xmin, ymin, xmax, ymax)


def _classes(name: str, label: object) -> Labelled:
    listed = _as_list(label)
    # An empty name stands for no class, as an empty cell of a table does.
    stated = [entry for entry in ([label] if listed is None else listed or [""]) if not _is_no_class(entry)]
    if not stated:
        return Labelled()
    return Labelled(tuple(Caption(name, 0, as_name(entry, "its label")) for entry in stated))


def _text(name: str, text: object) -> Labelled:
    if not isinstance(text, str):  # A number may have lost its leading zeros.
        raise BadRow(f"its text is {shown(text)}, and must be a string")
    return Labelled(Caption(name, 0, str(text)))


def _mask(name: str, file: FileRef) -> Labelled:
    return Labelled(Mask(f"{name}/mask", file))


BOXES = RowLabel(("boxes", "labels"), _boxes)
CLASSES = RowLabel(("label",), _classes)
TEXT = RowLabel(("text",), _text)
MASK = RowLabel(("mask",), _mask, is_picture=True)
