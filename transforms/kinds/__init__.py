"""The writing side of each kind of dataset, and their table. The steps around a kind are the same for all."""

from shardsmith.errors import UsageError
from transforms.kinds.classification import Classification
from transforms.kinds.detection.kind import Detection
from transforms.kinds.kind import Kind
from transforms.kinds.segmentation.kind import Segmentation
from transforms.kinds.text.ctc import Ctc
from transforms.kinds.text.fsns import Fsns

KINDS: dict[str, type[Kind]] = {kind.name: kind for kind in (Detection, Segmentation, Classification, Fsns, Ctc)}


def kind_called(name: str) -> type[Kind]:
    """The kind that a command names. Raises `UsageError`."""
    if name not in KINDS:
        raise UsageError(f"{name}: no kind of dataset. Choose from: {', '.join(KINDS)}.")
    return KINDS[name]
