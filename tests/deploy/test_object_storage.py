import collections
import gzip
import itertools
import json
import os
import random
import subprocess

import pytest

import beam_pipelines
import shardsmith
from beam_pipelines import Options
from shardsmith import TransientError, UsageError, storage
from shardsmith.storage import key_ranges
from tests.buckets import dataset_in, proxied, upload
from tests.datasets import COMMAND, CSV_HEADER, DOG, dataset_bytes, encoded, picture, run_command, voc
from tests.key_names import NAMINGS
from tests.parts import write_large_tables
from tests.services import wait_for

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("object storage")]


def convert(source, output, *flags, kind="detection", **options):
    return beam_pipelines.convert(kind, source, output=output, options=Options(**options), beam_args=flags)


@pytest.fixture
def twenty(source):
    for number in range(20):
        source.pair(f"a [{number}]+% é")
    return source


def test_s3_to_s3_gives_the_local_bytes_with_two_workers(s3_server, bccd_in_s3, local_bytes, prefix):
    flags = "--shards=8", "--workers=2", "--json", "--verbose", f"--s3_endpoint_url={s3_server.endpoint}"
    result = run_command("convert", "detection", bccd_in_s3, "-o", f"s3://data/{prefix}/", *flags)
    assert (result.returncode, json.loads(result.stdout)["workers"]) == (0, 2)
    assert dataset_in(s3_server, prefix) == local_bytes("bccd")
    left = {key.removeprefix(f"{prefix}/.shardsmith/") for key in s3_server.keys(f"{prefix}/.shardsmith/")}
    assert {key.partition("/")[0] for key in left} == {"last-run.json", "outcome.json", "receipts"}
    everything = (result.stdout + result.stderr).encode() + s3_server.get(f"{prefix}/.shardsmith/outcome.json")
    assert b"test-secret-key" not in everything and b"test-access-key" not in everything


def test_a_listing_of_several_pages_is_made_once_and_each_object_is_read_once_and_ahead(s3, source, prefix):
    data = encoded(picture())
    for number in range(550):
        source.write(f"images/{number}.jpg", data)
        source.write(f"annotations/{number}.xml", voc(f"{number}.jpg"))
    url = upload(s3, source.path, prefix)
    with proxied(s3.endpoint, delay=0.02) as proxy:
        summary = convert(url, source.output.parent / "remote", f"--s3_endpoint_url={proxy.endpoint}", workers=1)
    assert dataset_bytes(summary.output) == dataset_bytes(source.convert().output)
    assert sum("max-keys=1000" in path for _, path in proxy.requests) == 2
    images = collections.Counter(request for request in proxy.requests if request[1].endswith(".jpg"))
    assert (len(images), set(images.values()), {method for method, _ in images}) == (550, {1}, {"GET"})
    assert len(proxy.requests) < 1100 + 60
    assert proxy.most_waiting >= 8


@pytest.mark.parametrize("form", ["coco", "csv"])
def test_a_large_table_is_read_by_ranges_or_from_a_copy(bucket, source, prefix, form):
    write_large_tables(source)
    local = source.convert(form)
    assert local.box_counts == (40, 40, 0, 0)
    convert(upload(bucket, source / form, prefix), f"{bucket.url}/{prefix}-ranges")
    assert dataset_in(bucket, f"{prefix}-ranges") == dataset_bytes(local.output)
    (table,) = (source / form).glob("a.*")
    bucket.put(f"{prefix}/{table.name}", table.read_bytes().decode().encode("utf-16"))
    convert(f"{bucket.url}/{prefix}", f"{bucket.url}/{prefix}-copy", encoding="utf-16")
    assert dataset_in(bucket, f"{prefix}-copy") == dataset_bytes(local.output)


def test_unread_files_cost_no_request_for_each_image(s3, source, prefix):
    data = encoded(picture())
    for number in range(300):
        source.write(f"images/{number}.jpg", data)
        source.write(f"exposure/{number}.json", '{"seconds": 0.01}')
        if number % 10:
            source.write(f"annotations/take{number}.xml", voc(f"{number}.jpg"))
    source.write("notes.txt", "to do")
    url = upload(s3, source.path, prefix)
    with proxied(s3.endpoint) as proxy:
        summary = convert(url, source.output.parent / "remote", f"--s3_endpoint_url={proxy.endpoint}", workers=1)
    assert tuple(vars(summary.files).values()) == (871, 570, 0, 301)
    asked = collections.Counter(path.rpartition(".")[2] for _, path in proxy.requests)
    assert (asked["jpg"], asked["xml"] < 270 + 60, asked["json"] < 150) == (270, True, True)


