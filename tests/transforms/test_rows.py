"""Rows of the user's own, from `FromRows` to a dataset."""

import collections
import pickle
import random
import zipfile

import apache_beam as beam
import numpy as np
import pytest
from PIL import Image

import shardsmith
from beam_pipelines import LocalRunner, Options, read_summary
from beam_pipelines.runners.local.options import ParsedOnce
from shardsmith import UsageError
from tests import plain_runner
from tests.datasets import CAT, CAT_OUT, DOG, DOG_OUT, Folder, Result, dataset_bytes, encoded, picture
from transforms import Example, FromRows, MapExamples, ReadAnnotations, WriteDataset, open_job
from transforms.steps.routes import Route

MASK = encoded(Image.fromarray(np.asarray(picture())[..., 0] // 100), "PNG")
Corners = collections.namedtuple("Corners", "ymin xmin ymax xmax")
Sides = collections.namedtuple("Sides", "x y width height")


def jpeg(seed=0):
    return encoded(picture(seed=seed))


def row(name="a.jpg", *boxes, **others):
    boxes = boxes or [CAT]
    return {"name": name, "image": jpeg(), "boxes": [b[1:] for b in boxes], "labels": [b[0] for b in boxes]} | others


@pytest.fixture
def write(tmp_path):
    def write(rows, kind="detection", output="out", step=None, bundle=100, expected_rows=1, **options):
        output = tmp_path / output
        with open_job(kind, output=output, options=Options(**options), expected_rows=expected_rows) as job:
            pipeline = beam.Pipeline(LocalRunner(), ParsedOnce([]))
            examples = pipeline | beam.Create(rows).with_output_types(object) | FromRows(job)
            (examples | MapExamples(job, step) if step else examples) | WriteDataset(job)
            plain_runner.evaluate(pipeline, bundle)
            summary = read_summary(job)
        assert not summary.ok or shardsmith.verify(output).faults == []
        return Result(summary, output)

    return write


def shards(folder):
    return {
        name: data for name, data in dataset_bytes(folder).items() if name.endswith((".tfrecord", ".pbtxt", ".txt"))
    }


@pytest.mark.parametrize(
    ("kind", "label", "files"),
    [
        ("detection", {"boxes": np.array([CAT[1:]]), "labels": ["cat"]}, None),
        ("segmentation", {"mask": MASK}, lambda stem: {f"{stem}_mask.png": MASK}),
        ("classification", {"label": "cat"}, lambda stem: {"labels.csv": table("label", "cat")}),
        ("fsns", {"text": "ab c"}, lambda stem: {f"{stem}.gt.txt": "ab c"}),
        ("ctc", {"text": "ab c"}, lambda stem: {f"{stem}.gt.txt": "ab c"}),
    ],
)
def test_rows_give_the_shards_that_files_give(write, tmp_path, kind, label, files):
    source = Folder(tmp_path / "source", kind)
    rows = []
    for stem in "abcdef":
        data = source.fill(files(stem)).image(f"{stem}.jpg") if files else source.pair(stem)
        rows.append({"name": f"{stem}.jpg", "image": data if stem < "d" else f"{stem}.jpg", **label})
    options = {"split": "train=0.5,val=0.5", "shards": 2}
    of_files, of_rows = source.convert(**options), write(rows, kind, images=source.path, **options)
    assert shards(of_rows.output) == shards(of_files.output) != {}
    assert (of_rows.images, of_rows.box_counts, of_rows.codes) == (of_files.images, of_files.box_counts, of_files.codes)


def table(column, value):
    return f"filename,{column}\n" + "".join(f"{stem}.jpg,{value}\n" for stem in "abcdef")


@pytest.mark.parametrize("container", ["tfrecord", "parquet", "webdataset"])
def test_neither_order_nor_bundling_changes_a_byte(write, container):
    rows = [row(f"{n}.jpg", box, image=jpeg(n), split=("train", "val")[n % 2]) for n in range(8) for box in (CAT, DOG)]
    rows += [row("bad.jpg", image=None), row(None), row("0.jpg", image=jpeg(0), split="val")]
    options = {"container": container, "max_rejects": 2, "shards": 2}
    first = write(rows, **options)
    random.Random(0).shuffle(rows)
    second = write(rows, output="second", bundle=3, expected_rows=20_000, **options)
    assert dataset_bytes(first.output) == dataset_bytes(second.output)
    assert (first.images, first.box_counts) == ((10, 8, 2, 0), (18, 16, 1, 1))
    assert (first.codes["merged-annotations"], first.codes["leakage-listed-twice"]) == (8, 1)


@pytest.mark.parametrize(
    ("bad", "code", "words"),
    [
        (row(labels=[]), "malformed-row", "a.jpg: has 1 box and 0 labels"),
        (row(labels="cat"), "malformed-row", "a.jpg: its boxes are of type list and its labels 'cat'"),
        ({"name": "a.jpg", "image": jpeg(), "bbox": []}, "malformed-row", "a.jpg: has no 'boxes', only bbox, image"),
        (row(split="../x"), "malformed-row", "a.jpg: its split is '../x'"),
        (row(image=b""), "malformed-row", "a.jpg: its image is empty"),
        (row(image="."), "malformed-row", "a.jpg: its image '.' is no file"),
        (row(image="ftp://localhost/a.jpg"), "malformed-row", "a.jpg: its image cannot be used"),
        (row(None, image="x.jpg"), "malformed-row", "The row with name None, image 'x.jpg'"),
        (["a.jpg"], "malformed-row", "it is of type list, and must be a dict"),
        (row(image="gone.jpg"), "missing-image", "a.jpg: its image 'gone.jpg' was not found"),
        (row(image="x" * 5000), "missing-image", "a.jpg: its image 'xxx"),
        (row(image=b"<html>"), "not-an-image", "a.jpg"),
        (row(image=jpeg()[:700]), "damaged-image", "a.jpg"),
        (row(boxes=[[1, 2, 3]]), "unreadable-box", "a.jpg: in boxes[0], there are not the four numbers"),
        (row(boxes=[[1, 2, 9, float("nan")]]), "unreadable-box", "a.jpg: in boxes[0], ymax is nan"),
        (row(boxes=[Sides(1, 2, 30, 40)]), "unreadable-box", "a.jpg: in boxes[0], "),
        (row(labels=[None]), "unreadable-box", "a.jpg: in boxes[0], the class is None"),
        (row(labels=np.array([-1])), "unreadable-box", "a.jpg: in boxes[0], the class is -1, which stands for no"),
        (row(image={"bytes": None, "path": None}), "malformed-row", "a.jpg: its image is None"),
        (row(image={"url": "a.jpg"}), "malformed-row", "a.jpg: its image is of type dict"),
        (row(boxes=[[50, 10, 10, 40]]), "inverted-box", "a.jpg: the 'cat' box (50, 10, 10, 40)"),
        (row(boxes=[[200, 10, 300, 40]]), "box-outside", "a.jpg: the 'cat' box"),
    ],
)
def test_a_malformed_row_is_a_reject_that_names_it(write, bad, code, words):
    result = write([row("sound.jpg"), bad], max_rejects=1)
    assert (list(result.records), result.images) == (["sound.jpg"], (2, 1, 1, 0))
    assert words in result.message(code)


def test_two_images_of_one_name_are_both_rejected(write):
    result = write([row(), row(image=jpeg(1)), row("sound.jpg")])
    assert (result.summary.ok, result.images, result.box_counts) == (False, (3, 1, 2, 0), (3, 1, 2, 0))
    assert "a.jpg: is the name of 2 different images" in result.findings("malformed-row")[0]["message"]


def test_a_box_with_named_fields_is_read_by_name_and_its_other_fields_get_a_note(write):
    struct = dict(zip(("xmin", "ymin", "xmax", "ymax"), CAT[1:], strict=True))
    result = write([row("a.jpg", boxes=[Corners(**struct)]), row("b.jpg", boxes=[beam.Row(crowd=1, **struct)])])
    assert result.boxes == {"a.jpg": [CAT_OUT], "b.jpg": [CAT_OUT]}
    assert "boxes.crowd" in result.message("unused-labels")


def test_no_boxes_make_a_negative_and_no_label_is_skipped(write):
    struct = dict(zip(("xmin", "ymin", "xmax", "ymax"), CAT[1:], strict=True))
    rows = [
        row("a.jpg", boxes=[], labels=[]),
        row("b", boxes=None, labels=None),
        beam.Row(**row("c.jpg", boxes=[struct], id=1)),
    ]
    result = write(rows)
    assert (result.boxes, result.codes) == (
        {"a.jpg": [], "c.jpg": [CAT_OUT]},
        {"unlabelled-image": 1, "unused-labels": 1},
    )


@pytest.mark.parametrize(
    ("kind", "key", "same", "other"), [("segmentation", "mask", MASK, MASK + b"0"), ("ctc", "text", "ab", "ba")]
)
def test_a_repeated_label_is_one_and_another_is_a_conflict(write, kind, key, same, other):
    labels = [("a", same), ("a", same), ("b", same), ("b", other)]
    result = write([{"name": name, "image": jpeg(), key: label} for name, label in labels], kind, max_rejects=1)
    assert (list(result.records), result.codes["conflicting-labels"]) == (["a"], 1)


def test_a_list_of_labels_needs_multi_label(write):
    rows = [{"name": str(n), "image": jpeg(n), "label": label} for n, label in enumerate([["cat", 7], [], "cat"])]
    assert write(rows, "classification").images == (3, 1, 2, 0)
    records = write(rows, "classification", multi_label=True).records
    assert [records[name]["image/class/text"] for name in "012"] == [[b"7", b"cat"], [], [b"cat"]]


def test_a_negative_id_is_no_label_and_the_same_as_text_is_a_class(write):
    labels = [-1, np.int64(-1), [-1], [-1, 0], "-1"]
    rows = [{"name": str(n), "image": jpeg(n), "label": label} for n, label in enumerate(labels)]
    result = write(rows, "classification", multi_label=True)
    assert {name: own["image/class/text"] for name, own in result.records.items()} == {"3": [b"0"], "4": [b"-1"]}
    assert result.codes["unlabelled-image"] == 3


def test_hugging_faces_pictures_give_their_bytes_or_else_their_file(write, tmp_path):
    (path := tmp_path / "b.jpg").write_bytes(jpeg(1))
    images = {"a": {"bytes": jpeg(), "path": str(path)}, "b": beam.Row(bytes=None, path=str(path))}
    rows = [{"name": name, "image": image, "mask": {"bytes": MASK, "path": None}} for name, image in images.items()]
    records = write(rows, "segmentation").records
    assert [records[name]["image/encoded"] for name in "ab"] == [[jpeg()], [jpeg(1)]]


def test_an_image_may_lie_in_an_archive(write, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("a.jpg", jpeg())
    assert write([row(image=tmp_path / "a.zip/a.jpg")]).records["a.jpg"]["image/encoded"] == [jpeg()]


def test_bytes_are_not_shuffled(write, monkeypatch):
    shuffled, pieces = [], Route.pieces
    monkeypatch.setattr(Route, "pieces", lambda route, parts: shuffled.append(parts) or pieces(route, parts))
    assert write([row()]).summary.ok
    assert shuffled
    assert jpeg()[-40:] not in pickle.dumps(shuffled)


def test_an_incremental_run_keeps_ids_and_shards(write):
    rows = [row(f"{n}.jpg", DOG, image=jpeg(n)) for n in range(12)]
    before = write(rows, shards=4).records
    result = write([row("new.jpg"), *reversed(rows)], shards=4, incremental=True)
    assert (result.classes, result.boxes["new.jpg"]) == ({"dog": 1, "cat": 2}, [CAT_OUT])
    assert result.summary.shards_kept >= 3
    assert {name: result.records[name] for name in before} == before


def test_no_rows_publish_nothing(write):
    assert "No example is left" in write([]).summary.error


def test_an_example_that_a_step_builds_anew_keeps_its_rows_image(write):
    result = write([row("a.jpg", DOG)], step=lambda old: Example("b.jpg", old.path, old.stamp, old.splits, old.label))
    assert result.boxes == {"b.jpg": [DOG_OUT]}


def test_what_is_only_for_files_or_only_for_rows_is_refused(source):
    source.pair("a")
    with pytest.raises(UsageError, match="--box-format is for a source's files"):
        open_job("detection", options=Options(box_format="xywh")).__enter__()
    with open_job("detection") as job, pytest.raises(UsageError, match="Name a source"):
        ReadAnnotations(job)
    with open_job("detection", source) as job, pytest.raises(UsageError, match="needs a job with no source"):
        FromRows(job)
