"""Rows on real services, and examples/from_parquet.py as a user runs it."""

import subprocess
import sys
from xml.etree import ElementTree

import apache_beam as beam
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import shardsmith
from beam_pipelines import LocalRunner, Options, read_summary
from tests.buckets import upload
from tests.conftest import installed
from tests.datasets import CORNERS, boxes_of, by_name, convert, dataset_bytes, features_in
from tests.services import deployed
from transforms import FromRows, WriteDataset, open_job


@pytest.fixture
def run_example(project, tmp_path):
    """Runs it on the shapes of examples/ as two tables, with the images as bytes."""
    shapes, images, boxes = project / "examples/shapes", [], []
    in_val = (shapes / "ImageSets/Main/val.txt").read_text().split()
    for number, path in enumerate(sorted(shapes.glob("JPEGImages/*.jpg"))):
        split = "val" if path.stem in in_val else "train"
        images.append({"image_id": number, "name": path.name, "split": split, "image": path.read_bytes()})
        for entry in ElementTree.parse(shapes / f"Annotations/{path.stem}.xml").iter("object"):
            corners = {corner: float(entry.findtext(f"bndbox/{corner}")) for corner in CORNERS}
            boxes.append({"image_id": number, "label": entry.findtext("name"), **corners})
    for name, rows in (("images", images), ("boxes-0", boxes[::2]), ("boxes-1", boxes[1::2])):
        pq.write_table(pa.Table.from_pylist(rows), tmp_path / f"{name}.parquet")

    def run(name, *flags):
        tables = tmp_path / "boxes-*.parquet", tmp_path / "images.parquet"
        command = [sys.executable, project / "examples/from_parquet.py", *tables, tmp_path / name, *flags]
        done = subprocess.run(command, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stderr[-4000:]
        assert f"Wrote 24 images with {len(boxes) - 1} boxes." in done.stdout  # One is a stray click.
        assert shardsmith.verify(tmp_path / name).faults == []
        return tmp_path / name

    return run


@pytest.mark.slow
def test_it_writes_the_images_and_boxes_that_the_files_give(run_example, project, tmp_path):
    def contents(folder, split):
        records = by_name(features_in(folder, split))
        return [(name, record["image/encoded"], sorted(boxes_of(record))) for name, record in records.items()]

    of_rows, of_files = run_example("rows"), convert(project / "examples/shapes", output=tmp_path / "files").output
    for split in ("train", "val"):
        assert contents(of_rows, split) == contents(of_files, split)


@pytest.mark.services
@pytest.mark.xdist_group("flink")
def test_flink_gives_the_local_bytes(run_example):
    with deployed("flink", "flink", "flink-job-server") as cluster:
        output = run_example("flink", *cluster.words)
    assert dataset_bytes(output) == dataset_bytes(run_example("local"))


@pytest.mark.services
@pytest.mark.xdist_group("dask")
def test_dask_gives_the_local_bytes(run_example):
    installed("distributed", "dask")
    with deployed("dask") as cluster:
        output = run_example("dask", *cluster.words)
    assert dataset_bytes(output) == dataset_bytes(run_example("local"))


@pytest.mark.services
def test_rows_go_from_a_bucket_to_a_bucket(s3, prefix, source):
    data = source.image("a.jpg")
    url = upload(s3, source.path, f"{prefix}-images")
    rows = [
        {"name": f"{n}.jpg", "image": image, "label": "cat"}
        for n, image in enumerate([data, f"{url}/a.jpg", f"{url}/b"])
    ]
    with open_job("classification", output=(output := f"s3://data/{prefix}"), options=Options(max_rejects=1)) as job:
        with beam.Pipeline(LocalRunner()) as pipeline:
            pipeline | beam.Create(rows) | FromRows(job) | WriteDataset(job)
        summary = read_summary(job)
    assert (summary.images.written, [group.code for group in summary.findings]) == (2, ["missing-image"])
    assert shardsmith.verify(output).faults == []
