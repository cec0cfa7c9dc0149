"""The kinds of dataset. The steps around a kind are the same for all."""

from shardsmith.errors import UsageError
from transforms.kinds.detection import Detection
from transforms.kinds.kind import Kind

KINDS: dict[str, Kind] = {"detection": Detection()}


def kind_called(name: str) -> Kind:
    if name not in KINDS:
        raise UsageError(f"{name}: no kind of dataset. Choose from: {', '.join(KINDS)}.")
    return KINDS[name]
