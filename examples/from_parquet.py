"""Writes a detection dataset from labels that live in Parquet, in a pipeline of your own.

    python examples/from_parquet.py 'boxes*.parquet' 'images*.parquet' out/rows [Beam's flags]

The first table has a row for each box: image_id, label, xmin, ymin, xmax and ymax. The second has one for each image:
image_id, name, split, and image, which is a path, a URL or the file's bytes. Paths are best, as the join
would shuffle the bytes.
"""

import argparse
import sys
from collections.abc import Iterator
from typing import Any

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from beam_pipelines import LocalRunner, Options, read_summary
from transforms import FromRows, WriteDataset, open_job

# Beam's own table of names lacks it.
DASK = "apache_beam.runners.dask.dask_runner.DaskRunner"


def read_by_image(pipeline: Any, name: str, pattern: str) -> Any:
    # ReadFromParquet would fail on Dask.
    rows = pipeline | f"Name{name}" >> beam.Create([pattern]) | f"Read{name}" >> beam.io.ReadAllFromParquet()
    return rows | f"Key{name}" >> beam.Map(lambda row: (row["image_id"], row))


def to_rows(image_id: object, joined: dict[str, Any]) -> Iterator[dict[str, Any]]:
    # A join gives its values in any order, and the order of the boxes is part of the record.
    boxes = sorted(
        ([box[key] for key in ("xmin", "ymin", "xmax", "ymax", "label")] for box in joined["boxes"]), key=str
    )
    # Boxes whose image is not in the table give a row too, which is then rejected by name and not lost.
    for image in list(joined["images"]) or [{"name": f"image_id {image_id}"}]:
        own = {key: image.get(key) for key in ("name", "image", "split")}
        yield own | {"boxes": [box[:4] for box in boxes], "labels": [box[4] for box in boxes]}


def main(words: list[str]) -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    for name in ("boxes", "images", "output"):
        parser.add_argument(name)
    parser.add_argument("--runner", default="DirectRunner")
    given, beam_flags = parser.parse_known_args(words)
    options = Options(runner=given.runner)
    runner = LocalRunner() if options.runs_locally else {"DaskRunner": DASK}.get(given.runner, given.runner)

    with open_job("detection", output=given.output, options=options) as job:
        with beam.Pipeline(runner, PipelineOptions(beam_flags)) as pipeline:
            tables = {name: read_by_image(pipeline, name, getattr(given, name)) for name in ("boxes", "images")}
            rows = tables | beam.CoGroupByKey() | beam.FlatMapTuple(to_rows)
            rows | FromRows(job) | WriteDataset(job)
        summary = read_summary(job)

    for group in summary.findings:
        print(f"{group.level} {group.code}, {group.count} in all: {group.examples[0]}")
    print(summary.error or f"Wrote {summary.images.written} images with {summary.boxes.written} boxes.")
    return 0 if summary.ok else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
