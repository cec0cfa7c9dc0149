import json
from pathlib import Path

from tests.compatibility import own_steps


def test_a_program_with_steps_of_its_own_writes_the_shards_that_the_release_wrote(project, tmp_path):
    released = json.loads(Path(__file__).with_name("released_shards.json").read_text())
    assert own_steps.main(project / "examples/shapes", tmp_path) == released
