import copy
import json
import os
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

from shardsmith import UsageError
from shardsmith.dataset.shards import Shard
from shardsmith.readers import split
from tests.conftest import installed
from tests.samples import CASES, COUNT

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("torch")]


@pytest.fixture
def stateful_loader(torch):
    return installed("torchdata.stateful_dataloader", "test-consumers").StatefulDataLoader


@pytest.fixture
def stream(readers, numbered):
    return lambda **settings: readers.StreamingDataset(numbered(), **{"shuffle": True, "shuffle_buffer": 5, **settings})


def numbers(batches):
    return [images[:, 0, 0, 0].tolist() for images, _ in batches]


@pytest.mark.parametrize("case", CASES)
def test_a_batch_is_that_of_the_dataset_by_number(torch, readers, every_kind, case):
    datasets = readers.Dataset(every_kind(case)), readers.StreamingDataset(every_kind(case))
    by_number, streamed = (list(torch.utils.data.DataLoader(each, COUNT, collate_fn=each.collate)) for each in datasets)
    torch.testing.assert_close(streamed, by_number, rtol=0, atol=0)


def test_three_ranks_stopped_at_any_batch_go_on_in_new_processes_as_if_unbroken(stateful_loader, numbered, tmp_path):
    def job(mode):
        command = [sys.executable, Path(__file__).with_name("ranks_job.py"), numbered(), tmp_path, mode]
        done = subprocess.run(command, env=os.environ | {"GLOO_SOCKET_IFNAME": "lo"}, capture_output=True, timeout=300)
        assert (done.returncode, b"set_epoch" in done.stderr) == (0, False), done.stderr.decode()
        return [json.loads((tmp_path / f"{mode}-{rank}.json").read_text()) for rank in range(3)]

    unbroken, left_out = job("unbroken"), []
    assert [[len(batch) for _, batch in rank] for rank in unbroken] == [[4, 4, 4, 3] * 2] * 3
    for epoch in range(2):
        seen = {number for rank in unbroken for own, batch in rank if own == epoch for number, _ in batch}
        left_out.append(set(range(47)) - seen)
    assert (len(left_out[0]), len(left_out[0] | left_out[1])) == (2, 4)
    assert len({drawn for rank in unbroken for _, batch in rank for _, drawn in batch}) == 90
    for whole, resumed in zip(unbroken, job("resumed"), strict=True):
        assert resumed == [[done, whole[done:]] for done in (1, 2, 3, 4, 4, 5, 6, 7, 8)]


@pytest.mark.parametrize("workers", [{}, {"num_workers": 2, "persistent_workers": True}], ids=["alone", "persistent"])
def test_a_loader_is_resumed_again_and_again_through_the_end_of_an_epoch(stream, stateful_loader, workers):
    def loader_at(epoch, state):
        loader = stateful_loader(dataset := stream(batch_size=16), 16, **workers)
        loader.load_state_dict(state)
        dataset.set_epoch(epoch)
        return loader

    state, batches = {}, []
    for _ in range(3):
        batches += numbers([next(iter(loader := loader_at(1, state)))])
        state = loader.state_dict()
    loader = loader_at(1, state)
    assert list(loader) == []
    assert batches == numbers(loader_at(1, {}))
    assert numbers(loader_at(2, loader.state_dict())) == numbers(loader_at(2, {})) != batches


@pytest.mark.parametrize("is_last", [False, True])
def test_an_epoch_that_torchdata_skips_is_named(stream, stateful_loader, is_last):
    states = [loader.state_dict() for loader in [stateful_loader(stream(batch_size=16), 16)] for _ in loader]
    loader = stateful_loader(dataset := stream(batch_size=16), 16)
    loader.load_state_dict(states[-1])
    dataset.set_epoch(1)
    with pytest.warns(UserWarning, match="Epoch 1 was skipped") as warned:
        assert list(loader) == []
        if not is_last:
            dataset.set_epoch(2)
        del loader
    assert len(warned) == 1


