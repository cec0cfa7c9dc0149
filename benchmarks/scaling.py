"""How time and memory follow the number of images, and their size: python -m benchmarks.scaling FOLDER"""

import argparse
import shutil
from pathlib import Path

from benchmarks.comparison import compare_commands, median_seconds
from benchmarks.corpus import build_corpus
from benchmarks.detection import convert
from benchmarks.timing import Measurement

# The number of images, and the factor on each side of 640x480.
_CASES = {
    "small": [(40_000, 0.1), (400_000, 0.1), (2_000, 1), (2_000, 3.2)],
    "large": [(200_000, 0.1), (2_000_000, 0.1)],
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpora and the output: 9 GB, or 25 GB for the large cases")
    parser.add_argument("--cases", choices=_CASES, default="small")
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    output = arguments.folder / "benchmark-output"
    corpora = {case: build_corpus(arguments.folder, *case) for case in _CASES[arguments.cases]}
    results: dict[tuple[int, float], list[Measurement]] = {case: [] for case in corpora}
    for _ in range(arguments.rounds):
        for case, corpus in corpora.items():
            # The largest corpus does not stay in the page cache, so the one that it is compared with must not.
            contender = convert(corpus, output, "--workers=2")._replace(starts_cold=arguments.cases == "large")
            (measured,) = compare_commands([contender], corpus, output, case[0], 1).values()
            results[case] += measured
    print("| Images | Each | Median | An image | Launcher | Largest process | All processes |\n" + "|---" * 7 + "|")
    for case, measured in results.items():
        size, seconds = (corpora[case] / "images/image_0000000.jpg").stat().st_size, median_seconds(measured)
        peaks = (max(getattr(m, name) for m in measured) for name in ("launcher_bytes", "peak_bytes", "total_bytes"))
        memory = " | ".join(f"{peak / 1e6:,.0f} MB" for peak in peaks)
        print(
            f"| {case[0]:,} | {size / 1e3:,.0f} kB | {seconds:.1f} s | {seconds / case[0] * 1e6:,.0f} µs | {memory} |"
        )
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
