"""What the names of files and folders mean."""

import functools
import re
import unicodedata
from collections.abc import Callable

IMAGE_EXTENSIONS = frozenset(
    "avif bmp gif heic heif jfif jp2 jpe jpeg jpg mpo pbm pgm png pnm ppm tif tiff webp".split()  # noqa: SIM905
)
# A row of a list, up to the end of its image's name.
UP_TO_EXTENSION = re.compile(rf".*?\.(?:{'|'.join(sorted(IMAGE_EXTENSIONS))})(?=$|[\s,;\"])", re.IGNORECASE)

_IMAGE_WORDS = re.compile(r"(jpe?g|png)?(image|img)s?|jpe?gs?|pngs?|pic(ture)?s?|photos?")
_ANNOTATION_WORDS = re.compile(r"annotations?|ann(o|ot)?s?|labels?|xmls?|txts?")
_MASK_WORDS = re.compile(
    r"annotations?|ann(o|ot)?s?|labels?|masks?|gts?|segs?|segmentations|segmentationclass\w*|trimaps?"
)
_DRAWING_WORDS = re.compile(r"vis|viz|visuali[sz](ations?|ed?)|overlays?|overlaid|drawings?|drawn|previews?")
# SegNet's folders.
_JOINED_ANNOT = re.compile(r"(train|val|test)(annot)", re.IGNORECASE)
_FILLER_WORDS = re.compile(r"data(set)?s?|sets?|splits?|lists?|files?|obj|voc|coco|yolo")
_PREDICTION_WORDS = re.compile(r"preds?|predict(ed|ions?)?|results?|runs|detections|outputs?|inferences?")
_PART_WORDS = {"part", "batch", "chunk", "fold", "shard", "set", "subset", "folder", "dir", "archive", "download"}
_NO_LABEL_WORDS = {"unlabeled", "unlabelled", "unknown", "unsorted"}
_SPLIT_WORDS = {
    "train": "train", "training": "train", "trainval": "trainval", "val": "val", "valid": "val",
    "validation": "val", "dev": "val", "test": "test", "testing": "test",
}  # fmt: skip


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    """The last part of a path, also of one that was written on Windows."""
    return path.rpartition("/")[2].rpartition("\\")[2]


def join(folder: str, name: str) -> str:
    return f"{folder}/{name}" if folder and name else folder or name


def is_within(path: str, folder: str) -> bool:
    return not folder or path == folder or path.startswith(folder.rstrip("/") + "/")


def relative_to(path: str, folder: str) -> str:
    return path[len(folder) :].lstrip("/") if not folder or is_within(path, folder) else path


def ancestors(folder: str) -> list[str]:
    """The folder itself, then each one above it, up to the root."""
    return [folder, *ancestors(folder_of(folder))] if folder else [""]


def extension(name: str) -> str:
    _, dot, ending = name.rpartition(".")
    return ending.lower() if dot else ""


def without_extension(name: str) -> str:
    return name.rpartition(".")[0] or name


def stem(path: str) -> str:
    """The name without image extensions. Other dots stay: `a.v1` and `a.v2` are two images."""
    name = name_of(path)
    while True:
        start, _, ending = name.rpartition(".")
        if not start or ending.lower() not in IMAGE_EXTENSIONS:
            return name
        name = start


def folded(text: str) -> str:
    return text.lower() if text.isascii() else unicodedata.normalize("NFC", text).casefold()


@functools.lru_cache(maxsize=1 << 14)
def pairing_key(path: str) -> str:
    return folded(stem(path))


def own_key(name: str) -> str:
    """The pairing key of the image that a file such as `a.xml` or `a.jpg.txt` is named after."""
    return pairing_key(without_extension(name))


def is_image_folder_name(name: str) -> bool:
    return any(map(_IMAGE_WORDS.fullmatch, _words(name)))


