"""A run's summary on one screen: its verdict, and as many of its causes and classes as fit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from beam_pipelines.cli.terminal import Line, clipped, in_columns, nearby, rows_of
from shardsmith.dataset.manifest import Account
from shardsmith.labels.kinds import KINDS
from shardsmith.text import counted, printable, shortened
from transforms.model.findings import FATAL_CODES, LEVELS, Code
from transforms.model.summary import Cause, Summary

LEVEL_STYLES = {"reject": "bold red", "repair": "yellow", "note": "cyan"}

# Notes of labels that were left out, or of a model that would be trained or judged wrongly.
_GRAVE_NOTES = (
    Code.UNREAD_FILE,
    Code.OTHER_ANNOTATIONS,
    Code.UNUSED_LABELS,
    Code.DOUBTFUL_LABELS,
    Code.INCOMPLETE_SHARDS,
    Code.ONLY_0_AND_255,
    Code.SIMILAR_CLASSES,
    Code.CLASS_NOT_IN_TRAIN,
    Code.EMPTY_SPLIT,
    Code.LEAKAGE_LISTED_TWICE,
    Code.LEAKAGE_SAME_BYTES,
    Code.LEAKAGE_NEAR_DUPLICATES,
    Code.AUGMENTED_ACROSS_SPLITS,
    Code.UNUSED_OPTION,
)
_FATAL, _REJECT, _GRAVE, _SLIGHT = range(4)
_FEW_CLASSES, _MOST_CLASSES, _MOST_EXAMPLES = 5, 20, 5


class _Entry(NamedTuple):
    """A cause, under its code."""

    code: Code
    cause: Cause

    @property
    def rank(self) -> int:
        if self.code.level == "reject":
            return _FATAL if self.code in FATAL_CODES else _REJECT
        return _GRAVE if self.code in _GRAVE_NOTES else _SLIGHT


@dataclass(frozen=True)
class _Shown:
    """How much of a summary is shown."""

    # For the first few entries, the number of examples.
    examples: tuple[int, ...] = ()
    # None leaves out the table of splits.
    classes: int | None = None
    warnings: int = 0


_Step = Callable[[_Shown], _Shown]


class SummaryPage:
    """The lines of a summary. `ending` follows its verdict."""

    def __init__(self, summary: Summary, ending: Sequence[Line]) -> None:
        self._summary, self._ending = summary, ending
        entries = (_Entry(Code.named(group.code), cause) for group in summary.findings for cause in group.causes)
        self._entries = sorted(entries, key=lambda entry: (entry.rank, -entry.cause.count))
        self._is_clipped = True

    def within(self, rows: int) -> list[Line]:
        """The lines that matter most, in no more rows than these."""
        shown = _Shown()
        for grow in self._steps():
            while (more := grow(shown)) != shown and rows_of(self._lines(more)) <= rows:
                shown = more
        return self._lines(shown)

    def in_full(self) -> list[Line]:
        """Every class, warning and cause, with all examples that the summary has."""
        self._is_clipped = False
        examples = tuple(len(entry.cause.examples) for entry in self._entries)
        return self._lines(_Shown(examples, len(self._classes), len(self._summary.warnings)))

    def _steps(self) -> list[_Step]:
        """Ways to show a little more, the most useful first. Each is repeated for as long as the result fits."""

        def causes(rank: int) -> _Step:
            count = sum(entry.rank <= rank for entry in self._entries)
            return lambda shown: replace(shown, examples=(*shown.examples, 1)) if len(shown.examples) < count else shown

        def classes(most: int) -> _Step:
            most = min(most, len(self._classes))
            return lambda shown: replace(
                shown, classes=0 if shown.classes is None else max(shown.classes, min(shown.classes + 2, most))
            )

        def examples(rank: int, most: int) -> _Step:
            def grow(shown: _Shown) -> _Shown:
                for at, (entry, count) in enumerate(zip(self._entries, shown.examples, strict=False)):
                    if entry.rank <= rank and count < min(most, len(entry.cause.examples)):
                        return replace(shown, examples=(*shown.examples[:at], count + 1, *shown.examples[at + 1 :]))
                return shown

            return grow

        def warnings(shown: _Shown) -> _Shown:
            return replace(shown, warnings=min(shown.warnings + 1, len(self._summary.warnings)))

        if self._summary.error:  # What is to be mended matters, and the counts will change with it.
            first = [causes(_REJECT), warnings, examples(_REJECT, 2), causes(_GRAVE), examples(_REJECT, 3), classes(0)]
        else:
            first = [warnings, classes(0), causes(_GRAVE), classes(_FEW_CLASSES)]
        rest = [causes(_SLIGHT), examples(_GRAVE, 3), classes(_MOST_CLASSES), examples(_REJECT, _MOST_EXAMPLES)]
        return [*first, *rest]

    def _lines(self, shown: _Shown) -> list[Line]:
        summary = self._summary
        blocks = [
            [Line(self._clip(f"Found {'; '.join(summary.source)}.", 3))],
            self._table(shown.classes) if summary.splits and shown.classes is not None else [],
            list(map(Line, _accounts(summary))),
            list(self._findings(shown.examples)),
            [*self._warnings(shown.warnings), _verdict(summary), *self._ending],
        ]
        return [line for block in blocks if block for line in (Line(), *block)][1:]

    def _clip(self, text: str, rows: int) -> str:
        return clipped(text, rows) if self._is_clipped else text

    @cached_property
    def _classes(self) -> list[str]:
        """The commonest first."""
        totals = sum((Counter(split.by_class) for split in self._summary.splits.values()), Counter[str]())
        return [name for name, _ in totals.most_common()]

    def _table(self, classes: int) -> list[Line]:
        summary, splits = self._summary, self._summary.splits.values()
        rows = [["", *summary.splits], ["examples", *(f"{split.examples:,}" for split in splits)]]
        if summary.output:
            rows.append(["shards", *(f"{split.shards:,}" for split in splits)])
        unit = "labels" if summary.parameters.get("multi_label") else summary.unit
        rows.append([unit, *(f"{sum(split.by_class.values()):,}" for split in splits)])
        names = set(self._classes[:classes])
        for number, name, _ in summary.classes:
            if name in names:
                title = (shortened(name, 40) if self._is_clipped else printable(name)) if name.strip() else repr(name)
                rows.append([f"{number:>4} {title}", *(f"{split.by_class.get(name, 0):,}" for split in splits)])
        if names and (hidden := len(self._classes) - len(names)):
            rest = (sum(count for name, count in split.by_class.items() if name not in names) for split in splits)
            rows.append([f"     {hidden:,} more", *(f"{count:,}" for count in rest)])
        header, *lines = in_columns(rows, numbers=True)
        return [Line(header, "bold"), *map(Line, lines)]

    def _findings(self, examples: Sequence[int]) -> Iterator[Line]:
        # The gravest level last, where the eye lands.
        shown = sorted(zip(self._entries, examples, strict=False), key=lambda own: -LEVELS.index(own[0].code.level))
        for (code, cause), count in shown:
            yield Line(f"{code.level} {code.public} ({cause.count:,})", LEVEL_STYLES[code.level])
            # That of a fatal finding may hold its whole cure.
            rows = 6 if code in FATAL_CODES else 3
            yield from (Line(self._clip(f"  {example}", rows)) for example in cause.examples[:count])
            yield Line(f"    {cause.advice}", "dim")
        if hidden := self._entries[len(examples) :]:
            yield Line(_also(hidden))
        if self._entries and self._summary.findings_file:
            yield Line(f"Every finding is in {nearby(self._summary.findings_file)}", is_whole=True)

    def _warnings(self, count: int) -> Iterator[Line]:
        yield from (Line(self._clip(warning, 6), "yellow") for warning in self._summary.warnings[:count])
        if hidden := len(self._summary.warnings) - count:
            yield Line(f"--json lists {counted(hidden, 'more warning')}.", "yellow")


def _also(hidden: Sequence[_Entry]) -> str:
    """Names the causes that there is no room for."""
    counts = Counter[str]()
    for code, cause in hidden:
        counts[code.public] += cause.count
    named = [f"{code} ({count:,})" for code, count in counts.items()]
    while True:
        rest = f" and {counted(len(counts) - len(named), 'more code')}" if len(named) < len(counts) else ""
        if rows_of([Line(text := f"Also: {', '.join(named)}{rest}.")]) <= 2:
            return text
        named.pop()


def _accounts(summary: Summary) -> Iterator[str]:
    yield f"Files:  {', '.join(f'{count:,} {name}' for name, count in vars(summary.files).items())}"
    yield f"Images: {_account(summary.images, summary.output is not None)}"
    if KINDS[summary.kind].accounts_for_boxes:
        yield f"Boxes:  {_account(summary.boxes, summary.output is not None)}"
    if summary.changes:
        yield f"Update: {', '.join(f'{count:,} {name}' for name, count in summary.changes.items())}"


def _account(account: Account, is_written: bool) -> str:
    outcomes = {
        "written" if is_written else "passed": account.written,
        "rejected": account.rejected,
        "skipped": account.skipped,
    }
    return f"{account.found:,} found, " + ", ".join(f"{count:,} {name}" for name, count in outcomes.items())


def _verdict(summary: Summary) -> Line:
    if summary.error:
        return Line(f"Failed, and nothing was written. {summary.error}", "red")
    if not summary.output:
        return Line("Passed: convert would write this dataset.", "bold green")
    kept = f", keeping {counted(summary.shards_kept, 'shard')} of an earlier run" if summary.shards_kept else ""
    workers = f" with {counted(summary.workers, 'worker')}" if summary.workers else ""
    return Line(f"Wrote {nearby(summary.output)}{workers}{kept}.", "bold green")
