"""Statistics that merge: named counters, whose sum does not depend on who counted what."""

from collections import Counter, defaultdict
from collections.abc import Mapping

PlainStatistics = dict[str, dict[str, int]]


class Statistics:
    """Counters by name, each of which is made when it is first used."""

    def __init__(self, counters: Mapping[str, Mapping[str, int]] | None = None) -> None:
        self._counters: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for name, counts in (counters or {}).items():
            self._counters[name].update(counts)

    def __getitem__(self, name: str) -> Counter[str]:
        return self._counters[name]

    def merge(self, other: "Statistics") -> None:
        for name, counts in other._counters.items():
            self._counters[name].update(counts)

    def plain(self) -> PlainStatistics:
        """The counters as plain dicts. They are sorted, so that equal statistics give equal JSON."""
        return {name: dict(sorted(counts.items())) for name, counts in sorted(self._counters.items()) if counts}
