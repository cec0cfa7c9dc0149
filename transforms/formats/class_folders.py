"""Classification with a folder a class, with or without split folders."""

import dataclasses
import posixpath
from collections.abc import Iterator

from shardsmith.labels.kind import LabelForm
from shardsmith.labels.kinds import KINDS
from transforms.config.settings import FormatSettings
from transforms.formats.folder_copies import Copies, find_copies
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.formats.tables import class_lists
from transforms.listing.exports import exports_in
from transforms.listing.listing import Listing
from transforms.model import names
from transforms.model.captions import Caption
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    images = {folder: files for folder, files in listing.own_images().items() if listing.roots.inside(folder)}
    if labels := _of_exports(listing, list(images), settings.multi_label):
        classes = {folder: name for folder, (name, _) in labels.items()}
        return Discovery({folder: images[folder] for folder in labels}, labels, classes=classes)
    labels = _in_split_folders(list(images)) or _without_split_folders(list(images))
    if all(names.split_called(name) for name, _ in labels.values()):
        return Discovery({})
    found = {name for name, _ in labels.values()}
    if not settings.format:
        labels = _only_classes(labels)
    classes = {folder: name for folder, (name, _) in labels.items()}
    distinct = set(classes.values())
    doubtful = {
        name for name in distinct if len(distinct) == 1 or names.is_plain_folder_name(name) or names.is_part_name(name)
    }
    labelled = sum(len(images[folder]) for folder in labels)
    has_no_classes = all(map(names.is_plain_folder_name, distinct)) or (
        len(distinct) == 1 < len(found) and 2 * labelled < sum(map(len, images.values()))
    )
    refusal = (
        f"{' and '.join(map(repr, sorted(found)[:4]))} would be the {'classes' if len(found) > 1 else 'class'} of the "
        "images. Sort them into a folder for each class, or add a table of file names and classes. "
        "If the folders are the classes, pass --format folders"
    )
    return Discovery(
        {folder: images[folder] for folder in labels},
        labels,
        classes=classes,
        doubtful=frozenset(folder for folder, name in classes.items() if name in doubtful or has_no_classes),
        refusal=refusal if has_no_classes and not settings.format else "",
    )


def _of_exports(listing: Listing, folders: list[str], multi_label: bool) -> dict[str, tuple[str, str]]:
    """The class and the split of each folder, if all lie in exports, where they are always `SPLIT/CLASS`."""
    kinds = [name for name, kind in KINDS.items() if kind.label_form is LabelForm.CLASSES]
    tops = {top for top, summary in exports_in(listing).items() if summary.get("kind") in kinds}
    labels = {}
    for folder in folders if tops else ():
        if (top := next((top for top in names.ancestors(folder) if top in tops), None)) is None:
            return {}
        split, name, *_ = *names.relative_to(folder, top).split("/"), ""
        if name or (split and multi_label):
            labels[folder] = name, split
    return labels


def _only_classes(labels: dict[str, tuple[str, str]]) -> dict[str, tuple[str, str]]:
    """Leaves out the folders whose names are no classes, such as `images`. A folder inside one may be a class."""
    splits = {names.split_called(name) for name, _ in labels.values()} - {""}
    kept = {}
    for folder, (name, split) in labels.items():
        parts = folder.split("/")
        below = parts[parts.index(name) :]
        name = next((part for part in below if not names.is_plain_folder_name(part, strictly=True)), "")
        # `train` may be the vehicle and `test` a class, but not both, and `test/test` is an archive's own folder.
        is_split = (called := names.split_called(name)) and (len(splits) > 1 or called == split != "train")
        if name and not is_split:
            kept[folder] = name, split
    return kept


def _in_split_folders(folders: list[str]) -> dict[str, tuple[str, str]]:
    """The class and the split of `train/cat`, or of `cat/train`. Images in a bare `test` have no class."""
    labels = {}
    for folder in folders:
        parts = [part for part in folder.split("/") if part.lower() != "images"]
        if (at := next((at for at, part in enumerate(parts[:-1]) if names.split_called(part)), None)) is not None:
            labels[folder] = parts[at + 1], names.split_called(parts[at])
    if not labels and all("/" in folder and names.split_called(names.name_of(folder)) for folder in folders):
        labels = {folder: (folder.split("/")[-2], names.split_called(names.name_of(folder))) for folder in folders}
        return labels if len({name for name, _ in labels.values()}) > 1 else {}
    return labels


def _without_split_folders(folders: list[str]) -> dict[str, tuple[str, str]]:
    """The class of each folder: the name of its first part below the folder that holds them all."""
    top = posixpath.commonpath(folders or [""])
    if len(folders) == 1:
        top = names.folder_of(top)
    classes = {folder: names.relative_to(folder, top).partition("/")[0] for folder in folders if folder != top}
    # Here a folder called train is a class, such as the vehicle.
    return {folder: (name, "train" if names.split_called(name) else "") for folder, name in classes.items()}


def _with_copies(found: Discovery, listing: Listing, settings: FormatSettings) -> Discovery:
    if not settings.multi_label:
        return found
    copies = find_copies(listing, found.files, found.details)
    return dataclasses.replace(
        found, details=found.details | {folder: (*found.details[folder], own) for folder, own in copies.items()}
    )


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    name, split, *more = file.details
    copies: Copies = more[0] if more else Copies({}, {})
    role = file.role._replace(named_split=names.as_split(split)) if split else file.role
    image = names.name_of(file.path)
    if written := copies.written.get(image):
        note = Finding(Code.MERGED_COPY, file.path, f"is a copy of {written}")
        yield Annotation(file.path, role, image, file.own_name, None, findings=(note,))
        return
    classes = copies.classes.get(image, [name])
    if file.settings.multi_label:
        classes = [part for whole in classes for part in class_lists.names_in(whole, by_spaces=False) or [whole]]
    yield from (Annotation(file.path, role, image, file.own_name, Caption(file.path, 0, text)) for text in classes)


FORMAT = Format(
    "folders",
    "folder names",
    (),
    _discover,
    _read,
    one_file_an_image=True,
    reads_paths=True,
    adds_to_tables=True,
    settle=_with_copies,
)
