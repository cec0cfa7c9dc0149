"""Refuses options that would give new images another shape, or another meaning, than the dataset's own."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from shardsmith.containers.container import named_count
from shardsmith.dataset.manifest import Manifest
from shardsmith.errors import UsageError
from transforms.config.settings import Settings
from transforms.kinds.kind import Kind

_PARAMETER_FLAGS = ("multi_label", "views", "max_length", "height", "channels")
_RECORDED_FLAGS = ("max_side", "resize", "encode", "lowercase")


def recorded_options(settings: Settings) -> dict[str, Any]:
    """The options that a later incremental run or the report must know, and that nothing else in the manifest shows."""
    images = settings.images
    options = {
        "max_side": images.max_side,
        "resize": images.resize and "{}x{}".format(*images.resize),
        "encode": not images.is_raw and images.encode,
        "lowercase": settings.text.lowercase,
        "split": settings.splits.shares,
        "seed": settings.splits.seed,
        "near_duplicates": settings.splits.finds_near_duplicates,
    }
    return {name: value for name, value in options.items() if value}


def recorded_shrinking(kind: Kind) -> dict[str, Any]:
    """Tells a later incremental run how the images were shrunk. The first method was not recorded."""
    return {"shrinking": 2} if kind.resizes and not kind.images.shrinks_as_at_first else {}


def shrinking_as(earlier: Manifest, kind: Kind, settings: Settings) -> Kind:
    """The kind that shrinks images as the dataset's were, so that its shards can stay. --force takes today's method."""
    if settings.shards.force or not kind.resizes or "shrinking" in (earlier.options or {}):
        return kind
    return dataclasses.replace(kind, images=dataclasses.replace(kind.images, shrinks_as_at_first=True))


def refuse_contradictions(earlier: Manifest, output: str, kind: Kind, settings: Settings) -> None:
    """Raises `UsageError`, naming the flag, unless this run can bring the dataset up to date."""
    anew = "leave out --incremental to start anew"
    if earlier.kind != kind.name:
        raise UsageError(f"{output}: is a {earlier.kind} dataset, not {kind.name}. Choose another --output, or {anew}.")
    if settings.shards.limit:
        raise UsageError(f"--limit would take images out of {output}, as its sample changes. Leave it out, or {anew}.")
    splits, wanted = earlier.splits.keys(), settings.splits.shares.keys()
    if wanted - splits and splits - wanted:
        seen = f"has the splits {', '.join(splits)}, and --split names {', '.join(wanted)}"
        raise UsageError(f"{output}: {seen}. Name the dataset's, or {anew}.")
    if settings.shards.force:
        return
    shards = settings.shards
    had = _flags(earlier.container_name, earlier.compression, earlier.layout, earlier.parameters)
    has = _flags(shards.container, shards.compression, kind.schema.layout, kind.parameters | kind.tile_parameters)
    if earlier.options is not None:
        had |= _recorded(earlier.options)
        has |= _recorded(recorded_options(settings))
    else:
        has |= {name: recorded_options(settings)[name] for name in _never_applied(earlier, settings)}
    counts = {named_count(split.shards) for split in earlier.splits.values()}
    if shards.count and counts != {shards.count}:
        had["shards"], has["shards"] = " and ".join(map(str, sorted(counts))), shards.count
    for name in (name for name in had | has if (had.get(name) or None) != (has.get(name) or None)):
        raise UsageError(
            f"{output}: was written {_written(name, had.get(name))}, and this run is {_written(name, has.get(name))}. "
            "Pass the same, or add --force to write every shard anew with the same ids and splits."
        )


def _flags(container: str, compression: str, layout: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the options that a manifest shows."""
    flags: dict[str, Any] = {"container": container, "compression": compression != "none" and compression}
    flags |= {name: parameters.get(name) for name in _PARAMETER_FLAGS}
    flags["include"] = " --include ".join(parameters.get("include", ()))
    if shape := parameters.get("image_shape"):
        flags |= {"size": f"{shape[1]}x{shape[0]}", "encode raw": layout == "raw"}
    else:
        flags["layout raw"] = layout == "raw"
    if side := parameters.get("tile"):
        flags |= {"tile": side, "tile_overlap": round(1 - parameters["tile_step"] / side, 5)}
    return flags


def _recorded(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: options.get(name) for name in _RECORDED_FLAGS}


def _never_applied(earlier: Manifest, settings: Settings) -> list[str]:
    """For a dataset that records no options: those of this run that its images cannot have had."""
    statistics = [split.statistics for split in earlier.splits.values()]
    # The lower edges of a histogram's bins.
    edges = [
        float(edge)
        for split in statistics
        for side in ("width", "height")
        for edge in split.get(f"images_by_{side}", ())
    ]
    largest, images = max(edges, default=0), settings.images
    if images.max_side and largest > images.max_side:
        return ["max_side"]
    sizes = {size for split in statistics for size in split.get("images_by_size", ())}
    return ["resize"] if images.resize and edges and sizes != {"{}x{}".format(*images.resize)} else []


def _written(name: str, value: object) -> str:
    flag = "--" + name.replace("_", "-")
    return f"without {flag}" if not value else f"with {flag}" if value is True else f"with {flag} {value}"
