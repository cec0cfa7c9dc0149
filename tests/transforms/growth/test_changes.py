"""What an incremental run tells of its changes."""

import json

from beam_pipelines.cli.summary_display import SummaryPage
from tests.datasets import CAT, DOG, voc

HALVES = {"split": "train=0.5,val=0.5", "incremental": True}


def test_the_summary_counts_what_was_added_changed_and_removed(forty):
    assert forty.convert(**HALVES).summary.changes is None
    forty.pair("new", [DOG])
    forty.fill({"01.xml": voc("01.jpg", [DOG, DOG, CAT]), "bad.jpg": "no image", "bad.xml": voc("bad.jpg")})
    for name in ("02.jpg", "02.xml", "03.jpg", "03.xml"):
        (forty / name).unlink()
    lines = SummaryPage(forty.convert(max_rejects=1, **HALVES).summary, []).within(40)
    assert "Update: 1 added, 1 changed, 2 removed, 37 unchanged" in [line.text for line in lines]
    for force in (False, True):
        changes = forty.convert(max_rejects=1, force=force, **HALVES).summary.changes
        assert changes == {"added": 0, "changed": 0, "removed": 0, "unchanged": 39}


def test_pictures_that_trade_names_across_splits_get_a_warning(forty):
    splits = forty.convert(**HALVES).splits
    one, other = (forty / min(splits[split]) for split in ("train", "val"))
    for path, content in [(one, other.read_bytes()), (other, one.read_bytes())]:
        path.write_bytes(content)
    (warning,) = forty.convert(**HALVES).summary.warnings
    assert "moved 2 pictures" in warning
    assert f"{one.name} in train is now {other.name} in val" in warning


def test_a_rename_is_no_renumbering_and_a_forgotten_one_is_told(source):
    source.pair("a", [CAT, DOG])
    source.convert()
    (warning,) = source.convert(incremental=True, rename=["cat=tiger"]).summary.warnings
    assert "another name, under the same id: 1 was 'cat' and is now 'tiger'" in warning
    (warning,) = source.convert(incremental=True).summary.warnings
    assert "No image is left of 'tiger', and there is a new id for 'cat'" in warning
    cured = source.convert(incremental=True, rename=["cat=tiger"])
    assert sorted(cured.records["a.jpg"]["image/object/class/label"]) == [1, 2]


def test_keypoints_in_another_order_get_a_warning(source):
    def convert(*names):
        person = {"id": 1, "image_id": 1, "category_id": 1, "bbox": [1, 1, 9, 9], "keypoints": [2, 2, 2] * len(names)}
        categories = [{"id": 1, "name": "person", "keypoints": names}]
        coco = {"images": [{"id": 1, "file_name": "a.jpg"}], "categories": categories, "annotations": [person]}
        source.fill({"a.jpg": None, "coco.json": json.dumps(coco)})
        return source.convert(include=["keypoints"], incremental=True).summary.warnings

    assert convert("nose", "tail") == convert("nose", "tail", "paw") == ()
    (warning,) = convert("tail", "nose", "paw")
    assert "2 keypoints in another position, and so do the records: 'nose', 'tail'" in warning
