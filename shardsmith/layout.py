"""The names of the files in a dataset folder."""

MANIFEST = "manifest.json"
LABEL_MAP = "label_map.pbtxt"
FINDINGS = "findings.jsonl"
SAMPLE_INDEX = "places.json"
CHARSET = "charset.txt"
INDEX_FOLDER = "index"
WORK_FOLDER = ".shardsmith"


def looks_like_records(name: str) -> bool:
    """Whether a name is one that tools give to TFRecord files."""
    return not name.startswith(".") and (".tfrec" in name or ".record" in name or "-of-" in name)
