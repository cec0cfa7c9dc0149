"""Which colour means which class: the built-in palettes, and palette files."""

import csv
import os
import re
from collections.abc import Iterable
from typing import NamedTuple

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.labels.label_map import class_name_fault, read_small_text, text_lines
from shardsmith.labels.schemas import IGNORE
from shardsmith.text import LONGEST_CLASS_NAME, canonical
from transforms.listing.listing import Listing
from transforms.model import names

Colour = tuple[int, int, int]

BLACK: Colour = 0, 0, 0
WHITE: Colour = 255, 255, 255
BACKGROUND_NAME = re.compile(r"_*(back[ _-]?ground|bg|unlabell?ed|none)_*", re.IGNORECASE)
TOTALS_NAME = re.compile(r"((grand|sub)[ -]?)?totals?:?|sum:?", re.IGNORECASE)

_CAMVID: dict[str, Colour] = {
    "Animal": (64, 128, 64), "Archway": (192, 0, 128), "Bicyclist": (0, 128, 192), "Bridge": (0, 128, 64),
    "Building": (128, 0, 0), "Car": (64, 0, 128), "CartLuggagePram": (64, 0, 192), "Child": (192, 128, 64),
    "Column_Pole": (192, 192, 128), "Fence": (64, 64, 128), "LaneMkgsDriv": (128, 0, 192),
    "LaneMkgsNonDriv": (192, 0, 64), "Misc_Text": (128, 128, 64), "MotorcycleScooter": (192, 0, 192),
    "OtherMoving": (128, 64, 64), "ParkingBlock": (64, 192, 128), "Pedestrian": (64, 64, 0), "Road": (128, 64, 128),
    "RoadShoulder": (128, 128, 192), "Sidewalk": (0, 0, 192), "SignSymbol": (192, 128, 128), "Sky": (128, 128, 128),
    "SUVPickupTruck": (64, 128, 192), "TrafficCone": (0, 0, 64), "TrafficLight": (0, 64, 64), "Train": (192, 64, 128),
    "Tree": (128, 128, 0), "Truck_Bus": (192, 128, 192), "Tunnel": (64, 0, 64), "VegetationMisc": (192, 192, 0),
    "Void": (0, 0, 0), "Wall": (64, 192, 0),
}  # fmt: skip
# By CamVid's own names, because a widely copied table of 11 colours has four of them wrong.
_CAMVID_11 = {
    "Sky": "Sky",
    "Building": "Building Wall Archway Bridge Tunnel",
    "Pole": "Column_Pole TrafficCone",
    "Road": "Road LaneMkgsDriv LaneMkgsNonDriv",
    "Sidewalk": "Sidewalk ParkingBlock RoadShoulder",
    "Tree": "Tree VegetationMisc",
    "SignSymbol": "SignSymbol Misc_Text TrafficLight",
    "Fence": "Fence",
    "Car": "Car SUVPickupTruck Truck_Bus Train OtherMoving",
    "Pedestrian": "Pedestrian Child CartLuggagePram Animal",
    "Bicyclist": "Bicyclist MotorcycleScooter",
    "Void": "Void",
}
_VOC = (
    "background aeroplane bicycle bird boat bottle bus car cat chair cow diningtable dog horse motorbike person "
    "pottedplant sheep sofa train tvmonitor"
)
# The 19 training classes in order, each with its id in `_labelIds` and its colour.
_CITYSCAPES: dict[str, tuple[int, Colour]] = {
    "road": (7, (128, 64, 128)), "sidewalk": (8, (244, 35, 232)), "building": (11, (70, 70, 70)),
    "wall": (12, (102, 102, 156)), "fence": (13, (190, 153, 153)), "pole": (17, (153, 153, 153)),
    "traffic light": (19, (250, 170, 30)), "traffic sign": (20, (220, 220, 0)), "vegetation": (21, (107, 142, 35)),
    "terrain": (22, (152, 251, 152)), "sky": (23, (70, 130, 180)), "person": (24, (220, 20, 60)),
    "rider": (25, (255, 0, 0)), "car": (26, (0, 0, 142)), "truck": (27, (0, 0, 70)), "bus": (28, (0, 60, 100)),
    "train": (31, (0, 80, 100)), "motorcycle": (32, (0, 0, 230)), "bicycle": (33, (119, 11, 32)),
}  # fmt: skip
_CITYSCAPES_LABEL_IDS = range(34)
# The colours of the labels that training ignores, besides black.
_CITYSCAPES_VOID = (
    (111, 74, 0), (81, 0, 81), (250, 170, 160), (230, 150, 140), (180, 165, 180), (150, 100, 100), (150, 120, 90),
    (0, 0, 90), (0, 0, 110),
)  # fmt: skip
BUILT_IN = "camvid11, camvid32, cityscapes, voc or binary"
_FILE_NAME = re.compile(r"colou?r|palette|class_?dict|label_?map", re.IGNORECASE)
_NUMBERS_FIRST = re.compile(r"(\d+)[\s,;]+(\d+)[\s,;]+(\d+)[\s,;]+(?!\d+[\s,;]+\S)(.+)")
_NAME_FIRST = re.compile(r"(?!\d+[\s,;])(.+?)[\s,;:]+(\d+)[\s,;]+(\d+)[\s,;]+(\d+)(?:[:,;]*|:[^:]*:[^:]*)")
# A table may have a column of descriptions.
_LONGEST_ROW = 4 * LONGEST_CLASS_NAME


