"""What `inspect` prints. It is the command's result, so it goes to standard output."""

from collections.abc import Sequence
from typing import Any

from rich.console import Console
from rich.text import Text

from beam_pipelines.cli.terminal import in_columns
from shardsmith.labels.kinds import kind_called
from shardsmith.text import byte_size, class_text, counted, printable, shortened

_CLASSES_SHOWN = 40
_LONGEST_LIST = 72

_console = Console(markup=False, highlight=False, emoji=False)


def show_inspection(result: dict[str, Any], only_examples: bool) -> None:
    if not only_examples:
        _show_counts(result)
        _line()
        _table([("key", "type", "values"), *(tuple(row.values()) for row in result["schema"])], numbers=False)
    for number, example in enumerate(result["examples"]):
        if number or not only_examples:
            _line()
        _line(f"{example['file'].rpartition('/')[2]}, record {example['record']}", "bold")
        rows = [(f"  {key}", _values(values)) for key, values in example["features"].items()]
        _table(rows, numbers=False, has_header=False)


def _show_counts(result: dict[str, Any]) -> None:
    splits, classes = result["splits"].values(), result["classes"]
    facts = [kind_called(result["kind"]).title]
    facts += [f"{key} {value}" for key, value in result["parameters"].items() if not isinstance(value, dict)]
    _line(f"{result['name']}: {', '.join(facts)}", "bold")
    _line()
    rows = [
        ("", *result["splits"]),
        ("examples", *(f"{'about ' * split['is_estimate']}{split['examples']:,}" for split in splits)),
        ("shards", *(f"{split['shards']:,}" for split in splits)),
        ("size", *(byte_size(split["bytes"]) for split in splits)),
    ]
    if classes:
        totals = (sum(entry["counts"][split] for entry in classes) for split in result["splits"])
        rows.append((result["unit"], *(f"{total:,}" for total in totals)))
    commonest = sorted(range(len(classes)), key=lambda position: -sum(classes[position]["counts"].values()))
    for entry in (classes[position] for position in sorted(commonest[:_CLASSES_SHOWN])):
        name = f"{'' if entry['id'] is None else entry['id']:>4} {class_text(entry['name'], 40)}"
        rows.append((name, *(f"{count:,}" for count in entry["counts"].values())))
    _table(rows, numbers=True)
    if len(classes) > _CLASSES_SHOWN:
        _line(f"     and {len(classes) - _CLASSES_SHOWN:,} rarer classes, which --json lists", "dim")
    notes = result["conflicts"][:10]
    if any(split["counted"] < split["examples"] for split in splits):
        read = counted(sum(split["counted"] for split in splits), "record")
        notes.append(f"Only the first {read} were counted. `shardsmith verify` reads all.")
    if result["findings"]:
        notes.append(f"Findings: {', '.join(f'{count:,} {code}' for code, count in result['findings'].items())}.")
    for note in ["", *notes] if notes else ():
        _line(note, "yellow")


def _values(values: list[Any]) -> str:
    shown: list[str] = []
    for value in values:
        if sum(map(len, shown)) + 2 * len(shown) > _LONGEST_LIST - 20:
            return f"{', '.join(shown)}, ... ({len(values):,} values)"
        if isinstance(value, dict):
            shown.append(f"<{value['content']}, {byte_size(value['bytes'])}>")
        elif isinstance(value, str):
            shown.append(f'"{shortened(value, 200)}"')
        else:
            shown.append(f"{value:.4g}" if isinstance(value, float) and abs(value) < 1000 else str(value))
    return ", ".join(shown) or "(none)"


def _table(rows: Sequence[Sequence[str]], *, numbers: bool, has_header: bool = True) -> None:
    for number, line in enumerate(in_columns(rows, numbers=numbers)):
        _line(line, "bold" if has_header and not number else "")


def _line(text: str = "", style: str = "") -> None:
    _console.print(Text(printable(text), style), soft_wrap=True)
