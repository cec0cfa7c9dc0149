"""Which splits an image goes to."""

import re

from shardsmith.hashing import seeded_hash
from transforms.config.settings import SplitSettings
from transforms.model import names
from transforms.model.entries import ImageFile
from transforms.model.findings import Code, Finding
from transforms.model.source import Source
from transforms.pairing.matching import Match


def choose_splits(match: Match, source: Source, settings: SplitSettings, findings: list[Finding]) -> tuple[str, ...]:
    """The splits that an image is written to. Empty for an image that the source leaves out."""
    assert match.image is not None
    if settings.shares:
        return (_drawn_split(match.image, source, settings, findings),)
    own = match.image.role
    listed = {row.split for row in match.rows}.union(own.declared_splits)
    splits: set[str] = set()
    for role in [annotation.role for annotation in match.annotations] or [own]:
        if role.given_splits:
            splits.update(role.given_splits)
        elif listed or role.list_scope is not None:
            splits |= listed
        else:
            splits.add(role.named_split or own.named_split)
    return tuple(sorted(splits - {""} or {source.fallback_split} - {""} if splits else ()))


def group_in(name: str, pattern: re.Pattern[str]) -> str | None:
    """What --group-by captures in an image's name, or its whole match. None if it does not match."""
    found = pattern.search(name)
    return None if found is None else "/".join(group or "" for group in found.groups()) or found[0]


def _drawn_split(image: ImageFile, source: Source, settings: SplitSettings, findings: list[Finding]) -> str:
    # Not image/filename, which grows a folder when images are added outside today's image folder.
    inside = image.name or source.roots.inside(image.path)
    key = names.join(names.without_image_words(names.folder_of(inside)), names.name_of(inside))
    if pattern := settings.group_pattern:
        if (group := group_in(source.image_name(image), pattern)) is not None:
            key = group
        else:
            findings.append(Finding(Code.UNGROUPED_IMAGE, image.path, f"{source.image_name(image)!r} does not match"))
    draw = seeded_hash(b"split", settings.seed, key) / 2**64
    for split, share in settings.shares.items():  # noqa: B007
        if (draw := draw - share) < 0:
            break
    return split
