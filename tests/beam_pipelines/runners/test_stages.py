import pickle

import apache_beam as beam
import pytest

from beam_pipelines.runners.local import stages
from transforms import open_job
from transforms.steps.primitives import Piece, apply, shuffle


@pytest.fixture
def job(source):
    source.pair("a")
    with open_job("detection", source) as job:
        yield job


def pieces(count, job):
    return ((number % 2, b"%d" % number) for number in range(count))


def test_a_task_sends_its_output_as_it_comes_to_each_shuffle_that_reads_it(job, monkeypatch):
    monkeypatch.setattr(stages, "_BYTES_A_MESSAGE", 3)
    made = (pipeline := beam.Pipeline(beam.runners.PipelineRunner())) | beam.Create([3]) | apply(pieces, job, Piece)
    shuffle("Once", made)
    shuffle("Twice", made, made)
    first, *groups = stages.stages_of(pipeline)
    sent = []
    sent.append(first.run(0, b"", sent.append))
    values = {}
    for outputs in sent:
        for target, data in outputs.items():
            values[target] = values.get(target, b"") + b"".join(pickle.loads(data))
    assert (len(groups), len(sent), values) == (2, 3, {(1, 0): b"02", (1, 1): b"1", (2, 0): b"0022", (2, 1): b"11"})


def test_any_other_transform_is_refused_by_name():
    (pipeline := beam.Pipeline(beam.runners.PipelineRunner())) | beam.Create([1]) | "Mine" >> beam.Map(abs)
    with pytest.raises(TypeError, match="Mine is not a Create"):
        stages.stages_of(pipeline)
