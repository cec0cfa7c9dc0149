"""The places where files can lie, besides a disk. A new one is a module and a line here."""

from typing import NamedTuple

from shardsmith.storage import tar_members, zip_members
from shardsmith.storage.members import ArchiveFormat


class ObjectStore(NamedTuple):
    """A kind of bucket. Its library takes long to import and may be missing, so its `Client` is only named."""

    client: str
    # The package's extra that brings the library.
    extra: str


# By the scheme of their URLs.
OBJECT_STORES = {
    "s3": ObjectStore("shardsmith.storage.s3:S3Client", "aws"),
    "gs": ObjectStore("shardsmith.storage.gcs:GcsClient", "gcp"),
}

ARCHIVE_FORMATS: tuple[ArchiveFormat, ...] = (
    zip_members.FORMAT,
    tar_members.FORMAT,
)
