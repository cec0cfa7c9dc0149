"""The account of the records that a damaged file or a missing shard has lost."""

from shardsmith import layout
from shardsmith.containers.container import Damage, Record
from shardsmith.text import byte_size, counted
from transforms.formats.format import UnreadableFile
from transforms.formats.records.record import RecordFile
from transforms.model import names
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger


class Losses:
    """Is told of each record of one file, and counts those that are lost as rejects."""

    def __init__(self, path: str, details: RecordFile) -> None:
        self._path, self._details = path, details
        self._contents, self._sound_bytes = details.dataset.container.contents(), 0
        self._damage: dict[int, Damage] = {}

    def add_sound(self, record: Record) -> None:
        self._contents.add(record)
        self._sound_bytes += record.size

    def add_damage(self, number: int, damage: Damage) -> None:
        self._damage[number] = damage

    def settle(self, ledger: Ledger) -> None:
        """Writes the losses into the ledger. Raises `UnreadableFile` where nothing says how much is lost."""
        lost = self._lost_by_manifest(ledger.findings) if self._details.entry else self._lost_by_size(ledger.findings)
        for entry in self._details.missing:
            seen = f"is missing, with the {counted(entry.examples, 'record')} that {layout.MANIFEST} lists for it"
            ledger.findings.append(
                Finding(Code.DAMAGED_RECORD, names.join(self._details.dataset.folder, entry.path), seen)
            )
            lost += entry.examples
        for outcome in ("found", "rejected"):
            ledger.count(outcome, lost)

    def _lost_by_manifest(self, findings: list[Finding]) -> int:
        entry, sound = self._details.entry, self._contents.records
        assert entry is not None
        findings += (self._finding(number, damage.cause) for number, damage in self._damage.items())
        lost = max(entry.examples - sound, len(self._damage))
        if lost > len(self._damage):
            seen = f"has {counted(sound, 'sound record')}, and {layout.MANIFEST} lists {entry.examples:,}"
            findings.append(Finding(Code.DAMAGED_RECORD, self._path, seen))
        elif not lost and self._contents.digest() != entry.digest:
            seen = f"has other records than those that {layout.MANIFEST} lists"
            findings.append(Finding(Code.INCOMPLETE_SHARDS, self._path, seen))
        return lost

    def _lost_by_size(self, findings: list[Finding]) -> int:
        if not self._contents.records:
            if self._damage:
                cause = next(iter(self._damage.values())).cause
                title = self._details.dataset.container.title
                raise UnreadableFile(f"is no {title} file, or is damaged throughout: its first record {cause}")
            findings.append(Finding(Code.EMPTY_TABLE, self._path, "holds no record"))
        lost = 0
        for number, (cause, size) in self._damage.items():
            hidden = max(1, round(size * self._contents.records / max(1, self._sound_bytes)))
            more = f", and the {byte_size(size)} that are lost held about {hidden:,} records" if hidden > 1 else ""
            findings.append(self._finding(number, cause + more))
            lost += hidden
        return lost

    def _finding(self, number: int, seen: str) -> Finding:
        return Finding(Code.DAMAGED_RECORD, f"{self._path}[{number}]", seen)
