"""The command to run next, spelt so that it can be pasted into a shell."""

import itertools
import os
import posixpath
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

from beam_pipelines.cli.terminal import Line, nearby, rows_of
from shardsmith import storage
from shardsmith.text import printable
from transforms.model.findings import FATAL_CODES, Code
from transforms.model.summary import Cause, Summary

# The cures that take no judgement of the data.
_SURE_FLAGS = ("--color-tolerance", "2"), ("--include", "rotated"), ("--spaced",)
_MOST_ROWS = 8


class Call(NamedTuple):
    """A command as it was typed."""

    command: str
    words: tuple[str, ...]
    # Every flag that the command takes.
    flags: frozenset[str] = frozenset()
    # Its first source, or of `xml-to-csv` the images.
    source: str = ""
    # Where a cluster's workers can write.
    work_dir: str | None = None

    def without(self, *flags: str) -> "Call":
        """The call without these flags and their values."""
        pairs = zip(("", *self.words), self.words, strict=False)
        kept = (word for before, word in pairs if before not in flags and word.partition("=")[0] not in flags)
        return self._replace(words=tuple(kept))

    def adding(self, *words: str) -> "Call":
        end = self.words.index("--") if "--" in self.words else len(self.words)
        return self._replace(words=(*self.words[:end], *words, *self.words[end:]))

    def __str__(self) -> str:
        return " ".join(map(quoted, [*_program(), self.command, *self.words]))


def next_step(summary: Summary, call: Call) -> list[Line]:
    """What to do after a run, and the command that does it."""
    if summary.error:
        return _after_failure(summary, call)
    if summary.output and call.command == "xml-to-csv":
        return _after_table(summary.output, call)
    if summary.output:
        viewer = "report" if call.command == "convert" else "preview"
        return _lines("Next, look at it before you train:", Call(viewer, (_as_argument(summary.output),)))
    output = "--output", _unused_folder(call)
    convert = call.without("--findings", "--work-dir")._replace(command="convert").adding(*output)
    return _lines("Next, write it:", convert, f"Next, run convert with the same arguments and {shlex.join(output)}.")


def _after_table(table: str, call: Call) -> list[Line]:
    record = _unused(posixpath.splitext(_as_argument(table))[0], ".record")
    words = "--csv_input", _as_argument(table), "--image_dir", call.source, "--output_path", record
    return _lines("Next, check the table and write its records:", Call("generate-tfrecord", words))


def _after_failure(summary: Summary, call: Call) -> list[Line]:
    rejects = [group for group in summary.findings if group.level == "reject"]
    is_fatal = any(Code.named(group.code) in FATAL_CODES for group in rejects)
    flag: tuple[str, ...] = ()
    if not is_fatal and (flag := _sure_flag([cause for group in rejects for cause in group.causes], call)):
        title = "Next, try the cure:"
    elif not is_fatal and 0 < summary.images.rejected <= summary.images.written:
        title = "Next, mend them and run again, or go on without them:"
        flag = "--max-rejects", str(summary.images.rejected)
    else:
        title = "Next, apply the cures above and run again:"
    replaced = set(flag[:1]) & {"--color-tolerance", "--max-rejects"}  # The others add to what was given.
    added = f" with {shlex.join(flag)}" if flag else ""
    return _lines(title, call.without(*replaced).adding(*flag), f"{title} the same command{added}.")


def _sure_flag(causes: Sequence[Cause], call: Call) -> tuple[str, ...]:
    """The one of `_SURE_FLAGS` that cures at least half of these findings, if any does."""
    for flag in _SURE_FLAGS:
        cured = sum(cause.count for cause in causes if " ".join(flag) in cause.advice)
        if flag[0] in call.flags and cured and 2 * cured >= sum(cause.count for cause in causes):
            return flag
    return ()


def _lines(title: str, call: Call, if_too_long: str = "") -> list[Line]:
    command = Line(f"  {call}", "bold", is_whole=True)
    return [Line(if_too_long)] if if_too_long and rows_of([command]) > _MOST_ROWS else [Line(title), command]


def _unused_folder(call: Call) -> str:
    source = storage.absolute(re.sub(r"^[A-Za-z]\w*=", "", call.source))
    name = posixpath.basename(source.rstrip("/")).partition(".")[0] or "dataset"
    return _unused(posixpath.join(call.work_dir or ("." if os.path.isfile("out") else "out"), name))


def _unused(stem: str, extension: str = "") -> str:
    """A path that does not exist yet, as pasting a command must replace nothing."""
    paths = (f"{stem}{f'-{number}' * (number > 1)}{extension}" for number in itertools.count(1))
    return next(path for path in paths if not storage.exists(storage.absolute(path)))


def _as_argument(path: str) -> str:
    return f"./{short}" if (short := nearby(path)).startswith("-") else short


def _program() -> Sequence[str]:
    """The words that start shardsmith in the user's shell, whose PATH may lack it."""
    if shutil.which("shardsmith"):
        return ["shardsmith"]
    if beside := shutil.which("shardsmith", path=os.path.dirname(sys.executable)):
        return [nearby(beside)]
    return [nearby(sys.executable), "-m", "beam_pipelines"]


def quoted(word: str) -> str:
    """The word as a shell takes it. What cannot be printed is written as bytes, in the form of bash and zsh."""
    if printable(word) == word:
        return shlex.quote(word)
    plain = (chr(byte) if 32 <= byte < 127 and byte not in b"'\\!" else f"\\x{byte:02x}" for byte in os.fsencode(word))
    return f"$'{''.join(plain)}'"
