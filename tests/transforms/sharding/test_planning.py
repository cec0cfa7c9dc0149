"""The survey, the plan and each example's shard, from examples that are built by hand. No file is read."""

import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardsmith.labels.label_map import LabelClass
from shardsmith.storage import FileRef, FileVersion
from transforms.config.options import Options
from transforms.kinds.classes import GivenClasses
from transforms.kinds.detection.kind import Detection
from transforms.model.examples import Batch, Example
from transforms.model.findings import Code, Finding
from transforms.model.ledger import Ledger
from transforms.model.objects import Box, Drawing
from transforms.model.plan import Plan, Shard
from transforms.model.roots import Roots
from transforms.sharding import assigning, planning
from transforms.sharding.batches import pack_batch

ROOTS = Roots({"": "/source"})
MB = 1_000_000


def example(name, classes=("cat",), splits=("train",), size=1, image_id=None):
    label = (Drawing(f"{name}.xml", 0, (9, 9), tuple(Box(name, 1, 1, 5, 5) for name in classes)),)
    return Example(f"{name}.jpg", f"{name}.jpg", FileVersion(size, 0, 0, 0), splits, label, image_id)


def plan_of(*batches, label_map=None, only_checks=False, **options):
    """The plan, and the codes and messages of its findings."""
    settings = Options(**options).settings
    kind = Detection.of(settings)
    total = planning.merge_surveys(
        (planning.survey(pack_batch(batch, kind, ROOTS, settings.shards.seed), settings.shards) for batch in batches),
        settings.shards,
    )
    plan, ledger = planning.make_plan(total, kind, label_map, settings.shards, only_checks=only_checks)
    return plan, [(finding.code, finding.seen) for finding in ledger.findings]


def packed(examples, seed=0):
    return pack_batch(Batch(list(examples)), Detection.of(Options().settings), ROOTS, seed).examples


def shard_of(packed_examples):
    return assigning.filled(Shard("train", 0, []), packed_examples, Plan((), {"train": 1}, (), 0, True))


def shards_of(examples, seed=0, **shard_counts):
    """The names in each shard, in the order of their records."""
    shards = assigning.by_shard(packed(examples, seed), Plan((), shard_counts, (), len(examples), True))
    return {key: [entry.name for entry in shard_of(own).examples] for key, own in shards.items()}


def test_a_survey_counts_each_box_once_and_an_example_in_each_of_its_splits():
    batch = Batch([example("a", ["cat", "cat", "dog"], ("train", "val"), size=10), example("b", [], size=5)])
    settings = Options().settings
    assert planning.survey(pack_batch(batch, Detection.of(settings), ROOTS, 0), settings.shards).counts.plain() == {
        "classes": {"cat": 2, "dog": 1},
        "examples": {"train": 2, "val": 1},
        "bytes": {"train": 15, "val": 10},
    }


def test_classes_are_numbered_by_name_across_batches():
    plan, findings = plan_of(Batch([example("a", ["zebra"])]), Batch([example("b", ["cat", "ant"])]))
    assert (plan.classes, findings) == ((LabelClass(1, "ant"), LabelClass(2, "cat"), LabelClass(3, "zebra")), [])


def test_the_ids_that_one_batch_declares_hold_for_all():
    declaring = Batch(ledger=Ledger(declared_classes={(7, "cat"), (3, "unused")}))
    plan, _ = plan_of(Batch([example("a", ["cat", "ant"])]), declaring)
    assert plan.classes == (LabelClass(3, "unused"), LabelClass(7, "cat"), LabelClass(8, "ant"))


@pytest.mark.parametrize(
    ("count", "size", "options", "shards"),
    [
        (3, 1, {}, 1),
        (4, 25 * MB, {}, 1),
        (4, 25 * MB + 1, {}, 2),
        (5_000, 1, {}, 1),
        (5_001, 1, {}, 2),
        (2, 900 * MB, {}, 2),
        (2, 0, {}, 1),
        (10, MB, {"shard_size": "3MB"}, 4),
        (2, 9 * MB, {"shard_size": "1MB"}, 2),
        (2, 0, {"shard_size": "1MB"}, 1),
        (2, 1, {"shards": 7}, 7),
    ],
)
def test_the_number_of_shards_follows_the_bytes_the_examples_and_the_options(count, size, options, shards):
    plan, _ = plan_of(Batch([example("a", size=size)] * count), **options)
    assert (plan.shard_counts, plan.examples) == ({"train": shards}, count)


def test_each_split_is_sized_by_its_own_examples():
    examples = [example("a", splits=("val", "train"), size=60 * MB), example("b", size=60 * MB)]
    plan, _ = plan_of(Batch(examples))
    assert (list(plan.shard_counts.items()), plan.examples) == ([("train", 2), ("val", 1)], 3)


@pytest.mark.parametrize(
    ("second", "are_kept"), [(0, True), (2**24 - 1, True), (5, False), (None, False), (-1, False), (2**24, False)]
)
def test_image_ids_are_kept_only_in_a_split_where_all_are_usable(second, are_kept):
    first = Batch([example("a", image_id=5), example("v", splits=("val",), image_id=5)])
    plan, findings = plan_of(first, Batch([example("b", image_id=second)]))
    assert plan.splits_with_ids == (("train", "val") if are_kept else ("val",))
    assert [code for code, _ in findings] == ([] if are_kept else [Code.RENUMBERED_IMAGES])


