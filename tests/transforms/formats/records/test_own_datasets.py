"""A dataset of ours as a source: resharded, split anew, merged and repaired."""

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

import shardsmith
from beam_pipelines.cli.commands import app
from shardsmith import UsageError
from tests import samples
from tests.archives import zipped
from tests.datasets import CAT, CAT_OUT, DOG, DOG_OUT, Folder, convert, dataset_bytes, encoded, voc, voc_object

COCO = {
    "images": [{"id": 77, "file_name": "a.jpg", "width": 100, "height": 50}],
    "annotations": [{"id": 1, "image_id": 77, "category_id": 9, "bbox": [10, 10, 40, 30], "iscrowd": 1, "area": 321}],
    "categories": [{"id": 9, "name": "cat"}, {"id": 12, "name": "unseen"}],
}


def shards(folder):
    """With their indexes. The catalogue also has the hashes of the source's files, which need not be the same."""
    return {name: data for name, data in dataset_bytes(folder).items() if "-of-" in name and "catalog/" not in name}


def written(folder, kind, files, **options):
    return Folder(folder / "source", kind).fill(files).convert(**options).output


def halves(left, right):
    return encoded(Image.fromarray(np.array([[left] * 50 + [right] * 50] * 50, np.uint8)), "PNG")


@pytest.mark.parametrize("case", samples.CASES)
def test_a_dataset_converted_again_has_the_same_shards(every_kind, tmp_path, case):
    result = convert(every_kind(case), output=tmp_path, kind=case.split()[0], shards=3)
    assert len(shards(tmp_path)) >= 3
    assert shards(tmp_path) == shards(every_kind(case))
    assert result.codes.keys() <= {"small-class"}
    assert result.files[2:] == (0, 0)


@pytest.mark.parametrize("case", ["detection", "segmentation"])
def test_gzip_shards_give_the_plain_ones_again(every_kind, tmp_path, case):
    packed = convert(every_kind(case), output=tmp_path / "gzip", kind=case, compression="gzip").output
    assert shards(convert(packed, output=tmp_path / "plain", kind=case, shards=3).output) == shards(every_kind(case))


def test_a_dataset_is_read_inside_a_zip(every_kind, tmp_path):
    archive = zipped(tmp_path / "dataset.zip", dataset_bytes(every_kind("detection")))
    assert shards(convert(archive, output=tmp_path / "out", shards=3).output) == shards(every_kind("detection"))


def test_flags_areas_ids_and_unseen_classes_come_through(tmp_path):
    flags = "<difficult>1</difficult><truncated>1</truncated><pose>Left</pose>"
    sources = {
        "coco": {"a.jpg": None, "a.json": COCO},
        "voc": {"a.jpg": None, "a.xml": voc("a.jpg", [voc_object(*CAT, extra=flags)])},
    }
    for name, files in sources.items():
        first = Folder(tmp_path / name / "source").fill(files).convert()
        again = convert(first.output, output=tmp_path / name / "again")
        assert (again.records, again.classes) == (first.records, first.classes)
    assert again.records["a.jpg"]["image/object/view"] == [b"Left"]


def test_splits_are_kept_or_made_anew(source, tmp_path):
    for number in range(12):
        source.pair(f"{'train' if number < 9 else 'val'}/{number}")
    first = source.convert()
    assert convert(first.output, output=tmp_path / "kept", shards=2).splits == first.splits
    anew = convert(first.output, output=tmp_path / "anew", split="train=0.5,test=0.5")
    assert (set(anew.splits), anew.boxes) == ({"train", "test"}, first.boxes)


def test_an_image_in_two_splits_is_counted_once_and_stays_in_both(source, tmp_path):
    source.pair("a")
    first = source.fill({"train.txt": "a", "val.txt": "a"}).convert()
    again = convert(first.output, output=tmp_path / "again")
    assert (again.splits, again.images, again.box_counts) == (first.splits, (1, 1, 0, 0), (1, 1, 0, 0))


def test_boxes_are_merged_by_class_name(tmp_path):
    cats = written(tmp_path / "cats", "detection", {"a.jpg": None, "a.xml": voc("a.jpg", [CAT])})
    dogs = written(tmp_path / "dogs", "detection", {"b.jpg": None, "b.xml": voc("b.jpg", [DOG])})
    result = convert(cats, dogs, output=tmp_path / "both")
    assert result.boxes == {"a.jpg": [CAT_OUT], "b.jpg": [DOG_OUT]}
    assert result.records["b.jpg"]["image/object/class/label"] == [result.classes["dog"]] != [result.classes["cat"]]
    assert "renumbered-classes" in result.codes


def test_new_loose_images_are_merged_with_a_dataset(source, tmp_path):
    cats = written(tmp_path / "cats", "detection", {"a.jpg": None, "a.xml": voc("a.jpg", [CAT])})
    source.pair("b", [("ant", *DOG[1:])])
    result = convert(cats, source.path, output=tmp_path / "both")
    assert (result.classes, result.splits) == ({"cat": 1, "ant": 2}, {"train": ["a.jpg", "b.jpg"]})


