import apache_beam as beam
import pytest

from beam_pipelines import LocalRunner, pipelines, read_summary
from transforms import GroupByImage, ReadAnnotations, RequirePassed, WriteDataset, open_job


def test_failed_data_ends_a_pipeline_normally_with_its_counts_as_metrics(source):
    source.pair("a")
    source.pair("b")
    source.write("b.jpg", b"")
    with open_job("detection", source, output=source.output) as job:
        pipelines.convert(pipeline := beam.Pipeline(LocalRunner(1)), job)
        counters = pipeline.run().metrics().query(beam.metrics.MetricsFilter().with_namespace("shardsmith"))["counters"]
        assert not read_summary(job).ok
    counts = {counter.key.metric.name: counter.result for counter in counters}
    assert (counts["images_found"], counts["images_rejected"], counts["reject_not_an_image"]) == (2, 1, 1)


def test_a_pipeline_that_opts_in_fails_with_the_reason_and_only_for_failed_data(source):
    def run(job):
        with beam.Pipeline(LocalRunner(1)) as pipeline:
            pipeline | ReadAnnotations(job) | GroupByImage(job) | WriteDataset(job) | RequirePassed(job)

    source.pair("a")
    with open_job("detection", source, output=source.output) as job:
        run(job)
        assert read_summary(job).ok
    source.write("a.jpg", b"")
    with open_job("detection", source, output=source.output) as job:
        with pytest.raises(Exception, match=r"a\.jpg: is empty"):
            run(job)
        assert read_summary(job).images.rejected == 1
