"""The two cases in which a file that nobody read stops the run: its labels would be replaced by nonsense, or lost."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NoReturn

from shardsmith.errors import UsageError
from shardsmith.text import printable
from transforms.config.settings import FormatSettings
from transforms.discovery.coverage import Coverage
from transforms.discovery.label_search import LabelSearch
from transforms.formats.format import Format
from transforms.formats.table import Certainty
from transforms.formats.tables.sampling import TABLE_EXTENSIONS
from transforms.listing.file_types import SPREADSHEETS, possible_labels
from transforms.listing.ignoring import ignore_flag
from transforms.listing.listing import Listing, sample_of
from transforms.listing.mentions import (
    MARKUP_EXTENSIONS,
    ImageNames,
    Mentions,
    has_image_extension,
    is_small_number,
    keys_in_own_name,
    mentions_by_block,
)
from transforms.model import names

Files = Mapping[str, Mapping[str, Sequence[str]]]

_TEXT_EXTENSIONS = {*TABLE_EXTENSIONS, *MARKUP_EXTENSIONS, "yaml", "yml", "gt", "box"}
_FEW_FILES = 200
# KITTI has rows of numbers for each image in these, which are about the cameras and the car.
_SENSOR_FOLDERS = ("calib", "planes", "oxts")
_HOW_TO_READ = "Write a table with a file name and its label on each row"
_LIST_WORDS = re.compile(r"(?:images?|files?|names?|file_?names?|paths?|ids?)?")


def refuse_senseless_labels(
    listing: Listing, coverage: Coverage, fallback: Format, search: LabelSearch, settings: FormatSettings
) -> None:
    """For a source whose paths give no sound labels: raises if any file could label its images."""
    images = coverage.unlabelled
    cure = f"pass --format {fallback.name} to take the labels from the {fallback.title}"
    for folder, files in possible_labels(listing, _with_unopenable(listing, listing.files)):
        ending, first = names.extension(files[0]), names.join(folder, files[0])
        if ending in SPREADSHEETS:
            _stop(first, f"is a spreadsheet, which may label the images. Save it as CSV, or {cure}")
        if own := _named_for_images(folder, files, images):
            is_text = search.own_text_cure and ending == "txt" and names.own_key(own[0]) in images.keys
            reading = search.own_text_cure if is_text else _HOW_TO_READ
            _stop(names.join(folder, own[0]), f"is named for an image, and may label it. {reading}, or {cure}")
        for path in (names.join(folder, name) for name in sample_of(files) if ending in _TEXT_EXTENSIONS):
            if path in listing.unopenable:
                _stop(path, f"{listing.unopenable[path]}, and may label the images. Fetch it, or {cure}")
            if not coverage.other_table(path) and _has_more_than_names(listing, path, images, settings):
                _stop(path, f"seems to label the images, but its form is not understood. {_HOW_TO_READ}, or {cure}")


def refuse_lost_labels(
    listing: Listing,
    unread: Files,
    coverage: Coverage,
    search: LabelSearch,
    settings: FormatSettings,
    cure_of: Callable[[str], str],
) -> None:
    """Raises if one of the `unread` files holds labels for images that have none. `cure_of` says how to read one."""
    for folder, files in possible_labels(listing, _with_unopenable(listing, unread)):
        if names.extension(files[0]) not in _TEXT_EXTENSIONS or names.holds_predictions(folder):
            continue
        if names.name_of(folder) in _SENSOR_FOLDERS:
            continue
        for path in (names.join(folder, name) for name in files if listing.unopenable):
            if path in listing.unopenable and names.split_in_file_name(names.name_of(path)):
                flag = ignore_flag(folder, [names.name_of(path)])
                _stop(path, f"{listing.unopenable[path]}, so its split would be lost. Fetch it, or pass {flag}")
        if not (images := coverage.unlabelled):
            continue
        own = _named_for_images(folder, files, images, at_least=1)
        # A folder with a file for each image is not read through.
        for name in dict.fromkeys([*sample_of(own), *(files if len(files) <= _FEW_FILES else sample_of(files))]):
            path = names.join(folder, name)
            if names.holds_predictions(path):
                continue
            seen = _labels_held(listing, path, name in own, coverage, search, settings)
            if seen and coverage.learn_from_tags():
                refuse_lost_labels(listing, unread, coverage, search, settings, cure_of)
                return
            if seen:
                flag = ignore_flag(folder, files if name in own else [name])
                _stop(path, f"{seen}. {cure_of(path)}. To go on without it, pass {flag}")


def _labels_held(
    listing: Listing, path: str, is_own: bool, coverage: Coverage, search: LabelSearch, settings: FormatSettings
) -> str:
    if path in listing.unopenable:
        return f"{listing.unopenable[path]}, so its image would go unlabelled" if is_own else ""
    anywhere, in_rows = re.compile(search.in_any_text, re.IGNORECASE), re.compile(search.in_rows)
    table = coverage.other_table(path)
    if table and table.interpretation and table.interpretation.certainty >= Certainty.LIKELY:
        example = table.sample.named_rows[0][table.sample.name_column]
        seen = f"holds labels for images that would go unlabelled, such as {example!r}"
        if not table.interpretation.details:
            return f"{seen}. It {table.interpretation.remark}"
        are_new = table.interpretation.classes and table.interpretation.classes.isdisjoint(coverage.classes)
        return f"{seen}, in classes that the other images do not have" if are_new else seen
    if table and search.labels_whole_images:
        return ""
    is_plain = names.extension(path) not in MARKUP_EXTENSIONS and not (table and any(table.sample.layout.header))
    if is_own and names.extension(path) in ("csv", "tsv"):  # `loss.csv` may lie beside its plot, `loss.png`.
        is_plain = is_plain and bool(in_rows.search(listing.peek(path).partition("\n")[0]))
    named: list[str] = []
    has_labels = False
    for block, mentions in mentions_by_block(listing.roots.locate(path), settings.text_encoding):
        if search.other_task and search.other_task in block:
            return ""
        has_rows = is_plain and (is_own or search.rows_are_telling) and in_rows.search(block)
        has_labels = has_labels or bool(has_rows or anywhere.search(block))
        named = named or _named_in(mentions, path, coverage.unlabelled)
        if has_labels and (named or is_own):
            return "holds labels for an image that would go unlabelled" + "".join(f", {key!r}" for key in named[:1])
    return ""


def _named_for_images(folder: str, files: Sequence[str], images: ImageNames, at_least: int = 3) -> list[str]:
    """The files whose own names contain an image's. One alone among many images may do so by chance."""
    path = names.join(folder, files[0])
    exact = [name for name in files if images.is_named(names.own_key(name), path)]
    if exact and (at_least == 1 or len(exact) >= min(at_least, len(images) / 2)):
        return exact
    found = [name for name in files if images.among(keys_in_own_name(name), path)]
    return found if len(found) >= min(3, len(images) / 2) else []


