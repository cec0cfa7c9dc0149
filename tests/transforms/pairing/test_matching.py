"""Which image each annotation and each list row gets, from entries that are built by hand. No file is read."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from transforms.model import names
from transforms.model.entries import Annotation, Entries, FolderRole, ImageFile, ListRow
from transforms.model.findings import Code, Finding
from transforms.pairing.keys import is_settled, settle_names
from transforms.pairing.matching import match_entries


def image(path, **role):
    return ImageFile(path, FolderRole(**role))


def xml(path, tag="", **role):
    """An annotation with a file of its own, whose name also suggests an image."""
    return Annotation(path, FolderRole(**role), tag, names.without_extension(names.name_of(path)), None)


def table_row(named, line=2, path="boxes.csv", **role):
    return Annotation(path, FolderRole(**role), named, "", None, line=line)


def matched(images, annotations=(), rows=()):
    """The matches, and all findings. Names are settled first only if need be, as in the pipeline."""
    entries = Entries([image(entry) if isinstance(entry, str) else entry for entry in images], [*annotations], [*rows])
    entries = entries if is_settled(annotations, rows) else settle_names(entries, "")
    matches = list(match_entries(entries, ""))
    return matches, [*entries.ledger.findings, *(finding for match in matches for finding in match.findings)]


def pairs(images, annotations):
    """The annotations' paths by their image's, which is None where it is missing, and the findings' codes."""
    matches, findings = matched(images, annotations)
    found = {}
    for match in (match for match in matches if match.annotations):
        found.setdefault(match.image and match.image.path, []).extend(entry.path for entry in match.annotations)
    return found, [finding.code for finding in findings]


def splits(images, annotations, rows):
    matches, findings = matched(images, annotations, rows)
    return {match.image.path: sorted(row.split for row in match.rows) for match in matches}, findings


@pytest.mark.parametrize(
    ("annotation", "chosen", "others"),
    [
        pytest.param(xml("Annotations/1.xml"), "Annotations/1.jpg", ["JPEGImages/1.jpg"], id="beside"),
        pytest.param(xml("labels/day/1.xml"), "images/day/1.jpg", ["images/night/1.jpg"], id="parallel"),
        pytest.param(xml("a/1.xml", "b/1.jpg"), "a/1.jpg", ["b/1.jpg"], id="beside, not the tag's folder"),
        pytest.param(xml("x/1.xml", r"C:\old\b\1.jpg"), "new/b/1.jpg", ["new/a/1.jpg"], id="the tag's folder"),
        pytest.param(
            xml("x/1.xml", named_split="val"),
            image("b/1.jpg", named_split="val"),
            [image("a/1.jpg", named_split="train")],
            id="the same split",
        ),
        pytest.param(xml("boxes/day/1.xml"), "frames/day/1.jpg", ["frames/night/1.jpg"], id="one level differs"),
        pytest.param(xml("x/1.xml"), "frames/1.png", ["masks/1.png"], id="no mask"),
        pytest.param(xml("1.xml", "1.png"), "1.png", ["1.jpg"], id="the tag's extension"),
        pytest.param(xml("A.xml"), "A.jpg", ["a.jpg"], id="the same case"),
        pytest.param(xml("Annotations/1.xml"), "JPEGImages/1.jpg", ["images/1.jpg"], id="VOC's own folder"),
        pytest.param(table_row("../b/1.jpg", path="a/t.csv"), "b/1.jpg", ["a/b/1.jpg", "a/1.jpg"], id="a row's path"),
        pytest.param(table_row("1.jpg", path="a/t.csv"), "a/1.jpg", ["1.jpg"], id="beside the table"),
    ],
)
def test_the_strongest_hint_chooses_among_images_of_one_name(annotation, chosen, others):
    path = chosen if isinstance(chosen, str) else chosen.path
    for images in ([chosen, *others], [*others, chosen]):
        assert pairs(images, [annotation]) == ({path: [annotation.path]}, [])


