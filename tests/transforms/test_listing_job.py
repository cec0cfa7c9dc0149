"""A listing that workers share, on a store in memory whose pages are short."""

import glob
import os

import apache_beam as beam
import pytest

from beam_pipelines import LocalRunner, Options
from shardsmith.storage import key_ranges, objects
from shardsmith.storage.client import Address
from tests.key_names import NAMINGS
from tests.plain_runner import evaluate
from tests.shardsmith.storage.test_key_ranges import PAGE, Store
from transforms import listing_job
from transforms.listing.listing import list_files
from transforms.listing.reach import Reach
from transforms.listing.versions import SourceVersions
from transforms.model.roots import Roots
from transforms.steps.listing import ListRanges
from transforms.workdir.lifecycle import open_work_folder

ROOT = "s3://data/in"
KEYS = [naming(number * 53) for naming in list(NAMINGS.values())[::3] for number in range(400)]


@pytest.fixture
def store(monkeypatch):
    store = Store([*KEYS, *(f"{folder}/{number}.jpg" for folder in ("out", "z/.git") for number in range(100))])
    monkeypatch.setattr(objects, "_reach", lambda url: (store, Address.of(url)))
    monkeypatch.setattr(key_ranges, "_SMALL_LISTING", PAGE)
    monkeypatch.setattr(listing_job, "OBJECTS_WORTH_A_JOB", 3 * PAGE)
    monkeypatch.setattr(listing_job, "OBJECTS_A_RANGE", 15 * PAGE)
    return store


def run_job(job):
    (pipeline := beam.Pipeline(LocalRunner())) | ListRanges(job)
    evaluate(pipeline)


def assert_lists_as_one_process(run, tmp_path):
    roots, skip = Roots({"": ROOT}), Reach([ROOT], [ROOT], [f"{ROOT}/out"]).skips
    with open_work_folder(None, tmp_path) as work:
        shared = list_files(roots, skip, listing_job.ClusterWalk(Options(), None, lambda: work, run))
    assert sorted(shared.all_paths()) == sorted(KEYS)
    assert SourceVersions(shared).digest == SourceVersions(list_files(roots, skip)).digest


def test_the_workers_list_all_that_the_launcher_leaves_in_one_job(store, tmp_path):
    jobs = []

    def run(job):
        jobs.append(job)
        run_job(job)
        store.served.clear()

    with open_work_folder(None, tmp_path) as work:
        walk = listing_job.ClusterWalk(Options(), None, lambda: work, run)
        list_files(Roots({"": ROOT}), Reach([ROOT], [ROOT], []).skips, walk)
    assert (len(jobs), store.served) == (1, [])
    assert_lists_as_one_process(run_job, tmp_path)


def test_a_range_that_no_task_has_listed_is_not_lost(store, tmp_path):
    lost = []

    def run(job):
        run_job(job)
        if not lost:
            lost.extend(sorted(glob.glob(f"{job.folder}/{'?' * 64}"), key=os.path.getsize)[-2:])
            list(map(os.remove, lost))

    assert_lists_as_one_process(run, tmp_path)
    assert len(lost) == 2


def test_a_small_source_starts_no_job_and_opens_no_work_folder(store, monkeypatch):
    monkeypatch.setattr(listing_job, "OBJECTS_WORTH_A_JOB", len(store.keys) + 1)
    walk = listing_job.ClusterWalk(Options(), None, work_folder=pytest.fail, run=pytest.fail)
    assert len(list(list_files(Roots({"": ROOT}), lambda _: False, walk).all_paths())) == len(store.keys)
