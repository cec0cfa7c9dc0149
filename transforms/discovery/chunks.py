"""Divides the listed files into the chunks that workers read, and sums the source up for the job."""

from collections.abc import Iterator, Sequence

from shardsmith import storage
from shardsmith.storage import FileRef
from transforms.discovery.arguments import Argument
from transforms.listing.listing import Listing
from transforms.listing.name_lists import in_blocks
from transforms.model.source import FileGroup, Source

_FILES_A_CHUNK = 2_000
_BYTES_LIKE_A_FILE = 50_000
_IMAGES_SAMPLED = 32


def chunked(groups: Sequence[FileGroup], listing: Listing) -> Iterator[list[FileGroup]]:
    chunk: list[FileGroup] = []
    weight = 0
    for group in groups:
        for files in in_blocks(group.files, _FILES_A_CHUNK):
            folder = listing.roots.locate(group.folder)
            is_listed = storage.listed_stamp(files[0]) is not None
            refs = [FileRef(f"{folder}/{name}", storage.listed_stamp(name)) for name in files] if is_listed else []
            chunk.append(group._replace(files=list(map(str, files)), refs=refs))
            weight += len(files) + max(group.images_inside, group.bytes_inside // _BYTES_LIKE_A_FILE)
            if weight >= _FILES_A_CHUNK:
                yield chunk
                chunk, weight = [], 0
    yield chunk


def estimated_bytes(listing: Listing, source: Source, groups: Sequence[FileGroup]) -> int:
    step = max(1, source.image_count // _IMAGES_SAMPLED)
    sizes, seen = [], 0
    for group in (group for group in groups if group.use == "images"):
        for name in group.files[-seen % step :: step]:
            if name in group.faults:
                continue
            location = source.roots.locate(f"{group.folder}/{name}".lstrip("/"))
            sizes.append((storage.listed_stamp(name) or storage.file_version(location)).size)
        seen += len(group.files)
    return sum(sizes) * seen // max(1, len(sizes)) + sum(group.bytes_inside for group in groups)


def source_digest(listing: Listing, arguments: Sequence[Argument]) -> str:
    # A file that is named is read even where the listing passes over it as hidden.
    named = [tuple(storage.file_version(argument.location)) for argument in arguments if not argument.is_folder]
    return f"{listing.digest()} {named}"
