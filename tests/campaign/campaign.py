"""Injects faults into a real cluster under load, and checks what its clients were told."""

import argparse
import collections
import json
import pickle
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import chores
import faults
from checker import check
from doors import HttpDoor
from history import History
from lab import ENVIRONMENT, Lab, eventually, exit_unless_isolation_works, isolated
from workload import Workload

REPLICAS = 3  # the default


def parse_arguments():
    parser = argparse.ArgumentParser(prog="tools/campaign", description=__doc__,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--folder", type=Path, help=argparse.SUPPRESS)  # set inside the lab
    parser.add_argument("--seed", type=int, default=1, help="of the first cluster")
    parser.add_argument("--clusters", type=int, default=12, help="each with the next seed")
    parser.add_argument("--at-once", type=int, default=2, help="clusters that run side by side")
    parser.add_argument("--faults", type=int, default=50, help="at least, for each cluster")
    parser.add_argument("--overlap", type=int, default=4, help="most faults at one time")
    parser.add_argument("--only", nargs="+", choices=faults.FAULTS, default=list(faults.FAULTS),
                        metavar="KIND", help="kinds of fault")
    parser.add_argument("--pause", type=float, default=0.2, help="seconds between a client's calls")
    parser.add_argument("--planted", choices=["early-acknowledgement", "no-pledge"],
                        help="run a build with this fault, and succeed only if it is caught")
    return parser.parse_args()


def settled(lab):
    status = lab.status()
    return lab.healthy() and not status.get("rebalance") and all(
        node["state"] in ("up", "spare") for node in status.get("nodes", []))


def audit(workload):
    """What is wrong with a cluster whose faults are over. It asks every replica for every key."""
    lab, history = workload.lab, workload.history
    if not eventually(lambda: settled(lab)):
        return [f"it did not heal: {lab.status()}"]
    history.note("healed")
    doors = [HttpDoor(router, 60) for router in lab.router_addresses()]
    for name in [*workload.lasting, *workload.changing]:
        for batch in [0, *workload.batches[name]]:
            verb = "check" if batch else "add"
            for _ in range(REPLICAS):  # an idle router's lookups go to each in turn
                call, error = history.ask(doors[batch % 2], verb, name, batch)
                if error and not call.missing:
                    return [f"it is healthy, but fails the {call}{error}"]
    if not eventually(lambda: not lab.cli("cluster", "verify")):
        return [f"cluster verify: {lab.cli('cluster', 'verify')}"]
    return []


def run_cluster(options):
    """Inside the lab's namespaces."""
    chance = random.Random(options.seed)
    planted = options.planted and options.build / f"tests/campaign/planted-{options.planted}"
    lab = Lab(options.build, options.folder, server=planted)
    lab.start(f"--replace-after={chance.choice(['8s', '10m'])}")
    history = History((options.folder / "events").open("w"))
    workload = Workload(lab, history, options.seed, options.pause)
    workload.start()
    copies = chores.Copies(workload)
    workload.repeat(chores.Catalog(workload).step, 1.5)
    workload.repeat(copies.step, 8)
    workload.repeat(lambda chance: chores.rebalance(lab, history, chance), 12)

    injected = collections.Counter()
    while injected.total() < options.faults and not (planted and check(history).violations):
        time.sleep(chance.uniform(1, 7))
        drawn = faults.draw_round(chance, options.overlap, options.only)
        if not faults.play_round(lab, history, chance, drawn):
            break
        injected.update(kind for kind, _, _ in drawn)
    workload.stop()
    troubles = [] if planted else audit(workload)
    verdict = check(history)
    troubles += workload.failures + lab.crashes()
    if verdict.confirmed_keys == 0:
        troubles.append("no key was ever added and then found")
    (options.folder / "history.pickle").write_bytes(pickle.dumps((history.calls, history.changes)))
    (options.folder / "errors").write_text(
        "".join(f"{count:7} {text}\n" for text, count in history.errors.most_common()))
    changes = collections.Counter(it.verb for it in history.changes if it.end < history.now())
    counts = {"faults": injected.total(), "acknowledged keys": verdict.acknowledged_keys,
              "confirmed keys": verdict.confirmed_keys, "contested keys": verdict.contested_keys,
              "calls": len(history.calls), "maps": lab.status().get("epoch", 0), **changes,
              **copies.made, **injected}
    (options.folder / "report.json").write_text(
        json.dumps({"counts": counts, "violations": verdict.violations, "troubles": troubles}))


def run_in_lab(options, seed):
    """Returns whether it passed, and its counts. It keeps the logs of a cluster that did not."""
    folder = Path(tempfile.mkdtemp(prefix=f"bloomgrid-campaign-{seed}-"))
    subprocess.run(isolated(sys.executable, "-B", *sys.argv, f"--seed={seed}",
                            f"--folder={folder}"), env=ENVIRONMENT, check=False)
    report = {"counts": {}, "violations": [], "troubles": ["the campaign broke off"]}
    if (folder / "report.json").exists():
        report = json.loads((folder / "report.json").read_text())
    passed = bool(report["violations"]) == bool(options.planted) and not report["troubles"]
    lines = [f"seed {seed} {'passed' if passed else f'FAILED; see {folder}'}: "
             f"{len(report['violations'])} violations, {describe(report['counts'], 3)}"]
    print("\n  ".join(lines + report["violations"][:3] + report["troubles"]), flush=True)
    if passed:
        shutil.rmtree(folder)
    return passed, report["counts"]


def describe(counts, most=None):
    return ", ".join(f"{count:,} {name}" for name, count in list(counts.items())[:most])


def main():
    options = parse_arguments()
    options.build = options.build.resolve()
    if options.folder:
        return run_cluster(options)
    exit_unless_isolation_works()
    total, all_passed = collections.Counter(), True
    with ThreadPoolExecutor(options.at_once) as pool:
        seeds = range(options.seed, options.seed + options.clusters)
        for passed, counts in pool.map(lambda seed: run_in_lab(options, seed), seeds):
            total.update(counts)
            all_passed &= passed
    print(f"In all: {describe(total)}")
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
