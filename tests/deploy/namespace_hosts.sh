# shellcheck shell=bash
# Debian 12 hosts on one machine. Host N has the address $subnet.N, systemd as its first process, and
# sshd. Each is a container with a network namespace on a private bridge and an overlay root in
# memory. They reach nothing outside, and install packages from a folder.

readonly subnet=10.77.0 base=$PWD/.cache/deploy/base lab=/run/lab

# make_base DEB: a minimal system, and a repository of what a deployment will install on it.
make_base() {
  local wanted
  wanted="$(dpkg-deb --field "$1" Depends), etcd-server, curl"
  [[ $(cat "$base.holds" 2>/dev/null) != "$wanted" ]] || return 0
  step "Making the hosts' system in $base, once"
  rm -rf "$base" "$base.holds"
  mkdir -p "$base"
  unshare --mount --pid --fork --kill-child debootstrap --variant=minbase \
    --include=dbus,iproute2,openssh-server,procps,python3,python3-apt,sudo,systemd-sysv \
    bookworm "$base" >/dev/null
  chroot "$base" sh -ec "apt-get clean; apt-get -qq update
    apt-get -qq satisfy --download-only --no-install-recommends '$wanted'
    mkdir /srv/debs; mv /var/cache/apt/archives/*.deb /srv/debs
    echo 'deb [trusted=yes] file:/srv/debs ./' >/etc/apt/sources.list
    useradd --create-home --password '*' admin
    echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin"
  (cd "$base/srv/debs" && dpkg-scanpackages . >Packages 2>/dev/null)
  echo "$wanted" >"$base.holds"
}

# isolate COMMAND...: runs it as the first process of new namespaces, whose processes, mounts and
# network end with it. It gets SIGTERM if this script ends first, even by SIGKILL.
isolate() {
  setpriv --pdeathsig KILL \
    unshare --mount --net --pid --cgroup --fork --kill-child=TERM --mount-proc "$@"
}

# Only within `isolate`.
make_lab() {
  mount -t tmpfs lab /run
  mount -t sysfs lab /sys
  mount -t cgroup2 lab /sys/fs/cgroup
  mkdir "$lab"
  cgroup=$(mktemp -d /sys/fs/cgroup/bloomgrid-test-XXXXXX)
  trap remove_lab EXIT
  trap 'exit 1' INT TERM HUP
  ip link set lo up
  ip link add lab type bridge
  ip address add "$subnet.254/24" dev lab
  ip link set lab up
  ssh-keygen -q -t ed25519 -N '' -f "$lab/key"
  echo "$subnet.* $(<"$base/etc/ssh/ssh_host_ed25519_key.pub")" >"$lab/known_hosts"
  cat >"$lab/ssh_config" <<END
User admin
IdentityFile $lab/key
IdentitiesOnly yes
UserKnownHostsFile $lab/known_hosts
BatchMode yes
END
}

# Control groups are all that would outlive the namespaces.
remove_lab() {
  trap '' INT TERM HUP
  echo 1 >"$cgroup/cgroup.kill"
  while grep -q 'populated 1' "$cgroup/cgroup.events"; do sleep 0.1; done
  find "$cgroup" -depth -type d -delete
}

# on N COMMAND: as root.
on() { ssh -F "$lab/ssh_config" "$subnet.$1" 'sudo sh -ec "$(cat)"' <<<"$2"; }

boot_host() {
  local name=host$1 folder=$lab/host$1
  mkdir -p "$folder"/{changes,work,root} "$cgroup/$name"
  mount -t overlay "$name" "$folder/root" \
    -o "lowerdir=$base,upperdir=$folder/changes,workdir=$folder/work"
  install -D -m 644 "$lab/key.pub" "$folder/root/home/admin/.ssh/authorized_keys"
  echo "$name" >"$folder/root/etc/hostname"
  echo "127.0.0.1 localhost $name" >"$folder/root/etc/hosts"
  : >"$folder/root/etc/machine-id"
  ip netns add "$name"
  ip link add "$name" master lab up type veth peer eth0 netns "$name"
  ip -n "$name" address add "$subnet.$1/24" dev eth0
  ip -n "$name" link set eth0 up
  ip -n "$name" link set lo up
  (
    echo "$BASHPID" >"$cgroup/$name/cgroup.procs"
    exec systemd-nspawn --boot --directory "$folder/root" --machine "$name" --register=no \
      --keep-unit --link-journal=no --resolv-conf=off --console=read-only \
      --network-namespace-path "/run/netns/$name"
  ) </dev/null >"$folder/console" 2>&1 &
  disown
  for _ in {1..100}; do
    ! on "$1" true 2>/dev/null || return 0
    sleep 0.3
  done
  fail "$name did not boot: $(tail "$folder/console")"
}
