"""Lays records out as a contact sheet, under a title and a legend."""

import itertools
import math
import statistics
from typing import NamedTuple

from PIL import Image, ImageDraw

from shardsmith.labels.overlay import Label, Size
from shardsmith.labels.schemas import IGNORE
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.fonts import Lettering
from shardsmith.viewing.painting import IGNORE_STRIPES, aspect_of, fitting
from shardsmith.viewing.scene import Scene
from shardsmith.viewing.tiles import draw_tile

_WIDTH, _LEAST_WIDTH, _MARGIN, _GAP = 1536, 640, 32, 16
_TALLEST = 860
# No sheet of the most examples is as high.
_HIGHEST = 100_000
_PAPER, _INK, _FAINT, _RULE = (247, 248, 250), (23, 26, 33), (96, 103, 116), (208, 212, 220)
_TITLE_HEIGHT, _LEGEND_LINE, _CAPTION_HEIGHT, _TEXT_HEIGHT = 76, 26, 26, 34
_MOST_IN_LEGEND = 60
_IGNORED = Label(IGNORE, "ignored")


class _Cell(NamedTuple):
    """Where one picture stands in its row."""

    scene: Scene
    left: int
    size: Size
    # For its caption, which may be wider than its picture.
    room: int


def draw_sheet(
    scenes: list[Scene], heading: tuple[str, str], colours: Colours, lettering: Lettering, focus: str | None
) -> Image.Image:
    is_line = scenes[0].kind.is_line
    rows = _lines(scenes) if is_line else _justified(scenes)
    width = max(_LEAST_WIDTH, *(row[-1].left + row[-1].room for row in rows))
    legend = _legend(scenes, width, lettering) if scenes[0].kind.vocabulary.has_colours else []
    under = _CAPTION_HEIGHT + (_TEXT_HEIGHT if is_line else 0)
    gap = 2 * _GAP if is_line else _GAP
    heights = [max(cell.size[1] for cell in row) + under + gap for row in rows]
    top = _TITLE_HEIGHT + (legend[-1][1] + _LEGEND_LINE + 10 if legend else 4)
    sheet = Image.new("RGB", (width + 2 * _MARGIN, top + sum(heights) - gap + 24), _PAPER)
    draw = ImageDraw.Draw(sheet)

    end = _MARGIN + lettering.write(draw, (_MARGIN, 42), lettering.fitted(heading[0], 24, width / 2), 24, _INK) + 16
    lettering.write(draw, (end, 45), lettering.fitted(heading[1], 15, width + _MARGIN - end), 15, _FAINT)
    for x, y, label, text in legend:
        x, y = x + _MARGIN, y + _TITLE_HEIGHT
        if label:
            sheet.paste(_swatch(label, colours), (x, y))
        lettering.write(draw, (x + (21 if label else 0), y + 7), text, 14, _INK if label else _FAINT)

    for row, row_end in zip(rows, list(itertools.accumulate(heights, initial=top))[1:], strict=True):
        bottom = row_end - under - gap
        for scene, left, size, room in row:
            x, y = left + _MARGIN, bottom - size[1]
            draw.rectangle((x - 1, y - 1, x + size[0], bottom), outline=_RULE)
            sheet.paste(draw_tile(scene, size, colours, lettering, focus), (x, y))
            if is_line:
                text_size = max(12, min(19, 19 * room // max(1, lettering.width(scene.overlay.text, 19))))
                lettering.write(
                    draw, (x, bottom + 21), lettering.fitted(scene.overlay.text, text_size, room), text_size, _INK
                )
            _caption(draw, scene, (x, bottom + under - 11), room, lettering)
    return sheet


def is_sheet(image: Image.Image) -> bool:
    """Whether a picture is one of these sheets, as told by its width, its paper and the rule around its pictures."""
    width, height = image.size
    if (image.format, image.mode) != ("PNG", "RGB") or not _LEAST_WIDTH <= width - 2 * _MARGIN <= 2 * _WIDTH:
        return False
    edges = (
        (0, 0, width, _GAP),
        (0, 0, _GAP, height),
        (width - _GAP, 0, width, height),
        (0, height - _GAP, width, height),
    )
    if not _TITLE_HEIGHT < height < _HIGHEST or any(_colours(image, edge) != {_PAPER} for edge in edges):
        return False
    return _RULE in _colours(image, (_MARGIN - 1, 0, _MARGIN, height))


def _colours(image: Image.Image, box: tuple[int, int, int, int]) -> set[object]:
    part = image.crop(box)
    return {colour for _, colour in part.getcolors(part.width * part.height) or ()}


def _justified(scenes: list[Scene]) -> list[list[_Cell]]:
    """Rows of about one height that each fill the width, so that no picture is cropped or padded."""
    # A sliver gets room for its caption, and a panorama does not flatten its row.
    aspects = [min(4, max(0.5, aspect_of(scene))) for scene in scenes]
    across = 4 if len(scenes) <= 24 else 6
    mean = statistics.mean(aspects)
    count = max(1, round(len(scenes) / max(2, min(across, math.sqrt(len(scenes) * 1.6))) * math.sqrt(mean / 1.33)))
    middles = [end - aspect / 2 for end, aspect in zip(itertools.accumulate(aspects), aspects, strict=True)]
    row_aspect, rows = sum(aspects) / count, []
    for _, group in itertools.groupby(range(len(scenes)), lambda number: middles[number] // row_aspect):
        numbers = list(group)
        height = min(_TALLEST, (_WIDTH - _GAP * (len(numbers) - 1)) / sum(aspects[number] for number in numbers))
        left, row = 0.0, []
        for number in numbers:
            right = left + aspects[number] * height
            room = round(right) - round(left)
            is_whole = aspects[number] == aspect_of(scenes[number])
            size = (room, round(height)) if is_whole else fitting(scenes[number], room, height)
            row.append(_Cell(scenes[number], round(left), size, room))
            left = right + _GAP
        rows.append(row)
    return rows


def _lines(scenes: list[Scene]) -> list[list[_Cell]]:
    """Text in columns, at one height where that fits."""
    height = min(150, max(48, statistics.median((scene.size or (0, 0))[1] for scene in scenes)))
    usual_width = statistics.median(map(aspect_of, scenes)) * height
    columns = max(1, min(4, len(scenes), round(_WIDTH / usual_width)))
    room = (_WIDTH - 2 * _GAP * (columns - 1)) // columns
    if len(scenes) == 1:
        height *= 2
    cells = [
        _Cell(scene, number % columns * (room + 2 * _GAP), fitting(scene, room, height), room)
        for number, scene in enumerate(scenes)
    ]
    return [cells[start : start + columns] for start in range(0, len(cells), columns)]


def _legend(scenes: list[Scene], width: int, lettering: Lettering) -> list[tuple[int, int, Label | None, str]]:
    labels = sorted(
        {label for scene in scenes for label in scene.overlay.labels}, key=lambda label: (label.id or 0, label.name)
    )
    entries: list[tuple[Label | None, str]] = [
        (label, label.name if label.id is None or label.name == str(label.id) else f"{label.id} {label.name}")
        for label in labels[:_MOST_IN_LEGEND]
    ]
    if any(scene.overlay.mask and IGNORE in scene.overlay.mask.pixels_by_id for scene in scenes):
        entries.append((_IGNORED, f"{IGNORE} ignored"))
    if len(labels) > _MOST_IN_LEGEND:
        entries.append((None, f"and {len(labels) - _MOST_IN_LEGEND:,} more"))
    x, y, placed = 0, 0, []
    for label, text in entries:
        text = lettering.fitted(text, 14, 300)
        if x + (length := 21 + lettering.width(text, 14)) > width:
            x, y = 0, y + _LEGEND_LINE
        placed.append((x, y, label, text))
        x += length + 22
    return placed


def _swatch(label: Label, colours: Colours) -> Image.Image:
    swatch = Image.new("RGB", (15, 15), colours.of(label))
    if label is _IGNORED:
        swatch.putdata([IGNORE_STRIPES[(x + y) // 4 % 2] for y in range(15) for x in range(15)])
    return swatch


def _caption(draw: ImageDraw.ImageDraw, scene: Scene, at: tuple[int, int], room: int, lettering: Lettering) -> None:
    split = lettering.fitted(scene.stored.split, 13, room / 4)
    details = f"{split}, {scene.size[0]}x{scene.size[1]}" if scene.size else split
    if scene.overlay.remark:
        details = split = f"{split}, {scene.overlay.remark}"
    if lettering.width(scene.name[:200], 13) + lettering.width(details, 13) + 10 > room:
        details = split
    name = lettering.fitted(scene.name, 13, room - lettering.width(details, 13) - 10, keep_end=True)
    used = lettering.write(draw, at, name, 13, _INK)
    lettering.write(draw, (at[0] + used + 10, at[1]), details, 13, _FAINT)
