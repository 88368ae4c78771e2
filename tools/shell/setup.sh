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

# Where install_packages puts the programs that it takes out of a package.
PATH+=:$PWD/.cache/bin

# missing_packages GROUP...: the lines of tools/packages' groups that are not satisfied. A package
# may be provided by another, as npm is by NodeSource's nodejs, which Debian's npm would remove.
missing_packages() {
  local package program installed
  installed=$(dpkg-query --show --showformat '${db:Status-Status} ${Package} ${Provides} \n' |
    sed -n 's/,//g; s/^installed//p')
  awk -v wanted=" $* " '/^\[/ { on = index(wanted, " " substr($1, 2, length($1) - 2) " "); next }
                        on && /^[a-z0-9]/' tools/packages | sort -u |
    while read -r package program; do
      if [[ -n $program ]]; then
        command -v "$program" >/dev/null || echo "$package $program"
      else
        [[ $installed == *" $package "* ]] || echo "$package"
      fi
    done
}

# unpack_program PACKAGE PROGRAM
unpack_program() (
  mkdir -p .cache/bin && cd .cache/bin
  apt-get -qq download "$1"
  dpkg-deb --fsys-tarfile "$1"_*.deb | tar --extract --strip-components 3 "./usr/bin/$2"
  rm "$1"_*.deb
)

# install_packages GROUP...
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "There is no apt-get here: install the equivalents of tools/packages ($*) yourself."
    return
  fi
  local missing line whole=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq)
  mapfile -t missing < <(missing_packages "$@")
  ((${#missing[@]} > 0)) || return 0
  step "Installing with apt-get: ${missing[*]}"
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "installing packages takes root or sudo"
    apt=(sudo "${apt[@]}")
  fi
  "${apt[@]}" update
  for line in "${missing[@]}"; do
    if [[ $line == *' '* ]]; then unpack_program "${line% *}" "${line#* }"; else whole+=("$line"); fi
  done
  "${apt[@]}" install --yes --no-install-recommends "${whole[@]}" >/dev/null
}

# Fills node_modules from package-lock.json, unless that has been done.
install_node_packages() {
  local stamp=node_modules/.installed-lock.json
  install_packages node
  ! cmp --silent package-lock.json "$stamp" || return 0
  step "Installing with npm: what package.json lists"
  npm ci --ignore-scripts --no-audit --no-fund --loglevel error
  cp package-lock.json "$stamp"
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
