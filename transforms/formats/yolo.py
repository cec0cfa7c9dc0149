"""YOLO: one text file an image, with class names in Ultralytics' data.yaml or Darknet's obj.names."""

import re
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import yaml

from shardsmith.errors import DataError
from shardsmith.label_map import read_label_map
from shardsmith.text import canonical
from transforms.drawings import Box, Drawing
from transforms.elements import Annotation, Ledger, Place
from transforms.findings import Code, Finding
from transforms.formats import values
from transforms.formats.format import AnnotationFile, Discovery, Format, UnreadableFile
from transforms.formats.values import BadBox
from transforms.options import Options
from transforms.sources import names
from transforms.sources.listing import Listing
from transforms.sources.name_lists import NameList, Spool

_FIRST_ROW = re.compile(r"\s*\d+(\.0+(e\+0+)?)?([ \t]+[-+]?[\d.,]+(e[-+]?\d+)?){4}", re.IGNORECASE)
_NAME_LISTS = ("classes.txt", "labels.txt", "_darknet.labels")


class _Settings(NamedTuple):
    # Empty where no file names the classes.
    class_names: dict[int, str]
    has_keypoints: bool = False


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    descriptors = _descriptors(listing, descriptor)
    files = {}
    for folder, texts in listing.with_extension("txt").items():
        has_rows = listing.any_of(folder, texts, _FIRST_ROW.match)
        if (has_rows or descriptors) and (labels := _labels_among(listing, folder, texts, has_rows)):
            files[folder] = labels
    used = {folder: _nearest(folder, descriptors) for folder in files}
    described = {path: _describe(listing, options, path) for path in dict.fromkeys(used.values())}
    lists, folders = [], []
    text_paths = NameList(Spool(), listing.paths("txt"))
    for path, (_, fields) in described.items():
        for split, entries in ((key, fields.get(key) or fields.get(key + "id")) for key in ("train", "val", "test")):
            for entry in entries if isinstance(entries, list) else [entries] if entries else []:
                if (found := _resolve(str(entry), path, text_paths)) is not None:
                    lists.append((found, split))
                elif (found := _resolve(str(entry), path, _folders_above_images(listing))) is not None:
                    folders.append((found, split))
    unnamed = [folder for folder, path in used.items() if not described[path][0].class_names]
    return Discovery(
        files,
        {folder: described[path][0] for folder, path in used.items()},
        tuple(lists),
        tuple(folders),
        tuple(Finding(Code.UNNAMED_CLASSES, folder, "no file names the YOLO classes") for folder in unnamed[:1]),
    )


def _descriptors(listing: Listing, named: str) -> list[str]:
    """The files that name the classes, the most telling first."""
    if named and names.extension(named) != "data":
        return [named]
    datasets = [path for path in listing.paths("yaml", "yml") if re.search(r"\bnames[\"']?\s*:", listing.peek(path))]
    datasets.sort(key=lambda path: names.name_of(path) not in ("data.yaml", "dataset.yaml"))
    name_lists = [path for path in listing.paths("txt", "labels") if names.name_of(path) in _NAME_LISTS]
    return [*datasets, *sorted(listing.paths("names"), key=lambda path: "obj.names" not in path), *name_lists]


def _labels_among(listing: Listing, folder: str, texts: NameList, has_rows: bool) -> NameList:
    """Leaves out split lists, class names and READMEs."""
    return texts.where(
        lambda name: (
            names.pairing_key(names.without_extension(name)) in listing.image_keys
            or (has_rows and _FIRST_ROW.match(listing.peek(names.join(folder, name))))
        )
    )


def _nearest(folder: str, descriptors: list[str]) -> str:
    # labelImg leaves a classes.txt in each label folder, which a data.yaml further up overrules.
    datasets = [path for path in descriptors if names.extension(path) in ("yaml", "yml")]
    for paths in (datasets, descriptors):
        for above in names.ancestors(folder):
            if found := [path for path in paths if names.folder_of(path) == above]:
                return found[0]
    return descriptors[0] if descriptors else ""


