"""Trains a tiny PyTorch segmenter with class weights for a few steps. Usage: DATASET_FOLDER"""

import itertools
import sys

import torch
from torch import nn
from torchvision.transforms import v2

from shardsmith.readers.pytorch import Dataset

STEPS = 40


def main(folder: str) -> None:
    torch.manual_seed(0)
    # Each step takes the image and its mask together, and knows not to interpolate or normalise the mask.
    steps = [v2.RandomHorizontalFlip(), v2.Resize((72, 96)), v2.ToDtype(torch.float32, scale=True)]
    dataset = Dataset(folder, "train", v2.Compose([*steps, v2.Normalize([0.5] * 3, [0.25] * 3)]))
    loader = torch.utils.data.DataLoader(dataset, batch_size=4, shuffle=True, collate_fn=dataset.collate)

    classes = dataset.reader.manifest.parameters["num_classes"]
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Conv2d(16, classes, 3, padding=4, dilation=4),
    )
    criterion = nn.CrossEntropyLoss(weight=dataset.class_weights(), ignore_index=255)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.02)

    batches = itertools.chain.from_iterable(itertools.repeat(loader))
    for step, (images, masks) in zip(range(STEPS), batches, strict=False):
        loss = criterion(model(images), masks)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        print(f"step {step}: loss {loss.item():.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
