import json

import pytest

from tests.datasets import CAT_OUT, DOG_OUT


def write_coco(source, path="annotations.json", categories=((3, "cat"), (17, "dog")), ids=(42, 7), **changes):
    folder = path.rpartition("/")[0]
    for stem in "ab":
        source.image(f"{folder}/{stem}.jpg".lstrip("/"))
    cat, dog = categories[-2][0], categories[-1][0]
    content = {
        "annotations": [
            {"id": 1, "image_id": ids[0], "category_id": cat, "bbox": [10, 10, 40, 30], "area": 700.5, "iscrowd": 1},
            {"id": 2, "image_id": str(ids[0]), "category_id": dog, "bbox": [60, 5, 30, 20], **changes},
        ],
        "categories": [{"id": number, "name": name} for number, name in categories],
        "images": [
            {"id": n, "file_name": f"{stem}.jpg", "width": 100, "height": 50} for n, stem in zip(ids, "ab", strict=True)
        ],
    }
    return source.write(path, json.dumps(content))


def source_ids(result):
    return {name: int(record["image/source_id"][0]) for name, record in result.records.items()}


def test_ids_crowds_and_areas_are_kept(source):
    write_coco(source, categories=((1, "unused"), (3, "cat"), (17, "dog")))
    result = source.convert()
    record = result.records["a.jpg"]
    assert result.boxes == {"a.jpg": [CAT_OUT, DOG_OUT], "b.jpg": []}
    assert (record["image/object/class/label"], record["image/object/is_crowd"]) == ([3, 17], [1, 0])
    assert record["image/object/area"] == pytest.approx([700.5, 600])
    assert (source_ids(result), result.classes) == ({"a.jpg": 42, "b.jpg": 7}, {"unused": 1, "cat": 3, "dog": 17})


def test_roboflows_unused_category_0_is_left_out(source):
    for split in ("train", "valid"):
        write_coco(source, f"{split}/_annotations.coco.json", ((0, "cat"), (1, "cat"), (2, "dog")), ids=(0, 1))
    result = source.convert()
    assert (result.classes, result.codes) == ({"cat": 1, "dog": 2}, {})
    assert result.splits == {"train": ["train/a.jpg", "train/b.jpg"], "val": ["valid/a.jpg", "valid/b.jpg"]}


def test_a_used_category_0_raises_every_id(source):
    write_coco(source, categories=((0, "zebra"), (1, "ant")))
    result = source.convert()
    assert (result.classes, result.codes) == ({"zebra": 1, "ant": 2}, {"renumbered-classes": 1})


def test_files_that_number_classes_differently_get_one_numbering(source):
    write_coco(source, "train/x.json", ((1, "dog"), (2, "cat")))
    write_coco(source, "val/x.json", ((1, "cat"), (2, "dog")))
    result = source.convert()
    assert (result.classes, result.codes) == ({"cat": 1, "dog": 2}, {"renumbered-classes": 1})


@pytest.mark.parametrize("ids", [(1 << 24, 1), (20180000001, 20180000002), ("a", "b"), (-1, 2)])
def test_image_ids_that_consumers_cannot_use_are_renumbered(source, ids):
    write_coco(source, ids=ids)
    result = source.convert()
    assert (sorted(source_ids(result).values()), result.codes) == ([1, 2], {"renumbered-images": 1})


def test_image_ids_that_collide_in_a_new_split_are_renumbered(source):
    write_coco(source, "train/x.json")
    write_coco(source, "val/x.json")
    assert sorted(source_ids(source.convert(split="train=1")).values()) == [1, 2, 3, 4]


def test_renaming_and_dropping_keep_the_other_ids(source):
    write_coco(source, categories=((1, "ant"), (2, "bee"), (3, "cat"), (17, "dog")))
    assert source.convert(rename=["cat=dog", "bee=wasp"], drop_class=["ant"]).classes == {"wasp": 2, "dog": 17}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"bbox": []}, "bbox is not"),
        ({"bbox": [float("nan"), float("inf"), 3, None]}, "is missing"),
        ({"category_id": 99}, "has the id 99"),
    ],
)
def test_a_bad_annotation_rejects_its_image(source, changes, words):
    write_coco(source, **changes)
    result = source.convert(max_rejects=1)
    assert (list(result.boxes), result.box_counts) == (["b.jpg"], (2, 0, 2, 0))
    assert "annotation 2 of image 42" in result.message("unreadable-box")
    assert words in result.message("unreadable-box")


def test_an_annotation_of_no_image_and_a_repeated_image_id_are_rejects(source):
    write_coco(source, image_id=5)
    assert "no image has the id 5" in source.convert(max_rejects=1).message("malformed-annotation")
    write_coco(source, ids=(1, 1))
    assert source.fail(max_rejects="100%").images == (2, 0, 2, 0)


def test_a_file_that_was_cut_short_fails_the_run(source):
    path = write_coco(source)
    path.write_bytes(path.read_bytes()[:-30])
    assert source.fail().message("unreadable-file").startswith("annotations.json: is not valid JSON")


