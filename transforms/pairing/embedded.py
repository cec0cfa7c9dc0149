"""Matches for annotations that hold their own image, as records do. Only their names can collide."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator

from transforms.model import names
from transforms.model.entries import Annotation, EmbeddedImage, ImageFile
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.pairing.matching import Match


def match_embedded(
    annotations: Iterable[Annotation], taken: Collection[str], fallback_split: str, ledger: Ledger, *, splits_anew: bool
) -> Iterator[Match]:
    """A match for each record of some keys. `taken` has the names of the loose images that are written."""
    by_name = defaultdict(list)
    for annotation in annotations:
        by_name[annotation.image].append(annotation)
    for name, namesakes in by_name.items():
        if len(namesakes) == 1 and name not in taken:
            yield _match(namesakes[0], name)
            continue
        namesakes = _once_for_all_splits(sorted(namesakes, key=lambda entry: entry.path), fallback_split, ledger)
        images: defaultdict[str, set[bytes]] = defaultdict(set)
        for annotation in namesakes:
            for split in ("",) if splits_anew else _splits(annotation, fallback_split):
                images[split].add(_image(annotation).digest)
        collides = name in taken or any(len(digests) > 1 for digests in images.values())
        matches = _renamed(namesakes) if collides else [_match(annotation, name) for annotation in namesakes]
        _note_repeats(matches, fallback_split, splits_anew)
        yield from matches


def _match(annotation: Annotation, name: str) -> Match:
    path = f"{annotation.path}/{names.name_of(annotation.image)}"
    image = ImageFile(path, annotation.role, file=_image(annotation).file, name=name)
    is_unlabelled = annotation.label is None and not annotation.findings
    return Match(image, [] if is_unlabelled else [annotation])


def _once_for_all_splits(namesakes: list[Annotation], fallback_split: str, ledger: Ledger) -> list[Annotation]:
    """Makes one example of equal records in different splits, as an image that two lists name is one."""
    kept: dict[tuple[bytes, bytes, int], Annotation] = {}
    repeats: Counter[tuple[bytes, bytes, tuple[str, ...]]] = Counter()
    for annotation in namesakes:
        splits = _splits(annotation, fallback_split)
        content = _image(annotation).digest, _image(annotation).label_digest
        repeats[*content, splits] += 1
        key = *content, repeats[*content, splits]
        if earlier := kept.get(key):
            both = tuple(sorted({*splits, *_splits(earlier, fallback_split)}))
            kept[key] = earlier._replace(role=earlier.role._replace(given_splits=both))
            ledger.count("found", boxes=-annotation.boxes_found)
        else:
            kept[key] = annotation
    return list(kept.values())


def _renamed(namesakes: list[Annotation]) -> list[Match]:
    """Puts each file's folder before the name, or where that tells the images not apart, the start of a hash."""
    folders = {(names.folder_of(entry.path), _image(entry).digest) for entry in namesakes}
    are_telling = len(dict(folders)) == len(folders) and all(folder for folder, _ in folders)
    matches = []
    for annotation in namesakes:
        prefix = names.folder_of(annotation.path) if are_telling else _image(annotation).digest[:6].hex()
        matches.append(match := _match(annotation, name := f"{prefix}/{annotation.image}"))
        seen = f"is called {annotation.image!r}, as another image is, and becomes {name!r}"
        match.findings.append(Finding(Code.RENAMED_IMAGE, annotation.path, seen))
    return matches


def _note_repeats(matches: list[Match], fallback_split: str, splits_anew: bool) -> None:
    """Notes each image that stands in one split again. The writers find those that several splits share."""
    first: dict[tuple[bytes, tuple[str, ...]], Annotation] = {}
    for match in matches:
        for annotation in match.annotations:
            key = _image(annotation).digest, () if splits_anew else _splits(annotation, fallback_split)
            if (earlier := first.setdefault(key, annotation)) is not annotation:
                labels = "the same" if _image(earlier).label_digest == _image(annotation).label_digest else "other"
                seen = f"has the image of {earlier.path} again, with {labels} labels"
                match.findings.append(Finding(Code.REPEATED_IMAGE, annotation.path, seen))


def _splits(annotation: Annotation, fallback_split: str) -> tuple[str, ...]:
    return annotation.role.given_splits or (annotation.role.named_split or fallback_split,)


def _image(annotation: Annotation) -> EmbeddedImage:
    assert annotation.embedded is not None
    return annotation.embedded
