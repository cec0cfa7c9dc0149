"""One record of a source, and what a kind's reader of labels makes of it."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from shardsmith.containers.container import Container, ShardEntry
from shardsmith.labels.features import TypedFeatures
from shardsmith.labels.label_map import LabelClass
from shardsmith.statistics import Statistics
from shardsmith.storage import FileRef
from transforms.config.settings import FormatSettings
from transforms.formats.records.parquet.rows import OBJECTS, TableReading
from transforms.model.findings import Code, Finding
from transforms.model.source import FileGroup

Classes = tuple[LabelClass, ...]


class SourceDataset(NamedTuple):
    """What is known of some record files of one folder, from its manifest or from a label map beside them."""

    folder: str
    container: Container
    # For text, the characters. Empty where nothing names them.
    classes: Classes = ()
    # The rest is from the manifest, and empty for another tool's files.
    kind: str = ""
    layout: str = ""
    parameters: Mapping[str, Any] = {}
    # For another tool's Parquet files.
    table: TableReading | None = None


class RecordFile(NamedTuple):
    """What the reader is told of one file."""

    dataset: SourceDataset
    # Empty where nothing names one.
    split: str = ""
    entry: ShardEntry | None = None
    # The shards that the manifest lists and the folder lacks. One file of the dataset reports them.
    missing: tuple[ShardEntry, ...] = ()


class SourceRecord:
    """A record's features. It remembers which keys were asked for, so that the rest can be reported."""

    def __init__(
        self,
        stored: TypedFeatures,
        path: str,
        dataset: SourceDataset,
        class_names: dict[int, str],
        include: tuple[str, ...] = (),
        counts: Statistics | None = None,
    ) -> None:
        self._stored, self._asked = stored, set[str]()
        # The file's path and the record's number, as in `train.record[12]`.
        self.path = path
        self.dataset, self.class_names = dataset, class_names
        # The shapes that are asked for, and where the others are counted.
        self.include, self.counts = include, counts or Statistics()
        self.findings: list[Finding] = []
        # What is said once of the whole file.
        self.file_notes: dict[Code, str] = {}
        # The ids that it gives its classes, with their names.
        self.classes: set[tuple[int, str]] = set()

    @property
    def keys(self) -> list[str]:
        return sorted(self._stored.features)

    def has_any(self, keys: tuple[str, ...]) -> bool:
        return not self._stored.features.keys().isdisjoint(keys)

    def strings(self, *keys: str) -> list[bytes]:
        """The values of the first of these keys that holds any, as the other types' methods give too."""
        return self._values(keys, "bytes")

    def integers(self, *keys: str) -> list[int]:
        return self._values(keys, "int64")

    def numbers(self, *keys: str) -> list[float]:
        return self._values(keys, "float", "int64")

    def objects(self, *keys: str) -> list[dict[str, Any]]:
        return self._values(keys, OBJECTS)

    def texts(self, *keys: str) -> list[str]:
        """Bytes that are not UTF-8 become surrogates, which the rules for labels reject."""
        return [value.decode(errors="surrogateescape") for value in self.strings(*keys)]

    def pass_over(self, *keys: str) -> None:
        """Says that nothing is lost with these keys."""
        self._asked.update(keys)

    def note(self, code: Code, seen: str) -> None:
        self.findings.append(Finding(code, self.path, seen))

    def unread_keys(self) -> list[str]:
        """Those with a value other than nothing or 0."""
        return [key for key, values in self._stored.features.items() if key not in self._asked and any(values)]

    def _values(self, keys: tuple[str, ...], *types: str) -> list[Any]:
        features, stored_types = self._stored.features, self._stored.types
        fitting = [key for key in keys if stored_types.get(key) in types]
        values: list[Any] = next((features[key] for key in fitting if features[key]), [])
        # A second key with other values is a second label, which is not read.
        self._asked.update(key for key in fitting if features[key] == values)
        return values


class RecordLabel(NamedTuple):
    """A record's label, as the kind's own type. None where it has none, or has a reject among its findings."""

    label: Any = None
    boxes: int = 0


class PictureLabel(NamedTuple):
    """A label that is a picture, and so travels as a reference to its bytes."""

    data: bytes
    with_file: Callable[[FileRef], Any]


class ClassFiles(NamedTuple):
    """The files that say what the ids of another tool's records stand for."""

    # A regular expression for the names of those that lie beside records.
    name: str
    # Raises `UsageError` for a file that is none.
    read: Callable[[str], Classes]
    # The classes of the flag that names such a file.
    given: Callable[[FormatSettings], Classes] = lambda settings: ()


class LabelReader(NamedTuple):
    """How labels are taken from records."""

    # The kinds whose datasets have these labels.
    kinds: tuple[str, ...]
    # What the labels are called, for a message about records that have none.
    noun: str
    # Any of these keys shows that a record has such a label.
    keys: tuple[str, ...]
    read: Callable[[SourceRecord], RecordLabel | PictureLabel]
    class_files: ClassFiles
    # A record with no label, in a file of labelled ones, shows nothing to label.
    has_negatives: bool = False


def datasets_in(groups: Iterable[FileGroup]) -> dict[str, SourceDataset]:
    """The datasets of a source's record files by folder, in the order of the sources."""
    files = (group.details for group in groups if isinstance(group.details, RecordFile))
    return {file.dataset.folder: file.dataset for file in files}
