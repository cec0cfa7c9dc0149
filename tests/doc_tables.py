"""The tables that end two pages of the manual, made from the code. Run this module to rewrite them."""

from pathlib import Path
from typing import get_args

from transforms.config.option_text import flag_name
from transforms.config.options import Options, declared_flags
from transforms.model.findings import Code

DOCS = Path(__file__).resolve().parent.parent / "docs"


def option_rows():
    for name, (annotation, flag) in declared_flags().items():
        value = flag.metavar or "|".join(get_args(annotation))
        usage = f"{flag_name(name)} {value}".strip().replace("|", r"\|")
        default = getattr(Options, name)
        shown = "" if default in (None, ()) or default is False else f"`{default}`"
        yield f"| `{usage}` | {shown} | {', '.join(flag.kinds) or 'All'} | {flag.help} |\n"


def finding_rows():
    return (f"| `{code.public}` | {code.level} | {code.advice} |\n" for code in Code)


def current_pages():
    for name, rows in (("command-line.md", option_rows()), ("findings.md", finding_rows())):
        start, rule, _ = (DOCS / name).read_text().rpartition("|---|\n")
        yield DOCS / name, start + rule + "".join(rows)


if __name__ == "__main__":
    for path, text in current_pages():
        path.write_text(text)
