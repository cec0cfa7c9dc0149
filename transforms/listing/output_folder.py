"""An output folder inside the source: its dataset is no input, and it must hide none."""

import dataclasses
import os
import re
from collections.abc import Callable, Collection, Iterable

from shardsmith import layout, storage
from shardsmith.dataset.manifest import read_manifest, side_file_names
from shardsmith.errors import DataError, UsageError
from shardsmith.text import counted, printable
from transforms.listing.listing import Listing, list_files, paths_of
from transforms.model import names
from transforms.model.roots import Roots

_SMALLEST_IMAGE = 16
# A shard, its index, or its part of the catalogue.
_OF_A_SHARD = re.compile(r"\w+[-@]\d{5}-of-\d{5}\.(tfrecord(\.gz|\.tfindex)?|rows)")


def spellings_of(output: str, folders: Iterable[str]) -> set[str]:
    """The output's location, also as each of `folders` reaches it where a link lies on the way to either."""
    if not output or storage.is_url(output):
        return {output} - {""}
    real = _real(output)
    pairs = ((folder, _real(folder)) for folder in folders if not storage.is_url(folder))
    return {output} | {names.join(own, names.relative_to(real, to)) for own, to in pairs if names.is_within(real, to)}


def without_dataset(listing: Listing, outputs: Collection[str]) -> Listing:
    """Takes our own dataset out of an output folder that is listed, as it is a source itself."""
    for output in outputs:
        if output in listing.roots.by_label.values():
            top = listing.roots.relative(output)
            is_ours = storage.exists(f"{output}/{layout.WORK_FOLDER}") or storage.exists(f"{output}/{layout.MANIFEST}")
            paths = listing.within(top).paths("tfrecord", "gz", "tfindex", layout.CATALOG_EXTENSION)
            written = [path for path in paths if _OF_A_SHARD.fullmatch(names.name_of(path))]
            if is_ours and (own := _dataset_files(output, has_shards=bool(written))):
                written += (names.join(top, name) for name in own)
                listing = listing.without_files(written)
    return listing


def hidden_by_output(roots: Roots, outputs: Collection[str], skip: Callable[[str], bool]) -> Listing:
    """The files that would be listed if the output folder were not passed over."""
    listed = roots.by_label.values()
    for output in sorted(outputs):
        above = [root for root in listed if names.is_within(output, root) and root != output]
        if not above or output in listed or not storage.is_folder(output):
            continue
        root = max(above, key=len)
        if not any(skip(f"{root}/{part}") for part in names.ancestors(names.relative_to(output, root))[:-1]):
            own = Roots({roots.relative(output): output})
            found = without_dataset(list_files(own, lambda location: skip(location) or location in listed), [output])
            return dataclasses.replace(found, roots=roots)
    return Listing(roots, {}, {})


def refuse_hidden_images(hidden: Listing, output: str) -> None:
    paths = paths_of(hidden.images)
    if first := next(
        (path for path in paths if path in hidden.unopenable or is_data_image(hidden.roots.locate(path))), None
    ):
        raise UsageError(
            f"{output}: lies in the source and holds {counted(1 + sum(1 for _ in paths), 'image')}, such as "
            f"{printable(first)}. An output folder is not read, so they would be lost. Choose another --output."
        )


def is_data_image(location: str) -> bool:
    """Whether a picture is more than a preview of the dataset, or a few bytes of litter."""
    from shardsmith.viewing.previewing import is_preview  # The viewers take long to import.

    return storage.file_version(location).size >= _SMALLEST_IMAGE and not is_preview(location)


def _dataset_files(output: str, has_shards: bool) -> list[str]:
    try:
        return [layout.MANIFEST, *read_manifest(output).files()]
    except DataError:  # With shards there, a run was killed while it published.
        return [layout.MANIFEST, *side_file_names()] if has_shards else []


def _real(path: str) -> str:
    return os.path.realpath(path).replace(os.sep, "/")
