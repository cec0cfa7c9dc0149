"""The folders of a source, and how a path in its listing leads to a file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from shardsmith.errors import UsageError
from transforms.model import names


@dataclass(frozen=True)
class Roots:
    """The listed folders by label. A lone one has no label; several are told apart by their last names."""

    by_label: dict[str, str]
    # Folders of archives that lie in those folders, by the path at which the listing shows them as if unpacked.
    mounts: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, folders: Iterable[str], skip: Callable[[str], bool], as_unpacked: Callable[[str], str] = str
    ) -> "Roots":
        """The outermost of some folders. `as_unpacked` gives the location that a folder's label is taken from."""
        unique = sorted(set(folders))
        outermost = [a for a in unique if not any(a != b and is_reached(a, b, skip) for b in unique)]
        if len(outermost) == 1:
            return cls({"": outermost[0]})
        shown = {as_unpacked(folder): folder for folder in outermost}
        if len(shown) < len(outermost):  # As for `a` and `a.zip`.
            shown = {folder: folder for folder in outermost}
        depth = 1
        while len(labels := {"/".join(a.split("/")[-depth:]).strip("/"): shown[a] for a in shown}) < len(outermost):
            depth += 1
        return cls(labels)

    def hold(self, location: str) -> bool:
        return any(names.is_within(location, root) for root in self.by_label.values())

    def relative(self, location: str) -> str:
        label, root = max(
            (entry for entry in (*self.by_label.items(), *self.mounts.items()) if names.is_within(location, entry[1])),
            key=lambda entry: len(entry[1]),
        )
        return names.join(label, names.relative_to(location, root))

    def locate(self, path: str) -> str:
        if not self.by_label:
            raise UsageError(f"{path}: a step lost the image of this row. Keep the example's `image` and `stamp`.")
        if self.mounts and (mount := next(filter(self.mounts.__contains__, names.ancestors(path)), None)):
            return names.join(self.mounts[mount], names.relative_to(path, mount))
        label = self._label_of(path)
        return names.join(self.by_label[label], names.relative_to(path, label))

    def inside(self, path: str) -> str:
        """The path below its root, without the root's own name."""
        return names.relative_to(path, self._label_of(path))

    def _label_of(self, path: str) -> str:
        if "" in self.by_label:
            return ""
        return max((label for label in self.by_label if names.is_within(path, label)), key=len)


def is_reached(inner: str, outer: str, skip: Callable[[str], bool]) -> bool:
    """Whether a walk of the outer folder comes to the inner one."""
    between = names.ancestors(names.relative_to(inner, outer))[:-1]
    return names.is_within(inner, outer) and not any(skip(f"{outer}/{part}") for part in between)
