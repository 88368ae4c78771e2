# A cluster for trials, on one machine: etcd, three nodes and two routers.
#   docker compose --file cluster/deploy/docker/compose.yml up --build --detach
# Its services share one certificate and one volume of secrets, which the first start makes.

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
  working_dir: /secrets
  stop_grace_period: 2m
  healthcheck:
    test: [CMD, curl, --fail, --silent, --cacert, /secrets/ca.crt, "https://127.0.0.1:7480/readyz"]
    interval: 2s
    start_period: 10m

services:
  secrets:
    <<: *service
    restart: "no"
    entrypoint: [bloomgrid-secrets]
    command: [/var/lib/bloomgrid, "all,etcd,node-1,node-2,node-3,router-1,router-2,localhost,127.0.0.1"]
    volumes: ["secrets:/var/lib/bloomgrid"]

  etcd:
    <<: *service
    depends_on:
      secrets: {condition: service_completed_successfully}
    working_dir: /secrets
    entrypoint: [etcd]
    command: >-
      --data-dir /var/lib/bloomgrid/etcd --auto-compaction-retention 10m --snapshot-count 1000
      --listen-client-urls https://0.0.0.0:2379 --advertise-client-urls https://etcd:2379
      --cert-file all.pem --key-file all.pem --trusted-ca-file ca.crt --client-cert-auth
    volumes: ["etcd:/var/lib/bloomgrid", "secrets:/secrets:ro"]

  node-1:
    <<: *server
    command: >-
      node --etcd https://etcd:2379 --data /var/lib/bloomgrid/node --bind 0.0.0.0
      --tls-ca ca.crt --tls-cert all.pem --tls-key all.pem --etcd-cert all.pem --etcd-key all.pem
      --cluster-token-file cluster.token --read-token-file read.token
      --advertise node-1:7400 --max-memory ${BLOOMGRID_NODE_MEMORY:-1GiB}
    volumes: ["node-1:/var/lib/bloomgrid", "secrets:/secrets:ro"]

  node-2:
    <<: *server
    command: >-
      node --etcd https://etcd:2379 --data /var/lib/bloomgrid/node --bind 0.0.0.0
      --tls-ca ca.crt --tls-cert all.pem --tls-key all.pem --etcd-cert all.pem --etcd-key all.pem
      --cluster-token-file cluster.token --read-token-file read.token
      --advertise node-2:7400 --max-memory ${BLOOMGRID_NODE_MEMORY:-1GiB}
    volumes: ["node-2:/var/lib/bloomgrid", "secrets:/secrets:ro"]

  node-3:
    <<: *server
    command: >-
      node --etcd https://etcd:2379 --data /var/lib/bloomgrid/node --bind 0.0.0.0
      --tls-ca ca.crt --tls-cert all.pem --tls-key all.pem --etcd-cert all.pem --etcd-key all.pem
      --cluster-token-file cluster.token --read-token-file read.token
      --advertise node-3:7400 --max-memory ${BLOOMGRID_NODE_MEMORY:-1GiB}
    volumes: ["node-3:/var/lib/bloomgrid", "secrets:/secrets:ro"]

  router-1: &router
    <<: *server
    command: >-
      router --etcd https://etcd:2379 --bind 0.0.0.0
      --tls-ca ca.crt --tls-cert all.pem --tls-key all.pem --etcd-cert all.pem --etcd-key all.pem
      --cluster-token-file cluster.token --read-token-file read.token
      --write-token-file write.token --admin-token-file admin.token
    volumes: ["secrets:/secrets:ro"]
    ports: ["127.0.0.1:7400:7400", "127.0.0.1:7379:7379", "127.0.0.1:7480:7480"]

  router-2:
    <<: *router
    ports: ["127.0.0.1:7401:7400", "127.0.0.1:7380:7379", "127.0.0.1:7481:7480"]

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
      BLOOMGRID_TLS_CA: /secrets/ca.crt
    volumes: ["secrets:/secrets:ro"]
    entrypoint: [sh, -c]
    command:
      - >-
        if bloomgrid cluster status --token-file /secrets/read.token | grep 'is not initialised';
        then bloomgrid cluster init --token-file /secrets/admin.token; fi

volumes:
  etcd: {}
  node-1: {}
  node-2: {}
  node-3: {}
  secrets: {}
