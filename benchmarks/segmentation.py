"""Times colour masks, converted and then read for PyTorch: python -m benchmarks.segmentation CAMVID FOLDER"""

import argparse
import itertools
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.comparison import PROJECT, SHARDSMITH, Contender, compare_commands, print_table
from benchmarks.timing import Measurement
from benchmarks.usual_scripts.convert_masks import class_ids, colour_table

_EXAMPLES_READ = 200


def build_corpus(camvid: Path, folder: Path, count: int) -> None:
    """Repeats the frames of a folder with images/, labels/ and label_colors.txt."""
    shutil.rmtree(folder, ignore_errors=True)
    for part in ("images", "labels"):
        (folder / part).mkdir(parents=True)
    shutil.copyfile(camvid / "label_colors.txt", folder / "label_colors.txt")
    for number, path in zip(range(count), itertools.cycle(sorted(camvid.glob("images/*.png"))), strict=False):
        shutil.copyfile(path, folder / f"images/{number:05d}.png")
        shutil.copyfile(camvid / f"labels/{path.stem}_L.png", folder / f"labels/{number:05d}_L.png")


def compare_readers(corpus: Path, dataset_folder: Path, rounds: int) -> dict[str, list[Measurement]]:
    import torch

    from shardsmith.readers.pytorch import Dataset

    torch.set_num_threads(1)  # As in a loader's worker.
    paths, table, dataset = sorted(corpus.glob("images/*")), colour_table(corpus), Dataset(dataset_folder)

    def loose(number: int) -> object:
        image = torch.from_numpy(np.array(Image.open(paths[number]))).permute(2, 0, 1)
        return image, torch.from_numpy(class_ids(paths[number], table)).long()

    readers: dict[str, Callable[[int], object]] = {
        "loose PNGs with a colour table": loose,
        "our PyTorch reader": dataset.__getitem__,
    }
    results: dict[str, list[Measurement]] = {name: [] for name in readers}
    for _, (name, read) in itertools.product(range(rounds), readers.items()):
        start = time.perf_counter()
        for number in range(min(_EXAMPLES_READ, len(paths))):
            read(number)
        results[name].append(Measurement(time.perf_counter() - start))
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("camvid", type=Path, help="a folder with images/, labels/ and label_colors.txt")
    parser.add_argument("folder", type=Path, help="for the corpus and the output: 2 MB an image")
    parser.add_argument("--images", type=int, default=701, help="by default, as many as CamVid has")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpus, output = arguments.folder / "masks-corpus", arguments.folder / "benchmark-output"
    build_corpus(arguments.camvid, corpus, arguments.images)
    script = PROJECT / "benchmarks/usual_scripts/convert_masks.py"
    contenders = [
        Contender("A NumPy and Pillow script", [[sys.executable, script, corpus, output / "all.tfrecord"]]),
        Contender("`shardsmith convert`", [[*SHARDSMITH, "convert", "segmentation", corpus, "-o", output]]),
        Contender("`shardsmith verify`", [[*SHARDSMITH, "verify", output]], keeps_output=True),
    ]
    print_table(compare_commands(contenders, corpus, output, arguments.images, arguments.rounds))
    print(f"\nReading {_EXAMPLES_READ} examples in one process\n")
    print_table(compare_readers(corpus, output, arguments.rounds))
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
