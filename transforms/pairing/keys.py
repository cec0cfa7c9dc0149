"""Under which name each entry looks for its image.

Most entries have one name. An annotation whose tag and file name differ has two, and tries its own first:
copied XML keeps a stale tag.
"""

from collections import defaultdict

from transforms.elements import Annotation, Entries, ImageFile, ListRow
from transforms.pairing.candidates import Candidates, is_near
from transforms.sources.names import pairing_key


def annotation_key(annotation: Annotation) -> str:
    is_by_tag = annotation.follows_tag or not annotation.own_name
    return pairing_key(annotation.image if is_by_tag else annotation.own_name)


def has_two_names(annotation: Annotation) -> bool:
    image, own_name = annotation.image, annotation.own_name
    return bool(image and own_name) and pairing_key(image) != pairing_key(own_name)


def is_settled(entries: Entries) -> bool:
    return not any(map(has_two_names, entries.annotations)) and not any(row.first_word for row in entries.rows)


def images_by_key(images: list[ImageFile]) -> dict[str, list[ImageFile]]:
    by_key = defaultdict(list)
    for image in images:
        by_key[pairing_key(image.path)].append(image)
    return by_key


def settle_names(entries: Entries, image_folder: str) -> Entries:
    """Given all entries of some keys, leaves each with the one name that it is to be paired under."""
    candidates = {key: Candidates(images, image_folder) for key, images in images_by_key(entries.images).items()}
    settled = Entries(images=entries.images, ledger=entries.ledger)
    tags: defaultdict[str, list[Annotation]] = defaultdict(list)
    for annotation in entries.annotations:
        if has_two_names(annotation):
            key = annotation_key(annotation)
            own = candidates[key].for_annotation(annotation) if key in candidates else ()
            if own and (is_near(annotation, own[0]) or not annotation.place.has_images):
                settled.overruled.append(annotation._replace(label=None, findings=()))
                annotation = annotation._replace(image="")
            else:
                annotation = annotation._replace(follows_tag=True)
                tags[key].append(annotation)
        settled.annotations.append(annotation)
    for row in entries.rows:
        settled.rows += _settle_row(row, pairing_key(row.image) in candidates, tags)
    return settled


def _settle_row(row: ListRow, has_image: bool, tags: dict[str, list[Annotation]]) -> list[ListRow]:
    # VOC's lists name annotations, so a row follows its annotation to an image of another name.
    followed = [entry for entry in tags.get(pairing_key(row.image), ()) if entry.place.list_scope == row.scope]
    if followed:
        return [row._replace(image=annotation.image) for annotation in followed]
    return [row._replace(image=row.first_word) if row.first_word and not has_image else row]
