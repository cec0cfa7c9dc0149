"""The work of a pipeline's last task. A runner may repeat it afterwards, after it was cut short, or meanwhile."""

import dataclasses
from collections.abc import Callable, Iterable

from transforms.model.receipts import Receipt
from transforms.model.summary import Summary
from transforms.publishing.publication import Publication
from transforms.publishing.verdict import Totals, add_up, judge
from transforms.writing import saved_shards

# What the last step does with a judged run, such as publishing it. It gives the final summary.
Publisher = Callable[[Totals, Summary, Publication], Summary]


def conclude(receipts: Iterable[Receipt], run: Publication, publish: Publisher) -> Summary:
    """Judges the receipts, publishes, and leaves the summary in the work folder."""
    if outcome := run.work.read_outcome():
        return Summary.from_json(outcome)
    with run.work.publishing():
        if outcome := run.work.read_outcome():  # Of an attempt that this one waited for.
            return Summary.from_json(outcome)
        totals = add_up(receipts, keeps_empty_shards=bool(run.destination.shards.count))
        for fingerprint in totals.fingerprints if run.destination.writes_shards else ():
            saved_shards.commit(run.destination, fingerprint)
        summary = publish(totals, judge(totals, run), run)
        writers = {shard.writer for shards in totals.shards.values() for shard in shards} - {""}
        run.work.write_outcome(dataclasses.replace(summary, workers=len(writers)).to_json())
        return summary
