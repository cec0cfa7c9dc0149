"""Pairs within a slice of a common stem, with the very result that pairing all its images at once would give.

An annotation or a list row stays in its slice if its home has an image that no image elsewhere could beat. Any other is
a stray. It goes to the stem's own partition, and claims from every slice the images that it could affect.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from transforms.model import names
from transforms.model.entries import Annotation, Entries, ImageFile, ListRow
from transforms.pairing import candidates
from transforms.pairing.candidates import Candidates, Hint, Trait
from transforms.pairing.homes import Homes
from transforms.pairing.keys import annotation_key, has_two_names
from transforms.pairing.matching import NAMES_SHOWN, fits

# Beyond this, telling every slice costs more than sending all the stem's images.
_MOST_TRAITS = 20_000


class Pair(NamedTuple):
    """An image with the annotations and the list rows that can mean no other."""

    image: ImageFile
    annotations: list[Annotation]
    rows: list[ListRow]


@dataclass
class Claims:
    """What strays need to see."""

    # By stem, the traits that its strays look for. None where they need all its images.
    traits: dict[str, set[Trait] | None] = field(default_factory=dict)

    def add(self, key: str, traits: Iterable[Trait] | None) -> None:
        if (known := self.traits.setdefault(key, set())) is not None:
            known.update(traits or ())
            if traits is None or len(known) > _MOST_TRAITS:
                self.traits[key] = None

    def merge(self, other: "Claims") -> None:
        for key, traits in other.traits.items():
            self.add(key, traits)


class Slice:
    """Pairs the entries of some homes, of which it must have all. What it cannot pair is in `strays`."""

    def __init__(self, entries: Entries, homes: Homes, image_folder: str) -> None:
        self._homes, self._image_folder = homes, image_folder
        self.pairs = [Pair(image, [], []) for image in entries.images]
        self.strays, self.claims = Entries(), Claims()
        self._at_home: defaultdict[tuple[str, tuple[str, ...]], dict[str, Pair]] = defaultdict(dict)
        self._candidates: dict[tuple[str, tuple[str, ...]], Candidates] = {}
        for pair in self.pairs:
            key, home = names.pairing_key(pair.image.path), homes.of_folder(names.folder_of(pair.image.path))
            if self._at_home[key, home].setdefault(pair.image.path, pair) is not pair:  # Two files hold one image.
                self.claims.add(key, None)
        for annotation in entries.annotations:
            self._place_annotation(annotation)
        for row in entries.rows:
            self._place_row(row)

    def _place_annotation(self, annotation: Annotation) -> None:
        # With its own image at home, an annotation's tag is overruled.
        by_own_name = annotation._replace(image="") if (has_two := has_two_names(annotation)) else annotation
        where = annotation_key(annotation), self._homes.of_annotation(annotation)
        if not annotation.embedded and self._is_decided_at_home(candidates.annotation_hints(by_own_name), *where):
            best, *tied = self._candidates_at(where).for_annotation(by_own_name)
            if not tied and fits(by_own_name, best):
                self._at_home[where][best.path].annotations.append(by_own_name)
                if has_two:
                    self.strays.overruled.append(annotation._replace(label=None, findings=()))
                    self.claims.add(names.pairing_key(annotation.image), ())
                return
        self.strays.annotations.append(annotation)
        # It may take along the rows that name it, or change which lists cover an image.
        moves_rows = (has_two and annotation.role.list_scope is not None) or not self._homes.has_one_scope
        hints = [
            *candidates.annotation_hints(annotation),
            *(candidates.annotation_hints(by_own_name) if has_two else ()),
        ]
        traits = None if moves_rows or annotation.embedded else [trait for hint in hints for trait in hint]
        for key in {where[0], names.pairing_key(annotation.image)} if has_two else {where[0]}:
            self.claims.add(key, traits)

    def _place_row(self, row: ListRow) -> None:
        where = names.pairing_key(row.image), self._homes.of_row(row)
        pairs = self._at_home.get(where, {})
        roles = (role for pair in pairs.values() for role in [a.role for a in pair.annotations] or [pair.image.role])
        scopes = {role.list_scope for role in roles}
        if scopes == {row.scope} and self._is_decided_at_home(candidates.row_hints(row), *where):
            best, *tied = self._candidates_at(where).for_row(row)
            if not tied:
                pairs[best.path].rows.append(row)
                return
        self.strays.rows.append(row)
        # A row lists every image of its tie.
        self.claims.add(where[0], None)
        if row.first_word:
            self.claims.add(names.pairing_key(row.first_word), None)

    def _is_decided_at_home(self, hints: Iterable[Hint], key: str, home: tuple[str, ...]) -> bool:
        """Whether an image at home follows a hint, before any hint comes that an image elsewhere might follow."""
        images = [pair.image for pair in self._at_home.get((key, home), {}).values() if pair.image.is_certain]
        folders = [names.folder_of(image.path) for image in images]
        for hint in hints:
            if not all(self._homes.confines(trait, home) for trait in hint):
                break
            if any(
                trait in hint for folder in folders for trait in candidates.place_traits(folder, self._image_folder)
            ):
                return True
        return False

    def _candidates_at(self, where: tuple[str, tuple[str, ...]]) -> Candidates:
        if where not in self._candidates:
            images = [pair.image for pair in self._at_home[where].values()]
            self._candidates[where] = Candidates(images, self._image_folder)
        return self._candidates[where]


def hand_over(pairs: Iterable[Pair], claims: Claims, strays: Entries, image_folder: str) -> list[Pair]:
    """Adds to `strays` the pairs that some stray could affect. Gives the others, which are final.

    Images that have the same of the claimed traits can only tie. A tie changes no image that has an annotation, and its
    finding names only the first few. So those are handed over, and the last of them counts for the rest.
    """
    final, claimed = [], []
    alike: defaultdict[tuple[str, bool, frozenset[Trait]], list[Pair]] = defaultdict(list)
    for pair in pairs:
        if (key := names.pairing_key(pair.image.path)) not in claims.traits:
            final.append(pair)
        elif (traits := claims.traits[key]) is None or (traits and not pair.annotations):
            claimed.append(pair)
        else:
            own = frozenset(filter(traits.__contains__, candidates.traits_of(pair.image, image_folder)))
            alike[key, pair.image.is_certain, own].append(pair)
    for same in alike.values():
        same.sort(key=lambda pair: pair.image.path)
        *first, last = same[:NAMES_SHOWN]
        claimed += [*first, last._replace(image=last.image._replace(counts_for=len(same) - len(first)))]
        final += same[NAMES_SHOWN:]
    for pair in claimed:
        strays.images.append(pair.image)
        strays.annotations += pair.annotations
        strays.rows += pair.rows
    return final
