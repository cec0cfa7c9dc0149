"""How to reach S3. None of it is secret, so it may travel in a job: credentials come from each process's own place."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import NamedTuple


class Settings(NamedTuple):
    """None leaves the choice to the environment."""

    endpoint_url: str | None = None
    region_name: str | None = None
    # False, or the path of a bundle of certificates.
    verify: bool | str | None = None
    use_ssl: bool = True
    api_version: str | None = None


# Not a global, as one Dask worker may serve several jobs at once.
CURRENT = contextvars.ContextVar("storage_settings", default=Settings())  # noqa: B039 - It is immutable.


@contextlib.contextmanager
def using(settings: Settings) -> Iterator[None]:
    token = CURRENT.set(settings)
    try:
        yield
    finally:
        CURRENT.reset(token)
