"""Five nodes, two routers and three members of etcd, each in a network namespace of its own.

It all lives inside namespaces that `isolated` makes, reaches nothing outside, and ends with them.
"""

import json
import mmap
import os
import secrets
import signal
import struct
import subprocess
import threading
import time
import urllib.request
from pathlib import Path

SUBNET = "10.78.0"
CLIENTS = f"{SUBNET}.254"
RPC_PORT, RESP_PORT, HTTP_PORT = 7400, 7379, 7480
TOKEN = secrets.token_hex(16)
PATIENCE = 180  # seconds; only a hang reaches it
SYNCS_WORK, SYNCS_HANG, SYNCS_FAIL = range(3)  # as in faulty_system.cc
DISK_BYTES = 4 << 30
SKIPPED = 77
ENVIRONMENT = {k: v for k, v in os.environ.items() if not k.startswith(("BLOOMGRID_", "ETCD"))}
ENVIRONMENT["PATH"] += ":/usr/sbin:/sbin"


def isolated(*argv):
    """The command that runs `argv` as the first process of new namespaces."""
    user = ["--map-root-user"] if os.geteuid() != 0 else []
    return ["setpriv", "--pdeathsig", "KILL", "unshare", *user, "--mount", "--net", "--pid",
            "--fork", "--kill-child", "--mount-proc", *map(str, argv)]


def exit_unless_isolation_works():
    trial = subprocess.run(isolated("nft", "add", "table", "bridge", "trial"), env=ENVIRONMENT,
                           capture_output=True, text=True, check=False)
    if trial.returncode != 0:
        print(f"skipped, for want of network namespaces with nftables: {trial.stderr.strip()}")
        raise SystemExit(SKIPPED)


def run(*argv, **options):
    subprocess.run(list(map(str, argv)), env=ENVIRONMENT, text=True, check=True, **options)


def eventually(condition):
    """Whether it came true in time."""
    deadline = time.monotonic() + PATIENCE
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.2)
    return True


