"""Reads each image once into a tensor, in shuffled order: python -m benchmarks.epoch ours|torchvision FOLDER RESULT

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


def main(reader: str, folder: str, result: str) -> None:
    torch.set_num_threads(1)  # As in a loader's worker.
    start = time.perf_counter()
    count = sum(image.shape[0] == 3 for image in {"ours": ours, "torchvision": torchvision}[reader](folder))
    Path(result).write_text(json.dumps({"images": count, "seconds": time.perf_counter() - start}))


if __name__ == "__main__":
    main(*sys.argv[1:])
