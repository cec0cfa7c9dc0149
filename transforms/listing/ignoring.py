"""Takes what `--ignore` matches out of a listing."""

import dataclasses
import fnmatch
import glob
import re
import shlex
from collections.abc import Sequence
from typing import NamedTuple

from shardsmith import storage
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList, Spool
from transforms.model import names


class Ignored(NamedTuple):
    """What --ignore took out of a listing."""

    paths: NameList
    # The globs that matched nothing.
    unused: tuple[str, ...] = ()


def without_ignored(listing: Listing, globs: Sequence[str]) -> tuple[Listing, Ignored]:
    """Takes out each file or folder that a glob matches by its name, its path in the source or its path as typed."""
    ignored = NameList(Spool())
    if not globs:
        return listing, Ignored(ignored)
    patterns = {text: _pattern(text, listing) for text in globs}
    unused = dict.fromkeys(globs)

    def is_ignored(path: str) -> bool:
        matching = [text for text, pattern in patterns.items() if pattern.search(path)]
        for text in matching:
            unused.pop(text, None)
        return bool(matching)

    def kept(folder: str, files: NameList) -> NameList:
        before = len(ignored)
        ignored.extend(filter(is_ignored, (names.join(folder, name) for name in files)))
        return files if len(ignored) == before else files.where(lambda name: not is_ignored(names.join(folder, name)))

    files = {
        folder: {ending: left for ending, found in by_extension.items() if (left := kept(folder, found))}
        for folder, by_extension in listing.files.items()
    }
    unopenable = {path: fault for path, fault in listing.unopenable.items() if not is_ignored(path)}
    ignored.extend(listing.unopenable.keys() - unopenable.keys())
    return dataclasses.replace(listing, files=files, unopenable=unopenable), Ignored(ignored, tuple(unused))


def ignore_flag(folder: str, files: Sequence[str]) -> str:
    """The flag that passes over one file, or over those of its folder and extension."""
    is_several = len(files) > 1 and "." in files[0]
    name = f"*.{files[0].rpartition('.')[2]}" if is_several else glob.escape(files[0])
    # With no folder before it, a pattern would match in every folder.
    path = f"{glob.escape(folder)}/{name}" if folder or is_several else name
    return f"--ignore {shlex.quote(path)}"


def _pattern(text: str, listing: Listing) -> re.Pattern[str]:
    forms = [text.removeprefix("./").rstrip("/")]
    if "/" in text and listing.roots.hold(storage.absolute(text)):
        forms.append("/" + listing.roots.relative(storage.absolute(text)))
    return re.compile("|".join(f"{'^' if form.startswith('/') else '(?:^|/)'}{_parts(form)}(?:/|$)" for form in forms))


def _parts(form: str) -> str:
    """As in .gitignore: `*` stays within a name, and `**` is any number of folders."""
    expression = ""
    for part in form.strip("/").removesuffix("/**").split("/"):
        wild = "".join(map(_piece, re.findall(r"\*+|\[!?.[^]]*]|.", part, re.DOTALL)))
        # A name with brackets may also be meant as it stands.
        expression += "(?:[^/]+/)*" if part == "**" else f"(?:{re.escape(part)}|{wild})/"
    return expression.removesuffix("/")


def _piece(piece: str) -> str:
    if piece.startswith("*"):
        return "[^/]*"
    return "(?!/)" + fnmatch.translate(piece)[:-2]  # Without its anchor at the end.
