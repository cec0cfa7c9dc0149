"""Divides the listed files into the chunks that workers read, and sums the source up for the job."""

from collections.abc import Iterator, Sequence

from shardsmith import storage
from transforms.discovery.arguments import Argument
from transforms.listing.listing import Listing
from transforms.listing.name_lists import in_blocks
from transforms.listing.versions import SourceVersions
from transforms.model.source import FileGroup, Source

_FILES_A_CHUNK = 2_000
_BYTES_LIKE_A_FILE = 50_000
_IMAGES_SAMPLED = 32


def files_a_chunk(growth: float) -> int:
    return round(_FILES_A_CHUNK * growth)


def chunked(groups: Sequence[FileGroup], listing: Listing, growth: float = 1) -> Iterator[list[FileGroup]]:
    """The groups, cut and gathered into pieces of about equal work."""
    chunk: list[FileGroup] = []
    weight, most = 0, files_a_chunk(growth)
    for group in groups:
        known, location = listing.listed_refs, listing.roots.locate(group.folder)
        for files in in_blocks(group.files, most):
            refs = known.for_chunk(group.folder, files, location) if known.covers(group.folder) else []
            chunk.append(group._replace(files=files, refs=refs))
            weight += len(files) + max(group.images_inside, group.bytes_inside // _BYTES_LIKE_A_FILE)
            if weight >= most:
                yield chunk
                chunk, weight = [], 0
    yield chunk


def estimated_bytes(listing: Listing, source: Source, groups: Sequence[FileGroup]) -> int:
    """The size of all images, from a sample."""
    step = max(1, source.image_count // _IMAGES_SAMPLED)
    sizes, seen = [], 0
    for group in (group for group in groups if group.use == "images"):
        sample = (name for name in group.files[-seen % step :: step] if name not in group.faults)
        for ref in listing.refs(group.folder, sample):
            sizes.append((ref.version or storage.file_version(ref.location)).size)
        seen += len(group.files)
    return sum(sizes) * seen // max(1, len(sizes)) + sum(group.bytes_inside for group in groups)


def source_digest(versions: SourceVersions, arguments: Sequence[Argument]) -> str:
    """A text that changes with the name or the version of any file of the source."""
    # A file that is named is read even where the listing passes over it as hidden.
    named = [tuple(storage.file_version(argument.location)) for argument in arguments if not argument.is_folder]
    return f"{versions.digest} {named}"
