"""Cuts a graph of our steps into stages at its shuffles, and runs a stage's tasks, with only Beam's public API."""

import io
import pickle
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import apache_beam as beam

from transforms.steps.primitives import applied_function

# By the number of the stage that reads them, and by key: pickled lists of values, one after another.
Outputs = dict[tuple[int, int], bytes]

_BYTES_A_MESSAGE = 4 << 20


@dataclass
class _Collection:
    """Where the elements of a PCollection go: through further steps, and into the shuffles of later stages."""

    steps: list[tuple[Callable[[Any], Iterable[Any]], "_Collection"]] = field(default_factory=list)
    shuffles: list[int] = field(default_factory=list)


@dataclass
class Stage:
    """A Create or a GroupByKey, with all steps up to the next shuffles."""

    start: _Collection
    created: tuple[Any, ...] | None = None

    def run(self, key: int, shuffled: bytes, send: Callable[[Outputs], None]) -> Outputs:
        """Runs the steps on one key's values, or on all that are created. Gives the outputs that it has not sent."""
        held: defaultdict[tuple[int, int], list[bytes]] = defaultdict(list)
        size = 0
        for element in [(key, _values(shuffled))] if self.created is None else self.created:
            for stage, (target, value) in _pieces(element, self.start):
                held[stage, target].append(value)
                if (size := size + len(value)) > _BYTES_A_MESSAGE:
                    send(_taken(held))
                    size = 0
        return _taken(held)


def stages_of(pipeline: Any) -> list[Stage]:
    """The stages, each after all that feed it."""
    pipeline.visit(visitor := _Fusing())
    return visitor.stages


class _Fusing(beam.pipeline.PipelineVisitor):
    """Collects the stages. Beam visits a transform after those that make its inputs."""

    def __init__(self) -> None:
        self.stages: list[Stage] = []
        self._collections: dict[Any, _Collection] = {}
        self._create: Any = None

    def enter_composite_transform(self, node: Any) -> None:
        if isinstance(node.transform, beam.Create):
            self._create = node
            self.stages.append(Stage(self._output(node), tuple(node.transform.values)))

    def leave_composite_transform(self, node: Any) -> None:
        if node is self._create:
            self._create = None

    def visit_transform(self, node: Any) -> None:
        if self._create:
            return
        inputs, output = [self._collections[source] for source in node.inputs], self._output(node)
        if isinstance(node.transform, beam.GroupByKey):
            inputs[0].shuffles.append(len(self.stages))
            self.stages.append(Stage(output))
            return
        function = _alone if isinstance(node.transform, beam.Flatten) else applied_function(node.transform)
        if function is None:
            raise TypeError(f"{node.full_label} is not a Create, an apply, a Flatten or a GroupByKey.")
        for collection in inputs:
            collection.steps.append((function, output))

    def _output(self, node: Any) -> _Collection:
        (output,) = node.outputs.values()
        return self._collections.setdefault(output, _Collection())


def _alone(element: Any) -> tuple[Any]:
    return (element,)


def _pieces(element: Any, collection: _Collection) -> Iterator[tuple[int, Any]]:
    for stage in collection.shuffles:
        yield stage, element
    for function, output in collection.steps:
        for result in function(element):
            yield from _pieces(result, output)


def _values(shuffled: bytes) -> list[bytes]:
    values, stream = [], io.BytesIO(shuffled)
    while stream.tell() < len(shuffled):
        values += pickle.load(stream)
    return values


def _taken(held: dict[tuple[int, int], list[bytes]]) -> Outputs:
    outputs = {target: pickle.dumps(values, pickle.HIGHEST_PROTOCOL) for target, values in held.items()}
    held.clear()
    return outputs