def test_a_dataset_in_a_bucket_is_verified_read_viewed_kept_and_replaced(bucket, twenty, prefix):
    source, output = upload(bucket, twenty.path, prefix), f"{bucket.url}/{prefix}/records"
    convert(source, output, shards=4)
    local = twenty.convert(shards=4)
    assert dataset_in(bucket, f"{prefix}/records") == dataset_bytes(local.output)
    assert (shardsmith.verify(output).ok, shardsmith.verify(output).records) == (True, 20)
    assert shardsmith.Reader(output)[17]["filename"] == list(local.records)[17]
    assert shardsmith.preview(output, count=3, output=f"{bucket.url}/{prefix}-view/a.png").filenames
    assert shardsmith.inspect(output, filename="a [3]+% é.jpg")["examples"]
    shardsmith.report(output, output=f"{bucket.url}/{prefix}-view/a.html")
    assert sorted(dataset_in(bucket, f"{prefix}-view")) == ["a.html", "a.png"]
    assert convert(source, output, shards=4).shards_kept == 4

    name = "a [3]+% é"
    bucket.put(f"{prefix}/{name}.jpg", (twenty / f"{name}.jpg").read_bytes().replace(b"JFIF\0\1\1", b"JFIF\0\1\2"))
    assert convert(source, output, shards=4).shards_kept == 3
    shard = f"{prefix}/records/train-00001-of-00004.tfrecord"
    bucket.put(shard, bytes(len(bucket.get(shard))))
    assert not shardsmith.verify(output).ok
    assert convert(source, output, shards=4).shards_kept == 3

    bucket.put(f"{prefix}/{name}.jpg", (twenty / f"{name}.jpg").read_bytes())
    bucket.put(f"{prefix}/records/notes.txt", b"mine")
    convert(source, output, shards=2, compression="gzip")
    fresh = dataset_bytes(twenty.convert(shards=2, compression="gzip").output)
    assert dataset_in(bucket, f"{prefix}/records") == {**fresh, "notes.txt": b"mine"}
    assert shardsmith.verify(output).ok


@pytest.mark.parametrize("has_work_folder", [True, False])
def test_a_dataset_in_a_bucket_grows_and_no_old_shard_is_copied(s3, twenty, prefix, has_work_folder):
    source, output = upload(s3, twenty.path, prefix), f"{s3.url}/{prefix}-records"
    convert(source, output, shards=3)
    twenty.convert(shards=3)
    if not has_work_folder:
        storage.remove_tree(f"{output}/.shardsmith")
    twenty.pair("new", [("ant", 1, 1, 9, 9)])
    for name in ("new.jpg", "new.xml"):
        s3.put(f"{prefix}/{name}", (twenty / name).read_bytes())
    with proxied(s3.endpoint) as proxy:
        convert(source, output, f"--s3_endpoint_url={proxy.endpoint}", shards=3, incremental=True)
    changed = {path.rpartition("/")[2] for method, path in proxy.requests if method not in ("GET", "HEAD")}
    assert {name for name in changed if name.endswith(".tfrecord")} == {"train-00003-of-00003.tfrecord"}
    assert len({path for method, path in proxy.requests if path.endswith(".jpg")}) == (1 if has_work_folder else 21)
    assert dataset_in(s3, f"{prefix}-records") == dataset_bytes(twenty.convert(shards=3, incremental=True).output)


@pytest.mark.parametrize("container", ["parquet", "webdataset"])
def test_other_containers_are_written_to_a_bucket_and_read_from_it(bucket, twenty, prefix, container, tmp_path):
    output = f"{bucket.url}/{prefix}/records"
    convert(twenty, output, shards=2, container=container)
    local = twenty.convert(shards=2, container=container)
    assert dataset_in(bucket, f"{prefix}/records") == dataset_bytes(local.output)
    assert (shardsmith.verify(output).ok, shardsmith.Reader(output)[17]["filename"]) == (True, list(local.records)[17])
    convert(output, tmp_path / "again", shards=2, container=container)
    assert dataset_bytes(tmp_path / "again")["README.md"] == dataset_bytes(local.output)["README.md"]


@pytest.mark.parametrize(
    ("kind", "name", "options"),
    [
        ("segmentation", "camvid", {"palette": "camvid11"}),
        ("classification", "ants-bees", {}),
        ("ctc", "text-lines", {}),
        ("detection", "coco", {}),
    ],
)
def test_other_kinds_and_formats_come_from_s3_as_from_a_disk(s3, data, local_bytes, tmp_path, kind, name, options):
    convert(upload(s3, data / name, f"sources/{name}"), tmp_path, kind=kind, shards=8, workers=1, **options)
    assert dataset_bytes(tmp_path) == local_bytes(name, kind, **options)


