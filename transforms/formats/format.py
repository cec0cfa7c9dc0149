"""What a format is: a way to spot its files in a listing, and a way to read one."""

import codecs
import contextlib
import dataclasses
import io
import itertools
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TextIO

from shardsmith import storage
from transforms.config.settings import FormatSettings
from transforms.formats.byte_ranges import Block, RangedText
from transforms.formats.table import Interpretation, Sample
from transforms.listing.encodings import encoding_of
from transforms.listing.listing import Listing, paths_of
from transforms.listing.name_lists import NameList
from transforms.model import names
from transforms.model.entries import Annotation, FolderRole
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger

_BYTES_A_BLOCK = 1 << 20


class UnreadableFile(Exception):
    """Costs one image where the format has a file an image, and fails the run where it has not."""

    def __init__(self, seen: str, line: int = 0, code: Code = Code.MALFORMED_ANNOTATION) -> None:
        super().__init__(seen, line, code)
        self.seen, self.line, self.code = seen, line, code

    @property
    def cure(self) -> str:
        return self.code.advice.removeprefix("Left out. ")


class Lines(NamedTuple):
    """Whole rows from the middle of a file, as UTF-8."""

    data: bytes
    lines_before: int


class AnnotationFile(NamedTuple):
    """A file for a format to read."""

    # Relative to the source.
    path: str
    ref: storage.FileRef
    role: FolderRole
    settings: FormatSettings
    # From the format's own `Discovery`.
    details: Any
    # What was read ahead.
    content: bytes | None = None
    # Gives a new location that lasts as long as the run, and that every worker can read.
    new_scratch_file: Callable[[], str] | None = None
    # For a part of a large table: the rows that `open_rows` gives.
    lines: Lines | None = None

    @property
    def location(self) -> str:
        return self.ref.location

    @property
    def version(self) -> storage.FileVersion:
        return self.ref.version or storage.file_version(self.location)

    @property
    def own_name(self) -> str:
        return names.without_extension(names.name_of(self.path))

    def read_bytes(self) -> bytes:
        limit = self.settings.file_limit.bytes
        if self.version.size > limit:
            seen = f"is larger than {self.settings.file_limit.as_given}"
            raise UnreadableFile(seen, code=Code.ANNOTATION_TOO_LARGE)
        return storage.read_bytes(self.ref) if self.content is None else self.content

    def read_text(self) -> str:
        data = self.read_bytes()
        with _decoding(encoding := encoding_of([data], self.settings.text_encoding)):
            return data.decode(encoding)

    def blocks(self, size: int = _BYTES_A_BLOCK) -> Iterator[bytes]:
        """What `read_bytes` gives, a block at a time and with no limit."""
        with storage.open_bytes(self.ref) if self.content is None else io.BytesIO(self.content) as file:
            yield from iter(lambda: file.read(size), b"")

    def text_blocks(self) -> Iterator[str]:
        """What `read_text` gives, a block at a time and with no limit."""
        # The encoding is told from as much as `read_text` would see.
        seen_at_once = min(self.version.size, max(self.settings.file_limit.bytes, _BYTES_A_BLOCK))
        encoding = encoding_of(self.blocks(seen_at_once), self.settings.text_encoding)
        first = next(blocks := self.blocks(), b"")
        with _decoding(encoding):
            yield from codecs.iterdecode(itertools.chain([first], blocks), _with_byte_order(encoding, first))

    @contextlib.contextmanager
    def open_text(self) -> Iterator[TextIO]:
        with storage.open_bytes(self.ref) as file:
            encoding = encoding_of(iter(lambda: file.read(_BYTES_A_BLOCK), b""), self.settings.text_encoding)
            file.seek(0)
            with _decoding(encoding), io.TextIOWrapper(file, encoding) as text:
                yield text

    @contextlib.contextmanager
    def open_rows(self, header_line: int = 0) -> Iterator[tuple[TextIO, int]]:
        """The text after the header, or that of the part, and how many lines lie before it."""
        if self.lines:
            yield io.TextIOWrapper(io.BytesIO(self.lines.data), "utf-8"), self.lines.lines_before
            return
        with self.open_text() as text:
            for _ in range(header_line):
                text.readline()
            yield text, header_line


def listed_file(listing: Listing, path: str, settings: FormatSettings, details: Any = None) -> AnnotationFile:
    """For the launcher, which reads a file before its place is known."""
    return AnnotationFile(path, listing.ref(path), FolderRole(), settings, details)


def _with_byte_order(encoding: str, start: bytes) -> str:
    """Python decodes UTF-16 and UTF-32 that have no byte order mark as little-endian, but refuses to in blocks."""
    name = codecs.lookup(encoding).name
    has_mark = start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE))
    return f"{name}-le" if name in ("utf-16", "utf-32") and not has_mark else encoding


