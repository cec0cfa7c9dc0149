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

from beam_pipelines.cli import terminal
from beam_pipelines.runners.following import ClusterJob, hearing_of_jobs
from shardsmith.errors import DataError, ShardsmithError, UsageError, explain


@contextlib.contextmanager
def session(as_json: bool, verbose: bool = False) -> Iterator[None]:
    """Wraps a command's work, and turns any error or signal into a message and an exit status."""
    terminal.start_screen()
    logging.basicConfig(level=logging.INFO if verbose else logging.CRITICAL)
    if not verbose:
        warnings.simplefilter("ignore")
    stopped_by: list[int] = []
    job_fields: dict[str, str | None] = {}

    def announce(job: ClusterJob) -> None:
        if job.id:
            job_fields.update(job_id=job.id, job_url=job.url)
            terminal.say(f"Job {job.id}: {job.url}" if job.url else f"Job {job.id}")

    def fail(message: str, status: int) -> NoReturn:
        terminal.show_error(message)
        conclude({"ok": False, "error": message, **job_fields}, as_json, status)

    def stop(number: int, _frame: object) -> None:
        signal.signal(number, signal.SIG_DFL)  # A second one does not wait for the clean-up.
        stopped_by.append(number)
        raise KeyboardInterrupt

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, stop)
    try:
        with hearing_of_jobs(announce):
            yield
    except typer.Exit:
        raise
    except (Exception, KeyboardInterrupt) as error:
        if stopped_by:  # Beam turns an interrupt inside a step into another error.
            message = "Stopped. Run the same command to go on: convert keeps the shards that it finished."
            fail(message, 128 + stopped_by[0])
        if verbose and not isinstance(error, ShardsmithError):
            traceback.print_exc()
        if explained := explain(error):
            fail(str(explained), explained.exit_status)
        cause = str(error).strip().rpartition("\n")[2]
        message = f"The run broke ({type(error).__name__}: {cause}). --verbose shows where."
        fail(message, UsageError.exit_status)  # A fault in the code recurs, so it asks for no retry.


def conclude(result: dict[str, Any], as_json: bool, status: int = DataError.exit_status) -> NoReturn:
    """Exits with 0 if the result is ok, or else with `status`. It first prints the result if JSON is wanted."""
    if as_json:
        print(json.dumps(result))
    raise typer.Exit(0 if result["ok"] else status)
