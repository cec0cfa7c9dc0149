"""Checks Beam's own flags, which pass through our commands. Beam would silently drop one that it does not know."""

import argparse
import difflib
import re
from collections.abc import Collection, Sequence
from typing import Any

from beam_pipelines.beam_compat import flag_names, flag_parser, given_flags
from shardsmith.errors import UsageError
from transforms.config.option_text import flag_name
from transforms.config.options import declared_flags

_REPLACED = ("--direct_num_workers", "--direct_running_mode")
_SECRET = re.compile(r"--(s3|aws)[_-]\w*(access[_-]key|session[_-]token)[\w-]*")


def refuse_secrets(words: Sequence[str]) -> None:
    """Raises `UsageError` for a flag that would hold a credential."""
    for word in words:
        if secret := _SECRET.match(word):
            raise UsageError(
                f"{secret[0]}: a secret in a flag would show in process lists, logs and the job graph. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or a profile or role, here and on each worker."
            )


def separate(words: Sequence[str], has_job_server: bool) -> tuple[list[str], list[str]]:
    """Splits words into Beam's flags with their values, and the rest. Refuses a flag that is unknown."""
    if not any(word.startswith("-") for word in words):
        return [], list(words)
    # Beam's parser hands back the very strings that it did not take, but equal ones may be one object.
    distinct = [_Word(word) for word in words]
    left_to_server = {id(word) for word in distinct if has_job_server and _may_be_job_servers(word)}
    refuse_unknown([word for word in distinct if id(word) not in left_to_server])
    others = {id(word) for word in flag_parser().parse_known_args(distinct)[1]} - left_to_server
    return (
        [str(word) for word in distinct if id(word) not in others],
        [str(word) for word in distinct if id(word) in others],
    )


def refuse_unknown(words: Sequence[str], job_servers: Collection[str] = ()) -> None:
    """Raises `UsageError` for a flag that is neither Beam's nor among the names that a job server knows."""
    beams = [*flag_names(), *(f"--{name}" for name in job_servers)]
    for word in words:
        if (flag := word.partition("=")[0]) in _REPLACED:
            raise UsageError(f"{flag}: not used here. Pass --workers.")
        if word.startswith("-") and flag not in beams and not word[1:2].isdigit():
            close = difflib.get_close_matches(flag, [*_our_flags(), *beams], 1, 0.75)
            hint = "".join(f" Did you mean {name}?" for name in close)
            raise UsageError(f"{flag}: no option of this command, or of Beam.{hint} See --help.")


def parse(flags: Sequence[str]) -> argparse.Namespace:
    """The value of each of Beam's flags, given or default."""
    return flag_parser().parse_known_args(flags)[0]


def is_given(options: Any, *names: str) -> bool:
    """Whether the user passed any of these flags, as against leaving it at its default."""
    return any(word.partition("=")[0].removeprefix("--") in names for word in given_flags(options))


def _may_be_job_servers(word: str) -> bool:
    """Whether only a job server could know this flag. It is held against the server's list once that answers."""
    flag = word.partition("=")[0]
    is_like_ours = difflib.get_close_matches(flag.replace("_", "-"), _our_flags(), 1, 0.85)
    return flag.startswith("--") and "_" in flag and flag not in (*_REPLACED, *flag_names()) and not is_like_ours


def _our_flags() -> list[str]:
    return [*map(flag_name, declared_flags()), "--output"]


class _Word(str):
    """A copy of a word. Python may make equal strings one object, and `id` must tell them apart."""
