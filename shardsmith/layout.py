"""The names of the files in a dataset folder."""

MANIFEST = "manifest.json"
LABEL_MAP = "label_map.pbtxt"
FINDINGS = "findings.jsonl"
SAMPLE_INDEX = "places.json"
CHARSET = "charset.txt"
TFDS_FILES = ("dataset_info.json", "features.json")
INDEX_FOLDER = "index"
WORK_FOLDER = ".shardsmith"


def shard_name(split: str, number: int, count: int, compression: str) -> str:
    return f"{split}-{number:05d}-of-{count:05d}.tfrecord{'.gz' if compression == 'gzip' else ''}"


def index_name(shard: str) -> str:
    # In a folder of its own, because consumers glob "train-*".
    return f"{INDEX_FOLDER}/{shard}.tfindex"


def looks_like_records(name: str) -> bool:
    return not name.startswith(".") and (".tfrec" in name or ".record" in name or "-of-" in name)
