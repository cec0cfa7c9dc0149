"""What --near-duplicates adds to a check on one core, for distinct pictures and for blank ones, at two sizes.

python -m benchmarks.near_duplicates FOLDER [--images 2000]
"""

import argparse
import io
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.corpus import HEIGHT, WIDTH
from benchmarks.timing import measure
from transforms.splitting.hash_join import group_hashes
from transforms.splitting.picture_hash import HASH_BYTES

_COPY_EVERY = 20
_GRAIN = np.random.default_rng(0).normal(0, 8.6, (HEIGHT, WIDTH, 1)).astype(np.int16)


def distinct(number: int) -> bytes:
    """A JPEG of about 100 kB. One in twenty is the picture before it at half the size."""
    is_copy = number % _COPY_EVERY == 1
    coarse = Image.fromarray(np.random.default_rng(number - is_copy).integers(0, 256, (12, 16, 3), np.uint8))
    shapes = np.asarray(coarse.resize((WIDTH, HEIGHT), Image.Resampling.BICUBIC))
    image = Image.fromarray((shapes + _GRAIN).clip(0, 255).astype(np.uint8))
    return _jpeg(image.reduce(2) if is_copy else image)


def blank(number: int) -> bytes:
    return _jpeg(Image.new("L", (WIDTH, HEIGHT), number % 256))


def build(parent: Path, picture: Callable[[int], bytes], count: int) -> Path:
    """Class folders. Keeps those that an earlier call finished."""
    folder = parent / f"{picture.__name__}-{count}"
    if not (finished := folder / ".finished").exists():
        for number in range(count):
            (path := folder / f"class_{number % 10}/{number:07d}.jpg").parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(picture(number))
        finished.touch()
    return folder


def _jpeg(image: Image.Image) -> bytes:
    image.save(output := io.BytesIO(), "JPEG", quality=86)
    return output.getvalue()


def _seconds(folder: Path, *flags: str) -> float:
    command = [sys.executable, "-m", "beam_pipelines", "check", "classification", str(folder), "--workers", "1"]
    return min(measure([[*command, *flags]]).seconds for _ in range(2))


def _join_seconds(count: int) -> float:
    hashes, start = np.random.default_rng(0).bytes(count * HASH_BYTES), time.perf_counter()
    group_hashes(hashes)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--images", type=int, default=2000, help="The smaller size. The larger is ten times that.")
    arguments = parser.parse_args()
    for picture in (distinct, blank):
        added = []
        for count in (arguments.images, 10 * arguments.images):
            folder = build(arguments.folder, picture, count)
            plain, flagged = _seconds(folder), _seconds(folder, "--near-duplicates")
            added.append(flagged - plain)
            each = f"{1000 * added[-1] / count:.2f} ms an image"
            print(f"{count:,} {picture.__name__} images: {plain:.1f} s, and {flagged:.1f} s with the flag: {each}")
        print(f"Ten times the images add {added[1] / added[0]:.1f} times as much")
    for count in (50 * arguments.images, 500 * arguments.images):
        print(f"The join alone, of {count:,} hashes: {_join_seconds(count):.1f} s")


if __name__ == "__main__":
    main()
