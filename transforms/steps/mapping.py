"""Optional steps between the second and the third, which change the examples with a plain function."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import apache_beam as beam

from shardsmith.errors import UsageError
from transforms.job import Job
from transforms.mapping import map_batch
from transforms.model.examples import Batch, Example
from transforms.steps.primitives import PCollection, apply


class FlatMapExamples(beam.PTransform):
    """A step of your own that makes any number of examples of each `Example`, with the accounting kept true.

    Further arguments go to `function`, as with `beam.FlatMap`, and may be side inputs.
    """

    def __init__(self, job: Job, function: Callable[..., Iterable[Example]], *args: Any, **kwargs: Any) -> None:
        super().__init__()
        self._job, self._function, self._args, self._kwargs = job, function, args, kwargs

    def expand(self, batches: PCollection) -> PCollection:
        function, count, keywords = self._function, len(self._args), list(self._kwargs)
        arguments = [*self._args, *self._kwargs.values()]
        runners = [runner.__name__ for runner in type(batches.pipeline.runner).__mro__]
        if "DaskRunner" in runners and any(isinstance(value, beam.pvalue.AsSideInput) for value in arguments):
            raise UsageError(
                f"{type(self).__name__} got a side input, and Beam's Dask runner repeats those. "
                "Pass a plain value, join with CoGroupByKey before FromRows, or choose another runner."
            )

        def map_examples(batch: Batch, job: Job, *values: Any) -> Iterator[Batch]:
            named = dict(zip(keywords, values[count:], strict=True))
            yield map_batch(batch, lambda example: function(example, *values[:count], **named), job.kind)

        return batches | apply(map_examples, self._job, Batch, *arguments)


class MapExamples(FlatMapExamples):
    """A step of your own on each `Example`, with the accounting kept true. Return None to skip an image."""

    def __init__(self, job: Job, function: Callable[..., Example | None], *args: Any, **kwargs: Any) -> None:
        def at_most_one(example: Example, /, *values: Any, **named: Any) -> tuple[Example, ...]:
            return () if (mapped := function(example, *values, **named)) is None else (mapped,)

        super().__init__(job, at_most_one, *args, **kwargs)