def test_the_tutorial_commands_and_check_take_urls(s3, twenty, prefix, tmp_path):
    url = upload(s3, twenty.path, f"{prefix}/source")
    for place, source in ((f"s3://data/{prefix}/out", url), (tmp_path / "out", twenty.path)):
        beam_pipelines.xml_to_csv(source, f"{place}/boxes.csv")
        beam_pipelines.generate_tfrecord(f"{place}/boxes.csv", f"{place}/a.record", options=Options(images=source))
        assert beam_pipelines.check("detection", source, findings_file=f"{place}/found.jsonl", work_dir=place).ok
    assert dataset_in(s3, f"{prefix}/out") == dataset_bytes(tmp_path / "out")


def test_a_folder_that_is_not_needed_is_leapt_over(s3, prefix):
    wanted = ["a/1.jpg", "b 2/1.jpg", "b-2/1.jpg", "b.jpg", "b0", "b1/1.jpg", "c/1.jpg"]
    for key in (*wanted, *(f"b/{number}" for number in range(40))):
        s3.put(f"{prefix}/{key}", b"x")
    s3.put(f"{prefix}/a/", b"")
    with proxied(s3.endpoint) as proxy, pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", proxy.endpoint)
        patch.setitem(type(storage.objects._reach(s3.url)[0]).pages.__kwdefaults__, "size", 2)
        found = list(storage.walk(f"s3://data/{prefix}", lambda folder: folder.endswith("/b")))
    assert sorted(f"{folder}/{name}".lstrip("/") for folder, names, _ in found for name in names) == wanted
    assert len(proxy.requests) <= 8


def test_a_divided_listing_is_that_of_the_store(bucket, prefix, monkeypatch):
    keys = [naming(number * 97) for naming in NAMINGS.values() for number in range(45)] + ["a.jpg", "a0", "b +%&<.jpg"]
    storage.objects.each(lambda key: bucket.put(f"{prefix}/{key}", key.encode()), keys)
    client, top = storage.objects._reach(f"{bucket.url}/{prefix}")
    monkeypatch.setitem(type(client).pages.__kwdefaults__, "size", 7)
    monkeypatch.setattr(key_ranges, "_SMALL_LISTING", 10)
    starts, pages = [], client.pages
    monkeypatch.setattr(client, "pages", lambda top, **request: starts.append(request) or pages(top, **request))
    listed = [entry for page in key_ranges.list_keys(client, top, lambda key: "") for entry in page]
    assert ([key for key, _ in listed], len(listed)) == (bucket.keys(f"{prefix}/"), len(keys))
    assert all(version == storage.file_version(f"{bucket.url}/{key}") for key, version in listed[::20])
    # The GCS emulator answers with one page, wherever it is asked to start.
    assert sum(request.keys() == {"after"} for request in starts) > 5 or bucket.url.startswith("gs:")


def test_a_large_object_is_uploaded_and_copied_in_parts(s3, prefix, monkeypatch):
    monkeypatch.setattr("shardsmith.storage.s3._LARGEST_REQUEST", 6 << 20)
    monkeypatch.setattr("shardsmith.storage.s3._PART", 5 << 20)
    content, (first, second) = random.Random(0).randbytes(11 << 20), (f"s3://data/{prefix}/{name}" for name in "ab")
    storage.write_bytes(first, content)
    storage.write_bytes(second, b"taken")
    original = storage.objects.head(first)
    with pytest.raises(TransientError, match="changed by another run"):
        storage.objects.copy(first, original, second, original.tag)
    storage.objects.copy(first, original, second, storage.objects.head(second).tag)
    assert (s3.get(f"{prefix}/b") == content, storage.identity(second)) == (True, original.identity)
    assert original.tag.endswith('-3"')
    assert "Uploads" not in s3.client.list_multipart_uploads(Bucket="data", Prefix=prefix)


def test_a_source_that_gcs_holds_gzipped_gives_the_local_bytes(gcs, twenty, prefix, tmp_path):
    twenty.write("large.jpg", twenty.pair("large") + bytes(200_000))
    for path in twenty.path.iterdir():
        blob = gcs.bucket.blob(f"{prefix}/{path.name}")
        blob.content_encoding = "gzip"
        blob.upload_from_string(gzip.compress(path.read_bytes()))
    options = {"max_image_size": "100kB", "max_rejects": 1}
    summary = convert(f"gs://data/{prefix}", tmp_path / "remote", **options)
    assert [group.code for group in summary.findings if group.level == "reject"] == ["image-too-large"]
    assert dataset_bytes(summary.output) == dataset_bytes(twenty.convert(**options).output)


