"""Other people's datasets in Parquet, as Hugging Face's `datasets` library writes them."""

import numpy as np
import pytest
from PIL import Image

from shardsmith import UsageError, read_manifest
from tests.datasets import advised, convert, encoded, features_in, picture
from tests.shaped import build_shaped

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hugging-face")]

SIZE = 200, 100
# Between them, they fit their images in only one form.
CORNERS = [[(0, 0, 40, 30), (150, 60, 200, 100)], [(120, 4, 160, 24)], []]
FORMS = {
    "xyxy": lambda left, top, right, bottom: [left, top, right, bottom],
    "xywh": lambda left, top, right, bottom: [left, top, right - left, bottom - top],
    "cxcywh": lambda left, top, right, bottom: [(left + right) / 2, (top + bottom) / 2, right - left, bottom - top],
}


def images(count=3, named=True):
    return [{"bytes": encoded(picture(SIZE, n), "JPEG"), "path": f"{n}.jpg" if named else None} for n in range(count)]


@pytest.fixture
def save(hugging_face, source):
    def save(columns, name="data/train-00000-of-00001.parquet", **declared):
        dataset = hugging_face.Dataset.from_dict({"image": images()} | columns)
        for column, feature in ({"image": hugging_face.Image()} | declared).items():
            dataset = dataset.cast_column(column, feature) if feature else dataset.remove_columns(column)
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        dataset.to_parquet(source / name)

    return save


def corners_in(result):
    return [np.round(result.examples[f"{n}.jpg"]["boxes"]).tolist() for n in range(3)]


def expected(corners=CORNERS):
    return [list(map(list, own)) for own in corners]


def test_classes_keep_their_names_and_ids_and_splits_come_from_the_files(hugging_face, save, source):
    source.kind, names = "classification", hugging_face.ClassLabel(names=["zebra", "never seen", "ant"])
    save({"label": [2, 0, 2], "photographer": ["a", "b", "c"]}, label=names)
    for number in range(2):
        name = f"data/validation-0000{number}-of-00002-{str(number) * 16}.parquet"
        save({"image": images(9, named=False)[3 + 3 * number :][:3], "label": [0, 0, 0]}, name, label=names)
    result = source.convert()
    assert result.classes == {"zebra": 0, "never seen": 1, "ant": 2}
    assert {split: len(own) for split, own in result.splits.items()} == {"train": 3, "val": 6}
    assert [result.labels[name] for name in "012"] == ["ant", "zebra", "ant"]
    assert result.records["1.jpg"]["image/encoded"] == [images()[1]["bytes"]]
    assert "'photographer'" in result.message("unused-labels")
    assert "incomplete-shards" not in result.codes


def test_an_image_with_the_class_minus_one_has_no_label(hugging_face, save, source):
    source.kind = "classification"
    save({"label": [1, -1, 0]}, label=hugging_face.ClassLabel(names=["a", "b"]))
    assert source.convert().labels == {"0": "b", "2": "a"}


def test_two_columns_of_classes_must_be_chosen_between(hugging_face, save, source):
    source.kind = "classification"
    fine, coarse = hugging_face.ClassLabel(names=["oak", "cod"]), hugging_face.ClassLabel(names=["fish", "tree"])
    save({"fine_label": [0, 1, 0], "coarse_label": [1, 0, 1]}, fine_label=fine, coarse_label=coarse)
    assert source.convert(**advised(source.refusal(), "column")).labels == {"0": "oak", "1": "cod", "2": "oak"}
    result = source.convert(column=["label=coarse_label"])
    assert (result.labels["0"], "'fine_label'" in result.message("unused-labels")) == ("tree", True)


def test_lists_of_classes(hugging_face, save, source):
    source.kind = "classification"
    save({"labels": [[0, 1], [], [1]]}, labels=hugging_face.List(hugging_face.ClassLabel(names=["a", "b"])))
    examples = source.convert(multi_label=True).examples
    assert [examples[f"{n}.jpg"]["label"].tolist() for n in range(3)] == [[1, 1], [0, 0], [0, 1]]


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("in_shares", [False, True])
def test_the_form_and_the_unit_of_boxes_are_judged(hugging_face, save, source, form, in_shares):
    scale = np.array(SIZE * 2 if in_shares else 1.0)
    boxes = [[(FORMS[form](*box) / scale).tolist() for box in own] for own in CORNERS]
    declared = {
        "bbox": hugging_face.List(hugging_face.List(hugging_face.Value("float32"), length=4)),
        "category": hugging_face.List(hugging_face.ClassLabel(names=["cat", "dog"])),
    }
    save({"objects": [{"bbox": own, "category": [1, 0][: len(own)]} for own in boxes]}, objects=declared)
    result = source.convert()
    assert corners_in(result) == expected()
    assert [box[0] for box in result.boxes["0.jpg"]] == ["dog", "cat"]
    assert "objects.bbox" in result.message("inferred-columns")


