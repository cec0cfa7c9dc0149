"""Reads the tasks of an export, and chooses the one annotation of each that counts."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

from shardsmith.text import counted
from transforms.formats import json_stream, values
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.formats.label_studio.image_names import KnownImages, path_in
from transforms.listing.mentions import has_image_extension
from transforms.model import names
from transforms.model.findings import Code, Finding

Entry = dict[str, Any]

# In JSON-MIN, these say who labelled, and when.
_BOOKKEEPING = (
    "id",
    "annotator",
    "annotation_id",
    "created_at",
    "updated_at",
    "lead_time",
    "agreement",
    "was_cancelled",
)


class LabelledImage(NamedTuple):
    """One image of a task, with what its annotation says about it."""

    name: str
    results: list[Entry]
    findings: list[Finding]


def labelled_images(file: AnnotationFile, known: KnownImages) -> Iterator[LabelledImage]:
    """Those of the tasks that have an annotation. Raises `UnreadableFile`."""
    uploads: dict[str, str] = {}
    for position, task in enumerate(_tasks(file), 1):
        title = f"task {task.get('id', position)}"
        findings: list[Finding] = []
        if (annotation := _chosen_annotation(task, title, file.path, findings)) is None:
            continue
        for path, results in _by_image(task["data"], _objects(annotation.get("result"), title)).items():
            name, own = known.original(path), list(findings)
            if not path:
                seen = f"{title} does not say which image it labels"
                name, own = title, [Finding(Code.MALFORMED_ANNOTATION, file.path, seen)]
            elif name != path and (earlier := uploads.setdefault(name, path)) != path:
                both = f"{names.name_of(earlier)} and {names.name_of(path)}"
                seen = f"has two uploads of {name!r}, {both}, whose images must be given those names"
                own.append(Finding(Code.AMBIGUOUS_IMAGE, file.path, seen))
            yield LabelledImage(name, results, own)


def _tasks(file: AnnotationFile) -> Iterator[Entry]:
    """JSON-MIN has a row for each annotation, and those of a task in a run."""
    numbered = enumerate(json_stream.entries(file))
    for _, run in itertools.groupby(numbered, lambda pair: pair[0] if is_task(pair[1]) else [pair[1].get("id", pair)]):
        rows = [row for _, row in run]
        yield rows[0] if is_task(rows[0]) else _from_rows(rows)


def is_task(entry: Entry) -> bool:
    """Whether it is a task of a full export."""
    return isinstance(entry.get("data"), dict)


def _from_rows(rows: list[Entry]) -> Entry:
    """The task of some rows of JSON-MIN. Each has the task's data, then its id, and then a field for each control."""
    data: Entry = {}
    annotations = []
    for row in rows:
        fields = list(row.items())
        start = list(row).index("id") if "id" in row else len(row)
        results: list[Entry] = []
        for at, (name, value) in enumerate(fields):
            if name in _BOOKKEEPING:
                continue
            entries = value if isinstance(value, list) else [value]
            if any(isinstance(entry, dict) for entry in entries) and (at > start or isinstance(value, list)):
                results += (
                    {**entry, "from_name": name, "value": entry} for entry in entries if isinstance(entry, dict)
                )
            elif at > start and value and not _is_image(name, value):
                results.append({"from_name": name, "value": {"choices": entries}})
            else:
                data[name] = value
        if results or row.get("annotation_id"):
            annotations.append(row | {"id": row.get("annotation_id"), "result": results})
    return {"data": data, "annotations": annotations} | {key: rows[0][key] for key in rows[0].keys() & {"id"}}


def _objects(entries: object, title: str) -> list[Entry]:
    if not isinstance(entries := entries or [], list) or not all(isinstance(entry, dict) for entry in entries):
        raise UnreadableFile(f"has annotations or results in {title} that are no list of objects")
    return entries


def _chosen_annotation(task: Entry, title: str, path: str, findings: list[Finding]) -> Entry | None:
    """The ground truth, or else the newest. Predictions, drafts and cancelled annotations are no labels."""
    # Before version 1, they were called completions.
    stated = _objects(task.get("annotations") or task.get("completions"), title)
    done = [entry for entry in stated if not (values.flag(entry.get("was_cancelled")) or entry.get("skipped"))]
    if len(done) < 2:
        return next(iter(done), None)

    def rank(entry: Entry) -> tuple[bool, str, str]:
        return (
            values.flag(entry.get("ground_truth")),
            str(entry.get("created_at") or ""),
            str(entry.get("id")).zfill(20),
        )

    chosen = max(reversed(done), key=rank)
    which = "the ground truth" if rank(chosen)[0] else "the newest"
    seen = f"{title} has {counted(len(done), 'annotation')}, and {which} is number {chosen.get('id')}"
    findings.append(Finding(Code.SEVERAL_ANNOTATIONS, path, seen))
    return chosen


def _is_image(key: str, value: object) -> bool:
    first = next(iter(value), None) if isinstance(value, list) else value
    return isinstance(first, str) and (key == "image" or has_image_extension(path_in(first)))


def _by_image(data: Entry, results: list[Entry]) -> dict[str, list[Entry]]:
    """The results by the path of their image, which is empty where that cannot be told."""
    fields = {key: value for key, value in data.items() if _is_image(key, value)}
    fields = fields or {key: value for key, value in data.items() if isinstance(value, str) and len(data) == 1}
    usual = fields.pop(next(iter(fields)) if len(fields) == 1 else "image", "")
    # The labelling configuration ties a result's `to_name` to a field, and the export lacks it.
    targets = {str(result.get("to_name")) for result in results if "original_width" in result}
    is_clear = len(targets - fields.keys()) < 2

    def paths(value: object) -> list[str]:
        return [path_in(str(url)) for url in (value if isinstance(value, list) else [value])]

    found: dict[str, list[Entry]] = {path: [] for path in paths(usual) if path or not results}
    for result in (result for result in results if result.get("type") != "relation"):
        own = paths(fields.get(str(result.get("to_name")), usual if is_clear else ""))
        if isinstance(index := result.get("item_index"), int):
            own = own[index : index + 1] or [""]
        for path in own:
            found.setdefault(path, []).append(result)
    next(iter(found.values()), []).extend(result for result in results if result.get("type") == "relation")
    return found
