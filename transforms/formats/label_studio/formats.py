"""Finds Label Studio's exports, and reads regions as objects and choices as classes."""

import dataclasses
import json
import re
import shlex
from collections.abc import Iterator
from typing import Any, NamedTuple

from shardsmith.text import canonical, counted, shortened
from transforms.config.settings import FormatSettings
from transforms.formats import json_files, values
from transforms.formats.drawn_objects import DrawnObjects, Point
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.formats.label_studio import regions, tasks
from transforms.formats.label_studio.image_names import KnownImages
from transforms.formats.label_studio.regions import Region
from transforms.formats.values import BadBox
from transforms.listing.listing import Listing
from transforms.model.captions import Caption
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Drawing

_ANNOTATIONS = re.compile(r'"(annotations|completions)"\s*:\s*\[')
_OF_A_TASK = re.compile(r'"(from_name|to_name|completed_by|was_cancelled|total_annotations)"\s*:')
_DATA, _RESULT = re.compile(r'"data"\s*:\s*\{'), re.compile(r'"result"\s*:\s*\[')
_MINIMAL = re.compile(
    r'"annotation_id"\s*:[^{}]*"lead_time"\s*:|"(rectangle|polygon|ellipse|keypoint|brush)labels"\s*:'
)


class _Export(NamedTuple):
    """What discovery tells the reader."""

    images: KnownImages = KnownImages()
    # Regions have labels, so one without has lost its own. Otherwise all are of one class.
    has_labels: bool = True


def _is_export(start: str) -> bool:
    if _ANNOTATIONS.search(start):
        return bool(_OF_A_TASK.search(start) or (_DATA.search(start) and _RESULT.search(start)))
    # Tasks with only predictions, as are imported, are no export.
    return start.lstrip().startswith("[") and bool(_MINIMAL.search(start)) and not _RESULT.search(start)


def _is_entry(entry: dict[str, Any]) -> bool:
    if tasks.is_task(entry):
        return bool(entry.keys() & {"annotations", "completions"})
    return entry.keys() >= {"annotation_id", "lead_time"}


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    found = Discovery(json_files.find_lists(listing, settings, _is_export, _is_entry))
    if not found.files:
        return found
    refusal = ""
    if control := settings.columns.get("label"):
        spellings = "|".join(re.escape(json.dumps(control, ensure_ascii=escapes)) for escapes in (False, True))
        if not _any_holds(listing, found, settings, f"(?i){spellings}"):
            seen = f"has no control {control!r}. Pass --column the from_name of its results"
            refusal = f"{next(found.paths())}: {seen}"
    export = _Export(KnownImages.of(listing), _any_holds(listing, found, settings, r'labels"\s*:'))
    return Discovery(found.files, dict.fromkeys(found.files, export), refusal=refusal)


def _discover_choices(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    found = _discover(listing, settings, descriptor)
    # JSON-MIN does not say that a field is a choice.
    may_have_choices = _any_holds(listing, found, settings, r'"(choices|taxonomy|annotator)"\s*:')
    return found if may_have_choices or settings.format else Discovery({})


def _any_holds(listing: Listing, found: Discovery, settings: FormatSettings, pattern: str) -> bool:
    return any(json_files.holds(listing, path, settings, pattern) for path in found.paths())


def _is_named(control: str, settings: FormatSettings) -> bool:
    """Whether --column names this control, or none."""
    return settings.columns.get("label", canonical(control)) == canonical(control)


def _read_choices(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    shapes, unused = 0, set()
    for image, results, findings in tasks.labelled_images(file, (file.details or _Export()).images):
        drawn, whole = regions.gather(results)
        shapes += len(drawn)
        chosen: dict[str, list[Any]] = {}
        for result in whole:
            control = str(result.get("from_name", result.get("type")))
            if _is_named(control, file.settings) and (choices := list(regions.choices_in(result))):
                chosen.setdefault(control, []).extend(choices)
            else:
                unused.add(control)
        if len(chosen) > 1 and not file.settings.multi_label:
            first, second, *_ = chosen
            cure = f"Choose one, as with --column {shlex.quote(f'label={first}')}, or pass --multi-label"
            seen = f"{image} has choices under both {shortened(first, 40)!r} and {shortened(second, 40)!r}. {cure}"
            findings.append(Finding(Code.UNUSABLE_LABEL, file.path, seen))
            chosen = {first: chosen[first][:1]}
        classes = [choice for choices in chosen.values() for choice in choices]
        for choice in classes or ([""] if file.settings.multi_label else []):
            yield Annotation(file.path, file.role, image, "", Caption(file.path, 0, str(choice)), 0, tuple(findings))
            findings = []
    if shapes:
        seen = f"has {counted(shapes, 'region')}, which detection and segmentation read"
        ledger.findings.append(Finding(Code.UNUSED_LABELS, file.path, seen))
    ledger.findings += _unused_results(file, unused)


def _read_objects(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    export, unused = file.details or _Export(), set()
    for image, results, findings in tasks.labelled_images(file, export.images):
        drawn, whole = regions.gather(results)
        unused |= {str(result.get("from_name", result.get("type"))) for result in whole}
        objects, size = DrawnObjects(file, ledger.counts, image), regions.stated_size(results)
        parents = {region.parent for region in drawn if region.is_point} - {""}
        for number, region in enumerate(drawn, 1):
            title = f"region {shortened(region.id, 40) or number}"
            try:
                _add(title, region, region.id if region.id in parents else None, size, file, objects)
            except BadBox as error:
                objects.reject(title, error, is_point=region.is_point)
        boxes, found = objects.finish()
        shares = tuple(regions.as_shares(box, size) for box in boxes)
        drawing = Drawing(file.path, 0, size, shares, is_normalised=True, image=image)
        yield Annotation(file.path, file.role, image, "", drawing, found, (*findings, *objects.findings))
    ledger.findings += _unused_results(file, unused)


def _add(
    title: str, region: Region, group: str | None, size: regions.Size, file: AnnotationFile, objects: DrawnObjects
) -> None:
    """A region with several labels is an object of each class. With none, its first choice is its class."""
    stated = region.labels | region.choices
    control = next((name for name in stated if _is_named(name, file.settings)), None)
    if region.is_point:
        name = next(iter(stated.values()), ["point"])[0]
        x, y = regions.in_pixels(region.value, size, "x", "y")
        objects.add_point(Point(title, values.class_name(name), x, y, region.parent or None))
        return
    if control is None and (stated or (file.details or _Export()).has_labels):
        raise BadBox("it has no label" + (" under the control that --column names" if stated else ""))
    classes = [file.settings.class_name] if control is None else stated.pop(control)
    shape = regions.shape_of(region.value, size, file.settings.include)
    for name in classes:
        objects.add(title, name, shape, stated | region.others, group)


def _unused_results(file: AnnotationFile, controls: set[str]) -> Iterator[Finding]:
    if controls:
        shown = ", ".join(repr(shortened(name, 40)) for name in sorted(controls)[:5])
        yield Finding(Code.UNUSED_LABELS, file.path, f"has results that are of no one region, such as those of {shown}")


FORMAT = Format(
    "label-studio",
    "Label Studio JSON",
    ("json",),
    _discover,
    _read_objects,
    in_reserve=True,
    column_roles=frozenset({"label"}),
)
CLASS_FORMAT = dataclasses.replace(FORMAT, discover=_discover_choices, read=_read_choices)
