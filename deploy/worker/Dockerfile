# Build from the project's root: docker build -f deploy/worker/Dockerfile -t shardsmith-worker .
# Both versions must be the launcher's.
ARG PYTHON=3.11
ARG BEAM=2.78.0
FROM apache/beam_python${PYTHON}_sdk:${BEAM}

ARG BEAM
COPY pyproject.toml setup.py README.md LICENSE /tmp/shardsmith/
COPY beam_pipelines /tmp/shardsmith/beam_pipelines
COPY shardsmith /tmp/shardsmith/shardsmith
COPY transforms /tmp/shardsmith/transforms
RUN pip install --no-cache-dir "/tmp/shardsmith[aws,gcp]" "apache-beam==${BEAM}" && rm -r /tmp/shardsmith

# Everything is installed, so a worker need not build an environment of its own at each start.
ENV RUN_PYTHON_SDK_IN_DEFAULT_ENVIRONMENT=1
