"""Masks that are drawn from the shapes of a detection format."""

import base64
import io
import itertools

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools.coco import COCO

from shardsmith import UsageError
from shardsmith.labels.kinds.segmentation import MASK
from shardsmith.labels.label_map import LabelClass
from shardsmith.statistics import Statistics
from tests.datasets import Folder, convert, encoded, picture, pictures
from transforms.config.options import Options
from transforms.formats import rasters
from transforms.images.checking import check_image
from transforms.kinds.classes import GivenClasses
from transforms.kinds.kind import Encoding
from transforms.kinds.segmentation import drawn_classes
from transforms.kinds.segmentation.drawn import DrawnMasks
from transforms.model.examples import Example
from transforms.model.findings import Rejected
from transforms.model.masks import Layer
from transforms.model.objects import Box, Drawing

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")

CLASS_IDS = {"background": 0, "cat": 1, "dog": 2}
YOLO = {"images/a.jpg": None, "labels/a.txt": "1 0.1 0.2 0.5 0.2 0.5 0.8 0.1 0.8", "data.yaml": "names: [cat, dog]"}


@pytest.fixture
def source(tmp_path):
    return Folder(tmp_path / "source", "segmentation")


def square(name, left, top, right, bottom, **fields):
    return Box(name, 0, 0, 0, 0, outline=((left, top, right, top, right, bottom, left, bottom),), **fields)


def filled(*parts, size=(100, 50)):
    mask = np.zeros(size[::-1], np.uint8)
    for number, left, top, right, bottom in parts:
        mask[top:bottom, left:right] = number
    return mask


def drawn(*drawings, data=None, crop=None, **options):
    """The record's image and mask, and the codes of the findings. The layers arrive in reverse."""
    settings, findings = Options(**options).settings, []
    kind = DrawnMasks(settings.images, settings.classes, settings.boxes, "")
    label = kind.merge([Layer(*entry) for entry in enumerate(drawings)][::-1], findings, Statistics())
    checked = check_image("a.png", data or encoded(picture(), "PNG"), settings.images)._replace(crop=crop)
    example = Example("a.png", "a.png", None, ("train",), label)
    features = kind.encode(example, checked, Encoding(CLASS_IDS, 1, findings, None)).features
    image, mask = (np.asarray(Image.open(io.BytesIO(features[key][0]))) for key in ("image/encoded", MASK))
    return image, mask, [finding.code.public for finding in findings]


def on_image(*boxes, size=(100, 50)):
    return Drawing("a.json", 0, size, boxes)


def numbered(used, declared=(), listed=()):
    findings = []
    label_map = GivenClasses("labels.txt", tuple(itertools.starmap(LabelClass, listed))) if listed else None
    classes = drawn_classes.number_classes(
        dict.fromkeys(used, 1), declared, label_map, Options().settings.classes, findings
    )
    return {entry.name: entry.id for entry in classes}, [finding.code.public for finding in findings]


def test_the_later_shape_is_on_top_and_crowds_are_ignored():
    first = on_image(square("cat", 0, 0, 60, 40), square("dog", 20, 10, 80, 50), square("__ignore__", 0, 0, 5, 5))
    second = on_image(square("cat", 70, 0, 90, 30, crowd=True), square("_background_", 30, 20, 40, 30))
    _, mask, codes = drawn(first, second)
    parts = (1, 0, 0, 60, 40), (2, 20, 10, 80, 50), (255, 0, 0, 5, 5), (255, 70, 0, 90, 30), (0, 30, 20, 40, 30)
    assert ((mask == filled(*parts)).all(), codes) == (True, [])


@pytest.mark.parametrize(
    ("box", "parts", "codes"),
    [
        (Box("cat", 10, 10, 50, 40), [(1, 10, 10, 50, 40)], ["box-as-mask"]),
        (Box("cat", 10, 10, 50, 40, outline=((0,) * 6,)), [(1, 10, 10, 50, 40)], ["box-as-mask"]),
        (Box("cat", 0, 0, 0, 0, raster=rasters.from_bitmap(filled((1, 3, 4, 8, 9)))), [(1, 3, 4, 8, 9)], []),
        (square("cat", 90, -20, 150, 10), [(1, 90, 0, 100, 10)], ["clipped-box"]),
        (square("cat", 10.1, 10.1, 10.3, 10.3), [], ["empty-box"]),
        (Box("cat", 0, 0, 0, 0, outline=((5, 5, 20, 20),)), [], ["empty-box"]),
        (
            square("cat", 1, 2, 3, 4)._replace(outline=((1, 2, 3, 2, 3, 4, 1, 4), (2, 3))),
            [(1, 1, 2, 3, 4)],
            ["empty-polygon"],
        ),
    ],
)
def test_each_irregular_shape_is_reported(box, parts, codes):
    _, mask, found = drawn(on_image(box))
    assert ((mask == filled(*parts)).all(), found) == (True, codes)


