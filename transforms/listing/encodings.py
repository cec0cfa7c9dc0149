"""Which encoding a file is read in. A folder that several people labelled often mixes UTF-8 with an older one."""

import codecs
from collections.abc import Iterable

UTF_8 = "utf-8-sig"

_FIRST_OF_THREE_BYTES = "\u0800"


def encoding_of(blocks: Iterable[bytes], given: str) -> str:
    """The encoding that `--encoding` has `given`, unless the file is plainly UTF-8, which it would garble."""
    if given == UTF_8:
        return given
    for block in blocks:
        if b"\0" in block or b"\x1b" in block:  # UTF-16 and ISO-2022 can be all ASCII bytes.
            return given
        if not block.isascii():
            return UTF_8 if _is_plainly_utf_8(block, given) else given
    return UTF_8 if given.startswith(("utf-16", "utf-32")) else given


def _is_plainly_utf_8(block: bytes, given: str) -> bool:
    try:
        text = codecs.getincrementaldecoder("utf-8")().decode(block)
    except UnicodeError:
        return False
    # One character of GBK or Shift JIS can also be a two-byte one of UTF-8: 猫 in GBK is è. Longer ones do not occur
    # by chance, and nor does any in an encoding with a byte a character.
    has_a_byte_a_character = len(block.decode(given, "replace")) == len(block)
    return not text.isascii() and (has_a_byte_a_character or max(text) >= _FIRST_OF_THREE_BYTES)