@contextlib.contextmanager
def _decoding(encoding: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        seen = f"is not {encoding.removesuffix('-sig').upper()} text"
        raise UnreadableFile(seen, code=Code.WRONG_ENCODING) from None


@dataclass(frozen=True)
class Discovery:
    """The files of a listing that one format recognises, with what it learnt on the way."""

    # The names of the annotation files, by folder.
    files: dict[str, NameList]
    # What the reader needs to know, by folder, or by path for a table.
    details: dict[str, Any] = field(default_factory=dict)
    # Split lists and image folders that the format itself names, each with its split.
    declared_lists: tuple[tuple[str, str], ...] = ()
    declared_folders: tuple[tuple[str, str], ...] = ()
    notes: tuple[Finding, ...] = ()
    # Picture files that are labels and no images, by folder.
    masks: dict[str, NameList] = field(default_factory=dict)
    # For a format whose files may hold any number of images: here each is named after its one image.
    one_file_an_image: bool = False
    # Other files that were read, such as the one that names the classes.
    side_files: tuple[str, ...] = ()
    # For labels from paths: the class of each folder, and the folders whose labels may be none.
    classes: dict[str, str] = field(default_factory=dict)
    doubtful: frozenset[str] = frozenset()
    # Why the files cannot be read as the options stand, or why labels from paths are surely none, with the cure.
    refusal: str = ""
    # For files that hold their images, by path: about how many images, and how many bytes.
    contents: dict[str, tuple[int, int]] = field(default_factory=dict)
    # The folders whose files may hold copies of images that are absent.
    may_hold_images: tuple[str, ...] = ()

    @property
    def count(self) -> int:
        return sum(map(len, self.files.values()))

    def paths(self) -> Iterator[str]:
        return paths_of(self.files)

    def details_of(self, path: str) -> Any:
        return self.details.get(path, self.details.get(names.folder_of(path)))

    def without(self, paths: Collection[str]) -> "Discovery":
        unwanted = set(paths)
        kept = {
            folder: NameList(files.spool, (name for name in files if names.join(folder, name) not in unwanted))
            for folder, files in self.files.items()
        }
        return dataclasses.replace(self, files={folder: files for folder, files in kept.items() if files})

    def only_in(self, folders: Collection[str]) -> "Discovery":
        return dataclasses.replace(
            self,
            files={folder: files for folder, files in self.files.items() if folder in folders},
            classes={folder: name for folder, name in self.classes.items() if folder in folders},
        )


class Divider(NamedTuple):
    """How a format's large files are read in parts: a function for each round of `large_tables.py`.

    The context is the format's own. Any but `join` may raise `Indivisible` or `UnreadableFile`.
    """

    # A pattern of bytes, after which a block may start.
    separator: bytes
    # From the offset of the text to that of the first block, and the context.
    begin: Callable[[AnnotationFile, RangedText, int, Ledger], tuple[int, Any]]
    # From the context and a block's bytes to `Block.seen`.
    scan: Callable[[Any, bytes], Any]
    # To the context from here on, and a task for each part.
    plan: Callable[[AnnotationFile, Any, RangedText, list[Block]], tuple[Any, Sequence[Any]]]
    # From a task, its number and the count of all to what each partition gets. That of its own number gets something.
    parse: Callable[[AnnotationFile, Any, RangedText, Any, int, int, Ledger], Mapping[int, Any]]
    # From a partition's number and what it got, in the order of the parts.
    join: Callable[[AnnotationFile, Any, int, Sequence[Any], Ledger], Iterable[Annotation]]


@dataclass(frozen=True)
class Format:
    """One file format of annotations. docs/architecture.md shows how to add one."""

    name: str
    title: str
    extensions: tuple[str, ...]
    # The last argument is the file that the user named, if that is a descriptor such as data.yaml, or holds images.
    discover: Callable[[Listing, FormatSettings, str], Discovery]
    read: Callable[[AnnotationFile, Ledger], Iterable[Annotation]]
    one_file_an_image: bool = False
    # For such a format: each file is read whole, so it is worth fetching early.
    reads_ahead: bool = False
    # For such a format: the image of a file that cannot be read.
    image_of: Callable[[AnnotationFile], str] = operator.attrgetter("own_name")
    unlabelled_are_negatives: bool = False
    # Where nothing else is found beside images, files with its extensions were surely meant as annotations.
    claims_any_file: bool = False
    # The images' own paths are the labels. That always finds something, so it is tried only as a last resort.
    reads_paths: bool = False
    # For such a format: it may label the images that a table leaves out.
    adds_to_tables: bool = False
    # Its files hold the images too. Beside loose images, they are read only if nothing else labels those.
    holds_images: bool = False
    # For tables: what one holds, told from a sample of its rows and the classes that are known. None for no labels.
    interpret: Callable[[Sample, FormatSettings, Collection[str]], Interpretation | None] | None = None
    # Adds to the details of the files that were chosen what only all of them together can tell.
    settle: Callable[[Discovery, Listing, FormatSettings], Discovery] | None = None
    # It is read only when it is named, or where nothing sound is found without it. Beside other labels it gets a note
    # and affects no split. No other format sees the files that it finds, so its `discover` must be sure of them.
    in_reserve: bool = False
    # For a format that is no table: the roles that `--column` may name a field for. Its `discover` checks the names.
    column_roles: frozenset[str] = frozenset()
    # Lets several workers read one large file. They must give what `read` gives.
    divider: Divider | None = None
    # The names of the images that a file annotates, where those cost less than `read`. Raises `UnreadableFile`.
    list_images: Callable[[AnnotationFile], Iterable[str]] | None = None

    def images_in(self, file: AnnotationFile) -> Iterable[str]:
        """The images that a file annotates, as it names them. Raises `UnreadableFile`."""
        return self.list_images(file) if self.list_images else (entry.image for entry in self.read(file, Ledger()))

    def reading(self, discovery: Discovery) -> "Reading":
        """The reading of the files that its `discover` found."""
        return Reading(
            dataclasses.replace(self, one_file_an_image=True) if discovery.one_file_an_image else self, discovery
        )

    def takes(self, roles: Collection[str]) -> bool:
        """Whether `--column` was passed, and only for its `column_roles`."""
        return bool(roles) and self.column_roles.issuperset(roles)


class Reading(NamedTuple):
    """The files of a source that are read in one format."""

    format: Format
    discovery: Discovery
    # They label only images that have no other annotation.
    is_fallback: bool = False