def test_a_bom_and_the_other_tasks_files_change_nothing(source):
    path = write_coco(source, "instances_val2017.json")
    source.write("person_keypoints_val2017.json", path.read_bytes())
    path.write_text(path.read_text(), "utf-8-sig")
    result = source.convert()
    assert (result.splits, result.box_counts) == ({"val": ["a.jpg", "b.jpg"]}, (2, 2, 0, 0))


# The dog's box, column by column: 60 columns and 5 pixels of background, then 30 runs of 20 pixels.
DOG_RUNS = [3005, *[20, 30] * 29, 20, 525]


@pytest.mark.parametrize(
    "changes",
    [
        {"bbox": None, "segmentation": [[60, 5, 70, 5, 70, 9], [80, 20, 90, 20, 85, 25]]},
        {"bbox": [], "segmentation": [60, 5, 90, 10, 70, 25]},
        {"bbox": [0, 0, 0, 0], "segmentation": {"size": [50, 100], "counts": DOG_RUNS}},
        {"bbox": [], "segmentation": {"size": [50, 100], "counts": "mm2d0n0" + "0" * 57 + "_?"}},
    ],
)
def test_a_segmentation_stands_in_for_a_missing_bbox(source, changes):
    write_coco(source, **changes)
    result = source.convert()
    assert (result.boxes["a.jpg"], result.box_counts) == ([CAT_OUT, DOG_OUT], (2, 2, 0, 0))
    assert result.codes == {"polygon-box": 1, "unused-labels": 1}


@pytest.mark.parametrize(
    ("mask", "words"),
    [
        ({"size": [50, 100], "counts": DOG_RUNS[:-1]}, "cover 4475"),
        ({"size": [100, 50], "counts": DOG_RUNS}, "is 50x100"),
    ],
)
def test_a_mask_that_does_not_fill_its_image_is_a_reject(source, mask, words):
    write_coco(source, bbox=[], segmentation=mask)
    assert words in source.convert(max_rejects=1).message("unreadable-box")


def test_a_quarter_turn_swaps_the_sides_and_the_rest_gets_a_note_each(source):
    more = {"segmentation": [[60, 5, 90, 10, 70, 25]], "keypoints": [70, 10, 2]}
    write_coco(source, bbox=[65, 0, 20, 30], attributes={"rotation": 90.0, "occluded": False, "breed": "pug"}, **more)
    result = source.convert()
    assert (result.boxes["a.jpg"], result.codes) == ([CAT_OUT, DOG_OUT], {"unused-labels": 3})


def test_a_long_start_and_many_other_files_do_not_hide_a_coco_file(source):
    path = write_coco(source)
    path.write_text(
        json.dumps({"info": {"notes": "x" * 99_000}, **json.loads(path.read_text()), "more": "x" * (1 << 20)})
    )
    for number in range(60):
        source.write(f"{number}.json", "{}")
    assert source.convert().boxes["a.jpg"] == [CAT_OUT, DOG_OUT]


@pytest.mark.parametrize(
    ("entry", "words"),
    [
        ({"file_name": "a.png", "segments_info": [{"category_id": 3, "bbox": [1, 1, 5, 5]}]}, "panoptic"),
        ({"caption": "A cat."}, "captions"),
        ({"category_id": 3, "bbox": []}, "labels of whole images"),
        (None, "image info"),
    ],
)
def test_a_file_of_another_task_is_told_by_its_content(source, entry, words):
    path = write_coco(source)
    other = json.loads(path.read_text()) | {"annotations": [{"id": 1, "image_id": 42, **(entry or {})}]}
    source.write("more.json", json.dumps({key: value for key, value in other.items() if entry or key != "annotations"}))
    assert source.convert().boxes == {"a.jpg": [CAT_OUT, DOG_OUT], "b.jpg": []}
    path.unlink()
    for named in ("", "more.json"):
        findings = source.fail(named).findings("unreadable-file" if entry else "empty-table")
        assert any(entry["message"].startswith("more.json: ") and words in entry["message"] for entry in findings)
    source.write("a.txt", "0 0.3 0.5 0.4 0.6")
    assert source.convert().boxes["a.jpg"] == [("0", *CAT_OUT[1:])]


def test_deep_nesting_is_refused_and_brackets_in_a_text_are_not(source):
    write_coco(source, note='\\"[{' * 40_000)
    assert source.convert().boxes["a.jpg"] == [CAT_OUT, DOG_OUT]
    write_coco(source, slash="\\", note=json.loads("[" * 200 + "]" * 200))
    assert source.fail().message("unreadable-file").startswith("annotations.json: is nested more than 200 levels")


def test_a_category_name_past_the_limit_is_refused(source):
    write_coco(source, categories=((1, "x" * 5000), (3, "cat"), (17, "dog")))
    assert "has 5,000 characters" in source.fail().message("unreadable-file")
