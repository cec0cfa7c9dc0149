"""YOLO: one text file an image, with class names in Ultralytics' data.yaml or Darknet's obj.names.

A row is a class and then, in shares of the image's size: a box's centre, width and height; or a polygon, which
`--include masks` keeps; or four corners, for `--include rotated`; or a box and points, for `--include keypoints`.
A polygon or corners that are not asked for give their bounding box.
"""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from shardsmith.errors import DataError
from shardsmith.labels.label_map import read_label_map
from shardsmith.statistics import Statistics
from transforms.config.settings import FormatSettings
from transforms.formats import unused_labels, values, yolo_files, yolo_pose, yolo_rows
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.formats.split_lists import find_lists
from transforms.formats.values import BadBox
from transforms.formats.yolo_classes import Descriptions
from transforms.formats.yolo_descriptors import Descriptor, DescriptorReader
from transforms.formats.yolo_pose import Pose
from transforms.formats.yolo_rows import Layout, Shape
from transforms.listing.listing import SAMPLE, Listing
from transforms.listing.name_lists import NameList
from transforms.model import names
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing


class _Details(NamedTuple):
    """What the reader needs to know of a folder of labels."""

    # Empty where no file names the classes.
    class_names: dict[int, str]
    # `nc`, where it stands alone.
    class_count: int
    layout: Layout
    # The image's stem, for each file whose own name differs from it.
    images: dict[str, str]
    pose: Pose = Pose()


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    if not listing.with_extension("txt"):
        return Discovery({})
    labels = yolo_files.LabelFiles(listing)
    descriptions = Descriptions(listing, DescriptorReader(listing, settings, _other_files(listing)), descriptor)
    notes: list[Finding] = []
    files = labels.without_strays(labels.by_folder(descriptions.exist), notes)
    described = {folder: descriptions.of(folder) for folder in files}
    given: dict[int, str] = {}
    if unnamed := [folder for folder, (_, classes) in described.items() if not (classes and classes.class_names)]:
        given = {entry.id - 1: entry.name for entry in read_label_map(settings.label_map)} if settings.label_map else {}
        cure = "The numbers serve as names. Add data.yaml or obj.names, or pass --label-map."
        notes += (
            [] if given else [Finding(Code.UNNAMED_CLASSES, unnamed[0], "no file names the YOLO classes", cure=cure)]
        )
    details = {}
    for folder, _ in listing.in_turn(files):
        dataset, classes = described[folder]
        pose = dataset.pose if dataset else None
        if dataset and pose and pose.fault and "keypoints" in settings.include:
            raise DataError(f"{dataset.path}: {pose.fault}.")
        layout = Layout(has_keypoints=True) if pose else _layout(listing, folder, files[folder])
        if layout.doubt:
            notes.append(Finding(Code.AMBIGUOUS_LABELS, folder or ".", layout.doubt))
        class_names = (classes and classes.class_names) or given
        class_count = dataset.class_count if dataset and not class_names else 0
        details[folder] = _Details(class_names, class_count, layout, labels.respelled(files[folder]), pose or Pose())
    datasets = list(dict.fromkeys(dataset for dataset, _ in described.values() if dataset))
    return Discovery(
        files,
        details,
        _declared_lists(listing, datasets, list(files)),
        tuple(folder for dataset in datasets for folder in dataset.folders),
        (*notes, *descriptions.findings()),
        side_files=tuple(descriptions.used),
    )


def _other_files(listing: Listing) -> Iterator[str]:
    """The files that may be split lists or lists of class names."""
    for path in listing.paths("txt", "list", "names", "labels"):
        if names.extension(path) != "txt" or not _is_surely_a_label(listing, path):
            yield path


def _is_surely_a_label(listing: Listing, path: str) -> bool:
    stem = names.without_extension(names.name_of(path))
    return names.pairing_key(stem) in listing.image_keys and stem.lower() not in ("train", "val", "valid", "test")


def _layout(listing: Listing, folder: str, files: NameList) -> Layout:
    """Tells what a folder's rows hold, from a sample of its files, and from more while that leaves a doubt."""
    # A start may end in the middle of a row.
    texts = (
        start if len(start) < 60_000 else start.rpartition("\n")[0]
        for _, start in yolo_files.starts(listing, folder, files)
    )
    rows = map(yolo_rows.numbers_in, texts)
    sample = list(itertools.islice(rows, SAMPLE))
    layout = yolo_rows.layout_of(sample)
    while layout.doubt and (more := list(itertools.islice(rows, SAMPLE))):
        layout = yolo_rows.layout_of([*sample, *more])
    return layout


