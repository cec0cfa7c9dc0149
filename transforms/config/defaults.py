"""Defaults that a dataset of ours overrules when it is the source, such as the height of its lines.

Each is equal to the plain value, which released programs read from `Options`. Its type alone tells that nobody gave it.
"""


class DefaultNumber(int):
    """A number that was not given."""


class DefaultText(str):
    """A text that was not given."""


def is_default(value: object) -> bool:
    return isinstance(value, DefaultNumber | DefaultText)
