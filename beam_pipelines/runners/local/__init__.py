"""The local runner: worker processes on pipes, and shuffles that spill to disk.

`executor` runs the graphs that hold only our steps. `engine` is Beam's own, for pipelines with any other transform.
"""
