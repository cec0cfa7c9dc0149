"""--limit: a seeded sample of each split."""

import pytest

from shardsmith import UsageError
from shardsmith.storage import local
from tests.datasets import CAT, Folder, dataset_bytes, pictures, voc
from tests.transforms.sharding.test_planning import MB, example, packed, plan_of, shard_of
from transforms.config.options import Options
from transforms.kinds.detection.kind import Detection
from transforms.model.examples import Batch
from transforms.model.ledger import Ledger
from transforms.sharding import assigning

EXAMPLES = [example(str(n), splits=("train",) if n < 90 else ("val",), size=60 * MB) for n in range(94)]


def sample(examples, batches=1, seed=0, **options):
    """The plan, the splits of each example that is taken, and the images and boxes that are skipped."""
    plan, _ = plan_of(*(Batch(examples[start::batches]) for start in range(batches)), seed=seed, **options)
    ledger = Ledger()
    taken = shard_of(assigning.sampled(packed(examples, seed), plan, Detection.of(Options().settings), ledger)).examples
    skipped = tuple(ledger.counts[unit]["skipped"] for unit in ("images", "boxes"))
    return plan, {entry.name: entry.splits for entry in taken}, skipped


def test_each_split_gives_the_limit_or_all_that_it_has_and_its_shards_fit_the_sample():
    plan, taken, skipped = sample(EXAMPLES, limit=5)
    assert sorted(taken.values()) == [("train",)] * 5 + [("val",)] * 4
    assert (plan.examples, plan.shard_counts, skipped) == (9, {"train": 3, "val": 3}, (85, 85))


def test_the_sample_depends_on_the_seed_and_not_on_the_batches_and_grows_with_the_limit():
    taken = sample(EXAMPLES, limit=5)[1]
    assert sample(EXAMPLES[::-1], batches=7, limit=5)[1] == taken != sample(EXAMPLES, limit=5, seed=1)[1]
    assert taken.keys() < sample(EXAMPLES, limit=6)[1].keys()


def test_an_image_of_two_splits_stays_only_in_those_that_take_it():
    both = [example(f"b{n}", splits=("train", "val")) for n in range(3)]
    _, taken, skipped = sample(EXAMPLES[:90] + both, limit=3)
    assert sorted(taken.values()) == [("train",)] * 3 + [("val",)] * 3
    assert skipped == (87, 87)


def test_the_rest_is_not_read_and_the_class_ids_and_the_reject_budget_are_the_whole_sources(source, monkeypatch):
    for number in range(20):
        source.pair(f"{'val' if number % 4 == 0 else 'train'}/{number}", [(f"c{number:02}", *CAT[1:]), CAT])
    source.write("train/lost.xml", voc("lost.jpg"))
    opened, read = [], local.Fetch.result
    monkeypatch.setattr(local.Fetch, "result", lambda fetch: (opened.append(fetch._path), read(fetch))[1])
    result = source.convert(limit=2, max_rejects="5%")
    assert (result.images, result.box_counts) == ((21, 4, 1, 16), (41, 8, 1, 32))
    assert {path for path in opened if path.endswith(".jpg")} == {str(source / name) for name in result.records}
    assert result.classes == {f"c{number:02}": number + 1 for number in range(20)} | {"cat": 21}
    assert result.findings("sampled-split")[0]["message"].startswith("--limit took 2 of the 15 images of train.")


@pytest.mark.slow
def test_a_limit_above_every_split_changes_nothing_and_a_rerun_follows_the_limit(source):
    for number in range(4):
        source.pair(str(number))
    whole = dataset_bytes(source.convert().output)
    assert source.convert(limit=3).images == (4, 3, 0, 1)
    assert dataset_bytes(source.convert(limit=4).output) == whole


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "files"),
    [("classification", pictures("a/1.jpg", "b/2.jpg", "c/3.jpg")), ("ctc", pictures("a.png", "b.png", "c.png"))],
)
def test_other_kinds_keep_the_ids_of_the_whole_source(tmp_path, kind, files):
    source = Folder(tmp_path / "source", kind).fill(files)
    result = source.convert(limit=1)
    assert (result.images, sorted(result.classes)) == ((3, 1, 0, 2), ["a", "b", "c"])


def test_a_limit_is_a_whole_number_from_1():
    with pytest.raises(UsageError, match="--limit 0: not understood"):
        Options(limit=0)