@pytest.mark.parametrize(
    ("named", "path"), [("A.JPG", "a.jpg"), ("a.png", "a.jpg"), ("a", "a.jpg"), ("e\u0301.jpg", "\u00e9.jpg")]
)
def test_a_name_that_differs_in_case_extension_or_unicode_form_matches_with_a_note(named, path):
    assert pairs([path], [table_row(named)]) == ({path: ["boxes.csv"]}, [Code.INEXACT_FILENAME])


def test_other_dots_in_a_name_count():
    assert pairs(["a.v1.jpg"], [xml("a.v2.xml")]) == ({None: ["a.v2.xml"]}, [Code.MISSING_IMAGE])


@pytest.mark.parametrize(
    ("images", "chosen", "codes"),
    [
        (["own.jpg", "tag.jpg"], "own.jpg", [Code.STALE_FILENAME]),
        (["own.jpg"], "own.jpg", [Code.UNMATCHED_FILENAME]),
        (["tag.jpg"], "tag.jpg", []),
        (["elsewhere/own.jpg", "tag.jpg"], "tag.jpg", []),
        ([], None, [Code.MISSING_IMAGE]),
    ],
)
def test_an_annotation_with_two_names_takes_its_own_if_that_image_is_near(images, chosen, codes):
    assert pairs(images, [xml("own.xml", "tag.jpg", has_images=True)]) == ({chosen: ["own.xml"]}, codes)


def test_several_files_of_one_image_are_merged_in_the_order_of_their_paths_with_a_note():
    found = pairs(["1.jpg"], [xml("second/1.xml"), xml("first/1.xml")])
    assert found == ({"1.jpg": ["first/1.xml", "second/1.xml"]}, [Code.MERGED_ANNOTATIONS])


def test_several_rows_of_one_image_are_merged_in_the_order_of_their_lines_with_no_note():
    (match,), findings = matched(["1.jpg"], [table_row("1.jpg", 9), table_row("1.jpg", 2)])
    assert ([entry.line for entry in match.annotations], findings) == ([2, 9], [])


def test_an_annotation_whose_image_is_missing_does_not_join_another_folders_image():
    annotations = [xml("a/1.xml", has_images=True), xml("b/1.xml", has_images=True)]
    assert pairs(["b/1.jpg"], annotations) == ({"b/1.jpg": ["b/1.xml"], None: ["a/1.xml"]}, [Code.MISSING_IMAGE])


def test_a_missing_image_is_one_reject_however_many_rows_name_it():
    matches, findings = matched([], [table_row("a/1.jpg", 2), table_row("b/1.jpg", 3), table_row("a/1.jpg", 4)])
    assert [[entry.line for entry in match.annotations] for match in matches] == [[2, 4], [3]]
    assert [(finding.code, finding.line) for finding in findings] == [(Code.MISSING_IMAGE, 2), (Code.MISSING_IMAGE, 3)]


def test_an_annotation_that_could_not_be_read_is_not_also_blamed_for_a_missing_image():
    broken = xml("1.xml")._replace(findings=(Finding(Code.MALFORMED_ANNOTATION, "1.xml", ""),))
    assert pairs([], [broken]) == ({None: ["1.xml"]}, [])


def test_a_tie_rejects_one_of_its_images_and_marks_them_all():
    matches, findings = matched(["b/1.jpg", "a/1.jpg", "a/2.jpg"], [xml("x/1.xml")])
    assert {match.image.path: (len(match.annotations), match.is_contested) for match in matches} == {
        "a/1.jpg": (1, True),
        "b/1.jpg": (0, True),
        "a/2.jpg": (0, False),
    }
    assert findings == [Finding(Code.AMBIGUOUS_IMAGE, "x/1.xml", "could belong to a/1.jpg, b/1.jpg")]


def test_a_tie_costs_no_image_that_has_an_annotation_of_its_own():
    found = pairs(["a/1.jpg", "b/1.jpg"], [xml("a/1.xml"), xml("b/1.xml"), xml("x/1.xml")])
    assert found == ({"a/1.jpg": ["a/1.xml"], "b/1.jpg": ["b/1.xml"], None: ["x/1.xml"]}, [Code.AMBIGUOUS_IMAGE])


