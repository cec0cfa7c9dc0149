"""The pieces of PyTorch batches. It imports torch, so a kind imports it only inside its PyTorch methods."""

from collections.abc import Sequence
from typing import NamedTuple

import torch


class TextBatch(NamedTuple):
    """The target of a batch of text lines, for `torch.nn.CTCLoss`."""

    # [N, longest], padded with the blank id.
    labels: torch.Tensor
    lengths: torch.Tensor
    # Of the images, before padding.
    widths: torch.Tensor


def stack_padded(tensors: Sequence[torch.Tensor], fill: int) -> torch.Tensor:
    """Stacks images or masks, padded at the right and the bottom."""
    height, width = (max(tensor.shape[axis] for tensor in tensors) for axis in (-2, -1))
    shape = len(tensors), *tensors[0].shape[:-2], height, width
    batch = torch.full(shape, fill, dtype=tensors[0].dtype)
    for slot, tensor in zip(batch, tensors, strict=True):
        slot[..., : tensor.shape[-2], : tensor.shape[-1]] = tensor
    return batch
