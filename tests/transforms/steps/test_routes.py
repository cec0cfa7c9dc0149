"""The pieces of each shuffle at a pretended size, and the same dataset through relays as without."""

import dataclasses
import random
from collections import Counter

import pytest

from beam_pipelines import Options
from tests import plain_runner
from tests.datasets import dataset_bytes
from transforms import open_job
from transforms.steps import assign, entry_pieces, recall, routes, rows, write
from transforms.workdir.packing import unpack

ROUTES = [entry_pieces.route, rows._route, recall._route, assign._route, write._route]


@pytest.fixture
def pretended(source):
    """Gives a job that takes its source for so many images of 100 kB, each with an annotation file."""
    source.pair("a")
    with open_job("detection", source, options=Options()) as job:
        yield lambda images: dataclasses.replace(
            job,
            source=dataclasses.replace(job.source, image_count=images),
            annotation_files=images,
            estimated_bytes=images * 100_000,
        )


def one_sender(route, chance):
    return routes.by_key((chance.randrange(route.keys), None) for _ in range(route.items_a_sender))


@pytest.mark.parametrize("images", [2_000_000, 5_000_000, 20_000_000, 100_000_000, 1_000_000_000])
def test_pieces_stay_batches_and_groups_stay_small_at_any_size(pretended, images):
    job, chance = pretended(images), random.Random(0)
    assert images / job.partitions <= 10_000
    for step in ROUTES:
        route = step(job)._replace(seal=routes.pack)
        pieces = list(route.pieces(one_sender(route, chance)))
        assert route.items_a_sender / len(pieces) >= 8, step
        if route.shares:
            # A relay serves the keys of one share, so it sends at most that many pieces.
            assert all(len({key % route.shares for key in unpack(piece)}) == 1 for _, piece in pieces)
            a_relay = route.items / (route.shares * route.relays_a_share)
            assert 10_000 < a_relay <= 25_000, step
            assert a_relay / (route.keys / route.shares) >= 8, step


def test_the_relays_of_a_share_are_filled_evenly():
    route, chance = routes.Route(items=1_000_000, keys=4_000, items_a_sender=100), random.Random(0)
    loads = Counter(relay for _ in range(400) for relay, _ in route.pieces(one_sender(route, chance)))
    assert len(loads) == route.shares * route.relays_a_share == 40
    assert max(loads.values()) < 2 * loads.total() / len(loads)


def test_a_job_of_200_000_images_has_no_relay(pretended):
    assert [step(pretended(200_000)).shares for step in (entry_pieces.route, assign._route, write._route)] == [0, 0, 0]


def test_no_task_adds_up_more_than_a_few_hundred_surveys(pretended):
    job = pretended(100_000_000)
    assert max(assign._survey_groups(job), job.partitions / assign._survey_groups(job)) <= 256


def test_relays_and_two_rounds_of_surveys_give_the_same_bytes(source, monkeypatch, tmp_path):
    plain_runner.install(monkeypatch)

    def grown(output):
        source.output = tmp_path / output
        for number in range(24):
            source.pair(f"{('train', 'val')[number % 2]}/{number % 20}")
        first = dataset_bytes(source.convert(shards=3, limit=8).output)
        source.convert(shards=3, force=True)
        return first, dataset_bytes(source.convert(incremental=True, force=True).output)

    direct = grown("direct")
    monkeypatch.setattr("transforms.discovery.chunks._FILES_A_CHUNK", 4)
    monkeypatch.setattr("transforms.job._IMAGES_A_PARTITION", 2)
    monkeypatch.setattr(assign, "_MOST_SURVEYS", 2)
    for name, value in {"_FEWEST_RELAYED": 0, "_FEWEST_A_PIECE": 100, "_ITEMS_A_RELAY": 4}.items():
        monkeypatch.setattr(routes, name, value)
    relayed = set()
    shuffle = routes.shuffle
    monkeypatch.setattr(routes, "shuffle", lambda label, *pieces: (relayed.add(label), shuffle(label, *pieces))[1])
    assert grown("relayed") == direct
    assert relayed >= {f"Relays{label}" for label in ("ByFirstName", "ByImage", "ByName", "ByShard", "ByImageHash")}
