"""The default runner: Beam's batch engine, with worker processes on pipes."""
