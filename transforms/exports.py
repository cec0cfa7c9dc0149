"""An export as a source: its log gives the options that its files cannot state, as a dataset's manifest does."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from shardsmith import layout, storage
from shardsmith.dataset.export_log import CONVERT_OPTIONS, read_summary
from transforms.config.options import Options
from transforms.discovery.arguments import Argument

_INHERITED = ("include", "multi_label", "ignore_value", "height", "channels", "size", "views", "max_length")


def with_export_options(options: Options, arguments: Sequence[Argument], kind: str) -> Options:
    """The options, with those of a lone source's export wherever none was given."""
    folder = arguments[0].folder
    if len(arguments) > 1 or not (summary := read_summary(folder)) or summary.get("kind") != kind:
        return options
    stated: dict[str, Any] = summary[CONVERT_OPTIONS]
    own = {name: stated[name] for name in _INHERITED if stated.get(name)}
    options = options.inheriting({folder: {name: tuple(v) if isinstance(v, list) else v for name, v in own.items()}})
    files = {"charset": layout.CHARSET}
    # Classes that the user renames or drops would stay in the label map.
    if not (options.rename or options.drop_class):
        files["label_map"] = layout.LABEL_MAP
    found: dict[str, Any] = {
        name: path
        for name, file in files.items()
        if name in stated and not getattr(options, name) and storage.exists(path := f"{folder}/{file}")
    }
    if (folder_names := stated.get("rename")) and isinstance(folder_names, dict):
        given = options.settings.classes.renames
        found["rename"] = {**{old: given.get(new, new) for old, new in folder_names.items()}, **given}
    return dataclasses.replace(options, **found)
