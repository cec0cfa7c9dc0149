"""Turns the names in records into paths that stay in their folder, differ, and are valid on any common system."""

import re
import unicodedata

# The usual one first.
_EXTENSIONS = {"jpeg": ("jpg", "jpeg"), "tiff": ("tif", "tiff")}
_PICTURES = "avif|bmp|gif|heic|heif|jfif|jp2|jpe|jpe?g|mpo|p[bgnp]m|png|tiff?|webp"
_PICTURE_ENDING = re.compile(rf"\.({_PICTURES})$", re.IGNORECASE)
# A folder that ended so could be another example's file, and a list's row is read only up to such an ending.
_FILE_ENDING = re.compile(rf"\.(?=({_PICTURES}|xml|txt|cache|npy)($|[\s,;]))", re.IGNORECASE)
# What Windows or XML refuses, what ends a line or turns it, and the bytes that were not UTF-8.
_UNFIT = re.compile('[\x00-\x1f\x7f-\x9f<>:"/\\\\|?*\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff\ufffe\uffff]')
_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³])\s*(\.|$)|__macosx$", re.IGNORECASE)
# Loaders, and `convert`, take a folder with one of these words for a split, or for a sort of file.
_TELLING_WORD = re.compile(
    r"(train(val|ing)?|val(id|idation)?|dev|test(ing)?)(annot)?|(jpe?g|png)?(image|img)s?|ann(o|ot|otation)?s?|labels?"
    r"|masks?|gts?|segs?|segmentation\w*|trimaps?|vi[sz]|visuali[sz]\w+|overla\w+|drawings?|drawn|previews?|panoptic"
    r"|instances?|inst|xmls?|txts?|jpe?gs?|pngs?|pic(ture)?s?|photos?"
)
# Of the 255 that file systems allow, this leaves room for a number and an extension.
_LONGEST_PART_BYTES = 240
# macOS allows a path 1,024 bytes.
_LONGEST_FOLDERS_BYTES, _MOST_FOLDERS = 400, 20


def safe_part(text: str) -> str:
    """A text as the name of one file or folder that is not hidden. It is never empty."""
    name = _UNFIT.sub("_", text).encode()[:_LONGEST_PART_BYTES].decode(errors="ignore").strip()
    name = re.sub(r"^\.|\.$", "_", name)
    return f"_{name}" if not name or _DEVICE.match(name) else name


def safe_folder(text: str) -> str:
    return _FILE_ENDING.sub("_", safe_part(text))


def is_telling(folder: str) -> bool:
    """Whether a folder's name would be read as saying what its files are."""
    return any(_TELLING_WORD.fullmatch(word.lower()) for word in re.findall(r"[A-Z]*[a-z]+|[A-Z]+", folder))


def name_parts(name: str, image_format: str) -> tuple[list[str], str, str]:
    """The safe folders, stem and extension of a record's name. The stem is empty where it names no file."""
    *folders, file = re.split(r"[/\\]", name)
    # Where a file lay on another machine, or outside its dataset, says nothing here.
    if re.match(r"[/\\]|[A-Za-z]:[/\\]|\w+://", name) or ".." in folders:
        folders = []
    folders = [safe_folder(folder) for folder in folders if folder not in ("", ".")]
    if len(folders) > _MOST_FOLDERS or len("/".join(folders).encode()) > _LONGEST_FOLDERS_BYTES:
        folders = folders[-1:]
    fitting = _EXTENSIONS.get(image_format, (image_format,))
    stated = _PICTURE_ENDING.search(file := file.strip())
    stem = file[: stated.start()] if stated else file
    extension = stated[1] if stated and stated[1].lower() in fitting else fitting[0]
    return folders, safe_part(stem) if stem.strip(". ") else "", extension


def listable(stem: str) -> str:
    """A stem that means one file also without its extension, as `a.jpg` of `a.jpg.png` does not."""
    return _FILE_ENDING.sub("_", stem)


def folded(path: str) -> str:
    """The same for all paths that some file system takes for one."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", path).upper().casefold())


class UniqueNames:
    """Gives out each name once, whatever its letter case and Unicode form."""

    def __init__(self) -> None:
        # With the last number that was tried after each, so that many namesakes cost no search.
        self._taken: dict[str, int] = {}

    def claim(self, stem: str, ending: str = "") -> str:
        """The stem, with a number after it if it is taken with that ending."""
        wanted = key = folded(stem + ending)
        unique = stem
        while key in self._taken:
            self._taken[wanted] += 1
            unique = f"{stem}-{self._taken[wanted]}"
            key = folded(unique + ending)
        self._taken[key] = 1
        return unique
