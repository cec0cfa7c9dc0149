"""The classes of masks that are drawn from shapes: background is 0, 255 is ignore, and the others lie between."""

from collections.abc import Collection, Mapping

from shardsmith.errors import UsageError
from shardsmith.labels.label_map import LabelClass
from shardsmith.labels.schemas import IGNORE
from transforms.config.settings import ClassSettings
from transforms.kinds.classes import GivenClasses, choose_classes
from transforms.model.findings import Code, Finding

BACKGROUND = "background"

_BACKGROUND_NAMES = (BACKGROUND, "_background_", "__background__")
_IGNORE_NAME = "__ignore__"


def reserved_id(name: str) -> int | None:
    """0 or 255 for a name that stands for one of those. None for any other class."""
    return IGNORE if name == _IGNORE_NAME else 0 if name.lower() in _BACKGROUND_NAMES else None


def number_classes(
    used: Mapping[str, int],
    declared: Collection[tuple[int, str]],
    label_map: GivenClasses | None,
    settings: ClassSettings,
    findings: list[Finding],
) -> tuple[LabelClass, ...]:
    """The background, and the classes with the ids that detection gives them, where a mask can hold those."""
    own = {name: count for name, count in used.items() if reserved_id(name) is None}
    declared = [entry for entry in declared if reserved_id(settings.renames.get(entry[1], entry[1])) is None]
    stated = [entry.name for entry in label_map.classes] if label_map else []
    background = LabelClass(0, next((name for name in stated if reserved_id(name) == 0), BACKGROUND))
    label_map = label_map and _above_background(label_map, findings)
    classes = choose_classes(own, declared, label_map, settings, findings, first_id=1, unit="shape")
    if classes and classes[-1].id >= IGNORE:
        if label_map and label_map.classes[-1].id >= IGNORE:
            entry = label_map.classes[-1]
            seen = f"gives {entry.name!r} the id {entry.id}, and those of a mask end at {IGNORE - 1}"
            raise UsageError(f"{label_map.name}: {seen}. Number its classes anew, or leave out --label-map.")
        classes = _without_gaps(classes, own, findings)
    return (background, *classes)


def _above_background(label_map: GivenClasses, findings: list[Finding]) -> GivenClasses:
    """A label map's classes from 1. LabelMe's list starts with `__ignore__`, which has no id, and then background."""
    classes = [entry for entry in label_map.classes if reserved_id(entry.name) is None]
    first = label_map.classes[0]
    shift = -1 if first.id == 0 and first.name == _IGNORE_NAME else 0
    if not classes:
        raise UsageError(f"{label_map.name}: has no class but the background. Add the others.")
    if classes[0].id + shift == 0:
        shift += 1
        seen = f"starts with {classes[0].name!r}, but 0 is the background, so its classes count from 1"
        findings.append(Finding(Code.RENUMBERED_CLASSES, label_map.name, seen))
    return label_map._replace(classes=tuple(entry._replace(id=entry.id + shift) for entry in classes))


def _without_gaps(
    classes: tuple[LabelClass, ...], used: Collection[str], findings: list[Finding]
) -> tuple[LabelClass, ...]:
    kept = classes if len(classes) < IGNORE else tuple(entry for entry in classes if entry.name in used)
    if len(kept) >= IGNORE:
        raise UsageError(
            f"The source has shapes of {len(kept):,} classes, and a mask holds {IGNORE - 1} besides the background. "
            "Pass --rename OLD=NEW or --drop-class NAME, or convert it as detection with --include masks."
        )
    which = "the classes" if kept is classes else "the classes that have shapes"
    seen = f"Class id {classes[-1].id} is too large for a mask, so {which} were numbered from 1 in their order"
    findings.append(Finding(Code.RENUMBERED_CLASSES, "", seen))
    return tuple(entry._replace(id=number) for number, entry in enumerate(kept, 1))
