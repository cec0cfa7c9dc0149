"""Text in a `.gt.txt` beside each image, as OCRopus, Calamari and Tesseract have it."""

from collections.abc import Iterator

from transforms.captions import Caption
from transforms.elements import Annotation, Ledger
from transforms.formats.format import AnnotationFile, Discovery, Format
from transforms.options import Options
from transforms.sources import names
from transforms.sources.listing import Listing
from transforms.sources.name_lists import NameList

_ENDING = ".gt.txt"
# `x.gt.txt` labels `x.png`, or its binarised or normalised copy.
_IMAGE_SUFFIXES = ("", ".bin", ".nrm", ".raw")


def _discover(listing: Listing, options: Options, descriptor: str) -> Discovery:
    texts = listing.with_extension("txt")
    files = {
        folder: own for folder in texts if (own := texts[folder].where(lambda name: name.lower().endswith(_ENDING)))
    }

    def suffix_of(folder: str) -> str:
        keys = NameList(files[folder].spool, (names.pairing_key(name[: -len(_ENDING)]) for name in files[folder]))
        return max(_IMAGE_SUFFIXES, key=lambda suffix: sum(key + suffix in listing.image_keys for key in keys))

    return Discovery(files, {folder: suffix_of(folder) for folder in files})


def _read(file: AnnotationFile, ledger: Ledger) -> Iterator[Annotation]:
    yield Annotation(file.path, file.place, "", _image_of(file), Caption(file.path, 0, file.read_text()))


def _image_of(file: AnnotationFile) -> str:
    return f"{names.name_of(file.path)[: -len(_ENDING)]}{file.settings}"


FORMAT = Format("gt", ".gt.txt", (), _discover, _read, one_file_an_image=True, reads_ahead=True, image_of=_image_of)
