import re
import statistics
import subprocess
import sys

import pytest

from tests.datasets import convert


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "framework", "kind", "name", "options"),
    [
        ("train_segmentation", "torch", "segmentation", "camvid", {"palette": "camvid11"}),
        ("train_classifier", "tf", "classification", "ants-bees", {}),
        ("train_ctc", "tf", "ctc", "text-lines", {"stride": 4}),
    ],
)
def test_the_loss_falls(request, project, data, tmp_path, script, framework, kind, name, options):
    request.getfixturevalue(framework)
    convert(data / name, output=tmp_path, kind=kind, **options)
    done = subprocess.run([sys.executable, project / f"examples/{script}.py", tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    losses = [float(loss) for loss in re.findall(r"loss (\S+)", done.stdout)]
    first, last = statistics.mean(losses[:3]), statistics.mean(losses[-3:])
    print(f"{script}: loss {first:.2f} to {last:.2f}")
    assert last < 0.7 * first
