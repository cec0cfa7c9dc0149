"""Which columns of a table hold a box, what its four numbers are, and which column is its class."""

from collections.abc import Collection
from typing import NamedTuple

from transforms.config.settings import BoxFormat, FormatSettings
from transforms.formats import shapes, values
from transforms.formats.table import Certainty, Interpretation, Sample, Table
from transforms.formats.tables import columns
from transforms.formats.tables.headers import plain, spelt_columns
from transforms.formats.tables.json_records import NESTED
from transforms.formats.values import CORNERS, BadBox, numbers_in

SPELLINGS = {
    "filename": "filename / file filepath image imagename imagefile imagefilename imagepath img imgname imgpath "
    "fname path / imageid imgid frame / name",
    "width": "width / imagewidth imgwidth imgw / w",
    "height": "height / imageheight imgheight imgh / h",
    "class": "class / classname label labelname labels classes category categoryname celltype object objectname "
    "/ name type tag / classid categoryid labelid",
    "xmin": "xmin / x1 left minx xtl bboxxmin",
    "ymin": "ymin / y1 top miny ytl bboxymin",
    "xmax": "xmax / x2 right maxx xbr bboxxmax",
    "ymax": "ymax / y2 bottom maxy ybr bboxymax",
    "difficult": "difficult",
    "truncated": "truncated istruncated",
    "crowd": "iscrowd isgroupof",
}
# The roles of a box's numbers where they are no corners, and those of a quadrilateral's last two points.
SIDES = ("x", "y", "box width", "box height")
MORE_POINTS = ("x3", "y3", "x4", "y4")

_ORIGINS: dict[tuple[BoxFormat, ...], tuple[str, str]] = {
    ("xywh",): (
        f"{SPELLINGS['xmin']} x0 bboxleft".replace("/", ""),
        f"{SPELLINGS['ymin']} y0 bboxtop".replace("/", ""),
    ),
    ("cxcywh",): ("xcenter xcentre centerx centrex cx xc", "ycenter ycentre centery centrey cy yc"),
    ("xywh", "cxcywh"): ("x bboxx boxx", "y bboxy boxy"),
}
_BOX_SIZE = {
    "box width": "bboxwidth boxwidth bboxw boxw bw / w / width",
    "box height": "bboxheight boxheight bboxh boxh bh / h / height",
}
_ALL_FORMATS: tuple[BoxFormat, ...] = ("xyxy", "xywh", "cxcywh")
MEANINGS = {"xyxy": "two corners", "xywh": "the top left corner and the size", "cxcywh": "the centre and the size"}
# A reading is ruled out when more of the boxes than this would be inverted, or reach outside their image.
MOST_UNSOUND = 0.1


class BoxTable(NamedTuple):
    """A table of boxes as its reader needs it: the columns, and what the four numbers are."""

    # With the roles of `CORNERS` or of `SIDES`, or with "bbox" for one cell that has all four numbers.
    table: Table
    box_format: BoxFormat = "xyxy"


