"""Masks, keypoints, rotated boxes and lists of classes, through each reader."""

import numpy as np
import pytest

from shardsmith import Reader, UsageError
from tests.shaped import CLASSES, COUNT, SIZE, wedge


def with_torch(test):
    return pytest.mark.slow(pytest.mark.xdist_group("torch")(test))


def by_name(folder):
    return {example["filename"]: example for example in Reader(folder)}


def overlap(one, other):
    return float((one & other).sum() / (one | other).sum())


def test_numpy_gives_each_shape_in_pixels(shaped):
    examples = by_name(shaped)
    both = examples["3.png"]
    assert overlap(both["masks"].any(0), both["image"][..., 0] > 0) > 0.85
    assert (both["masks"].dtype, both["masks"].max(), both["visibility"].tolist()) == (
        np.uint8,
        1,
        [[2, 2, 2], [2, 1, 0]],
    )
    np.testing.assert_allclose(both["keypoints"], [wedge(3, 0), [*wedge(3, 1)[:2], (0, 0)]], atol=1e-4)
    np.testing.assert_allclose(both["rotated_boxes"][0], [(11, 10), (43, 10), (43, 52), (11, 52)], atol=1e-4)
    shapes = [examples["0.png"][key].shape for key in ("masks", "keypoints", "visibility", "rotated_boxes")]
    assert shapes == [(0, *SIZE[::-1]), (0, 3, 2), (0, 3), (0, 4, 2)]


def test_numpy_gives_several_classes_as_zeros_and_ones(multi_label):
    labels = {name: example["label"].tolist() for name, example in by_name(multi_label).items()}
    assert labels == {name: [name in own for name in ("cat", "dog", "owl")] for name, own in CLASSES.items()}


@pytest.mark.parametrize("dataset", ["shaped", "multi_label"])
def test_tensorflows_padded_batches_hold_the_same(request, tf, dataset):
    from shardsmith.readers.tensorflow import load

    plain = by_name(folder := request.getfixturevalue(dataset))
    (batch,) = load(folder, batch_size=COUNT).as_numpy_iterator()
    assert batch.keys() == next(iter(plain.values())).keys()
    for row, name in enumerate(batch["filename"]):
        for key in batch.keys() - {"filename", "image"}:
            value, padded = np.asarray(plain[name.decode()][key]), np.zeros_like(batch[key][row])
            padded[tuple(map(slice, value.shape))] = value
            np.testing.assert_allclose(batch[key][row], padded, atol=1e-4)


def test_tensorflows_resize_moves_every_shape_with_the_image(tf, shaped):
    from shardsmith.readers.tensorflow import load, resize

    plain = by_name(shaped)
    (batch,) = load(shaped, batch_size=COUNT, transform=lambda e: resize(e, (128, 50))).as_numpy_iterator()
    assert (batch["image"].dtype, batch["masks"].shape) == (np.uint8, (COUNT, 2, 128, 50))
    for row, name in enumerate(batch["filename"]):
        before = plain[name.decode()]
        scale, count = (50 / before["image"].shape[1], 2), len(before["boxes"])
        for key, factors in {"boxes": scale * 2, "keypoints": scale, "rotated_boxes": scale}.items():
            np.testing.assert_allclose(batch[key][row][:count], before[key] * factors, atol=1e-4)
        assert not count or overlap(batch["masks"][row].any(0), batch["image"][row, ..., 0] > 127) > 0.8


def test_tfds_loads_the_shapes_and_the_lists(tf, shaped, multi_label):
    import tensorflow_datasets as tfds

    def rows(folder):
        loaded = tfds.builder_from_directory(folder).as_dataset("train").as_numpy_iterator()
        return {row["image/filename"].decode(): row for row in loaded}

    loaded = rows(shaped)
    for name, example in by_name(shaped).items():
        assert loaded[name]["image/object/mask"].ravel().tolist() == example["masks"].ravel().tolist()
        assert loaded[name]["image/object/keypoint/visibility"].tolist() == example["visibility"].ravel().tolist()
    texts = {name: [text.decode() for text in row["image/class/text"]] for name, row in rows(multi_label).items()}
    assert texts == CLASSES


def one_batch(dataset):
    order = sorted(range(COUNT), key=lambda number: dataset.reader[number]["filename"])
    return dataset.collate([dataset[number] for number in order])


