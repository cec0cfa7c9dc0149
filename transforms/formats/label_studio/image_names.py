"""From the URL in a task to the name of an image's file. Nothing is ever fetched."""

import base64
import contextlib
import re
import urllib.parse
from typing import NamedTuple

from transforms.formats import json_files
from transforms.listing.listing import Listing
from transforms.model import names

# An upload gets 8 hexadecimal digits before its name, and got 32 before version 1.
_PREFIX = re.compile(r"(?:[0-9a-f]{8}|[0-9a-f]{32})-(?=.)")
_UPLOAD = re.compile(r"(^|/)upload/(\d+/)?[^/]+$")
_PARAMETER = re.compile(r"[?&](d|filepath|fileuri)=([^&#]*)")
_UNSAFE = re.compile(r"[^-\w.]")


class KnownImages(NamedTuple):
    """What a reader must know of the listed images, to tell which an upload is."""

    # The pairing keys of those that were copied from Label Studio's own folder, and so have its prefix.
    prefixed: frozenset[str] = frozenset()
    # The name of each that an upload would change, by its pairing key after that.
    respelled: dict[str, str] = {}  # noqa: RUF012 - It is never changed.

    @classmethod
    def of(cls, listing: Listing) -> "KnownImages":
        prefixed: set[str] = set()
        spellings: dict[str, set[str]] = {}
        for name in (name for files in listing.images.values() for name in files):
            if _PREFIX.match(name):
                prefixed.add(names.pairing_key(name))
            if _UNSAFE.search(name):
                uploaded = _UNSAFE.sub("", names.folded(name).strip().replace(" ", "_"))
                spellings.setdefault(names.pairing_key(uploaded), set()).add(name)
        plain = listing.image_keys
        return cls(frozenset(prefixed), {k: min(v) for k, v in spellings.items() if len(v) == 1 and k not in plain})

    def original(self, path: str) -> str:
        """The name that an upload had before, unless its image is listed as it was uploaded. Any other path stays."""
        name = names.name_of(path)
        if not _UPLOAD.search(path) or names.pairing_key(name) in self.prefixed:
            return path
        name = name[prefix.end() :] if (prefix := _PREFIX.match(name)) else name
        return self.respelled.get(names.pairing_key(name), name)


def path_in(url: str) -> str:
    """The path that an upload, a local file, an object in a bucket or any other URL has."""
    if url.startswith("data:"):
        return ""
    if found := _PARAMETER.search(url):
        path = urllib.parse.unquote(found[2])
        if found[1] == "fileuri":  # A link that the server resolves to a bucket.
            with contextlib.suppress(ValueError):
                path = base64.urlsafe_b64decode(path + "==").decode()
        return json_files.image_path(path)
    return json_files.image_path(urllib.parse.unquote(url) if url.startswith("/data/") else url)