class Palette(NamedTuple):
    """The class id of each colour, and the name of each id."""

    title: str
    # By id. An id that has a colour and no name is void.
    names: dict[int, str]
    ids: dict[Colour, int]
    # The files of the listing that hold it.
    paths: tuple[str, ...] = ()
    # Its darkest greys are the dataset's own label ids, which the classes are a selection of.
    has_label_ids: bool = False

    @property
    def is_grey(self) -> bool:
        return all(red == green == blue for red, green, blue in self.ids)

    @property
    def has_white_class(self) -> bool:
        return self.ids.get(WHITE) in self.names

    @property
    def background(self) -> Colour | None:
        """The colour of the class that is called so, or else black if that is the first class or void."""
        named = (colour for colour, at in self.ids.items() if BACKGROUND_NAME.fullmatch(self.names.get(at, "")))
        is_black = BLACK in self.ids and (self.ids[BLACK] == 0 or self.ids[BLACK] not in self.names)
        return next(named, BLACK if is_black else None)


def choose_palette(choice: storage.StrPath | None, listing: Listing) -> Palette | None:
    """The palette that --palette names, or else that of a file in the source, or None. Raises `UsageError`."""
    if choice is not None:
        name = os.fspath(choice)
        if palette := _built_in(name):
            return palette
        if not storage.exists(storage.absolute(choice)):
            raise UsageError(f"--palette {name}: no such file. Name one, or {BUILT_IN}.")
        location = storage.absolute(choice)
        paths = [listing.roots.relative(location)] if listing.roots.hold(location) else []
        return _read(name, os.path.basename(name))._replace(paths=tuple(paths))
    named = (path for path in listing.paths("txt", "csv") if _FILE_NAME.search(names.name_of(path)))
    paths = [path for path in named if re.search(r"\d[ \t,;]+\d+[ \t,;]+\d", listing.peek(path))]
    palettes = [_read(listing.roots.locate(path), path) for path in paths]
    if any(palette[1:] != palettes[0][1:] for palette in palettes):
        raise UsageError(f"The source has several palettes: {', '.join(paths)}. Name one with --palette.")
    return palettes[0]._replace(paths=tuple(paths)) if palettes else None


def _built_in(name: str) -> Palette | None:
    if name == "camvid32":
        return _numbered(name, _CAMVID.items())
    if name == "camvid11":
        return _numbered(
            name, ((merged, _CAMVID[part]) for merged, parts in _CAMVID_11.items() for part in parts.split())
        )
    if name == "cityscapes":
        ids = dict.fromkeys([*((grey,) * 3 for grey in _CITYSCAPES_LABEL_IDS), *_CITYSCAPES_VOID, WHITE], IGNORE)
        for number, (grey, colour) in enumerate(_CITYSCAPES.values()):
            ids[grey, grey, grey] = ids[colour] = number
        return Palette(name, dict(enumerate(_CITYSCAPES)), ids, has_label_ids=True)
    if name == "voc":
        classes = dict(enumerate(_VOC.split()))
        return Palette(name, classes, {_voc_colour(number): number for number in (*classes, IGNORE)})
    return _numbered(name, [("background", (0, 0, 0)), ("foreground", (255, 255, 255))]) if name == "binary" else None


def _voc_colour(index: int) -> Colour:
    """PASCAL VOC's colour for an id. The id's bits go to red, green and blue in turn, from the top bit of each."""
    red, green, blue = (sum((index >> (3 * turn + at) & 1) << (7 - turn) for turn in range(3)) for at in range(3))
    return red, green, blue


