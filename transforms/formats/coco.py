"""COCO JSON. A small file is read here, as a stream, and so is a large one that `coco_parts` finds a fault in."""

from collections.abc import Iterator

from transforms.formats import coco_entries, coco_files, coco_parts, json_skim, json_stream, large_tables
from transforms.formats.format import AnnotationFile, Format, UnreadableFile
from transforms.model.entries import Annotation
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger

# More than a small file can have.
_OBJECTS_HELD = 100_000


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    content = _own_content(file)
    table = coco_entries.ImageTable(file, coco_entries.categories_of(json_stream.items(file, "categories")), ledger)
    for position, (key, image) in enumerate(map(coco_entries.image_of, json_stream.items(file, "images")), 1):
        table.add_image(key, position, image)
    if not table:
        raise UnreadableFile('has no list of "images", so it is no COCO dataset')
    if content is coco_files.Content.IMAGE_INFO:  # A test set's images are unlabelled, not empty.
        ledger.findings.append(Finding(Code.EMPTY_TABLE, file.path, content.value))
        return
    position = 0
    for position, entry in enumerate(json_stream.items(file, "annotations"), 1):
        table.add_entry(coco_entries.id_text(entry.get("image_id")), position, entry)
        if position % _OBJECTS_HELD == 0:
            yield from table.flush()
    yield from table.finish(position)


def _list_images(file: AnnotationFile) -> Iterator[str]:
    """Of a large file, those that it lists, as its annotations would take the launcher long."""
    if not large_tables.is_large(file.ref):
        yield from (annotation.image for annotation in _read(file, Ledger()))
    elif _own_content(file) is not coco_files.Content.IMAGE_INFO:
        yield from map(coco_entries.image_name, json_skim.items(file, "images"))


def _own_content(file: AnnotationFile) -> coco_files.Content:
    if (content := coco_files.content_of(file)) in coco_files.OTHER_TASKS:
        raise UnreadableFile(f"{content.value}. Name the file that has the boxes, such as instances_train2017.json")
    return content


FORMAT = Format(
    "coco", "COCO JSON", ("json",), coco_files.discover, _read, divider=coco_parts.DIVIDER, list_images=_list_images
)
