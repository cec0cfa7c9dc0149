"""Runs that share an output in a bucket. SeaweedFS honours conditional requests, and the GCS emulator ignores them."""

import contextlib
import json
import random
import re
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import apache_beam as beam
import pytest

import beam_pipelines
import shardsmith
from beam_pipelines import LocalRunner, Options, RunFailed, pipelines, read_summary
from beam_pipelines.running import reaching_files
from shardsmith import TransientError
from shardsmith.storage import objects
from tests.buckets import dataset_in, proxied
from tests.datasets import COMMAND, DOG, dataset_bytes
from transforms import open_job
from transforms.publishing import conclusion

pytestmark = [pytest.mark.services, pytest.mark.xdist_group("two runs")]

OLD = {"shards": 2, "split": "train=0.5,val=0.5"}
# It writes over the old shards of train, and deletes those of val.
NEW = {"shards": 2, "seed": 1}
# The requests of a publisher, in their order. A copy is "copy SOURCE TARGET".
MOMENTS = {
    "a shard's upload": r"put \S+/staged/",
    "the journal": r"put \S+/journal",
    "the manifest's removal": r"delete \S+/manifest.json",
    "a placeholder": r"copy \S+/placeholders/\S+ \S+tfrecord$",
    "the placeholder's removal": r"delete \S+/placeholders/",
    "a shard's copy": r"copy \S+/staged/",
    "a side file's copy": r"copy \S+/prepared/\S+ \S+/places.json",
    "an old shard's removal": r"delete \S+/val-\S+tfrecord$",
    "a staged shard's removal": r"delete \S+/staged/",
    "the manifest": r"copy \S+ \S+/manifest.json",
    "the journal's removal": r"delete \S+/journal",
    "the outcome": r"put \S+/.shardsmith/outcome.json",
    "the last run": r"put \S+/last-run.json",
}
MOMENTS_WITH_SHARDS = ["a shard's upload", "a shard's copy", "a staged shard's removal"]
# Other settings give a client of its own, which no test holds up.
ELSEWHERE = ["--s3_region_name=us-east-2"]


class Killed(BaseException):
    pass


class Output:
    def __init__(self, bucket, prefix, source):
        self.bucket, self.prefix, self.source, self.url = bucket, prefix, source, f"{bucket.url}/{prefix}"

    def convert(self, flags=(), **options):
        options = Options(**options)
        return beam_pipelines.convert("detection", self.source, output=self.url, options=options, beam_args=flags)

    def convert_elsewhere(self, **options):
        return in_another_thread(lambda: self.convert(ELSEWHERE, **options))

    def files(self):
        return dataset_in(self.bucket, self.prefix)

    def expected(self, **options):
        return dataset_bytes(self.source.convert(**options).output)


@pytest.fixture
def eight(source):
    for number in range(8):
        source.pair(str(number))
    return source


@pytest.fixture
def output(bucket, prefix, eight):
    return Output(bucket, prefix, eight)


def in_another_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@contextlib.contextmanager
def frozen_at(moment, output, meanwhile):
    """Freezes a run just before it sends a request, as SIGSTOP may. If `meanwhile` raises, the run sends no more."""
    with reaching_files():
        client = objects._reach(output.url)[0]
    lock, reached, errors = threading.Lock(), [], []

    def held(name, send):
        def request(*arguments):
            words = " ".join([name, *(str(part) for part in arguments if isinstance(part, objects.Address))])
            with lock:
                if not reached and re.match(moment, words):
                    reached.append(words)
                    try:
                        meanwhile()
                    except BaseException as error:
                        errors.append(error)
                if errors:
                    raise errors[0]
            return send(*arguments)

        return request

    with pytest.MonkeyPatch.context() as patch:
        for name in ("head", "put", "copy", "delete"):
            patch.setattr(client, name, held(name, getattr(client, name)))
        yield
    assert reached and all(isinstance(error, Killed) for error in errors), errors


def kill():
    raise Killed


@pytest.mark.parametrize(
    ("moment", "later"),
    [
        *(pytest.param(moment, OLD, id=f"{moment}, and it keeps the old shards") for moment in MOMENTS),
        *(pytest.param(moment, NEW, id=f"{moment}, and it has the same shards") for moment in MOMENTS_WITH_SHARDS),
    ],
)
def test_a_publisher_that_wakes_after_a_later_run_cannot_spoil_its_dataset(output, moment, later):
    output.convert(**OLD)
    has_published = False
    with frozen_at(MOMENTS[moment], output, lambda: output.convert_elsewhere(**later)):
        try:
            has_published = output.convert(**NEW).ok
        except TransientError as error:
            assert "a later run has taken this output over" in str(error)
    assert has_published == (moment == "the last run")
    left, expected = output.files(), output.expected(**later)
    # Only a deletion can still get through, and then the folder does not claim to be whole.
    is_ignored = output.url.startswith("gs")
    if moment == "the manifest's removal" and (is_ignored or later is OLD):
        del expected["manifest.json"]
    if moment == "an old shard's removal" and is_ignored and later is OLD:
        assert "manifest.json" not in left
    else:
        assert left == expected
    if "manifest.json" not in left:
        output.convert(**later)
        assert output.files() == output.expected(**later)