def is_plain_folder_name(name: str, *, strictly: bool = False) -> bool:
    """Whether it only says that files lie there, as `photos` and `data` do. Strictly, only `images` and the like do."""
    words = [word for word in _words(name) if word not in _SPLIT_WORDS and not _FILLER_WORDS.fullmatch(word)]
    if strictly and not any(word.endswith(("images", "imgs")) for word in words):
        return False
    return bool(_words(name)) and all(_IMAGE_WORDS.fullmatch(word) or word in ("all", "raw") for word in words)


def is_part_name(name: str) -> bool:
    """Whether it names a piece of a download, as `images_part_2` does, or images with no label."""
    words = set(_words(name))
    return bool(words & _PART_WORDS and re.search(r"\d", name)) or bool(words and words <= _NO_LABEL_WORDS)


def holds_predictions(path: str) -> bool:
    """Whether its path says that a model wrote it."""
    return any(map(_PREDICTION_WORDS.fullmatch, _words(without_extension(path))))


def is_submission(path: str) -> bool:
    """Kaggle's sample has the shape of labels, and holds none."""
    return "submission" in name_of(path).lower()


@functools.lru_cache(maxsize=4096)
def without_roles(folder: str) -> str:
    """The same for parallel folders: `Annotations/a` and `JPEGImages/a`, or `train_labels` and `train_images`."""
    return _without(_JOINED_ANNOT.sub(r"\1_\2", folder), _is_role)


@functools.lru_cache(maxsize=4096)
def without_image_words(folder: str) -> str:
    """--split hashes this, so a change to the words would move images between users' splits."""
    return _without(folder, lambda word: bool(_IMAGE_WORDS.fullmatch(word.lower())))


@functools.lru_cache(maxsize=4096)
def is_mask_folder(folder: str) -> bool:
    """The deepest part that tells decides: `labels/train` is one, and `face_masks/images` is not."""
    for part in reversed(_JOINED_ANNOT.sub(r"\1_\2", folder).split("/")):
        if any(map(_MASK_WORDS.fullmatch, (part.lower(), *_words(part)))):
            return True
        if is_image_folder_name(part):
            break
    return False


def is_drawing_folder(folder: str) -> bool:
    """Whether its name says that its pictures show labels to people, as `SegmentationClassVisualization` does."""
    return any(map(_DRAWING_WORDS.fullmatch, _words(folder)))


def _without(folder: str, is_unwanted: Callable[[str], bool]) -> str:
    parts = ([word for word in re.split(r"[_\-. ]", part) if not is_unwanted(word)] for part in folder.split("/"))
    return "/".join("_".join(words) for words in parts if words)


def split_in_file_name(name: str) -> str:
    """`train_labels.csv`, `instances_val2017.json` and `myTestSet.csv` each name one."""
    splits = {_SPLIT_WORDS[word] for word in _words(without_extension(name)) if word in _SPLIT_WORDS}
    if splits == {"train", "val"}:
        return "trainval"
    return "test" if splits == {"test", "val"} and "dev" in name else splits.pop() if len(splits) == 1 else ""


def split_called(name: str) -> str:
    """Stricter, for folders and lists: `val2017` and `train_images` name a split, and `test_tubes` does not."""
    words = [word for word in _words(name) if not _is_role(word) and not _FILLER_WORDS.fullmatch(word)]
    return split_in_file_name("_".join(words)) if all(word in _SPLIT_WORDS for word in words) else ""


@functools.lru_cache(maxsize=4096)
def split_in_folders(folder: str) -> str:
    # A project's `training` folder often holds both `train` and `test`.
    parts = sorted(folder.split("/"), key=lambda part: part.lower().endswith("ing"))
    return next(filter(None, map(split_called, parts)), "")


def table_split(path: str) -> str:
    return split_in_file_name(name_of(path)) or split_in_folders(folder_of(path))


def as_split(name: str) -> str:
    return "train" if name == "trainval" else name


@functools.lru_cache(maxsize=4096)
def _is_role(word: str) -> bool:
    return any(words.fullmatch(word.lower()) for words in (_IMAGE_WORDS, _ANNOTATION_WORDS, _MASK_WORDS))


def _words(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]*[a-z]+|[A-Z]+|[^\W\d_A-Za-z]+", name)]
