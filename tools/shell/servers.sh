# shellcheck shell=bash
# The quickstart's servers: three nodes on free loopback ports. Nothing else knows how they run.

server_pids=()

# start_servers DATA_FOLDER LOG_FOLDER: returns once they serve, with BLOOMGRID_SERVER set.
start_servers() {
  local log=$2/serve.log address=''
  : >"$log"
  # Out of reach of Ctrl-C, which would leave its clients waiting; but it never outlives the script.
  setsid setpriv --pdeathsig KILL build/bloomgrid serve --data "$1" --nodes 3 \
    --rpc-port 0 --resp-port 0 --http-port 0 >>"$log" 2>&1 &
  server_pids=($!)
  # Or the shell would print a notice when it is killed.
  disown
  until [[ -n $address ]]; do
    is_running "${server_pids[0]}" || fail "the server did not start: $(tail -n 1 "$log")"
    sleep 0.02
    address=$(sed -n 's/.*ready: rpc \([^,]*\),.*/\1/p' "$log")
  done
  export BLOOMGRID_SERVER=$address
}

# With SIGKILL, so they get no chance to save anything. Returns once they are gone.
kill_servers() {
  local pid
  for pid in "${server_pids[@]}"; do kill -9 "$pid" 2>/dev/null || true; done
  for pid in "${server_pids[@]}"; do
    while is_running "$pid"; do sleep 0.02; done
  done
  server_pids=()
}

# The most bytes that they have had resident since they last started.
servers_peak_memory() {
  local pid kibibytes=0
  for pid in "${server_pids[@]}"; do
    kibibytes=$((kibibytes + $(awk '/^VmHWM:/ { print $2 }' "/proc/$pid/status")))
  done
  echo $((kibibytes * 1024))
}

is_running() { kill -0 "$1" 2>/dev/null; }
