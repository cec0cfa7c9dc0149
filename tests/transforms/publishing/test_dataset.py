import hashlib
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest

import transforms
from beam_pipelines import api
from shardsmith import TransientError, UsageError, storage
from shardsmith.containers.tfrecord import read_records
from tests.datasets import DOG, convert, dataset_bytes
from transforms.publishing import conclusion
from transforms.steps import publish


def test_the_folder_and_manifest_have_the_documented_form(source):
    source.pair("a")
    manifest, shard = source.convert().manifest, "train-00000-of-00001.tfrecord"
    files = dataset_bytes(source.output)
    of_shard = shard, f"index/{shard}.tfindex", "catalog/train@00000-of-00001.rows"
    assert sorted(files) == sorted([*manifest["side_files"], *of_shard, "manifest.json"])
    assert manifest["side_files"] == [
        "dataset_info.json",
        "features.json",
        "findings.jsonl",
        "label_map.pbtxt",
        "places.json",
    ]
    assert (manifest["format_version"], manifest["kind"], manifest["classes"]) == (
        1,
        "detection",
        [{"id": 1, "name": "cat"}],
    )
    assert manifest["images"] == manifest["boxes"] == {"found": 1, "written": 1, "rejected": 0, "skipped": 0}
    digest = hashlib.sha256(files[shard][-4:]).hexdigest()
    assert manifest["splits"]["train"]["shards"] == [
        {"path": shard, "examples": 1, "bytes": len(files[shard]), "digest": digest}
    ]
    assert not any(str(source.path.parent).encode() in content for content in files.values())


def test_the_seed_shuffles_and_its_order_never_changes(forty):
    first = ["02.jpg", "20.jpg", "17.jpg", "38.jpg"]
    assert list(forty.convert().records)[:4] == first
    assert list(forty.convert(seed=1).records)[:4] != first


