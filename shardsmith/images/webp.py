"""Reads a WebP's size, which Pillow tells only once it has set aside the memory for its pixels."""


def webp_size(data: bytes) -> tuple[int, int] | None:
    """The width and the height, or None for other bytes."""
    if data[:4] != b"RIFF" or len(data) < 30:
        return None
    if data[8:16] == b"WEBPVP8X":
        return 1 + int.from_bytes(data[24:27], "little"), 1 + int.from_bytes(data[27:30], "little")
    if data[8:16] == b"WEBPVP8L":
        bits = int.from_bytes(data[21:25], "little")
        return 1 + (bits & 0x3FFF), 1 + (bits >> 14 & 0x3FFF)
    if data[8:16] == b"WEBPVP8 ":
        return int.from_bytes(data[26:28], "little") & 0x3FFF, int.from_bytes(data[28:30], "little") & 0x3FFF
    return None
