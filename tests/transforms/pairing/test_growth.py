"""Four times as many images of one name take about four times the work, counted in lines of Python that are run."""

import sys

from transforms.model.entries import Annotation, Entries, FolderRole, ImageFile, ListRow
from transforms.pairing.keys import settle_names
from transforms.pairing.matching import match_entries

LISTED = FolderRole(list_scope="")


def paired(entries):
    lines = 0

    def count(*_):
        nonlocal lines
        lines += 1
        return count

    earlier = sys.gettrace()
    sys.settrace(count)
    try:
        matches = list(match_entries(settle_names(entries, ""), ""))
    finally:
        sys.settrace(earlier)
    return matches, lines


def in_step(build):
    (_, small), (matches, large) = (paired(build(range(count))) for count in (100, 400))
    assert large < 4.5 * small
    return matches


def test_annotations_that_tie_each_cost_one_image():
    matches = in_step(
        lambda numbers: Entries(
            [ImageFile(f"images/clip{n:03}/1.jpg", FolderRole()) for n in numbers],
            [Annotation(f"xml/take{n:03}/1.xml", FolderRole(), "1.jpg", "1", None) for n in numbers],
        )
    )
    assert [(match.image.path, match.is_contested, *(entry.path for entry in match.findings)) for match in matches] == [
        (f"images/clip{n:03}/1.jpg", True, f"xml/take{n:03}/1.xml") for n in range(400)
    ]
    assert matches[-1].findings[0].seen.endswith("images/clip003/1.jpg and 396 more")


def test_rows_that_tie_put_each_image_in_their_splits():
    matches = in_step(
        lambda numbers: Entries(
            [ImageFile(f"clip{n}/1.jpg", LISTED) for n in numbers],
            rows=[ListRow("list.txt", n, f"old{n}/1.jpg", "val" if n % 2 else "train", "") for n in numbers],
        )
    )
    assert [{row.split for row in match.rows} for match in matches] == [{"train", "val"}] * 400


def test_rows_follow_their_own_folders_annotations_to_images_of_other_names():
    matches = in_step(
        lambda numbers: Entries(
            [ImageFile(f"clip{n}/shot{n}.jpg", FolderRole(list_scope=f"clip{n}")) for n in numbers],
            [
                Annotation(f"clip{n}/1.xml", FolderRole(list_scope=f"clip{n}"), f"shot{n}.jpg", "1", None)
                for n in numbers
            ],
            [ListRow(f"clip{n}/train.txt", 1, "1", "train", f"clip{n}") for n in numbers],
        )
    )
    assert [[row.path for row in match.rows] for match in matches] == [[f"clip{n}/train.txt"] for n in range(400)]
