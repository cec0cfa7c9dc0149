"""Packs files with the standard library, also as other tools would and as none should."""

import io
import stat
import tarfile
import warnings
import zipfile
from pathlib import Path


class RawName(zipfile.ZipInfo):
    """A member whose name is stored as these bytes, with no word on their encoding."""

    def __init__(self, name):
        super().__init__("unnamed")
        self.raw = name

    def _encodeFilenameFlags(self):
        return self.raw, self.flag_bits


def files_in(folder, top=""):
    paths = sorted(path for path in Path(folder).rglob("*") if path.is_file())
    return {top + path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def zipped(path, members, method=zipfile.ZIP_STORED):
    """`members` is a dict or pairs. A name may be bytes or a `ZipInfo`."""
    with zipfile.ZipFile(path, "w") as archive, warnings.catch_warnings(action="ignore"):  # Of repeated names.
        for name, content in members.items() if isinstance(members, dict) else members:
            archive.writestr(RawName(name) if isinstance(name, bytes) else name, content, method)
    return str(path)


def zip_of(members):
    zipped(output := io.BytesIO(), members)
    return output.getvalue()


def tarred(path, members, mode="w", **settings):
    """As `zipped`. A name may be a `TarInfo`."""
    with tarfile.open(path, mode, **settings) as archive:
        for name, content in members.items() if isinstance(members, dict) else members:
            entry = name if isinstance(name, tarfile.TarInfo) else tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return str(path)


def zip_link(name):
    entry = zipfile.ZipInfo(name)
    entry.create_system, entry.external_attr = 3, (stat.S_IFLNK | 0o777) << 16
    return entry


def tar_entry(name, file_type, target=""):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = file_type, target
    return entry


def replace_bytes(path, old, new):
    data = Path(path).read_bytes()
    assert data.count(old) == 1
    Path(path).write_bytes(data.replace(old, new))


def set_in_directory(path, offset, value):
    """Overwrites a field of the last entry in a zip's central directory."""
    data = bytearray(Path(path).read_bytes())
    start = data.rindex(b"PK\1\2") + offset
    data[start : start + len(value)] = value
    Path(path).write_bytes(data)
