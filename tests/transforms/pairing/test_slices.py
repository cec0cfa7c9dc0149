"""Pairing in slices gives what pairing all at once gives, and keeps the groups small."""

import copy
import random
from collections import Counter, defaultdict

import pytest
from PIL import Image

from tests.datasets import SIZE, Folder, dataset_bytes, voc
from transforms.model import names
from transforms.model.entries import Annotation, Entries, FolderRole, ImageFile, ListRow
from transforms.pairing.homes import Homes
from transforms.pairing.keys import annotation_key, settle_names
from transforms.pairing.matching import match_alone, match_entries
from transforms.pairing.slices import Claims, Slice, hand_over
from transforms.steps import entry_pieces

LAYOUTS = [
    ("{}", "{}"),
    ("images/{}", "labels/{}"),
    ("{}/JPEGImages", "{}/Annotations"),
    ("frames/{}", "boxes/{}"),
    ("train/{}/cam", "train/{}/cam"),
]


def drawn_source(chance):
    """Video folders in some layouts, with a few of the faults that pairing knows."""
    scopes = chance.choice([[None], [None], [""], ["", "other", None]])
    entries, layouts, uses_table = Entries(), chance.sample(LAYOUTS, chance.choice([1, 1, 2])), chance.random() < 0.4
    rates = defaultdict(lambda: chance.choice([0, 0, 0, 0.05, 0.3]))

    def unless(fault, usual, *others):
        return chance.choice(others) if chance.random() < rates[fault] else usual

    def role():
        split, scope = unless("split", "", "train", "val"), unless("scope", scopes[0], *scopes)
        return FolderRole(named_split=split, list_scope=scope, has_images=unless("far", True, False))

    def written(fault, folder, name):
        others = name, f"C:\\old/{folder}/{name}", f"{folder.upper()}/{name}", f"../v1/{name}"
        return unless(fault, f"{folder}/{name}", *others)

    for video in [*(f"v{number}" for number in range(chance.randint(1, 14))), unless("case", "w", "V1")]:
        images, labels = (folder.format(video) for folder in chance.choice(layouts))
        image_role, label_role = role(), role()
        for stem in "12":
            for ending in unless("files", unless("missing", [".jpg"], []), [".jpg", ".png"], [""], [".JPG", ""]):
                entries.images.append(ImageFile(f"{images}/{stem}{ending}", image_role, is_certain=bool(ending)))
            for number in range(unless("copies", 1, 0, 2)):
                name = unless("name", f"{stem}.jpg", f"{stem}.png", "1.jpg", "9.jpg")
                if unless("format", uses_table, not uses_table):
                    table = unless("table", "t.csv", f"{labels}/t.csv")
                    entries.annotations.append(Annotation(table, role(), written("path", images, name), "", None))
                else:
                    own, tag = unless("own", stem, "7"), unless("tag", name, "", f"{images}/{name}", f"v2/{name}")
                    entries.annotations.append(Annotation(f"{labels}/{own}.{number}", label_role, tag, own, None))
            if scopes[0] is not None and unless("unlisted", True, False):
                listed, first_word = unless("row", (written("list", images, stem), ""), ("7", ""), (f"{stem} 1", stem))
                split, scope = chance.choice(["train", "val"]), unless("list scope", "", "other")
                entries.rows.append(ListRow("list.txt", len(entries.rows), listed, split, scope, first_word))
    # The label tells annotations apart, and so shows their order.
    entries.annotations = [entry._replace(label=number) for number, entry in enumerate(entries.annotations)]
    return entries


def outcome(matches, findings):
    described = Counter(
        (
            match.image and match.image._replace(counts_for=1),
            tuple(entry._replace(position=0) for entry in match.annotations),
            frozenset(row.split for row in match.rows),
            tuple(match.findings),
            match.is_contested,
        )
        for match in matches
    )
    return described, Counter(findings)


def at_once(entries, image_folder):
    settled = settle_names(entries, image_folder)
    return list(match_entries(settled, image_folder)), settled.ledger.findings


