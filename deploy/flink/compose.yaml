# DATA=/path/to/data docker compose -f deploy/flink/compose.yaml up --build
name: shardsmith-flink

x-flink: &flink
  image: flink:1.20.3-java17
  environment:
    FLINK_PROPERTIES: |
      jobmanager.rpc.address: jobmanager
      taskmanager.numberOfTaskSlots: 1
      restart-strategy.type: exponential-delay
      restart-strategy.exponential-delay.attempts-before-reset-backoff: 6

x-taskmanager: &taskmanager
  <<: *flink
  command: taskmanager
  depends_on: [jobmanager]

# Beam reaches its Python workers at localhost, so each pool shares the network of one TaskManager.
x-workers: &workers
  build:
    context: ../..
    dockerfile: deploy/worker/Dockerfile
  command: --worker_pool
  environment: [AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_SESSION_TOKEN]
  # Under the same path as on the launcher's machine.
  volumes: ["${DATA:?Set DATA to the absolute path of a folder that holds the source and the output}:${DATA}"]

services:
  jobmanager:
    <<: *flink
    command: jobmanager
    ports: ["127.0.0.1:8081:8081"]
  taskmanager-1: *taskmanager
  taskmanager-2: *taskmanager
  workers-1:
    <<: *workers
    network_mode: service:taskmanager-1
  workers-2:
    <<: *workers
    network_mode: service:taskmanager-2
