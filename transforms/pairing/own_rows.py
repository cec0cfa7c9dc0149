"""Matches for the rows of the user's own PCollection. The rows of one name are about one image."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from transforms.model.entries import Annotation, FolderRole, ImageFile
from transforms.model.findings import Code, Finding
from transforms.pairing.matching import Match


def match_rows(annotations: Iterable[Annotation]) -> Iterator[Match]:
    """A match for each image. All rows of a name must come in one call, in any order."""
    by_name = defaultdict(list)
    for annotation in annotations:
        by_name[annotation.image].append(annotation)
    for name, rows in by_name.items():
        by_image: defaultdict[bytes | None, list[Annotation]] = defaultdict(list)
        for row in rows:
            by_image[row.embedded and row.embedded.digest].append(row)
        if (images := len(by_image.keys() - {None})) > 1:
            finding = Finding(Code.MALFORMED_ROW, name, f"is the name of {images:,} different images")
            yield from (Match(None, same, findings=[finding]) for same in by_image.values())
        elif None in by_image:  # Its row has the reject.
            yield Match(None, rows)
        else:
            yield _match(name, rows)


def _match(name: str, rows: list[Annotation]) -> Match:
    rows.sort(key=_label_digest)
    role = FolderRole(given_splits=tuple(sorted({split for row in rows for split in row.role.given_splits})))
    assert rows[0].embedded is not None
    match = Match(ImageFile(name, role, file=rows[0].embedded.file, name=name))
    seen = set()
    for row in (row for row in rows if row.label is not None or row.findings):
        # A repeated label is no conflict. Repeated boxes go on, to be counted and reported as a file's are.
        is_repeat = _label_digest(row) in seen and not row.boxes_found
        seen.add(_label_digest(row))
        match.annotations.append(row._replace(label=None) if is_repeat else row)
    if (with_boxes := sum(bool(row.boxes_found) for row in rows)) > 1:
        match.findings.append(Finding(Code.MERGED_ANNOTATIONS, name, f"has boxes in {with_boxes:,} rows"))
    return match


def _label_digest(row: Annotation) -> bytes:
    return row.embedded.label_digest if row.embedded else b""
