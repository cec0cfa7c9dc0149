"""Draws users' text in a font of this machine that has its characters."""

import contextlib
import io
import shutil
import subprocess
from collections.abc import Iterator

from PIL import ImageDraw, ImageFont

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.text import printable
from shardsmith.viewing.colours import Colour

# Pillow looks for these in the font folders of Linux, macOS and Windows. The number picks a face of a collection.
_USUAL_FONTS = (
    ("DejaVuSans.ttf", 0),
    ("segoeui.ttf", 0),
    ("Helvetica.ttc", 0),
    ("NotoSansCJK-Regular.ttc", 2),
    ("wqy-microhei.ttc", 0),
    ("msyh.ttc", 0),
    ("Hiragino Sans GB.ttc", 0),
    ("Arial Unicode.ttf", 0),
)
_PROBE_SIZE = 16
# No font has it, so it is drawn as the sign for a missing character.
_NO_CHARACTER = "\U0010fffd"
_LONGEST_TEXT = 400

Font = ImageFont.FreeTypeFont


class Lettering:
    """Measures and draws text, and notes the characters that no font has."""

    def __init__(self, font: storage.StrPath | None = None) -> None:
        # The characters that no font had. They are written as their code points.
        self.missing: set[str] = set()
        self._fonts = [] if font is None else [_given_font(font)]
        self._untried = _usual_fonts()
        self._asked_for: set[str] = set()
        self._glyphs: dict[tuple[Font, str], bytes] = {}
        self._sized: dict[tuple[Font, int], Font] = {}

    def width(self, text: str, size: int) -> int:
        text, font = self._set(text, size)
        return round(font.getlength(text))

    def fitted(self, text: str, size: int, room: float, *, keep_end: bool = False) -> str:
        """The text cut to the width of `room`, with dots where it was cut."""
        shown = text = text[-_LONGEST_TEXT:] if keep_end else text[:_LONGEST_TEXT]
        while text and (width := self.width(shown, size)) > room:
            length = max(0, min(len(text) - 1, int(len(text) * room / width)))
            text = text[len(text) - length :] if keep_end else text[:length]
            shown = f"...{text}" if keep_end else f"{text}..."
        return shown

    def write(self, draw: ImageDraw.ImageDraw, at: tuple[float, float], text: str, size: int, ink: Colour) -> int:
        """Draws a line of text and returns its width. `at` is the left end of the line's middle."""
        text, font = self._set(text, size)
        draw.text((round(at[0]), round(at[1] + 0.36 * size)), text, ink, font, anchor="ls")
        return round(font.getlength(text))

    def _set(self, text: str, size: int) -> tuple[str, Font]:
        text = printable(text)
        font = self._font_for(set(text))
        lacking = self._lacking(font, set(text))
        self.missing |= lacking
        if (font, size) not in self._sized:
            self._sized[font, size] = font.font_variant(size=size)
        return "".join(f"[U+{ord(c):04X}]" if c in lacking else c for c in text), self._sized[font, size]

    def _font_for(self, characters: set[str]) -> Font:
        while not self._fonts or all(self._lacking(font, characters) for font in self._fonts):
            if (font := next(self._untried, None) or self._ask_fontconfig(characters)) is None:
                break
            self._fonts.append(font)
        return min(self._fonts, key=lambda font: len(self._lacking(font, characters)))

    def _lacking(self, font: Font, characters: set[str]) -> set[str]:
        nothing = self._glyph(font, _NO_CHARACTER)
        return {c for c in characters if c != " " and self._glyph(font, c) == nothing}

    def _glyph(self, font: Font, character: str) -> bytes:
        if (font, character) not in self._glyphs:
            self._glyphs[font, character] = bytes(font.getmask(character))
        return self._glyphs[font, character]

    def _ask_fontconfig(self, characters: set[str]) -> Font | None:
        lacking = set.intersection(*(self._lacking(font, characters) for font in self._fonts)) - self._asked_for
        if not lacking or not (program := shutil.which("fc-match")):
            return None
        self._asked_for |= lacking
        pattern = "sans:charset=" + " ".join(f"{ord(character):x}" for character in sorted(lacking))
        try:
            answer = subprocess.run([program, "-f", "%{index} %{file}", pattern], capture_output=True, timeout=20)
            index, _, path = answer.stdout.partition(b" ")
            return ImageFont.truetype(path, _PROBE_SIZE, int(index))
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return None


def _usual_fonts() -> Iterator[Font]:
    for name, index in _USUAL_FONTS:
        with contextlib.suppress(OSError):
            yield ImageFont.truetype(name, _PROBE_SIZE, index)
    built_in = ImageFont.load_default(_PROBE_SIZE)
    if not isinstance(built_in, Font):
        raise UsageError("This Pillow was built without FreeType, so it cannot draw labels. Install its wheel.")
    yield built_in


def _given_font(path: storage.StrPath) -> Font:
    location = storage.absolute(path)
    if not storage.exists(location):
        raise UsageError(f"{path}: no such font. Give --font the path of a .ttf, .otf or .ttc file.")
    data = storage.read_bytes(location)
    try:
        return ImageFont.truetype(io.BytesIO(data), _PROBE_SIZE)
    except OSError:
        raise UsageError(f"{path}: is no font. Give --font a .ttf, .otf or .ttc file.") from None
