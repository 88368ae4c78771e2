# shellcheck shell=bash
# The quickstart's servers as one process with three nodes, on free loopback ports.
# quickstart_cluster.sh has the same functions.

server_pid=

# Keeps their data in the folder $data. Returns once they serve, with BLOOMGRID_SERVER set.
start_servers() {
  local log=${data:?}.log address=''
  : >"$log"
  # Out of reach of Ctrl-C, which would leave its clients waiting; but it never outlives the script.
  setsid setpriv --pdeathsig KILL build/bloomgrid serve --data "$data" --nodes 3 \
    --rpc-port 0 --resp-port 0 --http-port 0 >>"$log" 2>&1 &
  server_pid=$!
  # Or the shell would print a notice when it is killed.
  disown
  until [[ -n $address ]]; do
    is_running "$server_pid" || fail "the server did not start: $(tail -n 1 "$log")"
    sleep 0.02
    address=$(sed -n 's/.*ready: rpc \([^,]*\),.*/\1/p' "$log")
  done
  export BLOOMGRID_SERVER=$address
}

# With SIGKILL, so they get no chance to save anything. Returns once they are gone.
kill_servers() {
  [[ -n $server_pid ]] || return 0
  kill -9 "$server_pid" 2>/dev/null || true
  while is_running "$server_pid"; do sleep 0.02; done
  server_pid=
}

server_pids() { echo "$server_pid"; }
