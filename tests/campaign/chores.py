"""What operators do while clients work: change the catalog, copy, back up and rebalance."""

import itertools
import shutil
import subprocess

from doors import HttpDoor, RespDoor
from lab import ENVIRONMENT, TOKEN, eventually
from workload import ERROR_RATE

TIMEOUT = 20


class Catalog:
    """Creates, clears, renames, copies, replaces and drops two filters, by every door."""

    def __init__(self, workload):
        self.workload, self.lab, self.history = workload, workload.lab, workload.history
        self.abandoned = []
        self._pairs = itertools.count(1)
        self._exists = {}

    def step(self, chance):
        if not self._exists:
            pair = next(self._pairs)
            self._exists = {f"left{pair}": False, f"right{pair}": False}
        name, other = chance.sample(sorted(self._exists), 2)
        verb = "create"
        if self._exists[name]:
            verb = chance.choice(["clear", "rename", "rename", "copy", "drop"])
        to = other if verb in ("rename", "copy") else ""
        action = chance.choice(self._ways(chance, verb, name, to))
        if not self.history.change(action, verb, name, to):
            # It may still happen at any time, so nothing more can be asked of these names.
            self.abandoned += self._exists
            self._exists = {}
        elif to:
            self._exists |= {name: verb == "copy", to: True}
            self.workload.batches[to] += self.workload.batches[name][-50:]
        else:
            self._exists[name] = verb != "drop"
        self.workload.changing = list(self._exists)

    def _ways(self, chance, verb, name, to):
        routers = chance.sample(self.lab.router_addresses(), 2)
        resp, http = RespDoor(routers[0], TIMEOUT).command, HttpDoor(routers[0], TIMEOUT).command

        def cli(*flags):
            return self.lab.cli(verb, name, *flags, servers=routers)

        return {
            "create": [lambda: cli("--capacity=50k", f"--error-rate={ERROR_RATE}",
                                   "--partitions=32"),
                       lambda: http("PUT", name, capacity=50_000, error_rate=ERROR_RATE),
                       lambda: resp("BF.RESERVE", name, ERROR_RATE, 50_000)],
            "clear": [cli, lambda: http("POST", f"{name}/clear")],
            "drop": [cli, lambda: http("DELETE", name), lambda: resp("DEL", name)],
            "copy": [lambda: cli(to, "--replace"), lambda: resp("COPY", name, to, "REPLACE")],
            "rename": [lambda: cli(to, "--replace"), lambda: resp("RENAME", name, to),
                       lambda: http("POST", f"{name}/rename", to=to, replace=True)],
        }[verb]


class Copies:
    """Copies and backs up filters, and looks in the result for keys that they had before."""

    def __init__(self, workload):
        self.workload, self.lab, self.history = workload, workload.lab, workload.history
        self.made = {"copies": 0, "backups": 0}
        self._numbers = itertools.count(1)
        self._restored = RespDoor("127.0.0.1", TIMEOUT)
        with (self.lab.folder / "serve.log").open("w") as log:
            self._server = subprocess.Popen(
                [self.lab.binary, "serve", "--data=/run/restored", "--threads=1"], stderr=log,
                env=ENVIRONMENT | {"BLOOMGRID_ADMIN_TOKEN": TOKEN})
        assert eventually(lambda: not self._restored.command("PING"))

    def step(self, chance):
        chance.choice([self._copy, self._back_up])(chance)

    def _look_in(self, chance, door, name, copy):
        for _ in range(20):
            self.history.ask(door, "check", name, self.workload.pick_batch(chance, name), copy)

    def _copy(self, chance):
        name, start = self.workload.pick_name(chance), self.history.now()
        copy = f"copy{next(self._numbers)}"
        error = self.lab.cli("copy", name, copy, patience=TIMEOUT)
        self.history.note(f"copy {name} {copy}, from {start:.3f}: {error or 'done'}")
        if not error:
            self.made["copies"] += 1
            door = HttpDoor(chance.choice(self.lab.router_addresses()), 1)
            self._look_in(chance, door, name, (copy, start))
        self.lab.cli("drop", copy, patience=TIMEOUT)

    def _back_up(self, chance):
        folder, start = "/run/backup", self.history.now()
        shutil.rmtree(folder, ignore_errors=True)
        error = self.lab.cli("backup", folder, patience=2 * TIMEOUT)
        self.history.note(f"backup, from {start:.3f}: {error or 'done'}")
        if error:
            return
        error = self.lab.cli("restore", folder, servers=["127.0.0.1"])
        assert not error, f"a finished backup cannot be restored: {error}"
        self.made["backups"] += 1
        for name in [*self.workload.lasting, *self.workload.changing]:
            self._look_in(chance, self._restored, name, (name, start))
        assert not self._restored.command("FLUSHALL")


def rebalance(lab, history, chance):
    """Starts a move, or cancels one, and does not stay to see it through."""
    words = ["weight", f"{chance.choice(lab.nodes).address}:7400", chance.choice([0, 1, 1, 2, 3]),
             f"--rate={chance.choice([5, 100])}MiB"]
    if chance.random() < 0.15:
        words = ["rebalance", "--cancel"]
    outcome = lab.cli("cluster", *words, patience=5)
    history.note(f"cluster {words}: {(outcome or 'done').splitlines()[-1]}")
