"""Moves the content of Beam's in-memory data channels between processes."""

import pickle
from typing import Any

from apache_beam.portability.api import beam_fn_api_pb2

Elements = beam_fn_api_pb2.Elements


def drain(channel: Any) -> bytes:
    waiting, channel._inputs = channel._inputs, []
    return pickle.dumps([(isinstance(element, Elements.Data), element.SerializeToString()) for element in waiting])


def fill(channel: Any, drained: bytes) -> None:
    for is_data, element in pickle.loads(drained):
        channel._inputs.append((Elements.Data if is_data else Elements.Timers).FromString(element))