def test_passing_faults_are_retried(s3, twenty, prefix):
    url, faults, seen = upload(s3, twenty.path, f"{prefix}/in"), itertools.cycle([503, "cut", "drop", 500]), set()

    def each_first_time(method, path):
        is_new = (method, path) not in seen
        seen.add((method, path))
        return next(faults) if is_new and (path.endswith((".jpg", ".tfrecord")) or "/staged/" in path) else None

    with proxied(s3.endpoint) as proxy:
        proxy.fault = each_first_time
        convert(url, f"s3://data/{prefix}/out", f"--s3_endpoint_url={proxy.endpoint}")
    assert dataset_in(s3, f"{prefix}/out") == dataset_bytes(twenty.convert().output)


@pytest.mark.parametrize("case", ["a.jpg", "a.xml", "boxes.csv", "cvat.xml", "coco.json", "masks/a.png"])
def test_a_fault_that_lasts_is_an_error_and_never_a_reject(s3, source, prefix, monkeypatch, case):
    monkeypatch.setenv("AWS_MAX_ATTEMPTS", "1")
    source.image("a.jpg")
    coco = {"images": [{"id": 1, "file_name": "a.jpg"}], "annotations": [], "categories": []}
    contents = {
        "boxes.csv": CSV_HEADER + "a.jpg,100,50," + ",".join(map(str, DOG)),
        "cvat.xml": '<annotations><version>1.1</version><image name="a.jpg" width="100" height="50"/></annotations>',
        "coco.json": json.dumps(coco),
        "masks/a.png": encoded(picture().convert("L").point(lambda value: value // 128), "PNG"),
    }
    source.write(*((case, contents[case]) if case in contents else ("a.xml", voc("a.jpg"))))
    url, kind = upload(s3, source.path, prefix), "segmentation" if "mask" in case else "detection"
    with proxied(s3.endpoint) as proxy:
        # Only once the pipeline runs: the launcher has looked at the file by then.
        proxy.fault = lambda method, path: 503 if case in path and any(source.output.rglob("chunks")) else None
        with pytest.raises(TransientError, match=rf"{case}: the store kept failing"):
            convert(url, source.output, f"--s3_endpoint_url={proxy.endpoint}", kind=kind, max_rejects="100%")
    assert dataset_bytes(source.output) == {}


def test_of_two_runs_on_one_bucket_the_later_wins(s3, twenty, prefix):
    output = f"s3://data/{prefix}"
    with proxied(s3.endpoint, delay=0.3) as proxy:
        command = [*COMMAND, "convert", "detection", twenty.path, "-o", output, f"--s3_endpoint_url={proxy.endpoint}"]
        with subprocess.Popen([*command, "--shards=20"], stderr=subprocess.PIPE, text=True) as earlier:
            wait_for(lambda: s3.keys(f"{prefix}/.shardsmith/receipts/"))
            convert(twenty, output, shards=2)
            proxy.delay = 0
            assert "a later run has taken this output over" in earlier.stderr.read()
    assert earlier.returncode == 3
    assert dataset_in(s3, prefix) == dataset_bytes(twenty.convert(shards=2).output)


@pytest.mark.parametrize(
    ("url", "environment", "status", "words"),
    [
        ("s3://data/absent", {}, 2, "no such folder or file"),
        ("s3://no-such-bucket/a", {}, 2, "there is no bucket called no-such-bucket"),
        ("s3://data/a", {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, 2, "access was refused"),
        ("s3://data/a", {"AWS_SECRET_ACCESS_KEY": "", "AWS_ACCESS_KEY_ID": ""}, 2, "no AWS credentials"),
        ("s3://data/a", {"AWS_ENDPOINT_URL": "http://127.0.0.1:9", "AWS_MAX_ATTEMPTS": "1"}, 3, "Check the network"),
    ],
)
def test_a_store_that_cannot_be_used_is_explained(s3, tmp_path, url, environment, status, words):
    result = run_command("convert", "detection", url, "-o", tmp_path / "output", env=os.environ | environment)
    assert (result.returncode, words in result.stderr, result.stderr.count("\n")) == (status, True, 1)
    assert "wrong-secret" not in result.stderr


def test_a_file_in_a_bucket_that_is_not_ours_is_never_replaced(bucket, twenty, prefix):
    bucket.put(f"{prefix}/label_map.pbtxt", b"mine")
    with pytest.raises(UsageError, match="is in the way"):
        convert(twenty, f"{bucket.url}/{prefix}")
    assert dataset_in(bucket, prefix) == {"label_map.pbtxt": b"mine"}
