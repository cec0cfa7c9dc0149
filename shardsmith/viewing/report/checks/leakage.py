"""The checks of the splits: that there are those that training needs, and that they share nothing."""

import re
from collections.abc import Iterator

from shardsmith.text import counted, shortened
from shardsmith.viewing.report import codes
from shardsmith.viewing.report.checks.check import Check, Link, Status
from shardsmith.viewing.report.facts import Facts
from shardsmith.viewing.report.splits import role_of
from shardsmith.viewing.report.totals import count_of

_FLATTERS = "A model's scores there will be too good."
_TOGETHER = "convert again with --split and --group-by."
# A name that ends in a counter, as a frame's does.
_NUMBERED = re.compile(r"(.*\D)\d+\.\w+", re.DOTALL)


def checks(facts: Facts) -> Iterator[Check]:
    if len(facts.dataset.splits) > 1:
        yield _copies(facts)
        for code, what in (
            (codes.AUGMENTED, "Augmented copies of one original"),
            (codes.GROUPED, "Images of one group"),
        ):
            if group := facts.by_code.get(code):
                text = f"{what} lie in several splits: {count_of(group)}"
                yield Check(Status.FIX, text, group.cure or _FLATTERS, [_findings(code)])
        yield _videos(facts)
    yield from _near_duplicates(facts)


def _findings(code: str) -> Link:
    return Link("See them", "findings", code)


def _copies(facts: Facts) -> Check:
    is_whole = facts.overlap.compared == facts.examples
    found = [facts.by_code[code] for code in (codes.LISTED_TWICE, codes.SAME_BYTES) if code in facts.by_code]
    # An image that two lists name is one file, which must not be deleted.
    is_only_listed = [group.code for group in found] == [codes.LISTED_TWICE]
    cure = "Take each image out of all lists but one" if is_only_listed else "Keep each image in one split only"
    advice = f"{_FLATTERS} {cure}."
    if leaks := [pair for pair in facts.overlap.pairs if pair.is_leak]:
        texts = [
            f"{shortened(one, 40)} and {shortened(other, 40)} share {'' if is_whole else 'at least '}"
            + counted(shared, "image")
            for one, other, shared in leaks
        ]
        # Loose files may be parts of one split.
        is_sure = facts.dataset.manifest or any(role_of(pair.one) and role_of(pair.other) for pair in leaks)
        more = [f"and so do {counted(len(texts) - 3, 'more pair')}"] if len(texts) > 3 else []
        text = f"Splits overlap: {'; '.join([*texts[:3], *more])}"
        return Check(Status.FIX if is_sure else Status.LOOK, text, advice, [Link("See which", "leakage")])
    if found and not (is_whole and facts.overlap.splits_of):
        links = [Link(group.code, "findings", group.code) for group in found]
        return Check(Status.FIX, "Splits overlap: some images are in more than one", advice, links)
    if facts.overlap.splits_of and is_whole:
        return Check(Status.PASSED, "Only splits that may do so share images, as trainval does with train")
    # Every conversion compares all of its images.
    if is_whole or (facts.dataset.manifest and not facts.overlap.splits_of):
        return Check(Status.PASSED, "No image is in two splits, nor is an equal file")
    reason = f"Only {counted(facts.overlap.compared, 'record')} had an image that was read, and none of those leaks."
    return Check(Status.NOT_CHECKED, "Whether an image is in two splits", reason)


def _near_duplicates(facts: Facts) -> Iterator[Check]:
    across, within = facts.by_code.get(codes.NEAR_ACROSS), facts.by_code.get(codes.NEAR_WITHIN)
    compare = [Link("Compare them", "copies")]
    if across:
        text = f"Near-duplicates lie in several splits: {count_of(across)}"
        yield Check(Status.FIX, text, f"{_FLATTERS} Delete the copies, or pass --split to keep them together.", compare)
    if within:
        text = f"Near-duplicates lie within a split: {count_of(within)}"
        yield Check(Status.LOOK, text, "Delete any copy that is not meant.", compare)
    if across:
        return
    if not (within or facts.has_option("near_duplicates")):
        advice = "To find resized or recompressed copies, convert with --near-duplicates."
        yield Check(Status.NOT_CHECKED, "Whether images have near-duplicates", advice)
    elif len(facts.dataset.splits) > 1:
        yield Check(Status.PASSED, "No resized or recompressed copy of an image was found in another split")
    elif not within:
        yield Check(Status.PASSED, "No near-duplicates were found")


def _videos(facts: Facts) -> Check:
    """It never passes, as frames are told only by their names."""
    if group := facts.by_code.get(codes.VIDEO):
        text = f"By their names, frames of {counted(group.total, 'video')} lie in several splits"
        return Check(Status.LOOK, text, f"{_FLATTERS} If they are frames, {_TOGETHER}", [_findings(codes.VIDEO)])
    advice = "A conversion knows frames only by a word such as “frame” or “mp4” in their names."
    if neighbours := _numbered_across_splits(facts):
        advice += f" If {neighbours} are frames of one, {_TOGETHER}"
    return Check(Status.NOT_CHECKED, "Whether frames of one video lie in several splits", advice)


def _numbered_across_splits(facts: Facts) -> str:
    """Two images in different splits whose names differ only in a counter, or "" where there are none."""
    firsts: dict[str, tuple[str, str]] = {}
    for image in facts.listed.images:
        if match := _NUMBERED.fullmatch(name := image.source_name.rpartition("/")[2]):
            split = image.positions[0].split
            other, other_split = firsts.setdefault(match[1], (name, split))
            if other != name and other_split != split:
                return " and ".join(
                    f"{shortened(own, 60)} ({shortened(where, 40)})" for own, where in (firsts[match[1]], (name, split))
                )
    return ""
