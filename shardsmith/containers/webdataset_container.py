"""The WebDataset container: plain tars with an index each, and a dataset card."""

import base64
import contextlib
import io
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import BinaryIO

from shardsmith import layout
from shardsmith.containers import rows, tar_samples
from shardsmith.containers.columns import CLASS, PICTURE, Row, Type, column_types
from shardsmith.containers.container import Contents, Damage, Record, Salvaged, ShardEntry
from shardsmith.containers.errors import DamagedRecord, RecordTooLarge, room_for_record
from shardsmith.containers.offset_index import IndexedContents, OffsetIndex
from shardsmith.containers.row_container import RowContainer
from shardsmith.containers.tar_samples import BLOCK, END, LAST_EXTENSION, Sample
from shardsmith.labels.features import Features
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import Schema

_SHARD_NAME = re.compile(r"[^/.][^/]*\.tar")
# The columns that are members of their own. A PNG is a `jpg` too: all samples need the same extensions, and decoders
# go by the content.
_EXTENSIONS = {"image": "jpg", "pixels": "pixels", "mask": "mask.png"}
_FIRST_EXTENSIONS = (_EXTENSIONS["image"], _EXTENSIONS["pixels"])
_TO_JSON = json.JSONEncoder(check_circular=False, separators=(",", ":")).encode


class WebDataset(RowContainer):
    name = "webdataset"
    title = "WebDataset"

    @property
    def description(self) -> str:
        return "WebDataset tars, each with an index"

    def shard_name(self, split: str, number: int, count: int) -> str:
        return f"{split}-{number:05d}-of-{count:05d}.tar"

    @staticmethod
    def is_shard_name(name: str) -> bool:
        return bool(_SHARD_NAME.fullmatch(name))

    @staticmethod
    def starts_a_shard(start: bytes) -> bool:
        return tar_samples.member_in(start[:BLOCK]) is not None

    def index_name(self, shard: str) -> str:
        # Hugging Face would take a file in any folder for data of a split, if it began with "train-".
        return f"{layout.INDEX_FOLDER}/{shard.removesuffix('.tar').replace('-', '@', 1)}.offsets"

    @contextlib.contextmanager
    def writing(
        self, file: BinaryIO, schema: Schema, classes: Sequence[LabelClass]
    ) -> Iterator[Callable[[Features], Record]]:
        maker, numbers = rows.RowMaker(schema, classes), itertools.count()
        yield lambda features: _Record(*tar_samples.write_sample(file, next(numbers), _members(maker.row(features))))
        file.write(END)

    def contents(self) -> Contents:
        return IndexedContents()

    def records(self, file: BinaryIO, path: str) -> Iterator[Record]:
        for number in itertools.count():
            if (record := _next_record(file, path, number)) is None:
                return
            yield record

    def salvage(self, file: BinaryIO, path: str) -> Iterator[Salvaged | Damage]:
        for number in itertools.count():
            start = file.tell()
            try:
                if (record := _next_record(file, path, number)) is None:
                    return
            except RecordTooLarge:
                raise
            except DamagedRecord as error:
                headers = tar_samples.headers_from(file, start + BLOCK)
                following = next((offset for offset, extension in headers if extension in _FIRST_EXTENSIONS), None)
                end = file.seek(0, io.SEEK_END) if following is None else file.seek(following)
                yield Damage(f"cannot be read: {error.cause}", end - start)
                if following is None:
                    return
            else:
                yield Salvaged(record, (next(iter(record.members.values())), start + BLOCK))

    def read_index(self, folder: str, shard: ShardEntry) -> OffsetIndex:
        paths = f"{folder}/{shard.path}", f"{folder}/{self.index_name(shard.path)}"
        return OffsetIndex(*paths, shard.examples, shard.bytes - len(END), _record_at)

    def loaded_types(self, schema: Schema) -> dict[str, Type]:
        columns = column_types(schema)
        members = {extension: columns.pop(name) for name, extension in _EXTENSIONS.items() if name in columns}
        if isinstance(objects := columns.get("objects"), dict) and objects.get("mask") == [PICTURE]:
            objects["mask"] = ["string"]
        members |= {"cls": CLASS} if columns.get("label") == CLASS else {"txt": "string"} if "text" in columns else {}
        return members | {LAST_EXTENSION: columns, "__key__": "string", "__url__": "string"}


class _Record(Sample):
    def parse(self) -> tuple[Features, dict[str, str]]:
        try:
            row = _row(self.members)
        except (LookupError, TypeError, AttributeError, RecursionError) as error:
            raise ValueError(f"its members do not hold an example ({error!r})") from None
        return rows.features_of(row)


def _members(row: Row) -> dict[str, bytes]:
    """A row's pictures, the label under the extension that loaders expect for it, and the rest as JSON."""
    members = {
        extension: row.pop(name) if name == "pixels" else row.pop(name)["bytes"]
        for name, extension in _EXTENSIONS.items()
        if name in row
    }
    if isinstance(row.get("label"), int):
        members["cls"] = b"%d" % row["label"]
    if "text" in row:
        members["txt"] = row["text"].encode()
    if "mask" in (objects := row.get("objects", ())):  # Their number varies, so they can be no members.
        objects["mask"] = [base64.b64encode(mask["bytes"]).decode() for mask in objects["mask"]]
    return members | {LAST_EXTENSION: _TO_JSON(row).encode()}


def _row(members: dict[str, bytes]) -> Row:
    row: Row = json.loads(members[LAST_EXTENSION])
    for name, extension in _EXTENSIONS.items():
        if extension in members:
            row[name] = members[extension] if name == "pixels" else rows.picture(members[extension])
    if "mask" in (objects := row.get("objects", ())):
        objects["mask"] = [rows.picture(base64.b64decode(mask)) for mask in objects["mask"]]
    return row


def _next_record(file: BinaryIO, path: str, number: int) -> _Record | None:
    try:
        with room_for_record(path, number):
            sample = tar_samples.read_sample(file)
    except ValueError as error:
        raise DamagedRecord(path, number, str(error)) from None
    return sample and _Record(*sample)


def _record_at(file: BinaryIO, path: str, offset: int, number: int) -> Record:
    file.seek(offset)
    if (record := _next_record(file, path, number)) is None:
        raise DamagedRecord(path, number, "the file ends before it")
    return record
