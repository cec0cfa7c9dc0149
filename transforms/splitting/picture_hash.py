"""A perceptual hash: 256 bits, of which few change when a picture is resized, compressed or brightened.

Like PDQ, it starts from the 16 x 16 lowest frequencies of a small grey copy. PDQ takes a bit from each of them, and in
a smooth or symmetric picture most of those bits are noise. Here each bit is the sign of a sum of all of them.
"""

import dataclasses
import functools
import hashlib
import math

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from transforms.config.settings import ImageSettings
from transforms.images import storing
from transforms.images.checking import CheckedImage
from transforms.images.memory import room_for_pixels
from transforms.model.findings import Rejected

HASH_BYTES = 32

# A JPEG is decoded at twice this at least. At under 100 pixels, the decoder's blocks show in the hash.
_SIDE = 48
_FREQUENCIES = 16
# The strongest frequencies all count alike, so that a horizon or a vignette cannot outweigh what is in the picture.
_STRONGEST = 40
# The cosines are whole numbers up to this, so that every machine gets the same sums.
_SCALE = 1024
# The square root of each grey, so that highlights, which brightening clips, count for less.
_TONES = np.array([math.isqrt((grey + 8) << 12) for grey in range(256)], np.int64)
# A frequency of this strength moves a middle grey by a sixth of a level, which rounding and compression do too.
_NOISE = (_SCALE * _SIDE // 2) ** 2 // 2


def picture_hashes(picture: CheckedImage, settings: ImageSettings) -> list[bytes]:
    """The picture's hash, and with an EXIF orientation a second one, as a copy may have lost the tag or obeyed it.

    Empty for a picture that cannot be decoded, or that has too little in it to be told from others.
    """
    is_cropped = picture.crop is not None
    # At this size the care for fine lines would only cost time.
    settings = dataclasses.replace(settings, shrinks_as_at_first=True)
    try:
        with room_for_pixels(picture.path, picture.stored_size):
            small = storing.pixels(picture, is_cropped and settings.exif == "upright", (_SIDE, _SIDE), settings, [])
    except Rejected:
        return []
    views = [storing.opaque(small, "L")]
    if picture.orientation > 1 and not is_cropped:
        views.append(views[0].transpose(storing.TO_UPRIGHT[picture.orientation]))
    return [found for view in views if (found := _hash(view))]


def _hash(grey: Image.Image) -> bytes | None:
    cosines, signs = _tables()
    # Without the first, which is the brightness.
    strengths = (cosines @ _TONES[np.asarray(grey)] @ cosines.T).ravel()[1:]
    limit = np.sort(np.abs(strengths))[-_STRONGEST]
    return None if limit <= _NOISE else np.packbits(signs @ strengths.clip(-limit, limit) > 0).tobytes()


@functools.cache
def _tables() -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The cosine of each frequency at each pixel, and the sign with which each frequency enters each bit."""
    angles = np.outer(np.arange(_FREQUENCIES), np.arange(_SIDE) + 0.5) * np.pi / _SIDE
    hadamard = functools.reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 8)
    # The flips keep the matrix's own regular pattern from matching one in a picture.
    flips = np.unpackbits(np.frombuffer(hashlib.sha256().digest(), np.uint8)).astype(np.int64) * 2 - 1
    return np.round(_SCALE * np.cos(angles)).astype(np.int64), np.ascontiguousarray((hadamard * flips)[:, 1:])
