"""The seeded hash that decides splits, shards and order. Changing it would change every dataset."""

import hashlib
import unicodedata


def seeded_hash(purpose: bytes, seed: int, text: str) -> int:
    """A 64-bit hash of a name. `purpose` keeps an image's shard independent of its split."""
    # NFC, because a copy to macOS may store the same name in another form.
    data = f"{seed}/{unicodedata.normalize('NFC', text)}".encode("utf-8", "surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8, person=purpose).digest())
