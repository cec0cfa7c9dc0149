"""An image as its record holds it."""

from typing import NamedTuple

from transforms.model.findings import Finding


class StoredImage(NamedTuple):
    """An image as its record holds it."""

    data: bytes
    format: str
    size: tuple[int, int]
    channels: int
    sha256: str


class StoredAhead(NamedTuple):
    """What storing an image gave on another thread, before its label said which way up it belongs."""

    upright: bool
    image: StoredImage
    findings: list[Finding]
