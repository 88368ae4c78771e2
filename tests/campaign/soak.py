"""Runs a cluster under mixed load, as filters come and go, and checks that nothing creeps."""

import argparse
import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chores
from checker import check
from doors import HttpDoor, RespDoor
from history import History
from lab import ENVIRONMENT, Lab, exit_unless_isolation_works, isolated
from workload import ERROR_RATE, LASTING, Workload

MIB = 1 << 20
SAMPLES = 120
# etcd keeps ten minutes of history and trims it every ten, so it grows for twenty.
SHORTEST_JUDGED_MINUTES = 60
MOST_GROWTH = 1.2
MOST_SLOWING = 1.5


class Visitors:
    """Filters of many sizes that are made, used over new connections, and dropped or expired."""

    def __init__(self, workload):
        self.lab, self.history = workload.lab, workload.history
        self._numbers = itertools.count(10_000_000)

    def step(self, chance):
        batch = next(self._numbers)
        name, routers = f"visitor{batch}", chance.sample(self.lab.router_addresses(), 2)
        resp, http = RespDoor(routers[0], 60), HttpDoor(routers[1], 60)
        reserve = ["BF.RESERVE", name, ERROR_RATE, int(10 ** chance.uniform(2, 6.3))]
        self.history.change(lambda: resp.command(*reserve), "create", name)
        self.history.ask(resp, "add", name, batch)
        self.history.ask(http, "check", name, batch)
        end = chance.choice([["DEL", name], ["PEXPIRE", name, 500]])
        self.history.change(lambda: resp.command(*end), "drop", name)


def bytes_under(folder):
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with contextlib.suppress(FileNotFoundError):
                total += os.path.getsize(os.path.join(parent, name))
    return total


def resident_bytes(host):
    pages = Path(f"/proc/{host.process.pid}/statm").read_text().split()[1]
    return int(pages) * os.sysconf("SC_PAGESIZE")


def sample(lab, calls):
    """Of each kind of server, the mean."""
    figures = {}
    for kind, hosts in ("node", lab.nodes), ("router", lab.routers), ("etcd", lab.etcd):
        figures[f"{kind} memory, MiB"] = statistics.mean(map(resident_bytes, hosts)) / MIB
        figures[f"{kind} descriptors"] = statistics.mean(
            len(os.listdir(f"/proc/{it.process.pid}/fd")) for it in hosts)
    figures["node disk, MiB"] = statistics.mean(bytes_under(it.data) for it in lab.nodes) / MIB
    figures["etcd database, MiB"] = statistics.mean(
        (it.data / "member/snap/db").stat().st_size for it in lab.etcd) / MIB
    for verb in "add", "check":
        millis = sorted(1000 * (it.end - it.start) for it in calls
                        if it.verb == verb and "copy" not in it.door) or [0]
        figures[f"{verb} p50, ms"] = millis[len(millis) // 2]
        figures[f"{verb} p99, ms"] = millis[len(millis) * 99 // 100]
    return figures


def creeping(samples):
    """Prints each figure's median in every sixth. The first third is for warming up."""
    found = []
    for name in samples[0]:
        values, sixth = [it[name] for it in samples], len(samples) // 6
        medians = [statistics.median(values[at * sixth:(at + 1) * sixth]) for at in range(6)]
        print(f"{name:22}", *(f"{it:8.1f}" for it in medians))
        if medians[5] > max(medians[2:4]) * (MOST_SLOWING if "ms" in name else MOST_GROWTH):
            found.append(f"not level: {name}")
    return found


def soak(options):
    """Inside the lab's namespaces."""
    lab = Lab(options.build, options.folder, faulty=False)
    lab.start()
    history = History((options.folder / "events").open("w"))
    workload = Workload(lab, history, seed=1, pause=0.6, lasting={"windowed": LASTING["windowed"]})
    workload.start()
    workload.repeat(chores.Catalog(workload).step, 4)
    workload.repeat(chores.Copies(workload).step, 15)
    workload.repeat(Visitors(workload).step, 2)
    samples = []
    for _ in range(SAMPLES):
        first = len(history.calls)
        time.sleep(60 * options.minutes / SAMPLES)
        samples.append(sample(lab, history.calls[first:]))
        history.note(samples[-1])
    workload.stop()

    verdict, creep = check(history), creeping(samples)
    made = sum(it.verb == "create" for it in history.changes)
    print(f"{verdict.acknowledged_keys:,} acknowledged keys, {len(history.calls):,} calls, "
          f"{made:,} filters made; errors: {dict(history.errors)}")
    troubles = verdict.violations[:3] + workload.failures + lab.crashes()
    troubles += [f"{who} exited with {status}" for who, status in lab.exits]
    troubles += creep if options.minutes >= SHORTEST_JUDGED_MINUTES else []
    troubles += [] if verdict.confirmed_keys else ["no key was ever added and then found"]
    print("\n".join(troubles) or "passed")
    return 1 if troubles else 0


def main():
    parser = argparse.ArgumentParser(prog="tools/campaign soak", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)  # set inside the lab
    parser.add_argument("--minutes", type=float, default=SHORTEST_JUDGED_MINUTES,
                        help="%(default)s by default; a shorter run's figures are only printed")
    options = parser.parse_args()
    if options.folder:
        return soak(options)
    exit_unless_isolation_works()
    with tempfile.TemporaryDirectory(prefix="bloomgrid-soak-") as folder:
        return subprocess.run(isolated(sys.executable, "-B", *sys.argv, f"--folder={folder}"),
                              env=ENVIRONMENT, check=False).returncode


if __name__ == "__main__":
    sys.exit(main())
