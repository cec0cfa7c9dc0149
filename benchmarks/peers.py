"""Times each common job beside what a capable user would write instead: python -m benchmarks.peers FOLDER"""

import argparse
import json
import platform
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from benchmarks.coco_corpus import ANNOTATIONS, build_coco_corpus
from benchmarks.comparison import SHARDSMITH, Contender, compare_commands, median_seconds, prepare
from benchmarks.corpus import WIDTH, build_corpus
from benchmarks.timing import Command, Measurement, measure
from shardsmith.machine import usable_cores

Results = dict[str, list[Measurement]]

_VOC, _COCO = "ours, from VOC", "ours, from COCO"


class Row(NamedTuple):
    """Two contenders, by their names, and how ours should compare."""

    job: str
    ours: str
    other: str
    # Ours is to be at least this many times as fast, or to take at most this many times as long.
    least_speed: float | None = None
    most_time: float | None = None


# Each `{}` is the number of images.
ROWS = {
    "hugging-face": Row("{} JPEGs with VOC XML", _VOC, "Hugging Face `from_generator`", least_speed=1.25),
    "cat": Row("{} JPEGs with VOC XML", _VOC, "`cat` and `sync`", most_time=1.5),
    "coco": Row("{} JPEGs with COCO", _COCO, _VOC, most_time=1.4),
    "photographs": Row("{} of 12 megapixels, to 1,024", "ours, to 1024", "OpenCV, to 1024", least_speed=1.5),
    "small": Row("{} of 500 pixels, to 256", "ours, to 256", "OpenCV, to 256", least_speed=1.25),
    "reader": Row("Reading {} into PyTorch", "our reader", "torchvision's `decode_jpeg`", least_speed=1),
    "reader-boxes": Row("Reading {} into PyTorch", "our reader", "`decode_jpeg`, and the boxes from XML"),
    "webdataset": Row("{} JPEGs with VOC XML", _VOC, "WebDataset's writer"),
    "coco-script": Row("{} JPEGs with COCO", _COCO, "A `json.load` script"),
}


class Run(NamedTuple):
    """What was asked for."""

    folder: Path
    rounds: int
    # The names of the contenders that the chosen rows need.
    wanted: set[str]

    @property
    def output(self) -> Path:
        return self.folder / "peers-output"

    def convert(self, *words: str | Path) -> Command:
        return [*SHARDSMITH, "convert", "detection", *words, "--output", self.output]


def storing(run: Run, images: int) -> Results:
    """The jobs that store the images as they are."""
    voc, output = build_corpus(run.folder, images), run.output
    coco = build_coco_corpus(run.folder, images) if _COCO in run.wanted else voc
    copy = 'find "$1/images" "$1/annotations" -type f -exec cat {} + >"$2/all" && sync'
    source_bytes = sum(path.stat().st_size for path in voc.glob("*/*"))
    contenders = [
        Contender(_VOC, [run.convert(voc)]),
        Contender(ROWS["hugging-face"].other, [_script("hugging_face", voc, output)], count_examples=_arrow_rows),
        Contender(
            ROWS["cat"].other,
            [["sh", "-c", copy, "-", voc, output]],
            count_examples=lambda folder: images * (folder / "all").stat().st_size // source_bytes,
        ),
        Contender(_COCO, [run.convert(coco)], reads=coco),
        Contender(ROWS["webdataset"].other, [_script("web_dataset", voc, output)], count_examples=_tar_images),
        Contender(
            ROWS["coco-script"].other,
            [_script("coco_to_tfrecord", coco / ANNOTATIONS, coco / "images", output)],
            reads=coco,
        ),
    ]
    return compare_commands([each for each in contenders if each.name in run.wanted], voc, output, images, run.rounds)


def shrinking(row: Row, width: int, max_side: int) -> Callable[[Run, int], Results]:
    """The job that shrinks images of this width."""

    def job(run: Run, images: int) -> Results:
        corpus = build_corpus(run.folder, images, width / WIDTH)
        contenders = [
            Contender(row.ours, [run.convert(corpus, f"--max-side={max_side}")]),
            Contender(row.other, [_script("shrink_with_opencv", corpus, run.output, str(max_side))]),
        ]
        return compare_commands(contenders, corpus, run.output, images, run.rounds)

    return job


