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
    Batch,
    FlatMapExamples,
    FromRows,
    GroupByImage,
    MapExamples,
    PublishDataset,
    ReadAnnotations,
    WriteDataset,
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


def mirrored_wrongly(example):
    (drawing,) = example.label
    boxes = tuple(box._replace(xmin=100 - box.xmin, xmax=100 - box.xmax) for box in drawing.boxes)
    return example._replace(label=(drawing._replace(boxes=boxes),))


@pytest.mark.parametrize("is_ours", [True, False])
def test_a_box_that_any_step_mirrors_wrongly_is_not_published(source, is_ours):
    source.pair("a")
    with open_job("detection", source, output=source.output) as job:
        with beam.Pipeline(LocalRunner()) as pipeline:
            plain = beam.Map(lambda batch: Batch(list(map(mirrored_wrongly, batch.examples)), batch.ledger))
            step = MapExamples(job, mirrored_wrongly) if is_ours else plain
            pipeline | ReadAnnotations(job) | GroupByImage(job) | step | WriteDataset(job)
        result = Result(read_summary(job), source.output)
    assert (result.images, (source.output / "manifest.json").exists()) == ((1, 0, 1, 0), False)
    assert "a.xml:2: after a step of your own, the 'cat' box (90, 10, 50, 40)" in result.message("inverted-box")


def renamed(example, new_names, prefix, *, unwanted):
    return None if example.name in unwanted else example._replace(name=prefix + new_names[example.name])


# Under a cluster's name, the steps are sealed as they are for one.
@pytest.mark.parametrize("runner", ["DirectRunner", "FlinkRunner"])
def test_a_step_takes_side_inputs_and_rows_may_be_in_windows(tmp_path, runner):
    rows = [{"name": name, "image": encoded(picture()), "label": "cat"} for name in "ab"]
    with open_job("classification", output=tmp_path, options=Options(runner=runner)) as job:
        with beam.Pipeline(LocalRunner()) as pipeline:
            names = beam.pvalue.AsDict(pipeline | "Names" >> beam.Create([("a", "c")]))
            unwanted = beam.pvalue.AsList(pipeline | "Unwanted" >> beam.Create(["b"]))
            timed = pipeline | beam.Create(rows) | beam.Map(lambda r: beam.window.TimestampedValue(r, ord(r["name"])))
            examples = timed | beam.WindowInto(beam.window.FixedWindows(1)) | FromRows(job)
            examples | MapExamples(job, renamed, names, "new/", unwanted=unwanted) | WriteDataset(job)
        result = Result(read_summary(job), tmp_path)
    assert (list(result.records), result.images) == (["new/c"], (2, 1, 0, 1))


def test_dask_refuses_a_side_input_before_the_run():
    class DaskRunner(beam.runners.PipelineRunner):
        """Importing Beam's own takes seconds."""

    with open_job("classification") as job, pytest.raises(shardsmith.UsageError, match="Dask runner repeats"):
        batches = beam.Pipeline(DaskRunner()) | beam.Create([])
        batches | MapExamples(job, renamed, beam.pvalue.AsList(batches))
