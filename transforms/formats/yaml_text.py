"""Parsing YAML within limits, as a few lines of aliases can stand for more values than memory holds."""

from typing import Any

import yaml

from transforms.formats.format import AnnotationFile, UnreadableFile

_LARGEST_BYTES = 4 << 20
_DEEPEST = 50
_MOST_VALUES = 200_000
# A long text counts as several values.
_CHARACTERS_A_VALUE = 100


class _Loader(yaml.BaseLoader):
    """A YAML loader with limits. It keeps every value as text, since a class may be called 007, no or null."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._depth = self._values = 0
        self._values_by_anchor: dict[str, int] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        event, before = self.peek_event(), self._values  # type: ignore[no-untyped-call]
        line, is_alias = event.start_mark.line + 1, isinstance(event, yaml.AliasEvent)
        if is_alias:
            self._values += self._values_by_anchor.get(event.anchor, 1)
        else:
            self._values += 1 + len(getattr(event, "value", "")) // _CHARACTERS_A_VALUE
        if self._values > _MOST_VALUES:
            seen = f"has more than {_MOST_VALUES:,} values, with its aliases written out. Keep only the paths and names"
            raise UnreadableFile(seen, line)
        if self._depth > _DEEPEST:
            raise UnreadableFile(f"is nested more than {_DEEPEST} levels deep. Keep only the paths and names", line)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        if event.anchor and not is_alias:
            self._values_by_anchor[event.anchor] = self._values - before
        return node


def read_text(file: AnnotationFile) -> str:
    if file.version.size > _LARGEST_BYTES:
        raise UnreadableFile(f"is larger than {_LARGEST_BYTES >> 20} MiB. Keep only the paths and names")
    return file.read_text()


def parse(text: str) -> Any:
    """Parses YAML into dicts, lists and strings. Raises `UnreadableFile`, whose text ends with the cure."""
    try:
        return yaml.load("\n".join(text.splitlines()), _Loader)
    except yaml.YAMLError as error:
        raise UnreadableFile(f"is not valid YAML ({' '.join(str(error).split())[:400]}). Mend it") from None