def interpret_boxes(sample: Sample, settings: FormatSettings, known: Collection[str]) -> Interpretation | None:
    """Works out which columns hold the boxes and their class, or what the user must name. None if it has no box."""
    sample = _in_words(sample)
    given, header = columns.given_columns(sample, settings), sample.layout.header
    box, formats = _given_box(sample, given) or _titled_box(header) or _untitled_box(sample) or ([], ())
    if not box:
        return _without_box(sample, given)
    free = [title if at not in (sample.name_column, *box, *given.values()) else "" for at, title in enumerate(header)]
    titled = spelt_columns(
        free, {role: titles for role, titles in SPELLINGS.items() if role not in ("filename", *CORNERS)}
    )
    positions = {role: found[0] for role, found in titled.items() if role != "class"} | _tutorial_size(sample, box)
    positions |= {role: given[role] for role in ("width", "height") if role in given}
    positions |= {"filename": sample.name_column} | columns.split_column(sample, settings)
    positions |= more_points(header)

    others = columns.other_columns(sample, {*box, *positions.values()})
    labels = [given["label"]] if "label" in given else titled.get("class") or _likely_classes(sample, others)
    certainty = Certainty.NAMED if given or any(header) else Certainty.LIKELY
    if len(labels) > 1 or any(NESTED in sample.values(at) for at in labels):
        flag = columns.column_flag("label", sample.layout, labels[0])
        seen = f"holds boxes, whose class may be in any of the columns {sample.listing(labels)}. Name it, as in {flag}"
        return Interpretation(certainty, seen)
    fitting = [settings.box_format] if settings.box_format else _plausible_formats(sample, box, formats, positions)
    if len(fitting) > 1:
        cures = ", ".join(f"--box-format {name} for {MEANINGS[name]}" for name in fitting)
        return Interpretation(certainty, f"holds boxes in {sample.listing(box)}, and does not say how. Pass {cures}")

    roles = ("bbox",) if len(box) == 1 else CORNERS if fitting[0] == "xyxy" else SIDES
    positions |= dict(zip(roles, box, strict=True)) | ({"class": labels[0]} if labels else {})
    named = f"in {sample.listing(labels)}" if labels else f"{settings.class_name!r}, which --class-name changes"
    remark = (
        f"was read with the file name in column {sample.listing([sample.name_column])}, "
        f"{MEANINGS[fitting[0]]} in {sample.listing(box)}, and the class {named}"
    )
    return Interpretation(certainty, remark, BoxTable(Table(sample.layout, positions), fitting[0]))


def more_points(header: tuple[str, ...]) -> dict[str, int]:
    """The columns of a quadrilateral's third and fourth points, if the header has all four."""
    titles = list(map(plain, header))
    return {role: titles.index(role) for role in MORE_POINTS} if set(MORE_POINTS) <= set(titles) else {}


def _in_words(sample: Sample) -> Sample:
    """Gives each word a column, in a list whose rows all have as many, such as `a.jpg cat 20 10 60 40`."""
    if sample.layout.syntax != "name first" or len(counts := {len(row[1].split()) for row in sample.rows}) > 1:
        return sample
    titles = sample.layout.header[1].split()
    header = (sample.layout.header[0], *titles) if {len(titles)} == counts else ("",) * (1 + counts.pop())
    return sample._replace(
        layout=sample.layout._replace(syntax="words", header=header),
        rows=[[name, *rest.split()] for name, rest in sample.rows],
        named_rows=[[name, *rest.split()] for name, rest in sample.named_rows],
    )


def _given_box(sample: Sample, given: dict[str, int]) -> tuple[list[int], tuple[BoxFormat, ...]] | None:
    """The box's columns and their possible formats, from --column or from the titles of all four corners."""
    if (first := given.get("bbox")) is not None:
        is_one_cell = _holds_four_numbers(sample, first) or first + 4 > len(sample.layout.header)
        return [first] if is_one_cell else list(range(first, first + 4)), _ALL_FORMATS
    titled = spelt_columns(sample.layout.header, {corner: SPELLINGS[corner] for corner in CORNERS})
    corners = {corner: found[0] for corner, found in titled.items() if len(found) == 1} | given
    return ([corners[corner] for corner in CORNERS], ("xyxy",)) if corners.keys() >= set(CORNERS) else None


def _titled_box(header: tuple[str, ...]) -> tuple[list[int], tuple[BoxFormat, ...]] | None:
    """The box's columns and their possible formats, from titles such as `x, y, w, h` or `x0, y0, x1, y1`."""
    titles = list(map(plain, header))
    if {"x0", "y0", "x1", "y1"} <= set(titles):
        return [titles.index(title) for title in ("x0", "y0", "x1", "y1")], ("xyxy",)
    for formats, (across, down) in _ORIGINS.items():
        origin = spelt_columns(header, {"x": across, "y": down})
        if len(origin) < 2:
            continue
        x, y = origin["x"][0], origin["y"][0]
        # Where the image's size is given too, the box's own follows its origin.
        for start, end in ((y + 1, y + 3), (0, len(header))):
            if len(size := spelt_columns(header[start:end], _BOX_SIZE)) == 2:
                return [x, y, *(start + found[-1] for found in size.values())], formats
    return None


