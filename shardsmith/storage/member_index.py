"""An archive's members by folder and name, in a temporary database, so that memory does not grow with them."""

import itertools
import marshal
import sqlite3
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator
from typing import Any

from shardsmith.errors import TransientError
from shardsmith.storage.member_names import NameDecoder, member_path
from shardsmith.storage.members import ArchiveFormat, Member

# A name, and the fields of `Member` from `size` to `fault`.
Row = tuple[Any, ...]

_ROWS_AT_ONCE = 2_000
_FIELDS = "size, start, length, checksum, method, header, fault"
_SCHEMA = f"""
    PRAGMA journal_mode = OFF;
    CREATE TABLE members (folder, name, {_FIELDS}, PRIMARY KEY (folder, name)) WITHOUT ROWID;
    CREATE TABLE replaced (folder, name, PRIMARY KEY (folder, name)) WITHOUT ROWID;
    CREATE TRIGGER replacing AFTER UPDATE ON members
    WHEN old.checksum IS NULL AND old.start != new.start OR old.checksum != new.checksum
    BEGIN INSERT INTO replaced VALUES (old.folder, old.name) ON CONFLICT DO NOTHING; END;
"""
# Of members with one name the last counts, as it does when they are unpacked.
_ADD = f"""
    INSERT INTO members VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET ({_FIELDS}) = (excluded.{_FIELDS.replace(", ", ", excluded.")})
"""


class MemberIndex:
    """The members of one archive. It is safe in threads."""

    def __init__(self, members: Iterable[Member], file_format: ArchiveFormat, encoding: str, archive: str) -> None:
        self._database, self._lock = sqlite3.connect("", check_same_thread=False), threading.Lock()
        weakref.finalize(self, self._database.close)
        decoder = NameDecoder(encoding, file_format.usual_encoding)

        def key_of(name: str) -> tuple[bytes, bytes]:
            return _key(member_path(name, file_format.separator, archive))

        try:
            self._database.executescript(_SCHEMA)
            for block in _spooled(members, decoder):
                rows: list[Row] = []
                for name, *fields, same_as in block:
                    if same_as is not None:
                        self._database.executemany(_ADD, rows)
                        rows.clear()
                        fields = list(self.find(decoder.decode(same_as).removeprefix("./")) or (name, *fields))[1:]
                    folder, own_name = key_of(name if isinstance(name, str) else decoder.decode(name))
                    if own_name:
                        rows.append((folder, own_name, *fields))
                self._database.executemany(_ADD, rows)
            # Those that hold members themselves.
            self.folders = [_text(row[0]) for row in self._ask("SELECT DISTINCT folder FROM members ORDER BY folder")]
        except sqlite3.OperationalError as error:
            raise TransientError(
                f"{archive}: its list of members cannot be kept in the temporary folder ({error}). "
                "Free some space there, or set TMPDIR."
            ) from None
        self.guessed_name = decoder.guessed

    def find(self, path: str) -> Row | None:
        rows = self._ask(f"SELECT name, {_FIELDS} FROM members WHERE folder = ? AND name = ?", *_key(path))
        return rows[0] if rows else None

    def rows_in(self, folder: str) -> Iterator[list[Row]]:
        """The members of a folder, in blocks and in the order of their names' bytes."""
        question = f"SELECT name, {_FIELDS} FROM members WHERE folder = ? AND name > ? ORDER BY name LIMIT ?"
        after = b""
        while rows := self._ask(question, _stored(folder), after, _ROWS_AT_ONCE):
            after = rows[-1][0]
            yield [(row[0].decode(errors="surrogateescape"), *row[1:]) for row in rows]

    def replaced_in(self, folder: str) -> list[str]:
        """The names that an earlier member had too, with other content."""
        return [_text(row[0]) for row in self._ask("SELECT name FROM replaced WHERE folder = ?", _stored(folder))]

    def _ask(self, question: str, *values: object) -> list[Row]:
        with self._lock:
            return self._database.execute(question, values).fetchall()


def _spooled(members: Iterable[Member], decoder: NameDecoder) -> Iterator[list[Row]]:
    """Gives the members in blocks, once the decoder has seen all their names."""
    members, sizes = iter(members), []
    with tempfile.SpooledTemporaryFile(1 << 20) as spool:
        while block := list(map(tuple, itertools.islice(members, _ROWS_AT_ONCE))):
            for name in (row[0] for row in block if isinstance(row[0], bytes)):
                decoder.see(name)
            sizes.append(spool.write(marshal.dumps(block)))
        spool.seek(0)
        for size in sizes:
            yield marshal.loads(spool.read(size))


def _key(path: str) -> tuple[bytes, bytes]:
    return _stored(path).rpartition(b"/")[::2]


def _stored(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _text(stored: bytes) -> str:
    return stored.decode(errors="surrogateescape")
