"""Finds the names of images anywhere in a file, whatever its form. Each block is searched as a whole, for speed."""

import io
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from shardsmith import storage
from transforms.listing.encodings import encoding_of
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameSet
from transforms.model import names

MARKUP_EXTENSIONS = ("json", "jsonl", "ndjson", "geojson", "xml")

_BLOCK = 1 << 20
_LONGEST_NAME = 300
_IMAGE_ENDING = re.compile(rf"(?:\.(?:{'|'.join(sorted(names.IMAGE_EXTENSIONS))}))+(?![\w.])")
_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
# A name may hold commas and spaces, so the text is cut in three ways.
_FIELD, _CELL, _WORD = (re.compile(rf'[^"<>/\\\t\r\n{more}]+') for more in ("", ",;|'", ",;|' "))
# So many rows are numbered that such a name proves little.
_SMALL_NUMBER = re.compile(r"0|[1-9]\d{0,3}")


class Mentions:
    """The pairing keys that a piece of a file may name."""

    def __init__(self, text: str, path: str) -> None:
        self._is_markup = names.extension(path) in MARKUP_EXTENSIONS
        if self._is_markup and "\\u" in text:
            text = _ESCAPES.sub(lambda found: _unescaped(found[0]), text)
        self._text = _IMAGE_ENDING.sub("\0\n", names.folded(text))

    @cached_property
    def with_extension(self) -> set[str]:
        *before_extensions, _ = self._text.split("\0")
        ends = (_FIELD.findall(part[-_LONGEST_NAME:] + "\0")[-1] for part in before_extensions)
        return {piece[:-1] for piece in self._pieces("\n".join(ends)) if piece.endswith("\0")}

    @cached_property
    def bare(self) -> set[str]:
        return self._pieces(self._text)

    def among(self, keys: NameSet) -> list[str]:
        """Where names have extensions, a bare `7` is a class or a coordinate."""
        return keys.among(self.with_extension) or keys.among(self.bare)

    def _pieces(self, text: str) -> set[str]:
        cuts = (_FIELD,) if self._is_markup else (_FIELD, _CELL, _WORD)
        return set(map(str.strip, set().union(*(cut.findall(text) for cut in cuts))))


class _OnlyWithExtension(Mentions):
    @cached_property
    def bare(self) -> set[str]:
        return set()


class ImageNames:
    """Some of a source's images, as its files may name them. `others` has the keys of the rest."""

    def __init__(self, images: Mapping[str, Iterable[str]], others: NameSet | None = None) -> None:
        self.folders = list(images)
        self.keys = NameSet(names.pairing_key(name) for files in images.values() for name in files)
        self.others = NameSet(()) if others is None else others
        self._homes = {(names.folded(names.name_of(folder)), names.split_in_folders(folder)) for folder in images}
        self._parallel_folders = {names.without_roles(folder) for folder in images} - {""}

    def __len__(self) -> int:
        return len(self.keys)

    def is_named(self, name: str, path: str) -> bool:
        """Whether the file at `path` means one of these by `name`, and no namesake in another folder."""
        if (key := names.pairing_key(name)) not in self.keys:
            return False
        if key not in self.others:
            return True
        written = names.folder_of(name.replace("\\", "/"))
        split = names.split_in_folders(written) or names.table_split(path)
        if last := names.folded(names.name_of(written)).strip("."):
            return (last, split) in self._homes or (last, "") in self._homes
        is_beside = names.without_roles(names.folder_of(path)) in self._parallel_folders
        return is_beside or bool(split and any(split == own for _, own in self._homes))

    def among(self, keys: set[str], path: str) -> list[str]:
        return [key for key in self.keys.among(keys) if self.is_named(key, path)]


def text_blocks(location: str, given_encoding: str) -> Iterator[str]:
    """A file's text in large pieces that end between names. Whoever reads it in earnest reports a wrong encoding."""
    with storage.open_bytes(location) as file:
        encoding = encoding_of(iter(lambda: file.read(_BLOCK), b""), given_encoding)
        file.seek(0)
        text, held = io.TextIOWrapper(file, encoding, "replace"), ""
        while more := text.read(_BLOCK):
            block = held + more.replace("\0", "").lstrip("\ufffd")
            end = block.rfind("\n") + 1 or block.rfind(",") + 1 or len(block)
            if len(more) < _BLOCK:
                end = len(block)
            yield block[:end]
            held = block[end:]
        yield held


def mentions_by_block(location: str, given_encoding: str) -> Iterator[tuple[str, Mentions]]:
    """Once JSON or XML has shown extensions, bare names are not looked for: that is most of the work."""
    reading = Mentions
    for block in text_blocks(location, given_encoding):
        yield block, (mentions := reading(block, location))
        if mentions.with_extension and names.extension(location) in MARKUP_EXTENSIONS:
            reading = _OnlyWithExtension


def names_an_image(listing: Listing, path: str, given_encoding: str) -> bool:
    """Whether a file names a listed image. True too in an encoding that was not named, so that its reader says so."""
    blocks = mentions_by_block(listing.roots.locate(path), given_encoding)
    return any("\ufffd" in text or mentions.among(listing.image_keys) for text, mentions in blocks)


def _unescaped(escapes: str) -> str:
    return bytes.fromhex(escapes.replace("\\u", "")).decode("utf-16-be", "ignore")


def keys_in_own_name(path: str) -> set[str]:
    """The pairing keys that a file's name contains as whole words: `gt_img_1.txt` has `img_1`."""
    name = names.folded(names.without_extension(names.name_of(path)))
    cuts = [-1, *(found.start() for found in re.finditer(r"[_\-. ]", name)), len(name)]
    return {name[start + 1 : end] for at, start in enumerate(cuts) for end in cuts[at + 1 :]}


def is_small_number(key: str) -> bool:
    return bool(_SMALL_NUMBER.fullmatch(key))


def has_image_extension(name: str) -> bool:
    return "." in name and names.extension(name) in names.IMAGE_EXTENSIONS
