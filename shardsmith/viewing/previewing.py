"""`preview`: a contact sheet of records, as a PNG."""

import io
from dataclasses import dataclass

from PIL import Image

from shardsmith import storage
from shardsmith.errors import UsageError
from shardsmith.images.decoding import open_image
from shardsmith.text import counted
from shardsmith.viewing import choosing, lookup
from shardsmith.viewing.colours import Colours
from shardsmith.viewing.dataset import Dataset, open_dataset
from shardsmith.viewing.destination import OutputType, destination
from shardsmith.viewing.fonts import Lettering
from shardsmith.viewing.scene import Scene
from shardsmith.viewing.sheet import draw_sheet, is_sheet

_MOST_EXAMPLES = 200


@dataclass(frozen=True)
class Preview:
    """The result of `preview`: the sheet, and where it was written."""

    path: str
    image: Image.Image
    # Of the examples on the sheet, in order.
    filenames: tuple[str, ...]
    # What the sheet falls short in, such as a font.
    notes: tuple[str, ...]


def preview(
    *paths: storage.StrPath,
    output: storage.StrPath | None = None,
    filename: str | None = None,
    class_name: str | None = None,
    split: str | None = None,
    count: int = 12,
    seed: int = 0,
    font: storage.StrPath | None = None,
    label_map: storage.StrPath | None = None,
    charset: storage.StrPath | None = None,
) -> Preview:
    """Draws a seeded sample of a dataset folder or of TFRecord files, or of one class, or the record of one name."""
    if not 1 <= count <= _MOST_EXAMPLES:
        raise UsageError(f"--count {count}: a sheet holds 1 to {_MOST_EXAMPLES} examples. Another --seed shows others.")
    notes: list[str] = []
    with open_dataset(paths, label_map, charset, split) as dataset:
        path = destination(dataset, output, OutputType("preview", ".png", is_preview), (label_map, charset, font))
        lettering = Lettering(font)
        splits = dataset.chosen_splits(split)
        focus = None if class_name is None else choosing.class_called(dataset, class_name)
        if filename is None:
            records = choosing.sample(dataset, splits, count, seed, focus, notes)
        else:
            records = lookup.named(dataset, splits, filename, count)
        scenes = [Scene(stored, dataset) for stored in records]
        _require_pictures(scenes, dataset, splits, focus)
        labels = [label for scene in scenes for label in scene.overlay.labels]
        if focus is not None and all(label.name != focus for label in labels):  # Loose files' class, given by its id.
            focus = next((label.name for label in labels if str(label.id) == focus), focus)
        about = [scenes[0].kind.name, _extent(len(scenes), dataset, splits, focus, filename)]
        heading = dataset.title, ", ".join(about if filename is not None else [*about, f"seed {seed}"])
        image = draw_sheet(scenes, heading, Colours(dataset), lettering, focus)
        image.save(encoded := io.BytesIO(), "PNG", compress_level=3)
        storage.write_bytes(path, encoded.getvalue())
    if lettering.missing:
        notes.append(
            f"No font was found for {' '.join(sorted(lettering.missing)[:8])}, so the sheet has code points instead. "
            "Pass --font with a font file that has them, or install one, such as Noto Sans CJK for Chinese."
        )
    return Preview(path, image, tuple(scene.name for scene in scenes), tuple(notes))


def is_preview(path: str) -> bool:
    try:
        return is_sheet(open_image(storage.read_bytes(path)))
    except (ValueError, OSError, SyntaxError):
        return False


def _require_pictures(scenes: list[Scene], dataset: Dataset, splits: list[str], focus: str | None) -> None:
    if not scenes:
        lacking = "is no record" if focus is None else f"is no example of {focus!r}"
        raise UsageError(
            f"{dataset.title}: there {lacking} in {' or '.join(splits)}. `shardsmith inspect` counts them."
        )
    if not any(scene.has_image for scene in scenes):
        raise UsageError(
            f"{dataset.title}: its records have no image/encoded, so there is nothing to draw. "
            "`shardsmith inspect` shows their keys."
        )


def _extent(shown: int, dataset: Dataset, splits: list[str], focus: str | None, filename: str | None) -> str:
    if focus is not None and filename is None:
        return f"{counted(shown, 'example')} with {focus!r}"
    if dataset.manifest is None or filename is not None:
        return counted(shown, "example")
    return f"{shown:,} of {counted(sum(dataset.manifest.splits[split].examples for split in splits), 'example')}"
