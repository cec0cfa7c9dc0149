import json

import numpy as np
import pytest
from PIL import Image

import shardsmith
from tests import samples
from tests.datasets import CAT, DOG, Folder, convert, encoded, voc_object
from tests.exported import contents, export, export_records
from tests.records import jpeg, record_file
from tests.shaped import CLASSES

WRITERS = [
    *(("detection", to) for to in ("coco", "yolo", "voc")),
    ("segmentation", "voc"),
    *((kind, "folders") for kind in ("segmentation", "classification", "fsns", "ctc")),
]
ODD_CLASSES = [
    "no",
    "1.0",
    "a/b",
    "..",
    "CON",
    "Dog",
    "dog",
    '<&> "q": #',
    "=1+1",
    "猫",
    "train",
    "images",
    "a;b",
    "x" * 300,
]
MASK, CORNERS = "image/object/mask", ("image/object/rbox/x", "image/object/rbox/y")
KEYPOINTS = tuple(f"image/object/keypoint/{key}" for key in ("x", "y", "visibility", "text"))


def classes(folder):
    return shardsmith.read_manifest(folder).classes


@pytest.mark.parametrize(("kind", "to"), WRITERS)
@pytest.mark.parametrize(
    "split", ["train=0.5,val=0.3,test=0.2", pytest.param("train=0.5,hold_out=0.5", marks=pytest.mark.slow)]
)
def test_an_export_converts_again_without_flags(tmp_path, kind, to, split):
    dataset = samples.build(kind, tmp_path, split=split, shards=1)
    assert len(shardsmith.read_manifest(dataset).splits) > 1
    exported = export(dataset, to=to, into=tmp_path)
    again = exported.convert().output
    assert contents(again) == contents(dataset)
    assert classes(again) == classes(dataset)
    assert sum(exported.result.splits.values()) == samples.COUNT
    assert exported.codes.get("other-split", 0) == ("hold_out" in split)


@pytest.mark.parametrize("case", ["classification raw", "fsns raw", "ctc raw"])
def test_bare_pixels_become_a_png_of_the_same_pixels(every_kind, tmp_path, case):
    exported = export(every_kind(case), to="folders", into=tmp_path)
    assert exported.codes["encoded-pixels"] == samples.COUNT
    for example in shardsmith.Reader(every_kind(case), "train"):
        assert np.array_equal(Image.open(exported.path / "train" / example["filename"]), example["image"])


@pytest.mark.slow
@pytest.mark.parametrize("stored", [{"compression": "gzip"}, {"container": "parquet"}, {"container": "webdataset"}])
def test_any_container_gives_the_same_files(every_kind, tmp_path, stored):
    def files(dataset, name):
        exported = export(dataset, to="coco", into=tmp_path / name)
        return {name: (exported.path / name).read_bytes() for name in exported.files}

    assert files(samples.build("detection", tmp_path, **stored), "a") == files(every_kind("detection"), "b")


def test_the_datasets_of_the_first_release_are_exported(project, tmp_path):
    folders = [path.parent for path in (project / "tests/compatibility/format_1").glob("*/manifest.json")]
    assert len(folders) >= 5
    for folder in folders:
        manifest = shardsmith.read_manifest(folder)
        exported = export(folder, to="voc" if manifest.kind == "detection" else "folders", into=tmp_path / folder.name)
        assert exported.result.splits == {name: split.examples for name, split in manifest.splits.items()}


def test_tiles_are_images_of_their_own(tmp_path):
    dataset = samples.build("detection", tmp_path, tile=24)
    assert contents(dataset).total() > samples.COUNT
    assert contents(export(dataset, to="yolo", into=tmp_path).convert().output) == contents(dataset)


@pytest.mark.parametrize(
    ("to", "include", "kept", "lost"),
    [
        ("coco", (), (MASK, *KEYPOINTS), {"lost-corners": 5, "lost-flip-pairs": 1}),
        ("voc", (), (MASK,), {"lost-corners": 5, "lost-keypoints": 5}),
        ("yolo", (), KEYPOINTS, {"lost-corners": 5, "lost-mask": 5, "lost-skeleton": 2}),
        ("yolo", "rotated", CORNERS, {"lost-keypoints": 5, "lost-mask": 5}),
        ("yolo", "none", (), {"lost-corners": 5, "lost-keypoints": 5, "lost-mask": 5}),
    ],
)
def test_shapes_come_through_or_are_counted(shaped, tmp_path, to, include, kept, lost):
    def rounded(folder):
        return {
            (*example[:3], *(tuple(round(v, 6) if isinstance(v, float) else v for v in own) for own in example[3:]))
            for example in contents(folder, *kept)
        }

    exported = export(shaped, to=to, into=tmp_path, include=include)
    assert rounded(exported.convert().output) == rounded(shaped)
    assert {code: count for code, count in exported.codes.items() if code.startswith("lost")} == lost | (
        {} if to == "coco" else {"lost-image-id": 4}
    )