def reading(run: Run, images: int) -> Results:
    """An epoch in one process. Each reader gives its own time."""
    corpus, row, report = build_corpus(run.folder, images), ROWS["reader"], run.output / ".epoch.json"
    prepare(corpus, run.output)
    subprocess.run(run.convert(corpus, "--split=train=1"), check=True, capture_output=True)
    for shard in run.output.glob("*.tfrecord"):
        shard.read_bytes()  # They were written past the page cache.
    readers = {row.ours: "ours", row.other: "torchvision", ROWS["reader-boxes"].other: "torchvision_with_boxes"}
    results: Results = {name: [] for name in readers if name in run.wanted}
    for _ in range(run.rounds):
        for name in results:
            folder = run.output if name == row.ours else corpus
            measurement = measure([[sys.executable, "-m", "benchmarks.epoch", readers[name], folder, report]])
            if (epoch := json.loads(report.read_text()))["images"] != images:
                sys.exit(f"{name} read {epoch['images']} images, not {images}")
            results[name].append(measurement._replace(seconds=epoch["seconds"]))
    return results


# Each with its number of images, and the rows that it gives.
JOBS = [
    (storing, 40_000, ("hugging-face", "cat", "coco", "webdataset", "coco-script")),
    (shrinking(ROWS["photographs"], 4000, 1024), 200, ("photographs",)),
    (shrinking(ROWS["small"], 500, 256), 4_000, ("small",)),
    (reading, 4_000, ("reader", "reader-boxes")),
]


def line_of(row: Row, images: int, results: Results) -> str:
    """A row of the table: the medians, their ratio, whether the target holds, and the peaks of memory."""
    ours, other = (median_seconds(results[name]) for name in (row.ours, row.other))
    ratio, target, holds = f"{other / ours:.2f} times as fast", "", None
    if row.most_time:
        ratio, target = f"{ours / other:.2f} times as long", f"At most {row.most_time}"
        holds = ours / other <= row.most_time
    elif row.least_speed:
        target, holds = f"At least {row.least_speed}", other / ours >= row.least_speed
    verdict = {True: "Yes", False: "No", None: ""}[holds]
    times = f"{ours:.1f} s", f"{row.other}: {other:.1f} s"
    memory = _memory(results[row.ours]), _memory(results[row.other])
    return f"| {' | '.join([row.job.format(f'{images:,}'), *times, ratio, target, verdict, *memory])} |"


def processor_name() -> str:
    lines = path.read_text().splitlines() if (path := Path("/proc/cpuinfo")).exists() else []
    return next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())


def _memory(measurements: list[Measurement]) -> str:
    peak, total = (max(sizes) for sizes in zip(*(each[1:3] for each in measurements), strict=True))
    return f"{peak / 1e6:,.0f} / {total / 1e6:,.0f} MB"


def _script(name: str, *words: str | Path) -> Command:
    return [sys.executable, "-m", f"benchmarks.usual_scripts.{name}", *words]


def _arrow_rows(output: Path) -> int:
    files = (pa.memory_map(str(path)) for path in output.rglob("*.arrow"))
    return sum(batch.num_rows for file in files for batch in pa.ipc.open_stream(file))


def _tar_images(output: Path) -> int:
    count = 0
    for path in output.glob("*.tar"):
        with tarfile.open(path) as archive:
            count += sum(name.endswith(".jpg") for name in archive.getnames())
    return count


def main() -> None:
    with_targets = [name for name, row in ROWS.items() if row.least_speed or row.most_time]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpora, which are kept, and the output: 10 GB")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=with_targets)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--share", type=float, default=1, help="of each job's images, for a trial")
    arguments = parser.parse_args()
    wanted = {name for key in arguments.rows for name in (ROWS[key].ours, ROWS[key].other)}
    run, lines = Run(arguments.folder, arguments.rounds, wanted), []
    for job, all_images, keys in JOBS:
        if chosen := [ROWS[key] for key in keys if key in arguments.rows]:
            results = job(run, images := max(1, round(all_images * arguments.share)))
            lines += [line_of(row, images, results) for row in chosen]
    shutil.rmtree(run.output)
    print(f"{processor_name()}, {usable_cores()} cores. Medians of {run.rounds} rounds.")
    print("Memory is the peak of the largest process, and of all together.\n")
    print("| Job | Ours | The other | Ratio | Target | Holds | Our memory | Its memory |")
    print("|---" * 8 + "|", *lines, sep="\n")


if __name__ == "__main__":
    main()
