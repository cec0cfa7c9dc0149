import json
import subprocess
from pathlib import Path

import pytest

from tests.datasets import convert


@pytest.mark.slow
def test_model_gardens_own_parsers_and_the_manuals_configurations_read_our_records(
    model_garden, project, data, multi_label, tmp_path
):
    results = {
        kind: convert(data / name, output=tmp_path / "out" / name, kind=kind, **options)
        for kind, name, options in (
            ("detection", "bccd", {}),
            ("segmentation", "camvid", {"palette": "camvid11"}),
            ("classification", "ants-bees", {"encode": "jpeg"}),
        )
    }
    coco = convert(data / "coco", output=tmp_path / "out/coco", include=["masks"], split="train=0.8,val=0.2")
    command = [
        model_garden,
        "-P",
        Path(__file__).with_name("parse.py"),
        *(f"{kind}={result.output}" for kind, result in results.items()),
        f"masks={coco.output}",
        f"multi_label={multi_label}",
    ]
    done = subprocess.run(
        command, input=(project / "docs/training.md").read_text(), cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout.splitlines()[-1])
    assert seen["detection"] == {"trained_on": 205, "source_ids": 205, "boxes_by_id": [0, 209, 2381, 214]}
    assert list(seen["batches"].values()) == [[8, 8], [2, 2], [4, 4], [8, 8]]
    assert seen["multi_label"] == [[0, 0, 0], [0, 1, 0], [1, 1, 0], [1, 1, 1]]
    examples = coco.examples
    assert sum(map(len, seen["masks"].values())) == 382
    assert seen["masks"] == {
        record["image/source_id"][0].decode(): examples[name]["masks"].sum((1, 2)).tolist()
        for name, record in coco.records.items()
    }
    assert seen["classification"] == {"images_by_id": [11, 10]}
    summary, pixels = results["segmentation"].summary, seen["segmentation"]["pixels_by_id"]
    assert seen["segmentation"]["trained_on"] == 12
    assert pixels[:11] == [summary.splits["train"].by_class[entry.name] for entry in summary.classes]
    assert sum(pixels[:11]) + pixels[255] == 12 * 960 * 720
