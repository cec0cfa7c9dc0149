"""Real datasets, exported and read by the libraries that their formats are for."""

import importlib.util
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as coco_mask
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

import shardsmith
from tests.conftest import lacking
from tests.datasets import CAT, convert
from tests.exported import contents, export

pytestmark = [
    pytest.mark.slow,
    pytest.mark.xdist_group("export"),
    pytest.mark.filterwarnings("ignore::DeprecationWarning"),
]


@pytest.fixture(scope="module")
def boxes(data, tmp_path_factory):
    return convert(data / "coco", output=tmp_path_factory.mktemp("boxes")).output


@pytest.fixture(scope="module")
def masks(data, tmp_path_factory):
    return convert(data / "coco", output=tmp_path_factory.mktemp("masks"), include="masks").output


def examples(folder):
    readers = {split: shardsmith.Reader(folder, split) for split in shardsmith.read_manifest(folder).splits}
    return {f"{split}/{Path(e['filename']).name}": e for split, reader in readers.items() for e in reader}


@pytest.mark.parametrize("to", ["coco", "yolo", "voc"])
def test_coco_converts_again_to_the_same_images_and_boxes(boxes, tmp_path, to):
    again = export(boxes, to=to, into=tmp_path).convert().output
    before, after = examples(boxes), examples(again)
    assert len(before) == 50 and before.keys() == after.keys()
    assert {key[:2] for key in contents(again)} == {key[:2] for key in contents(boxes)}
    assert shardsmith.read_manifest(again).classes == shardsmith.read_manifest(boxes).classes
    for name, example in before.items():
        assert np.array_equal(after[name]["labels"], example["labels"])
        assert np.allclose(after[name]["boxes"], example["boxes"], rtol=0, atol=1e-3)


@pytest.mark.parametrize("to", ["coco", "yolo", "voc"])
def test_cocos_masks_convert_again_to_the_same_pixels(masks, tmp_path, to):
    def by_image(folder):
        return {key[1]: key[-1] for key in contents(folder, "image/object/mask")}

    assert by_image(export(masks, to=to, into=tmp_path).convert().output) == by_image(masks)


def test_pycocotools_gives_the_masks_of_the_original(data, masks, tmp_path):
    def objects(coco):
        return sorted(
            (a["image_id"], a["category_id"], a["iscrowd"], coco_mask.encode(coco.annToMask(a))["counts"])
            for a in coco.anns.values()
        )

    exported = export(masks, to="coco", into=tmp_path)
    ours, original = COCO(exported.path / "annotations/instances_val.json"), COCO(*data.glob("coco/annotations/inst*"))
    assert exported.codes == {} and len(ours.anns) == 382
    assert objects(ours) == objects(original)
    scoring = COCOeval(ours, ours.loadRes([entry | {"score": 1} for entry in ours.anns.values()]), "segm")
    scoring.evaluate(), scoring.accumulate(), scoring.summarize()
    assert scoring.stats[0] == pytest.approx(1)


def test_ultralytics_reads_each_sort_of_row_after_the_folder_has_moved(data, boxes, masks, source, tmp_path):
    if not importlib.util.find_spec("ultralytics"):
        lacking("Ultralytics is not installed; scripts/setup test-consumers installs it")
    source.pair("odd", [(name, *CAT[1:]) for name in ("no", "1.0", "a: #b", "猫", "~")]), source.pair("empty", [])
    datasets = [
        ("detect", boxes),
        ("detect", source.convert().output),
        ("segment", masks),
        ("pose", convert(data / "yolo-pose", output=tmp_path / "pose", include="keypoints").output),
        ("obb", convert(data / "yolo-rotated", output=tmp_path / "obb", include="rotated").output),
    ]
    moved = [
        export(folder, to="yolo", into=tmp_path).path.rename(tmp_path / str(n))
        for n, (_, folder) in enumerate(datasets)
    ]
    arguments = [f"{task}={path}/data.yaml" for (task, _), path in zip(datasets, moved, strict=True)]
    script = Path(__file__).with_name("load_with_ultralytics.py")
    done = subprocess.run([sys.executable, script, tmp_path, *arguments], capture_output=True, text=True, cwd=source)
    assert done.returncode == 0, done.stderr

    for (task, folder), seen in zip(datasets, json.loads((tmp_path / "seen.json").read_text()), strict=True):
        names, ours = {entry.id: entry.name for entry in shardsmith.read_manifest(folder).classes}, examples(folder)
        assert seen.keys() == ours.keys()
        for name, example in ours.items():
            theirs, size = seen[name], example["image"].shape[1::-1]
            assert theirs["names"] == [names[label] for label in example["labels"]]
            if task in ("detect", "pose"):
                centres, sides = np.reshape(theirs["boxes"], (-1, 2, 2)).transpose(1, 0, 2) * size
                assert np.allclose(np.hstack((centres - sides / 2, centres + sides / 2)), example["boxes"], atol=0.01)
            if task == "pose" and theirs["names"]:
                assert np.allclose(np.array(theirs["keypoints"])[..., :2] * size, example["keypoints"], atol=0.01)
                assert np.array_equal(np.array(theirs["keypoints"])[..., 2], example["visibility"])
            if task == "obb":
                assert np.allclose(
                    np.reshape(theirs["outlines"], (-1, 4, 2)) * size, example["rotated_boxes"], atol=0.01
                )
            for outline, mask in zip(theirs["outlines"], example["masks"], strict=True) if task == "segment" else ():
                (drawn,) = coco_mask.frPyObjects([(np.array(outline) * size).ravel().tolist()], *mask.shape)
                assert drawn["counts"] == coco_mask.encode(np.asfortranarray(mask))["counts"]


def test_roboflows_records_are_exported_from_their_zip(data, tmp_path):
    direct = convert(data / "archives/tfrecords.zip", output=tmp_path / "direct").output
    exported = export(data / "archives/tfrecords.zip", to="voc", into=tmp_path)
    assert exported.result.splits == {"train": 27, "val": 3, "test": 5}
    assert contents(exported.convert().output) == contents(direct)


def test_googles_fsns_records_convert_again_to_the_same_pixels_and_ids(data, tmp_path):
    def lines(result):
        return {(e["text"], e["label"].tobytes(), e["image"].tobytes()) for e in result.examples.values()}

    direct = convert(data / "fsns", output=tmp_path / "direct", kind="fsns")
    assert lines(export(data / "fsns", to="folders", into=tmp_path).convert()) == lines(direct) != set()
