"""An archive gives what its unpacked folder gives."""

import json
import zipfile

import pytest

from beam_pipelines import Options
from shardsmith import DataError, UsageError
from tests.archives import files_in, replace_bytes, tarred, zip_link, zipped
from tests.datasets import CAT_OUT, CSV_HEADER, DOG, Folder, convert, dataset_bytes, encoded, picture, pictures, voc
from transforms import open_job

ROW = "0 0.3 0.5 0.4 0.6"
COCO = {
    "images": [{"id": 1, "file_name": "a.jpg"}],
    "annotations": [{"image_id": 1, "category_id": 1, "bbox": [10, 10, 40, 30]}],
    "categories": [{"id": 1, "name": "cat"}],
}


@pytest.fixture
def packed(tmp_path):
    """A second folder, for archives."""
    return Folder(tmp_path / "packed/source")


def work_for(*sources, kind="detection", **options):
    """All that the launcher gives the workers, but for where the bytes lie."""
    with open_job(kind, *sources, options=Options(**options)) as job:
        groups = [group._replace(refs=()) for number in range(job.chunks) for group in job.work.read_chunk(number)]
        assert {"images", "annotations"} <= {group.use for group in groups}
        return groups, job.source.image_folder, job.source.fallback_split, job.source.notes, job.work.read_account()


def test_a_download_gives_the_dataset_of_its_unpacked_folder(data, tmp_path):
    zipfile.ZipFile(data / "archives/yolo.zip").extractall(tmp_path / "yolo")
    result = convert(data / "archives/yolo.zip", output=tmp_path / "a")
    assert (result.images, result.box_counts) == ((12, 12, 0, 0), (16, 16, 0, 0))
    assert dataset_bytes(tmp_path / "a") == dataset_bytes(convert(tmp_path / "yolo", output=tmp_path / "b").output)


@pytest.mark.parametrize(
    ("top", "litter"),
    [("", {}), ("./", {}), ("My Pets/", {"__MACOSX/My Pets/train/._a.jpg": b"x", ".DS_Store": b"x"})],
)
def test_a_top_folder_and_litter_change_nothing(source, packed, top, litter):
    source.pair("train/a"), source.pair("val/b")
    assert work_for(zipped(packed / "a.zip", files_in(source, top) | litter)) == work_for(source)


def test_a_lone_split_folder_stays_a_split(source, packed):
    source.pair("val/a")
    assert work_for(zipped(packed / "data.zip", files_in(source))) == work_for(source)


def test_a_path_may_lead_into_an_archive(source, packed):
    source.fill({"d/x/a.jpg": None, "d/x/a.txt": ROW, "d/data.yaml": "names: [cat]\nval: x", "other/b.jpg": None})
    archive = tarred(packed / "a.tar", files_in(source))
    for path in ("d", "d/data.yaml"):
        assert work_for(f"{archive}/{path}") == work_for(source / path)


@pytest.mark.parametrize("has_tops", [True, False])
def test_archives_of_annotations_and_of_images_are_read_as_if_unpacked_side_by_side(source, packed, has_tops):
    source.fill(pictures("train2017/a.jpg", "val2017/a.jpg"))
    source.fill({f"annotations/instances_{split}2017.json": COCO for split in ("train", "val")})
    parts = ("annotations", "train2017", "val2017")
    first, *others = (zipped(packed / f"{part}.zip", files_in(source / part, f"{part}/" * has_tops)) for part in parts)
    assert work_for(first, images=others) == work_for(source / parts[0], images=[source / part for part in parts[1:]])
    assert work_for(first) == work_for(source / parts[0])
    assert work_for(packed) == work_for(source)


@pytest.mark.parametrize("top", ["", "images/"])
def test_an_archive_in_the_source_takes_the_place_of_its_folder(source, packed, top):
    labels = {"labels/train/a.txt": ROW, "labels/val/a.txt": ROW, "classes.txt": "cat"}
    source.fill(labels | pictures("images/train/a.jpg", "images/val/a.jpg"))
    archive = zipped(packed.fill(labels) / "images.zip", files_in(source / "images", top))
    assert work_for(packed, images=archive) == work_for(source, images=source / "images")


