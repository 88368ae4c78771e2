"""What every row shares: the settings, the servers, and ways to put load on them."""

import json
import os
import shlex
import signal
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from .figures import Figure
from .servers import Endpoint, Machine, Server

REPOSITORY = Path(__file__).resolve().parents[3]
ALL_CORES = frozenset(os.sched_getaffinity(0))
SERVER_CORE = frozenset(sorted(ALL_CORES)[:1])
LOAD_CORE = frozenset(sorted(ALL_CORES)[:2][-1:])
ERROR_RATE = 0.002
FILTER = "benchmark"

Report = dict[str, Any]  # as `bloomgrid bench --json` prints it
Row = Callable[["Lab"], list[Figure]]


def run(*words: object, cores: frozenset[int] = LOAD_CORE, **options: Any) -> str:
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, **options}
    done = subprocess.run(
        [str(word) for word in words],
        **options,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=Machine(cores).enter,
    )
    if done.returncode != 0:
        raise RuntimeError(f"{Path(str(words[0])).name} failed: {done.stderr.strip()}")
    return str(done.stdout)


def middle(reports: Sequence[Report], phase: str, name: str = "keys_per_second") -> float:
    return float(median(report[phase][name] for report in reports))


def runs_note(runs: int) -> str:
    return "1 run" if runs == 1 else f"{runs} runs"


@dataclass
class Lab:
    program: Path
    peer_command: str
    scratch: Path
    runs: int
    toy: bool
    lasting: ExitStack  # of what outlives a row
    # By key size: how many keys have been used, so that none is added twice.
    used_keys: dict[int, int] = field(default_factory=dict)

    @property
    def few_runs(self) -> int:
        return min(self.runs, 3)

    @property
    def glance(self) -> float:
        return 0 if self.toy else 0.05

    def size(self, keys: float) -> int:
        return max(1000, int(keys) // 5000) if self.toy else int(keys)

    def seconds(self, seconds: float = 0.7) -> float:
        return seconds / 50 if self.toy else seconds

    def time_limit(self, seconds: float = 0.7) -> list[object]:
        return ["--seconds", f"{round(self.seconds(seconds) * 1000)}ms"]

    @contextmanager
    def folder(self) -> Iterator[Path]:
        with TemporaryDirectory(dir=self.scratch, prefix="bloomgrid-benchmark-") as name:
            yield Path(name)

    @contextmanager
    def _server(self, command: str, machine: Machine | None, ready: str = "") -> Iterator[Server]:
        with self.folder() as folder:
            server = Server(command, folder, machine or Machine(SERVER_CORE), ready)
            server.start()
            try:
                yield server
            finally:
                server.stop(signal.SIGKILL)

    @contextmanager
    def ours(self, *flags: object, machine: Machine | None = None) -> Iterator[Server]:
        command = shlex.join(map(str, [self.program, "serve", *flags]))
        command += " --data {dir} --resp-port {port} --rpc-port {sdk} --http-port {http}"
        with self._server(command, machine, "ready: rpc") as server:
            server.door = "sdk"
            yield server

    @contextmanager
    def peer(self, machine: Machine | None = None) -> Iterator[Server]:
        if not self.peer_command:
            raise RuntimeError("this row needs --peer-command")
        with self._server(self.peer_command, machine) as server:
            yield server

    @cached_property
    def shared_ours(self) -> Server:
        """Has a prepared filter, and serves many rows."""
        server = self.lasting.enter_context(self.ours())
        self.prepare(server)
        return server

    @cached_property
    def empty_ours(self) -> Server:
        """For runs that drop filters: that prompts a checkpoint, which could slow the peer."""
        return self.lasting.enter_context(self.ours())

    @cached_property
    def shared_peer(self) -> Server:
        server = self.lasting.enter_context(self.peer())
        self.prepare(server)
        return server

    def bench(self, *flags: object, cores: frozenset[int] = LOAD_CORE) -> Report:
        report: Report = json.loads(run(self.program, "bench", "--json", *flags, cores=cores))
        return report

    def on_filter(self, server: Endpoint, door: str, *flags: object, **where: Any) -> Report:
        return self.bench(*server.flags(door), "--filter", FILTER, *flags, **where)

    def prepare(self, server: Endpoint, capacity: float = 1e9) -> None:
        """Makes FILTER, and touches its pages with keys that no row uses."""
        keys = self.size(capacity)
        if server.door == "sdk":
            sizes = ["--capacity", keys, "--error-rate", ERROR_RATE]
            run(self.program, "create", FILTER, *sizes, *server.flags("sdk"))
        else:
            server.call("BF.RESERVE", FILTER, ERROR_RATE, keys)
        self.touch(server, keys // 300)

    def touch(self, server: Endpoint, keys: int, first: float = 40e9) -> None:
        self.on_filter(server, server.door, "--only", "adds", "--from", int(first), "--keys", keys)