def _named_in(mentions: Mentions, path: str, images: ImageNames) -> list[str]:
    if named := images.among(mentions.with_extension, path):
        return sorted(named)
    # In prose or among numbers, a name with no extension proves nothing.
    quoted = images.among(mentions.bare, path) if names.extension(path) in MARKUP_EXTENSIONS else []
    telling = sorted(key for key in quoted if not is_small_number(key))
    return telling if len(telling) >= min(3, len(images) / 2 + 0.1) else []


def _has_more_than_names(listing: Listing, path: str, images: ImageNames, settings: FormatSettings) -> bool:
    for block, mentions in mentions_by_block(listing.roots.locate(path), settings.text_encoding):
        if _named_in(mentions, path, images):
            return not _is_bare_list(block, path, images)
    return False


def _is_bare_list(text: str, path: str, images: ImageNames) -> bool:
    if names.extension(path) not in MARKUP_EXTENSIONS:
        first, *others = [line.strip(" \t-,;:\"'") for line in text.splitlines() if not line.startswith("#")] or [""]
        entries: Iterable[str] = others if first.isidentifier() else [first, *others]  # It may have a title.
    elif '"file_name"' in text and '"images"' in text and '"annotations"' not in text:
        return True  # COCO's image info.
    else:
        entries = (part.strip() for parts in re.findall(r'"([^"]*)"|>([^<]*)<', text) for part in parts)
    return all(
        (has_image_extension(entry) and not re.search(r"[\t,;]", entry))
        or names.pairing_key(entry) in images.keys
        or names.split_called(entry)
        or _LIST_WORDS.fullmatch(entry.lower())
        for entry in entries
    )


def _with_unopenable(listing: Listing, files: Files) -> Files:
    broken: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for folder, _, name in (path.rpartition("/") for path in listing.unopenable):
        broken[folder, names.extension(name)].append(name)
    found = {folder: dict(by_extension) for folder, by_extension in files.items()}
    for (folder, ending), more in broken.items():
        if folder in found:
            found[folder][ending] = sorted({*found[folder].get(ending, ()), *more})
    return found


def _stop(path: str, seen: str) -> NoReturn:
    raise UsageError(printable(f"{path}: {seen}."))
