"""A split as a map-style PyTorch dataset. It needs torchvision, and no TensorFlow."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

from shardsmith import storage
from shardsmith.dataset.manifest import read_manifest
from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.kinds import KINDS
from shardsmith.labels.torch_batches import TextBatch
from shardsmith.readers.plain import Reader, WeightScheme

__all__ = ["Dataset", "ExactDistributedSampler", "RandomMirror", "TextBatch", "box_fields"]

_Pair = tuple[Any, Any]


class Dataset(torch.utils.data.Dataset[_Pair]):
    """A split whose items are `(image, target)`, or what `transform` makes of the two. See docs/readers.md."""

    def __init__(
        self, folder: storage.StrPath, split: str = "train", transform: Callable[[Any, Any], _Pair] | None = None
    ) -> None:
        self.reader = Reader(folder, split)
        self.reader.require_index()
        self.transform = transform

    def __len__(self) -> int:
        return len(self.reader)

    def __getitem__(self, index: int) -> _Pair:
        example = self.reader[index]
        image = tv_tensors.Image(torch.from_numpy(example["image"]).permute(2, 0, 1))
        target = KINDS[self.reader.manifest.kind].to_torch(example)
        return self.transform(image, target) if self.transform else (image, target)

    def class_weights(self, scheme: WeightScheme = "median_frequency") -> torch.Tensor:
        """A weight for each class id, for `CrossEntropyLoss(weight=..., ignore_index=255)`."""
        return torch.from_numpy(self.reader.class_weights(scheme))

    def collate(self, pairs: Sequence[_Pair]) -> _Pair:
        """Makes a batch, for `DataLoader(collate_fn=...)`. See docs/readers.md for each kind's."""
        images, targets = map(list, zip(*pairs, strict=True))
        manifest = self.reader.manifest
        return KINDS[manifest.kind].collate_torch(images, targets, manifest.parameters)


class RandomMirror:
    """A horizontal flip for a dataset with keypoints. Unlike torchvision's, it also swaps left and right points."""

    def __init__(self, folder: storage.StrPath, p: float = 0.5) -> None:
        keypoints = KeypointSet.of(read_manifest(folder).parameters)
        partners = {one: other for pair in keypoints.flip_pairs for one, other in (pair, pair[::-1])}
        self._order = [partners.get(number, number) for number in range(len(keypoints.names))]
        self._flip = v2.RandomHorizontalFlip(1)
        self.p = p

    def __call__(self, image: Any, target: Any) -> _Pair:
        if torch.rand(1) >= self.p:
            return image, target
        image, target = self._flip(image, target)
        if self._order:
            target["keypoints"] = tv_tensors.wrap(target["keypoints"][:, self._order], like=target["keypoints"])
            target["visibility"] = target["visibility"][:, self._order]
        return image, target


def box_fields(pair: _Pair) -> list[torch.Tensor]:
    """The `labels_getter` with which `SanitizeBoundingBoxes` drops a box's keypoints and flags too."""
    return [value for value in pair[1].values() if not isinstance(value, tv_tensors.BoundingBoxes | tv_tensors.Mask)]


class ExactDistributedSampler(torch.utils.data.DistributedSampler[int]):
    """A sampler that gives each example once, for evaluation. PyTorch's own repeats some to make the ranks equal."""

    def __len__(self) -> int:
        return min(self.num_samples, len(range(self.rank, len(self.dataset), self.num_replicas)))  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[int]:
        return iter(list(super().__iter__())[: len(self)])
