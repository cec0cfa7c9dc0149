"""Detection: one function from a listing to a frozen description of the source. No step guesses later."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence

from shardsmith.text import counted
from transforms.config.option_text import flag_name
from transforms.config.settings import DEFAULT_CLASS_NAME, FormatSettings
from transforms.discovery.annotations import Choice, choose_annotations
from transforms.discovery.arguments import Argument, Listed
from transforms.discovery.label_pictures import label_pictures
from transforms.discovery.label_search import LabelSearch
from transforms.formats.format import Reading
from transforms.formats.records.record import RecordFile, datasets_in
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList
from transforms.model import names
from transforms.model.entries import FolderRole
from transforms.model.findings import Code, Finding
from transforms.model.source import FileGroup, Source

# Any other file might be an image under an odd name.
_NO_IMAGE_EXTENSIONS = {"xml", "txt", "json", "csv", "tsv", "yaml", "yml", "md", "py", "mp4", "avi", "mov", "npy"}


def detect(
    arguments: Sequence[Argument], listed: Listed, search: LabelSearch, settings: FormatSettings
) -> tuple[Source, list[FileGroup], list[Choice]]:
    listing, image_tops = listed.listing, listed.image_tops
    no_photographs = {} if search.labels_are_pictures else label_pictures(listing, image_tops)
    photographs = listing.without_images(no_photographs)
    choices = [choose_annotations(argument, photographs, search, settings) for argument in arguments]
    for choice in choices:
        listing = listing.without_images(choice.discovery.masks)
    if search.labels_are_pictures and not any(choice.discovery.masks for choice in choices):
        no_photographs = label_pictures(listing, image_tops)  # The labels are shapes, beside pictures of them.
    if not settings.has_image_folders:
        listing = listing.without_images(_beside_records(listing, choices))
    parallel_folders = {names.without_roles(folder) for folder in listing.images}
    annotations = _distinct(
        [group for choice in choices for group in _annotation_groups(choice, choices, parallel_folders)]
    )
    annotated = {names.without_roles(group.folder) for group in annotations}
    roles = {folder: _image_role(folder, listing, choices, annotated, bool(image_tops)) for folder in listing.images}
    # Among all pictures, so that setting masks aside renames no image.
    in_use = [folder for folder, role in roles.items() if role.is_negative or role.has_images]
    if {group.folder for group in annotations}.issuperset(in_use or listing.images):
        in_use += (folder for choice in choices for folder in choice.discovery.may_hold_images)
    image_folder = posixpath.commonpath(image_tops or in_use or list(listing.images) or [""])
    faults: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for path, fault in listing.unopenable.items():
        faults[names.folder_of(path)][names.name_of(path)] = fault
    images = [
        FileGroup("images", folder, files, roles[folder], faults=faults.get(folder, {}))
        for folder, files in listing.without_images(no_photographs).images.items()
    ]
    lists = [
        FileGroup("list", names.folder_of(entry.path), [names.name_of(entry.path)], details=entry)
        for entry in dict.fromkeys(entry for choice in choices for entry in choice.lists)
    ]
    image_count = sum(len(group.files) for group in images)
    has_loose_images = image_count or not all(choice.format.holds_images for choice in choices)
    notes = [note for choice in choices for note in choice.notes]
    notes += (Finding(Code.UNUSED_OPTION, "", f"--ignore {text} matches no file") for text in listed.ignored.unused)
    has_parquet = any(dataset.table for dataset in datasets_in(annotations).values())
    if not has_parquet and not any(reading.format.interpret for choice in choices for reading in choice.readings):
        defaults: dict[str, object] = {"box_format": None}
        if not any(choice.format.column_roles for choice in choices):
            defaults["class_name"] = DEFAULT_CLASS_NAME
        given = (name for name, default in defaults.items() if getattr(settings, name) != default)
        notes += (
            Finding(Code.UNUSED_OPTION, "", f"{flag_name(name)} is for tables, and none is read") for name in given
        )
    source = Source(
        roots=listing.roots,
        image_folder=image_folder,
        image_count=image_count + sum(group.images_inside for group in annotations),
        fallback_split="" if _is_divided(annotations, images) else "train",
        description=(
            *(part for choice in choices for part in _describe(choice)),
            *([_describe_images(image_count, image_folder)] if has_loose_images else []),
        ),
        notes=tuple(dict.fromkeys(notes)),
    )
    return source, [*annotations, *lists, *images, *_unknown_groups(listing, image_tops, images, annotated)], choices


def _beside_records(listing: Listing, choices: list[Choice]) -> dict[str, NameList]:
    """The images that only a source of records reaches. Nothing labels them, so they count as unread files."""
    tops = [choice.top for choice in choices if not choice.format.holds_images]
    own = [choice.top for choice in choices if choice.format.holds_images]
    return {
        folder: files
        for folder, files in listing.images.items()
        if not tops
        or (any(names.is_within(folder, t) for t in own) and not any(names.is_within(folder, t) for t in tops))
    }


def _is_divided(annotations: list[FileGroup], images: list[FileGroup]) -> bool:
    # The splits of records say nothing of the loose images that are added to them.
    annotations = [group for group in annotations if not group.images_inside]
    if all(group.role.has_images for group in annotations):
        # Copies that were sorted into folders for another tool divide nothing.
        images = [group for group in images if group.role.has_images]
    splits = {group.role.named_split for group in (*annotations, *images)}
    # A lone `train` folder may be a class, as it is in VOC. With a second split beside it, it is a split.
    return "train" in splits and bool(splits & {"val", "test"})


def _annotation_groups(choice: Choice, choices: list[Choice], parallel_folders: set[str]) -> Iterator[FileGroup]:
    for file_format, discovery, is_fallback in choice.readings:
        for folder, files in discovery.files.items():
            # A source's own name says nothing, unless it stands beside others: `data/train data/val`.
            below = names.relative_to(folder, names.folder_of(choice.top) if len(choices) > 1 else choice.top)
            role = FolderRole(
                given_splits=(choice.argument.split,) if choice.argument.split else (),
                named_split=names.as_split(names.split_in_folders(below)),
                list_scope=_list_scope(folder if names.is_within(folder, choice.top) else choice.top, choice),
                has_images=names.without_roles(folder) in parallel_folders,
            )
            if file_format.one_file_an_image:
                yield FileGroup("annotations", folder, files, role, file_format.name, discovery.details.get(folder))
                continue
            for name in files:
                own = role._replace(named_split=names.as_split(names.table_split(names.join(below, name))))
                details = discovery.details_of(names.join(folder, name))
                contents = discovery.contents.get(names.join(folder, name), (0, 0))
                yield FileGroup(
                    "annotations", folder, [name], own, file_format.name, details, is_fallback, {}, *contents
                )


def _distinct(groups: list[FileGroup]) -> list[FileGroup]:
    """A file that two sources reach is read once, for the splits of both."""
    merged: dict[tuple[str, str, int], FileGroup] = {}
    for group in groups:
        key = (group.folder, group.files[0], len(group.files))
        earlier = merged.get(key, group)
        splits = tuple(sorted({*earlier.role.given_splits, *group.role.given_splits}))
        merged[key] = earlier._replace(role=earlier.role._replace(given_splits=splits))
    return list(merged.values())


def _image_role(
    folder: str, listing: Listing, choices: list[Choice], annotated: set[str], is_given: bool
) -> FolderRole:
    owners = [choice for choice in choices if names.is_within(folder, choice.top)]
    is_outside = not owners
    owners = owners or choices
    owner = max(owners, key=lambda choice: len(choice.top))
    is_near = names.without_roles(folder) in annotated
    declared = {
        split for choice in owners for top in names.ancestors(folder) for split in choice.declared_folders.get(top, ())
    }
    # Pictures in a README or a results folder are no negatives.
    belongs = is_near or is_given or bool(declared) or "images" in names.relative_to(folder, owner.top).split("/")
    given = {choice.argument.split for choice in owners if len(choice.top) == len(owner.top)}
    below = folder if len(choices) > 1 else listing.roots.inside(folder)
    return FolderRole(
        given_splits=(owner.argument.split,) if len(given) == 1 and owner.argument.split else (),
        declared_splits=tuple(sorted(declared)),
        named_split=names.as_split(names.split_in_folders(below)),
        list_scope=_list_scope(next(iter(owner.discovery.files)) if is_outside else folder, owner),
        has_images=is_near,
        is_negative=owner.format.unlabelled_are_negatives and belongs,
    )


def _unknown_groups(
    listing: Listing, image_tops: list[str], images: list[FileGroup], annotated: set[str]
) -> Iterator[FileGroup]:
    roles = {group.folder: group.role for group in images}
    for folder, by_extension in listing.files.items():
        is_near = names.without_roles(folder) in annotated or names.is_image_folder_name(names.name_of(folder))
        if any(names.is_within(folder, top) for top in image_tops) if image_tops else is_near or folder in roles:
            endings = set(by_extension) - names.IMAGE_EXTENSIONS - _NO_IMAGE_EXTENSIONS
            for ending in sorted(endings):
                yield FileGroup("unknown", folder, by_extension[ending], roles.get(folder, FolderRole()))


def _list_scope(folder: str, choice: Choice) -> str | None:
    if declared := choice.declared_splits:
        # A `test` folder is that split, also where data.yaml forgets it or has a stale path for it.
        named = names.as_split(names.split_in_folders(names.relative_to(folder, choice.top)))
        return None if named and named not in declared else choice.top
    return next((above for above in names.ancestors(folder) if above in choice.list_scopes), None)


def _describe(choice: Choice) -> list[str]:
    first, *others = (_describe_reading(reading, choice) for reading in choice.readings)
    has_lists = choice.lists and not choice.format.reads_paths
    return [f"{first}, with {counted(len(choice.lists), 'split list')}" if has_lists else first, *others]


def _describe_reading(reading: Reading, choice: Choice) -> str:
    file_format, discovery, _ = reading
    if file_format.reads_paths:
        return f"labels in the {file_format.title} of {choice.argument.as_given}"
    records = (found for found in discovery.details.values() if isinstance(found, RecordFile))
    title = " or ".join(sorted({file.dataset.container.title for file in records})) or file_format.title
    if not choice.argument.is_folder:
        return f"{title} from {choice.argument.as_given}"
    where = posixpath.commonpath(list(discovery.files))
    if names.is_within(where, choice.top):
        where = names.join(choice.argument.as_given.rstrip("/"), names.relative_to(where, choice.top))
    return f"{counted(discovery.count, title + ' file')} in {where}"


def _describe_images(count: int, folder: str) -> str:
    return counted(count, "image") + (f" in {folder}" if folder else "")
