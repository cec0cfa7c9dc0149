"""A step that makes several examples of one, such as tiling, is one function."""

import io

import apache_beam as beam
import numpy as np
import pytest
from PIL import Image

import shardsmith
from beam_pipelines import LocalRunner, Options, read_summary
from tests.datasets import CAT, DOG, Result, encoded, picture, voc
from transforms import (
    AssignShards,
    FlatMapExamples,
    GroupByImage,
    PublishDataset,
    ReadAnnotations,
    WriteShards,
    open_job,
)

PIXELS = np.asarray(picture())


def halves(example):
    (drawing,) = example.label
    half, height = drawing.size[0] / 2, drawing.size[1]
    for column in range(2):
        moved = (box._replace(xmin=box.xmin - column * half, xmax=box.xmax - column * half) for box in drawing.boxes)
        inside = tuple(box for box in moved if box.xmin >= 0 and box.xmax <= half)
        yield example._replace(
            name=f"{column}/{example.name}",
            crop=(column / 2, 0, (column + 1) / 2, 1),
            label=(drawing._replace(size=(half, height), boxes=inside),),
        )


def run(function, source, **options):
    with open_job(source.kind, source, output=source.output, options=Options(**options)) as job:
        with beam.Pipeline(LocalRunner()) as pipeline:
            examples = pipeline | ReadAnnotations(job) | GroupByImage(job) | FlatMapExamples(job, function)
            examples | AssignShards(job) | WriteShards(job) | PublishDataset(job)
        return Result(read_summary(job), source.output)


@pytest.mark.parametrize(("orientation", "stored"), [(1, PIXELS), (6, np.rot90(PIXELS)), (6, PIXELS)])
def test_tiles_have_their_own_pixels_and_boxes_however_the_image_was_turned(source, orientation, stored):
    exif = Image.Exif()
    exif[0x0112] = orientation
    source.write("a.png", encoded(Image.fromarray(stored), "PNG", exif=exif))
    source.write("a.xml", voc("a.png", [CAT, DOG]))
    result = run(halves, source)
    assert (result.images, result.box_counts, shardsmith.verify(source.output).faults) == (
        (2, 2, 0, 0),
        (2, 2, 0, 0),
        [],
    )
    assert result.boxes == {"0/a.png": [("cat", 0.2, 0.2, 1, 0.8)], "1/a.png": [("dog", 0.2, 0.1, 0.8, 0.5)]}
    np.testing.assert_array_equal(np.hstack([result.examples[f"{n}/a.png"]["image"] for n in range(2)]), PIXELS)


def test_a_tile_of_an_image_that_was_enlarged_after_labelling_keeps_its_boxes_and_can_be_shrunk(source):
    source.pair("a", [CAT, DOG], real_size=(400, 200))
    result = run(halves, source, max_side=80)
    assert result.boxes["1/a.jpg"] == [("dog", 0.2, 0.1, 0.8, 0.5)]
    tile = Image.open(io.BytesIO(result.records["1/a.jpg"]["image/encoded"][0]))
    expected = Image.open(source / "a.jpg").crop((200, 0, 400, 200)).resize((80, 80))
    assert (tile.format, np.abs(np.asarray(tile, int) - expected).mean() < 3) == ("JPEG", True)


def test_a_crop_keeps_at_least_one_pixel(classes):
    classes.fill({"cat/a.png": None, "dog/b.png": None})
    result = run(lambda example: [example._replace(crop=(0.999, 0, 1, 0.001))], classes)
    assert [example["image"].shape for example in result.examples.values()] == [(1, 1, 3)] * 2


def test_a_crop_gets_its_part_of_the_images_mask(source):
    source.kind = "segmentation"
    source.image("a.png")
    source.write("a_mask.png", encoded(Image.fromarray(ids := PIXELS[..., 0] // 64), "PNG"))
    result = run(lambda example: [example._replace(crop=(0.5, 0.2, 0.9, 1))], source)
    np.testing.assert_array_equal(np.squeeze(result.examples["a.png"]["mask"]), ids[10:, 50:90])
