import json
import subprocess
from pathlib import Path

import pytest

from tests.datasets import convert


@pytest.mark.slow
def test_model_gardens_own_parsers_and_the_manuals_configurations_read_our_records(
    model_garden, project, data, tmp_path
):
    results = {
        kind: convert(data / name, output=tmp_path / "out" / name, kind=kind, **options)
        for kind, name, options in (
            ("detection", "bccd", {}),
            ("segmentation", "camvid", {"palette": "camvid11"}),
            ("classification", "ants-bees", {"encode": "jpeg"}),
        )
    }
    command = [
        model_garden,
        "-P",
        Path(__file__).with_name("parse.py"),
        *(f"{kind}={result.output}" for kind, result in results.items()),
    ]
    done = subprocess.run(
        command, input=(project / "docs/training.md").read_text(), cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["detection"] == {"trained_on": 205, "source_ids": 205, "boxes_by_id": [0, 209, 2381, 214]}
    assert list(seen["batches"].values()) == [[8, 8], [4, 4], [8, 8]]
    assert seen["classification"] == {"images_by_id": [11, 10]}
    summary, pixels = results["segmentation"].summary, seen["segmentation"]["pixels_by_id"]
    assert seen["segmentation"]["trained_on"] == 12
    assert pixels[:11] == [summary.splits["train"].by_class[entry.name] for entry in summary.classes]
    assert sum(pixels[:11]) + pixels[255] == 12 * 960 * 720