@pytest.mark.parametrize(
    ("drawing", "code"),
    [
        (on_image(square("cat", 120, 10, 150, 40)), "box-outside"),
        (on_image(square("cat", 10, 10, 1e9, 40)), "unusable-shape"),
        (on_image(square("cat", 10, 10, 50, 40), size=(100, 100)), "size-mismatch"),
    ],
)
def test_shapes_of_another_image_are_rejected(drawing, code):
    with pytest.raises(Rejected) as rejection:
        drawn(drawing)
    assert [finding.code.public for finding in rejection.value.findings] == [code]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_shapes_stay_on_their_pixels_through_exif_shrinking_and_crops(orientation):
    exif = Image.Exif()
    exif[274] = orientation
    data = encoded(Image.fromarray(filled((255, 8, 8, 40, 24), size=(96, 64))), "PNG", exif=exif)
    upright = ImageOps.exif_transpose(Image.open(io.BytesIO(data)))
    pixels = on_image(square("cat", *upright.getbbox()), size=upright.size)
    shares = on_image(square("cat", *np.divide(upright.getbbox(), upright.size * 2)))._replace(
        size=None, is_normalised=True
    )
    stored = on_image(square("cat", 8, 8, 40, 24), size=(96, 64))
    for drawing, options in ((pixels, {}), (shares, {}), (stored, {"exif": "stored"})):
        for crop, max_side in ((None, None), (None, 48), ((0.25, 0.25, 0.75, 0.75), 24)):
            image, mask, _ = drawn(drawing, data=data, crop=crop, max_side=max_side, **options)
            assert mask.any()
            assert (mask == (image > 127)).all()


def test_shapes_that_state_a_crops_size_are_of_that_crop():
    _, mask, codes = drawn(on_image(square("cat", -40, 10, 10, 40), size=(50, 50)), crop=(0.5, 0, 1, 1))
    assert ((mask == filled((1, 0, 10, 10, 40), size=(50, 50))).all(), codes) == (True, [])


@pytest.mark.parametrize(
    ("declared", "listed", "ids", "codes"),
    [
        ((), (), (1, 2), []),
        ([(0, "Background"), (7, "dog"), (90, "cat")], (), (90, 7), []),
        ([(7, "dog"), (255, "cat")], (), (2, 1), ["renumbered-classes"]),
        ((), [(3, "dog"), (4, "cat")], (4, 3), []),
        ((), list(enumerate(["dog", "cat"])), (2, 1), ["renumbered-classes"]),
        ((), list(enumerate(["__ignore__", "background", "dog", "cat"])), (2, 1), []),
    ],
)
def test_classes_keep_their_ids_where_a_mask_can_hold_them(declared, listed, ids, codes):
    found = numbered(["cat", "dog", "__ignore__", "_background_"], declared, listed)
    assert found == ({"background": 0, "cat": ids[0], "dog": ids[1]}, codes)


def test_a_mask_holds_254_classes():
    names = [f"{number:03}" for number in range(255)]
    assert numbered(names[1:], list(enumerate(names, 1)))[0]["254"] == 254
    with pytest.raises(UsageError, match="255 classes"):
        numbered(names)
    with pytest.raises(UsageError, match="gives 'cat' the id 255"):
        numbered(["cat"], listed=[(255, "cat")])


def test_yolo_outlines_are_drawn_renamed_and_tiled(source):
    result = source.fill(YOLO | pictures("images/empty.jpg")).convert(rename=["dog=wolf"], tile=50, tile_overlap=0)
    assert result.classes == {"background": 0, "cat": 1, "wolf": 2}
    masks = [example["mask"] for _, example in sorted(result.examples.items())]
    assert (np.hstack(masks).squeeze() == filled((2, 10, 10, 50, 40), size=(200, 50))).all()


