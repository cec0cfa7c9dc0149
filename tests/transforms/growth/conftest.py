import pytest


@pytest.fixture
def remembers_any_source(monkeypatch):
    monkeypatch.setattr("transforms.growth.additions.FEWEST_IMAGES", 0)
