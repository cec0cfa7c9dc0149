"""Which images the chosen annotations leave without a label, and what another table says of those.

The launcher asks this only when a file is left over. It goes by names alone, and errs towards "labelled".
"""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from shardsmith import storage
from shardsmith.labels.label_map import read_label_map
from transforms.config.settings import FormatSettings
from transforms.formats.format import Format, Reading, UnreadableFile, listed_file
from transforms.formats.table import Certainty, Interpretation, Sample
from transforms.formats.tables.sampling import TABLE_EXTENSIONS, sample_table
from transforms.listing.listing import Listing
from transforms.listing.mentions import MARKUP_EXTENSIONS, ImageNames, keys_in_own_name, mentions_by_block
from transforms.listing.name_lists import NameList, NameSet
from transforms.model import names

_TABLES_SAMPLED = 8


class OtherTable(NamedTuple):
    """A table that names unlabelled images."""

    sample: Sample
    # Both None where it holds no labels.
    format: Format | None = None
    interpretation: Interpretation | None = None


class Coverage:
    """Tells which images the chosen annotations label, without reading more of them than it must."""

    def __init__(
        self, readings: Sequence[Reading], listing: Listing, formats: Sequence[Format], settings: FormatSettings
    ) -> None:
        self._readings, self._listing, self._settings = readings, listing, settings
        self._formats = [entry for entry in formats if entry.interpret]
        self._may_have_tags = self._reads_tags = False

    def learn_from_tags(self) -> bool:
        """Reads the annotations that are named for no image, as a tag may name one. False if that changes nothing.

        It can cost a request for each image, so it is for a run that would otherwise stop.
        """
        if self._reads_tags or not self._may_have_tags:
            return False
        self._reads_tags = True
        del self.unlabelled_files, self.unlabelled
        return True

    @cached_property
    def unlabelled_files(self) -> dict[str, NameList]:
        images = self._listing.images
        by_path = {folder for entry in self._readings if entry.format.reads_paths for folder in entry.discovery.files}
        keys = NameSet(key for entry in self._readings if not entry.format.reads_paths for key in self._keys(entry))
        splits = {split for entry in self._readings if not entry.format.reads_paths for split in _splits(entry)}

        def unlabelled(folder: str, files: NameList) -> NameList:
            # `val/1.jpg` is not labelled by a table for train, which has a `1.jpg` of its own.
            split = names.as_split(names.split_in_folders(folder))
            others = self._repeated if split and not splits & {split, ""} else ()
            return files.where(lambda name: (key := names.pairing_key(name)) not in keys or key in others)

        left = {folder: files for folder, files in images.items() if folder not in by_path}
        return {
            folder: found for folder, files in left.items() if (found := unlabelled(folder, files) if keys else files)
        }

    @cached_property
    def unlabelled(self) -> ImageNames:
        left = self.unlabelled_files

        def labelled(folder: str, files: NameList) -> Iterator[str]:
            unlabelled = NameSet(left.get(folder, ()))
            return (names.pairing_key(name) for name in files if name not in unlabelled)

        others = itertools.chain.from_iterable(itertools.starmap(labelled, self._listing.images.items()))
        return ImageNames(left, NameSet(others if self._readings and left else ()))

    @cached_property
    def classes(self) -> frozenset[str]:
        """The names that the folders, the label map and the tables in use give."""
        found = {name for entry in self._readings for name in entry.discovery.classes.values()}
        for table in self._tables_in_use:
            found |= table.interpretation.classes if table.interpretation else set()
        if self._settings.label_map:
            found |= {entry.name for entry in read_label_map(self._settings.label_map, None)}
        return frozenset(found)

    def other_table(self, path: str) -> OtherTable | None:
        if names.extension(path) not in (*TABLE_EXTENSIONS, *(("",) if self._settings.format else ())):
            return None
        if not self.unlabelled or not (table := self._table(path, self.unlabelled, self.classes)):
            return None
        sample, _, found = table
        header = {title for title in sample.layout.header if title}
        # A competition's test table has the columns of its training table, but for the label.
        if not found or (header and any(header < set(used.sample.layout.header) for used in self._tables_in_use)):
            return OtherTable(sample)
        names_others = any(names.pairing_key(row[sample.name_column]) in self.unlabelled.others for row in sample.rows)
        describes_all = header and names_others and found.certainty is Certainty.LIKELY
        if describes_all or names.holds_predictions(path):
            found = found._replace(certainty=min(found.certainty, Certainty.POSSIBLE))
        return table._replace(interpretation=found)

    def _table(self, path: str, images: ImageNames, classes: frozenset[str]) -> OtherTable | None:
        if not (sample := sample_table(listed_file(self._listing, path, self._settings), images)):
            return None
        for entry in self._formats:
            if entry.interpret and (found := entry.interpret(sample, self._settings, classes)):
                return OtherTable(sample, entry, found)
        return OtherTable(sample)

    @cached_property
    def _tables_in_use(self) -> list[OtherTable]:
        paths = [
            path
            for entry in self._readings
            if entry.format.interpret
            for path in itertools.islice(entry.discovery.paths(), _TABLES_SAMPLED)
        ]
        images = ImageNames(self._listing.images if paths else {})
        return [table for path in paths if (table := self._table(path, images, frozenset()))]

    @cached_property
    def _repeated(self) -> NameSet:
        keys = (names.pairing_key(name) for files in self._listing.images.values() for name in files)
        return NameSet(keys, only_repeated=True)

    def _keys(self, reading: Reading) -> Iterator[str]:
        """Those of the images that the annotations may name."""
        listing, known = self._listing, self._listing.image_keys
        for path in reading.discovery.paths():
            if reading.format.one_file_an_image:
                if (key := names.own_key(path)) in known:
                    yield key
                    continue
                file = listed_file(listing, path, self._settings, reading.discovery.details_of(path))
                yield from known.among({*keys_in_own_name(path), names.pairing_key(reading.format.image_of(file))})
                self._may_have_tags |= names.extension(path) in MARKUP_EXTENSIONS
                if not self._reads_tags or names.extension(path) not in MARKUP_EXTENSIONS:
                    continue
            elif reading.format.in_reserve:  # A tool may write a URL, or a name of its own, for the image.
                file = listed_file(listing, path, self._settings, reading.discovery.details_of(path))
                with contextlib.suppress(UnreadableFile, storage.DamagedFile):
                    yield from map(names.pairing_key, reading.format.images_in(file))
                    continue
            with contextlib.suppress(storage.DamagedFile):  # Its reader reports it.
                for _, mentions in mentions_by_block(listing.roots.locate(path), self._settings.text_encoding):
                    yield from mentions.among(known)


def _splits(reading: Reading) -> set[str]:
    if reading.format.one_file_an_image:
        return {names.as_split(names.split_in_folders(folder)) for folder in reading.discovery.files}
    return {names.as_split(names.table_split(path)) for path in reading.discovery.paths()}
