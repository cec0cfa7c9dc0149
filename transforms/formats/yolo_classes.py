"""Chooses, for each folder of YOLO labels, the file that gives its splits and the one that names its classes."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from shardsmith.errors import DataError
from shardsmith.text import counted, shortened
from transforms.formats.yolo_descriptors import YAML_EXTENSIONS, Descriptor, DescriptorReader
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.findings import Code, Finding

_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


class Description(NamedTuple):
    """The files that describe one folder of labels."""

    # The YAML or .data file.
    dataset: Descriptor | None
    # The one that names the classes, which may be the same.
    classes: Descriptor | None


@dataclass(frozen=True, eq=False)
class _Best:
    """The descriptors of the highest rank among those of one folder."""

    # All of the best rank, in order.
    tied: Sequence[Descriptor] = ()
    # One of them that names a class otherwise than the first.
    rival: Descriptor | None = None


class _Candidates:
    """The descriptors of one sort, indexed by folder. They are read when a folder of labels asks for them."""

    def __init__(self, paths: Iterable[str], reader: DescriptorReader) -> None:
        self._reader = reader
        self.beside: defaultdict[str, list[str]] = defaultdict(list)
        self._below: defaultdict[str, list[str]] = defaultdict(list)
        for path in paths:
            self.beside[names.folder_of(path)].append(path)
            for above in names.ancestors(names.folder_of(path)):
                self._below[above].append(path)
        self._best: dict[tuple[str, bool], _Best] = {}

    def above(self, folder: str) -> _Best:
        """The best descriptors in the folder, or in the nearest one above it that has any."""
        return self._first(folder, deep=False)

    def around(self, folder: str) -> _Best:
        """The best descriptors at any depth below the folder, or below the nearest one above it that has any."""
        return self._first(folder, deep=True)

    def _first(self, folder: str, deep: bool) -> _Best:
        for above in names.ancestors(folder):
            if (above, deep) not in self._best:
                paths = (self._below if deep else self.beside).get(above, [])
                self._best[above, deep] = _best(list(filter(None, map(self._reader.read, paths))))
            if self._best[above, deep].tied:
                return self._best[above, deep]
        return _Best()


class Descriptions:
    """Chooses the `Description` of each folder of labels, and gathers the files used and the findings."""

    def __init__(self, listing: Listing, reader: DescriptorReader, named: str) -> None:
        """`named` is the file that the user gave as the source, if any."""
        self._reader = reader
        self._named = reader.read(named, insists=True) if named else None
        lists = [path for path in listing.paths("txt", "labels") if names.name_of(path) in _NAME_LISTS]
        self._yamls = _Candidates(listing.paths(*YAML_EXTENSIONS), reader)
        self._darknets = _Candidates(listing.paths("data"), reader)
        self._lists = _Candidates([*listing.paths("names"), *lists], reader)
        self._claims: dict[_Best, dict[str, list[Descriptor]]] = {}
        self._compared: set[tuple[str, Descriptor]] = set()
        self._overruled: dict[str, Finding] = {}
        self._findings: dict[Finding, None] = {}
        self.used: dict[str, None] = {}

    @property
    def exist(self) -> bool:
        """Whether any file describes a YOLO dataset."""
        return bool(self._named or self._lists.beside or self._yamls.around("").tied or self._darknets.around("").tied)

    def of(self, folder: str) -> Description:
        """The description of a folder of labels. Raises `DataError` if a file that it needs cannot be read."""
        dataset, classes = self._choose(folder)
        for descriptor in filter(None, (dataset, classes)):
            if descriptor.fault:
                raise DataError(f"{descriptor.path}: {descriptor.fault}.")
            self.used[descriptor.path] = None
        if classes:
            self._compare_lists(folder, classes)
            if dataset and dataset.class_count not in (0, len(classes.class_names)):
                named = counted(len(classes.class_names), "name")
                seen = f"says nc: {dataset.class_count}, which the {named} in {classes.path} overrule"
                self._findings[Finding(Code.UNUSED_OPTION, dataset.path, seen)] = None
        return Description(dataset, classes)

    def findings(self) -> list[Finding]:
        overruled = [finding for path, finding in self._overruled.items() if path not in self.used]
        if len(overruled) > 1:
            more = f". That goes for {counted(len(overruled), 'list')} of names"
            overruled = [overruled[0]._replace(seen=overruled[0].seen + more)]
        return [*self._findings, *overruled]

    def _choose(self, folder: str) -> tuple[Descriptor | None, Descriptor | None]:
        named = self._named
        if named and (named.class_names or named.fault):
            return (named if names.extension(named.path) in YAML_EXTENSIONS else None), named
        if named and named.names_file:
            return named, self._reader.read(named.names_file)
        lists = self._lists.above(folder)
        yaml = None if named else self._yaml(folder, has_own_list=bool(lists.tied))
        if yaml and (yaml.class_names or yaml.fault):
            if yaml.is_foreign and not yaml.has_usual_name:
                for other in (lists if lists.tied else self._lists.around(folder)).tied[:1]:
                    self._require_agreement(yaml, other)
            return yaml, yaml
        dataset = named or yaml or self._darknet(folder)
        pointed_to = self._reader.read(dataset.names_file) if dataset and dataset.names_file else None
        # labelImg numbers the classes of a folder by the classes.txt that it leaves there.
        if pointed_to and (
            folder == names.folder_of(pointed_to.path) or not folder or folder not in self._lists.beside
        ):
            return dataset, pointed_to
        return dataset, self._one_of(lists if lists.tied else self._lists.around(folder))

    def _yaml(self, folder: str, has_own_list: bool) -> Descriptor | None:
        best = self._yamls.above(folder)
        if not best.tied and not has_own_list:
            best = self._yamls.around(folder)
        elif best.tied and best.tied[0].is_foreign and not best.tied[0].has_usual_name:
            further = self._yamls.around(names.folder_of(best.tied[0].path))
            best = further if _claimants(self._claims_of(further), folder) else best
        if best.rival and (claimants := _claimants(self._claims_of(best), folder)):
            best = _best(claimants)
        return self._one_of(best)

    def _darknet(self, folder: str) -> Descriptor | None:
        """The folder's Darknet .data file, if it is called obj.data or has its lists here.

        Darknet ships with one for each public dataset, and those must not count.
        """
        for best in (self._darknets.above(folder), self._darknets.around(folder)):
            if len(best.tied) == 1 and (best.tied[0].has_usual_name or not best.tied[0].is_foreign):
                return best.tied[0]
        return None

    def _claims_of(self, best: _Best) -> dict[str, list[Descriptor]]:
        """The tied descriptors, by the folders of images that they name."""
        if best not in self._claims:
            claims = self._claims[best] = defaultdict(list)
            for descriptor in best.tied:
                for top in {names.without_roles(folder) for folder, _ in descriptor.folders}:
                    claims[top].append(descriptor)
        return self._claims[best]

    def _one_of(self, best: _Best) -> Descriptor | None:
        if best.rival:
            self._require_agreement(best.tied[0], best.rival)
        return best.tied[0] if best.tied else None

    def _require_agreement(self, first: Descriptor, second: Descriptor) -> None:
        if difference := _difference(first, second):
            can_be_named = all(names.extension(entry.path) in (*YAML_EXTENSIONS, "names") for entry in (first, second))
            cure = "Name the right one as the source" if can_be_named else "Move the wrong one out of the source"
            self._findings[Finding(Code.AMBIGUOUS_LABELS, first.path, f"{difference}. {cure}")] = None
            self.used[second.path] = None

    def _compare_lists(self, folder: str, chosen: Descriptor) -> None:
        """Compares the lists of names near the labels with the chosen file. One that agrees counts as used."""
        for above in names.ancestors(folder):
            if (above, chosen) in self._compared:
                break
            self._compared.add((above, chosen))
            for other in filter(None, map(self._reader.read, self._lists.beside.get(above, []))):
                if difference := _difference(other, chosen):
                    self._overruled[other.path] = Finding(Code.UNREAD_FILE, other.path, f"{difference}, and was used")
                elif not other.fault:
                    self.used[other.path] = None


def _rank(descriptor: Descriptor) -> tuple[bool, ...]:
    """A descriptor's rank, which is higher the more surely it is the dataset's."""
    is_here = bool(descriptor.lists or descriptor.folders) or (descriptor.has_usual_name and not descriptor.has_paths)
    return (
        bool(descriptor.class_names or descriptor.fault) and not descriptor.is_foreign,
        is_here,
        descriptor.has_usual_name,
        descriptor.is_exact,
        names.name_of(descriptor.path) != "labels.txt",  # Such a file may be anything.
    )


def _best(descriptors: list[Descriptor]) -> _Best:
    if not descriptors:
        return _Best()
    top = max(map(_rank, descriptors))
    tied = [descriptor for descriptor in descriptors if _rank(descriptor) == top]
    return _Best(tied, next((other for other in tied if _difference(tied[0], other)), None))


def _claimants(claims: dict[str, list[Descriptor]], folder: str) -> list[Descriptor]:
    """The descriptors that name this folder's images, or else the nearest folder above them."""
    return next((claims[top] for top in names.ancestors(names.without_roles(folder)) if top in claims), [])


def _difference(first: Descriptor, second: Descriptor) -> str:
    """Says how two files differ on a class's name. Empty if they agree on every class that both name."""
    if first is not second:
        for index, name in first.class_names.items():
            if (other := second.class_names.get(index, name)) != name:
                return (
                    f"calls class {index} '{shortened(name, 40)}', but {second.path} calls it '{shortened(other, 40)}'"
                )
    return ""
