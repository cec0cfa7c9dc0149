"""The templates of the page, and the filters that they use."""

import base64
import re

import jinja2
from markupsafe import Markup

from shardsmith.text import byte_size, class_text, counted, printable, shortened
from shardsmith.viewing.colours import ink_on
from shardsmith.viewing.report.boxes import Corners

_FLAG = re.compile(r"(?<!\S)(--[a-z][a-z-]{1,24})")


def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "page"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "percent": lambda share: "<0.1%" if 0 < share < 0.001 else f"{share:.1%}",
        "hex": lambda colour: f"#{bytes(colour).hex()}",
        "base64": lambda data: base64.b64encode(data).decode(),
        "placed": _placed,
        "with_flags": _with_flags,
        "ink_on": ink_on,
        "byte_size": byte_size,
        "class_text": class_text,
        "counted": counted,
        "shortened": shortened,
    }
    return templates


def _with_flags(text: str) -> Markup:
    """The text with each flag marked, so that no line breaks at its hyphens."""
    parts = enumerate(_FLAG.split(printable(text)))
    return Markup().join(Markup('<code class="flag">{}</code>').format(part) if at % 2 else part for at, part in parts)


def _placed(corners: Corners) -> str:
    """The CSS that puts a box on its picture. Another tool's box may be inverted, or lie outside its image."""
    (left, right), (top, bottom) = (sorted(min(1, max(0, v)) for v in ends) for ends in (corners[::2], corners[1::2]))
    return f"left:{left:.2%};top:{top:.2%};width:{right - left:.2%};height:{bottom - top:.2%}"
