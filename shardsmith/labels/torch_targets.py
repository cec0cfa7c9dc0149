"""The target of a detection example in PyTorch. It imports torch, so the kind imports it only where it is needed."""

import contextlib
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import torch
from torch.utils import _pytree as pytree
from torchvision import tv_tensors

# Each has a row for each box.
_PER_BOX = ("labels", "area", "iscrowd", "crowd", "difficult", "masks", "keypoints", "visibility", "rotated_boxes")


class ImageId(int):
    """An int, as torchvision's evaluation needs, that also passes through loops which take each value for a tensor."""

    def to(self, *_: object, **__: object) -> Self:
        return self

    cpu = cuda = clone = detach = contiguous = pin_memory = to

    def __getattr__(self, name: str) -> Any:
        """Answers `item`, `numpy`, `shape` and the like as a tensor of the id does."""
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(torch.tensor(int(self)), name)


# `torch.testing.assert_close` looks a number up by its exact type, and has no public way to add one.
with contextlib.suppress(AttributeError):
    torch.testing._comparison.NumberPair._TYPE_TO_DTYPE[ImageId] = torch.int64


class Target(dict[str, Any]):
    """A dict that drops the rest of an object when one of torchvision's transforms drops its box.

    Those transforms take a target apart and put it together again, with the two functions below.
    """

    def copy(self) -> "Target":
        return Target(self)

    def __or__(self, other: Any) -> "Target":  # type: ignore[override]
        return Target({**self, **other})


@dataclass(frozen=True)
class _Before:
    """A target as it was when it was taken apart."""

    keys: tuple[str, ...]
    values: dict[str, Any] = field(compare=False, repr=False)


def _take_apart(target: Target) -> tuple[list[Any], _Before]:
    return list(target.values()), _Before(tuple(target), dict(target))


def _put_together(values: Iterable[Any], before: _Before) -> Target:
    target = Target(zip(before.keys, values, strict=True))
    old = before.values.get("boxes")
    if (kept := _kept_rows(old, target.get("boxes"))) is None:
        return target
    for key in _PER_BOX:
        value = target.get(key)
        if (
            isinstance(value, torch.Tensor)
            and value is before.values[key]
            and len(value) == len(before.values["boxes"])
        ):
            is_wrapped = isinstance(value, tv_tensors.TVTensor)
            target[key] = tv_tensors.wrap(value[kept], like=value) if is_wrapped else value[kept]
    return target


pytree.register_pytree_node(Target, _take_apart, _put_together)


def _kept_rows(old: Any, new: Any) -> list[int] | None:
    """Where the `new` boxes were among the `old`. None unless some were dropped, and the others left as they were."""
    if not (isinstance(old, torch.Tensor) and isinstance(new, torch.Tensor)):
        return None
    if not (old.ndim == new.ndim == 2 and len(new) < len(old)):
        return None
    # A box is dropped for its corners, so equal boxes share their fate, and the first match is the right one.
    rows = enumerate(old.tolist())
    kept = [next((number for number, row in rows if row == box), -1) for box in new.tolist()]
    return None if -1 in kept else kept


def warn_if_out_of_step(target: Any) -> None:
    """Warns of a target whose boxes were dropped where `Target` could not see it."""
    if not isinstance(target, Mapping) or not isinstance(boxes := target.get("boxes"), torch.Tensor):
        return
    if stale := [
        key for key in _PER_BOX if isinstance(rows := target.get(key), torch.Tensor) and len(rows) != len(boxes)
    ]:
        warnings.warn(
            f"A transform has dropped boxes and kept their {', '.join(stale)}. Drop those too, or give "
            "SanitizeBoundingBoxes labels_getter=shardsmith.readers.pytorch.box_fields.",
            stacklevel=2,
        )
