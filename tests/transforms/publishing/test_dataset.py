import dataclasses
import hashlib
import itertools
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

import shardsmith
import transforms
from beam_pipelines import api
from shardsmith import TransientError, UsageError, storage
from shardsmith.containers.tfrecord import read_records
from shardsmith.storage import local
from tests.datasets import CSV_HEADER, DOG, convert, dataset_bytes, voc
from transforms.publishing import conclusion
from transforms.steps import publish
from transforms.workdir import sorted_parts
from transforms.workdir.work_folder import WorkFolder


@pytest.fixture
def forty(source):
    for number in range(40):
        source.pair(f"{number:02d}")
    return source


def test_the_folder_and_manifest_have_the_documented_form(source):
    source.pair("a")
    manifest, shard = source.convert().manifest, "train-00000-of-00001.tfrecord"
    files = dataset_bytes(source.output)
    assert sorted(files) == sorted([*manifest["side_files"], f"index/{shard}.tfindex", "manifest.json", shard])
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
    monkeypatch.setattr("transforms.sharding.planning.SHARD_EXAMPLES", 10)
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


def test_an_unchanged_rerun_opens_no_image(forty, monkeypatch):
    forty.write("README.md", "Forty images.")
    before = dataset_bytes(forty.convert(shards=8, split="train=0.5,val=0.5").output)
    fetch = local.Fetch.__init__

    def no_image(self, path, limit):
        assert path.endswith(".xml")
        fetch(self, path, limit)

    monkeypatch.setattr(local.Fetch, "__init__", no_image)
    forty.write("README.md", "A changed file makes the pipeline run.")
    assert forty.convert(shards=8, split="train=0.5,val=0.5").summary.shards_kept == 16
    assert dataset_bytes(forty.output) == before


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


def test_a_rerun_writes_only_the_shards_that_changed(forty):
    def kept(**options):
        return forty.convert(shards=8, **options).summary.shards_kept

    kept()
    forty.write("00.xml", voc("00.jpg", [("cat", *DOG[1:])]))
    assert kept() == 7
    status = (forty / "01.jpg").stat()
    forty.write("01.jpg", (forty / "01.jpg").read_bytes().replace(b"JFIF\0\1\1", b"JFIF\0\1\2"))
    os.utime(forty / "01.jpg", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert kept() == 7
    (forty.output / "train-00002-of-00008.tfrecord").unlink()
    os.truncate(forty.output / "train-00003-of-00008.tfrecord", 10)
    assert kept() == 6
    assert (kept(force=True), kept(max_side=80)) == (0, 0)
    label_map = forty.write("../map.pbtxt", "item { id: 1 name: 'cat' }")
    assert (kept(), kept(label_map=label_map)) == (0, 8)
    label_map.write_text("item { id: 2 name: 'cat' }")
    assert kept(label_map=label_map) == 0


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


def damage_and_put_the_time_back(path):
    status, data = path.stat(), bytearray(path.read_bytes())
    data[2] ^= 1
    path.write_bytes(data)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("name", "kept"),
    [("train-00001-of-00002.tfrecord", 1), ("index/train-00001-of-00002.tfrecord.tfindex", 2), ("places.json", 2)],
)
def test_a_rerun_mends_a_file_that_was_written_to_with_its_time_put_back(forty, name, kept):
    sound = dataset_bytes(forty.convert(shards=2).output)
    damage_and_put_the_time_back(forty.output / name)
    assert forty.convert(shards=2).summary.shards_kept == kept
    assert dataset_bytes(forty.output) == sound


def test_so_it_does_a_shard_that_a_failed_run_left(forty):
    forty.write("00.jpg", b"")
    forty.fail(shards=2)
    damage_and_put_the_time_back(next(forty.output.glob(".shardsmith/staged/*")))
    assert forty.convert(shards=2, max_rejects=1).summary.shards_kept == 1


def test_force_mends_damage_that_no_time_shows(forty, monkeypatch):
    version_of = local._version_of
    monkeypatch.setattr(local, "_version_of", lambda status: version_of(status)._replace(changed=0))
    sound = dataset_bytes(forty.convert(shards=2).output)
    damage_and_put_the_time_back(forty.output / "train-00001-of-00002.tfrecord")
    summary = api.convert("detection", forty, output=forty.output, options=api.Options(shards=2))
    assert (summary.shards_kept, shardsmith.verify(forty.output).ok) == (2, False)
    assert forty.convert(shards=2, force=True).summary.shards_kept == 0
    assert dataset_bytes(forty.output) == sound


def test_shards_of_one_size_and_time_are_told_apart(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(bytes(100) + name.encode())
        os.utime(tmp_path / name, (1, 1))
    assert storage.identity(f"{tmp_path}/a") != storage.identity(f"{tmp_path}/b")


@pytest.mark.parametrize("last", [None, "findings.jsonl", "train-00001-of-00002.tfrecord", "manifest.json"])
@pytest.mark.slow
def test_a_publish_task_can_be_repeated_midway_side_by_side_and_afterwards(forty, tmp_path, monkeypatch, last):
    forty.convert(shards=3)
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
            return all(list(pool.map(lambda _: conclude(*arguments), range(3))))

    monkeypatch.setattr(conclusion, "conclude", repeated)
    assert "renumbered" in forty.convert(shards=2).summary.warnings[0]
    assert conclude(*attempts[0])
    assert dataset_bytes(forty.output) == new


def test_so_can_one_that_publishes_a_record_file(forty, monkeypatch):
    act = publish.publish_record_file
    monkeypatch.setattr(
        publish, "publish_record_file", lambda *call, **named: act(*call, **named) and act(*call, **named)
    )
    assert api.generate_tfrecord(forty, forty.output / "a.record").ok
    assert len(list(read_records(str(forty.output / "a.record")))) == 40


def test_more_parts_than_can_be_open_merge_in_order(tmp_path):
    work = WorkFolder(str(tmp_path), "run")
    parts = [path for n in range(250) for path in sorted_parts.write_part(work, [[n + 250], [n]])]
    assert list(sorted_parts.merge_parts(work, parts)) == [[n] for n in range(500)]


def test_a_split_that_tfds_calls_otherwise_gets_a_warning(source):
    source.pair("a")
    assert source.convert(split="all=1").summary.warnings == (
        "In TFDS, 'all' means every split, so this split is called 'all_' there.",
    )
