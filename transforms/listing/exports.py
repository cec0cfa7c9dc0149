"""The exports among a source's folders. Their layout is known, so no name in them is a reason to guess."""

from typing import Any

from shardsmith import layout
from shardsmith.dataset.export_log import read_summary
from transforms.listing.listing import Listing


def exports_in(listing: Listing) -> dict[str, dict[str, Any]]:
    """The summary of each export, by its folder."""
    logged = (folder for folder, files in listing.files.items() if layout.EXPORT_LOG in files.get("log", ()))
    return {folder: summary for folder in logged if (summary := read_summary(listing.roots.locate(folder)))}
