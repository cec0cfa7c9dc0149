"""Reads each image once into a tensor, in shuffled order: python -m benchmarks.epoch READER FOLDER RESULT

It writes the count and the seconds to RESULT. Those leave out the import of PyTorch, which a training run pays once.
"""

import json
import random
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import torch
from torchvision.io import ImageReadMode, decode_jpeg, read_file

from benchmarks.usual_scripts.voc_objects import read_voc
from shardsmith.readers.pytorch import Dataset


def ours(dataset: str) -> Iterator[torch.Tensor]:
    """With each record's checksum proven, and its boxes made into tensors."""
    pairs = Dataset(dataset)
    for number in random.Random(0).sample(range(len(pairs)), len(pairs)):
        yield pairs[number][0]


def torchvision(corpus: str) -> Iterator[torch.Tensor]:
    """The images alone. It reads no labels."""
    paths = sorted(map(str, Path(corpus).glob("images/*")))
    for path in random.Random(0).sample(paths, len(paths)):
        yield decode_jpeg(read_file(path), ImageReadMode.RGB)


def torchvision_with_boxes(corpus: str) -> Iterator[tuple[torch.Tensor, torch.Tensor]]:
    paths = sorted(Path(corpus).glob("annotations/*"))
    for row in map(read_voc, random.Random(0).sample(paths, len(paths))):
        image = decode_jpeg(read_file(f"{corpus}/images/{row['filename']}"), ImageReadMode.RGB)
        yield image, torch.tensor(row["boxes"])


READERS = {reader.__name__: reader for reader in (ours, torchvision, torchvision_with_boxes)}


def main(reader: str, folder: str, result: str) -> None:
    torch.set_num_threads(1)  # As in a loader's worker.
    start = time.perf_counter()
    count = sum(1 for _ in READERS[reader](folder))
    Path(result).write_text(json.dumps({"images": count, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