def test_a_state_saved_after_the_loop_goes_on_with_the_next_epoch_and_warns_of_its_own(stream, stateful_loader):
    def resumed(epoch):
        again = stateful_loader(dataset := stream(batch_size=16), 16)
        again.load_state_dict(loader.state_dict())
        dataset.set_epoch(epoch)
        return numbers(again)

    first = numbers(loader := stateful_loader(stream(batch_size=16), 16))
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        assert list(map(len, resumed(1))) == [16, 16, 15]
    assert not [each for each in warned if "Epoch" in str(each.message)]
    with pytest.warns(UserWarning, match="Epoch 0 is read again"):
        assert resumed(0) == first


def test_resuming_opens_only_the_shards_of_the_rest_also_in_making_the_dataset(stream, monkeypatch):
    pairs = iter(dataset := stream(shuffle=False))
    for _ in range(46):
        next(pairs)
    opened, original = [], Shard.open
    monkeypatch.setattr(Shard, "open", lambda shard: opened.append(shard.path) or original(shard))
    resumed = stream(shuffle=False)
    resumed.load_state_dict(dataset.state_dict())
    assert (len(list(resumed)), opened) == (1, dataset.reader.paths[-1:])


def test_a_loaders_state_of_other_settings_is_refused_in_the_worker(stream, stateful_loader):
    next(iter(loader := stateful_loader(stream(), num_workers=1)))
    other = stateful_loader(stream(seed=1), num_workers=1)
    other.load_state_dict(loader.state_dict())
    with pytest.raises(UsageError, match="seed was 0 and is 1"):
        iter(other)


@pytest.mark.parametrize(("start_method", "workers"), [("fork", 3), ("spawn", 1)])
def test_set_epoch_reaches_persistent_workers_of_a_plain_loader(torch, stream, start_method, workers):
    def loader_of(dataset, **settings):
        return torch.utils.data.DataLoader(dataset, 5, num_workers=workers, collate_fn=dataset.collate, **settings)

    dataset, fresh = copy.deepcopy(stream(batch_size=5)), stream(batch_size=5)
    loader = loader_of(dataset, persistent_workers=True, multiprocessing_context=start_method)
    first = numbers(loader)
    assert (len(loader), list(map(len, first))) == (10, [5] * 9 + [2])
    with pytest.raises(UsageError, match="StatefulDataLoader"):
        dataset.state_dict()
    dataset.set_epoch(1)
    fresh.set_epoch(1)
    assert numbers(loader) == numbers(loader_of(fresh)) != first


def test_nothing_is_decoded_before_the_place_of_a_state(stream, monkeypatch):
    dataset, resumed, decoded, decode = stream(), stream(), [], split.decode_pixels
    pairs = iter(dataset)
    for _ in range(30):
        next(pairs)
    resumed.load_state_dict(dataset.state_dict())
    monkeypatch.setattr(split, "decode_pixels", lambda *arguments: decoded.append(1) or decode(*arguments))
    assert len(list(resumed)) == len(decoded) == 17


def test_a_transforms_draws_leave_the_programs_generators_alone(torch, stream):
    torch.manual_seed(0)
    np.random.seed(0)
    list(stream(transform=lambda image, label: (torch.rand(1), np.random.random())))
    assert torch.rand(1) == torch.rand(1, generator=torch.Generator().manual_seed(0))
    assert np.random.random() == np.random.RandomState(0).random()


def test_the_remainder_and_the_length_are_stated_and_wrong_ranks_refused(stream):
    ranks = [stream(num_replicas=3, rank=rank, equal_steps=equal) for equal in (True, False) for rank in (0, 2)]
    assert [(len(each), each.remainder) for each in ranks] == [(15, 2), (15, 2), (15, 0), (16, 0)]
    for settings, message in [
        ({"num_replicas": 3, "rank": 3}, "Count ranks from 0"),
        ({"num_replicas": 3}, "Give both"),
        ({"num_replicas": 48, "rank": 0}, "47 examples for 48 ranks"),
    ]:
        with pytest.raises(UsageError, match=message):
            iter(stream(**settings))