@pytest.mark.parametrize(
    "columns",
    [
        lambda own: {"objects": [{"bbox": FORMS["xywh"](*box), "label": "cat"} for box in own]},
        lambda own: {"bboxes": [list(box) for box in own], "labels": ["cat"] * len(own)},
        lambda own: {
            "objects": [dict(zip(["x_min", "y_min", "x_max", "y_max"], box, strict=True), name="cat") for box in own]
        },
        lambda own: {
            "objects": [{"box": dict(zip("xywh", FORMS["xywh"](*b), strict=True)), "class": "cat"} for b in own]
        },
    ],
    ids=["a list of structs", "lists of their own", "a column a corner", "a struct a box"],
)
def test_the_shapes_that_objects_come_in(save, source, columns):
    rows = list(map(columns, CORNERS))
    save({name: [row[name] for row in rows] for name in rows[0]})
    result = source.convert()
    assert (corners_in(result), list(result.classes)) == (expected(), ["cat"])


def test_boxes_that_fit_several_forms_are_refused_with_a_cure(save, source):
    save({"objects": [{"bbox": [[30, 20, 50, 40]], "category": ["cat"]}] * 3})
    assert all(f"--box-format {form}" in source.refusal() for form in FORMS)
    result = source.convert(box_format="xywh")
    assert (corners_in(result)[0], "unused-option" in result.codes) == ([[30, 20, 80, 60]], False)


def test_an_area_tells_the_form(save, source):
    save({"objects": [{"bbox": [[30, 20, 50, 40]], "area": [400], "category": ["cat"]}] * 3})
    assert corners_in(source.convert())[0] == [[30, 20, 50, 40]]


def test_lists_that_cannot_be_paired_cost_their_image(save, source):
    boxes = [list(map(list, own)) for own in CORNERS]
    save({"objects": [{"bbox": own, "category": ["cat"][: len(own)]} for own in boxes]})
    result = source.convert(max_rejects=1)
    assert (result.images, result.box_counts) == ((3, 2, 1, 0), (3, 1, 2, 0))


def test_polygons_become_masks_when_asked_for(save, source):
    triangle = {"bbox": [[0, 0, 40, 30]], "segmentation": [[[0, 0, 40, 0, 0, 30]]], "category": ["cat"]}
    save({"objects": [triangle] * 3})
    assert "--include masks" in source.convert(box_format="xywh").message("unused-labels")
    assert source.convert(box_format="xywh", include=["masks"]).examples["0.jpg"]["masks"].sum() in range(580, 620)


def test_masks_and_texts(hugging_face, save, source):
    masks = [np.full(SIZE[::-1], number % 2 + 1, np.uint8) * np.tri(*SIZE[::-1], dtype=np.uint8) for number in range(3)]
    files = [{"bytes": encoded(Image.fromarray(mask), "PNG"), "path": None} for mask in masks]
    save({"annotation": files, "text": ["one", "two", "thrée"]}, annotation=hugging_face.Image())
    source.kind = "segmentation"
    np.testing.assert_array_equal(source.convert().examples["1.jpg"]["mask"], masks[1])
    source.kind = "ctc"
    result = source.convert()
    assert result.labels == {"0": "one", "1": "two", "2": "thrée"}
    assert "'annotation'" in result.message("unused-labels")


def test_another_kind_is_refused_with_the_columns_and_the_command(save, source):
    save({"label": ["a", "b", "a"]})
    assert (
        "Its columns are image, label. Name theirs with --column bbox=NAME, or run convert classification"
        in source.refusal()
    )


def test_a_table_of_names_takes_its_images_from_a_folder(save, source, tmp_path):
    source.kind = "classification"
    save({"file_name": ["0.jpg", "1.jpg", "2.jpg"], "label": ["a", "b", "a"]}, "metadata.parquet", image=None)
    with pytest.raises(UsageError, match=r"has no column of images.*--images"):
        source.convert()
    for image in images():
        source.write(f"pictures/{image['path']}", image["bytes"])
    assert source.convert("metadata.parquet", images=[source / "pictures"]).labels == {"0": "a", "1": "b", "2": "a"}


def test_a_file_that_is_cut_short_fails_the_run(save, source):
    source.kind = "classification"
    save({"label": ["a", "b", "a"]})
    source.write("data/test-00000-of-00001.parquet", (source / "data/train-00000-of-00001.parquet").read_bytes()[:-9])
    assert "is no Parquet file, or is damaged" in source.fail().message("unreadable-file")


def test_a_dataset_of_ours_comes_back_whole_after_the_library_has_saved_it(hugging_face, tmp_path):
    own = build_shaped(tmp_path, container="parquet")
    hugging_face.load_dataset(str(own))["train"].to_parquet(tmp_path / "saved.parquet")
    result = convert(tmp_path / "saved.parquet", output=tmp_path / "again", include=["masks", "keypoints", "rotated"])
    assert features_in(result.output) == features_in(own)
    assert (result.summary.classes, "unused-labels" in result.codes) == (read_manifest(own).classes, False)
