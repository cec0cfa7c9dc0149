"""What a cluster's worker makes sure of before its first piece of work, and how its errors reach the launcher."""

import json
import socket
import uuid
from collections.abc import Callable
from typing import Any

from shardsmith import storage
from shardsmith.errors import ShardsmithError, UsageError, explain_os_error
from shardsmith.version import VERSION
from transforms.build import code_digest
from transforms.runnable import Runnable

ERROR_MARK = "<shardsmith>"

_checked_jobs: set[str] = set()


class SameBuild:
    """A guard that raises when it is unpickled in a process with other code. A step holds it ahead of its job."""

    def __reduce__(self) -> tuple[Any, ...]:
        return require_build, (VERSION, code_digest())


def require_build(version: str, digest: str) -> SameBuild:
    """Raises unless this is the launcher's code. Other versions call it by name, so it never moves or changes."""
    if digest != code_digest():
        raise marked(
            UsageError(
                f"{socket.gethostname()} has shardsmith {VERSION} (build {code_digest()[:8]}), and the launcher "
                f"{version} (build {digest[:8]}). Install the same on both, and restart the workers."
            )
        )
    return SameBuild()


def check_build_remotely() -> Callable[[], None]:
    """Makes a call of `require_build` that is pickled by value, so that it also runs where our package is missing."""
    build = VERSION, code_digest()

    def check() -> None:
        from transforms import preflight

        preflight.require_build(*build)

    return check


def require_access(job: Runnable) -> None:
    """Raises `UsageError` unless this worker can read the source and write to the work folder. It looks once a job."""
    if job.name in _checked_jobs:
        return
    host = socket.gethostname()
    cure = "Mount it on every worker under the same path, or use an s3:// or gs:// URL."
    try:
        for root in job.source.roots.by_label.values():
            if not storage.is_reachable(root):
                raise UsageError(f"{root}: the worker on {host} cannot see this source. {cure}")
        if not job.work.is_current():  # The launcher knows whether that is because a later run has the output.
            raise UsageError(f"{job.output or job.work.path}: the worker on {host} cannot see this output. {cure}")
        storage.write_bytes(f"{job.work.run}/workers/{uuid.uuid4().hex}", b"")
    except OSError as error:
        explained = explain_os_error(error)
        raise type(explained)(f"On {host}: {explained}") from error
    _checked_jobs.add(job.name)


def marked(error: ShardsmithError) -> RuntimeError:
    """Wraps an error so that the launcher can find it again. Java runners pass on only its text, in a traceback."""
    return RuntimeError(f"{ERROR_MARK} {error.exit_status} {json.dumps(str(error))} {ERROR_MARK}")
