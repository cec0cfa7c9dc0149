"""Runs in Model Garden's environment: parses each FUNCTION=FOLDER for training, and prints what it saw as JSON.

Standard input has the page of the manual whose configurations are to be tried.
"""

import json
import re
import sys

import numpy as np
import tensorflow as tf
from official.core import exp_factory, task_factory
from official.modeling import hyperparams
from official.vision.dataloaders import classification_input, retinanet_input, segmentation_input, tf_example_decoder


def parsed(folder, decoder, parser, is_training):
    records = tf.data.TFRecordDataset(tf.io.gfile.glob(f"{folder}/train-*"))
    return records.map(decoder.decode).map(parser.parse_fn(is_training)).as_numpy_iterator()


def detection(folder):
    decoder = tf_example_decoder.TfExampleDecoder()
    parser = retinanet_input.Parser([128, 128], 3, 5, 3, [0.5, 1, 2], 4, dtype="float32", max_num_instances=100)
    truths = [labels["groundtruths"] for _, labels in parsed(folder, decoder, parser, False)]
    return {
        "trained_on": sum(1 for _ in parsed(folder, decoder, parser, True)),
        "source_ids": len({int(truth["source_id"]) for truth in truths}),
        "boxes_by_id": np.bincount([n for truth in truths for n in truth["classes"] if n > 0]).tolist(),
    }


def segmentation(folder):
    decoder, parser = segmentation_input.Decoder(), segmentation_input.Parser([720, 960])
    masks = np.array([labels["masks"] for _, labels in parsed(folder, decoder, parser, False)], int)
    trained_on = sum(1 for _ in parsed(folder, decoder, parser, True))
    return {"trained_on": trained_on, "pixels_by_id": np.bincount(masks.ravel()).tolist()}


def classification(folder):
    decoder, parser = classification_input.Decoder(), classification_input.Parser([64, 64], 2)
    return {"images_by_id": np.bincount([label for _, label in parsed(folder, decoder, parser, True)]).tolist()}


def masks(folder):
    records = tf.data.TFRecordDataset(tf.io.gfile.glob(f"{folder}/*.tfrecord"))
    decoded = records.map(tf_example_decoder.TfExampleDecoder(include_mask=True).decode).as_numpy_iterator()
    return {
        example["source_id"].decode(): example["groundtruth_instance_masks"].sum((1, 2), int).tolist()
        for example in decoded
    }


def multi_label(folder):
    decoder = classification_input.Decoder(is_multilabel=True)
    parser = classification_input.Parser([64, 64], 3, is_multilabel=True)
    return sorted(label.tolist() for _, label in parsed(folder, decoder, parser, True))


def first_batches(page):
    """Each configuration in the manual, through its experiment's own task."""
    shapes = {}
    for experiment, text in re.findall(r"```yaml\n# --experiment=(\w+)\n(.*?)```", page, re.DOTALL):
        config = hyperparams.override_params_dict(exp_factory.get_exp_config(experiment), text, is_strict=True)
        task = task_factory.get_task(config.task)
        for part in (config.task.train_data, config.task.validation_data):
            part.shuffle_buffer_size = 4
            shapes.setdefault(experiment, []).append(next(iter(task.build_inputs(part)))[0].shape[0])
    return shapes


if __name__ == "__main__":
    kinds = {function.__name__: function for function in (detection, segmentation, classification, masks, multi_label)}
    seen = {kind: kinds[kind](folder) for kind, folder in (word.split("=", 1) for word in sys.argv[1:])}
    print(json.dumps(seen | {"batches": first_batches(sys.stdin.read())}))
