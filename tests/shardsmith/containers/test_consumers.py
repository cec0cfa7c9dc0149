"""Hugging Face's datasets, webdataset, DuckDB and pandas read the shards with no code of ours."""

import base64
import functools
import io
import shutil
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from shardsmith import Reader, read_manifest
from tests import samples
from tests.conftest import installed
from tests.datasets import CAT, convert
from tests.shaped import CLASSES, build_multi_label, build_shaped, wedge

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("hugging-face")]

both = pytest.mark.parametrize("container", ["parquet", "webdataset"])


@pytest.fixture(scope="module")
def real(data, tmp_path_factory):
    kinds = {"bccd": "detection", "camvid": "segmentation", "ants-bees": "classification"}

    @functools.cache
    def converted(name, container):
        output = tmp_path_factory.mktemp(container) / name
        return convert(data / name, output=output, kind=kinds.get(name), container=container, workers=1).output

    return converted


def columns_of(example):
    """An example of either container under the columns of Parquet."""
    if "json" not in example:
        return example
    return example["json"] | {"image": example["jpg"], "mask": example.get("mask.png")}


def loaded_beside_ours(hugging_face, folder):
    """The features, and each example with the one that our reader gives for it."""
    dataset, manifest = hugging_face.load_dataset(str(folder)), read_manifest(folder)
    assert dataset.num_rows == {name: split.examples for name, split in manifest.splits.items()}
    pairs = [
        pair for name in dataset for pair in zip(map(columns_of, dataset[name]), Reader(folder, name), strict=True)
    ]
    for theirs, ours in pairs:
        assert theirs["filename"] == ours["filename"]
        assert np.array_equal(theirs.pop("image").convert("RGB"), ours.pop("image"))
    features = next(iter(dataset.values())).features
    return features.get("json", features), pairs


@both
def test_load_dataset_gives_bccds_splits_images_boxes_and_names(hugging_face, real, container):
    features, pairs = loaded_beside_ours(hugging_face, real("bccd", container))
    assert (len(pairs), features["objects"]["category"].feature.names) == (364, ["Platelets", "RBC", "WBC"])
    for theirs, ours in pairs:
        corners = [[x, y, x + width, y + height] for x, y, width, height in theirs["objects"]["bbox"]]
        assert corners == ours["boxes"].round().tolist()
        assert theirs["objects"]["category"] == (ours["labels"] - 1).tolist()


@both
def test_load_dataset_gives_camvids_masks(hugging_face, real, container):
    _, pairs = loaded_beside_ours(hugging_face, folder := real("camvid", container))
    assert all(np.array_equal(theirs["mask"], ours["mask"]) for theirs, ours in pairs)
    assert (
        f"| Road | {dict(map(reversed, read_manifest(folder).names_by_id.items()))['Road']} |"
        in (folder / "README.md").read_text()
    )


@both
def test_load_dataset_gives_the_classes_of_ants_and_bees(hugging_face, real, container):
    features, pairs = loaded_beside_ours(hugging_face, real("ants-bees", container))
    assert [features["label"].int2str(theirs["label"]) for theirs, _ in pairs] == [
        ours["filename"].split("/")[1] for _, ours in pairs
    ]


def test_duckdb_and_pandas_count_boxes_by_class(real):
    folder, duckdb = real("bccd", "parquet"), installed("duckdb", "test-consumers")
    expected = read_manifest(folder).splits["train"].statistics["boxes_by_class"]
    query = (
        "select name, count(*) from (select unnest(objects.category_name) as name from read_parquet(?)) group by name"
    )
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        assert dict(connection.execute(query, [f"{folder}/data/train-*.parquet"]).fetchall()) == expected
    table = pd.read_parquet(folder / "data/train-00000-of-00001.parquet")
    assert Counter(name for objects in table["objects"] for name in objects["category_name"]) == expected


@both
def test_the_builders_find_the_splits_without_the_card_and_past_the_side_files(hugging_face, real, container, tmp_path):
    folder = shutil.copytree(real("ants-bees", container), tmp_path / "copy")
    (folder / "README.md").unlink()
    assert list(hugging_face.load_dataset(container, data_dir=str(folder)).num_rows.values()) == [21, 20]


