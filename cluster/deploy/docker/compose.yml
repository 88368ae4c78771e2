# A cluster for trials, on one machine: etcd, three nodes and two routers.
#   docker compose --file cluster/deploy/docker/compose.yml up --build --detach
# Nothing is encrypted or authenticated, so ports are published on loopback only.

name: bloomgrid

x-service: &service
  build:
    context: ../../..
    dockerfile: cluster/deploy/docker/Dockerfile
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  read_only: true
  restart: unless-stopped

x-server: &server
  <<: *service
  depends_on: [etcd]
  stop_grace_period: 2m
  healthcheck:
    test: [CMD, curl, --fail, --silent, "http://127.0.0.1:7480/readyz"]
    interval: 2s
    start_period: 10m

services:
  etcd:
    <<: *service
    entrypoint: [etcd]
    command: >-
      --data-dir /var/lib/bloomgrid/etcd --auto-compaction-retention 10m
      --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://etcd:2379
    volumes: ["etcd:/var/lib/bloomgrid"]

  node-1:
    <<: *server
    command: >-
      node --etcd http://etcd:2379 --data /var/lib/bloomgrid/node --bind 0.0.0.0
      --advertise node-1:7400 --max-memory ${BLOOMGRID_NODE_MEMORY:-1GiB}
    volumes: ["node-1:/var/lib/bloomgrid"]

  node-2:
    <<: *server
    command: >-
      node --etcd http://etcd:2379 --data /var/lib/bloomgrid/node --bind 0.0.0.0
      --advertise node-2:7400 --max-memory ${BLOOMGRID_NODE_MEMORY:-1GiB}
    volumes: ["node-2:/var/lib/bloomgrid"]

  node-3:
    <<: *server
    command: >-
      node --etcd http://etcd:2379 --data /var/lib/bloomgrid/node --bind 0.0.0.0
      --advertise node-3:7400 --max-memory ${BLOOMGRID_NODE_MEMORY:-1GiB}
    volumes: ["node-3:/var/lib/bloomgrid"]

  router-1:
    <<: *server
    command: router --etcd http://etcd:2379 --bind 0.0.0.0
    ports: ["127.0.0.1:7400:7400", "127.0.0.1:7379:7379"]

  router-2:
    <<: *server
    command: router --etcd http://etcd:2379 --bind 0.0.0.0
    ports: ["127.0.0.1:7401:7400", "127.0.0.1:7380:7379"]

  init:
    <<: *service
    restart: "no"
    depends_on:
      node-1: {condition: service_healthy}
      node-2: {condition: service_healthy}
      node-3: {condition: service_healthy}
      router-1: {condition: service_healthy}
    environment:
      BLOOMGRID_SERVER: router-1:7400
    entrypoint: [sh, -c]
    command:
      - if bloomgrid cluster status | grep 'is not initialised'; then bloomgrid cluster init; fi

volumes:
  etcd: {}
  node-1: {}
  node-2: {}
  node-3: {}