def _describe(listing: Listing, options: Options, path: str) -> tuple[_Settings, dict[str, Any]]:
    if not path:
        classes = read_label_map(options.label_map) if options.label_map else ()
        return _Settings({entry.id - 1: entry.name for entry in classes}), {}
    try:
        lines = AnnotationFile(path, listing.roots.locate(path), Place(), options, None).read_text().splitlines()
        if names.extension(path) not in ("yaml", "yml"):
            return _Settings({index: canonical(line) for index, line in enumerate(lines) if line.strip()}), {}
        # BaseLoader keeps every value as text: a class may be called 007, no or null.
        fields = yaml.load("\n".join(lines), yaml.BaseLoader)
        listed = fields["names"]
        pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
        if isinstance(listed, str):
            raise TypeError
        return _Settings({int(index): canonical(name) for index, name in pairs}, "kpt_shape" in fields), fields
    except UnreadableFile as error:
        raise DataError(f"{path}: {error.seen}. {error.cure}") from None
    except yaml.YAMLError as error:
        raise DataError(f"{path}: is not valid YAML ({' '.join(str(error).split())}). Mend it.") from None
    except (TypeError, KeyError, ValueError, AttributeError):
        raise DataError(f"{path}: has no list of class names. Write them as names: [cat, dog].") from None


def _folders_above_images(listing: Listing) -> list[str]:
    return sorted({above for folder in listing.images for above in names.ancestors(folder)} - {""})


def _resolve(entry: str, descriptor: str, paths: Collection[str]) -> str | None:
    """The path that ends most like `entry`. Its start is often another machine's, or Roboflow's stray `../`."""
    parts = [part for part in re.split(r"[/\\]", entry) if part not in ("", ".", "..")]
    for start in range(len(parts)):
        tail = "/".join(parts[start:])
        if (own := names.join(names.folder_of(descriptor), tail)) in paths:
            return own
        if len(matches := [path for path in paths if f"/{path}".endswith(f"/{tail}")]) == 1:
            # A bare `images` must not turn a missing `test/images` into `train/images`.
            split = names.split_in_folders("/".join(parts[-2:]))
            return matches[0] if split in ("", names.split_in_folders(names.without_extension(matches[0]))) else None
    return None


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    settings: _Settings = file.settings or _Settings({})
    boxes, findings, boxes_found = [], [], 0
    for line, row in enumerate(file.read_text().splitlines(), 1):
        if not (cells := row.partition("#")[0].split()):
            continue
        boxes_found += 1
        cells = cells[:5] if settings.has_keypoints else cells
        try:
            index, box = _box(cells, line, settings)
        except BadBox as error:
            findings.append(error.finding(file.path, line))
            continue
        boxes.append(box)
        ledger.declared_classes.add((index + 1, box.name))
        if len(cells) > 5:
            findings.append(Finding(Code.POLYGON_BOX, file.path, f"{box.name!r} is a polygon", line))
    if len(ledger.declared_classes) < len(settings.class_names):
        ledger.declared_classes.update((index + 1, name) for index, name in settings.class_names.items())
    drawing = Drawing(file.path, 0, None, tuple(boxes), is_normalised=True)
    yield Annotation(file.path, file.place, "", file.own_name, drawing, boxes_found, tuple(findings))


def _box(cells: list[str], line: int, settings: _Settings) -> tuple[int, Box]:
    if len(cells) < 5 or len(cells) % 2 == 0:
        raise BadBox(f"the row has {len(cells)} values, not a class and then x, y, width and height")
    index, *numbers = (values.number(cell, "a value") for cell in cells)
    if not index.is_integer() or not 0 <= index < 1 << 30:
        raise BadBox(f"{cells[0]} is no class number")
    if settings.class_names and int(index) not in settings.class_names:
        raise BadBox(f"class {int(index)} has no name: the names run from 0 to {max(settings.class_names)}")
    name = values.class_name(settings.class_names.get(int(index), int(index)))
    if len(numbers) > 4:
        return int(index), Box(name, *values.bounds(numbers), line)
    x, y, width, height = numbers
    return int(index), Box(name, x - width / 2, y - height / 2, x + width / 2, y + height / 2, line)


FORMAT = Format(
    "yolo", "YOLO", ("txt",), _discover, _read, one_file_an_image=True, reads_ahead=True, unlabelled_are_negatives=True
)
