"""Whether time grows in step with odd sources, at a size and at four times that: python -m benchmarks.growth FOLDER"""

import argparse
import io
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from PIL import Image

_OBJECT = (
    "<annotation><filename>0001.jpg</filename><object><name>cat</name>"
    "<bndbox><xmin>2</xmin><ymin>2</ymin><xmax>9</xmax><ymax>9</ymax></bndbox></object></annotation>"
)
_HEADER = "filename,class,xmin,ymin,xmax,ymax\n"


def unknown_classes(folder: Path, count: int) -> list[str]:
    """Each builder writes a source, and gives the kind and the flags to convert it with."""
    _image(folder / "a.jpg", 0)
    _write(folder / "boxes.csv", _HEADER + "".join(f"a.jpg,species {n * 7919},2,2,9,9\n" for n in range(count)))
    _write(label_map := folder.with_suffix(".txt"), "".join(f"species {n * 7919 + 1}\n" for n in range(count)))
    return ["detection", f"--label-map={label_map}"]


def folders_with_a_list(folder: Path, count: int) -> list[str]:
    for number in range(count):
        _image(folder / f"clip{number}/0001.jpg", number)
        _write(folder / f"clip{number}/0001.xml", _OBJECT)
        _write(folder / f"clip{number}/train.txt", "0001\n")
    return ["detection"]


def folders_with_a_table(folder: Path, count: int) -> list[str]:
    for number in range(count):
        _image(folder / f"clip{number}/0001.jpg", number)
        _write(folder / f"clip{number}/labels.csv", "filename,label\n0001.jpg,cat\n")
    return ["classification"]


def ambiguous_annotations(folder: Path, count: int) -> list[str]:
    for number in range(count):
        _image(folder / f"images/clip{number}/0001.jpg", number)
        _write(folder / f"annotations/take{number}/0001.xml", _OBJECT)
    return ["detection"]


def ambiguous_rows(folder: Path, count: int) -> list[str]:
    for number in range(count):
        _image(folder / f"clip{number}/0001.jpg", number)
        _write(folder / f"clip{number}/0001.xml", _OBJECT)
    _write(folder / "train.txt", "".join(f"/old/disk{number}/0001.jpg\n" for number in range(count)))
    return ["detection"]


# Each with the status that its conversion ends with.
CASES: dict[Callable[[Path, int], list[str]], int] = {
    unknown_classes: 1,
    folders_with_a_list: 0,
    folders_with_a_table: 0,
    ambiguous_annotations: 1,
    ambiguous_rows: 0,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the sources and the output")
    parser.add_argument("--count", type=int, default=2_000)
    arguments = parser.parse_args()
    counts = arguments.count, 4 * arguments.count
    print(f"| Source | {counts[0]:,} | {counts[1]:,} | Ratio |\n|---|---|---|---|")
    for build in CASES:
        small, large = (_seconds(build, arguments.folder / "benchmark-growth", count) for count in counts)
        print(f"| {build.__name__.replace('_', ' ')} | {small:.1f} s | {large:.1f} s | {large / small:.1f} |")


def _seconds(build: Callable[[Path, int], list[str]], folder: Path, count: int) -> float:
    folder.mkdir(parents=True)
    try:
        kind, *flags = build(folder / "source", count)
        command = [sys.executable, "-m", "beam_pipelines", "convert", kind, str(folder / "source"), *flags]
        start = time.perf_counter()
        done = subprocess.run([*command, f"--output={folder / 'output'}"], capture_output=True, text=True)
        if done.returncode != CASES[build]:
            sys.exit(f"{build.__name__} ended with status {done.returncode}:\n{done.stderr}")
        return time.perf_counter() - start
    finally:
        shutil.rmtree(folder)


def _image(path: Path, number: int) -> None:
    Image.new("L", (16, 16)).save(data := io.BytesIO(), "JPEG", comment=str(number))
    _write(path, data.getvalue())


def _write(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


if __name__ == "__main__":
    main()
