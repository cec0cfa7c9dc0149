"""The counts that follow a function over the examples of a batch, with no pipeline."""

import pytest

from shardsmith import UsageError
from shardsmith.storage import FileVersion
from transforms.config.options import Options
from transforms.kinds import kind_called
from transforms.kinds.detection.kind import Detection
from transforms.mapping import check_batch, map_batch
from transforms.model.captions import Caption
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
    "crop", [(0, 0, 50, 50), (-0.1, 0, 1, 1), (0.5, 0, 0.5, 1), (0, 1, 1, 0), (0, 0, 1, float("nan")), (0, 1), "0011"]
)
def test_a_crop_that_is_no_part_of_an_image_is_refused(crop):
    with pytest.raises(UsageError, match=r"a\.jpg: a step gave it the crop .* from 0 to 1"):
        map_batch(Batch([example(1)]), lambda entry: [entry._replace(crop=crop)], KIND)


def with_box(*fields):
    return example(0)._replace(label=(Drawing("a.xml", 0, (9, 9), (Box("cat", 1, 1, 5, 5), Box(*fields))),))


@pytest.mark.parametrize(
    ("kind", "made", "code"),
    [
        ("detection", with_box("cat", 8, 1, 4, 5), Code.INVERTED_BOX),
        ("detection", with_box("cat", 1, 1, float("nan"), 5), Code.UNREADABLE_BOX),
        ("detection", with_box("", 1, 1, 4, 5), Code.UNREADABLE_BOX),
        ("detection", with_box(3, 1, 1, 4, 5), Code.UNREADABLE_BOX),
        *(
            (kind, example(0)._replace(label=Caption("a.txt", 0, text)), code)
            for kind, text, code in [
                ("classification", " ", Code.UNUSABLE_LABEL),
                ("ctc", "a\nb", Code.UNUSABLE_LABEL),
                ("fsns", "a" * 38, Code.TEXT_TOO_LONG),
            ]
        ),
    ],
)
def test_a_label_that_no_annotation_could_have_is_rejected(kind, made, code):
    result = check_batch(Batch([made]), kind_called(kind).of(Options().settings))
    assert (result.examples, [finding.code for finding in result.ledger.findings]) == ([], [code])
    assert result.ledger.counts["images"] == {"rejected": 1}


def test_a_box_is_repaired_as_an_annotations_is():
    kind = Detection.of(Options(inverted="swap").settings)
    result = check_batch(Batch([with_box("cat", 8, 1, 4, 5), with_box("cat", 2, 2, 2, 2)]), kind)
    assert [entry.label for entry in result.examples] == [with_box("cat", 4, 1, 8, 5).label, example(1).label]
    assert [entry.repairs[0].code for entry in result.examples] == [Code.SWAPPED_BOX, Code.EMPTY_BOX]
    assert result.ledger.counts["boxes"]["skipped"] == 1


def test_options_do_not_rename_or_drop_a_second_time():
    kind = Detection.of(Options(rename=["cat=dog"], drop_class=["owl"], skip_difficult=True).settings)
    sound = with_box("owl", 1, 1, 4, 5, 0, True)
    assert check_batch(Batch([sound]), kind).examples == [sound]


@pytest.mark.parametrize(
    ("made", "words"),
    [
        ({"name": "a.jpg"}, "gave a dict for it"),
        (example(1, splits="train"), "the splits 'train'"),
        (example(1, splits=("../a",)), "the splits"),
        (example(1, splits=("train", "train")), "Name each of them once"),
        (example(1)._replace(name=""), "the name ''"),
        (example(1)._replace(label=example(1).label[0]), "a label that is none for detection"),
        (with_box("cat", "1", 1, 4, 5), "a label that is none for detection"),
    ],
)
def test_a_result_of_the_wrong_type_stops_the_run(made, words):
    with pytest.raises(UsageError, match=rf"a\.jpg: a step .*{words}"):
        check_batch(map_batch(Batch([example(1)]), lambda _: [made], KIND), KIND)