class Host:
    """One server on its own machine, restarted like a service whenever it exits."""

    def __init__(self, name, number, folder):
        self.name = name
        self.address = f"{SUBNET}.{number}"
        self.disk = folder / name
        self.data = self.disk / "data"
        self.log = folder / f"{name}.log"
        self.argv, self.env = [], {}
        self.process = None
        self.lock = threading.RLock()
        self.disk.mkdir()
        self.switch_file = folder / f"{name}.switches"
        self.switch_file.write_bytes(bytes(16))
        with self.switch_file.open("r+b") as file:
            self._switches = mmap.mmap(file.fileno(), 0)
        run("ip", "-batch", "-", input=f"""netns add {name}
            link add {name} master lab up type veth peer eth0 netns {name}""")
        run("nsenter", f"--net=/run/netns/{name}", "ip", "-batch", "-",
            input=f"address add {self.address}/24 dev eth0\nlink set eth0 up\nlink set lo up")

    def __repr__(self):
        return self.name

    def start(self):
        with self.lock, self.log.open("a") as log:
            if self.process is None:
                settings = [f"{name}={value}" for name, value in self.env.items()]
                self.process = subprocess.Popen(
                    ["nsenter", f"--net=/run/netns/{self.name}", "env", *settings, *self.argv],
                    env=ENVIRONMENT, stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def signal(self, number):
        with self.lock:
            if self.process:
                self.process.send_signal(number)

    def kill(self):
        """Returns its exit status, or None if it was not running."""
        with self.lock:
            self.signal(signal.SIGKILL)
            process, self.process = self.process, None
            return process and process.wait()

    def revive(self):
        """Returns the exit status if it had ended by itself."""
        with self.lock:
            if not self.process or self.process.poll() is None:
                return None
            status = self.kill()
            self.start()
            return status

    def step_clock(self, seconds):
        struct.pack_into("q", self._switches, 0, int(seconds * 1e9))

    def set_syncs(self, mode):
        struct.pack_into("q", self._switches, 8, mode)


class Lab:
    """With `faulty`, disks are tmpfs mounts that can be filled, and faulty_system.cc is loaded."""

    def __init__(self, build, folder, server=None, faulty=True):
        assert os.getpid() == 1, "a lab is made only inside `isolated`"
        self.build, self.folder = Path(build), Path(folder)
        self.binary = self.build / "bloomgrid"
        self.exits = []  # (host, status) of servers that ended by themselves
        self._rules = []
        run("mount", "-t", "tmpfs", "lab", "/run")
        run("ip", "-batch", "-", input=f"""link set lo up
            link add lab up type bridge
            address add {CLIENTS}/24 dev lab""")
        self.nodes = [Host(f"node{i}", 10 + i, self.folder) for i in range(1, 6)]
        self.routers = [Host(f"router{i}", 20 + i, self.folder) for i in range(1, 3)]
        self.etcd = [Host(f"etcd{i}", 30 + i, self.folder) for i in range(1, 4)]
        self.hosts = self.nodes + self.routers + self.etcd
        for host in self.etcd + (self.nodes if faulty else []):
            run("mount", "-t", "tmpfs", "-o", f"size={DISK_BYTES}", host.name, host.disk)
        self._configure_etcd()
        self._configure_servers(server or self.binary, faulty)

    def _configure_etcd(self):
        members = ",".join(f"{it.name}=http://{it.address}:2380" for it in self.etcd)
        for host in self.etcd:
            clients, peers = (f"http://{host.address}:{port}" for port in (2379, 2380))
            host.argv = [
                "etcd", f"--name={host.name}", f"--data-dir={host.data}",
                f"--listen-client-urls={clients}", f"--advertise-client-urls={clients}",
                f"--listen-peer-urls={peers}", f"--initial-advertise-peer-urls={peers}",
                f"--initial-cluster={members}", "--auto-compaction-retention=10m",
                "--snapshot-count=1000"]

    def _configure_servers(self, server, faulty):
        etcd = ",".join(f"http://{it.address}:2379" for it in self.etcd)
        cluster_token = secrets.token_hex(16)
        for host in self.nodes + self.routers:
            role = ["node", f"--data={host.data}", "--max-memory=1GiB"]
            host.argv = [server, *(role if host in self.nodes else ["router"]), f"--etcd={etcd}",
                         f"--bind={host.address}", "--allow-plaintext", "--threads=2"]
            host.env = {"BLOOMGRID_CLUSTER_TOKEN": cluster_token, "BLOOMGRID_ADMIN_TOKEN": TOKEN}
            if faulty:
                host.env |= {"LD_PRELOAD": self.build / "tests/campaign/libfaulty_system.so",
                             "BLOOMGRID_FAULT_SWITCHES": host.switch_file,
                             "ASAN_OPTIONS": "verify_asan_link_order=0"}

    def start(self, *init_flags):
        for host in self.hosts:
            host.start()
        threading.Thread(target=self._supervise, daemon=True).start()
        assert eventually(lambda: len(self.status().get("nodes", [])) == len(self.nodes))
        assert eventually(lambda: not self.cli("cluster", "init", *init_flags) or self.healthy())
        assert eventually(self.healthy), self.status()

    def _supervise(self):
        while True:
            time.sleep(1)
            self.exits += [(it, status) for it in self.hosts if (status := it.revive()) is not None]

    def cli(self, *words, servers=None, patience=PATIENCE):
        """Runs a command. Returns what it said if it failed, and else nothing."""
        servers = ",".join(f"{it}:{RPC_PORT}" for it in servers or self.router_addresses())
        try:
            outcome = subprocess.run(
                [self.binary, *map(str, words), f"--server={servers}", "--allow-plaintext", "-y"],
                env=ENVIRONMENT | {"BLOOMGRID_TOKEN": TOKEN}, stdin=subprocess.DEVNULL, text=True,
                stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=patience, check=False)
        except subprocess.TimeoutExpired:
            return "given up"
        if outcome.returncode < 0:
            self.exits.append((f"bloomgrid {words[0]}", outcome.returncode))
        return outcome.returncode and f"exit status {outcome.returncode}: {outcome.stdout.strip()}"

    def router_addresses(self):
        return [router.address for router in self.routers]

    def status(self, router=0):
        request = urllib.request.Request(
            f"http://{self.routers[router].address}:{HTTP_PORT}/v1/cluster",
            headers={"Authorization": f"Bearer {TOKEN}"})
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(request, timeout=20) as reply:
                return json.load(reply)
        except OSError as error:
            return {"health": "unknown", "reason": str(error)}

    def healthy(self):
        return all(self.status(it)["health"] == "healthy" for it in range(len(self.routers)))

    def crashes(self):
        """A server may give up on a bad disk, but not die of a signal or a sanitizer."""
        found = [f"{who} died of signal {-status}" for who, status in self.exits if status < 0]
        for log in self.folder.glob("*.log"):
            found += [f"{log.name}: {line}" for line in log.read_text(errors="replace").splitlines()
                      if "Sanitizer" in line or "runtime error:" in line][:1]
        return found

    def add_rules(self, rules):
        """Each is an nftables match, whose packets are dropped."""
        self._rules += rules
        self._load_rules()

    def remove_rules(self, rules):
        for rule in rules:
            self._rules.remove(rule)
        self._load_rules()

    def _load_rules(self):
        drops = "".join(f"{rule} drop\n" for rule in self._rules)
        chains = "".join(f"chain {hook} {{ type filter hook {hook} priority 0\n{drops}}}\n"
                         for hook in ("prerouting", "output"))
        run("nft", "-f", "-", input=f"flush ruleset\ntable bridge lab {{\n{chains}}}\n")
