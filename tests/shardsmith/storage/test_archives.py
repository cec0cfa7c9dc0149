"""Zips and tars as file systems. The standard library writes them, and our code reads them."""

import gzip
import random
import struct
import tarfile
import tracemalloc
import zipfile
import zlib
from pathlib import Path

import pytest

from shardsmith import DataError, TransientError, UsageError, storage
from shardsmith.storage import DamagedFile, FileRef, settings, unpacking
from tests.archives import RawName, replace_bytes, set_in_directory, tar_entry, tarred, zip_link, zipped

LARGE = random.Random(0).randbytes(350_000).hex().encode()
FILES = {"a.txt": b"first", "empty": b"", "d/large": LARGE, "d/é/猫.txt": b"deep", "d 2/" + "n" * 120: b"long"}
# Offsets in an entry of a zip's central directory.
FLAGS, METHOD, SIZE = 8, 10, 24


def zip_64(path, members):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(zipfile, "ZIP64_LIMIT", 3)
        patch.setattr(zipfile, "ZIP_FILECOUNT_LIMIT", 1)
        zipped(path, members)
    assert b"PK\6\6" in path.read_bytes()
    return str(path)


def between_other_bytes(path, members):
    """As a zip that unpacks itself, with a comment that looks like its end."""
    with zipfile.ZipFile(zipped(path, members), "a") as archive:
        archive.comment = b"PK\5\6" + bytes(30)
    path.write_bytes(b"#!/bin/sh\n" + path.read_bytes())
    return str(path)


PACKERS = {
    "stored.zip": zipped,
    "deflated.ZIP": lambda path, members: zipped(path, members, zipfile.ZIP_DEFLATED),
    "bzip2.zip": lambda path, members: zipped(path, members, zipfile.ZIP_BZIP2),
    "lzma.zip": lambda path, members: zipped(path, members, zipfile.ZIP_LZMA),
    "zip64.zip": zip_64,
    "self-extracting.zip": between_other_bytes,
    "backslashes.zip": lambda path, members: zipped(path, {n.replace("/", "\\"): c for n, c in members.items()}),
    "pax.tar": tarred,
    "gnu.tar": lambda path, members: tarred(path, members, format=tarfile.GNU_FORMAT),
    "dots.tar": lambda path, members: tarred(path, {f"./{name}": content for name, content in members.items()}),
    "misnamed.zip": tarred,
}


def listed(root):
    """The references that a walk gives, and the faults of entries that cannot be opened, by path."""
    faults = {}
    folders = list(storage.walk(root, lambda location: False, faults.__setitem__))
    refs = {f"{path}/{n}".lstrip("/"): ref for path, names, refs in folders for n, ref in zip(names, refs, strict=True)}
    return refs, faults


def contents(root):
    return {path: storage.read_ref(ref, 1 << 63)[0] for path, ref in listed(root)[0].items()}


def run_settings(**values):
    return settings.using(settings.Settings(archives=settings.ArchiveSettings(**values)))


@pytest.mark.parametrize("name", PACKERS)
def test_every_way_of_reading_gives_the_members(tmp_path, name):
    archive = PACKERS[name](tmp_path / name, FILES)
    assert contents(archive) == FILES
    assert contents(f"{archive}/d") == {"large": LARGE, "é/猫.txt": b"deep"}
    assert {path: storage.read_bytes(f"{archive}/{path}") for path in FILES} == FILES
    assert storage.names_in(archive) == ["a.txt", "d", "d 2", "empty"]
    large = f"{archive}/d/large"
    assert storage.read_start(large, 9) == LARGE[:9]
    assert storage.file_version(large).size == len(LARGE)
    with storage.open_bytes(large) as file:
        for start in (600_000, 5, len(LARGE) - 4, 200_000):
            assert (file.seek(start), file.read(9)) == (start, LARGE[start : start + 9])
        assert (file.seek(0), file.read()) == (0, LARGE)


def test_an_archive_is_a_file_that_has_folders_and_is_never_written(tmp_path):
    archive = zipped(tmp_path / "a.zip", FILES)
    paths = [archive, f"{archive}/d", f"{archive}/a.txt", f"{archive}/a"]
    assert list(map(storage.exists, paths)) == [True, True, True, False]
    assert list(map(storage.is_folder, paths)) == [False, True, False, False]
    with pytest.raises(FileNotFoundError):
        storage.read_bytes(f"{archive}/a")
    with pytest.raises(UsageError, match=r"a\.zip: is an archive, and nothing is written"):
        storage.write_bytes(f"{archive}/new", b"")


def test_a_folder_that_is_called_like_an_archive_is_a_folder(tmp_path):
    storage.write_bytes(f"{tmp_path}/a.zip/b", b"x")
    assert storage.is_folder(f"{tmp_path}/a.zip") and storage.read_bytes(f"{tmp_path}/a.zip/b") == b"x"


