"""Finds our `transforms` package, which the `transforms.py` of many a vision project would hide."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path

_INSTALLED_IN = Path(__file__).resolve().parent.parent


def load() -> None:
    """Imports our package by its path. For processes that run no code of the user's under that name."""
    spec = importlib.machinery.PathFinder.find_spec("transforms", [str(_INSTALLED_IN)])
    if spec and spec.loader and "transforms" not in sys.modules:
        sys.modules["transforms"] = module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)


def require() -> None:
    """Raises `ImportError` if ours is hidden. In a user's program, taking the name would break their own imports."""
    spec = importlib.util.find_spec("transforms")
    place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ()), None))
    if place and not Path(place).resolve().is_relative_to(_INSTALLED_IN / "transforms"):
        raise ImportError(
            f"{place} hides shardsmith's own `transforms` package. Rename it, run Python with -P from a "
            "script in another folder, or use the shardsmith command, which is not affected."
        )
