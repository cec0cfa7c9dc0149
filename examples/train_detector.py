"""Trains torchvision's Faster R-CNN, on a tiny backbone, for a few steps. Usage: DATASET_FOLDER"""

import itertools
import sys

import torch
from torch import nn
from torchvision.models.detection import FasterRCNN
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.transforms import v2

from shardsmith.readers.pytorch import Dataset

STEPS = 30


class Backbone(nn.Sequential):
    """Three layers, in place of a pretrained network that would have to be downloaded."""

    out_channels = 16

    def __init__(self) -> None:
        layers = ((nn.Conv2d(inputs, 16, 3, stride=2, padding=1), nn.ReLU()) for inputs in (3, 16, 16))
        super().__init__(*itertools.chain.from_iterable(layers))


def main(folder: str) -> None:
    torch.manual_seed(0)
    # The boxes are flipped with their image.
    dataset = Dataset(folder, "train", v2.Compose([v2.RandomHorizontalFlip(), v2.ToDtype(torch.float32, scale=True)]))
    loader = torch.utils.data.DataLoader(dataset, batch_size=4, shuffle=True, collate_fn=dataset.collate)

    model = FasterRCNN(
        Backbone(),
        num_classes=dataset.reader.manifest.parameters["num_classes"] + 1,  # 0 is the background.
        min_size=96,
        rpn_anchor_generator=AnchorGenerator(((16, 32, 64),), ((1.0,),)),
        rpn_post_nms_top_n_train=16,
    )
    optimizer = torch.optim.Adam(model.parameters(), lr=0.002)

    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for step, (images, targets) in zip(range(STEPS), batches, strict=False):
        first, *others = model(images, targets).values()
        loss = sum(others, first)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
