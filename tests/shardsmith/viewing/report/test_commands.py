import os
import subprocess

import pytest

from shardsmith.viewing.report.commands import arguments, quoted


@pytest.mark.parametrize(
    "word",
    [
        "a b.jpg",
        "it's.jpg",
        "$(echo x) `echo y` *.jpg",
        "猫.jpg",
        "a\nb\\n'!.jpg",
        "\u202eab.jpg",
        "caf\udce9.jpg",
        "~",
    ],
)
def test_a_shell_reads_a_quoted_word_as_it_was(word):
    assert quoted(word).isprintable()
    done = subprocess.run(["bash", "-c", f"printf %s {quoted(word)}"], capture_output=True, check=True)
    assert done.stdout == os.fsencode(word)


def test_paths_stay_as_given_and_none_is_taken_for_a_flag():
    assert arguments(["-a", "b c"], label_map="m.pbtxt", charset=None) == "./-a 'b c' --label-map m.pbtxt"
