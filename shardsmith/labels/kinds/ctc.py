"""CTC: lines of text of one height and any width, for models that train with the CTC loss."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np

from shardsmith.labels import record_keys
from shardsmith.labels.checks import Expectations, Problem
from shardsmith.labels.features import Features
from shardsmith.labels.kind import Decoded, Parameters, Resemblance
from shardsmith.labels.kinds.text import IDS, RAW_IDS, TEXT, TextKind, ids_key
from shardsmith.labels.schemas import CHANNELS, FILENAME, IMAGE, Field, Schema

_RAW_FIELDS = RAW_IDS, Field("image", "bytes"), *(Field(key, "int64") for key in "hwc"), FILENAME, TEXT


class Ctc(TextKind):
    name = "ctc"
    schemas = (
        Schema(name, "encoded", (*IMAGE, CHANNELS, TEXT, IDS)),
        Schema(name, "raw", _RAW_FIELDS, ("image", "h", "w"), channels_key="c"),
    )
    # No consumer has made a layout standard, so other tools' records are not held to ours.
    suggestive_keys = (IDS.key, TEXT.key, "h", "text/string", "image/labels")

    def resemblance(self, keys: Collection[str]) -> Resemblance:
        # A class's name may stand under these too, and so the kinds before this one win a tie.
        has_text = any(key in keys for key in record_keys.TEXTS)
        return max(super().resemblance(keys), Resemblance.WEAK if has_text else Resemblance.NONE)

    def check(self, features: Features, expected: Expectations) -> Iterator[Problem]:
        yield from super().check(features, expected)
        height = expected.parameters.get("height")
        if height and (stated := features[expected.schema.image_keys[1]][0]) != height:
            yield Problem(f"the image is {stated} high, not {height}")

    def image_size(self, parameters: Parameters) -> tuple[None, int | None]:
        return None, parameters.get("height")

    def to_numpy(self, features: Features, schema: Schema, parameters: Parameters) -> Decoded:
        label, width = np.array(features[ids_key(schema)], np.int64), features[schema.image_keys[2]][0]
        return super().to_numpy(features, schema, parameters) | {"label": label, "width": width}

    def to_tensorflow(self, features: Decoded, schema: Schema, parameters: Parameters) -> Decoded:
        import tensorflow as tf

        label, width = features[ids_key(schema)], tf.cast(features[schema.image_keys[2]], tf.int32)
        return super().to_tensorflow(features, schema, parameters) | {"label": label, "width": width}

    def tensorflow_padding(self, parameters: Parameters) -> dict[str, int]:
        return super().tensorflow_padding(parameters) | {"label": parameters["blank_id"]}

    def finish_tensorflow_batches(self, batches: Any) -> Any:
        import tensorflow as tf

        def with_sparse_label(batch: Decoded) -> Decoded:
            ragged = tf.RaggedTensor.from_tensor(tf.cast(batch["label"], tf.int32), lengths=batch["length"])
            return batch | {"sparse_label": ragged.to_sparse()}

        if not {"label", "length"} <= batches.element_spec.keys():  # A user's transform may have dropped them.
            return batches
        return batches.map(tf.autograph.experimental.do_not_convert(with_sparse_label))

    def collate_torch(self, images: list[Any], targets: list[Any], parameters: Parameters) -> tuple[Any, Any]:
        import torch

        from shardsmith.labels.torch_batches import TextBatch, stack_padded

        labels = torch.nn.utils.rnn.pad_sequence(targets, batch_first=True, padding_value=parameters["blank_id"])
        lengths, widths = [len(label) for label in targets], [image.shape[-1] for image in images]
        return stack_padded(images, 0), TextBatch(labels, torch.tensor(lengths), torch.tensor(widths))
