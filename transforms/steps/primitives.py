"""The few shapes that all steps are built from."""

import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.internal import pickler

from shardsmith.errors import explain
from shardsmith.storage import settings
from transforms.job import Job
from transforms.model.entries import Entries
from transforms.model.examples import Batch
from transforms.model.plan import Assignment
from transforms.model.receipts import Receipt
from transforms.preflight import SameBuild, marked, require_access

PCollection = Any
# What is shuffled: a key, and many packed values. Every runner knows the coders of these two types.
Piece = tuple[int, bytes]


class _BatchCoder(beam.coders.Coder):
    def encode(self, value: object) -> bytes:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)

    def decode(self, encoded: bytes) -> Any:
        return pickle.loads(encoded)

    def estimate_size(self, value: object) -> int:
        # Beam would encode most batches once more, only to measure them.
        return 1


for _element_type in (Entries, Batch, Assignment, Receipt):
    beam.coders.registry.register_coder(_element_type, _BatchCoder)


class _Apply(beam.DoFn):
    def __init__(self, function: Callable[[Any, Job], Iterable[Any]], job: Job) -> None:
        super().__init__()
        self._build = SameBuild()
        self._function, self._job = function, job

    def process(self, element: Any) -> Iterator[Any]:
        job = self._job
        settings.CURRENT.set(job.storage_settings)
        try:
            if not job.options.runs_locally:
                require_access(job)
            yield from self._function(element, job)
        except Exception as error:
            if (explained := explain(error)) is None:
                raise
            raise (explained if job.options.runs_locally else marked(explained)) from error.__cause__


def apply(function: Callable[[Any, Job], Iterable[Any]], job: Job, output_type: Any) -> beam.PTransform:
    """Calls `function(element, job)` on each element."""
    label = function.__name__.strip("_").title().replace("_", "")
    step = _Apply(function, job)
    transform = beam.ParDo(step) if job.options.runs_locally else beam.FlatMap(_sealed(step))
    return label >> transform.with_output_types(output_type)


def _sealed(step: _Apply) -> Callable[[Any], Any]:
    """A worker loads this without our package. Spark waits for minutes on one that cannot load its steps."""
    packed = pickler.dumps(step)

    def process(element: Any) -> Any:
        from apache_beam.internal import pickler

        return pickler.loads(packed).process(element)

    return process


def shuffle(label: str, *pieces: PCollection) -> PCollection:
    """Brings the pieces of each key together, as `(key, packed values)`."""
    merged = pieces[0] if len(pieces) == 1 else pieces | f"Merge{label}" >> beam.Flatten()
    return merged | f"Group{label}" >> beam.GroupByKey()


def partition_of(key: str, job: Job) -> int:
    return zlib.crc32(key.encode("utf-8", "surrogatepass")) % job.partitions