@pytest.mark.parametrize("name", ["stored.zip", "zip64.zip", "pax.tar", "deflated.ZIP"])
def test_only_a_stored_member_has_parts(tmp_path, name):
    archive = PACKERS[name](tmp_path / name, FILES)
    for member in (listed(archive)[0]["d/large"], FileRef(f"{archive}/d/large")):
        part = storage.part_of(member, 1000, LARGE[1000:1050])
        if name == "deflated.ZIP":
            assert part is None
        else:
            assert storage.read_ref(part, 50)[0] == LARGE[1000:1050]
            assert Path(archive).read_bytes()[part.extent.start :][: part.extent.length] == LARGE[1000:1050]


@pytest.mark.parametrize(
    ("stored", "given", "names", "is_guessed"),
    [
        ("utf-8", "", ["café", "猫"], False),  # As macOS writes them.
        ("utf-8", "gbk", ["café", "猫"], False),
        ("cp437", "", ["café", "über"], True),
        ("gbk", "gbk", ["小狗", "猫"], False),  # The second is UTF-8 too.
        ("cp932", "cp932", ["表", "表示"], False),  # The second byte of 表 is a backslash.
    ],
)
def test_names_that_state_no_encoding(tmp_path, stored, given, names, is_guessed):
    archive = zipped(tmp_path / "a.zip", {name.encode(stored): b"x" for name in names})
    with run_settings(name_encoding=given):
        assert storage.names_in(archive) == names
        assert bool(storage.archive_at(archive).guessed_name) == is_guessed


def test_a_name_in_the_unicode_field_is_preferred(tmp_path):
    entry, name = RawName("猫".encode("gbk")), "猫".encode()
    entry.extra = struct.pack("<HHBI", 0x7075, 5 + len(name), 1, zlib.crc32(entry.raw)) + name
    assert contents(zipped(tmp_path / "a.zip", [(entry, b"x")])) == {"猫": b"x"}


@pytest.mark.parametrize("name", ["stored.zip", "pax.tar"])
def test_of_two_members_with_one_name_the_last_counts_and_the_first_is_named(tmp_path, name):
    archive = PACKERS[name](tmp_path / name, [("d/a", b"old"), ("./d//a", b"new")])
    assert contents(archive) == {"d/a": b"new"}
    assert listed(archive)[1] == {"d/a (earlier)": "is replaced by a later member of the same name"}


@pytest.mark.parametrize("name", ["stored.zip", "pax.tar"])
@pytest.mark.parametrize("member", ["../x", "/x", "d/../../x", "C:/x"])
def test_a_member_that_leads_outside_is_refused_by_name(tmp_path, name, member):
    with pytest.raises(DataError, match=f"{name}: its member {member} would lie outside"):
        listed(PACKERS[name](tmp_path / name, {"a": b"", member: b"x"}))


def test_links_are_named_and_never_followed(tmp_path):
    (outside := tmp_path / "outside").write_bytes(b"secret")
    members = [
        ("a", b"x"),
        (tar_entry("soft", tarfile.SYMTYPE, "a"), b""),
        (tar_entry("hard", tarfile.LNKTYPE, str(outside)), b""),
        (tar_entry("pipe", tarfile.FIFOTYPE), b""),
        (tar_entry("second name", tarfile.LNKTYPE, "a"), b""),
    ]
    tar = tarred(tmp_path / "a.tar", members)
    assert (contents(tar), sorted(listed(tar)[1])) == ({"a": b"x", "second name": b"x"}, ["hard", "pipe", "soft"])
    for link in (f"{tar}/hard", zipped(tmp_path / "a.zip", [(zip_link("soft"), str(outside))]) + "/soft"):
        with pytest.raises(DamagedFile, match=f"{link}: is a link"):
            storage.read_bytes(link)


@pytest.mark.parametrize(
    ("offset", "value", "words"),
    [(FLAGS, b"\1", "needs a password"), (METHOD, b"\x09", "is compressed with Deflate64")],
)
def test_a_member_that_cannot_be_unpacked_here_is_refused_by_name(tmp_path, offset, value, words):
    set_in_directory(archive := zipped(tmp_path / "a.zip", {"a": b"x", "d/b": b"x"}), offset, value)
    with pytest.raises(DataError, match=f"a.zip: its member d/b {words}"):
        listed(archive)


def test_a_bad_checksum_shows_in_every_way_of_reading_but_a_peek(tmp_path):
    replace_bytes(archive := zipped(tmp_path / "a.zip", {"a": b"first"}), b"first", b"frost")
    for read in (storage.read_bytes, lambda path: storage.open_bytes(path).read(5), lambda path: contents(archive)):
        with pytest.raises(DamagedFile, match=r"a\.zip/a: does not match its checksum"):
            read(f"{archive}/a")
    assert storage.peek(f"{archive}/a", 100) == b"frost"


