"""What the runners and the steps' primitives need of a job, whatever its pipeline does."""

from typing import Any, ClassVar, Protocol, TypeVar

from shardsmith.storage.settings import Settings
from transforms.config.options import Options
from transforms.model.source import Source
from transforms.workdir.work_folder import WorkFolder


class Runnable(Protocol):
    """A frozen dataclass with these parts of a `Job`, which says what each means."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @property
    def name(self) -> str: ...
    @property
    def source(self) -> Source: ...
    @property
    def options(self) -> Options: ...
    @property
    def output(self) -> str | None: ...
    @property
    def work(self) -> WorkFolder: ...
    @property
    def storage_settings(self) -> Settings: ...
    @property
    def lanes(self) -> int | None: ...
    @property
    def width(self) -> int: ...
    @property
    def most_tasks(self) -> int: ...


AnyJob = TypeVar("AnyJob", bound=Runnable)
