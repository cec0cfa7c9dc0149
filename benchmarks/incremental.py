"""Times adding 1% more images, with a new class, to a dataset: python -m benchmarks.incremental FOLDER"""

import argparse
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import shardsmith
from benchmarks.comparison import SHARDSMITH, prepare, print_table
from benchmarks.corpus import added_images, build_corpus
from benchmarks.timing import Command, Measurement, measure


def _shards(output: Path) -> set[tuple[str, int, int]]:
    """The name, the inode and the time of the last change of each, so that equal ones were not written to."""
    return {(path.name, path.stat().st_ino, path.stat().st_ctime_ns) for path in output.glob("*.tfrecord")}


def _ids(output: Path) -> set[tuple[object, ...]]:
    """The split and the id of each image, and the id of each class, as the records and the manifest have them."""
    records = (
        (shard.name.partition("-")[0], record)
        for shard in output.glob("*.tfrecord")
        for record in shardsmith.read_examples(shard)
    )
    images = {(split, *record["image/filename"], *record["image/source_id"]) for split, record in records}
    return {*images, *shardsmith.read_manifest(output).classes}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus and the output: 200 kB an image")
    parser.add_argument("--images", type=int, default=40_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    corpus, output = build_corpus(arguments.folder, arguments.images), arguments.folder / "benchmark-output"
    convert: Command = [*SHARDSMITH, "convert", "detection", corpus, "-o", output, "--split", "train=0.9,val=0.1"]
    results: defaultdict[str, list[Measurement]] = defaultdict(list)
    for _ in range(arguments.rounds):
        prepare(corpus, output)
        results["A full run"].append(measure([convert]))
        shards, ids = _shards(output), _ids(output)
        with added_images(corpus, arguments.images // 100, "a_new_class"):
            results["`--incremental`, with 1% more"].append(measure([[*convert, "--incremental"]]))
            kept, now = len(shards & _shards(output)), len(_shards(output))
            if not ids < _ids(output) or shardsmith.verify(output).faults:
                sys.exit("An id or a split has changed, or the dataset does not verify")
            shutil.rmtree(output / ".shardsmith")
            results["Again, without the work folder"].append(measure([[*convert, "--incremental"]]))
    print(f"{arguments.images:,} images. {kept} of {len(shards)} shards were kept, and there are {now} now\n")
    print_table(results)
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
