"""Gives each image its annotations and its rows in split lists."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from transforms.model import names
from transforms.model.entries import Annotation, Entries, ImageFile, ListRow
from transforms.model.findings import Code, Finding
from transforms.pairing.candidates import Candidates, is_near, written_folder
from transforms.pairing.keys import annotation_key, images_by_key

NAMES_SHOWN = 4


@dataclass(slots=True)
class Match:
    """An image with the annotations and the list rows that name it."""

    # None for annotations whose image is missing.
    image: ImageFile | None
    annotations: list[Annotation] = field(default_factory=list)
    rows: list[ListRow] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    # An annotation may have meant this image, so it cannot pass for a negative.
    is_contested: bool = False


def match_entries(entries: Entries, image_folder: str) -> Iterator[Match]:
    """Joins images with their annotations and list rows.

    `entries` has everything of some keys. Findings that concern no image go to its ledger.
    """
    images = images_by_key(entries.images)
    annotations: defaultdict[str, list[Annotation]] = defaultdict(list)
    for annotation in entries.annotations:
        annotations[annotation_key(annotation)].append(annotation)
    rows: defaultdict[str, list[ListRow]] = defaultdict(list)
    for row in entries.rows:
        rows[names.pairing_key(row.image)].append(row)
    entries.ledger.findings += (
        _overruled(entry, names.pairing_key(entry.image) in images) for entry in entries.overruled
    )
    for key in {**images, **annotations, **rows}:
        matches = _match_annotations(images.get(key, []), annotations.get(key, []), image_folder)
        if key in rows:
            entries.ledger.findings += _match_rows(matches, rows[key], image_folder)
        yield from matches


def match_alone(image: ImageFile, annotations: list[Annotation], rows: list[ListRow]) -> Iterator[Match]:
    """The match of an image that all these annotations fit. None for a file that is no image, as none names it."""
    for match in _match_annotations([image], annotations, ""):
        match.rows = rows
        yield match


def _overruled(annotation: Annotation, tag_has_image: bool) -> Finding:
    if tag_has_image:
        return Finding(Code.STALE_FILENAME, annotation.path, f"names {annotation.image!r}, which is another image")
    return Finding(Code.UNMATCHED_FILENAME, annotation.path, f"names {annotation.image!r}, which is no file")


def _match_annotations(images: list[ImageFile], annotations: list[Annotation], image_folder: str) -> list[Match]:
    if len(images) == len(annotations) == 1:  # As for nearly every image.
        match = Match(images[0], annotations)
        match.findings += _naming_notes(match)
        return [match]
    matches = {image.path: Match(image) for image in images}
    candidates = Candidates(images, image_folder)
    unmatched: list[Annotation] = []
    ties: list[tuple[Annotation, Sequence[ImageFile]]] = []
    if len(annotations) > 1:
        annotations.sort(key=lambda entry: (entry.path, entry.line, entry.object_order, entry.position))
    for annotation in annotations:
        best = candidates.for_annotation(annotation)
        if len(best) == 1:
            matches[best[0].path].annotations.append(annotation)
        elif best:
            ties.append((annotation, best))
        else:
            unmatched.append(annotation)
    for match in matches.values():
        if len(match.annotations) > 1:
            unmatched += _remove_those_of_other_images(match)
        match.findings += _naming_notes(match)
    lost = [*_settle_ties(ties, matches), *_missing(unmatched)] if ties or unmatched else []
    return [match for match in matches.values() if match.annotations or (match.image and match.image.is_certain)] + lost


def fits(annotation: Annotation, image: ImageFile) -> bool:
    """Whether nothing says that the annotation means another image of this name."""
    is_other_file = names.extension(annotation.image) in names.IMAGE_EXTENSIONS - {names.extension(image.path)}
    return is_near(annotation, image) and not (is_other_file and not annotation.own_name)


def _remove_those_of_other_images(match: Match) -> list[Annotation]:
    """Where `a/1.jpg` is missing, the boxes of `a/1.xml` must not join those of `b/1.xml` on `b/1.jpg`."""
    image = match.image
    assert image is not None

    def has_own_images(annotation: Annotation) -> bool:
        in_other_split = bool(annotation.role.named_split and image.role.named_split)
        names_folder = not annotation.own_name and bool(written_folder(annotation.image))
        return annotation.role.has_images or in_other_split or names_folder

    if not any(fits(entry, image) for entry in match.annotations):
        return []
    of_other_images = [entry for entry in match.annotations if not fits(entry, image) and has_own_images(entry)]
    match.annotations = [entry for entry in match.annotations if fits(entry, image) or not has_own_images(entry)]
    return of_other_images


def _naming_notes(match: Match) -> Iterator[Finding]:
    assert match.image is not None
    path = match.image.path
    name = names.name_of(path)
    for annotation in match.annotations:
        if annotation.image and names.name_of(annotation.image) != name:
            seen = f"names {annotation.image!r}, and the nearest match is {path}"
            yield Finding(Code.INEXACT_FILENAME, annotation.path, seen, annotation.line)
            break
    if len(match.annotations) == 1:
        return
    if len(files := list({entry.path: entry for entry in match.annotations if entry.own_name}.values())) > 1:
        yield Finding(Code.MERGED_ANNOTATIONS, path, f"is annotated by {_some(files, len(files))}")


def _settle_ties(ties: list[tuple[Annotation, Sequence[ImageFile]]], matches: dict[str, Match]) -> Iterator[Match]:
    rejected: dict[tuple[str, str], Match] = {}
    free_by_tie: dict[int, list[Match]] = {}
    sizes: dict[int, int] = {}
    for annotation, tied in ties:
        if (match := rejected.get(_identity(annotation))) is None:
            # One of the tied images is the rejected one, unless each has an annotation of its own.
            if (free := free_by_tie.get(id(tied))) is None:
                free = [matches[image.path] for image in reversed(tied) if not matches[image.path].annotations]
                free_by_tie[id(tied)], sizes[id(tied)] = free, sum(image.counts_for for image in tied)
                for other in free:
                    other.is_contested = True
            while free and free[-1].annotations:
                free.pop()
            match = rejected[_identity(annotation)] = free[-1] if free else Match(None)
            seen = f"could belong to {_some(tied, sizes[id(tied)])}"
            match.findings.append(Finding(Code.AMBIGUOUS_IMAGE, annotation.path, seen, annotation.line))
        match.annotations.append(annotation)
    return (match for match in rejected.values() if match.image is None)


def _missing(annotations: list[Annotation]) -> Iterator[Match]:
    by_image: defaultdict[tuple[str, str], list[Annotation]] = defaultdict(list)
    for annotation in annotations:
        by_image[_identity(annotation)].append(annotation)
    for same_image in by_image.values():
        first = same_image[0]
        seen = f"its image {first.image or first.own_name!r} was not found"
        is_explained = any(finding.code is Code.MALFORMED_ANNOTATION for finding in first.findings)
        findings = [] if is_explained else [Finding(Code.MISSING_IMAGE, first.path, seen, first.line)]
        yield Match(None, same_image, findings=findings)


def _identity(annotation: Annotation) -> tuple[str, str]:
    """Equal for annotations that mean the same image."""
    return names.folder_of(annotation.path), annotation.image or annotation.own_name


def _match_rows(matches: list[Match], rows: list[ListRow], image_folder: str) -> Iterator[Finding]:
    in_scope: defaultdict[str | None, dict[ImageFile, Match]] = defaultdict(dict)
    for match in matches:
        if match.image:
            for role in [entry.role for entry in match.annotations] or [match.image.role]:
                in_scope[role.list_scope][match.image] = match
    candidates = {scope: Candidates(list(by_image), image_folder) for scope, by_image in in_scope.items()}
    settled: set[tuple[int, str]] = set()
    for row in rows:
        if row.scope in candidates:
            images = candidates[row.scope].for_row(row)
            # One row puts all images of a tie in its split, and more such rows add nothing.
            if len(images) == 1 or (id(images), row.split) not in settled:
                settled.add((id(images), row.split))
                for image in images:
                    in_scope[row.scope][image].rows.append(row)
        else:
            yield Finding(Code.UNMATCHED_LIST_ENTRY, row.path, f"lists {row.image!r}, which is no image", row.line)


def _some(files: Sequence[ImageFile | Annotation], count: int) -> str:
    more = f" and {count - NAMES_SHOWN:,} more" if count > NAMES_SHOWN else ""
    return ", ".join(file.path for file in files[:NAMES_SHOWN]) + more