def test_a_row_of_yolo_keeps_the_mask_and_says_that_the_box_moved(shaped, tmp_path):
    exported = export(shaped, to="yolo", into=tmp_path, include="masks")
    again = exported.convert().output
    assert {example[-1] for example in contents(again, MASK)} == {example[-1] for example in contents(shaped, MASK)}
    assert exported.codes["box-from-outline"] == 5


def test_each_format_keeps_what_it_can_of_the_skeleton(shaped, tmp_path):
    (category,) = json.loads(export(shaped, to="coco", into=tmp_path).text("annotations/instances_train.json"))[
        "categories"
    ]
    assert category["skeleton"] == [[1, 2], [1, 3]]
    assert "kpt_shape: [3, 3]\nflip_idx: [1, 0, 2]\n" in export(shaped, to="yolo", into=tmp_path).text("data.yaml")


def test_corners_are_a_polygon_in_coco(shaped, tmp_path):
    exported = export(shaped, to="coco", into=tmp_path, include="rotated")
    assert exported.codes["corners-as-polygon"] == 5
    for entry in json.loads(exported.text("annotations/instances_train.json"))["annotations"]:
        x, y, width, height = entry["bbox"]
        assert entry["segmentation"] == [[x, y, x + width, y, x + width, y + height, x, y + height]]


def test_vocs_pngs_number_the_objects_and_the_classes(shaped, tmp_path):
    exported = export(shaped, to="voc", into=tmp_path)
    first, second = next(e["masks"] for e in shardsmith.Reader(shaped, "train") if e["filename"] == "2.png")
    objects, by_class = (Image.open(exported.path / f"Segmentation{name}/2.png") for name in ("Object", "Class"))
    assert np.array_equal(objects, first + 2 * second) and np.array_equal(by_class, first | second)
    assert objects.getpalette()[3:12] == [128, 0, 0, 0, 128, 0, 128, 128, 0]


@pytest.mark.parametrize(
    ("to", "kept", "lost"),
    [
        ("coco", ("difficult", "truncated"), {"lost-view"}),
        ("voc", ("difficult", "truncated", "view"), {"lost-image-id"}),
        ("yolo", (), {"lost-view", "lost-difficult", "lost-truncated", "lost-image-id", "missing-split"}),
    ],
)
def test_flags_come_through_or_are_counted(source, tmp_path, to, kept, lost):
    flags = "<difficult>1</difficult><truncated>1</truncated><pose>Left</pose>"
    source.pair("a", [voc_object(*CAT, extra=flags), DOG])
    dataset, keys = source.convert().output, [f"image/object/{key}" for key in kept]
    exported = export(dataset, to=to, into=tmp_path)
    assert contents(exported.convert().output, *keys) == contents(dataset, *keys)
    assert exported.codes == dict.fromkeys(lost, 1)


@pytest.mark.parametrize("to", ["coco", "yolo", "voc"])
def test_odd_classes_keep_their_names_and_ids(source, tmp_path, to):
    source.pair("a", [(name, *CAT[1:]) for name in ODD_CLASSES])
    items = (
        f"item {{ id: {3 * n} name: {json.dumps(name, ensure_ascii=False)} }}"
        for n, name in enumerate([*ODD_CLASSES, "unused"], 1)
    )
    (tmp_path / "map.pbtxt").write_text("\n".join(items), encoding="utf-8")
    dataset = source.convert(label_map=tmp_path / "map.pbtxt").output
    exported = export(dataset, to=to, into=tmp_path)
    again = exported.convert().output
    assert (contents(again), classes(again)) == (contents(dataset), classes(dataset))
    assert ("renumbered-class" in exported.codes) == (to != "coco")


@pytest.mark.parametrize("multi_label", [False, True])
@pytest.mark.parametrize("names", [ODD_CLASSES, ["train", "test"], ["photos"], ["cat"], ["0", "1"]])
def test_odd_classes_get_folders_of_their_own_and_come_back(tmp_path, names, multi_label):
    records = [{"image/encoded": jpeg(n), "image/class/text": name} for n, name in enumerate(names)]
    (tmp_path / "train.record").write_bytes(record_file(*records))
    dataset = convert(
        tmp_path / "train.record", output=tmp_path / "output", kind="classification", multi_label=multi_label
    ).output
    assert sorted(entry.name for entry in classes(dataset)) == sorted(names)
    exported = export(dataset, to="folders", into=tmp_path)
    folders = [name.split("/")[1].lower() for name in exported.files if name.endswith(".jpg")]
    assert len(set(folders)) == len(names) and "con" not in folders
    again = exported.convert().output
    assert (contents(again), classes(again)) == (contents(dataset), classes(dataset))
    assert ("renamed-class" in exported.codes) == (names is ODD_CLASSES)