@pytest.mark.slow
def test_mask_pictures_come_first_unless_the_shapes_are_named(source):
    source.fill(YOLO | {"masks/a.png": encoded(Image.fromarray(filled((1, 0, 0, 9, 9))), "PNG")})
    result = source.convert()
    assert (result.examples["a.jpg"]["mask"].sum(), list(result.codes)) == (81, ["other-annotations", "unread-file"])
    assert [example["mask"].sum() for example in source.convert(format="yolo").examples.values()] == [2 * 40 * 30]


def test_a_flag_for_the_other_sort_of_source_is_refused(source):
    assert "--palette is for mask pictures" in source.fill(YOLO).refusal(palette="voc")
    source.fill({"masks/a.png": encoded(Image.fromarray(filled()), "PNG")})
    assert "--rename is for shapes" in source.refusal(rename=["cat=dog"])


@pytest.mark.slow
def test_bare_boxes_are_drawn_only_when_that_is_asked_for(source):
    assert "--format yolo" in source.fill(YOLO | {"labels/a.txt": "0 0.3 0.5 0.4 0.6"}).refusal()
    result = source.convert(format="yolo")
    assert (result.examples["a.jpg"]["mask"].sum(), result.codes) == (40 * 30, {"box-as-mask": 1})


@pytest.mark.slow
def test_real_coco_has_the_pixels_that_pycocotools_gives(data, tmp_path):
    result = convert(data / "coco", output=tmp_path, kind="segmentation")
    coco, examples = COCO(next((data / "coco").rglob("instances*.json"))), result.examples
    for image in coco.imgs.values():
        expected = filled(size=(image["width"], image["height"]))
        for entry in coco.imgToAnns[image["id"]]:
            expected[coco.annToMask(entry) > 0] = 255 if entry["iscrowd"] else entry["category_id"]
        assert (examples[image["file_name"]]["mask"].squeeze() == expected).all()
    assert (len(examples), result.classes["background"], result.classes["toothbrush"]) == (50, 0, 90)


@pytest.mark.slow
def test_real_labelme_polygons_agree_with_labelmes_own_masks(data, tmp_path):
    labels = data / "labelme/voc-export/class_names.txt"
    result = convert(data / "labelme/instances", output=tmp_path, kind="segmentation", label_map=labels)
    for name, example in result.examples.items():
        expected = np.asarray(Image.open(data / "labelme/voc-export/SegmentationClass" / name.replace("jpg", "png")))
        # LabelMe draws with Pillow, which adds each polygon's own line.
        assert (example["mask"].squeeze() == expected).mean() > 0.98
        assert set(np.unique(example["mask"])) == set(np.unique(expected))
    assert len(result.examples) == 3


@pytest.mark.slow
def test_shapes_and_pictures_are_merged_as_datasets(source, tmp_path):
    mask = encoded(Image.fromarray(filled((1, 0, 0, 9, 9))), "PNG")
    source.fill({f"drawn/{name}": content for name, content in YOLO.items()})
    source.fill({"read/images/b.jpg": None, "read/masks/b.png": mask, "read/classes.txt": "background\ndog"})
    assert "Convert them apart" in source.refusal("drawn", "read")
    parts = [convert(source / name, output=tmp_path / name, kind=source.kind).output for name in ("drawn", "read")]
    merged = convert(*parts, output=source.output, kind=source.kind)
    dogs = {name: (example["mask"] == merged.classes["dog"]).sum() for name, example in merged.examples.items()}
    assert dogs == {"a.jpg": 40 * 30, "b.jpg": 81}


def test_labelmes_groups_keep_the_order_of_their_shapes(source):
    def shape(label, right, sort="polygon", group=None):
        points = [[0, 0], [right, 0], [right, 50], [0, 50]]
        return {"label": label, "points": points, "shape_type": sort, "group_id": group}

    shapes = [shape("cat", 40, group=1), shape("dog", 30), shape("cat", 20, group=1), shape("__ignore__", 10)]
    image = base64.b64encode(encoded(picture())).decode()
    frame = shape("cat", 45, "rectangle", 1)
    source.fill({"a.json": {"shapes": [*shapes, frame], "imagePath": "a.jpg", "imageData": image}})
    (example,) = source.convert().examples.values()
    assert (example["mask"].squeeze() == [255] * 10 + [1] * 10 + [2] * 10 + [1] * 10 + [0] * 60).all()
