"""Makes a shard's rows of the catalogue while its records are encoded."""

import hashlib

from shardsmith.dataset.catalog import Row, image_of_tile, source_id_in
from transforms.images.checking import CheckedImage
from transforms.kinds.kind import Encoded, Kind
from transforms.model.images import StoredImage


def source_sha256(picture: CheckedImage, stored: StoredImage) -> str:
    """The hash of an image's file, which is known already where the file is stored as it is."""
    return stored.sha256 if stored.data is picture.data else hashlib.sha256(picture.data).hexdigest()


def row_of(encoded: Encoded, source: str, kind: Kind) -> Row:
    """The row of a record. `source` is the hash of its image's file."""
    features, stored = encoded.features, encoded.image
    filename = features["image/filename"][0].decode()
    image = image_of_tile(filename) if kind.images.tiles else filename
    (width, height), (classes, objects, digest) = stored.size, kind.summarise(encoded)
    return Row(filename, stored.sha256, width, height, classes, objects, digest, source_id_in(features), image, source)
