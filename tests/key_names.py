"""Ways in which datasets name their objects. Each takes a number, and gives a key of its own for it."""

import hashlib
import uuid


def _hash(number):
    return hashlib.sha256(str(number).encode()).hexdigest()


def _word(number, first, letters, length):
    return "".join(chr(first + byte * letters // 256) for byte in bytes.fromhex(_hash(number))[:length])


NAMINGS = {
    "numbers": lambda n: f"img_{n:07}.jpg",
    "unpadded numbers": lambda n: f"{n}.jpg",
    "hashes": lambda n: f"{_hash(n)[:32]}.jpg",
    "UUIDs": lambda n: f"{uuid.UUID(_hash(n)[:32], version=4)}.jpg",
    "a long prefix": lambda n: f"{'front-camera_' * 15}{1_700_000_000 + 37 * n}.jpg",
    "unicode": lambda n: f"写真{_word(n, 0x4E00, 20000, 3)}{n}.jpg",
    "small folders": lambda n: f"{_word(n // 100, 97, 26, 8)}/{n % 100:04}.jpg",
    "a folder an image": lambda n: f"{_hash(n // 2)[:16]}/{('image.jpg', 'label.xml')[n % 2]}",
    "a deep tree": lambda n: f"site={n // 70_000}/2024/{n // 7000 % 10:02}/{n // 250 % 28:02}/cam{n % 5}/{n:06}.jpg",
    "large folders": lambda n: f"video_{n // 5000:03}/frame_{n % 5000:06}.jpg",
    "named folders": lambda n: f"train/{_word(n // 5000, 97, 26, 8)}/{_hash(n)[:12]}.jpg",
    "images and labels": lambda n: f"{('images', 'labels')[n % 2]}/{'val' if n % 10 < 2 else 'train'}/{n // 2:012}.x",
    "folders that share a start": lambda n: f"{('a', 'a-2', 'a.old', 'b')[n % 4]}/{n // 4:06}.jpg",
}
