"""A program that a user of the release 946769e could have written, with steps of their own. Never edit it.

python own_steps.py SHAPES FOLDER    prints the digest of each step's shards
"""

import hashlib
import json
import sys
from pathlib import Path

import apache_beam as beam

from beam_pipelines import LocalRunner, read_summary
from transforms import (
    AssignShards,
    Batch,
    Box,
    Caption,
    Drawing,
    Example,
    GroupByImage,
    MapExamples,
    PublishDataset,
    ReadAnnotations,
    WriteShards,
    open_job,
)


def build_boxes_anew(example):
    drawings = []
    for old in example.label:
        boxes = [Box(box[0].upper(), *box[1:5], box.line, True, box.truncated, False, "Left", 0.0) for box in old.boxes]
        drawings.append(Drawing(old.path, old.line, old.size, (*boxes, Box("corner", 1, 1, 20, 20)), False, ""))
    return Example(
        f"new/{example.name}", example.path, example.stamp, example.splits, tuple(drawings), example.image_id
    )


def replace_boxes(example):
    drawings = [
        d._replace(boxes=tuple(b._replace(name="shape", xmin=b.xmin + 1) for b in d.boxes)) for d in example.label
    ]
    return example._replace(label=tuple(drawings), splits=("all",))


def build_caption_anew(example):
    path, line, text = example.label
    return Example(example.name, example.path, example.stamp, example.splits, Caption(path, line, text[::-1]), None)


def replace_caption(example):
    return example._replace(label=example.label._replace(text=example.label.text.upper()))


def map_batch(batch):
    examples = [Example(e.name.replace("0", "o"), e.path, e.stamp, e.splits, e.label) for e in batch.examples]
    return Batch(examples, batch.ledger)


def run(kind, source, output, step):
    with open_job(kind, source, output=output) as job:
        with beam.Pipeline(LocalRunner()) as pipeline:
            own = beam.Map(step) if step is map_batch else MapExamples(job, step)
            examples = pipeline | ReadAnnotations(job) | GroupByImage(job) | own
            examples | AssignShards(job) | WriteShards(job) | PublishDataset(job)
        assert read_summary(job).ok
    return {shard.name: hashlib.sha256(shard.read_bytes()).hexdigest() for shard in sorted(output.glob("*.tfrecord"))}


def main(shapes, folder):
    classes = folder / "classes"
    for number, image in enumerate(sorted(shapes.glob("JPEGImages/*.jpg"))[:6]):
        (copy := classes / ("cat", "dog")[number % 2] / image.name).parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(image.read_bytes())
    cases = [("detection", shapes, step) for step in (build_boxes_anew, replace_boxes, map_batch)]
    cases += [("classification", classes, step) for step in (build_caption_anew, replace_caption)]
    return {step.__name__: run(kind, source, folder / step.__name__, step) for kind, source, step in cases}


if __name__ == "__main__":
    print(json.dumps(main(*map(Path, sys.argv[1:])), indent=1))
