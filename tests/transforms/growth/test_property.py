"""Weeks of random additions, changes and removals."""

import random
import shutil

import pytest

from tests.datasets import convert, dataset_bytes, encoded, picture, voc
from tests.growing import content, places, rewritten, shard_files

OPTIONS = [
    {"split": "train=0.6,val=0.3,test=0.1", "shard_size": "8kB"},
    {"split": "train=0.5,val=0.5", "shards": 3, "compression": "gzip"},
    {"split": "train=0.7,val=0.3", "tile": 50, "shards": 2},
    {"split": "train=0.7,val=0.3", "stratify": True, "group_by": r"^\d", "shards": 2},
    {"split": "train=0.7,val=0.3", "container": "webdataset", "shards": 3},
]


@pytest.mark.parametrize("seed", range(len(OPTIONS)))
def test_the_examples_are_a_fresh_runs_and_no_id_or_split_ever_changes(source, tmp_path, seed, remembers_any_source):
    chance, options = random.Random(seed), OPTIONS[seed]
    stems, given, classes, before, files, kept = set(), set(), {}, {}, {}, 0

    def label(stem, week):
        boxes = [(chance.choice("zyxwvuts"[: week + 2]), 10, 10, 40, 40) for _ in range(chance.randint(0, 2))]
        source.write(f"{stem}.xml", voc(f"{stem}.jpg", boxes))

    def draw(stem):
        source.write(f"{stem}.jpg", encoded(picture(seed=chance.getrandbits(32))))

    for week in range(6):
        for stem in chance.sample(sorted(stems), chance.randint(1, 4) * (week % 2)):
            match chance.randrange(3):
                case 0:
                    label(stem, week)
                case 1:
                    draw(stem)
                case 2:
                    stems.remove(stem)
                    (source / f"{stem}.jpg").unlink(), (source / f"{stem}.xml").unlink()
        for stem in (f"{chance.getrandbits(40)}" for _ in range(chance.randint(0, 6) if week else 20)):
            stems.add(stem)
            label(stem, week)
            draw(stem)
        if chance.random() < 0.3:
            shutil.rmtree(source.output / ".shardsmith", ignore_errors=True)
        if week:
            shutil.copytree(source.output, twin := tmp_path / f"twin {week}", ignore=shutil.ignore_patterns(".*"))
            convert(source, output=twin, incremental=True, **options)

        result = source.convert(incremental=True, **options)
        after = places(result)
        assert content(result) == content(convert(source, output=tmp_path / f"fresh {week}", **options))
        assert {name: after[name] for name in before.keys() & after} == {
            name: before[name] for name in before.keys() & after
        }
        assert all(after[name][1] > max(given, default=0) for name in after.keys() - before)
        assert result.classes.items() >= classes.items()
        assert not week or dataset_bytes(twin) == dataset_bytes(result.output), "the work folder changed the result"
        shards = shard_files(result.output)
        assert all(files[name][1] != shards[name][1] for name in files.keys() & rewritten(files, result.output))
        given |= {number for _, number in after.values()}
        before, classes, files, kept = after, result.classes, shards, kept + result.summary.shards_kept
    assert kept > 5
    assert len(classes) > 3
