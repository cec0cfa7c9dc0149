"""What every command does around its work: logging, signals, messages and the exit status."""

import contextlib
import json
import logging
import signal
import traceback
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

import typer

from beam_pipelines.cli import display
from shardsmith.errors import DataError, ShardsmithError, TransientError
from transforms.summary import RunFailed, Summary


class _Stopped(BaseException):
    pass


@contextlib.contextmanager
def session(as_json: bool, verbose: bool = False) -> Iterator[None]:
    logging.basicConfig(level=logging.INFO if verbose else logging.CRITICAL)
    if not verbose:
        warnings.simplefilter("ignore")
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    try:
        yield
    except typer.Exit:
        raise
    except RunFailed as failure:
        finish(failure.summary, as_json)
    except ShardsmithError as error:
        _fail(str(error), error.exit_status, as_json)
    except _Stopped as stop:
        _fail(
            "Stopped. Run the same command to go on: convert keeps the shards it finished.",
            128 + stop.args[0],
            as_json,
        )
    except Exception as error:
        if verbose:
            traceback.print_exc()
        cause = str(error).strip().rpartition("\n")[2]
        _fail(
            f"The run broke ({type(error).__name__}: {cause}). --verbose shows where.",
            TransientError.exit_status,
            as_json,
        )


def finish(summary: Summary, as_json: bool, *, in_full: bool = False) -> NoReturn:
    display.show_summary(summary, in_full)
    conclude(summary.to_json(), as_json)


def conclude(result: dict[str, Any], as_json: bool, status: int = DataError.exit_status) -> NoReturn:
    if as_json:
        print(json.dumps(result))
    raise typer.Exit(0 if result["ok"] else status)


def _fail(message: str, status: int, as_json: bool) -> NoReturn:
    display.show_error(message)
    conclude({"ok": False, "error": message}, as_json, status)


def _stop(number: int, _frame: object) -> None:
    signal.signal(number, signal.SIG_DFL)  # A second one does not wait for the clean-up.
    raise _Stopped(number)
