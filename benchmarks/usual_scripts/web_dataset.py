"""VOC to tar files, by WebDataset's writer in 2 processes. It checks nothing. Usage: CORPUS OUTPUT_DIR"""

import multiprocessing
import sys
from pathlib import Path

import webdataset

from benchmarks.usual_scripts.voc_objects import read_voc

PROCESSES = 2


def write(annotations: list[Path], images: Path, pattern: str) -> None:
    with webdataset.ShardWriter(pattern, maxsize=100e6, verbose=0) as writer:
        for path in annotations:
            row = read_voc(path)
            writer.write({"__key__": path.stem, "jpg": (images / row["filename"]).read_bytes(), "json": row})


def main(corpus: str, output: str) -> None:
    paths = sorted(Path(corpus).glob("annotations/*.xml"))
    tasks = [(paths[at::PROCESSES], Path(corpus, "images"), f"{output}/{at}-%05d.tar") for at in range(PROCESSES)]
    with multiprocessing.Pool(PROCESSES) as pool:
        pool.starmap(write, tasks)


if __name__ == "__main__":
    main(*sys.argv[1:])
