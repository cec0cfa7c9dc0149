"""Today's names and flags, held against those of the release 946769e. Never write released_interface.json again."""

import importlib
import itertools
import json
from pathlib import Path

import pytest

from tests.compatibility import interface

RELEASED = json.loads(Path(__file__).with_name("released_interface.json").read_text())


def broken_calls(old, new):
    """What keeps some call that fitted the `old` parameters from fitting the `new` ones."""
    positional = list(itertools.takewhile(lambda word: word[0] != "*", old))
    if any(word[0] == "*" and word[1:2].isalpha() for word in old):  # A new one would take one of `*args`.
        positional = old[: len(positional) + 1]
    faults = [f"{word} has gone or changed" for word in old if word != "*" and word not in new]
    faults += [f"{word} has moved" for word, now in zip(positional, new, strict=False) if word != now]
    return faults + [f"{word} is required" for word in new if word not in old and word[0] != "*" and "=" not in word]


@pytest.mark.parametrize(
    ("new", "faults"),
    [
        ("a b=1 d=3 * e=4 c=2", []),
        ("a d=3 b=1 * c=2", ["b=1 has moved"]),
        ("a * b=1 c=2", ["b=1 has moved"]),
        ("a b=1 * c=0", ["c=2 has gone or changed"]),
        ("a b=1 * c=2 d", ["d is required"]),
    ],
)
def test_only_a_last_parameter_with_a_default_breaks_no_call(new, faults):
    assert broken_calls(["a", "b=1", "*", "c=2"], new.split()) == faults


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * ("pytorch" in name)) for name in RELEASED["names"]]
)
def test_a_public_name_takes_the_calls_that_it_took(request, name):
    module, _, attribute = name.rpartition(".")
    if module in interface.READERS:
        request.getfixturevalue("torch" if module.endswith("pytorch") else "tf")
    else:
        assert attribute in importlib.import_module(module).__all__
    old, new = RELEASED["names"][name], interface.describe(interface.find(name))
    assert set(old.get("bases", ())) <= set(new.get("bases", ()))
    assert set(old.get("members", ())) <= set(new.get("members", ()))
    assert broken_calls(old.get("parameters", []), new.get("parameters", [])) == []
    for member, parameters in old.get("members", {}).items():
        assert (parameters is None) == (new["members"][member] is None), member
        assert broken_calls(parameters or [], new["members"][member] or []) == [], member


@pytest.mark.parametrize("command", RELEASED["commands"])
def test_a_command_has_the_flags_that_it_had_and_needs_no_more(command):
    old, new = RELEASED["commands"][command], interface.commands()[command]
    assert {flag: new.get(flag) for flag in old} == old
    assert [flag for flag, usage in new.items() if flag not in old and "required" in usage] == []
