"""What becomes of each match: an example with its splits, a skip or a reject. No file is read."""

import pytest

from shardsmith.storage import FileRef, FileVersion
from transforms.config.options import Options
from transforms.kinds.detection.kind import Detection
from transforms.model.entries import Annotation, Entries, FolderRole, ImageFile, ListRow
from transforms.model.findings import Code
from transforms.model.objects import Box, Drawing
from transforms.model.roots import Roots
from transforms.model.source import Source
from transforms.pairing.examples import Pairing, make_examples

VERSION = FileVersion(1, 2, 3, 4)
CAT, CLICK, INVERTED = Box("cat", 10, 10, 50, 40), Box("cat", 5, 5, 5, 5), Box("cat", 9, 9, 2, 2)


def image(stem="images/a", fault="", **role):
    return ImageFile(f"{stem}.jpg", FolderRole(**role), file=FileRef(f"/source/{stem}.jpg", VERSION), fault=fault)


def annotation(*boxes, path="labels/a.xml", **role):
    return Annotation(path, FolderRole(**role), "", "a", Drawing(path, 0, (100, 50), boxes), len(boxes))


def batch_of(images, annotations=(), rows=(), fallback="train", **options):
    settings = Options(**options).settings
    source = Source(Roots({"": "/source"}), "images", len(images), fallback, (), ())
    pairing = Pairing(source, Detection.of(settings), settings.splits)
    return make_examples(Entries(images, [*annotations], [*rows]), pairing)


def test_an_example_has_all_that_its_writer_needs():
    labelled = annotation(CAT)._replace(line=3, image_id=17)
    (example,) = batch_of([image()], [labelled]).examples
    assert example[:6] == ("a.jpg", "images/a.jpg", VERSION, ("train",), (labelled.label,), 17)
    assert (example.image, example.origin) == (FileRef("/source/images/a.jpg", VERSION), ("labels/a.xml", 3))


@pytest.mark.parametrize(
    ("images", "annotations", "outcome", "boxes", "code"),
    [
        ([image()], [], "skipped", 0, Code.UNLABELLED_IMAGE),
        ([image()], [annotation(CAT, list_scope="")], "skipped", 1, Code.UNLISTED_IMAGE),
        ([], [annotation(CAT, CAT)], "rejected", 2, Code.MISSING_IMAGE),
        ([image(fault="is a broken link")], [annotation(CAT)], "rejected", 1, Code.UNOPENABLE_IMAGE),
        ([image()], [annotation(CAT, CLICK, INVERTED)], "rejected", 3, Code.INVERTED_BOX),
    ],
)
def test_an_image_that_is_left_out_is_counted_and_has_one_reason(images, annotations, outcome, boxes, code):
    batch = batch_of(images, annotations)
    assert (batch.examples, [finding.code for finding in batch.ledger.findings]) == ([], [code])
    assert batch.ledger.counts["images"] == {"found": 1, outcome: 1}
    assert batch.ledger.counts["boxes"][outcome] == boxes


def test_a_dropped_box_is_counted_and_its_example_remembers_the_repair():
    batch = batch_of([image()], [annotation(CAT, CLICK)])
    (example,), (repair,) = batch.examples, batch.ledger.findings
    assert (example.label[0].boxes, example.repairs, repair.code.level) == ((CAT,), (repair,), "repair")
    assert batch.ledger.counts["boxes"]["skipped"] == 1


@pytest.mark.parametrize(("role", "options"), [({"is_negative": True}, {}), ({}, {"unlabelled": "keep"})])
def test_an_image_with_no_annotation_is_a_negative_if_its_format_or_the_user_says_so(role, options):
    batch = batch_of([image(**role)], **options)
    assert [example.label for example in batch.examples] == [()]
    assert [finding.code for finding in batch.ledger.findings] == [Code.NEGATIVE_IMAGE]


def test_an_image_that_an_annotation_may_have_meant_is_no_negative():
    batch = batch_of([image("one/a"), image("two/a")], [annotation(CAT)], unlabelled="keep")
    assert (batch.examples, batch.ledger.counts["images"]) == ([], {"found": 2, "rejected": 1, "skipped": 1})


def test_a_table_that_was_guessed_labels_only_an_image_that_nothing_else_does():
    guessed = annotation(CAT, path="guess.csv")._replace(is_fallback=True)
    for annotations, used in (([guessed], "guess.csv"), ([guessed, annotation(CAT)], "labels/a.xml")):
        (example,) = batch_of([image()], annotations).examples
        assert [drawing.path for drawing in example.label] == [used]


@pytest.mark.parametrize(
    ("of_image", "of_annotation", "listed_in", "options", "splits"),
    [
        ({}, {}, [], {}, ("train",)),
        ({"named_split": "val"}, {}, [], {}, ("val",)),
        ({"named_split": "val"}, {"named_split": "test"}, [], {}, ("test",)),
        ({"declared_splits": ("val",)}, {"named_split": "test"}, [], {}, ("val",)),
        ({}, {"named_split": "test", "list_scope": ""}, ["val", "train"], {}, ("train", "val")),
        ({}, {"given_splits": ("mine",), "list_scope": ""}, ["val"], {}, ("mine",)),
        ({}, {"given_splits": ("mine",), "list_scope": ""}, ["val"], {"split": "drawn=1"}, ("drawn",)),
    ],
)
def test_options_overrule_lists_which_overrule_the_names_of_folders(
    of_image, of_annotation, listed_in, options, splits
):
    rows = [ListRow(f"{split}.txt", 1, "a", split, "") for split in listed_in]
    batch = batch_of([image(**of_image)], [annotation(CAT, **of_annotation)], rows, **options)
    assert [example.splits for example in batch.examples] == [splits]
    assert [finding.code for finding in batch.ledger.findings] == [Code.LEAKAGE_LISTED_TWICE] * (len(splits) - 1)


def test_an_image_outside_the_splits_of_a_divided_source_is_skipped():
    batch = batch_of([image()], [annotation(CAT)], fallback="")
    assert (batch.examples, [finding.code for finding in batch.ledger.findings]) == ([], [Code.UNLISTED_IMAGE])


def test_drawn_splits_have_about_their_shares():
    images = [image(f"images/{number}", is_negative=True) for number in range(1_000)]
    drawn = [example.splits for example in batch_of(images, split="train=0.8,val=0.2").examples]
    assert len(drawn) == drawn.count(("train",)) + drawn.count(("val",)) == 1_000
    assert 160 < drawn.count(("val",)) < 240
