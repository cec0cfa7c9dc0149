"""Everything that the steps of one run must know. It is small, as each step carries a copy."""

import functools
import importlib
import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from shardsmith.storage.settings import Settings as StorageSettings
from transforms.config.options import Options, option_names
from transforms.config.settings import Settings
from transforms.formats.reading import SourceReader
from transforms.growth.contradictions import recorded_options, recorded_shrinking
from transforms.kinds.classes import GivenClasses
from transforms.kinds.kind import Kind
from transforms.model.source import Source
from transforms.pairing.homes import Homes
from transforms.publishing.publication import Publication
from transforms.workdir.work_folder import WorkFolder
from transforms.writing.destination import Destination

_IMAGES_A_PARTITION = 2_500
# Above this many images, chunks and partitions grow, up to the factor that a worker's memory allows.
_IMAGES_AT_PLAIN_SIZE, _LARGEST_GROWTH = 200_000, 4
_BYTES_A_TASK = 100_000_000
# Some runners make a job only as wide as its start.
CLUSTER_WIDTH = 8


@dataclass(frozen=True)
class Job:
    """One run, as its steps see it. They hand each rule only the parts that it needs."""

    kind: Kind
    source: Source
    options: Options
    label_map: GivenClasses | None
    # The dataset folder, or None where the run publishes no dataset.
    output: str | None
    work: WorkFolder
    writes_shards: bool
    chunks: int
    annotation_files: int
    # From a sample. It decides whether workers are worth starting, and never affects the output.
    estimated_bytes: int
    # With no image to look at, takes the annotations' word for their names.
    trusts_names: bool = False
    storage_settings: StorageSettings = field(default_factory=StorageSettings)
    # The separate starts of the pipeline, where its runner was looked at.
    lanes: int | None = None
    # Of the names and versions of all the source's files. Empty where the launcher did not take them.
    source_digest: str = ""
    # With --incremental, there is a dataset to bring up to date.
    grows: bool = False
    # Its steps leave the examples in the work folder. See `growth.additions`.
    saves_pairs: bool = False
    # The pipeline is the user's, so its examples are checked once more before they go to shards.
    may_have_own_steps: bool = False
    # Where the relative paths of rows start. None for a job that has a source.
    row_folder: str | None = None
    # Where very many folders have images of one name.
    homes: Homes | None = None
    # Every image lies inside a record, and none is paired by its stem.
    has_only_records: bool = False
    # How many files are read in parts.
    large_tables: int = 0

    @property
    def name(self) -> str:
        """What a cluster calls the job, unless the user names it."""
        return f"shardsmith-{self.kind.name}-{self.work.run_id}"

    @property
    def settings(self) -> Settings:
        return self.options.settings

    @property
    def reader(self) -> SourceReader:
        new_scratch_file = functools.partial(self.work.new_file, "scratch")
        return SourceReader(self.kind.search.formats, self.source.roots, self.settings.formats, new_scratch_file)

    @property
    def destination(self) -> Destination:
        return Destination(self.work, self.output, self.writes_shards, self.settings.shards, self.options.workers)

    @property
    def publication(self) -> Publication:
        taken = frozenset(option_names(self.kind.name))
        recorded = recorded_options(self.settings) | recorded_shrinking(self.kind)
        return Publication(self.kind, self.source, self.destination, self.settings, taken, recorded)

    @property
    def settles_splits(self) -> bool:
        """Whether an image's split, or a finding about it, depends on the other images."""
        splits = self.settings.splits
        return splits.stratifies or splits.finds_near_duplicates or (self.grows and splits.group_pattern is not None)

    @property
    def images(self) -> int:
        """About how many images the shuffles move."""
        return max(self.source.image_count, self.annotation_files, 1)

    @property
    def batch_growth(self) -> float:
        """The factor on the sizes of chunks and partitions, which keeps the pieces that go between them as large."""
        return min(max(math.sqrt(self.source.image_count / _IMAGES_AT_PLAIN_SIZE), 1), _LARGEST_GROWTH)

    @functools.cached_property
    def partitions(self) -> int:
        """The number of keys that a shuffle spreads the images over."""
        return 2 * math.ceil(self.images / (2 * _IMAGES_A_PARTITION * self.batch_growth))

    @property
    def width(self) -> int:
        """The number of `Create` transforms that start the pipeline."""
        return self.lanes or (1 if self.options.runs_locally else CLUSTER_WIDTH)

    @property
    def most_tasks(self) -> int:
        """Roughly, how many tasks a step can have. More parallelism than that only costs."""
        shard_bytes = self.settings.shards.size or _BYTES_A_TASK
        return max(CLUSTER_WIDTH, self.chunks, 3 * (self.options.shards or 0), self.estimated_bytes // shard_bytes)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "open_job":  # It was released in this module.
            return importlib.import_module("transforms.opening").open_job
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
