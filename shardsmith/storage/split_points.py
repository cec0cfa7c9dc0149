"""Guesses at where to split a range of keys, from one page of them. A bad guess costs a request, and nothing else."""

import bisect
import itertools
import math
import operator
import string
from collections.abc import Sequence

LAST_CHARACTER = "\U0010ffff"
# A part's last page overlaps the next part, so smaller parts would mostly be listed twice.
_FEWEST_PAGES = 2
# Characters that count after the first in which a page's keys differ.
_PRECISION = 6
# The code points of Chinese, Japanese and Korean. Other scripts have few letters, which lie close together.
_LARGE_SCRIPTS, _SMALL_SCRIPT = range(0x3040, 0xD7A4), 64


def split_points(page: Sequence[str], ceiling: str, count: int) -> list[str]:
    """Up to `count` ascending strings between a sorted page of keys and `ceiling`.

    Keys are read as numbers, so the page tells how dense they are. A near ceiling gives even steps. A far one says
    little about where the keys end, so most steps grow.
    """
    alphabets = _alphabets(page, ceiling)
    first, last, top = (_number(key, alphabets) for key in (page[0], page[-1], ceiling))
    width = max(last - first, 1)
    start = last + width  # The next page is on its way.
    if (pages := (top - start) // width) < 2 * _FEWEST_PAGES - 1:
        return []
    if pages <= 8 * _FEWEST_PAGES * count:
        even, growing = min(count, pages // _FEWEST_PAGES), 0
    else:
        even = 0 if ceiling.endswith(LAST_CHARACTER) else count // 2
        growing = count - even
    steps = [(top - start) * part // (even + 1) for part in range(1, even + 1)]
    doublings = math.log2(pages)
    steady = min(doublings, 1.2 * growing)
    for share in (part / (growing + 1) for part in range(1, growing + 1)):
        whole, rest = divmod(1 + (steady - 1) * share + (doublings - steady) * share**3, 1)
        steps.append((width << int(whole)) * int(16 * 2**rest) // 16)
    guesses = {_key(start + step, alphabets) for step in steps}
    return sorted(guess for guess in guesses if page[-1] < guess < ceiling)


def _alphabets(page: Sequence[str], ceiling: str) -> list[list[int]]:
    """The code points that are likely at each place in a key. A page shows them all only after its shared start."""
    shared = len(list(itertools.takewhile(bool, map(operator.eq, page[0], page[-1]))))
    seen = [{key[place] for key in page if place < len(key)} for place in range(shared + _PRECISION)]
    following = seen[shared + 1]
    of_hashes = following if len(following) >= 14 and not following.isdisjoint(string.digits) else set()
    alphabets = []
    for place, characters in enumerate(seen):
        is_open, may_vary = place <= shared, place in (0, shared) or page[0][place - 1 : place] == "/"
        kinds = [string.digits, *([string.ascii_lowercase, string.ascii_uppercase] if may_vary else [])]
        if is_open and characters <= of_hashes:
            likely = of_hashes
        else:
            likely = characters.union(*(kind for kind in kinds if not characters.isdisjoint(kind)))
        codes = set(map(ord, likely))
        if beyond_ascii := [code for code in codes if 128 <= code < _LARGE_SCRIPTS.stop]:
            lowest, highest = min(beyond_ascii), max(beyond_ascii)
            end = _LARGE_SCRIPTS.stop if highest in _LARGE_SCRIPTS else highest + _SMALL_SCRIPT
            codes.update(range(lowest, end if may_vary else highest + 2))
        elif is_open and codes and chr(above := min(max(codes) + 1, ord(LAST_CHARACTER))).isprintable():
            codes.add(above)
        alphabets.append(sorted(codes.union(map(ord, ceiling[place : place + 1]))) or [ord("0")])
    return alphabets


def _number(key: str, alphabets: list[list[int]]) -> int:
    number = 0
    for place, alphabet in enumerate(alphabets):
        number = number * len(alphabet) + (bisect.bisect_left(alphabet, ord(key[place])) if place < len(key) else 0)
    return number


def _key(number: int, alphabets: list[list[int]]) -> str:
    characters = []
    for alphabet in reversed(alphabets):
        number, digit = divmod(number, len(alphabet))
        characters.append(chr(alphabet[digit]))
    return "".join(reversed(characters))
