"""Trains a tiny Keras classifier for a few epochs. Usage: DATASET_FOLDER"""

import sys
from typing import Any

import keras
import tensorflow as tf

import shardsmith
from shardsmith.readers.tensorflow import load

EPOCHS = 20


def to_pair(example: dict[str, Any]) -> tuple[Any, Any]:
    return tf.image.resize(example["image"], (32, 32)) / 127.5 - 1, example["label"]


def main(folder: str) -> None:
    keras.utils.set_random_seed(0)
    dataset = load(folder, "train", batch_size=8, shuffle=True, seed=0, transform=to_pair)
    model = keras.Sequential(
        [
            keras.layers.Conv2D(8, 3, strides=2, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(shardsmith.read_manifest(folder).parameters["num_classes"]),
        ]
    )
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    for epoch, loss in enumerate(model.fit(dataset, epochs=EPOCHS, verbose=0).history["loss"]):
        print(f"epoch {epoch}: loss {loss:.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
