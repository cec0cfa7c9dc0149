"""What the two PyTorch datasets share: how an example becomes `(image, target)`, and how those become a batch."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torchvision import tv_tensors

from shardsmith.labels.kinds import KINDS
from shardsmith.readers.plain import Reader, WeightScheme
from shardsmith.readers.split import Found

Pair = tuple[Any, Any]
Transform = Callable[[Any, Any], Pair]


class Pairs:
    """The base of the datasets whose items are `(image, target)`, or what `transform` makes of the two."""

    def __init__(self, reader: Reader, transform: Transform | None) -> None:
        self.reader = reader
        self.transform = transform

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.reader!r}>"

    def class_weights(self, scheme: WeightScheme = "median_frequency") -> torch.Tensor:
        """A weight for each class id, for `CrossEntropyLoss(weight=..., ignore_index=255)`."""
        return torch.from_numpy(self.reader.class_weights(scheme))

    def collate(self, pairs: Sequence[Pair]) -> Pair:
        """Makes a batch, for `DataLoader(collate_fn=...)`. See docs/readers.md for each kind's."""
        images, targets = map(list, zip(*pairs, strict=True))
        manifest = self.reader.manifest
        return KINDS[manifest.kind].collate_torch(images, targets, manifest.parameters)

    def _pair(self, found: Found) -> Pair:
        example = self.reader.split.example(*found, for_evaluation=True)
        image = torch.from_numpy(example["image"].transpose(2, 0, 1)).as_subclass(tv_tensors.Image)
        target = KINDS[self.reader.manifest.kind].to_torch(example)
        return self.transform(image, target) if self.transform else (image, target)
