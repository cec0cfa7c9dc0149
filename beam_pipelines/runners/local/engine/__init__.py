"""Beam's batch engine, changed to spill and to use our workers. It rests on private parts of Beam."""

from beam_pipelines import beam_compat

with beam_compat.blaming_untested_beam():
    from beam_pipelines.runners.local.engine.runner import LocalRunner, PoolRunner, try_out

__all__ = ["LocalRunner", "PoolRunner", "try_out"]
