"""Label Studio's JSON and JSON-MIN exports: a list of tasks, each an image with its annotations."""

from transforms.formats.label_studio.formats import CLASS_FORMAT, FORMAT

__all__ = ["CLASS_FORMAT", "FORMAT"]