@pytest.mark.parametrize("moment", ["a placeholder", "a shard's copy", "the manifest"])
def test_the_run_after_a_killed_one_starts_at_once_and_keeps_its_shards(output, moment):
    output.convert(**OLD)
    with frozen_at(MOMENTS[moment], output, kill), pytest.raises(Killed):
        output.convert(**NEW)
    left = output.files()
    assert "manifest.json" not in left or left in (output.expected(**OLD), output.expected(**NEW))
    assert output.convert(**NEW).shards_kept == 2
    assert output.files() == output.expected(**NEW)


def test_a_slow_copy_of_a_killed_run_cannot_land_on_a_later_dataset(s3, prefix, eight):
    """The store has read the source by then, so only the condition on the target can stop it."""
    output = Output(s3, prefix, eight)
    output.convert(**OLD)
    target = f"{output.url}/train-00000-of-00002.tfrecord"
    with frozen_at(rf"copy \S+/staged/\S+ {target}", output, kill), pytest.raises(Killed):
        output.convert(**NEW)
    expected_by_the_copy = objects.head(target).tag
    output.convert(**OLD)
    other = f"{output.url}/places.json"
    with pytest.raises(TransientError, match="changed by another run"):
        objects.copy(other, objects.head(other), target, expected_by_the_copy)
    assert output.files() == output.expected(**OLD)


@pytest.mark.parametrize(
    ("moment", "first"),
    [
        *(
            (moment, "goes on")
            for moment in ("the manifest's removal", "a placeholder", "a shard's copy", "the manifest")
        ),
        *((moment, "dies") for moment in ("a placeholder", "an old shard's removal", "the journal's removal")),
    ],
)
def test_a_publish_task_can_be_repeated_meanwhile_midway_and_afterwards(output, monkeypatch, moment, first):
    output.convert(**OLD)
    output.source.pair("dog", [("ant", *DOG[1:])])
    conclude, verdicts = conclusion.conclude, []

    def repeated(receipts, job, act):
        receipts = list(receipts)

        def second_attempt():
            with reaching_files(ELSEWHERE):
                verdicts.append(conclude(receipts, job, act).ok)

        if first == "dies":
            with frozen_at(MOMENTS[moment], output, kill), pytest.raises(Killed):
                conclude(receipts, job, act)
            in_another_thread(second_attempt)
        else:
            with frozen_at(MOMENTS[moment], output, lambda: in_another_thread(second_attempt)):
                assert conclude(receipts, job, act).ok
        return conclude(receipts, job, act)

    with monkeypatch.context() as patch:
        patch.setattr(conclusion, "conclude", repeated)
        summary = output.convert(**NEW)
    assert (verdicts, summary.ok, "renumbered" in summary.warnings[0]) == ([True], True, True)
    assert output.files() == output.expected(**NEW)


def test_of_runs_that_start_together_one_publishes(output):
    with frozen_at(r"put \S+/owner", output, lambda: output.convert_elsewhere(**OLD)):
        assert output.convert(**NEW).ok
    assert output.files() == output.expected(**NEW)
    with (
        frozen_at(r"put \S+/chunks/0", output, lambda: output.convert_elsewhere(**OLD)),
        pytest.raises(TransientError, match="a later run"),
    ):
        output.convert(shards=3)
    assert output.files() == output.expected(**OLD)


def test_a_run_never_remembers_a_later_runs_dataset_as_its_own(output, monkeypatch):
    remember = beam_pipelines.api.last_run.remember

    def late(job, summary):
        monkeypatch.setattr("transforms.last_run.remember", remember)
        output.convert_elsewhere(**OLD)
        remember(job, summary)

    monkeypatch.setattr("transforms.last_run.remember", late)
    with pytest.raises(TransientError, match="a later run"):
        output.convert(**NEW)
    output.convert(**NEW)
    assert output.files() == output.expected(**NEW)


def test_a_failed_run_leaves_its_findings_and_no_other_run_publishes_them(output):
    output.source.write("0.jpg", b"")

    def fail():
        with pytest.raises(RunFailed) as failure:
            output.convert_elsewhere(**OLD)
        assert failure.value.summary.findings_file == f"{output.url}/.shardsmith/findings.jsonl"

    with frozen_at(MOMENTS["the journal"], output, fail), pytest.raises(TransientError, match="a later run"):
        output.convert(**NEW, max_rejects=1)
    assert output.files() == {}
    assert b"not-an-image" in output.bucket.get(f"{output.prefix}/.shardsmith/findings.jsonl")