def _read(location: str, title: str) -> Palette:
    lines = enumerate(text_lines(read_small_text(location, "palette")), 1)
    rows = [(number, line.strip()) for number, line in lines if line.strip().strip(" \t,;") and line.lstrip()[0] != "#"]
    for number, row in rows:
        if len(row) > _LONGEST_ROW:
            raise _faulty_name(location, number, class_name_fault(row))
    # A title may stand above a header.
    header, columns = next(
        ((at, found) for at, (_, row) in enumerate(rows[:10]) if (found := _columns(row))), (-1, None)
    )
    entries: list[tuple[str, Colour]] = []
    for number, row in rows[header + 1 :]:
        try:
            if number == rows[-1][0] and _is_totals(row, columns, [colour for _, colour in entries]):
                break
            name, *channels = _cells(row, columns)
            red, green, blue = (int(channel.removesuffix(".0")) for channel in channels)
            if not name or not 0 <= min(red, green, blue) <= max(red, green, blue) <= 255:
                raise ValueError
        except (ValueError, IndexError):
            raise UsageError(
                f"{location}: line {number}: {row[:60]!r} is no colour with a name. "
                "Write r g b name on each line, or a CSV with the header name,r,g,b."
            ) from None
        if fault := class_name_fault(name):
            raise _faulty_name(location, number, fault)
        entries.append((canonical(name.strip('"')), (red, green, blue)))
    return _numbered(title, entries)


def _faulty_name(location: str, line: int, fault: str) -> UsageError:
    return UsageError(f"{location}: line {line}: the class name {fault}. Mend the name.")


def _is_totals(row: str, columns: tuple[str, list[int]] | None, colours: list[Colour]) -> bool:
    """Whether a last row is a spreadsheet's totals. A class may be called Total, so its numbers must agree."""
    words = [word for word in re.split(r'[,;\t"]|\s(?=\d)|(?<=\d)\s', row) if word.strip()]
    labels = [word.strip() for word in words if not re.fullmatch(r"[\d.\s]+", word)]
    if not colours or not all(map(TOTALS_NAME.fullmatch, labels)):
        return False
    sums = [sum(channel) for channel in zip(*colours, strict=True)]
    numbers = [cell.removesuffix(".0") for cell in _cells(row, columns)[1:]] if len(words) >= 3 + bool(labels) else []
    is_colour = len(numbers) == 3 and all(number.isdecimal() and int(number) <= 255 for number in numbers)
    return list(map(str, sums)) == numbers or (bool(labels) and not is_colour)


def _columns(header: str) -> tuple[str, list[int]] | None:
    """The delimiter, and where the name, red, green and blue stand."""
    for delimiter in ",;\t ":
        cells = [cell.strip().lower() for cell in next(csv.reader([header], delimiter=delimiter))]
        wanted = (("name", "class", "label", "class_name"), ("r", "red"), ("g", "green"), ("b", "blue"))
        places = [next((cells.index(word) for word in words if word in cells), -1) for words in wanted]
        if -1 not in places:
            return delimiter, places
    return None


def _cells(row: str, columns: tuple[str, list[int]] | None) -> list[str]:
    if columns:
        cells = next(csv.reader([row], delimiter=columns[0], skipinitialspace=True))
        return [cells[place].strip() for place in columns[1]]
    if found := _NUMBERS_FIRST.fullmatch(row):
        return [found[4].strip(" \t,;"), *found.groups()[:3]]
    return list(found.groups()) if (found := _NAME_FIRST.fullmatch(row)) else []


def _numbered(title: str, entries: Iterable[tuple[str, Colour]]) -> Palette:
    """A palette whose classes are numbered in order from 0. Colours with one name are one class.

    Void keeps its place, so that the ids stay those of index masks that were made from the same list.
    """
    numbers: dict[str, int] = {}
    ids: dict[Colour, int] = {}
    for name, colour in entries:
        if ids.setdefault(colour, numbers.setdefault(name, len(numbers))) != numbers[name]:
            raise UsageError(f"{title}: the colour {colour} of {name!r} has another class already. Give each its own.")
    classes = {number: name for name, number in numbers.items() if name.lower() not in ("void", "ignore")}
    if not classes or max(classes) >= IGNORE:
        raise UsageError(f"{title}: has {len(classes)} classes. List from 1 to 255, as r g b name on each line.")
    return Palette(title, classes, ids)
