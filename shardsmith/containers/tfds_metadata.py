"""The two files with which `tfds.builder_from_directory` loads a dataset folder."""

import json
from collections.abc import Sequence
from typing import Any

from shardsmith.containers.container import DatasetOutline, ShardEntry, named_count
from shardsmith.labels.schemas import Field

FILE_NAMES = ("dataset_info.json", "features.json")
_FEATURES = "tensorflow_datasets.core.features"
_DTYPES = {"bytes": "string", "int64": "int64", "float": "float32"}


def tfds_files(dataset: DatasetOutline) -> dict[str, bytes]:
    return _files(dataset, dataset.renamed_splits)


def describes(dataset: DatasetOutline, name: str, content: bytes) -> bool:
    """Whether one of the two files is right. The first release gave no split another name."""
    return content in (tfds_files(dataset)[name], _files(dataset, {})[name])


def _files(dataset: DatasetOutline, renamed: dict[str, str]) -> dict[str, bytes]:
    splits = [
        {
            "name": renamed.get(name, name),
            "filepathTemplate": (name if name in renamed else "{SPLIT}") + f"-{_numbers(shards)}.{{FILEFORMAT}}",
            "numBytes": str(sum(shard.bytes for shard in shards)),
            "shardLengths": [str(shard.examples) for shard in shards],
        }
        for name, shards in dataset.shards.items()
    ]
    info = {"name": f"shardsmith_{dataset.schema.kind}", "version": "1.0.0", "fileFormat": "tfrecord", "splits": splits}
    features = {field.key: _feature(field, dataset) for field in dataset.schema.fields}
    declaration = {"pythonClassName": f"{_FEATURES}.features_dict.FeaturesDict", "featuresDict": {"features": features}}
    contents = zip(FILE_NAMES, (info, declaration), strict=True)
    return {name: json.dumps(content, indent=2).encode() + b"\n" for name, content in contents}


def _numbers(shards: Sequence[ShardEntry]) -> str:
    """The template of the numbers in the shards' names. Shards that were added later have the count of the first."""
    count = named_count(shards)
    return "{SHARD_X_OF_Y}" if count == len(shards) else f"{{SHARD_INDEX}}-of-{count:05d}"


def _feature(field: Field, dataset: DatasetOutline) -> dict[str, Any]:
    if field.is_picture:
        channels = field.channels or dataset.channels
        image = {"shape": {"dimensions": ["-1", "-1", str(channels)]}, "dtype": "uint8"}
        picture = {"pythonClassName": f"{_FEATURES}.image_feature.Image", "image": image}
        if not field.per:
            return picture
        sequence = {"feature": picture, "length": "-1"}
        return {"pythonClassName": f"{_FEATURES}.sequence_feature.Sequence", "sequence": sequence}
    tensor = {"shape": {"dimensions": ["-1"]} if field.per else {}, "dtype": _DTYPES[field.type], "encoding": "none"}
    return {"pythonClassName": f"{_FEATURES}.tensor_feature.Tensor", "tensor": tensor}
