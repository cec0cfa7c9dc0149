import re
import shlex

import pytest
import typer.main
from typer.testing import CliRunner

from beam_pipelines.cli.commands import app
from transforms.config.option_text import flag_name
from transforms.config.options import Options, declared_flags
from transforms.kinds import KINDS

COMMANDS = typer.main.get_command(app).commands


def help_of(*words):
    done = CliRunner().invoke(app, [*words], prog_name="shardsmith")
    assert done.exit_code == 0
    return done.output


def listed_flags(page):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", page, re.MULTILINE)


@pytest.mark.parametrize("command", ["convert", "check"])
@pytest.mark.parametrize("kind", KINDS)
def test_a_kinds_help_has_its_options_once_and_no_others(command, kind):
    page = help_of(command, kind, "--help")
    foreign = {flag_name(name) for name, (_, flag) in declared_flags().items() if flag.kinds and kind not in flag.kinds}
    taken = {entry.opts[0] for entry in COMMANDS[command].params if entry.param_type_name == "option"}
    assert sorted(listed_flags(page)) == sorted(taken - foreign | {"--help"})
    assert {"--split", *map(flag_name, KINDS[kind].usage.common)} <= set(listed_flags(page)[:9])

    _, *example = shlex.split(page.partition("Example:\n")[2].partition("\n")[0])
    given = COMMANDS[command].make_context(command, example[1:]).params
    assert (example[0], given["kind"], len(given["sources"])) == (command, kind, 1)
    Options(**{name: given[name] for name in declared_flags() if given[name] is not None}).require_kind(kind)


def test_the_kind_is_found_among_other_words_and_without_one_the_kinds_are_listed():
    assert help_of("convert", "-o", "ctc", "-h", "fsns", "ctc") == help_of("convert", "fsns", "--help")
    page = help_of("convert", "--help")
    assert all(f"\n  {kind} " in page for kind in KINDS)
    assert ("--split" in listed_flags(page), "--palette" in page) == (True, False)


@pytest.mark.parametrize("words", [[], *([name] for name in COMMANDS), ["convert", "detection"]], ids=" ".join)
def test_a_page_fits_80_columns_and_shows_no_python(words):
    page = help_of(*words, "--help")
    assert max(map(len, page.splitlines())) <= 80
    assert not re.search(r"<(bool|str|int|list)|\bNone\b|\bFalse\b", page)
