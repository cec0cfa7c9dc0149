"""Beam's options, made quick to look at."""

from typing import Any

from apache_beam.options.pipeline_options import PipelineOptions


class ParsedOnce(PipelineOptions):
    """Options that keep their views. Beam asks for hundreds in one pipeline, and builds a parser for each."""

    def view_as(self, cls: type) -> Any:
        views = self.__dict__.setdefault("views", {})
        if cls not in views:
            views[cls] = super().view_as(cls)
        return views[cls]
