"""Beam's batch engine, changed to spill and to use our workers. It rests on private parts of Beam."""

from beam_pipelines.runners.local.engine.runner import LocalRunner, PoolRunner

__all__ = ["LocalRunner", "PoolRunner"]
