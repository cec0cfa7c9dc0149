"""--incremental on detection: which ids, splits and shards stay."""

import json
import os
import shutil

import pytest

import shardsmith
from shardsmith import UsageError
from tests import samples
from tests.conftest import installed
from tests.datasets import CAT, DOG, convert, dataset_bytes, encoded, picture, voc
from tests.growing import content, names_in, places, rewritten, shard_files
from transforms.writing import records

ANT = ("ant", 1, 1, 9, 9)
HALVES = {"split": "train=0.5,val=0.5"}


def remove(source, *stems):
    for path in (path for stem in stems for path in source.path.glob(f"{stem}.*")):
        path.unlink()


def shard_with(result, name):
    return next(shard for shard in shard_files(result.output) if name in names_in(result.output, shard))


@pytest.fixture
def read_images(monkeypatch):
    """The paths of the images that writers have opened."""
    paths, check = [], records.check_image
    monkeypatch.setattr(records, "check_image", lambda path, *rest: paths.append(path) or check(path, *rest))
    return paths


def test_with_no_earlier_dataset_it_is_a_plain_run(forty, tmp_path):
    plain = convert(forty, output=tmp_path / "plain", shards=3, **HALVES)
    assert dataset_bytes(forty.convert(incremental=True, shards=3, **HALVES).output) == dataset_bytes(plain.output)


def test_with_no_change_it_changes_no_byte_and_opens_no_image(forty, read_images):
    before = dataset_bytes(forty.convert(shards=3, **HALVES).output)
    read_images.clear()
    result = forty.convert(incremental=True, shards=3, **HALVES)
    assert (dataset_bytes(result.output), result.summary.shards_kept, read_images) == (before, 6, [])


@pytest.mark.parametrize("has_work_folder", [True, False])
def test_new_images_and_a_new_class_get_a_new_shard_and_later_ids(forty, read_images, has_work_folder):
    old = forty.convert(shards=4)
    before, files = places(old), shard_files(old.output)
    if not has_work_folder:
        shutil.rmtree(old.output / ".shardsmith")
    forty.pair("new", [ANT, CAT])
    forty.pair("newer")
    read_images.clear()
    result = forty.convert(incremental=True, shards=4)
    after = places(result)
    assert result.classes == {"cat": 1, "ant": 2}
    assert {name: after.pop(name) for name in before} == before
    highest = max(number for _, number in before.values())
    assert sorted(after.values()) == [("train", highest + 1), ("train", highest + 2)]
    assert rewritten(files, result.output) == ["train-00004-of-00004.tfrecord"]
    assert (result.summary.shards_kept, len(read_images)) == (4, 2 if has_work_folder else 42)


def test_a_small_last_shard_is_filled_up_and_its_examples_keep_their_order(forty):
    forty.convert(shards=2)
    for week in range(3):
        forty.pair(f"week {week}")
        result = forty.convert(incremental=True, shards=2)
    assert [shard["examples"] for shard in result.manifest["splits"]["train"]["shards"]][2:] == [3]
    assert [example["filename"] for example in shardsmith.Reader(result.output)][-3:] == [
        f"week {n}.jpg" for n in range(3)
    ]


def test_many_new_images_get_shards_of_the_usual_size(forty):
    count = forty.convert(shard_size="20kB").summary.splits["train"].shards
    for number in range(40, 120):
        forty.pair(str(number))
    result = forty.convert(incremental=True, shard_size="20kB")
    assert 3 * count - 2 <= result.summary.splits["train"].shards <= 3 * count + 1
    assert result.summary.shards_kept == count


