"""Sends the installed shardsmith to workers that start from Beam's stock image. No checkout is needed."""

import contextlib
import importlib.metadata
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from apache_beam.options.pipeline_options import SetupOptions
from wheel.wheelfile import WheelFile

from shardsmith.version import VERSION

_PACKAGES = ("beam_pipelines", "shardsmith", "transforms")
_WHEEL = "Wheel-Version: 1.0\nGenerator: shardsmith\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


@contextlib.contextmanager
def staging_package(options: Any) -> Iterator[None]:
    """Adds a wheel of this install to the packages that Beam stages, unless the user gave one."""
    setup = options.view_as(SetupOptions)
    given = list(setup.extra_packages or ())
    with tempfile.TemporaryDirectory() as folder:
        if not any(Path(path).name.startswith("shardsmith-") for path in given):
            setup.extra_packages = [*given, str(_build_wheel(Path(folder)))]
        yield


def _build_wheel(folder: Path) -> Path:
    installed_in = Path(__file__).parents[2]
    path = folder / f"shardsmith-{VERSION}-py3-none-any.whl"
    with WheelFile(path, "w") as wheel:
        for file in sorted(file for package in _PACKAGES for file in (installed_in / package).rglob("*")):
            if file.is_file() and "__pycache__" not in file.parts:
                wheel.write(str(file), file.relative_to(installed_in).as_posix())
        metadata = importlib.metadata.distribution("shardsmith")
        description = metadata.read_text("METADATA") or metadata.read_text("PKG-INFO")  # The latter in a checkout.
        wheel.writestr(f"{wheel.dist_info_path}/METADATA", description or "")
        wheel.writestr(f"{wheel.dist_info_path}/WHEEL", _WHEEL)
    return path