def test_a_source_with_no_image_ids_gets_no_note_about_them():
    plan, findings = plan_of(Batch([example("a")]))
    assert (plan.splits_with_ids, findings) == ((), [])


def test_an_option_that_names_no_class_of_the_source_is_noted():
    ledger = Ledger(declared_classes={(1, "declared")})
    ledger.counts["--rename"]["kitten"] += 1
    options = {"rename": ["kitten=cat", "puppy=dog"], "drop_class": ["declared", "bird"]}
    assert plan_of(Batch([example("a")], ledger), **options)[1] == [
        (Code.UNUSED_OPTION, "--rename names 'puppy', which nothing is labelled as"),
        (Code.UNUSED_OPTION, "--drop-class names 'bird', which nothing is labelled as"),
    ]


@pytest.mark.parametrize(("code", "goes_on"), [(Code.MISSING_IMAGE, True), (Code.UNREADABLE_FILE, False)])
def test_a_fatal_finding_in_any_batch_stops_a_conversion_and_no_check(code, goes_on):
    batches = Batch(ledger=Ledger([Finding(code, "boxes.csv", "")])), Batch([example("a")])
    assert plan_of(*batches)[0].goes_on is goes_on
    assert plan_of(*batches, only_checks=True)[0].goes_on


def test_a_class_that_the_label_map_lacks_stops_a_conversion():
    label_map = GivenClasses("map.pbtxt", (LabelClass(4, "cat"),))
    assert plan_of(Batch([example("a")]), label_map=label_map)[0].goes_on
    plan, findings = plan_of(Batch([example("a", ["cat", "dog"])]), label_map=label_map)
    assert (plan.goes_on, [code for code, _ in findings]) == (False, [Code.UNKNOWN_CLASS])


examples = st.lists(
    st.builds(
        example,
        st.text("abc", min_size=1, max_size=4),
        st.lists(st.sampled_from(["cat", "dog"]), max_size=2),
        st.sampled_from([("train",), ("val",), ("train", "val")]),
        st.integers(0, 80 * MB),
        st.none() | st.integers(0, 30),
    ),
    min_size=1,
    max_size=12,
    unique_by=lambda entry: entry.name,
)


@given(examples, st.data())
def test_the_plan_does_not_depend_on_how_examples_are_batched(drawn, data):
    shuffled = data.draw(st.permutations(drawn))
    cuts = [0, *sorted(data.draw(st.lists(st.integers(0, len(drawn)), max_size=3))), len(drawn)]
    plan, findings = plan_of(*(Batch(shuffled[start:end]) for start, end in itertools.pairwise(cuts)))
    assert (plan, findings) == plan_of(Batch(drawn))
    assert plan.examples == sum(len(entry.splits) for entry in drawn)


@given(examples, st.integers(1, 5), st.integers(1, 5))
def test_each_example_is_in_one_shard_of_each_of_its_splits_whatever_order_they_come_in(drawn, train, val):
    shards = shards_of(drawn, train=train, val=val)
    found = sorted((split, name) for (split, _), names in shards.items() for name in names)
    assert found == sorted((split, entry.name) for entry in drawn for split in entry.splits)
    assert all(0 <= number < {"train": train, "val": val}[split] for split, number in shards)
    assert shards == shards_of(drawn[::-1], train=train, val=val)


def test_the_order_of_records_is_that_of_released_datasets_and_follows_the_seed():
    forty = [example(f"{number:02d}") for number in range(40)]
    first = ["02.jpg", "20.jpg", "17.jpg", "38.jpg"]
    assert shards_of(forty, train=1)["train", 0][:4] == first
    assert shards_of(forty, seed=1, train=1)["train", 0][:4] != first


def test_examples_spread_evenly_and_a_new_one_changes_one_shard():
    many = [example(str(number)) for number in range(800)]
    before, after = shards_of(many, train=4), shards_of([*many, example("new")], train=4)
    assert [160 < len(names) < 240 for names in before.values()] == [True] * 4
    assert sum(before[key] != after[key] for key in after) == 1


@pytest.mark.parametrize(
    "change", [{"classes": ["dog"]}, {"size": 2}, {"image_id": 1}, {"splits": ("train", "val")}, {"name": "c"}]
)
def test_a_shards_digest_changes_with_any_of_its_examples(change):
    def digest(*examples):
        return shard_of(packed(examples)).digest

    same = digest(example("a"), example("b"))
    assert digest(example("b"), example("a")) == same != digest(example("a"), example(**{"name": "b", **change}))


def test_an_example_that_a_users_step_built_gets_the_image_at_its_path():
    built = example("sub/a")
    elsewhere = built._replace(image=FileRef("/elsewhere/a.jpg", built.stamp))
    replaced = elsewhere._replace(path="b.jpg", stamp=FileVersion(2, 0, 0, 0))
    assert [shard_of(packed([entry])).examples[0].image for entry in (built, elsewhere, replaced)] == [
        FileRef("/source/sub/a.jpg", built.stamp),
        elsewhere.image,
        FileRef("/source/b.jpg", replaced.stamp),
    ]
