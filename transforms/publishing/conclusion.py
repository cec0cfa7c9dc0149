"""The work of a pipeline's last task. A runner may repeat it afterwards, after it was cut short, or meanwhile."""

import dataclasses
from collections.abc import Callable, Iterable

from transforms.job import Job
from transforms.model.receipts import Receipt
from transforms.model.summary import Summary
from transforms.publishing.verdict import Totals, add_up, judge
from transforms.writing import saved_shards

Act = Callable[[Totals, Summary, Job], Summary]


def conclude(receipts: Iterable[Receipt], job: Job, act: Act) -> bool:
    """Judges the receipts, acts, and leaves the summary in the work folder. Says whether the data passed."""
    if outcome := job.work.read_outcome():
        return bool(outcome["ok"])
    with job.work.publishing():
        if outcome := job.work.read_outcome():  # Of an attempt that this one waited for.
            return bool(outcome["ok"])
        totals = add_up(receipts, job)
        for fingerprint in totals.fingerprints if job.writes_shards else ():
            saved_shards.commit(job, fingerprint)
        summary = act(totals, judge(totals, job), job)
        writers = {shard.writer for shards in totals.shards.values() for shard in shards} - {""}
        job.work.write_outcome(dataclasses.replace(summary, workers=len(writers)).to_json())
        return summary.ok
