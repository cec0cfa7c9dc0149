"""The two PyTorch readers, from a local S3 server that answers late: python -m benchmarks.streaming FOLDER"""

import argparse
import os
import subprocess
import tempfile
import time
from pathlib import Path

import torch

from benchmarks.comparison import SHARDSMITH, print_table
from benchmarks.corpus import build_corpus
from benchmarks.object_storage import delayed
from benchmarks.timing import Measurement
from shardsmith.readers.pytorch import Dataset, StreamingDataset
from tests import buckets, services

_BATCH = 16


def epoch(url: str, is_streamed: bool, workers: int, images: int) -> Measurement:
    """The time to open the split and decode one shuffled epoch of it."""
    start = time.perf_counter()
    dataset = StreamingDataset(url, shuffle=True, batch_size=_BATCH) if is_streamed else Dataset(url)
    loader = torch.utils.data.DataLoader(
        dataset, _BATCH, shuffle=not is_streamed, num_workers=workers, collate_fn=dataset.collate
    )
    ids = [target["image_id"] for _, targets in loader for target in targets]
    if not len(ids) == len(set(ids)) == images:
        raise SystemExit(f"An epoch gave {len(ids)} examples, {len(set(ids))} of them distinct, and not {images}.")
    return Measurement(time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus, the dataset and the server's data: 300 kB an image")
    parser.add_argument("--images", type=int, default=2_000)
    parser.add_argument("--container", default="tfrecord")
    parser.add_argument("--workers", type=int, default=0, help="of the loader")
    parser.add_argument("--delay", type=float, default=0.02, help="in seconds")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpus = build_corpus(arguments.folder, arguments.images)
    with tempfile.TemporaryDirectory(dir=arguments.folder) as folder, services.seaweed(Path(folder)) as endpoint:
        output, flags = f"{folder}/dataset", ["--split=train=1", f"--container={arguments.container}"]
        subprocess.run([*SHARDSMITH, "convert", "detection", corpus, "--output", output, *flags], check=True)
        url = buckets.upload(buckets.S3Bucket(endpoint), output, "dataset")
        os.environ["AWS_ENDPOINT_URL"] = delayed(int(endpoint.rpartition(":")[2]), arguments.delay)
        size, rounds = (arguments.workers, arguments.images), range(arguments.rounds)
        results = {
            "`Dataset`, by number": [epoch(url, False, *size)],
            "`StreamingDataset`": [epoch(url, True, *size) for _ in rounds],
            "`StreamingDataset`, from the disk": [epoch(output, True, *size) for _ in rounds],
        }
    print_table(results)


if __name__ == "__main__":
    main()