def test_masks_are_merged_by_class_name(tmp_path):
    def dataset(name, classes):
        files = {f"images/{name}.jpg": None, f"masks/{name}.png": halves(1, 2), "classes.txt": classes}
        return written(tmp_path / name, "segmentation", files)

    result = convert(
        dataset("a", "background\nroad\nsky"),
        dataset("b", "background\nsky\ncar"),
        output=tmp_path / "both",
        kind="segmentation",
    )
    names = {number: name for name, number in result.classes.items()}
    shown = {name: [names[n] for n in example["mask"][0, [0, -1]].flat] for name, example in result.examples.items()}
    assert shown == {"a.jpg": ["road", "sky"], "b.jpg": ["sky", "car"]}
    assert "renumbered-classes" in result.codes


def test_masks_with_and_without_class_names_are_not_merged_by_a_guess(tmp_path):
    files = {"images/a.jpg": None, "masks/a.png": halves(0, 1)}
    named = written(tmp_path / "named", "segmentation", files | {"classes.txt": "road\nsky"})
    unnamed = written(tmp_path / "unnamed", "segmentation", {"images/b.jpg": None, "masks/b.png": halves(0, 1)})
    with pytest.raises(UsageError, match="--palette"):
        convert(named, unnamed, output=tmp_path / "both", kind="segmentation")
    (tmp_path / "palette.txt").write_text("1 1 1 sky\n2 2 2 road")
    result = convert(named, unnamed, output=tmp_path / "both", kind="segmentation", palette=tmp_path / "palette.txt")
    rows = {name: example["mask"][0, [0, -1]].ravel().tolist() for name, example in result.examples.items()}
    assert (result.classes, rows) == ({"sky": 0, "road": 1}, {"a.jpg": [1, 0], "b.jpg": [0, 1]})


def test_texts_are_merged_and_the_first_charset_keeps_its_ids(tmp_path):
    first = Folder(tmp_path / "first" / "source", "ctc").fill({"a.png": None, "a.gt.txt": "xy"}).convert()
    second = written(tmp_path / "second", "ctc", {"b.png": None, "b.gt.txt": "ax"})
    result = convert(first.output, second, output=tmp_path / "both", kind="ctc")
    assert result.labels == {"a": "xy", "b": "ax"}
    assert first.classes.items() < result.classes.items()
    assert [example["text"] for _, example in sorted(result.examples.items())] == ["xy", "ax"]


def test_datasets_of_different_heights_need_the_new_one(tmp_path):
    low = written(tmp_path / "low", "ctc", {"a.png": None, "a.gt.txt": "a"}, height=24)
    high = written(tmp_path / "high", "ctc", {"b.png": None, "b.gt.txt": "a"}, height=48)
    with pytest.raises(UsageError, match=r"--height was 24 for .* and 48 for"):
        convert(low, high, output=tmp_path / "both", kind="ctc")
    result = convert(low, high, output=tmp_path / "both", kind="ctc", height=32)
    assert {example["image"].shape[0] for example in result.examples.values()} == {32}


@pytest.mark.parametrize("harm", ["a flipped byte", "a cut", "a lost shard"])
def test_what_verify_faults_is_repaired_and_the_loss_is_counted(every_kind, tmp_path, harm):
    source = Folder(tmp_path / "source").fill(dataset_bytes(every_kind("detection")))
    shard = sorted(source.path.glob("train-*"))[0]
    held, data = len(list(shardsmith.read_examples(shard))), bytearray(shard.read_bytes())
    data[100] ^= harm == "a flipped byte"
    shard.write_bytes(data[:-9] if harm == "a cut" else data)
    if harm == "a lost shard":
        shard.unlink()
    assert shardsmith.verify(source.path).faults
    assert shard.name in source.fail().findings("damaged-record")[0]["path"]
    lost = held if harm == "a lost shard" else 1
    assert source.convert(max_rejects=lost).images == (samples.COUNT, samples.COUNT - lost, lost, 0)


def test_a_dataset_of_another_kind_is_refused_with_its_kind(every_kind, tmp_path):
    with pytest.raises(UsageError, match="Run convert segmentation"):
        convert(every_kind("segmentation"), output=tmp_path)


def test_a_dataset_is_not_replaced_by_its_own_conversion(source):
    source.pair("a")
    before = dataset_bytes(output := source.convert().output)
    with pytest.raises(UsageError, match="Choose another --output"):
        convert(output, output=output)
    assert dataset_bytes(output) == before


@pytest.mark.parametrize(("flags", "height"), [([], 24), (["--height", "32"], 32)])
def test_the_command_tells_a_default_that_was_given_from_one_that_was_not(every_kind, tmp_path, flags, height):
    done = CliRunner().invoke(app, ["convert", "ctc", str(every_kind("ctc")), "--output", str(tmp_path), *flags])
    assert (done.exit_code, shardsmith.read_manifest(tmp_path).parameters["height"]) == (0, height)