def test_the_image_folder_beside_an_archive_of_annotations_is_found(source):
    source.fill({"images/a.jpg": None, "annotations/a.xml": voc("a.jpg")})
    archive = zipped(source / "download.zip", files_in(source / "annotations", "annotations/"))
    assert work_for(archive) == work_for(source / "annotations")


def test_masks_are_read_from_an_archive(tmp_path, packed):
    source = Folder(tmp_path / "source", "segmentation")
    source.fill({"photos/a.jpg": None, "truth/a.png": encoded(picture().convert("L").point(lambda v: v > 128), "PNG")})
    photos, truth = (zipped(packed / f"{part}.zip", files_in(source / part)) for part in ("photos", "truth"))
    result = convert(photos, output=packed.output, kind="segmentation", masks=truth)
    assert dataset_bytes(result.output) == dataset_bytes(source.convert("photos", masks=source / "truth").output)


def test_a_compressed_tar_is_unpacked_for_the_run_with_a_note(source, packed):
    source.pair("a")
    tarred(packed / "a.tar.gz", files_in(source, "pets/"), "w:gz")
    result = packed.convert("a.tar.gz")
    assert (result.boxes, result.codes) == ({"a.jpg": [CAT_OUT]}, {"unpacked-archive": 1})
    assert not list(packed.output.rglob("unpacked"))


def test_each_bad_member_is_a_reject_that_names_it(source, packed):
    jpegs = {stem: source.pair(stem) for stem in ("sound", "checksum", "link", "huge", "label")}
    source.write("label.xml", voc("label.jpg", [DOG]))
    members = files_in(source) | {"huge.jpg": jpegs["huge"] + bytes(100_000)}
    members[zip_link("link.jpg")] = members.pop("link.jpg") and str(source / "link.jpg")
    archive = zipped(packed / "a.zip", members)
    replace_bytes(archive, jpegs["checksum"][-40:], bytes(40))
    replace_bytes(archive, b">dog<", b">hog<")
    result = packed.convert("a.zip", max_rejects=4, max_image_size="50kB")
    assert (result.boxes, result.images) == ({"sound.jpg": [CAT_OUT]}, (5, 1, 4, 0))
    messages = [json.loads(line)["message"] for line in (packed.output / "findings.jsonl").read_text().splitlines()]
    starts = "checksum.jpg: does not match", "huge.jpg: is larger", "label.xml: does not match", "link.jpg: is a link"
    assert len(messages) == 4 and all(map(str.startswith, sorted(messages), starts)), messages


def test_a_damaged_table_stops_the_run(source, packed):
    source.fill({"a.jpg": None, "boxes.csv": CSV_HEADER + "a.jpg,100,50,cat,10,10,50,40"})
    replace_bytes(zipped(packed / "a.zip", files_in(source)), b",cat,", b",cot,")
    with pytest.raises(DataError, match=r"boxes\.csv: does not match its checksum"):
        packed.convert("a.zip")


def test_an_archive_that_is_not_named_is_read_only_where_there_is_no_other_data(source, packed):
    source.pair("a")
    zipped(packed.fill({"README.md": "x"}) / "pets.zip", files_in(source))
    assert packed.convert().boxes == {"a.jpg": [CAT_OUT]}
    packed.pair("b")
    result = packed.convert()
    assert (result.boxes, result.codes) == ({"b.jpg": [CAT_OUT]}, {"unread-file": 1})


def test_an_archive_inside_an_archive_gets_the_cure(source):
    zipped(source.fill({"README.md": "x"}) / "pets.zip", {"a.jpg": b"x"})
    zipped(source / "outer.zip", files_in(source))
    assert f"Unpack {source / 'outer.zip'}, and name the inner one" in source.refusal("outer.zip")
    assert "is an archive inside an archive" in source.refusal("outer.zip/pets.zip")


def test_a_refused_archive_leaves_no_output(source):
    zipped(source / "a.zip", {"../a.jpg": b"x"})
    with pytest.raises(DataError, match=r"its member \.\./a\.jpg"):
        source.convert("a.zip")
    assert [path.name for path in source.path.parent.rglob("*")] == ["source", "a.zip"]


def test_no_output_goes_into_an_archive(source, packed):
    source.pair("a")
    archive = zipped(packed / "a.zip", files_in(source))
    with pytest.raises(UsageError, match="nothing is written into one"):
        convert(archive, output=f"{archive}/records")
