"""What the two text kinds share: the rules for labels, and the charset."""

import dataclasses
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from shardsmith import layout
from shardsmith.dataset.manifest import Manifest
from shardsmith.labels.charset import format_charset, null_id, read_charset
from shardsmith.labels.label_map import LabelClass
from shardsmith.statistics import Statistics
from shardsmith.text import canonical
from transforms.config.settings import (
    TextSettings,
)
from transforms.discovery.label_search import ClassFile, LabelSearch
from transforms.formats import TEXT_FORMATS, row_labels
from transforms.formats.records.record import datasets_in
from transforms.kinds import kept_ids
from transforms.kinds.classes import GivenClasses
from transforms.kinds.kind import Classes, Encoded, Kind
from transforms.listing.listing import Listing
from transforms.model.captions import Caption, only_caption
from transforms.model.findings import Code, Finding, Rejected
from transforms.model.source import FileGroup

# For --help.
SOURCES = "images with .gt.txt files, with a list or a table of texts, or with the text in their names"


@dataclass(frozen=True)
class TextKind(Kind):
    """The base of the kinds whose label is a line of text. Their classes are characters."""

    unit = "characters"
    class_noun = "character"
    row_label = row_labels.TEXT
    search = LabelSearch(
        TEXT_FORMATS,
        in_any_text=r'["<](?:text|labels?|transcription|transcript|words?)[">]',
        in_rows=r"\A\s*\S.*\s*\Z",
        class_file=ClassFile(
            re.compile(r".*(char|alphabet|vocab|dict|keys|table).*\.txt", re.IGNORECASE),
            "--charset",
            "the characters' ids",
        ),
        labels_whole_images=True,
        own_text_cure="If each holds its image's text, pass --format gt",
    )
    class_file = layout.CHARSET
    seconds_an_image = 2e-3

    text: TextSettings
    # Empty where it is built from the data.
    charset: Classes = dataclasses.field(default=(), kw_only=True)
    # Those of the source's records, each with its folder. The first keeps its ids, and may grow.
    source_charsets: tuple[tuple[str, Classes], ...] = dataclasses.field(default=(), kw_only=True, repr=False)

    @property
    def resizes(self) -> bool:
        return True

    def configured(self, listing: Listing, groups: Sequence[FileGroup]) -> Kind:
        charsets = tuple((folder, own.classes) for folder, own in datasets_in(groups).items() if own.classes)
        charset = read_charset(self.text.charset) if self.text.charset else ()
        return dataclasses.replace(self, charset=charset, source_charsets=charsets)

    def merge(self, labels: list[Caption], findings: list[Finding], counts: Statistics) -> Caption | None:
        if not labels:
            return None
        caption = only_caption([label._replace(text=_text(label, self.text)) for label in labels])
        return self.check_label(caption, findings)

    def check_label(self, label: Caption, findings: list[Finding]) -> Caption:
        _require_one_line(label, label.text)
        if self.charset and (unknown := sorted(set(label.text) - self._characters)):
            named = ", ".join(f"{character!r} (U+{ord(character):04X})" for character in unknown[:8])
            hint = ", which --lowercase would mend" if set(label.text.lower()) <= self._characters else ""
            raise Rejected(label.finding(Code.UNKNOWN_CHARACTER, f"the charset lacks {named} of {label.text!r}{hint}"))
        return label

    def class_names(self, label: Caption) -> str:
        return label.text

    def text_shown(self, label: Caption) -> str:
        return label.text

    def number_classes(
        self,
        used: Mapping[str, int],
        declared: Collection[tuple[int, str]],
        label_map: GivenClasses | None,
        findings: list[Finding],
    ) -> Classes:
        if self.charset:
            return self.charset
        charsets = [charset for _, charset in self.source_charsets]
        if charsets and not self.text.lowercase:
            classes = _grown(charsets[0], {*used, *(entry.name for charset in charsets for entry in charset)})
        else:
            classes = tuple(LabelClass(*pair) for pair in enumerate(sorted(used)))
        for folder, charset in self.source_charsets:
            if not set(charset) <= set(classes) or null_id(e.id for e in charset) != null_id(e.id for e in classes):
                findings.append(Finding(Code.RENUMBERED_CHARACTERS, folder or ".", "has a charset with other ids"))
        return classes

    def keep_ids(self, earlier: Classes, fresh: Classes, label_map: GivenClasses | None) -> Classes:
        if not self.charset:
            return _grown(earlier, [entry.name for entry in fresh])
        classes = kept_ids.agreeing(earlier, self.charset, "--charset", self.class_file)
        if (null := null_id(entry.id for entry in classes)) != (own := null_id(entry.id for entry in earlier)):
            raise kept_ids.contradiction(
                "--charset", f"gives the null the id {null}, and it has {own}", self.class_file
            )
        return classes

    def classes_in(self, encoded: Encoded) -> set[str]:
        return set(encoded.detail)

    def measure(self, records: Sequence[Encoded], statistics: Statistics) -> None:
        statistics["characters_by_class"].update("".join(encoded.detail for encoded in records))
        statistics["texts_by_length"].update(str(len(encoded.detail)) for encoded in records)

    def side_files(self, manifest: Manifest) -> dict[str, bytes]:
        return {self.class_file: format_charset(manifest.classes).encode()}

    @cached_property
    def _characters(self) -> frozenset[str]:
        return frozenset(entry.name for entry in self.charset)


def count_with_null(classes: Classes) -> int:
    """The number of distinct ids, with the one that FSNS calls the null and CTC the blank."""
    return len({entry.id for entry in classes}) + 1


def _grown(charset: Classes, characters: Collection[str]) -> Classes:
    """The charset with the characters that it lacks. They come after its null, so that no id changes its meaning."""
    ids = [entry.id for entry in charset]
    new = sorted(set(characters) - {entry.name for entry in charset})
    return (*charset, *(LabelClass(*pair) for pair in enumerate(new, max(*ids, null_id(ids)) + 1)))


def _text(caption: Caption, settings: TextSettings) -> str:
    """A caption's text as it is stored. Raises `Rejected` if it is empty or is no single line of text."""
    text = caption.text.strip()
    if settings.spaced:
        text = "".join(" " if token == "<space>" else token for token in text.split(" "))
    text = canonical(text.lower() if settings.lowercase else text)
    if "<space>" in text:
        finding = caption.finding(Code.UNUSABLE_LABEL, f"{text!r} has <space>, which needs --spaced")
        raise Rejected(finding._replace(cure="Left out. Pass --spaced."))
    _require_one_line(caption, text)
    return text


def _require_one_line(caption: Caption, text: str) -> None:
    # Most texts are printable, which is far quicker to tell.
    if not text or (
        not text.isprintable() and any(unicodedata.category(character) in ("Cc", "Cs") for character in text)
    ):
        fault = f"{text[:80]!r} has a line break, a tab or bytes that are no text" if text else "the text is empty"
        raise Rejected(caption.finding(Code.UNUSABLE_LABEL, fault))