def test_a_file_with_no_images_extension_counts_only_when_it_is_named_and_has_no_rival():
    bare = [ImageFile(name, FolderRole(), is_certain=False) for name in ("named", "unnamed", "both")]
    matches, _ = matched([*bare, "far/both.jpg"], [xml("named.xml"), xml("both.xml")])
    assert sorted(match.image.path for match in matches) == ["far/both.jpg", "named"]


def test_a_list_covers_only_the_images_of_its_own_folder():
    images = [image("2007/1.jpg", list_scope="2007"), image("2012/1.jpg", list_scope="2012")]
    rows = [ListRow("2007/val.txt", 1, "1", "val", "2007"), ListRow("2019/val.txt", 3, "1", "val", "2019")]
    assert splits(images, [], rows) == (
        {"2007/1.jpg": ["val"], "2012/1.jpg": []},
        [Finding(Code.UNMATCHED_LIST_ENTRY, "2019/val.txt", "lists '1', which is no image", 3)],
    )


def test_a_row_with_a_folder_lists_one_image_and_a_bare_name_lists_all_that_have_it():
    images = [image(path, list_scope="") for path in ("a/1.jpg", "b/1.jpg")]
    rows = [ListRow("train.txt", 1, "1", "train", ""), ListRow("val.txt", 1, "old/b/1.jpg", "val", "")]
    assert splits(images, [], rows) == ({"a/1.jpg": ["train"], "b/1.jpg": ["train", "val"]}, [])


def test_a_row_that_names_an_annotation_follows_it_to_its_image():
    annotation, row = xml("7.xml", "photo.jpg", list_scope=""), ListRow("val.txt", 1, "7", "val", "")
    assert splits(["photo.jpg"], [annotation], [row]) == ({"photo.jpg": ["val"]}, [])


@pytest.mark.parametrize(
    ("paths", "listed"), [(["a.jpg"], {"a.jpg": ["val"]}), (["a.jpg", "a 1.jpg"], {"a.jpg": [], "a 1.jpg": ["val"]})]
)
def test_a_rows_second_word_is_a_column_unless_an_image_has_both_words_for_a_name(paths, listed):
    row = ListRow("val.txt", 1, "a 1", "val", "", first_word="a")
    assert splits([image(path, list_scope="") for path in paths], [], [row]) == (listed, [])


stems = st.builds("{}{}".format, st.sampled_from(["", "a/", "b/", "images/a/", "labels/a/"]), st.sampled_from("12"))
files = st.builds(
    lambda stem, tag, near: xml(f"{stem}.xml", tag, has_images=near),
    stems,
    st.sampled_from(["", "1.jpg", "b/2.jpg"]),
    st.booleans(),
)


@given(
    st.lists(stems.map("{}.jpg".format), min_size=1, unique=True),
    st.lists(files, min_size=1, unique_by=lambda annotation: annotation.path),
    st.data(),
)
def test_each_image_and_annotation_is_in_one_match_whatever_order_they_come_in(images, annotations, data):
    def outcome(images, annotations):
        matches, findings = matched(images, annotations)
        paths = [(match.image.path if match.image else "", [a.path for a in match.annotations]) for match in matches]
        return sorted(paths), sorted(map(str, findings))

    paths, findings = outcome(images, annotations)
    assert [path for path, _ in paths if path] == sorted(images)
    assert sorted(path for _, own in paths for path in own) == sorted(entry.path for entry in annotations)
    assert outcome(data.draw(st.permutations(images)), data.draw(st.permutations(annotations))) == (paths, findings)


@given(st.lists(stems, min_size=1, unique=True))
def test_an_annotation_beside_its_image_always_gets_it(drawn):
    found = pairs([f"{stem}.jpg" for stem in drawn], [xml(f"{stem}.xml", has_images=True) for stem in drawn])
    assert found == ({f"{stem}.jpg": [f"{stem}.xml"] for stem in drawn}, [])
