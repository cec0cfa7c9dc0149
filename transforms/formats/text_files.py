"""Text in a `.gt.txt` beside each image, as OCRopus, Calamari and Tesseract have it."""

from collections.abc import Iterator

from transforms.config.settings import FormatSettings
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.listing.listing import Listing
from transforms.listing.name_lists import NameList
from transforms.model import names
from transforms.model.captions import Caption
from transforms.model.entries import Annotation
from transforms.model.ledger import Ledger

_ENDING = ".gt.txt"
# `x.gt.txt` labels `x.png`, or its binarised or normalised copy.
_IMAGE_SUFFIXES = ("", ".bin", ".nrm", ".raw")


def _discover(listing: Listing, settings: FormatSettings, descriptor: str) -> Discovery:
    def with_ending(ending: str) -> dict[str, NameList]:
        def is_label(name: str) -> bool:
            return name.lower().endswith(_ENDING) if ending == _ENDING else _key(name, ending) in listing.image_keys

        return {
            folder: own for folder, texts in listing.with_extension("txt").items() if (own := texts.where(is_label))
        }

    files, ending = with_ending(_ENDING), _ENDING
    # A plain `x.txt` may as well hold boxes or a caption, so it is read only on request.
    if settings.format and not files:
        files, ending = with_ending(".txt"), ".txt"

    def suffix_of(folder: str) -> str:
        keys = NameList(files[folder].spool, (_key(name, ending) for name in files[folder]))
        return max(_IMAGE_SUFFIXES, key=lambda suffix: sum(key + suffix in listing.image_keys for key in keys))

    return Discovery(files, {folder: (ending, suffix_of(folder)) for folder in files})


def _key(name: str, ending: str) -> str:
    return names.pairing_key(name[: -len(ending)])


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    yield Annotation(file.path, file.role, "", _image_of(file), Caption(file.path, 0, file.read_text()))


def _image_of(file: AnnotationFile) -> str:
    ending, suffix = file.details
    return f"{names.name_of(file.path)[: -len(ending)]}{suffix}"


FORMAT = Format("gt", ".gt.txt", (), _discover, _read, one_file_an_image=True, reads_ahead=True, image_of=_image_of)