def _untitled_box(sample: Sample) -> tuple[list[int], tuple[BoxFormat, ...]] | None:
    """The box's columns by their values: one cell of four numbers, or the only four numeric columns in a row."""
    others = columns.other_columns(sample, ())
    if len(cells := [at for at in others if _holds_four_numbers(sample, at)]) == 1:
        return cells, _ALL_FORMATS
    runs = [run for run in _runs_of_numbers(sample) if len(run) >= 4]
    return (runs[0], _ALL_FORMATS) if len(runs) == 1 == len(runs[0]) - 3 and not any(sample.layout.header) else None


def _without_box(sample: Sample, given: dict[str, int]) -> Interpretation | None:
    """What to tell the user of a table whose box was not found, if it has enough numeric columns for one."""
    header = sample.layout.header
    numbers = [at for at in columns.other_columns(sample, ()) if not columns.has_text(sample, at)]
    if len(numbers := [at for at in numbers if not columns.is_incidental(header[at])]) < 4:
        return None
    flags = " ".join(columns.column_flag(role, sample.layout, at) for role, at in zip(CORNERS, numbers, strict=False))
    seen = (
        f"names the images, and a box may be in any four of the columns {sample.listing(numbers)}. Name them, as in "
        f"{flags}, with --box-format xywh or cxcywh if they are no corners"
    )
    return Interpretation(Certainty.POSSIBLE if any(header) and not given else Certainty.LIKELY, seen)


def _runs_of_numbers(sample: Sample) -> list[list[int]]:
    runs: list[list[int]] = []
    for at in range(len(sample.layout.header)):
        if at != sample.name_column and sample.values(at) and not columns.has_text(sample, at):
            runs += [] if runs and runs[-1][-1] == at - 1 else [[]]
            runs[-1].append(at)
    return runs


def _tutorial_size(sample: Sample, box: list[int]) -> dict[str, int]:
    """The columns of the image's size, if this is the tutorials' table without its header."""
    is_tutorials = not any(sample.layout.header) and _runs_of_numbers(sample) == [[1, 2], [4, 5, 6, 7]]
    return {"width": 1, "height": 2} if is_tutorials and box == [4, 5, 6, 7] else {}


def _holds_four_numbers(sample: Sample, position: int) -> bool:
    cells = list(filter(None, map(numbers_in, sample.values(position))))
    return 2 * sum(len(parts) == 4 and all(map(columns.is_number, parts)) for parts in cells) > len(cells)


def _likely_classes(sample: Sample, others: list[int]) -> list[int]:
    others = [at for at in others if not columns.is_incidental(sample.layout.header[at])]
    others = [at for at in others if plain(sample.layout.header[at]) not in ("area", "id", "boxid", "bboxid")]
    return [at for at in others if columns.has_text(sample, at)] or others


def _plausible_formats(
    sample: Sample, box: list[int], formats: tuple[BoxFormat, ...], roles: dict[str, int]
) -> list[BoxFormat]:
    """The box formats under which the sample's boxes are sound. All of them, if none is."""
    unsound, boxes = dict.fromkeys(formats, 0), 0
    for row in sample.rows:
        cells = numbers_in(row[box[0]]) if len(box) == 1 else [row[at] for at in box]
        try:
            numbers = [values.number(cell, "") for cell in cells]
        except BadBox:
            continue
        if len(numbers) == 4:
            boxes += 1
            size = values.stated_size(*(row[roles[side]] if side in roles else 0 for side in ("width", "height")))
            for name in formats:
                unsound[name] += not is_sound(corners_of(numbers, name), (1, 1) if max(numbers) <= 1 else size)
    return [name for name in formats if unsound[name] <= MOST_UNSOUND * boxes] or list(formats)


def is_sound(corners: shapes.Corners, size: tuple[float, float]) -> bool:
    xmin, ymin, xmax, ymax = corners
    # Tools let a box reach a little past the edge.
    across, down = (xmax - xmin) / 10, (ymax - ymin) / 10
    is_inside = not size[0] or (xmax <= size[0] + across and ymax <= size[1] + down)
    return across >= 0 and down >= 0 and xmin >= -across and ymin >= -down and is_inside


def corners_of(numbers: list[float], box_format: BoxFormat) -> shapes.Corners:
    x, y, third, fourth = numbers
    if box_format == "cxcywh":
        return shapes.around(x, y, third, fourth)
    return (x, y, third, fourth) if box_format == "xyxy" else (x, y, x + third, y + fourth)
