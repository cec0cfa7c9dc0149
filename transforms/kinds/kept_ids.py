"""Keeps the class ids of the dataset that an incremental run brings up to date."""

from collections.abc import Mapping

from shardsmith.errors import UsageError
from shardsmith.labels.label_map import LabelClass

Classes = tuple[LabelClass, ...]


def renamed(earlier: Classes, renames: Mapping[str, str]) -> Classes:
    """The classes under the names that --rename gives them. One that is merged into another keeps its own."""
    taken, classes = {entry.name for entry in earlier}, []
    for entry in earlier:
        # A name that is the result of a rename has had its turn, in an earlier run.
        name = entry.name if entry.name in renames.values() else renames.get(entry.name, entry.name)
        classes.append(entry if name in taken else entry._replace(name=name))
        taken.add(name)
    return tuple(classes)


def appended(earlier: Classes, fresh: Classes) -> Classes:
    """The earlier classes, and after them those that only a fresh numbering has."""
    known = {entry.name for entry in earlier}
    classes, last = list(earlier), max((entry.id for entry in earlier), default=-1)
    new = [entry for entry in fresh if entry.name not in known]
    # Ids that the source gives, such as COCO's, hold where they agree with the dataset's and come after them.
    agrees = {entry[:2] for entry in fresh if entry.name in known} <= {entry[:2] for entry in earlier}
    for entry in new:
        last = max(entry.id if agrees else 0, last + 1)
        classes.append(entry._replace(id=last))
    return tuple(classes)


def agreeing(earlier: Classes, given: Classes, flag: str, own_file: str) -> Classes:
    """The classes of a file that `flag` names, with the earlier ones that it lacks. Raises `UsageError` on a clash."""
    ids, names = {entry.name: entry.id for entry in given}, {entry.id: entry.name for entry in given}
    for number, name, _ in earlier:
        if name in ids and ids[name] != number:
            raise contradiction(flag, f"gives {name!r} the id {ids[name]}, and it has {number}", own_file)
        if name not in ids and number in names:
            raise contradiction(flag, f"gives the id {number} to {names[number]!r}, and {name!r} has it", own_file)
    lacking = [entry for entry in earlier if entry.name not in ids]
    return tuple(sorted((*given, *lacking), key=lambda entry: entry.id)) if lacking else given


def contradiction(flag: str, seen: str, own_file: str) -> UsageError:
    return UsageError(
        f"{flag} {seen} in the dataset that --incremental brings up to date. "
        f"Give the ids of that dataset's {own_file}, or leave out --incremental to number all classes anew."
    )
