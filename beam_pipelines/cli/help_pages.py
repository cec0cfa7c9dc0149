"""What --help prints. For `convert` and `check` it is a page for each kind, with the common options first."""

import textwrap
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from typer.core import TyperCommand, TyperGroup

from transforms.config.options import declared_flags, option_names
from transforms.kinds import KINDS

# The key of the context's `meta` under which a command keeps its arguments as they were typed.
WORDS = "shardsmith.words"

_FLAG_COLUMN = 22
_FIRST_KIND = next(iter(KINDS))
_COMMON = ("output", "findings", "images", "split", "max_rejects", "limit")


class Group(TyperGroup):
    """The `shardsmith` command itself."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        formatter.write_usage(ctx.command_path, "COMMAND ...")
        _write_text(formatter, self.help or "")
        _write_rows(formatter, "Commands", [(name, own.help or "") for name, own in self.commands.items()])
        _write_rows(formatter, "Options", map(_row, self.get_params(ctx)))
        _write_text(formatter, f"Start with: {ctx.command_path} check {_FIRST_KIND} FOLDER")


class Command(TyperCommand):
    """A command with a plain page of help."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta[WORDS] = tuple(args)
        return super().parse_args(ctx, args)

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        needed = (entry for entry in self.params if entry.required)
        return [*(_usage(entry).rpartition(", ")[2] for entry in needed), "[OPTIONS]"]

    def format_help(self, ctx: Any, formatter: Any) -> None:
        self.format_usage(ctx, formatter)
        _write_text(formatter, self.help or "")
        _write_rows(formatter, "Arguments", (_row(entry) for entry in self.params if not _is_option(entry)))
        _write_options(formatter, filter(_is_option, self.get_params(ctx)), "Options")


class KindCommand(Command):
    """A command whose first argument is a kind. Its help has only the options of the kind that is named."""

    def format_help(self, ctx: Any, formatter: Any) -> None:
        kind = self._named_kind(ctx.meta.get(WORDS, ()))
        pieces = self.collect_usage_pieces(ctx)
        formatter.write_usage(ctx.command_path, " ".join([kind or pieces[0], *pieces[1:]]))
        _write_text(formatter, self.help or "")
        if kind:
            holding = f"It holds {KINDS[kind].usage.sources}; or TFRecords."
            _write_text(formatter, f"A SOURCE is a folder, an archive or a file, alone or as split=path. {holding}")
            fitting = set(option_names(kind))
        else:
            _write_rows(formatter, "Kinds", [(name, own.usage.label) for name, own in KINDS.items()])
            _write_text(formatter, f"For a kind's own options: {ctx.command_path} KIND --help")
            fitting = {name for name, (_, flag) in declared_flags().items() if not flag.kinds}
        self._write_example(ctx, formatter, kind or _FIRST_KIND)
        others_own = declared_flags().keys() - fitting
        options = {own.name: own for own in self.get_params(ctx) if _is_option(own) and own.name not in others_own}
        common = (*_COMMON, *(KINDS[kind].usage.common if kind else ()))
        _write_rows(formatter, "Common options", [_row(options.pop(name)) for name in common if name in options])
        _write_options(formatter, sorted(options.values(), key=lambda entry: not _panel(entry)), "Running")

    def _named_kind(self, words: Sequence[str]) -> str:
        with_value = {flag for own in self.params if _is_option(own) and not _is_switch(own) for flag in own.opts}
        pairs = zip(("", *words), words, strict=False)
        return next((word for before, word in pairs if word in KINDS and before not in with_value), "")

    def _write_example(self, ctx: Any, formatter: Any, kind: str) -> None:
        example = KINDS[kind].usage.example
        output = " -o out" if any(entry.name == "output" for entry in self.params) else ""
        formatter.write(f"\nExample:\n  {ctx.command_path} {kind} {example}{output}\n")


def _write_options(formatter: Any, options: Iterable[Any], default_title: str) -> None:
    by_title = defaultdict(list)
    for entry in options:
        by_title[_panel(entry) or default_title].append(_row(entry))
    for title, rows in by_title.items():
        _write_rows(formatter, title, rows)


def _write_text(formatter: Any, text: str) -> None:
    formatter.write("\n".join(["", *_wrapped(text, formatter.width), ""]))


def _write_rows(formatter: Any, title: str, rows: Iterable[tuple[str, str]]) -> None:
    lines = []
    for usage, meaning in rows:
        wrapped = _wrapped(meaning, max(20, formatter.width - _FLAG_COLUMN - 2)) or [""]
        first = [f"{usage:{_FLAG_COLUMN}}{wrapped.pop(0)}"] if len(usage) < _FLAG_COLUMN - 1 else [usage]
        lines += [*first, *(" " * _FLAG_COLUMN + line for line in wrapped)]
    if lines:
        formatter.write(f"\n{title}:\n" + "".join(f"  {line}".rstrip() + "\n" for line in lines))


def _wrapped(text: str, width: int) -> list[str]:
    """Wraps text, and keeps a flag whole and a default with its value."""
    lines = textwrap.wrap(text.replace("Default: ", "Default:\0"), width, break_on_hyphens=False)
    return [line.replace("\0", " ") for line in lines]


def _row(entry: Any) -> tuple[str, str]:
    default = entry.show_default if isinstance(getattr(entry, "show_default", None), str) else entry.default
    has_default = default is not None and not _is_switch(entry) and not entry.required
    return _usage(entry), (entry.help or "") + (f" Default: {default}." if has_default else "")


def _usage(entry: Any) -> str:
    if not _is_option(entry):
        return str(entry.metavar)
    flags = ", ".join(sorted(entry.opts, key=len))
    return flags if _is_switch(entry) else f"{flags} {entry.metavar}"


def _is_option(entry: Any) -> bool:
    return bool(entry.param_type_name == "option")


def _is_switch(entry: Any) -> bool:
    return getattr(entry, "is_flag", False)


def _panel(entry: Any) -> str:
    return entry.rich_help_panel or ""
