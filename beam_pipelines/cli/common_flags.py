"""Flags that several commands have."""

from typing import Annotated

import typer

Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON on standard output.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Show Beam's log, and all classes and causes.")]
Findings = Annotated[
    str | None, typer.Option(metavar="FILE", help="Write every finding here, and not to a temporary file.")
]
