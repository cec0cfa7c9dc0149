"""An unchanged rerun needs no pipeline."""

import dataclasses

from beam_pipelines import api
from tests.datasets import CSV_HEADER, DOG, voc


def test_a_rerun_runs_no_pipeline_until_the_source_the_call_or_the_output_differs(forty, monkeypatch):
    runs, run = [], api.run
    monkeypatch.setattr(api, "run", lambda *arguments: (runs.append(1), run(*arguments))[1])
    first, again = forty.convert(shards=2).summary, forty.convert(shards=2, workers=2).summary
    assert (len(runs), again) == (1, dataclasses.replace(first, shards_kept=2, workers=0))
    changes = [
        lambda: forty.write("00.xml", voc("00.jpg", [DOG])),
        lambda: (forty / "01.xml").rename(forty / "01.XML"),
        lambda: (forty.output / "label_map.pbtxt").write_text(""),
        lambda: (forty.output / "index/train-00000-of-00002.tfrecord.tfindex").unlink(),
        lambda: (forty.output / ".shardsmith/last-run.json").write_text(""),
    ]
    for count, change in enumerate(changes, 2):
        change()
        assert forty.convert(shards=2).images == forty.convert(shards=2).images
        assert len(runs) == count
    assert forty.convert(shards=2, rename=["dog=cat"]).classes == {"cat": 1}


def test_a_rerun_sees_an_edit_of_a_hidden_table_that_is_named(source):
    source.image("a.jpg")
    for name in ("cat", "dog"):
        source.write(".boxes.csv", f"{CSV_HEADER}a.jpg,100,50,{name},1,1,9,9")
        assert source.convert(".boxes.csv").classes == {name: 1}
