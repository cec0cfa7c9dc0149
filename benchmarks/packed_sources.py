"""Times one corpus as a folder, a stored zip and records: python -m benchmarks.packed_sources FOLDER"""

import argparse
import shutil
import subprocess
import zipfile
from pathlib import Path

from benchmarks.comparison import SHARDSMITH, Contender, compare_commands, print_table
from benchmarks.corpus import build_corpus


def converting(name: str, source: Path, output: Path) -> Contender:
    return Contender(name, [[*SHARDSMITH, "convert", "detection", source, "--output", output]], reads=source)


def stored_zip(corpus: Path, path: Path) -> Path:
    with zipfile.ZipFile(path, "w") as archive:
        for file in sorted(corpus.glob("*/*")):
            archive.write(file, file.relative_to(corpus))
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the sources and the output: 400 kB an image")
    parser.add_argument("--images", type=int, default=40_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    output, records = arguments.folder / "benchmark-output", arguments.folder / "benchmark-records"

    corpus = build_corpus(arguments.folder, arguments.images)
    archive = stored_zip(corpus, arguments.folder / "benchmark.zip")
    subprocess.run(converting("", corpus, records).commands[0], check=True, capture_output=True)
    sources = {"The folder": corpus, "A stored zip": archive, "Its own records": records}
    contenders = [converting(name, source, output) for name, source in sources.items()]
    print_table(compare_commands(contenders, corpus, output, arguments.images, arguments.rounds))
    archive.unlink()
    shutil.rmtree(records)
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
