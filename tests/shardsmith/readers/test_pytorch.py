import subprocess
import sys

import numpy as np
import pytest

from shardsmith import DataError
from tests import samples
from tests.samples import CASES, COUNT, WORDS
from tests.test_docs import blocks

# PyTorch is a download of gigabytes, so the quick tests go without it.
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("torch")]


@pytest.fixture
def augment(torch):
    from torchvision.transforms import v2

    steps = [v2.RandomHorizontalFlip(1), v2.Resize((48, 60)), v2.ToDtype(torch.float32, scale=True)]
    return v2.Compose([*steps, v2.Normalize([0.5] * 3, [0.5] * 3)])


@pytest.mark.parametrize("case", CASES)
def test_a_batch_holds_the_plain_readers_examples(torch, readers, every_kind, case):
    dataset, kind = readers.Dataset(every_kind(case)), case.split()[0]
    ((images, targets),) = torch.utils.data.DataLoader(dataset, COUNT, collate_fn=dataset.collate)
    for row, example in enumerate(dataset.reader):
        width = example["image"].shape[1]
        np.testing.assert_array_equal(images[row].permute(1, 2, 0)[:, :width], example["image"])
        if kind == "detection":
            np.testing.assert_array_equal(targets[row]["boxes"], example["boxes"])
            assert targets[row]["labels"].tolist() == example["labels"].tolist()
        elif kind == "segmentation":
            assert (targets.dtype, dataset[row][1].dtype, dataset[row][1].shape) == (
                torch.int64,
                torch.int64,
                (24, width),
            )
            np.testing.assert_array_equal(
                targets[row], np.pad(example["mask"], ((0, 0), (0, 49 - width)), constant_values=255)
            )
        elif kind == "ctc":
            assert (targets.widths[row], targets.lengths[row]) == (width, example["length"])
            assert dataset.reader.spell(targets.labels[row]) == example["text"]
        else:
            np.testing.assert_array_equal(targets[row], example["label"])


def test_a_ctc_batch_goes_into_the_documented_ctc_loss(torch, project, every_kind):
    (program,) = (block for block in blocks(project / "docs/training.md", "python") if "CTCLoss" in block)
    exec(program.replace("out/lines", str(every_kind("ctc"))), names := {})
    dataset, criterion = names["dataset"], names["criterion"]
    _, target = dataset.collate([dataset[n] for n in range(COUNT)])
    blank, classes = (dataset.reader.manifest.parameters[key] for key in ("blank_id", "num_classes"))
    paths = torch.stack([target.labels, torch.full_like(target.labels, blank)], 2).flatten(1)
    logits = torch.nn.functional.one_hot(paths.T, classes).float() * 30
    assert criterion(logits.log_softmax(2), target.labels, target.widths // 10 * 2, target.lengths) < 1e-3


def test_flip_resize_and_normalise_keep_masks_on_their_objects(torch, readers, every_kind, augment):
    for image, mask in readers.Dataset(every_kind("segmentation"), transform=augment):
        assert (mask.dtype, mask.shape, mask.unique().tolist(), image.min()) == (torch.int64, (48, 60), [0, 1, 255], -1)
        is_bright, is_marked = image[0] > 0, mask == 1
        assert (is_bright & is_marked).sum() / (is_bright | is_marked).sum() > 0.85
        assert is_marked.nonzero()[:, 1].min() > 30


def test_flip_resize_and_normalise_keep_boxes_on_their_objects(readers, every_kind, augment):
    pairs = [pair for pair in readers.Dataset(every_kind("detection"), transform=augment) if len(pair[1]["boxes"])]
    assert len(pairs) == 6
    for image, target in pairs:
        rows, columns = (image[0] > 0).nonzero().T.tolist()
        assert target["boxes"][0].tolist() == pytest.approx(
            [min(columns), min(rows), max(columns) + 1, max(rows) + 1], abs=0.6
        )
        assert min(columns) > 30


def test_class_weights_go_into_the_loss(torch, readers, every_kind):
    dataset = readers.Dataset(every_kind("segmentation"))
    weights, mask = dataset.class_weights(), dataset[0][1][None]
    assert weights[1] > 1 > weights[0]
    loss = torch.nn.CrossEntropyLoss(weights, ignore_index=255)(torch.zeros(1, 2, *mask.shape[1:]), mask)
    assert float(loss) == pytest.approx(np.log(2), abs=1e-4)


def texts_seen(torch, dataset, sampler, start_method):
    workers = {"num_workers": 2, "multiprocessing_context": start_method} if start_method else {}
    loader = torch.utils.data.DataLoader(dataset, 2, sampler=sampler, collate_fn=dataset.collate, **workers)
    return [dataset.reader.spell(label) for _, target in loader for label in target.labels]


@pytest.mark.parametrize("start_method", ["fork", "spawn"])
def test_two_ranks_with_two_workers_see_each_example_once_an_epoch(torch, readers, every_kind, start_method):
    dataset, epochs = readers.Dataset(every_kind("ctc")), []
    dataset[0]  # Whatever a first read keeps must survive the trip to the workers.
    for epoch in range(2):
        epochs.append([])
        for rank in range(2):
            sampler = torch.utils.data.DistributedSampler(dataset, 2, rank)
            sampler.set_epoch(epoch)
            epochs[-1] += texts_seen(torch, dataset, sampler, start_method)
        assert sorted(epochs[-1]) == sorted(WORDS)
    assert epochs[0] != epochs[1]


def test_the_exact_sampler_repeats_nothing_when_ranks_do_not_divide_the_examples(torch, readers, every_kind):
    dataset = readers.Dataset(every_kind("ctc"))
    samplers = [readers.ExactDistributedSampler(dataset, 3, rank) for rank in range(3)]
    assert list(map(len, samplers)) == [4, 3, 3]
    assert sorted(text for sampler in samplers for text in texts_seen(torch, dataset, sampler, None)) == sorted(WORDS)


def test_gzip_is_refused_at_once(readers, tmp_path):
    with pytest.raises(Exception, match="without --compression"):
        readers.Dataset(samples.build("ctc", tmp_path, compression="gzip"))


def test_the_reader_imports_no_tensorflow(torch, every_kind):
    program = "import sys; from shardsmith.readers.pytorch import Dataset; Dataset(sys.argv[1])[0]; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", program, every_kind("ctc")], text=True).split()
    assert not {"apache_beam", "tensorflow"} & set(modules)


@pytest.mark.parametrize("pattern", ["train-00002*", "index/train-00002*"])
def test_a_missing_shard_or_index_is_named_before_any_worker_starts(readers, tmp_path, pattern):
    folder = samples.build("ctc", tmp_path)
    (path,) = folder.glob(pattern)
    path.unlink()
    with pytest.raises(DataError, match=f"{path.name}: .*is missing"):
        readers.Dataset(folder)
