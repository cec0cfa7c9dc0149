"""Keeps an image's objects in the order of their file, also where that lists the image under several ids."""

import itertools
import operator
from collections.abc import Iterator
from typing import Any

from transforms.model.entries import Annotation
from transforms.model.masks import Layer


def labels_in_order(annotations: list[Annotation]) -> list[Any]:
    """The labels of an image's annotations, which are sorted. Those whose objects take turns in a file are cut up."""
    readable = [annotation for annotation in annotations if annotation.label is not None]
    if len(readable) < 2 or not any(annotation.object_order for annotation in readable):
        return [annotation.label for annotation in readable]
    by_file = itertools.groupby(readable, operator.attrgetter("path"))
    return [label for _, of_file in by_file for label in _in_turns(list(of_file))]


def _in_turns(annotations: list[Annotation]) -> Iterator[Any]:
    # Each object's position, its annotation, and its place in that.
    places = sorted(
        (position, owner, at)
        for owner, annotation in enumerate(annotations)
        for at, position in enumerate(annotation.object_order or (0,))
    )
    for owner, run in itertools.groupby(places, operator.itemgetter(1)):
        (position, _, first), *others = run
        label, own = annotations[owner].label, slice(first, first + 1 + len(others))
        if not annotations[owner].object_order:
            yield label
        elif isinstance(label, Layer):
            yield Layer(position, label.drawing._replace(boxes=label.drawing.boxes[own]))
        else:
            yield label._replace(boxes=label.boxes[own])