CHANGES = {
    "relabelled": lambda source: source.write("07.xml", voc("07.jpg", [DOG])),
    "other pixels": lambda source: source.write("07.jpg", encoded(picture(seed=1))),
    "removed": lambda source: remove(source, "07"),
    "damaged": lambda source: source.write("07.jpg", b"no image"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_only_the_shard_of_a_changed_image_is_written_again(forty, tmp_path, change):
    old = forty.convert(shards=4, max_rejects=1)
    before, files, shard = places(old), shard_files(old.output), shard_with(old, "07.jpg")
    CHANGES[change](forty)
    result = forty.convert(incremental=True, shards=4, max_rejects=1)
    assert rewritten(files, result.output) == [shard]
    assert places(result).items() <= before.items()
    assert content(result) == content(convert(forty, output=tmp_path / "fresh", max_rejects=1))


def test_files_that_were_only_touched_or_copied_elsewhere_cost_no_shard(forty, tmp_path):
    files = shard_files(forty.convert(shards=4).output)
    result = convert(shutil.copytree(forty.path, tmp_path / "copy"), output=forty.output, incremental=True)
    assert (rewritten(files, result.output), result.summary.shards_kept) == ([], 4)


def test_new_pixels_under_the_old_size_and_time_are_noticed(forty):
    image = forty / "07.jpg"
    old, stat = forty.convert(shards=4).records["07.jpg"]["image/encoded"][0], image.stat()
    image.write_bytes(new := old.replace(b"JFIF\0\1\1", b"JFIF\0\1\2"))
    os.utime(image, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert forty.convert(incremental=True).records["07.jpg"]["image/encoded"] == [new] != [old]


@pytest.mark.parametrize("damage", ["missing", "a flipped byte", "cut", "catalogue missing"])
@pytest.mark.parametrize("has_work_folder", [True, False])
def test_a_damaged_dataset_is_mended_with_the_same_ids(forty, damage, has_work_folder):
    forty.convert(shards=3)
    remove(forty, "03")
    before = dataset_bytes(forty.convert(incremental=True).output)
    shard = forty.output / "train-00001-of-00003.tfrecord"
    data = shard.read_bytes()
    if damage == "catalogue missing":
        shutil.rmtree(forty.output / "catalog")
    elif damage == "missing":
        shard.unlink()
    else:
        shard.write_bytes(data[:-9] if damage == "cut" else data[:900] + bytes([data[900] ^ 1]) + data[901:])
    if not has_work_folder:
        shutil.rmtree(forty.output / ".shardsmith")
    assert dataset_bytes(forty.convert(incremental=True).output) == before


def test_a_shard_that_is_lost_with_its_catalogue_stops_the_run(forty):
    forty.convert(shards=3)
    shutil.rmtree(forty.output / "catalog")
    (forty.output / "train-00001-of-00003.tfrecord").unlink()
    with pytest.raises(UsageError, match=r"train-00001-of-00003.tfrecord: cannot be read, so --incremental cannot"):
        forty.convert(incremental=True)


def test_the_id_of_a_removed_image_is_never_given_out_again(source):
    for stem in "abc":
        source.pair(stem)
    last, (_, highest) = max(places(source.convert()).items(), key=lambda item: item[1])
    remove(source, last[0])
    (warning,) = source.convert(incremental=True).summary.warnings
    assert f"took 1 image out of the dataset, which the source no longer gives: {last}." in warning
    source.pair("d")
    assert places(source.convert(incremental=True))["d.jpg"] == ("train", highest + 1)


def test_an_emptied_shard_keeps_its_place_and_takes_the_next_images(forty):
    forty.convert(shards=3)
    remove(forty, *(name[:2] for name in names_in(forty.output, "*-00001-of-*")))
    shards = forty.convert(incremental=True, shards=3).manifest["splits"]["train"]["shards"]
    assert [bool(shard["examples"]) for shard in shards] == [True, False, True]
    forty.pair("new")
    assert shard_with(forty.convert(incremental=True, shards=3), "new.jpg") == "train-00001-of-00003.tfrecord"


def test_a_new_image_that_is_rejected_leaves_no_shard_behind(forty):
    files = shard_files(forty.convert(shards=2).output)
    forty.pair("new")
    forty.write("new.jpg", b"no image")
    result = forty.convert(incremental=True, shards=2, max_rejects=1)
    assert (shard_files(result.output), result.images) == (files, (41, 40, 1, 0))


def test_naming_the_parent_folder_moves_no_image(source):
    for number in range(30):
        source.pair(f"week1/{number}")
    before = places(source.convert("week1", **HALVES))
    assert places(source.convert(incremental=True, **HALVES)) == before
    assert places(source.convert(**HALVES)) != before


def test_images_are_known_when_a_second_folder_lengthens_their_names(source):
    for number in range(12):
        source.pair(f"week1/{number}")
    before = places(source.convert(**HALVES))
    for number in range(12):
        source.pair(f"week2/{number}")
    after = places(result := source.convert(incremental=True, **HALVES))
    assert {name: after[f"week1/{name}"] for name in before} == before
    assert (len(after), result.summary.warnings) == (24, ())


def test_a_renamed_file_keeps_its_id_and_its_split(forty):
    before = places(forty.convert(**HALVES))
    for number in range(10):
        (forty / f"0{number}.jpg").rename(forty / f"photo {number}.jpg")
        (forty / f"0{number}.xml").unlink()
        forty.write(f"photo {number}.xml", voc(f"photo {number}.jpg"))
    after = places(forty.convert(incremental=True, **HALVES))
    assert {name.replace("photo ", "0"): place for name, place in after.items()} == before


def test_the_source_wins_where_it_moves_an_image_and_the_id_goes_along_if_it_is_free(source):
    for stem in ("train/a", "train/b", "train/c", "train/d", "val/e", "val/f"):
        source.pair(stem)
    before = places(source.convert())
    clashing, free = (next(name for name, place in before.items() if place == ("train", n)) for n in (1, 4))
    for name in (name for image in (clashing, free) for name in (image, image.replace("jpg", "xml"))):
        (source / name).rename(source / name.replace("train", "val"))
    result = source.convert(incremental=True)
    after = places(result)
    assert [after[name.replace("train", "val")] for name in (clashing, free)] == [("val", 5), ("val", 4)]
    messages = {finding["path"]: finding["message"] for finding in result.findings("moved-image")}
    assert "was in train, and the source now has it in val. It was moved" in messages[free.replace("train", "val")]
    assert "a new image/source_id, as val has given out 1" in messages[clashing.replace("train", "val")]


def test_an_image_in_two_lists_keeps_its_id_in_each(forty):
    forty.fill({"train.txt": "\n".join(f"{n:02d}" for n in range(30)), "val.txt": "\n".join(map(str, range(25, 40)))})
    files = shard_files(forty.convert(shards=2).output)
    shutil.rmtree(forty.output / ".shardsmith")
    result = forty.convert(incremental=True)
    assert (rewritten(files, result.output), result.codes) == ([], {"leakage-listed-twice": 5})


def test_other_shares_hold_only_for_new_images(forty):
    before = places(forty.convert(**HALVES))
    for number in range(40, 50):
        forty.pair(str(number))
    result = forty.convert(incremental=True, split="train=1")
    assert places(result).items() >= before.items()
    assert {split for name, (split, _) in places(result).items() if name not in before} == {"train"}
    assert "another --split or --seed" in result.summary.warnings[0]


def test_force_shuffles_anew_in_any_form_and_keeps_ids_and_splits(forty, tmp_path):
    forty.convert(shards=9, **HALVES)
    forty.pair("new", [ANT])
    grown = forty.convert(incremental=True, **HALVES)
    before = places(grown)
    assert "train has 9 shards, where 1 would hold" in grown.findings("many-small-shards")[0]["message"]
    forty.pair("newer")
    result = forty.convert(incremental=True, force=True, compression="gzip", max_side=64, **HALVES)
    after = places(result)
    assert after.pop("newer.jpg")[1] > max(number for _, number in before.values())
    assert (after, result.classes, result.codes.get("many-small-shards")) == (before, grown.classes, None)
    assert sorted(shard_files(result.output)) == [f"{name}-00000-of-00001.tfrecord.gz" for name in ("train", "val")]
    fresh = convert(forty, output=tmp_path / "fresh", **HALVES)
    assert list(result.records) == list(fresh.records)


def coco(images, categories):
    return {
        "images": [{"id": number, "file_name": name, "width": 100, "height": 50} for name, number in images.items()],
        "annotations": [
            {"id": at, "image_id": number, "category_id": max(categories.values()), "bbox": [1, 1, 9, 9]}
            for at, number in enumerate(images.values())
        ],
        "categories": [{"id": number, "name": name} for name, number in categories.items()],
    }


@pytest.mark.parametrize(
    ("images", "categories", "new_id", "class_id"),
    [
        ({"a.jpg": 70, "b.jpg": 90, "c.jpg": 80}, {"cat": 3, "dog": 17}, 80, 17),
        ({"c.jpg": 1, "a.jpg": 2, "b.jpg": 3}, {"dog": 7, "cat": 8}, 91, 4),
        ({"a.jpg": 70, "c.jpg": 90}, {"cat": 3, "dog": 1}, 91, 4),
    ],
    ids=["the same ids", "exported with other ids", "an id used again"],
)
def test_the_sources_own_ids_hold_while_they_agree_with_the_datasets(source, images, categories, new_id, class_id):
    source.fill({"a.jpg": None, "b.jpg": None, "c.jpg": None, "x.json": coco({"a.jpg": 70, "b.jpg": 90}, {"cat": 3})})
    source.convert()
    result = source.fill({"x.json": coco(images, categories)}).convert(incremental=True)
    ids = {name: number for name, (_, number) in places(result).items()}
    assert ids == {name: {"a.jpg": 70, "b.jpg": 90, "c.jpg": new_id}[name] for name in images}
    assert result.classes == {"cat": 3, "dog": class_id}
    assert ("renumbered-images" in result.codes) == (new_id != 80)


def test_tiles_keep_their_ids_and_an_image_that_grew_gets_more(source):
    for stem in "abcd":
        source.pair(stem)
    before = places(source.convert(tile=50, shards=2))
    source.pair("a", size=(150, 50), real_size=(150, 50))
    source.pair("e")
    after = places(source.convert(tile=50, shards=2, incremental=True))
    assert {name: after.pop(name) for name in before} == before
    assert sorted(after) == ["a_x100_y0.jpg", "e_x0_y0.jpg", "e_x50_y0.jpg"]
    assert min(after.values()) > max(before.values())


@pytest.mark.parametrize("case", ["detection", "segmentation", "classification", "fsns", "ctc", "ctc raw"])
def test_a_dataset_of_the_first_release_grows(tmp_path, project, case):
    samples.build(case, tmp_path)
    shutil.rmtree(output := tmp_path / "output")
    shutil.copytree(project / "tests/compatibility/format_1" / case.replace(" ", "-"), output)
    old = json.loads((output / "manifest.json").read_text())
    files, kind = shard_files(output), case.split()[0]
    for path in (tmp_path / "source").rglob("9*"):
        shutil.copy(path, path.with_name("1" + path.name))
    options = samples.CASES[case] | {"compression": old["compression"], "shards": 1}
    result = convert(tmp_path / "source", output=output, kind=kind, incremental=True, **options)
    assert [name[:20] for name in rewritten(files, output)] == ["train-00001-of-00001"]
    assert (result.manifest["classes"], len(result.records)) == (old["classes"], samples.COUNT + 1)


def test_tfds_reads_a_dataset_with_added_and_emptied_shards(forty):
    tfds = installed("tensorflow_datasets", "test")
    forty.convert(shards=3, **HALVES)
    for number in range(40, 50):
        forty.pair(str(number))
    forty.convert(incremental=True, shards=3, **HALVES)
    remove(forty, *(name[:2] for name in names_in(forty.output, "*-00001-of-*")))
    result = forty.convert(incremental=True, shards=3, **HALVES)
    builder = tfds.builder_from_directory(result.output)
    for split, names in result.splits.items():
        assert sorted(example["image/filename"].numpy().decode() for example in builder.as_dataset(split)) == names
