"""What a file that no format read may be, by its name."""

import re
from collections.abc import Iterator, Mapping, Sequence

from shardsmith import layout
from shardsmith.dataset.manifest import side_file_names
from transforms.listing.listing import Listing
from transforms.model import names

SPREADSHEETS = ("xls", "xlsx", "xlsm", "xlsb", "ods", "numbers")
ARCHIVES = ("zip", "tar", "gz", "tgz", "bz2", "xz", "zst", "7z", "rar")

_DOCUMENTS = "md markdown rst pdf htm html doc docx odt rtf ppt pptx tex bib cff url log ttf otf ico svg"
_CODE = (
    "py pyc pyd ipynb sh bat cmd ps1 c cc cpp cu h hpp java js ts css m r go rs so dll exe whl toml ini cfg lock dvc"
)
_VIDEOS = "mp4 avi mov mkv webm mpg mpeg m4v wmv flv mp3 wav"
_WEIGHTS = "pt pth ckpt onnx pb tflite weights safetensors caffemodel prototxt keras engine mlmodel pdparams cache"
_NO_DATA = frozenset(f"{_DOCUMENTS} {_CODE} {_VIDEOS} {_WEIGHTS}".split())
# `license-plates.txt` is no licence.
_NO_DATA_NAME = re.compile(
    r"(readme.*|requirements.*|(licen[cs]es?|copying)([-_.](mit|apache|bsd|l?gpl|cc)[-\w.]*)?)\.txt"
    r"|readme[^.]*|licen[cs]e[^.]*|copying|notice|authors|changelog|citation|makefile|dockerfile|checkpoint"
    r"|(notice|authors|changelog|citation|cmakelists)\.txt|.*(model|weights).*\.(h5|hdf5|bin|pkl)"
    r"|.*\.ckpt.*|events\.out\.tfevents.*",
    re.IGNORECASE,
)
_BY_NAME_TOO = ("", "txt", "h5", "hdf5", "bin", "pkl")
_DATASET_FILES = {layout.MANIFEST, *side_file_names()}


def holds_no_data(name: str) -> bool:
    """Whether it is a README, a licence, code, a video or a model's weights."""
    ending = names.extension(name)
    may_tell = ending in _BY_NAME_TOO or "ckpt" in name or name.startswith("events.")
    return ending in _NO_DATA or (may_tell and bool(_NO_DATA_NAME.fullmatch(name)))


def possible_labels(
    listing: Listing, left: Mapping[str, Mapping[str, Sequence[str]]]
) -> Iterator[tuple[str, list[str]]]:
    """Of files that are left over, by folder and extension, those that someone may have meant as labels."""
    for folder, by_extension in left.items():
        own = listing.files.get(folder, {})
        is_dataset = layout.MANIFEST in own.get("json", ()) and layout.FINDINGS in own.get("jsonl", ())
        for ending, files in by_extension.items():
            if ending not in names.IMAGE_EXTENSIONS and ending not in _NO_DATA:
                found = [
                    name
                    for name in files
                    if not (holds_no_data(name) or names.is_submission(name) or name == layout.FINDINGS)
                    and not (is_dataset and name in _DATASET_FILES)
                    and not layout.is_catalog_part(name)
                ]
                if found:
                    yield folder, found
