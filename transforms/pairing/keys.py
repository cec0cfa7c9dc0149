"""Under which name each entry looks for its image.

Most entries have one name. An annotation whose tag and file name differ has two, and tries its own first:
copied XML keeps a stale tag.
"""

from collections import defaultdict
from collections.abc import Iterable

from transforms.model.entries import Annotation, Entries, ImageFile, ListRow
from transforms.model.names import pairing_key
from transforms.pairing.candidates import Candidates, is_near


def annotation_key(annotation: Annotation) -> str:
    is_by_tag = annotation.follows_tag or not annotation.own_name
    return pairing_key(annotation.image if is_by_tag else annotation.own_name)


def has_two_names(annotation: Annotation) -> bool:
    image, own_name = annotation.image, annotation.own_name
    return bool(image and own_name) and pairing_key(image) != pairing_key(own_name)


def is_settled(annotations: Iterable[Annotation], rows: Iterable[ListRow]) -> bool:
    return not any(map(has_two_names, annotations)) and not any(row.first_word for row in rows)


def named_keys(entries: Entries) -> set[str]:
    """Every key under which any of the entries may be paired. Entries that share none do not affect each other."""
    named = [image.path for image in entries.images]
    named += (name for annotation in entries.annotations for name in (annotation.image, annotation.own_name))
    named += (name for row in entries.rows for name in (row.image, row.first_word))
    # An annotation with no name at all is paired under the empty key.
    return {*map(pairing_key, filter(None, named)), *("" for a in entries.annotations if not (a.image or a.own_name))}


def images_by_key(images: list[ImageFile]) -> dict[str, list[ImageFile]]:
    by_key = defaultdict(list)
    for image in images:
        by_key[pairing_key(image.path)].append(image)
    return by_key


def settle_names(entries: Entries, image_folder: str) -> Entries:
    """Given all entries of some keys, leaves each with the one name that it is to be paired under."""
    candidates = {key: Candidates(images, image_folder) for key, images in images_by_key(entries.images).items()}
    settled = Entries(images=entries.images, overruled=entries.overruled, ledger=entries.ledger)
    tags: defaultdict[tuple[str, str | None], list[str]] = defaultdict(list)
    for annotation in entries.annotations:
        if has_two_names(annotation):
            key = annotation_key(annotation)
            own = candidates[key].for_annotation(annotation) if key in candidates else ()
            if own and (is_near(annotation, own[0]) or not annotation.role.has_images):
                settled.overruled.append(annotation._replace(label=None, findings=()))
                annotation = annotation._replace(image="")
            else:
                annotation = annotation._replace(follows_tag=True)
                tags[key, annotation.role.list_scope].append(annotation.image)
        settled.annotations.append(annotation)
    followed: set[tuple[str, str, str]] = set()
    for row in sorted(entries.rows):  # The first that follows is the one that a finding names.
        key = pairing_key(row.image)
        # VOC's lists name annotations, so a row follows its annotation to an image of another name.
        if images := tags.get((key, row.scope)):
            # One row puts all of them in its split, and more such rows add nothing.
            if len(images) == 1 or (key, row.scope, row.split) not in followed:
                followed.add((key, row.scope, row.split))
                settled.rows += (row._replace(image=image) for image in images)
        else:
            settled.rows.append(row._replace(image=row.first_word) if row.first_word and key not in candidates else row)
    return settled
