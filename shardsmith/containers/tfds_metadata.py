"""The two files with which `tfds.builder_from_directory` loads a dataset folder."""

import json
from typing import Any

from shardsmith import layout
from shardsmith.dataset.manifest import Manifest
from shardsmith.labels.schemas import Field

_FEATURES = "tensorflow_datasets.core.features"
_DTYPES = {"bytes": "string", "int64": "int64", "float": "float32"}


def tfds_files(manifest: Manifest) -> dict[str, bytes]:
    return _files(manifest, renamed_splits(manifest))


def renamed_splits(manifest: Manifest) -> dict[str, str]:
    """The splits that go by another name in TFDS, where `all` means the union of the splits."""
    name = "all_"
    while name in manifest.splits:
        name += "_"
    return {"all": name} if "all" in manifest.splits else {}


def describes(manifest: Manifest, name: str, content: bytes) -> bool:
    """Whether one of the two files is right. The first release gave no split another name."""
    return content in (tfds_files(manifest)[name], _files(manifest, {})[name])


def _files(manifest: Manifest, renamed: dict[str, str]) -> dict[str, bytes]:
    splits = [
        {
            "name": renamed.get(name, name),
            "filepathTemplate": (name if name in renamed else "{SPLIT}") + "-{SHARD_X_OF_Y}.{FILEFORMAT}",
            "numBytes": str(sum(shard.bytes for shard in split.shards)),
            "shardLengths": [str(shard.examples) for shard in split.shards],
        }
        for name, split in manifest.splits.items()
    ]
    info = {"name": f"shardsmith_{manifest.kind}", "version": "1.0.0", "fileFormat": "tfrecord", "splits": splits}
    features = {field.key: _feature(field, manifest) for field in manifest.schema.fields}
    declaration = {"pythonClassName": f"{_FEATURES}.features_dict.FeaturesDict", "featuresDict": {"features": features}}
    contents = zip(layout.TFDS_FILES, (info, declaration), strict=True)
    return {name: json.dumps(content, indent=2).encode() + b"\n" for name, content in contents}


def _feature(field: Field, manifest: Manifest) -> dict[str, Any]:
    if field.is_picture:
        channels = field.channels or manifest.channels
        image = {"shape": {"dimensions": ["-1", "-1", str(channels)]}, "dtype": "uint8"}
        return {"pythonClassName": f"{_FEATURES}.image_feature.Image", "image": image}
    tensor = {"shape": {"dimensions": ["-1"]} if field.per else {}, "dtype": _DTYPES[field.type], "encoding": "none"}
    return {"pythonClassName": f"{_FEATURES}.tensor_feature.Tensor", "tensor": tensor}
