# shellcheck shell=bash
# The quickstart's servers as a real cluster on free loopback ports: etcd, three nodes that each
# hold every key, and two routers. quickstart_serve.sh has the same functions.

local_cluster() { cluster/deploy/local "$@" --dir "${data:?}"; }

# Keeps their data in the folder $data. Returns once they serve, with BLOOMGRID_SERVER set.
start_servers() {
  local_cluster up --nodes 3 --replicas 3 --port 0 >/dev/null
  BLOOMGRID_SERVER=$(local_cluster servers)
  export BLOOMGRID_SERVER
}

# With SIGKILL, so they get no chance to save anything. Returns once they are gone.
kill_servers() { [[ ! -e $data/cluster.settings ]] || local_cluster kill all; }

server_pids() { cut -d ' ' -f 1 "$data"/*.pid; }