@pytest.mark.parametrize("split", [None, "train=0.5,val=0.5", "fit=0.5,hold_out=0.5"])
def test_an_image_lies_in_the_folder_of_each_of_its_classes(multi_label, tmp_path, split):
    dataset = convert(multi_label, output=tmp_path / "split", kind="classification", split=split).output
    exported = export(dataset, to="folders", into=tmp_path)
    expected = [f"{folder}/{name}".lstrip("/") for name, own in CLASSES.items() for folder in own or [""]]
    assert sorted(name.partition("/")[2] for name in exported.files if name.endswith(".jpg")) == sorted(expected)
    assert (exported.codes["copied-image"], exported.codes["no-class"]) == (2, 1)
    assert contents(exported.convert().output) == contents(dataset)


@pytest.mark.parametrize("to", ["coco", "yolo", "voc"])
def test_a_split_of_negatives_and_an_image_in_two_splits_survive(source, tmp_path, to):
    source.pair("both"), source.pair("empty", [])
    source.fill({"train.txt": "both\n", "val.txt": "both\n", "test.txt": "empty\n"})
    dataset = source.convert().output
    exported = export(dataset, to=to, into=tmp_path)
    assert contents(exported.convert().output) == contents(dataset)
    assert exported.renamings == []


@pytest.mark.parametrize("to", ["voc", "folders"])
def test_masks_keep_their_images_and_the_names_of_their_classes(tmp_path, to):
    source = Folder(tmp_path / "source", "segmentation")
    for number, stem in enumerate(["a", "a_mask", "b_L"]):
        source.image(f"photos/{stem}.jpg")
        source.write(f"truth/{stem}_gt.png", encoded(Image.new("L", (100, 50), number), "PNG"))
    source.write("classes.csv", 'id,name\n0,sky\n1,no\n2,"a,b"\n3,-x\n4,unused\n')
    dataset = source.convert(masks=source / "truth", images=source / "photos").output
    again = export(dataset, to=to, into=tmp_path).convert().output
    assert (contents(again), classes(again)) == (contents(dataset), classes(dataset))
    assert len(classes(again)) == 5 and contents(again).total() == 3


@pytest.mark.parametrize("to", ["voc", "folders"])
def test_a_masks_classes_keep_their_gaps_and_names_that_look_like_none(tmp_path, to):
    names = {0: "bg", 1: "7", 7: "=1", 9: "total"}
    (tmp_path / "map.pbtxt").write_text(" ".join(f"item {{ id: {n} name: '{name}' }}" for n, name in names.items()))
    masks = [encoded(Image.new("L", (100, 50), number), "PNG") for number in names]
    records = [{"image/encoded": jpeg(n), "image/segmentation/class/encoded": mask} for n, mask in enumerate(masks)]
    again = export_records(records, to, tmp_path).convert()
    assert {number: name for name, number in again.classes.items()} == names
    assert sorted(example["mask"][0, 0] for example in again.examples.values()) == list(names)


def test_odd_texts_come_back(tmp_path):
    texts = ['"a""b"', '"quoted"', "a, b", "# 1", "1 2", "x.png", "=1", "a b c d"]
    source = Folder(tmp_path / "source", "ctc")
    for number, text in enumerate(texts):
        source.fill({f"line {number}.png": None, f"line {number}.gt.txt": text})
    exported = export(source.convert().output, to="folders", into=tmp_path)
    assert sorted(exported.convert().labels.values()) == sorted(texts)
    assert exported.codes == {"quoted-text": 1}


def test_flags_overrule_what_the_log_says_and_a_new_class_gets_the_next_id(shaped, source, tmp_path):
    assert "include" not in export(shaped, to="coco", into=tmp_path).convert(include="none").manifest["parameters"]
    source.pair("a")
    (tmp_path / "map.pbtxt").write_text("item { id: 7 name: 'cat' }")
    exported = export(source.convert(label_map=tmp_path / "map.pbtxt").output, to="voc", into=tmp_path)
    xml = exported.text("Annotations/a.xml").replace("</annotation>", f"{voc_object(*DOG)}</annotation>")
    (exported.path / "Annotations/a.xml").write_text(xml)
    assert exported.convert().classes == {"cat": 7, "dog": 8}
    assert exported.convert(drop_class=["cat"]).classes == {"dog": 1}


@pytest.mark.parametrize("log", ["started\n", '{"kind": "detection"}\n', "[]"])
def test_another_tools_log_changes_nothing(source, log):
    source.pair("a")
    assert list(source.fill({"export.log": log}).convert().records) == ["a.jpg"]