def in_slices(entries, homes, image_folder, chance):
    """Also gives the numbers of the pairs that stayed although their stem was claimed, and of the others that did."""
    parts, count = defaultdict(Entries), chance.choice([2, 100])
    slice_of = defaultdict(lambda: chance.randrange(count))
    for image in entries.images:
        parts[slice_of[names.pairing_key(image.path), homes.of_folder(names.folder_of(image.path))]].images += [image]
    for position, entry in enumerate(entries.annotations):
        part = parts[slice_of[annotation_key(entry), homes.of_annotation(entry)]]
        part.annotations.append(entry._replace(position=position))
    for row in entries.rows:
        parts[slice_of[names.pairing_key(row.image), homes.of_row(row)]].rows.append(row)
    slices, claims, strays, final = (
        [Slice(part, homes, image_folder) for part in parts.values()],
        Claims(),
        Entries(),
        [],
    )
    for own in slices:
        claims.merge(own.claims)
    for own in slices:
        final += hand_over(own.pairs, claims, own.strays, image_folder)
        strays.merge(own.strays)
    matches, findings = at_once(strays, image_folder)
    stayed = Counter(names.pairing_key(pair.image.path) in claims.traits for pair in final)
    return [*matches, *(match for pair in final for match in match_alone(*pair))], findings, stayed


def compare(seed):
    chance = random.Random(seed)
    entries, image_folder = drawn_source(chance), chance.choice(["", "images"])
    scopes = {entry.role.list_scope for entry in (*entries.images, *entries.annotations)}
    homes = Homes(0, chance.randint(1, 3), len(scopes) == 1 or not entries.rows)
    *sliced, stayed = in_slices(copy.deepcopy(entries), homes, image_folder, chance)
    whole = at_once(entries, image_folder)
    assert outcome(*sliced) == outcome(*whole), seed
    return stayed, {finding.code.name for match in whole[0] for finding in (*match.findings, *whole[1])}


def test_slices_give_the_matches_and_findings_of_pairing_all_at_once():
    results = [compare(seed) for seed in range(250)]
    stayed = sum((counts for counts, _ in results), Counter())
    assert stayed[False] > 500 and stayed[True] > 30
    assert set().union(*(codes for _, codes in results)) == {
        "AMBIGUOUS_IMAGE",
        "INEXACT_FILENAME",
        "MERGED_ANNOTATIONS",
        "MISSING_IMAGE",
        "STALE_FILENAME",
        "UNMATCHED_FILENAME",
        "UNMATCHED_LIST_ENTRY",
    }


VIDEOS = [f"video{number}" for number in range(48)]
ROW = "{}/0001.jpg,cat,10,10,40,40\n"


def beside(source):
    for video in VIDEOS:
        source.pair(f"{video}/0001")


def parallel_with_lists(source):
    for video in VIDEOS:
        source.fill({f"JPEGImages/{video}/cam/0001.jpg": None, f"Annotations/{video}/cam/0001.xml": voc("0001.jpg")})
    for split, videos in (("train", VIDEOS[:40]), ("val", VIDEOS[40:])):
        source.write(f"ImageSets/Main/{split}.txt", "".join(f"{video}/cam/0001\n" for video in videos))


def class_folders(source):
    source.kind = "classification"
    source.fill({f"{video}/0001.jpg": None for video in VIDEOS})


def masks(source):
    source.kind = "segmentation"
    for video in VIDEOS:
        source.image(f"images/{video}/0001.jpg")
        Image.new("L", SIZE, 1).save(source.write(f"masks/{video}/0001.png", b""))


def table(source):
    source.fill({f"frames/{video}/0001.jpg": None for video in VIDEOS})
    source.write("boxes.csv", "filename,class,xmin,ymin,xmax,ymax\n" + "".join(map(ROW.format, VIDEOS)))


def one_image_missing(source):
    beside(source)
    (source / "video7/0001.jpg").unlink()


def records(source):
    beside(loose := Folder(source.path.parent / "loose"))
    loose.output = source.path / "records"
    loose.convert()


@pytest.mark.parametrize(
    "build", [beside, parallel_with_lists, class_folders, masks, table, one_image_missing, records]
)
def test_no_group_holds_all_images_of_a_stem(source, monkeypatch, build):
    build(source)
    whole = dataset_bytes(source.convert(max_rejects=1).output)
    monkeypatch.setattr("transforms.job._IMAGES_A_PARTITION", 12)
    monkeypatch.setattr("transforms.pairing.homes._IMAGES_A_SLICE", 12)
    sizes, merged = [], entry_pieces.merged

    def measured(pieces):
        entries = merged(pieces)
        sizes.append(max(len(entries.images), len(entries.annotations)))
        return entries

    monkeypatch.setattr(entry_pieces, "merged", measured)
    assert dataset_bytes(source.convert(max_rejects=1, force=True).output) == whole
    assert 12 <= max(sizes) <= 20
