"""Trains a tiny Keras line reader with CTC for a few steps. Usage: DATASET_FOLDER, converted with --stride 4"""

import sys

import keras
import tensorflow as tf

import shardsmith
from shardsmith.readers.tensorflow import load

STEPS = 40
STRIDE = 4


def main(folder: str) -> None:
    keras.utils.set_random_seed(0)
    parameters = shardsmith.read_manifest(folder).parameters
    height = parameters["height"]
    model = keras.Sequential(
        [
            keras.Input((height, None, parameters["channels"])),
            keras.layers.Rescaling(-1 / 255, 1),
            keras.layers.Conv2D(64, (height, STRIDE), strides=(height, STRIDE), activation="relu"),
            keras.layers.Reshape((-1, 64)),
            keras.layers.Conv1D(parameters["num_classes"], 5, padding="same"),
        ]
    )
    optimizer = keras.optimizers.Adam(0.005)

    for step, batch in enumerate(load(folder, "train", batch_size=8, shuffle=True, seed=0).repeat().take(STEPS)):
        with tf.GradientTape() as tape:
            losses = tf.nn.ctc_loss(
                batch["sparse_label"],
                model(tf.cast(batch["image"], tf.float32)),
                label_length=None,
                logit_length=batch["width"] // STRIDE,
                logits_time_major=False,
                blank_index=parameters["blank_id"],
            )
            loss = tf.reduce_sum(losses) / tf.cast(tf.reduce_sum(batch["length"]), tf.float32)
        optimizer.apply(tape.gradient(loss, model.trainable_variables), model.trainable_variables)
        print(f"step {step}: loss {float(loss):.4f}")


if __name__ == "__main__":
    main(sys.argv[1])