def peak_memory(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_a_member_that_is_too_large_fills_no_memory_whatever_size_it_states(tmp_path):
    honest = zipped(tmp_path / "a.zip", {"bomb": bytes(20 << 20)}, zipfile.ZIP_DEFLATED)
    (liar := tmp_path / "b.zip").write_bytes(Path(honest).read_bytes())
    set_in_directory(liar, SIZE, struct.pack("<I", 100_000))

    def read():
        assert storage.read_ref(listed(honest)[0]["bomb"], 1 << 20)[0] == b""
        with pytest.raises(DamagedFile, match="bomb: unpacks to more than the 100,000 bytes"):
            contents(str(liar))
        with storage.open_bytes(f"{honest}/bomb") as file:
            assert sum(map(len, iter(lambda: file.read(1 << 16), b""))) == 20 << 20

    assert peak_memory(read) < 2 << 20


@pytest.mark.parametrize("name", ["stored.zip", "pax.tar"])
def test_an_archive_that_is_cut_anywhere_is_refused(tmp_path, name):
    inner = Path(zipped(tmp_path / "inner.zip", {"x": b"x"})).read_bytes()
    whole = Path(PACKERS[name](tmp_path / name, {"a": b"a" * 600, "inner.zip": inner, "b": b"b"})).read_bytes()
    end = len(whole) if name.endswith("zip") else 4096
    for length in sorted({*range(0, end, 128), whole.index(inner) + len(inner), end - 1}):
        (cut := tmp_path / f"{length}-{name}").write_bytes(whole[:length])
        with pytest.raises(DataError, match=f"{name}: is (cut short|empty)"):
            listed(str(cut))


def test_a_tar_with_a_wiped_header_does_not_end_in_silence(tmp_path):
    data = Path(tarred(path := tmp_path / "a.tar", {"a": b"x", "b": b"", "c": b"x"})).read_bytes()
    path.write_bytes(data[:1024] + bytes(512) + data[1536:])
    with pytest.raises(DataError, match="has more data after its end, which follows a"):
        listed(str(path))


@pytest.mark.parametrize("name", ["stored.zip", "deflated.ZIP", "zip64.zip", "lzma.zip", "bzip2.zip"])
def test_a_flipped_byte_in_a_zip_never_gives_other_content(tmp_path, name):
    members = {"a": b"first" * 9, "d/b": b"second" * 9}
    whole, outcomes = Path(PACKERS[name](tmp_path / name, members)).read_bytes(), set()
    for position in random.Random(0).sample(range(len(whole)), 60):
        (path := tmp_path / f"{position}.zip").write_bytes(
            whole[:position] + bytes([whole[position] ^ 0x41]) + whole[position + 1 :]
        )
        try:
            assert sorted(contents(str(path)).values()) == sorted(members.values())
            outcomes.add("read")
        except DataError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}


def test_an_archive_that_changes_is_not_read_on(tmp_path):
    refs = listed(zipped(tmp_path / "a.zip", {"a": b"first"}))[0]
    zipped(tmp_path / "a.zip", {"a": b"second"})
    with pytest.raises(TransientError, match=r"a\.zip: changed during the run"):
        storage.read_ref(refs["a"], 100)


@pytest.mark.parametrize("compression", ["gz", "bz2", "xz"])
def test_a_compressed_tar_is_read_from_one_plain_copy(tmp_path, compression):
    members = {"a": b"first", "d/b": b"second"}
    archive = tarred(tmp_path / f"a.tar.{compression}", members, f"w:{compression}")
    with run_settings(run_id=str(tmp_path)):
        assert storage.archive_at(archive).needs_copy
        storage.archive_at(archive).unpack(str(tmp_path / "work/copy"))
        assert contents(archive) == members
    assert [path.name for path in (tmp_path / "work").iterdir()] == ["copy"]


def test_a_compressed_tar_that_is_cut_or_is_a_bomb_leaves_no_copy(tmp_path, monkeypatch):
    monkeypatch.setattr(unpacking, "_BYTES_ALWAYS_ALLOWED", 1000)
    bomb = tarred(tmp_path / "bomb.tgz", {"zeros": bytes(2 << 20)}, "w:gz")
    (cut := tmp_path / "cut.tgz").write_bytes(gzip.compress(Path(tarred(tmp_path / "a.tar", FILES)).read_bytes())[:-4])
    for archive, words in ((bomb, "its member zeros would make it over 200 times"), (str(cut), "is cut short")):
        with pytest.raises(DataError, match=f"{archive}: {words}"):
            storage.archive_at(archive).unpack(str(tmp_path / "work/copy"))
    assert not list((tmp_path / "work").iterdir())
