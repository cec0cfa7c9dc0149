"""What torchvision's evaluation and transforms, Grain and Keras need of the readers."""

import pickle
import shutil

import numpy as np
import pytest

from shardsmith import Reader
from tests.conftest import installed
from tests.test_docs import blocks

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("torch")]


@pytest.fixture
def crowded(source):
    """One image, whose first and third boxes lie to the right of x = 50. Its second and third are crowds."""
    boxes = [[60, 5, 30, 20], [10, 10, 30, 30], [60, 5, 30, 20], [5, 5, 20, 10]]
    objects = [
        {"id": 1 + n, "image_id": 77, "category_id": 1 + n, "bbox": box, "area": 100 + n, "iscrowd": int(n in (1, 2))}
        for n, box in enumerate(boxes)
    ]
    images = [{"id": 77, "file_name": "a.jpg", "width": 100, "height": 50}]
    categories = [{"id": 1 + number, "name": name} for number, name in enumerate("abcd")]
    content = {"images": images, "annotations": objects, "categories": categories}
    return source.fill({"a.jpg": None, "objects.json": content}).convert().output


def rows(target):
    return sorted(
        zip(*(target[key].tolist() for key in ("labels", "area", "iscrowd", "crowd", "difficult")), strict=True)
    )


@pytest.mark.parametrize("getter", ["default", "box_fields", "of the first release"])
def test_sanitizing_keeps_all_keys_in_step(torch, readers, v2, crowded, getter):
    getters = {
        "default": "default",
        "box_fields": readers.box_fields,
        "of the first release": lambda pair: [pair[1][key] for key in ("labels", "crowd", "difficult")],
    }
    steps = [v2.Pad((0, 0, -50, 0)), v2.SanitizeBoundingBoxes(labels_getter=getters[getter]), v2.Resize(100)]
    augment = v2.Compose([*steps, v2.SanitizeBoundingBoxes()])
    given = pickle.loads(pickle.dumps(readers.Dataset(crowded)[0]))
    for _, target in (readers.Dataset(crowded, transform=augment)[0], augment(*given)):
        assert rows(target) == [(2, 101, 1, True, False), (4, 103, 0, False, False)]
        assert (len(target["boxes"]), target["image_id"], target["iscrowd"].dtype) == (2, 77, torch.int64)
    assert len(rows(given[1])) == 4
    assert rows(v2.SanitizeBoundingBoxes(99)(*given)[1]) == []


def test_keys_that_a_transform_left_out_of_step_are_named(readers, crowded):
    dataset = readers.Dataset(crowded)
    image, target = dataset[0]
    with pytest.warns(UserWarning, match="kept their area, iscrowd, crowd, difficult"):
        dataset.collate([(image, target | {key: target[key][:1] for key in ("boxes", "labels")})])


def test_a_target_passes_through_loops_that_take_each_value_for_a_tensor(torch, readers, crowded):
    _, target = readers.Dataset(crowded)[0]
    arrays = {key: value.detach().cpu().numpy() for key, value in target.items()}
    assert (arrays["image_id"], target["image_id"].shape, target["image_id"].tolist()) == (77, (), 77)
    assert torch.utils.data.default_collate([target, target])["image_id"].tolist() == [77, 77]
    with pytest.raises(AssertionError, match="image_id"):
        torch.testing.assert_close(target, target | {"image_id": 78})


def test_a_target_goes_to_a_device_and_into_cocos_evaluation(torch, readers, crowded):
    from pycocotools.coco import COCO
    from pycocotools.cocoeval import COCOeval
    from torchvision.ops import box_convert

    dataset = readers.Dataset(crowded)
    ((_, (target,)),) = torch.utils.data.DataLoader(dataset, num_workers=1, collate_fn=dataset.collate)
    target = {key: value.to("cpu") for key, value in target.items()}
    found = zip(box_convert(target["boxes"], "xyxy", "xywh").tolist(), target["labels"].tolist(), strict=True)
    results = [{"image_id": target["image_id"], "bbox": box, "category_id": label, "score": 1} for box, label in found]
    truth = COCO(crowded.parent / "source/objects.json")
    evaluation = COCOeval(truth, truth.loadRes(results), "bbox")
    evaluation.evaluate()
    evaluation.accumulate()
    evaluation.summarize()
    assert (evaluation.stats[0], target["image_id"].item()) == (pytest.approx(1), 77)


def test_grain_restores_a_checkpoint_on_a_copy_and_refuses_other_data(numbered, tmp_path):
    grain = installed("grain.python", "test-consumers")

    def examples(folder):
        sampler = grain.IndexSampler(47, grain.NoSharding(), shuffle=True, num_epochs=1, seed=0)
        return iter(grain.DataLoader(data_source=Reader(folder), sampler=sampler))

    unbroken, resumed = examples(numbered()), examples(shutil.copytree(numbered(), tmp_path / "copy"))
    for _ in range(10):
        next(unbroken)
    resumed.set_state(state := unbroken.get_state())
    rest = [example["filename"] for example in resumed]
    assert (len(rest), rest) == (37, [example["filename"] for example in unbroken])
    with pytest.raises(ValueError, match="DataSource in checkpoint does not match"):
        examples(numbered(first=50)).set_state(state)


def test_the_documented_lines_give_kerass_boxes(tf, project, every_kind):
    import keras

    (program,) = (block for block in blocks(project / "docs/training.md", "python") if "for_keras" in block)
    exec(program.replace("out/bccd", str(every_kind("detection"))), names := {})
    images, targets = next(iter(names["dataset"]))
    corners = keras.utils.bounding_boxes.convert_format(targets["boxes"], "yxyx", "xyxy").numpy()
    assert set(np.ravel(targets["labels"])) == {-1, 0, 1}
    assert (corners[targets["labels"] == -1] == -1).all()
    # Keras' own layer must keep each marker's box on its white pixels.
    flip = keras.layers.RandomFlip("horizontal", bounding_box_format="yxyx", seed=1)
    flipped = flip({"images": images, "bounding_boxes": dict(targets)})
    assert not np.array_equal(flipped["images"], images)
    for image, boxes, labels in zip(
        flipped["images"], *map(flipped["bounding_boxes"].get, ("boxes", "labels")), strict=True
    ):
        if labels[0] == 0:
            ys, xs = np.nonzero(image[..., 0] > 127)
            assert boxes[0].numpy() == pytest.approx([ys.min(), xs.min(), ys.max() + 1, xs.max() + 1], abs=1.5)
