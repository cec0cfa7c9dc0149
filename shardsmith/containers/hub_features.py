"""Declares columns to Hugging Face's `datasets`: as JSON in a Parquet schema, and as YAML in a dataset card.

Lists are declared as sequences, which its releases before and after 4.0 both read.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from shardsmith.containers.columns import CLASS, PICTURE, Type

# In the metadata of an Arrow schema.
FEATURES_KEY = b"huggingface"


def as_json(column: Type, class_names: Sequence[str]) -> dict[str, Any]:
    if isinstance(column, dict):
        return {name: as_json(inner, class_names) for name, inner in column.items()}
    if isinstance(column, list):
        return {"feature": as_json(column[0], class_names), "_type": "Sequence"}
    if column == CLASS:
        return {"names": list(class_names), "_type": "ClassLabel"}
    return {"_type": "Image"} if column == PICTURE else {"dtype": column, "_type": "Value"}


def as_yaml(columns: Mapping[str, Type], class_names: Sequence[str]) -> list[dict[str, Any]]:
    return [{"name": name, **_yaml_of(column, class_names)} for name, column in columns.items()]


def _yaml_of(column: Type, class_names: Sequence[str]) -> dict[str, Any]:
    if isinstance(column, dict):
        return {"struct": as_yaml(column, class_names)}
    if isinstance(column, list):
        inner = _yaml_of(column[0], class_names)
        return {"sequence": inner.get("dtype", inner)}
    if column == CLASS:
        return {"dtype": {"class_label": {"names": {str(at): name for at, name in enumerate(class_names)}}}}
    return {"dtype": column}