@both
def test_shapes_and_lists_of_classes_load(hugging_face, container, tmp_path):
    rows = hugging_face.load_dataset(str(build_shaped(tmp_path / "a", container=container)), split="train")
    objects = next(row for row in map(columns_of, rows) if row["filename"] == "1.png")["objects"]
    assert objects["keypoints"] == [[value for point in wedge(1, 0) for value in (*point, 2)]]
    (mask,) = objects["mask"]
    mask = mask if container == "parquet" else Image.open(io.BytesIO(base64.b64decode(mask)))
    assert (mask.size, mask.getpixel((15, 20))) == ((97, 64), 1)
    rows = hugging_face.load_dataset(str(build_multi_label(tmp_path / "b", container=container)), split="train")
    names = rows.features.get("json", rows.features)["label"].feature.names
    assert {row["filename"]: [names[n] for n in row["label"]] for row in map(columns_of, rows)} == CLASSES


@both
def test_any_names_of_splits_and_classes_load_with_empty_shards(hugging_face, container, source):
    names = ["---", "no", "null", "1.0", "a: b #c", "<b>|[x](y)", "'\"\\", "猫\u2028🐈"]
    for number, name in enumerate(names):
        source.pair(f"{number}", [(name, *CAT[1:])])
    result = source.convert(container=container, split={"all": 0.4, "No": 0.3, "null": 0.3}, shards=9)
    assert "this split is called 'all_' there" in " ".join(result.summary.warnings)
    for streaming in (False, True):
        dataset = hugging_face.load_dataset(str(result.output), streaming=streaming)
        assert set(dataset) == {"all_", "No", "null"}
        assert sum(1 for split in dataset.values() for _ in split) == len(names)
        features = dataset["No"].features
        assert features.get("json", features)["objects"]["category"].feature.names == sorted(names)


@both
def test_a_dataset_with_no_class_loads(hugging_face, container, source):
    source.pair("empty", [])
    assert hugging_face.load_dataset(str(source.convert(container=container).output)).num_rows == {"train": 1}


@both
def test_a_grown_dataset_loads(hugging_face, container, source):
    for number in range(6):
        source.pair(str(number))
    first = source.convert(container=container, shards=3)
    assert hugging_face.load_dataset(str(first.output)).num_rows == {"train": 6}
    emptied = read_manifest(first.output).shards()[1].examples
    start = read_manifest(first.output).shards()[0].examples
    for name in list(first.records)[start : start + emptied]:
        for path in source.path.glob(name.replace("jpg", "*")):
            path.unlink()
    source.pair("new", [("ant", *CAT[1:])])
    result = source.convert(container=container, incremental=True)
    assert 0 in [shard.examples for shard in read_manifest(result.output).shards()]
    features, pairs = loaded_beside_ours(hugging_face, result.output)
    assert (len(pairs), features["objects"]["category"].feature.names) == (7 - emptied, ["cat", "ant"])


@pytest.mark.parametrize("case", samples.CASES)
def test_webdataset_reads_each_kind(case, tmp_path):
    webdataset = installed("webdataset", "test-consumers")
    folder = samples.build(case, tmp_path, container="webdataset", shards=14)
    paths = sorted(map(str, folder.glob("train-*.tar")))
    examples = list(webdataset.WebDataset(paths, shardshuffle=False).decode("rgb8"))
    assert len({frozenset(example) for example in examples}) == 1
    for theirs, ours in zip(examples, Reader(folder), strict=True):
        image = ours["image"]
        pixels = np.frombuffer(theirs["pixels"], np.uint8).reshape(image.shape) if "raw" in case else theirs["jpg"]
        np.testing.assert_array_equal(pixels[..., : image.shape[2]], image)
        if "boxes" in ours:
            assert [box[:2] for box in theirs["json"]["objects"]["bbox"]] == ours["boxes"][:, :2].round().tolist()
        elif "mask" in ours:
            np.testing.assert_array_equal(theirs["mask.png"][..., 0], ours["mask"])
        else:
            assert theirs["txt"] == ours["text"] if "text" in ours else theirs["cls"] == ours["label"]
