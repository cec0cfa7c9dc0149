"""Masks from all over a source, for the launcher to learn how they store their labels."""

import bisect
import contextlib
import itertools
from collections.abc import Iterator, Sequence

from shardsmith import storage
from shardsmith.images.decoding import open_any_image
from transforms.formats.records import masks
from transforms.formats.records.record import PictureLabel, RecordFile, SourceDataset, datasets_in
from transforms.formats.records.sampling import first_records, some_files
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.source import FileGroup

_MOST_SAMPLED = 128


def sample_masks(groups: Sequence[FileGroup], listing: Listing, largest: int) -> Iterator[tuple[str, bytes]]:
    """The path and the bytes of each, read only when asked for. Files and records take turns."""
    of_records = [group for group in groups if isinstance(group.details, RecordFile)]
    paths = _spread([group for group in groups if not isinstance(group.details, RecordFile)])
    files = ((path, storage.peek(listing.roots.locate(path), largest)) for path in paths)
    in_turn = itertools.zip_longest(files, *(_in_records(group, listing) for group in some_files(of_records)))
    return itertools.islice(filter(None, itertools.chain.from_iterable(in_turn)), _MOST_SAMPLED)


def with_own_classes(groups: Sequence[FileGroup], listing: Listing) -> dict[str, SourceDataset]:
    """The datasets of records whose masks hold the ids of classes that they state. Colours need a palette instead."""
    a_file_of = {group.details.dataset.folder: group for group in groups if isinstance(group.details, RecordFile)}
    return {
        folder: dataset
        for folder, dataset in datasets_in(groups).items()
        if dataset.kind or (dataset.classes and not _has_colours(a_file_of[folder], listing))
    }


def _has_colours(group: FileGroup, listing: Listing) -> bool:
    for _, data in _in_records(group, listing):
        with contextlib.suppress(OSError, ValueError):  # The writer rejects it.
            return len(open_any_image(data).getbands()) >= 3
    return False


def _spread(groups: Sequence[FileGroup]) -> list[str]:
    """Paths at even steps through the groups, in such an order that the first few are far apart too."""
    ends = list(itertools.accumulate(len(group.files) for group in groups))
    count = min(_MOST_SAMPLED, ends[-1] if ends else 0)
    paths = []
    for step in sorted(range(count), key=lambda step: f"{step:016b}"[::-1]):
        at = bisect.bisect(ends, position := step * ends[-1] // count)
        paths.append(names.join(groups[at].folder, groups[at].files[position - ends[at]]))
    return paths


def _in_records(group: FileGroup, listing: Listing) -> Iterator[tuple[str, bytes]]:
    path = names.join(group.folder, group.files[0])
    for record, _ in first_records(listing.ref(path), path, group.details.dataset):
        if isinstance(label := masks.READER.read(record), PictureLabel):
            yield record.path, label.data