def test_the_shard_count_follows_the_data(forty, monkeypatch):
    size = sum(path.stat().st_size for path in forty.path.glob("*.jpg"))
    assert forty.convert(shard_size=size // 3 + 1).summary.splits["train"].shards == 3
    monkeypatch.setattr("transforms.sharding.sizes.SHARD_EXAMPLES", 10)
    assert forty.convert().summary.splits["train"].shards == 4


def test_a_shard_is_empty_only_when_shards_asks_for_it(forty):
    sizes = [shard["examples"] for shard in forty.convert(shards=40).manifest["splits"]["train"]["shards"]]
    assert (len(sizes), min(sizes), sum(sizes)) == (40, 0, 40)
    result = forty.convert(shard_size=1)
    assert [shard["examples"] for shard in result.manifest["splits"]["train"]["shards"]] == [n for n in sizes if n]
    files = dataset_bytes(forty.output)
    assert forty.convert(shard_size=1).summary.shards_kept == result.summary.splits["train"].shards
    assert dataset_bytes(forty.output) == files


def test_gzip_holds_the_same_records_with_no_time_and_no_index(forty):
    plain = list(read_records(str(forty.convert().output / "train-00000-of-00001.tfrecord")))
    forty.convert(compression="gzip")
    shard = forty.output / "train-00000-of-00001.tfrecord.gz"
    assert (list(read_records(str(shard))), shard.read_bytes()[3:8]) == (plain, bytes(5))
    assert sorted(dataset_bytes(forty.output)) == [
        "catalog/train@00000-of-00001.rows",
        "findings.jsonl",
        "label_map.pbtxt",
        "manifest.json",
        "places.json",
        shard.name,
    ]


@pytest.mark.parametrize(("passing", "failing"), [(2, 1), ("5%", "4.9%"), (0.05, 0.04), ("2", "1%")])
def test_the_budget_is_a_count_or_a_share_and_a_failure_lists_every_reject(forty, passing, failing):
    forty.write("00.xml", "<annotation>")
    forty.write("01.jpg", b"")
    result = forty.fail(max_rejects=failing)
    assert result.codes == {"malformed-annotation": 1, "not-an-image": 1}
    assert "pass --max-rejects 2" in result.summary.error
    assert dataset_bytes(forty.output) == {}
    result = forty.convert(max_rejects=passing)
    assert (result.images, result.summary.shards_kept) == ((40, 38, 2, 0), 1)


def test_a_run_with_no_example_fails_whatever_the_budget(source):
    source.pair("a")
    source.write("a.jpg", b"")
    assert "No example is left" in source.fail(max_rejects="100%").summary.error


def test_a_failed_run_leaves_the_earlier_dataset_untouched(forty):
    before = dataset_bytes(forty.convert(shards=4).output)
    forty.write("00.jpg", b"")
    forty.fail(shards=2)
    assert dataset_bytes(forty.output) == before


def test_a_rerun_removes_its_stale_files_and_no_others(forty, tmp_path):
    forty.convert(split="train=0.5,val=0.5", shards=4)
    (forty.output / "notes.txt").write_text("mine")
    forty.convert(shards=2)
    fresh = dataset_bytes(convert(forty, output=tmp_path / "fresh", shards=2).output)
    assert dataset_bytes(forty.output) == {**fresh, "notes.txt": b"mine"}


@pytest.mark.parametrize("name", ["label_map.pbtxt", "manifest.json", "train-00000-of-00001.tfrecord"])
def test_a_file_that_is_not_ours_is_never_replaced(source, name):
    source.pair("a")
    source.write(f"../output/{name}", "{}")
    with pytest.raises(UsageError, match=name):
        source.convert()
    assert dataset_bytes(source.output) == {name: b"{}"}


def test_a_second_run_on_one_output_is_refused(source):
    source.pair("a")
    with transforms.open_job("detection", source, output=source.output), pytest.raises(UsageError, match="another run"):
        source.convert()


@pytest.mark.slow
def test_publishing_that_stops_at_any_move_is_finished_by_a_rerun(forty, tmp_path, monkeypatch):
    new = dataset_bytes(convert(forty, output=tmp_path / "fresh", shards=2).output)
    move = storage.move
    for allowed in itertools.count():
        old = dataset_bytes(forty.convert(shards=3).output)
        moves = itertools.count()

        def failing_move(source, target, moves=moves, allowed=allowed):
            if ".shardsmith" not in target and next(moves) == allowed:
                raise OSError(5, "Input/output error", target)
            move(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(storage, "move", failing_move)
            try:
                forty.convert(shards=2)
                break
            except TransientError:
                left = dataset_bytes(forty.output)
        assert left == old or "manifest.json" not in left
        assert dataset_bytes(forty.convert(shards=2).output) == new
    assert allowed == len(new)


@pytest.mark.parametrize("last", [None, "findings.jsonl", "train-00001-of-00002.tfrecord", "manifest.json"])
@pytest.mark.slow
def test_a_publish_task_can_be_repeated_midway_side_by_side_and_afterwards(forty, tmp_path, monkeypatch, last):
    forty.convert(shards=3, split="val=1")
    forty.pair("ant", [("ant", *DOG[1:])])
    new = dataset_bytes(convert(forty, output=tmp_path / "fresh", shards=2).output)
    conclude, move, attempts = conclusion.conclude, storage.move, []

    def move_and_die(source, target):
        move(source, target)
        if target == f"{forty.output}/{last}":
            raise SystemExit

    def repeated(receipts, *rest):
        attempts.append(arguments := (list(receipts), *rest))
        if last:
            with monkeypatch.context() as patch, pytest.raises(SystemExit):
                patch.setattr(storage, "move", move_and_die)
                conclude(*arguments)
        with ThreadPoolExecutor(3) as pool:
            summaries = list(pool.map(lambda _: conclude(*arguments), range(3)))
        assert all(summary.ok for summary in summaries)
        return summaries[0]

    monkeypatch.setattr(conclusion, "conclude", repeated)
    renumbered, moved = forty.convert(shards=2).summary.warnings
    assert "renumbered" in renumbered and "moved 40 images" in moved
    assert conclude(*attempts[0]).ok
    assert dataset_bytes(forty.output) == new


def test_so_can_one_that_publishes_a_record_file(forty, monkeypatch):
    act = publish.publish_record_file
    monkeypatch.setattr(
        publish, "publish_record_file", lambda *call, **named: act(*call, **named) and act(*call, **named)
    )
    assert api.generate_tfrecord(forty, forty.output / "a.record").ok
    assert len(list(read_records(str(forty.output / "a.record")))) == 40


def test_a_split_that_tfds_calls_otherwise_gets_a_warning(source):
    source.pair("a")
    assert source.convert(split="all=1").summary.warnings == (
        "In TFDS, 'all' means every split, so this split is called 'all_' there.",
    )
