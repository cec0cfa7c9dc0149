"""A split as a map-style PyTorch dataset. It needs torchvision, and no TensorFlow."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.nn.utils.rnn import pad_sequence
from torchvision import tv_tensors

from shardsmith import storage
from shardsmith.labels.schemas import IGNORE
from shardsmith.readers.plain import Reader, WeightScheme

__all__ = ["Dataset", "ExactDistributedSampler", "TextBatch"]

_Pair = tuple[Any, Any]


class TextBatch(NamedTuple):
    """The target of a ctc batch, for `torch.nn.CTCLoss`."""

    # [N, longest], padded with the blank id.
    labels: torch.Tensor
    lengths: torch.Tensor
    # Of the images, before padding.
    widths: torch.Tensor


class Dataset(torch.utils.data.Dataset[_Pair]):
    """Gives `(image, target)`, or what `transform(image, target)` makes of them. See docs/readers.md."""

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
        target = self._target(example)
        return self.transform(image, target) if self.transform else (image, target)

    def class_weights(self, scheme: WeightScheme = "median_frequency") -> torch.Tensor:
        """For `CrossEntropyLoss(weight=..., ignore_index=255)`."""
        return torch.from_numpy(self.reader.class_weights(scheme))

    def collate(self, pairs: Sequence[_Pair]) -> _Pair:
        """For `DataLoader(collate_fn=...)`. Detection gives two lists, as torchvision's models take them."""
        images, targets = map(list, zip(*pairs, strict=True))
        manifest = self.reader.manifest
        if manifest.kind == "detection":
            return images, targets
        if manifest.kind == "segmentation":
            return _padded(images, 0), _padded(targets, IGNORE)
        if manifest.kind == "ctc":
            labels = pad_sequence(targets, batch_first=True, padding_value=manifest.parameters["blank_id"])
            lengths, widths = [len(label) for label in targets], [image.shape[-1] for image in images]
            return _padded(images, 0), TextBatch(labels, torch.tensor(lengths), torch.tensor(widths))
        return _padded(images, 0), torch.utils.data.default_collate(targets)

    def _target(self, example: dict[str, Any]) -> Any:
        kind = self.reader.manifest.kind
        if kind == "detection":
            boxes = tv_tensors.BoundingBoxes(example["boxes"], format="XYXY", canvas_size=example["image"].shape[:2])
            others = {key: torch.from_numpy(example[key]) for key in ("labels", "crowd", "difficult")}
            return {"boxes": boxes, **others}
        if kind == "segmentation":
            return tv_tensors.Mask(example["mask"], dtype=torch.int64)
        return example["label"] if kind == "classification" else torch.from_numpy(example["label"])


class ExactDistributedSampler(torch.utils.data.DistributedSampler[int]):
    """For evaluation. PyTorch's own repeats examples until all ranks have equally many; this one does not."""

    def __len__(self) -> int:
        return min(self.num_samples, len(range(self.rank, len(self.dataset), self.num_replicas)))  # type: ignore[arg-type]

    def __iter__(self) -> Iterator[int]:
        return iter(list(super().__iter__())[: len(self)])


def _padded(tensors: Sequence[torch.Tensor], fill: int) -> torch.Tensor:
    """Stacks them, padded at the right and the bottom."""
    height, width = (max(tensor.shape[axis] for tensor in tensors) for axis in (-2, -1))
    shape = len(tensors), *tensors[0].shape[:-2], height, width
    batch = torch.full(shape, fill, dtype=tensors[0].dtype)
    for place, tensor in zip(batch, tensors, strict=True):
        place[..., : tensor.shape[-2], : tensor.shape[-1]] = tensor
    return batch
