"""What each step costs an image, on one core: python -m benchmarks.steps FOLDER"""

import argparse
import contextlib
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from unittest import mock

from beam_pipelines import Options, api
from benchmarks.comparison import prepare
from benchmarks.corpus import build_corpus
from transforms.opening import job_that_writes
from transforms.steps.primitives import _Apply


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the corpus and the output: 200 kB an image")
    parser.add_argument("--images", type=int, default=40_000)
    arguments = parser.parse_args()
    corpus, output = build_corpus(arguments.folder, arguments.images), arguments.folder / "benchmark-output"
    prepare(corpus, output)
    nanoseconds, shuffled = Counter[str](), Counter[str]()
    process = _Apply.process

    def timed(step: _Apply, element: Any) -> Iterator[Any]:
        name, start = (
            f"{step._function.__module__.rpartition('.')[2]}.{step._function.__name__}",
            time.perf_counter_ns(),
        )
        outputs = list(process(step, element))
        nanoseconds[name] += time.perf_counter_ns() - start
        shuffled[name] += sum(len(piece[1]) for piece in outputs if isinstance(piece, tuple))
        yield from outputs

    def timed_listing(*given: Any, **named: Any) -> Any:
        start = time.perf_counter_ns()
        job = stack.enter_context(job_that_writes(*given, **named))
        nanoseconds["launcher: list and detect"] = time.perf_counter_ns() - start
        return contextlib.nullcontext(job)

    with (
        contextlib.ExitStack() as stack,
        mock.patch.object(_Apply, "process", timed),
        mock.patch.object(api, "job_that_writes", timed_listing),
    ):
        api.convert("detection", corpus, output=output, options=Options(workers=1, split="train=0.9,val=0.1"))
    print("| Step | Microseconds an image | Bytes shuffled an image |\n|---|---|---|")
    for name, spent in nanoseconds.items():
        print(f"| {name} | {spent / 1e3 / arguments.images:.1f} | {shuffled[name] / arguments.images:.0f} |")
    shutil.rmtree(output)


if __name__ == "__main__":
    main()
