"""Reads a Pascal VOC file with ElementTree, for the scripts beside this one."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

CORNERS = ("xmin", "ymin", "xmax", "ymax")


def read_voc(path: Path) -> dict[str, Any]:
    root = ElementTree.parse(path).getroot()
    objects = root.findall("object")
    return {
        "filename": root.findtext("filename"),
        "width": int(root.findtext("size/width", "")),
        "height": int(root.findtext("size/height", "")),
        "names": [thing.findtext("name") for thing in objects],
        "boxes": [[float(thing.findtext(f"bndbox/{corner}", "")) for corner in CORNERS] for thing in objects],
    }
