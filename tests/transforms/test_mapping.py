"""The counts that follow a function over the examples of a batch, with no pipeline."""

import pytest

from shardsmith import UsageError
from shardsmith.storage import FileVersion
from transforms.config.options import Options
from transforms.kinds.detection.kind import Detection
from transforms.mapping import map_batch
from transforms.model.examples import Batch, Example
from transforms.model.findings import Code
from transforms.model.objects import Box, Drawing

KIND = Detection.of(Options().settings)


def example(boxes, splits=("train",)):
    label = (Drawing("a.xml", 0, (9, 9), (Box("cat", 1, 1, 5, 5),) * boxes),)
    return Example("a.jpg", "a.jpg", FileVersion(1, 0, 0, 0), splits, label)


@pytest.mark.parametrize(
    ("made", "images", "boxes"),
    [
        ([example(2)], (1, 0), (2, 0)),
        ([example(1)], (1, 0), (2, 1)),
        ([example(2), example(1), example(0)], (3, 0), (3, 0)),
        ([example(1), example(2, splits=())], (1, 0), (2, 1)),
        ([example(2, splits=())], (1, 1), (2, 2)),
        ([], (1, 1), (2, 2)),
    ],
)
def test_what_is_added_counts_as_found_and_what_is_dropped_as_skipped(made, images, boxes):
    batch = Batch([example(2)])
    batch.ledger.count("found", 1, 2)
    result = map_batch(batch, lambda _: iter(made), KIND)
    counts = [result.ledger.counts[unit] for unit in ("images", "boxes")]
    assert [(count["found"], count["skipped"]) for count in counts] == [images, boxes]
    assert result.examples == [entry for entry in made if entry.splits]
    assert [finding.code for finding in result.ledger.findings] == [Code.SKIPPED_BY_STEP] * images[1]
    assert batch.ledger.counts.plain() == {"images": {"found": 1}, "boxes": {"found": 2}}  # Beam may use it again.


@pytest.mark.parametrize(
    "crop", [(0, 0, 50, 50), (-0.1, 0, 1, 1), (0.5, 0, 0.5, 1), (0, 1, 1, 0), (0, 0, 1, float("nan"))]
)
def test_a_crop_that_is_no_part_of_an_image_is_refused(crop):
    with pytest.raises(UsageError, match=r"a\.jpg: a step gave it the crop .* from 0 to 1"):
        map_batch(Batch([example(1)]), lambda entry: [entry._replace(crop=crop)], KIND)
