"""The classes of masks that come from records. Datasets are merged by class name, so their masks' ids may change."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from shardsmith.errors import UsageError
from shardsmith.labels.schemas import IGNORE
from transforms.formats.records.record import SourceDataset
from transforms.kinds.segmentation.mask_pixels import ClassMask, with_ids
from transforms.model.findings import Code, Finding, Rejected


class RecordClasses(NamedTuple):
    """The classes of a run that has records with classes of their own."""

    # By id. Empty where no class has a name.
    names: dict[int, str]
    # By the folder of each such dataset: what each of its ids becomes.
    new_ids: dict[str, dict[int, int]]
    # The folders of our own datasets, whose masks leave nothing to guess.
    ours: frozenset[str] = frozenset()

    def notes(self) -> list[Finding]:
        changed = (folder for folder, ids in self.new_ids.items() if any(old != new for old, new in ids.items()))
        return [Finding(Code.RENUMBERED_CLASSES, folder, "has classes that got other ids") for folder in changed]

    def renumbered(self, mask: ClassMask, folder: str, path: str) -> ClassMask:
        """A mask of the dataset in `folder`, under the run's ids. Raises `Rejected` for an id that is no class."""
        new_ids = self.new_ids[folder] | {IGNORE: IGNORE}
        if unknown := sorted(set(mask.counts.nonzero()[0].tolist()) - new_ids.keys()):
            raise Rejected(Finding(Code.UNUSABLE_LABEL, path, f"has the id {unknown[0]}, which is no class"))
        mask = with_ids(mask, new_ids)
        return mask._replace(traits=set(), has_255=False) if folder in self.ours else mask


def merge_classes(
    datasets: Collection[SourceDataset], others: Mapping[int, str] | None, taken: Collection[int], *, is_given: bool
) -> RecordClasses:
    """The classes of datasets that state theirs. Raises `UsageError` where only some masks' classes have names.

    `others` names the ids of the source's other masks, and is None where there are none. They keep their ids, and
    `taken` has those that a palette uses. With `is_given`, the user has said that they name unnamed ids too.
    """
    names = dict(others or {})
    named = [dataset for dataset in datasets if any(entry.name != str(entry.id) for entry in dataset.classes)]
    unnamed = [dataset for dataset in datasets if dataset not in named]
    if not is_given and (named or names) and (unnamed or others == {}):
        subject = f"the masks of {unnamed[0].folder or 'the records'}" if unnamed else "the other masks"
        raise UsageError(
            f"Some of the source's classes have names, and those of {subject} have only ids, so they cannot be merged. "
            "Pass --palette with a file that has r g b name on each line, in the order of those ids."
        )
    same_ids = names or range(IGNORE)
    new_ids = {dataset.folder: {number: number for number in same_ids} for dataset in unnamed}
    for dataset in named:
        own = {0: "0"} | {entry.id: entry.name for entry in dataset.classes if entry.id < IGNORE}
        if dataset.kind and dataset.classes[0].id:  # Our palette had a void there.
            del own[0]
        names = names or dict(own)
        ids = {name: number for number, name in names.items()}
        for name in (name for name in own.values() if name not in ids):
            ids[name] = max({*names, *taken} - {IGNORE}) + 1
            names[ids[name]] = name
            if ids[name] >= IGNORE:
                raise UsageError(f"The sources have over {IGNORE} classes together, and a mask holds no more.")
        new_ids[dataset.folder] = {number: ids[name] for number, name in own.items()}
    return RecordClasses(names, new_ids, frozenset(dataset.folder for dataset in datasets if dataset.kind))
