"""Which column of a Parquet file holds the image, its name and its label."""

import shlex
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from shardsmith.containers.columns import PICTURE
from shardsmith.containers.foreign_rows import Column
from shardsmith.text import shortened
from transforms.config.settings import BoxFormat
from transforms.formats.tables.headers import plain
from transforms.formats.values import CORNERS

_TITLES_SHOWN = 12
_NUMBERS, _CLASSES, _PICTURES = ("int64", "float64"), ("int64", "string"), (PICTURE, "binary")

# Titles as `plain` gives them, the likeliest first.
_IMAGE = "image img pixelvalues jpg jpeg png webp imagebytes imagedata picture photo"
_NAME = "filename imagename imagefile imagepath filepath file path"
_MASK = "mask label annotation segmentationmask segmentation segmap labelmap masks labels annotations"
_TEXT = "text transcription transcript label groundtruth gt sentence caption txt"
_CLASS = "label labels category categories class classes classid categoryid labelid target cls"
_CLASS_NAME = "labelname categoryname classname labeltext name"
_BOX = "bbox bboxes box boxes boundingbox boundingboxes"
_SIDES: dict[tuple[str, ...], tuple[BoxFormat, ...]] = {
    CORNERS: ("xyxy",),
    ("x1", "y1", "x2", "y2"): ("xyxy",),
    ("x0", "y0", "x1", "y1"): ("xyxy",),
    ("left", "top", "right", "bottom"): ("xyxy",),
    ("left", "top", "width", "height"): ("xywh",),
    ("xmin", "ymin", "width", "height"): ("xywh",),
    ("cx", "cy", "w", "h"): ("cxcywh",),
    ("xcenter", "ycenter", "width", "height"): ("cxcywh",),
    ("x", "y", "w", "h"): ("xywh", "cxcywh"),
    ("x", "y", "width", "height"): ("xywh", "cxcywh"),
}


class UnclearColumns(Exception):
    """Its text is the rest of a sentence about the file, and the cure."""


class Roles(NamedTuple):
    """The columns that are read. Each is None where the file has none."""

    image: Column | None
    name: Column | None
    width: Column | None
    height: Column | None
    image_id: Column | None
    # A class or several, a text, a mask, or the class of each box.
    label: Column | None = None
    # The names of the classes, beside their ids.
    label_name: Column | None = None
    # One column with the four numbers of each box, or one for each number, and what they may mean.
    box: tuple[Column, ...] = ()
    box_formats: tuple[BoxFormat, ...] = ()


def roles_of(columns: Sequence[Column], noun: str, given: Mapping[str, str]) -> Roles:
    """`noun` is a `LabelReader`'s, and `given` is what --column says. Raises `UnclearColumns`."""
    named = {role: _given(columns, role, title) for role, title in given.items()}
    single = [column for column in columns if not column.depth and column != named.get("label")]
    pictures = [column for column in single if column.type in _PICTURES]
    image = named.pop("filename") if named.get("filename") in pictures else _image(pictures, noun)
    top = [column for column in single if len(column.path) == 1]
    roles = Roles(
        image,
        named.get("filename") or titled(top, _NAME, ("string",)),
        named.get("width") or titled(top, "width imagewidth", _NUMBERS),
        named.get("height") or titled(top, "height imageheight", _NUMBERS),
        titled(top, "imageid", ("int64",)),
    )
    free = [column for column in columns if column not in roles]
    if noun == "boxes":
        return _with_boxes(roles, free, named)
    if noun == "classes":
        return _with_classes(roles, [column for column in free if column.depth < 2], named)
    titles, types = (_MASK, _PICTURES) if noun == "masks" else (_TEXT, ("string",))
    fitting = [column for column in free if column.type in types and not column.depth]
    return roles._replace(label=_label(named, fitting) or titled(fitting, titles, types) or _only(fitting, "label"))


def titled(columns: Sequence[Column], titles: str, types: Sequence[str]) -> Column | None:
    """The column of one of these types that has the earliest of these titles."""
    by_title = {plain(column.path[-1]): column for column in reversed(columns) if column.type in types}
    return next((by_title[title] for title in titles.split() if title in by_title), None)


def beside_boxes(columns: Sequence[Column], roles: Roles) -> list[Column]:
    """The columns that may have a value for each box: those in the struct that has the boxes."""
    first = roles.box[0]
    parents = {first.path[:-1], first.path[: -1 - (len(roles.box) > 1 and len(first.path) > 1)]}
    return [
        c for c in columns if c.path[:-1] in parents and c.depth >= box_depth(roles) and c not in (*roles, *roles.box)
    ]


def box_depth(roles: Roles) -> int:
    """1 where a row has a list of boxes, and 0 where it has one."""
    return roles.box[0].depth - (len(roles.box) == 1)


