"""Gives a command a flag for each field of `Options`."""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Annotated, Any, get_args, get_origin

import typer

from transforms.config.defaults import is_default
from transforms.config.option_text import flag_name
from transforms.config.options import Options, declared_flags

Command = Callable[..., None]


def with_options(names: Collection[str]) -> Callable[[Command], Command]:
    """Adds a flag for each of these options. The command takes their values as one dict, `settings`."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in names}
            command(settings={name: value for name, value in given.items() if value is not None}, **arguments)

        own = [entry for entry in inspect.signature(command).parameters.values() if entry.name != "settings"]
        parameters = [*own, *map(_parameter, names)]
        wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {entry.name: entry.annotation for entry in parameters}
        return wrapper

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    python_type, flag = _FLAGS[name]
    default = None if get_origin(flag.type) is list else getattr(Options, name)
    metavar = flag.metavar or "|".join(get_args(python_type)) or None
    option = typer.Option(flag_name(name), help=flag.help, metavar=metavar, rich_help_panel=flag.group)
    if is_default(default):
        option.show_default, option.callback = f"{default}, or as in a source dataset", _only_if_given
    annotation = Annotated[flag.type or python_type, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _only_if_given(context: typer.Context, parameter: typer.CallbackParam, value: Any) -> Any:
    """None for a flag that was left out. The parser gives its default as a plain value, which would count as given."""
    source = context.get_parameter_source(parameter.name or "")
    return None if source and source.name == "DEFAULT" else value


_FLAGS = declared_flags()
