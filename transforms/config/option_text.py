"""Turns the options that users write as text into values."""

import codecs
import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from shardsmith.errors import UsageError
from shardsmith.text import canonical
from transforms.config.settings import SHAPES, RejectBudget, SizeLimit, TileSettings

SPLIT_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]*")

BOX_ROLES = ("xmin", "ymin", "xmax", "ymax", "bbox", "width", "height")

_ROLES = ("filename", "label", "split", *BOX_ROLES)
_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 1 << 10, "mi": 1 << 20, "gi": 1 << 30}


def flag_name(option: str) -> str:
    return "--" + option.replace("_", "-")


def bad_value(option: str, value: object, cure: str) -> UsageError:
    """The error for an option's value that cannot be used."""
    return UsageError(f"{flag_name(option)} {value}: not understood. {cure}")


def listed(value: Any) -> tuple[Any, ...]:
    """The values of a repeatable option, which may also be given as one string or path."""
    return (value,) if isinstance(value, str) or hasattr(value, "__fspath__") else tuple(value)


def text_encoding(name: str | None) -> str:
    """The codec for --encoding. UTF-8 may start with a byte order mark."""
    try:
        b"".decode(name or "utf-8") or "a".encode(name or "utf-8")
    except LookupError:
        raise bad_value("encoding", name, "Name an encoding, such as gbk, cp1252 or utf-16.") from None
    canonical = codecs.lookup(name or "utf-8").name
    return "utf-8-sig" if canonical == "utf-8" else canonical


def parse_renames(value: Mapping[str, str] | Sequence[str]) -> dict[str, str]:
    pairs = value.items() if isinstance(value, Mapping) else [text.partition("=")[::2] for text in listed(value)]
    renames: dict[str, str] = {}
    for old, new in pairs:
        old, new = canonical(old), canonical(new)
        if not old or not new or renames.setdefault(old, new) != new:
            raise bad_value("rename", f"{old}={new}", "Write OLD=NEW, once for each old name.")
    return renames


def parse_columns(value: Mapping[str, str | int] | Sequence[str]) -> dict[str, str]:
    pairs = value.items() if isinstance(value, Mapping) else [text.partition("=")[::2] for text in listed(value)]
    columns: dict[str, str] = {}
    for given, column in pairs:
        role, name = given.strip().lower(), canonical(str(column))
        role = "label" if role in ("class", "text") else role
        if role not in _ROLES or not name or columns.setdefault(role, name) != name:
            raise bad_value("column", f"{given}={name}", f"Write ROLE=NAME, once for each role: {', '.join(_ROLES)}.")
    return columns


def parse_shapes(value: str | Sequence[str]) -> tuple[str, ...]:
    """The shapes that --include names, in one order. A value may name several, with commas between them."""
    named = {name.strip().lower() for text in listed(value) for name in str(text).split(",")}
    if named != {"none"} and (unknown := sorted(named.difference(SHAPES))):
        raise bad_value("include", unknown[0], f"Choose from {choices(SHAPES)}, or give none alone.")
    return tuple(shape for shape in SHAPES if shape in named)


def parse_shares(value: str | Mapping[str, float]) -> dict[str, float]:
    """Each split's share of 1, from `train=0.8,val=0.2` or from percentages."""
    cure = "Give each split once, with shares that add up to 1 or 100: train=0.8,val=0.2."
    pairs = value.items() if isinstance(value, Mapping) else [part.split("=") for part in value.split(",")]
    try:
        shares = {name.strip(): float(str(share).strip().removesuffix("%")) for name, share in pairs}
    except ValueError:
        raise bad_value("split", value, cure) from None
    total = sum(shares.values())
    adds_up = any(math.isclose(total, whole, rel_tol=0.0101) for whole in (1, 100))
    if len(shares) != len(pairs) or not adds_up or min(shares.values()) < 0:
        raise bad_value("split", value, cure)
    if not all(map(SPLIT_NAME.fullmatch, shares)):
        raise bad_value("split", value, "A split's name has only letters, digits and _, and starts with a letter.")
    # Sorted, so that the order of the words moves no image.
    return {name: share / total for name, share in sorted(shares.items()) if share}


def choices(allowed: Sequence[object]) -> str:
    return f"{allowed[0]} to {allowed[-1]}" if isinstance(allowed, range) else ", ".join(map(str, allowed))


def parse_dimensions(option: str, text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"([1-9]\d{0,3})(?:[xX]([1-9]\d{0,3}))?", str(text).strip())):
        raise bad_value(option, text, "Give the width and the height, each under 10,000: 224x224.")
    return int(match[1]), int(match[2] or match[1])


def parse_tiles(side: int | None, overlap: float | str) -> TileSettings | None:
    """The tiles of --tile, whose overlap is a share such as `0.2` or `20%`."""
    share = _share(str(overlap).strip())
    if not 0 <= share < 1:
        raise bad_value("tile_overlap", overlap, "Give a share of the tile's side, from 0 to under 1: 0.2 or 20%.")
    if share and not side:
        raise UsageError("--tile-overlap steers --tile. Add one, such as --tile 1024.")
    return TileSettings(side, max(1, side - round(share * side))) if side else None


def parse_pattern(option: str, text: str | None) -> re.Pattern[str] | None:
    try:
        return re.compile(text) if text else None
    except re.error as error:
        raise bad_value(option, text, f"It must be a regular expression: {error}.") from None


def parse_budget(value: float | str) -> RejectBudget:
    text = str(value).strip()
    if text.isdecimal():
        return RejectBudget(text, images=int(text))
    share = _share(text)
    if not 0 <= share <= 1:
        raise bad_value("max_rejects", value, "Give a count such as 10, or a share such as 5%.")
    return RejectBudget(text, share=share)


def parse_limit(option: str, value: int | str) -> SizeLimit:
    return SizeLimit(parse_size(option, value), str(value))


def parse_size(option: str, value: int | str) -> int:
    # A bare number could be bytes, megabytes or examples.
    match = re.fullmatch(r"(\d+(?:\.\d+)?) ?(?:([kmg]i?)b?|b)", str(value).strip().lower())
    size = value if isinstance(value, int) else int(float(match[1]) * _UNITS[match[2] or ""]) if match else 0
    if size < 1:
        raise bad_value(option, value, "Give a size with its unit, such as 200MB or 1GiB.")
    return size


def _share(text: str) -> Fraction:
    """The number in a text such as `0.2` or `20%`, or -1 for any other text."""
    try:
        return Fraction(text[:-1]) / 100 if text.endswith("%") else Fraction(text)
    except (ValueError, ZeroDivisionError):
        return Fraction(-1)
