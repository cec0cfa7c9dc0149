"""A job of three ranks with two loader workers each: python ranks_job.py DATASET FOLDER unbroken|resumed

An unbroken job saves its loader after every batch and every epoch. A resumed one goes on from each of those states.
"""

import json
import multiprocessing
import random
import sys
from pathlib import Path

import numpy as np
import torch
from torchdata.stateful_dataloader import StatefulDataLoader

from shardsmith.readers.pytorch import StreamingDataset

RANKS, EPOCHS = 3, 2


def draw(image, label):
    """The image's number, and what a random transform would draw."""
    return int(image[0, 0, 0]), float(torch.rand(1)) + random.random() + np.random.random()


def train(dataset, checkpoint, on_step):
    loader = StatefulDataLoader(dataset, 4, num_workers=2, collate_fn=list)
    loader.load_state_dict(checkpoint.get("loader", {}))
    batches = []
    for epoch in range(checkpoint.get("epoch", 0), EPOCHS):
        dataset.set_epoch(epoch)
        for batch in loader:
            torch.distributed.barrier()  # As in synchronous training, a rank with a batch too many fails here.
            batches.append([epoch, batch])
            on_step({"epoch": epoch, "loader": loader.state_dict(), "done": len(batches)})
        on_step({"epoch": epoch + 1, "loader": loader.state_dict(), "done": len(batches)})
    return batches


def run(rank, source, folder, mode):
    def dataset():
        return StreamingDataset(source, transform=draw, shuffle=True, shuffle_buffer=3, batch_size=4)

    early = dataset()  # Made before the group is.
    torch.distributed.init_process_group("gloo", f"file://{folder}/{mode}.store", world_size=RANKS, rank=rank)
    if mode == "unbroken":
        checkpoints = []
        result = train(early, {}, checkpoints.append)
        torch.save(checkpoints[:-1], folder / f"{rank}.pt")
    else:
        saved = torch.load(folder / f"{rank}.pt")
        result = [[checkpoint["done"], train(dataset(), checkpoint, lambda _: None)] for checkpoint in saved]
    (folder / f"{mode}-{rank}.json").write_text(json.dumps(result))


if __name__ == "__main__":
    arguments = sys.argv[1], Path(sys.argv[2]), sys.argv[3]
    ranks = [multiprocessing.get_context("fork").Process(target=run, args=(n, *arguments)) for n in range(RANKS)]
    for process in ranks:
        process.start()
    for process in ranks:
        process.join()
    sys.exit(any(process.exitcode for process in ranks))
