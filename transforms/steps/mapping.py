"""Optional steps between the second and the third, which change the examples with a plain function."""

from collections.abc import Callable, Iterable, Iterator

import apache_beam as beam

from transforms.job import Job
from transforms.mapping import map_batch
from transforms.model.examples import Batch, Example
from transforms.steps.primitives import PCollection, apply


class FlatMapExamples(beam.PTransform):
    """A step of your own that makes any number of examples of each `Example`, with the accounting kept true."""

    def __init__(self, job: Job, function: Callable[[Example], Iterable[Example]]) -> None:
        super().__init__()
        self._job, self._function = job, function

    def expand(self, batches: PCollection) -> PCollection:
        function = self._function

        def map_examples(batch: Batch, job: Job) -> Iterator[Batch]:
            yield map_batch(batch, function, job.kind)

        return batches | apply(map_examples, self._job, Batch)


class MapExamples(FlatMapExamples):
    """A step of your own on each `Example`, with the accounting kept true. Return None to skip an image."""

    def __init__(self, job: Job, function: Callable[[Example], Example | None]) -> None:
        super().__init__(job, lambda example: () if (mapped := function(example)) is None else (mapped,))
