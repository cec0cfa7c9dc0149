"""How to reach S3 and read archives. None of it is secret, so it may travel in a job. Credentials never do."""

import contextlib
import contextvars
from collections.abc import Iterator
from typing import NamedTuple


class ArchiveSettings(NamedTuple):
    """How one run reads archives."""

    # Of the names of members, where they are not UTF-8.
    name_encoding: str = ""
    # Each archive that is compressed as a whole, with the plain copy that is read in its place.
    copies: tuple[tuple[str, str], ...] = ()
    # Under one id, each archive is looked at once. With none, each operation checks whether it has changed.
    run_id: str = ""


class Settings(NamedTuple):
    """The settings of a run. For S3, None leaves the choice to the environment."""

    endpoint_url: str | None = None
    region_name: str | None = None
    # False, or the path of a bundle of certificates.
    verify: bool | str | None = None
    use_ssl: bool = True
    api_version: str | None = None
    archives: ArchiveSettings = ArchiveSettings()


# Not a global, as one Dask worker may serve several jobs at once.
CURRENT = contextvars.ContextVar("storage_settings", default=Settings())  # noqa: B039 - It is immutable.


@contextlib.contextmanager
def using(settings: Settings) -> Iterator[None]:
    token = CURRENT.set(settings)
    try:
        yield
    finally:
        CURRENT.reset(token)
