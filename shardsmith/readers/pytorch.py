"""A split as a PyTorch dataset, by number or as a stream. It needs torchvision, and no TensorFlow."""

from collections.abc import Iterator
from typing import Any

import torch
from torchvision import tv_tensors
from torchvision.transforms import v2

from shardsmith.labels.keypoints import KeypointSet
from shardsmith.labels.torch_batches import TextBatch
from shardsmith.readers.plain import Reader
from shardsmith.readers.split import Folders, read_manifests
from shardsmith.readers.torch_pairs import Pair, Pairs, Transform
from shardsmith.readers.torch_stream import StreamingDataset

__all__ = ["Dataset", "ExactDistributedSampler", "RandomMirror", "StreamingDataset", "TextBatch", "box_fields"]


class Dataset(Pairs, torch.utils.data.Dataset[Pair]):
    """A split whose items are `(image, target)`, or what `transform` makes of the two. See docs/readers.md."""

    def __init__(self, folder: Folders, split: str = "train", transform: Transform | None = None) -> None:
        super().__init__(Reader(folder, split), transform)
        self.reader.require_index()

    def __len__(self) -> int:
        return len(self.reader)

    def __getitem__(self, index: int) -> Pair:
        return self._pair(self.reader.fetch(index))


class RandomMirror:
    """A horizontal flip for a dataset with keypoints. Unlike torchvision's, it also swaps left and right points."""

    def __init__(self, folder: Folders, p: float = 0.5) -> None:
        keypoints = KeypointSet.of(read_manifests(folder)[0][1].parameters)
        partners = {one: other for pair in keypoints.flip_pairs for one, other in (pair, pair[::-1])}
        self._order = [partners.get(number, number) for number in range(len(keypoints.names))]
        self._flip = v2.RandomHorizontalFlip(1)
        self.p = p

    def __call__(self, image: Any, target: Any) -> Pair:
        if torch.rand(1) >= self.p:
            return image, target
        image, target = self._flip(image, target)
        if self._order:
            target["keypoints"] = tv_tensors.wrap(target["keypoints"][:, self._order], like=target["keypoints"])
            target["visibility"] = target["visibility"][:, self._order]
        return image, target


def box_fields(pair: Pair) -> list[torch.Tensor]:
    """The `labels_getter` with which `SanitizeBoundingBoxes` drops a box's keypoints and flags from a plain dict."""
    tensors = (value for value in pair[1].values() if isinstance(value, torch.Tensor))
    return [value for value in tensors if not isinstance(value, tv_tensors.BoundingBoxes | tv_tensors.Mask)]


class ExactDistributedSampler(torch.utils.data.DistributedSampler[int]):
    """A sampler that gives each example once, for evaluation. PyTorch's own repeats some to make the ranks equal."""

    def __len__(self) -> int:
        return min(self.num_samples, len(range(self.rank, len(self.dataset), self.num_replicas)))  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[int]:
        return iter(list(super().__iter__())[: len(self)])
