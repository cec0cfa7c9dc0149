import pytest

from tests import plain_runner, samples
from tests.datasets import dataset_bytes


@pytest.mark.parametrize("case", ["detection", "segmentation", "ctc"])
def test_it_writes_the_bytes_that_beams_engine_writes(tmp_path, monkeypatch, case):
    on_beam = dataset_bytes(samples.build(case, tmp_path / "beam"))
    plain_runner.install(monkeypatch)
    monkeypatch.setattr("apache_beam.Pipeline.run", None)
    assert dataset_bytes(samples.build(case, tmp_path / "plain")) == on_beam
