"""The copy of its image that a LabelMe file holds in `imageData`, for where the image's file is absent."""

import base64
import hashlib
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from shardsmith.images.png import PNG_SIGNATURE
from transforms.formats.format import AnnotationFile, UnreadableFile
from transforms.formats.records.references import Picture, References
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList, NameSet
from transforms.model import names
from transforms.model.entries import Annotation, EmbeddedImage
from transforms.model.findings import Code, Finding


class AbsentImages(NamedTuple):
    """Which files of a folder have no image of their name."""

    # Their pairing keys. None for all of them.
    keys: frozenset[str] | None
    # Those of the images that no file is named after, one of which `imagePath` may name.
    unclaimed: frozenset[str]


def absent_images(listing: Listing, files: Mapping[str, NameList]) -> dict[str, AbsentImages]:
    """For the folders that lack some. A namesake that lies with another folder's files is theirs."""
    homes = set(map(names.without_roles, files))
    images: defaultdict[str | None, list[NameList]] = defaultdict(list)
    for folder, own in listing.images.items():
        images[home if (home := names.without_roles(folder)) in homes else None].append(own)

    def keys_in(home: str | None) -> list[str]:
        return [names.pairing_key(name) for own in images[home] for name in own]

    far, found = NameSet(keys_in(None)), {}
    for folder, own in files.items():
        near = NameSet(keys_in(home := names.without_roles(folder)))
        if absent := frozenset(key for key in map(names.own_key, own) if key not in near and key not in far):
            unclaimed = frozenset(keys_in(home) or keys_in(None)).difference(map(names.own_key, own))
            found[folder] = AbsentImages(None if len(absent) == len(own) else absent, unclaimed)
    return found


def with_image(annotation: Annotation, file: AnnotationFile, image_data: object) -> Annotation:
    """The annotation, with the image from `imageData` if it has no other. Raises `UnreadableFile`."""
    absent: AbsentImages | None = file.details
    if not (image_data and absent and file.new_scratch_file) or names.pairing_key(annotation.image) in absent.unclaimed:
        return annotation
    if absent.keys is not None and names.own_key(file.path) not in absent.keys:
        return annotation
    try:
        # Some tools write a data URL.
        data = base64.b64decode("".join(str(image_data).rpartition(",")[2].split()), validate=True)
    except ValueError:
        raise UnreadableFile('has no image beside it, and its "imageData" is not base64') from None
    references = References(file.ref, file.new_scratch_file)
    references.add(Picture(data, None))
    name = names.name_of(annotation.image)
    if names.pairing_key(name) != names.own_key(file.path):
        name = file.own_name + (".png" if data.startswith(PNG_SIGNATURE) else ".jpg")
    note = Finding(Code.EMBEDDED_IMAGE, file.path, f"its image {annotation.image or name!r} was not found")
    embedded = EmbeddedImage(next(references.take()), hashlib.sha256(data).digest(), b"")
    return annotation._replace(image=name, embedded=embedded, findings=(*annotation.findings, note))
