import threading
import types

import pytest

from beam_pipelines.runners import following
from shardsmith.errors import TransientError


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    for name in ("_SECONDS_BETWEEN_SEARCHES", "_SECONDS_BETWEEN_VERDICT_READS", "_SECONDS_TO_FAIL"):
        monkeypatch.setattr(following, name, 0.001)


def test_an_interrupt_cancels_a_job_that_the_cluster_shows_only_later():
    cancelled, heard = threading.Event(), []
    answers = [job := following.ClusterJob("7", None, cancelled.set), None, TransientError("away"), None]

    def find(result):
        if isinstance(answer := answers.pop(), Exception):
            raise answer
        return answer

    def interrupt():
        raise KeyboardInterrupt

    with following.hearing_of_jobs(heard.append), pytest.raises(KeyboardInterrupt):
        following.wait(types.SimpleNamespace(wait_until_finish=interrupt), find, lambda: False)
    assert (cancelled.is_set(), heard) == (True, [job])


@pytest.mark.parametrize("has_failed", [True, False])
def test_a_job_that_goes_on_is_cancelled_only_once_its_data_has_failed(has_failed):
    cancelled = threading.Event()
    result = types.SimpleNamespace(wait_until_finish=lambda: cancelled.wait(30 if has_failed else 0.1))
    following.wait(result, lambda result: following.ClusterJob("7", None, cancelled.set), lambda: has_failed)
    assert cancelled.is_set() == has_failed
