"""Describes the public interface as plain data. Run with a release on the path, it prints that release's."""

import dataclasses
import importlib
import inspect
import json
import re

PACKAGES = ("beam_pipelines", "shardsmith", "transforms")
READERS = {"shardsmith.readers.pytorch": "Dataset", "shardsmith.readers.tensorflow": "load"}


def find(name):
    module, _, attribute = name.rpartition(".")
    return getattr(importlib.import_module(module), attribute)


def parameters(function):
    """Each as `name` or `name=default`. `*`, `*args` and `**kwargs` stand as in Python."""
    described = []
    for entry in inspect.signature(function).parameters.values():
        if entry.kind == entry.KEYWORD_ONLY and not any(word.startswith("*") for word in described):
            described.append("*")
        stars = {entry.VAR_POSITIONAL: "*", entry.VAR_KEYWORD: "**"}.get(entry.kind, "")
        described.append(stars + entry.name + ("" if entry.default is entry.empty else f"={_shown(entry.default)}"))
    return described


def describe(value):
    """The parameters of a function. Of a class, those of its constructor, its bases, and its members."""
    if not inspect.isclass(value):
        return {"parameters": parameters(value)} if callable(value) else {}
    # The release's docs say that a job is only handed on, and that only the fields of the options are public.
    if value.__name__ in ("Job", "Options"):
        return {"parameters": parameters(value)} if value.__name__ == "Options" else {}
    ours = [base for base in value.__mro__ if base.__module__.startswith(PACKAGES)]
    members = {name for base in ours for name in vars(base) if name[0] != "_" or name in _PROTOCOLS}
    members -= {field.name for field in dataclasses.fields(value)} if dataclasses.is_dataclass(value) else set()
    members -= set(getattr(value, "_fields", ()))
    is_made_by_us = any({"__init__", "__new__"} & set(vars(base)) for base in ours)
    return {
        "parameters": parameters(value) if is_made_by_us else [],
        "bases": sorted(base.__name__ for base in value.__mro__[1:-1] if base.__name__[0] != "_"),
        "members": {
            name: parameters(member) if callable(member := getattr(value, name)) else None for name in sorted(members)
        },
    }


def commands():
    """Each command's arguments and flags, with whether each takes a value, repeats or is needed, and its default."""
    import typer.main

    from beam_pipelines.cli.commands import app

    root = typer.main.get_command(app)
    return {
        name: {
            word: _usage(entry)
            for position, entry in enumerate(command.params)
            for word in ([f"argument {position}"] if entry.param_type_name == "argument" else entry.opts)
        }
        for name, command in {"": root, **root.commands}.items()
    }


def _usage(entry):
    marks = {
        "switch": getattr(entry, "is_flag", False),
        "repeats": entry.multiple or entry.nargs == -1,
        "required": entry.required,
    }
    return " ".join([*(mark for mark, applies in marks.items() if applies), f"default={entry.default!r}"])


def _shown(default):
    return f"{type(default).__name__}()" if dataclasses.is_dataclass(default) else repr(default)


_PROTOCOLS = ("__getitem__", "__iter__", "__len__", "__enter__", "__exit__")

if __name__ == "__main__":
    names = [f"{package}.{name}" for package in PACKAGES for name in importlib.import_module(package).__all__]
    names += map(".".join, READERS.items())
    text = json.dumps({"names": {name: describe(find(name)) for name in names}, "commands": commands()}, indent=1)
    print(re.sub(r"(?s)\[\n.*?\n *\]", lambda found: json.dumps(json.loads(found[0])), text))  # A list a line.