def test_a_users_pipeline_gets_its_own_summary_or_none(output):
    def run(job):
        with beam.Pipeline(LocalRunner()) as pipeline:
            pipelines.convert(pipeline, job)

    with open_job("detection", output.source, output=output.url, options=Options(**NEW)) as job:
        run(job)
        output.bucket.put(f"{output.prefix}/places.json", b"{}")
        run(job)
    assert (list(read_summary(job).splits), output.files()) == (["train"], output.expected(**NEW))
    with (
        pytest.raises(TransientError, match="a later run"),
        open_job("detection", output.source, output=output.url, options=Options(**NEW)) as job,
    ):
        output.convert_elsewhere(**OLD)
        run(job)
    with pytest.raises(TransientError, match="a later run"):
        read_summary(job)
    assert output.files() == output.expected(**OLD)


def test_kept_shards_get_new_names_when_an_empty_one_is_dropped(output):
    def kept():
        summary = output.convert(shard_size=1, max_rejects=1)
        assert output.files() == output.expected(shard_size=1, max_rejects=1)
        return summary.shards_kept, summary.splits["train"].shards

    shards = kept()[1]
    entries = json.loads(output.files()["manifest.json"])["splits"]["train"]["shards"]
    alone = next(entry["path"] for entry in entries if entry["examples"] == 1)
    (record,) = shardsmith.read_examples(f"{output.url}/{alone}")
    output.source.write(record["image/filename"][0].decode(), b"no image")
    assert kept() == (shards - 1, shards - 1)


def test_thirty_pairs_of_simultaneous_runs_leave_one_whole_dataset_or_no_manifest(s3, prefix, eight):
    output, chance = Output(s3, prefix, eight), random.Random(0)
    choices = [OLD, NEW, {"shards": 2, "seed": 2}, {"shards": 3}]
    datasets = [output.expected(**options) for options in choices]
    kills, unfinished, published = 0, 0, 0

    def start(options, proxy):
        flags = [f"--{name}={value}" for name, value in {**options, "s3_endpoint_url": proxy.endpoint}.items()]
        command = [*COMMAND, "convert", "detection", eight.path, "-o", output.url, "--force", *flags]
        return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)

    def killing(process, count):
        """At one of its changes to the dataset, which still reaches the store."""
        changes = iter(range(count, -1000, -1))

        def fault(method, path):
            if method in ("PUT", "DELETE") and "/.shardsmith/" not in path and next(changes) == 0:
                process.kill()

        return fault

    for number in range(30):
        pair = chance.sample(range(len(choices)), 2)
        with contextlib.ExitStack() as stack:
            proxies = [stack.enter_context(proxied(s3.endpoint)) for _ in pair]
            runs = [stack.enter_context(start(choices[n], proxy)) for n, proxy in zip(pair, proxies, strict=True)]
            if number % 3 == 0:
                for run, proxy in zip(runs, proxies, strict=True):
                    proxy.fault = killing(run, chance.randrange(18))
            if number % 3 == 1:  # The second begins while the first publishes.
                publishing = threading.Event()
                stack.callback(publishing.set)
                proxies[0].fault = lambda method, path, event=publishing: event.set() if "journal-" in path else None
                proxies[1].fault = lambda method, path, event=publishing: None if event.wait(120) else 403
            messages = [run.communicate(timeout=300)[1] for run in runs]
        statuses, left = [run.returncode for run in runs], output.files()
        assert all(
            status in (0, -signal.SIGKILL) or (status == 3 and "a later run has taken" in message)
            for status, message in zip(statuses, messages, strict=True)
        ), messages
        if "manifest.json" in left:
            assert shardsmith.verify(output.url).ok and left in datasets
        if -signal.SIGKILL not in statuses:
            assert left in [datasets[n] for n, status in zip(pair, statuses, strict=True) if status == 0]
        kills += statuses.count(-signal.SIGKILL)
        unfinished += "manifest.json" not in left
        published += 0 in statuses

        further = chance.randrange(len(choices))
        output.convert(**choices[further])
        assert shardsmith.verify(output.url).ok and output.files() == datasets[further]
    assert (kills >= 10, unfinished >= 5, published >= 20) == (True, True, True), (kills, unfinished, published)


def test_force_mends_a_shard_whose_damage_nothing_shows(output, monkeypatch):
    output.convert(**NEW)
    key = f"{output.prefix}/train-00000-of-00002.tfrecord"
    before = objects.head(url := f"{output.bucket.url}/{key}")
    damaged, head = bytes(before.version.size), objects.head
    output.bucket.put(key, damaged)
    after = head(url)
    monkeypatch.setattr(objects, "head", lambda url: before if (found := head(url)) == after else found)
    assert (output.convert(**NEW).shards_kept, shardsmith.verify(output.url).ok) == (2, False)
    assert output.convert(**NEW, force=True).shards_kept == 0
    assert output.files() == output.expected(**NEW)
