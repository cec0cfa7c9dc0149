"""Reads a call made only of `--key=value` flags with underscores, which is all that Airflow's Beam operator passes."""

from collections.abc import Sequence

from shardsmith.errors import UsageError
from transforms.config.option_text import flag_name
from transforms.config.options import declared_flags

_OWN = {*declared_flags(), "output", "work_dir", "findings", "json", "verbose"}
_SWITCHES = {"json", "verbose", *(name for name, (python_type, _) in declared_flags().items() if python_type is bool)}


def is_operators(words: Sequence[str]) -> bool:
    """Whether a call starts with a flag, as an operator's does, and not with a command."""
    return bool(words) and words[0].startswith("--") and words[0] not in ("--help", "--version")


def as_command(words: Sequence[str]) -> list[str]:
    """The same call as a person would type it. `--command` is convert unless it says check or verify."""
    places: dict[str, list[str]] = {"command": [], "kind": [], "source": []}
    flags = []
    for word in words:
        key, equals, value = word.partition("=")
        name = key.removeprefix("--").replace("-", "_")
        if name in places and value:
            places[name].append(value)
        elif name in _SWITCHES and value.lower() in ("", "true", "false"):
            flags += [] if value.lower() == "false" else [flag_name(name)]
        else:
            flags.append(flag_name(name) + equals + value if name in _OWN and key != name else word)
    command = (places["command"] or ["convert"])[-1]
    if command == "verify" and places["source"]:
        # An operator always names a runner, and labels. Only a work folder shows that the runner is meant.
        if not any(flag.startswith("--work-dir") for flag in flags):
            flags = [flag for flag in flags if not flag.startswith(("--runner", "--labels"))]
        return [command, *places["source"], *flags]
    if command not in ("convert", "check") or len(places["kind"]) != 1 or not places["source"]:
        raise UsageError(
            "Start with a command, as --help shows. Or give only flags: one --kind=KIND, a --source=PATH for each "
            "source, and --output=DIR or --command=check."
        )
    return [command, *places["kind"], *places["source"], *flags]
