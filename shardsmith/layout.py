"""The names of the files in a dataset folder."""

import re

MANIFEST = "manifest.json"
LABEL_MAP = "label_map.pbtxt"
FINDINGS = "findings.jsonl"
SAMPLE_INDEX = "places.json"
CHARSET = "charset.txt"
CARD = "README.md"
# The dataset card's name beside a README.md of the user's own.
SPARE_CARD = "dataset_card.md"
DATA_FOLDER = "data"
INDEX_FOLDER = "index"
CATALOG_FOLDER = "catalog"
CATALOG_EXTENSION = "rows"
WORK_FOLDER = ".shardsmith"
# Of an export, and not of a dataset.
EXPORT_LOG = "export.log"


def catalog_part(shard: str) -> str:
    """The path of a shard's part of the catalogue, such as `catalog/train@00000-of-00004.rows`."""
    # Hugging Face would take a file in any folder for data of a split, if it began with "train-".
    stem = shard.rpartition("/")[2].partition(".")[0].replace("-", "@", 1)
    return f"{CATALOG_FOLDER}/{stem}.{CATALOG_EXTENSION}"


def is_catalog_part(name: str) -> bool:
    return "@" in name and name.endswith(f".{CATALOG_EXTENSION}")


def looks_like_records(name: str) -> bool:
    """Whether a name is one that tools give to TFRecord files."""
    is_alike = ".tfrec" in name or ".record" in name or "-of-" in name
    return is_alike and not name.startswith(".") and not is_catalog_part(name)


def only_resembles_records(name: str) -> bool:
    """Whether it is a TensorFlow checkpoint, which is named as shards are, or a file named after its shard."""
    return re.search(r"\.data-\d+-of-|\.ckpt|\.(tfindex|idx|index|json|txt|pbtxt)$", name) is not None
