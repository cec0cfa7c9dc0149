"""The dataset card of Parquet and WebDataset shards, and the README.md of a user."""

import pytest
import yaml

import shardsmith
from tests.datasets import CAT


@pytest.fixture
def readme(source):
    source.pair("a")
    return source.output / "README.md"


def test_it_has_the_splits_classes_and_counts_and_names_stay_text(source, readme):
    source.pair("b", [CAT, ("[x](y) | *z*", *CAT[1:])])
    source.convert(container="parquet")
    _, front, prose = readme.read_text().split("---\n", 2)
    assert yaml.safe_load(front)["dataset_info"]["splits"][0]["num_examples"] == 2
    assert "| cat | 2 | 2 |" in prose
    assert "| &#91;x&#93;&#40;y&#41; &#124; &#42;z&#42; | 1 | 1 |" in prose


def test_it_follows_the_dataset_and_goes_with_its_container(source, readme):
    source.convert(container="parquet")
    source.pair("b")
    assert source.convert(container="webdataset").summary.warnings == ()
    assert ("2 examples" in readme.read_text(), (source.output / "data").exists()) == (True, False)
    source.convert()
    assert not readme.exists()


def test_a_users_readme_is_kept_and_the_card_goes_beside_it(source, readme):
    source.output.mkdir()
    readme.write_text("Mine")
    (warning,) = source.convert(container="parquet").summary.warnings
    assert (readme.read_text(), "dataset_card.md" in warning) == ("Mine", True)
    readme.unlink()
    source.convert(container="parquet")
    assert (readme.exists(), (source.output / "dataset_card.md").exists()) == (True, False)


def test_an_edited_card_is_sound_and_is_never_replaced_or_deleted(source, readme):
    source.convert(container="parquet")
    readme.write_text(edited := readme.read_text().replace("---\n", "---\nlicense: mit\n", 1) + "By us.")
    assert shardsmith.verify(source.output).ok
    assert source.convert(container="parquet", force=True).summary.warnings == ()
    source.pair("b")
    assert "README.md" in source.convert(container="parquet").summary.warnings[0]
    source.convert()
    assert readme.read_text() == edited


def test_an_edited_card_outlives_another_container(source, readme):
    source.convert(container="parquet")
    readme.write_text(edited := readme.read_text() + "By us.")
    source.convert()
    assert readme.read_text() == edited


def test_verify_faults_a_card_that_declares_other_classes(source, readme):
    source.convert(container="parquet")
    readme.write_text(readme.read_text().replace("'0': cat", "'0': dog"))
    assert [fault.path for fault in shardsmith.verify(source.output).faults] == [str(readme)]
