"""Users' own transforms on `LocalRunner`, with all that passes between stages spilled and cut into many bundles."""

import apache_beam as beam
import pyarrow
import pyarrow.parquet
import pytest
from apache_beam.testing.util import assert_that, equal_to
from apache_beam.transforms import userstate

from beam_pipelines import LocalRunner


@pytest.fixture(autouse=True)
def _little_memory(monkeypatch):
    monkeypatch.setattr("beam_pipelines.runners.local.spill.BYTES_IN_MEMORY", 50)
    monkeypatch.setattr("beam_pipelines.runners.local.engine.buffers.BYTES_A_PORTION", 200)


def summing():
    class Sum(beam.DoFn):
        TOTAL = userstate.CombiningValueStateSpec("total", sum)
        END = userstate.TimerSpec("end", beam.TimeDomain.WATERMARK)

        def process(self, pair, total=beam.DoFn.StateParam(TOTAL), end=beam.DoFn.TimerParam(END)):  # noqa: B008
            total.add(pair[1])
            end.set(100)

        @userstate.on_timer(END)
        def finish(self, key=beam.DoFn.KeyParam, total=beam.DoFn.StateParam(TOTAL)):  # noqa: B008
            yield key, total.read()

    return beam.ParDo(Sum())


@pytest.mark.parametrize("workers", [1, pytest.param(2, marks=pytest.mark.slow)])
def test_joins_side_inputs_windows_state_files_and_metrics_come_out_right(tmp_path, workers):
    pyarrow.parquet.write_table(pyarrow.table({"n": range(30)}), tmp_path / "a.parquet", row_group_size=7)
    (tmp_path / "a.txt").write_text("x\ny\n")
    sums = [(key, sum(range(key, 30, 3))) for key in range(3)]

    def keyed(row):
        beam.metrics.Metrics.counter("own", "rows").inc()
        return beam.window.TimestampedValue((row["n"] % 3, row["n"]), row["n"] + 50 * (row["n"] > 9))

    pipeline = beam.Pipeline(LocalRunner(workers))
    rows = pipeline | beam.Create([str(tmp_path / "a.parquet")]) | beam.io.ReadAllFromParquet()
    pairs = rows | "Cut" >> beam.Reshuffle() | beam.Map(keyed)
    joined = (pairs, pairs | "Negate" >> beam.MapTuple(lambda key, n: (key, -n))) | beam.CoGroupByKey()
    totals = joined | "Add" >> beam.MapTuple(lambda key, both: (key, sum(both[0]), sum(both[1])))
    assert_that(totals, equal_to([(key, total, -total) for key, total in sums]), label="Join")
    assert_that(pairs | summing(), equal_to(sums), label="State")
    sessions = pairs | beam.WindowInto(beam.window.Sessions(10)) | beam.GroupByKey()
    assert_that(sessions | "Count" >> beam.Map(lambda group: len(group[1])), equal_to([4, 6, 3, 7, 3, 7]))
    lines = beam.pvalue.AsList(pipeline | beam.io.ReadFromText(str(tmp_path / "a.txt")))
    by_key = beam.pvalue.AsDict(pairs | beam.CombinePerKey(sum))
    seen = pairs | "Look" >> beam.Map(lambda pair, known, lines: (known[pair[0]], len(lines)), by_key, lines)
    assert_that(seen, equal_to([(total, 2) for _, total in sums] * 10), label="Sides")
    nothing = pairs | beam.Filter(lambda pair: False) | "Empty" >> beam.GroupByKey()
    assert_that(nothing, equal_to([]), label="Nothing")
    (counter,) = pipeline.run().metrics().query(beam.metrics.MetricsFilter().with_namespace("own"))["counters"]
    assert counter.result == 30