@with_torch
def test_torchvisions_transforms_keep_every_shape_on_its_object(torch, readers, v2, shaped):
    steps = v2.Compose([readers.RandomMirror(shaped, 1), v2.Resize(128), v2.RandomRotation((20, 20), expand=True)])
    images, targets = one_batch(readers.Dataset(shaped, transform=steps))
    image, target = images[1], targets[1]
    assert overlap(target["masks"].any(0), image[0] > 127) > 0.85
    pixels = target["masks"][0].nonzero().flip(1) + 0.5
    points = target["keypoints"][0, :, :2]
    assert torch.cdist(points, pixels).min(1).values.max() < 5
    # In a mirror, the left tip is still the one on the left.
    assert points[0, 0] < points[1, 0]
    assert targets[2]["visibility"].tolist() == [[2, 2, 2], [1, 2, 0]]
    corners = target["rotated_boxes"].reshape(4, 2)
    sides, offsets = corners.roll(-1, 0) - corners, pixels[:, None] - corners
    inwards = (sides[:, 0] * offsets[..., 1] - sides[:, 1] * offsets[..., 0]) / sides.norm(dim=1)
    assert inwards.min(0).values.abs().max() < 4
    assert [len(target["masks"]) for target in targets] == [0, 1, 2, 2]


@with_torch
def test_a_crop_drops_all_of_a_box_or_says_how_to(readers, v2, shaped):
    def cropped(as_plain_dict=False, **settings):
        def crop(image, target):
            shapes = ("boxes", "masks", "keypoints", "rotated_boxes")
            moved = {key: v2.functional.crop(target[key], 0, 0, 40, 50) for key in shapes}
            target = {**target, **moved} if as_plain_dict else target | moved
            return v2.SanitizeBoundingBoxes(**settings)(v2.functional.crop(image, 0, 0, 40, 50), target)

        return one_batch(readers.Dataset(shaped, transform=crop))[1][3]

    with pytest.raises(UsageError, match=r"labels_getter=shardsmith\.readers\.pytorch\.box_fields"):
        cropped(as_plain_dict=True)
    for target in (cropped(), *(cropped(plain, labels_getter=readers.box_fields) for plain in (True, False))):
        assert target.pop("image_id") == 3
        assert {len(value) for value in target.values()} == {1}
        np.testing.assert_allclose(target["keypoints"], [[[11, 10, 2], [43, 14, 2], [0, 0, 0]]], atol=1e-4)


@with_torch
@pytest.mark.parametrize(("model", "loss"), [("MaskRCNN", "loss_mask"), ("KeypointRCNN", "loss_keypoint")])
def test_torchvisions_models_take_a_training_step(torch, readers, v2, shaped, model, loss):
    from torchvision.models import detection
    from torchvision.models.detection.anchor_utils import AnchorGenerator
    from torchvision.ops import MultiScaleRoIAlign

    torch.manual_seed(0)
    backbone = torch.nn.Conv2d(3, 8, 8, stride=8)
    backbone.out_channels = 8
    head = {"mask_roi_pool": MultiScaleRoIAlign(["0"], 7, 2)}
    if model == "KeypointRCNN":
        head = {"keypoint_roi_pool": MultiScaleRoIAlign(["0"], 4, 2), "num_keypoints": 3}
    network = getattr(detection, model)(
        backbone,
        num_classes=2,
        min_size=64,
        rpn_anchor_generator=AnchorGenerator([[32]], [[1]]),
        box_roi_pool=MultiScaleRoIAlign(["0"], 3, 2),
        box_batch_size_per_image=8,
        **head,
    )
    steps = v2.Compose([readers.RandomMirror(shaped), v2.ToDtype(torch.float32, scale=True)])
    dataset = readers.Dataset(shaped, transform=steps)
    ((images, targets),) = torch.utils.data.DataLoader(dataset, COUNT, collate_fn=dataset.collate)
    before, losses = backbone.weight.detach().clone(), network(images, targets)
    assert all(value.isfinite() for value in losses.values())
    assert losses[loss] > 0
    losses[loss].backward()
    torch.optim.SGD(network.parameters(), 0.1).step()
    assert not backbone.weight.equal(before)


@with_torch
def test_a_batch_of_several_classes_goes_into_the_binary_loss(torch, readers, multi_label):
    _, labels = one_batch(readers.Dataset(multi_label))
    assert labels.tolist() == [[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]]
    assert torch.nn.BCEWithLogitsLoss()(60 * labels - 30, labels) < 1e-6
