"""The label of the classification and text kinds: a piece of text, and where it stands."""

from typing import NamedTuple

from transforms.model.findings import Code, Finding, Rejected


class Caption(NamedTuple):
    """The class or the text of a whole image, with the file and the line that state it."""

    path: str
    line: int
    text: str

    def finding(self, code: Code, seen: str) -> Finding:
        return Finding(code, self.path, seen, self.line)


class PaddedCaption(NamedTuple):
    """The `Caption` of an FSNS record, whose image is padded already."""

    path: str
    line: int
    text: str
    # How much of the image's width is no padding.
    used_width: int

    def finding(self, code: Code, seen: str) -> Finding:
        return Finding(code, self.path, seen, self.line)


def only_caption(captions: list[Caption], remark: str = "") -> Caption:
    """The one label of an image. Raises `Rejected`, with the remark, if its captions differ."""
    first = captions[0]
    if other := next((caption for caption in captions if caption.text != first.text), None):
        where = f"{other.path}:{other.line}" if other.line else other.path
        seen = f"says {first.text[:200]!r}, and {where} says {other.text[:200]!r}{remark}"
        raise Rejected(first.finding(Code.CONFLICTING_LABELS, seen))
    return first
