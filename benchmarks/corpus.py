"""Builds a seeded Pascal VOC corpus of JPEGs, each of about 100 kB unless it is scaled."""

import contextlib
import io
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 640, 480
CLASSES = [f"class_{number:02d}" for number in range(20)]

_DISTINCT_PICTURES = 200
_OBJECT = """
    <object>
        <name>{}</name>
        <pose>Unspecified</pose>
        <truncated>0</truncated>
        <difficult>0</difficult>
        <bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>
    </object>"""
_ANNOTATION = """<annotation>
    <folder>images</folder>
    <filename>{name}.jpg</filename>
    <source><database>Unknown</database></source>
    <size><width>{width}</width><height>{height}</height><depth>3</depth></size>
    <segmented>0</segmented>{objects}
</annotation>
"""


def build_corpus(parent: Path, count: int, scale: float = 1) -> Path:
    """Keeps a corpus that an earlier call finished. `scale` is a factor on each side."""
    folder = parent / (f"corpus-{count}" + f"x{scale}" * (scale != 1))
    if (finished := folder / ".finished").exists():
        return folder
    width, height = round(WIDTH * scale), round(HEIGHT * scale)
    (folder / "annotations").mkdir(parents=True, exist_ok=True)
    chance = random.Random(0)
    for name in write_images(folder / "images", count, width, height):
        objects = "".join(_object(chance, scale) for _ in range(chance.randint(1, 5)))
        annotation = _ANNOTATION.format(name=name, width=width, height=height, objects=objects)
        (folder / "annotations" / f"{name}.xml").write_text(annotation)
    finished.touch()
    return folder


@contextlib.contextmanager
def added_images(corpus: Path, count: int, class_name: str) -> Iterator[None]:
    """Adds images of one class to a corpus for a while. Their names fall between those that it has."""
    chance, originals, added = random.Random(1), sorted(corpus.glob("images/*")), []
    try:
        for original in chance.sample(originals, count):
            name = f"{original.stem}_new"
            added += [corpus / f"images/{name}.jpg", corpus / f"annotations/{name}.xml"]
            added[-2].write_bytes(_signed(original.read_bytes(), name))
            objects = _OBJECT.format(class_name, 10, 10, 90, 90) + _object(chance, 1)
            added[-1].write_text(_ANNOTATION.format(name=name, width=WIDTH, height=HEIGHT, objects=objects))
        yield
    finally:
        for path in added:
            path.unlink(missing_ok=True)


def write_images(folder: Path, count: int, width: int = WIDTH, height: int = HEIGHT) -> Iterator[str]:
    """Writes JPEGs that all differ, and yields the name of each without its extension."""
    folder.mkdir(parents=True, exist_ok=True)
    pictures = [_picture(seed, width, height) for seed in range(min(count, _DISTINCT_PICTURES))]
    for number in range(count):
        name = f"image_{number:07d}"
        (folder / f"{name}.jpg").write_bytes(_signed(pictures[number % len(pictures)], name))
        yield name


def as_voc(corpus: Path) -> Path:
    """The same files under the names that stricter tools insist on."""
    if not (folder := corpus.with_name(f"{corpus.name}-voc")).exists():
        (folder / "ImageSets/Main").mkdir(parents=True)
        (folder / "JPEGImages").symlink_to(corpus.resolve() / "images")
        (folder / "Annotations").symlink_to(corpus.resolve() / "annotations")
        (folder / "ImageSets/Main/train.txt").write_text("".join(f"{path.stem}\n" for path in corpus.glob("images/*")))
        rows = (f"{name}:{number},0,0::\n" for number, name in enumerate(["background", *CLASSES]))
        (folder / "labelmap.txt").write_text("".join(rows))
    return folder


def _signed(picture: bytes, name: str) -> bytes:
    """The JPEG with a comment segment, which makes its bytes its own at no cost of encoding."""
    return picture[:20] + b"\xff\xfe" + (len(name) + 2).to_bytes(2) + name.encode() + picture[20:]


def _picture(seed: int, width: int, height: int) -> bytes:
    """Smooth shapes under grain, which compress about as a photograph does."""
    chance = np.random.default_rng(seed)
    coarse = Image.fromarray(chance.integers(0, 256, (12, 16, 3), np.uint8))
    shapes = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    pixels = (shapes + chance.normal(0, 8.6, (height, width, 1))).clip(0, 255).astype(np.uint8)
    output = io.BytesIO()
    Image.fromarray(pixels).save(output, "JPEG", quality=86)
    return output.getvalue()


def _object(chance: random.Random, scale: float) -> str:
    left, top = chance.randrange(WIDTH - 40), chance.randrange(HEIGHT - 40)
    right, bottom = chance.randint(left + 20, WIDTH), chance.randint(top + 20, HEIGHT)
    return _OBJECT.format(chance.choice(CLASSES), *(round(edge * scale) for edge in (left, top, right, bottom)))
