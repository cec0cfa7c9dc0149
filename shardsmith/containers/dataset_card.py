"""The dataset card: a README.md whose YAML tells the Hugging Face Hub and `load_dataset` the splits and the columns."""

import hashlib
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from shardsmith import layout
from shardsmith.containers import hub_features
from shardsmith.containers.columns import Type
from shardsmith.containers.container import DatasetOutline, ShardEntry
from shardsmith.labels.kinds import KINDS
from shardsmith.text import counted, printable

_FRONT_MATTER = re.compile(r"\s*---\r?\n(.*?)\r?\n---", re.DOTALL)
_SEAL = b"<!-- shardsmith writes this file again, unless it was edited. %s -->\n"
_MOST_CLASSES_SHOWN = 1_000


def format_card(dataset: DatasetOutline, columns: Mapping[str, Type]) -> bytes:
    import yaml

    front = yaml.safe_dump(_metadata(dataset, columns), sort_keys=False, width=1 << 20)
    text = f"---\n{front}---\n\n{''.join(_prose(dataset))}\n".encode()
    return text + _seal(text)


def is_unedited(card: bytes) -> bool:
    """Whether a file is just as `format_card` gave it, so that nobody's work is lost with it."""
    text = card[: -len(_seal(b""))]
    return card == text + _seal(text)


def loads_alike(card: bytes, expected: bytes) -> bool:
    """Whether a card declares the files, columns and counts of another. Its owner may have added a licence or prose."""
    return card == expected or _declarations(card) == _declarations(expected)


def _declarations(card: bytes) -> list[Any]:
    import yaml

    front = _FRONT_MATTER.match(card.decode("utf-8-sig", errors="replace"))
    try:
        return [yaml.safe_load(front[1])[key] for key in ("configs", "dataset_info")] if front else []
    except (yaml.YAMLError, LookupError, TypeError, ValueError, RecursionError):
        return []


def _seal(text: bytes) -> bytes:
    return _SEAL % hashlib.sha256(text).hexdigest()[:16].encode()


def _metadata(dataset: DatasetOutline, columns: Mapping[str, Type]) -> dict[str, Any]:
    splits = {dataset.renamed_splits.get(name, name): shards for name, shards in dataset.shards.items()}
    sizes = [
        {"name": name, "num_bytes": sum(s.bytes for s in shards), "num_examples": sum(s.examples for s in shards)}
        for name, shards in splits.items()
    ]
    files = [{"split": name, "path": _paths(shards)} for name, shards in splits.items()]
    features = hub_features.as_yaml(columns, [entry.name for entry in dataset.classes])
    return {
        "task_categories": [KINDS[dataset.schema.kind].hub_task],
        "configs": [{"config_name": "default", "data_files": files}],
        "dataset_info": {"features": features, "splits": sizes},
    }


def _paths(shards: Sequence[ShardEntry]) -> str | list[str]:
    """A split's files as one pattern. Where some are empty, which the loader fails on, the others by name."""
    if all(shard.examples for shard in shards):
        return re.sub(r"-\d+-of-\d+\.", "-*.", shards[0].path)
    return [shard.path for shard in shards if shard.examples]


def _prose(dataset: DatasetOutline) -> Iterator[str]:
    kind, splits = KINDS[dataset.schema.kind], list(dataset.shards)
    examples = {name: sum(shard.examples for shard in shards) for name, shards in dataset.shards.items()}
    yield f"# A {kind.title} dataset of {counted(sum(examples.values()), 'example')}\n\n"
    yield f"Checked and written by shardsmith. `{layout.MANIFEST}` has its statistics, and `{layout.FINDINGS}` "
    yield "what was repaired or left out.\n\n"
    yield '```python\nfrom datasets import load_dataset\n\ndataset = load_dataset("path/to/this/folder")\n```\n\n'
    yield "## Splits\n\n"
    names = [_escaped(dataset.renamed_splits.get(name, name)) for name in splits]
    counts = ([shown, examples[name], len(dataset.shards[name])] for name, shown in zip(splits, names, strict=True))
    yield from _table(["Split", "Examples", "Shards"], list(counts))
    if dataset.classes:
        by_class = [dataset.statistics[name].get(f"{kind.unit}_by_class", {}) for name in splits]
        shown = dataset.classes[:_MOST_CLASSES_SHOWN]
        yield f"\n## {kind.vocabulary.plural.capitalize()}\n\n"
        yield from _table(
            [kind.vocabulary.noun.capitalize(), "Id", *(f"{kind.unit.capitalize()} in {name}" for name in names)],
            [[_escaped(entry.name), str(entry.id), *(own.get(entry.name, 0) for own in by_class)] for entry in shown],
        )
        if len(shown) < len(dataset.classes):
            yield f"\n`{layout.MANIFEST}` has the other {len(dataset.classes) - len(shown):,}.\n"


def _table(titles: list[str], rows: Sequence[Sequence[object]]) -> Iterator[str]:
    for row in (titles, ["---"] * len(titles), *rows):
        yield f"| {' | '.join(f'{cell:,}' if isinstance(cell, int) else str(cell) for cell in row)} |\n"


def _escaped(name: str) -> str:
    """A user's name for something, as Markdown that shows it and does nothing else."""
    return re.sub(r"[^\w \-]|\b_+|_+\b|^ ", lambda found: "".join(f"&#{ord(c)};" for c in found[0]), printable(name))
