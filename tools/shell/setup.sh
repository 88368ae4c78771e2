# shellcheck shell=bash
# What every script starts with: strict mode, the repository's root as the working folder, and
# functions to install packages and to build.

set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C.UTF-8
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

step() { printf '\n== %s\n' "$*"; }

fail() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 1
}

# missing_packages GROUP...: those of tools/packages' groups that are not installed.
missing_packages() {
  local package
  awk -v wanted=" $* " '/^\[/ { on = index(wanted, " " substr($1, 2, length($1) - 2) " "); next }
                        on && /^[a-z0-9]/ { print $1 }' tools/packages | sort -u |
    while read -r package; do
      dpkg-query --show --showformat '${db:Status-Status}\n' "$package" 2>/dev/null |
        grep -x installed >/dev/null || echo "$package"
    done
}

# install_packages GROUP...
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here: install the equivalents of tools/packages ($*) yourself."
    return
  fi
  local missing apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  step "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "installing packages takes root or sudo"
    apt=(sudo "${apt[@]}")
  fi
  "${apt[@]}" update
  "${apt[@]}" install --yes --no-install-recommends "${missing[@]}" >/dev/null
}

# Bytes of memory that new processes can have, within the container's limit if there is one.
available_memory() {
  local bytes limit
  bytes=$(($(awk '/^MemAvailable:/ { print $2 }' /proc/meminfo) * 1024))
  limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null || true)
  if [[ $limit =~ ^[0-9]+$ ]] && ((limit < bytes)); then bytes=$limit; fi
  echo "$bytes"
}

# One job for each core, as far as there is a GiB of memory for each.
job_count() {
  local cores gibibytes
  cores=$(nproc)
  gibibytes=$(($(available_memory) >> 30))
  echo $((gibibytes < 1 ? 1 : gibibytes < cores ? gibibytes : cores))
}

# configure PRESET [CMAKE_OPTION...]: silent unless something is wrong.
configure() { cmake --preset "$@" >/dev/null; }

# build PRESET [CMAKE_BUILD_OPTION...]
build() { cmake --build --preset "$@" --parallel "$(job_count)"; }
