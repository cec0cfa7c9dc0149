"""The two operations that all steps are built from: `apply` and `shuffle`."""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam

from shardsmith.errors import explain
from shardsmith.storage import settings
from transforms.job import Job
from transforms.model.entries import Entries
from transforms.model.examples import Batch
from transforms.model.packed import PackedBatch
from transforms.model.plan import Assignment
from transforms.model.receipts import Receipt
from transforms.preflight import SameBuild, marked, require_access
from transforms.runnable import Runnable

PCollection = Any
# What is shuffled: a key, and many packed values. Every runner knows the coders of these two types.
Piece = tuple[int, bytes]


class _BatchCoder(beam.coders.Coder):
    """Pickles the elements that pass between steps."""

    def encode(self, value: object) -> bytes:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def decode(self, encoded: bytes) -> Any:
        return pickle.loads(encoded)

    def estimate_size(self, value: object) -> int:
        # Beam would encode most batches once more, only to measure them.
        return 1


for _element_type in (Entries, Batch, PackedBatch, Assignment, Receipt):
    beam.coders.registry.register_coder(_element_type, _BatchCoder)


class _Apply(beam.DoFn):
    """Calls a plain function on each element, with the job's settings in force and its errors explained."""

    def __init__(self, function: Callable[..., Iterable[Any]], job: Runnable) -> None:
        super().__init__()
        self._build = SameBuild()
        self._function, self._job = function, job

    def __dir__(self) -> list[str]:
        # Beam searches each listed method for state and timers, eight times a step: half of a small job's time.
        return ["process"]

    def default_type_hints(self) -> None:
        # `apply` states the types, and Beam would derive them from `process` again at each look.
        return None

    def process(self, element: Any, *extra: Any) -> Iterator[Any]:
        job = self._job
        settings.CURRENT.set(job.storage_settings)
        try:
            if not job.options.runs_locally:
                require_access(job)
            yield from self._function(element, job, *extra)
        except Exception as error:
            if (explained := explain(error)) is None:
                raise
            raise (explained if job.options.runs_locally else marked(explained)) from error.__cause__


def apply(function: Callable[..., Iterable[Any]], job: Runnable, output_type: Any, *extra: Any) -> beam.PTransform:
    """Calls `function(element, job, *extra)` on each element. Only a user's step may have side inputs among those."""
    label = function.__name__.strip("_").title().replace("_", "")
    step = _Apply(function, job)
    transform = beam.ParDo(step, *extra) if job.options.runs_locally else beam.FlatMap(_sealed(step), *extra)
    return label >> transform.with_output_types(output_type)


def applied_function(transform: beam.PTransform) -> Callable[[Any], Iterable[Any]] | None:
    """What a local `apply` with no further arguments does to an element. None for any other transform."""
    if isinstance(transform, beam.ParDo) and isinstance(transform.fn, _Apply) and not transform.args:
        return transform.fn.process
    return None


def _sealed(step: _Apply) -> Callable[..., Any]:
    """Wraps a step in a function that loads without our package: Spark waits for minutes on a worker that cannot."""
    coder = beam.coders.CloudpickleCoder()
    packed = coder.encode(step)

    def process(element: Any, *extra: Any) -> Any:
        return coder.decode(packed).process(element, *extra)

    return process


def shuffle(label: str, *pieces: PCollection) -> PCollection:
    """Brings the pieces of each key together, as `(key, packed values)`."""
    merged = pieces[0] if len(pieces) == 1 else pieces | f"Merge{label}" >> beam.Flatten()
    return merged | f"Group{label}" >> beam.GroupByKey()


def stable_hash(key: str) -> int:
    """A hash that is the same in every process."""
    return zlib.crc32(key.encode("utf-8", "surrogatepass"))


def partition_of(key: str, job: Job) -> int:
    return stable_hash(key) % job.partitions


def spread(label: str, pipeline: Any, count: int, job: Runnable) -> PCollection:
    """The numbers below `count`, each as the key of a group, so that each can go to another worker."""

    def name_tasks(lane: int, job: Runnable) -> Iterator[Piece]:
        return ((number, b"") for number in range(lane, count, job.width))

    starts = [
        pipeline | f"Start{lane}" >> beam.Create([lane]) | f"Lane{lane}" >> apply(name_tasks, job, Piece)
        for lane in range(job.width)
    ]
    return shuffle(label, *starts)
