"""What the launcher spends on each object of a large bucket that workers list: python -m benchmarks.launcher

The bucket is the stand-in of `benchmarks.listing`, the workers are local processes, and the work folder is on a disk.
"""

import argparse
import multiprocessing
import os
import resource
import tempfile
import time
from collections.abc import Callable

from benchmarks.listing import in_memory
from shardsmith.storage import objects
from tests.datasets import voc
from transforms import listing_job
from transforms.config.options import Options
from transforms.listing_job import ListingJob
from transforms.opening import job_that_writes

_XML, _ROW = voc("a.jpg").encode(), b"0 0.5 0.5 0.1 0.1\n"
# The keys of an image and of its annotation, and what each annotation holds.
_LAYOUTS: dict[str, tuple[Callable[[int], tuple[str, str]], bytes]] = {
    "voc": (lambda n: (f"JPEGImages/img_{n:09}.jpg", f"Annotations/img_{n:09}.xml"), _XML),
    "yolo": (lambda n: (f"images/img_{n:09}.jpg", f"labels/img_{n:09}.txt"), _ROW),
    "voc-in-folders": (lambda n: (f"{n // 5000:05}/{n % 5000:04}.jpg", f"{n // 5000:05}/{n % 5000:04}.xml"), _XML),
}


def _list_in_processes(job: ListingJob) -> None:
    ranges = list(map(job.first_range, range(job.first_ranges)))
    with multiprocessing.get_context("fork").Pool(2) as pool:
        while ranges:
            ranges = [keys for left in pool.map(job.list_range, ranges) for keys in left]


def _seconds_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(count: int, has_workers: bool) -> tuple[float, float]:
    """The microseconds of CPU an object, in the launcher and in the workers, until the run's own job could start."""
    objects._client.cache_clear()
    objects._reach("s3://data")
    with tempfile.TemporaryDirectory() as output:
        own, others = time.process_time(), _seconds_of_children()
        run = _list_in_processes if has_workers else None
        options = Options(runner="FlinkRunner")
        with job_that_writes((), "detection", "s3://data/in", output=output, options=options, run_listing=run) as job:
            if 2 * job.source.image_count != count:
                raise SystemExit("The listing is not whole.")
            return (time.process_time() - own) / count * 1e6, (_seconds_of_children() - others) / count * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=1_000_000)
    parser.add_argument("--layouts", nargs="+", choices=_LAYOUTS, default=list(_LAYOUTS))
    arguments = parser.parse_args()
    # Its own two million are a fixed cost, and would hide the cost that grows.
    listing_job.OBJECTS_WORTH_A_JOB = 1
    print("| Layout | The launcher alone | The launcher, with workers | The workers |\n|---|---|---|---|")
    for layout in arguments.layouts:
        keys_of, content = _LAYOUTS[layout]
        keys = sorted(f"in/{key}" for number in range(arguments.images) for key in keys_of(number))
        with in_memory(keys, content) as endpoint:
            os.environ["AWS_ENDPOINT_URL"], count = endpoint, len(keys)
            keys.clear()  # The collector would count them against the launcher.
            (alone, _), (launcher, workers) = measure(count, False), measure(count, True)
        print(f"| {layout} | {alone:.1f} | {launcher:.1f} | {workers:.1f} |", flush=True)


if __name__ == "__main__":
    main()