def listing(columns: Sequence[Column]) -> str:
    titles = ", ".join(shortened(column.title, 40) for column in columns[:_TITLES_SHOWN])
    return titles + ", ..." * (len(columns) > _TITLES_SHOWN)


def _choices(columns: Sequence[Column]) -> str:
    return f"Choose from {listing(columns)}" if columns else "No column has the right type, so leave the flag out"


def _given(columns: Sequence[Column], role: str, title: str) -> Column:
    if role == "split":
        raise UnclearColumns("takes its split from its name, and not from --column split=. Leave that out")
    if role == "filename":
        columns = [c for c in columns if not c.depth and c.type in (*_PICTURES, "string")]
    elif role != "label":
        columns = [c for c in columns if c.type in _NUMBERS and not (c.depth and role in ("width", "height"))]
    found = [c for c in columns if c.title == title] or [c for c in columns if plain(c.path[-1]) == plain(title)]
    if len(found) != 1:
        raise UnclearColumns(f"has no column that fits --column {role}={title}. {_choices(found or columns)}")
    return found[0]


def _image(pictures: list[Column], noun: str) -> Column | None:
    if noun == "masks" and (mask := titled(pictures, _MASK, _PICTURES)):
        pictures = [column for column in pictures if column != mask]
    declared = [column for column in pictures if column.type == PICTURE]
    return titled(pictures, _IMAGE, _PICTURES) or _only(declared or pictures, "filename", "image")


def _only(columns: Sequence[Column], role: str, what: str = "") -> Column | None:
    if len(columns) > 1:
        flag = f"--column {shlex.quote(f'{role}={columns[0].title}')}"
        raise UnclearColumns(f"may have its {what or role} in any of {listing(columns)}. Name it, as in {flag}")
    return next(iter(columns), None)


def _label(named: Mapping[str, Column], fitting: Sequence[Column]) -> Column | None:
    if (label := named.get("label")) and label not in fitting:
        raise UnclearColumns(f"cannot have this kind's label in {label.title}. {_choices(fitting)}")
    return label


def _with_classes(roles: Roles, free: Sequence[Column], named: Mapping[str, Column]) -> Roles:
    fitting = [column for column in free if column.type in _CLASSES]
    if label := _label(named, fitting):
        return roles._replace(label=label)
    declared = [column for column in fitting if column.class_names]
    usual = [column for column in fitting if plain(column.path[-1]) in _CLASS.split()]
    label = titled(declared, "label labels category", _CLASSES) or _only(declared, "label")
    ids = [column for column in usual if column.type == "int64"]
    texts = [column for column in usual if column.type == "string"]
    name = titled([c for c in fitting if c.depth or plain(c.path[-1]) != "name"], _CLASS_NAME, ("string",))
    # A column of ids and one of texts under usual titles need not mean the same classes.
    label = label or _only(ids + texts, "label") or name
    is_bare = label and label.type == "int64" and not label.class_names and name and name.depth == label.depth
    return roles._replace(label=label, label_name=name if is_bare else None)


def _with_boxes(roles: Roles, free: Sequence[Column], named: Mapping[str, Column]) -> Roles:
    numbers = [column for column in free if column.type in _NUMBERS]
    lists = [column for column in numbers if column.depth in (1, 2)]
    usual = [column for column in lists if plain(column.path[-1]) in _BOX.split()]
    if (given := named.get("bbox")) and given not in lists:
        raise UnclearColumns(f"has no four numbers a box in {given.title}. {_choices(lists)}")
    if named.keys() >= set(CORNERS):
        roles = roles._replace(box=tuple(named[corner] for corner in CORNERS), box_formats=("xyxy",))
    elif box := given or _only(usual, "bbox", "boxes"):
        # Files of ours say so in their columns, also after another tool has saved them again.
        is_ours = {"objects.category_name", "objects.class_id", "sha256"} <= {column.title for column in free}
        roles = roles._replace(box=(box,), box_formats=("xywh",) if is_ours else ("xyxy", "xywh", "cxcywh"))
    else:
        roles = _with_sides(roles, [column for column in numbers if column.depth < 2])
    if not roles.box:
        return roles
    beside = [c for c in (free if "label" in named else beside_boxes(free, roles)) if c.depth == box_depth(roles)]
    return _with_classes(roles, beside, named)


def _with_sides(roles: Roles, numbers: Sequence[Column]) -> Roles:
    """The roles with four columns of one struct whose titles say that they are a box."""
    for parent in dict.fromkeys(column.path[:-1] for column in numbers):
        own = {plain(column.path[-1]): column for column in numbers if column.path[:-1] == parent}
        for titles, formats in _SIDES.items():
            if own.keys() >= set(titles):
                return roles._replace(box=tuple(own[title] for title in titles), box_formats=formats)
    return roles
