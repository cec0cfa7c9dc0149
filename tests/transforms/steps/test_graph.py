import random

import apache_beam as beam
import pytest
from apache_beam.portability import common_urns

import shardsmith
from beam_pipelines import LocalRunner, Options, pipelines, read_summary
from shardsmith.storage import local
from tests.datasets import CAT, CAT_OUT, DOG, Result, dataset_bytes
from transforms import AssignShards, GroupByImage, MapExamples, PublishDataset, ReadAnnotations, WriteShards, open_job
from transforms.steps import primitives


def run_with(step, source, workers=1):
    with open_job("detection", source, output=source.output) as job:
        with beam.Pipeline(LocalRunner(workers)) as pipeline:
            examples = pipeline | ReadAnnotations(job) | GroupByImage(job)
            step(examples, job) | AssignShards(job) | WriteShards(job) | PublishDataset(job)
        return Result(read_summary(job), source.output)


@pytest.mark.parametrize("options", [Options(), Options(near_duplicates=True)])
def test_the_graph_has_one_leaf_and_only_what_every_runner_supports(source, options):
    source.pair("a")
    with open_job("detection", source, output=source.output, options=options) as job:
        pipelines.convert(pipeline := beam.Pipeline(LocalRunner()), job)
    leaves = [step for step in pipeline.to_runner_api().components.transforms.values() if not step.subtransforms]
    steps = [step for step in leaves if set(step.inputs.values()) != set(step.outputs.values())]
    allowed = (
        common_urns.primitives.IMPULSE,
        common_urns.primitives.PAR_DO,
        common_urns.primitives.GROUP_BY_KEY,
        common_urns.primitives.FLATTEN,
    )
    assert {step.spec.urn for step in steps} == {primitive.urn for primitive in allowed}
    assert all(len(step.outputs) == 1 for step in steps)
    assert all(len(step.inputs) <= 1 for step in steps if step.spec.urn != common_urns.primitives.FLATTEN.urn)
    consumed = {name for step in steps for name in step.inputs.values()}
    assert [step.unique_name for step in steps if not consumed >= set(step.outputs.values())] == [
        "PublishDataset/Conclude"
    ]


def test_image_bytes_are_read_once_and_never_shuffled(source, monkeypatch):
    for stem in ("train/a", "val/b"):
        source.write(f"{stem}.jpg", source.pair(stem) + random.Random(0).randbytes(1_000_000))
    shuffled, opened = [], []
    process, read = primitives._Apply.process, local.Fetch.result

    def watching(self, element):
        for output in process(self, element):
            shuffled.extend([len(output[1])] if isinstance(output, tuple) else [])
            yield output

    monkeypatch.setattr(primitives._Apply, "process", watching)
    monkeypatch.setattr(local.Fetch, "result", lambda fetch: (opened.append(fetch._path), read(fetch))[1])
    source.convert()
    assert 0 < sum(shuffled) < 50_000
    assert sorted(path for path in opened if path.endswith(".jpg")) == [
        str(source / "train/a.jpg"),
        str(source / "val/b.jpg"),
    ]


def test_a_wide_start_gives_the_same_bytes(source, monkeypatch):
    for number in range(9):
        source.pair(str(number))
    narrow = dataset_bytes(source.convert(shards=2).output)
    monkeypatch.setattr("transforms.job.Job.width", 3)
    monkeypatch.setattr("transforms.discovery.chunks._FILES_A_CHUNK", 2)
    monkeypatch.setattr("transforms.job._IMAGES_A_PARTITION", 2)
    assert dataset_bytes(source.convert(shards=2, force=True).output) == narrow


@pytest.mark.parametrize("workers", [1, 2])
def test_a_step_of_ones_own_keeps_the_accounting_true(source, workers):
    source.pair("a", [CAT, DOG])
    source.pair("blurred", [CAT])

    def only_cats(example):
        drawings = tuple(d._replace(boxes=tuple(box for box in d.boxes if box.name == "cat")) for d in example.label)
        return None if example.name == "blurred.jpg" else example._replace(label=drawings)

    result = run_with(lambda examples, job: examples | MapExamples(job, only_cats), source, workers)
    assert (result.boxes, result.images, result.box_counts) == ({"a.jpg": [CAT_OUT]}, (2, 1, 0, 1), (3, 1, 0, 2))


def test_a_step_that_loses_examples_publishes_nothing(source):
    source.pair("a")
    source.pair("b")
    lose_one = beam.Map(lambda batch: type(batch)(batch.examples[1:], batch.ledger))
    with pytest.raises(shardsmith.ShardsmithError, match="counts do not add up"):
        run_with(lambda examples, job: examples | lose_one, source)
    assert dataset_bytes(source.output) == {}


def test_a_pipeline_that_loses_everything_still_gets_a_verdict(source):
    source.pair("a")
    result = run_with(lambda examples, job: examples | beam.Filter(lambda batch: False), source)
    assert "No example is left" in result.summary.error