def _declared_lists(listing: Listing, datasets: list[Descriptor], folders: list[str]) -> tuple[tuple[str, str], ...]:
    """The split lists that the dataset's YAML or .data files name, each with its split."""
    declared = [entry for dataset in datasets for entry in dataset.lists]
    if not declared or any(names.extension(dataset.path) != "data" for dataset in datasets):
        return tuple(declared)
    # Darknet has no key for a test set, so `valid` often points to test.txt. A list keeps the split of its name.
    found = {entry.path: entry.split for entry in find_lists(listing, folders, for_masks=False)}
    others = [(path, split) for path, split in declared if path not in found]
    if not others:
        return ()
    mentioned, taken = dict(declared), {split for _, split in others}
    return (*others, *((path, split) for path, split in found.items() if path in mentioned or split not in taken))


def _image_of(file: AnnotationFile) -> str:
    details: _Details | None = file.details
    return (details and details.images.get(names.name_of(file.path))) or file.own_name


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    details: _Details = file.details or _Details({}, 0, Layout(), {})
    layout, image, include = details.layout, _image_of(file), file.settings.include
    boxes, findings, boxes_found = [], [], 0
    if image != file.own_name:
        findings.append(Finding(Code.INEXACT_FILENAME, file.path, f"has the name of {image!r}, but for escapes"))
    for line, cells in yolo_rows.rows_in(file.read_text()):
        boxes_found += 1
        try:
            numbers = [values.number(cell, "a value") for cell in (cells[:5] if layout.has_keypoints else cells)]
            shape = yolo_rows.shape_of(numbers[1:], layout)
            index, name = _class(numbers[0], details)
            box = Box(name, *shape.corners, line)
            if layout.has_keypoints and len(cells) > 5:
                box = _with_keypoints(box, cells[5:], index, details.pose, include, ledger.counts)
        except BadBox as error:
            findings.append(error.finding(file.path, line))
            continue
        if shape.outline:
            box = _with_outline(box, shape, layout, include, ledger.counts)
            if not (box.outline or box.corners):
                findings.append(Finding(Code.POLYGON_BOX, file.path, f"{name!r} is a polygon", line))
        boxes.append(box)
        ledger.declared_classes.add((index + 1, name))
        if shape.extras:
            unused_labels.count_attributes(ledger.counts, dict.fromkeys(shape.extras, True))
    if len(ledger.declared_classes) < len(details.class_names):
        ledger.declared_classes.update((index + 1, name) for index, name in details.class_names.items())
    if len(ledger.declared_classes) < details.class_count:
        ledger.declared_classes.update((index + 1, str(index)) for index in range(details.class_count))
    drawing = Drawing(file.path, 0, None, tuple(boxes), is_normalised=True)
    yield Annotation(file.path, file.role, "", image, drawing, boxes_found, tuple(findings))


def _with_outline(box: Box, shape: Shape, layout: Layout, include: tuple[str, ...], counts: Statistics) -> Box:
    """Four points are both corners and a polygon, so either flag keeps them."""
    if "masks" in include:
        box = box._replace(outline=(shape.outline,))
    if "rotated" in include and yolo_rows.is_rotated_box(shape, layout):
        return box._replace(corners=values.pairs(shape.outline))
    are_corners = layout.has_corners and len(shape.outline) == 8 and not box.outline
    unused_labels.keeps(unused_labels.CORNERS if are_corners else unused_labels.MASKS, include, counts)
    return box


def _with_keypoints(
    box: Box, cells: list[str], index: int, pose: Pose, include: tuple[str, ...], counts: Statistics
) -> Box:
    if any(cell.strip("0.") for cell in cells):
        unused_labels.keeps(unused_labels.KEYPOINTS, include, counts)
    if "keypoints" not in include:
        return box
    return box._replace(keypoints=yolo_pose.keypoints(cells, pose, counts), skeleton=pose.skeleton(index, box.name))


def _class(number: float, details: _Details) -> tuple[int, str]:
    if not number.is_integer() or not 0 <= number < 1 << 30:
        raise BadBox(f"{number:g} is no class number")
    index = int(number)
    if details.class_names and index not in details.class_names:
        raise BadBox(f"class {index} has no name: the names run from 0 to {max(details.class_names)}")
    return index, values.class_name(details.class_names.get(index, index))


FORMAT = Format(
    "yolo",
    "YOLO",
    ("txt",),
    _discover,
    _read,
    one_file_an_image=True,
    reads_ahead=True,
    image_of=_image_of,
    unlabelled_are_negatives=True,
)
