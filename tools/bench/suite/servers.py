"""Server processes: starting, stopping, and what /proc says of them."""

import ctypes
import os
import shlex
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path

from .resp import Connection, Refused, Reply

PR_SET_THP_DISABLE = 41
PATIENCE_SECONDS = 300


def wait_until(condition: Callable[[], bool], seconds: float = PATIENCE_SECONDS) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.005)
    return True


def timed(work: Callable[[], object]) -> float:
    start = time.monotonic()
    work()
    return time.monotonic() - start


def free_ports(*names: str) -> dict[str, int]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in names]
        ports = [each.getsockname()[1] for each in sockets]
    return dict(zip(names, ports, strict=True))


@dataclass(frozen=True)
class Machine:
    """What a server runs on."""

    cores: frozenset[int]
    environment: Mapping[str, str] = field(default_factory=dict)
    huge_pages: bool = True

    def enter(self) -> None:
        os.sched_setaffinity(0, self.cores)
        if not self.huge_pages and ctypes.CDLL(None).prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) != 0:
            raise OSError("cannot turn huge pages off")


@dataclass(eq=False)
class Endpoint:
    """Something to send load to."""

    ports: dict[str, int]  # by door
    door: str = "resp"  # by which to set it up
    client_flags: Sequence[object] = ()

    def flags(self, door: str) -> list[object]:
        flag = "--server" if door == "sdk" else f"--{door}"
        return [flag, f"127.0.0.1:{self.ports[door]}", *self.client_flags]

    def call(self, *words: object) -> Reply:
        with closing(Connection(self.ports["resp"])) as connection:
            connection.send(words)
            return connection.receive()

    def settle(self, glance_seconds: float) -> None:
        """Waits for background work to end, if there is a way to see it."""


class Server(Endpoint):
    """One process. In its command, {dir} is its folder and {port}, {sdk} and {http} its ports."""

    def __init__(self, command: str, folder: Path, machine: Machine, ready_line: str = "") -> None:
        super().__init__(free_ports("resp", "sdk", "http"))
        self._command = [
            word.format(dir=folder / "data", port=self.ports["resp"], **self.ports)
            for word in shlex.split(command)
        ]
        self._log = folder / "log"
        self._machine = machine
        self._ready_line = ready_line
        (folder / "data").mkdir()

    def start(self) -> None:
        """Returns once it is ready."""
        with self._log.open("w") as log:
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env={**os.environ, **self._machine.environment},
                preexec_fn=self._machine.enter,
                start_new_session=True,
            )
        self._proc = Path(f"/proc/{self._process.pid}")
        try:
            if not wait_until(self._is_ready):
                raise TimeoutError(f"{self._command[0]} did not become ready")
        except BaseException:
            self.stop(signal.SIGKILL)
            raise

    def _is_ready(self) -> bool:
        if self._process.poll() is not None:
            raise RuntimeError(f"{self._command[0]} ended: {self._log.read_text()[-300:].strip()}")
        if self._ready_line:
            return self._ready_line in self._log.read_text()
        try:
            return self.call("BF.EXISTS", "none", "none") == 0
        except (ConnectionError, Refused):
            return False

    def stop(self, how: signal.Signals) -> None:
        if self._process.poll() is None:
            os.killpg(self._process.pid, how)
            self._process.wait(PATIENCE_SECONDS)

    def restart_seconds(self, how: signal.Signals) -> float:
        self.stop(how)
        return timed(self.start)

    def cpu_seconds(self) -> float:
        # The clock that clock_getcpuclockid(3) gives for the process.
        return time.clock_gettime(~self._process.pid << 3 | 2)

    def _counter(self, file: str, name: str) -> int:
        lines = (self._proc / file).read_text().splitlines()
        return next(int(line.split()[1]) for line in lines if line.startswith(name + ":"))

    def resident_bytes(self) -> int:
        return self._counter("status", "VmRSS") * 1024

    def written_bytes(self) -> int:
        """To files. write_bytes would count a whole large folio for each small write into it."""
        return self._counter("io", "wchar")

    def is_checkpointing(self, glance_seconds: float) -> bool:
        """Whether a thread named "checkpoint" runs or waits for the disk within the glance."""

        def is_busy(task: Path) -> bool:
            try:
                stat = (task / "stat").read_text()
            except (FileNotFoundError, ProcessLookupError):  # the thread has ended
                return False
            return "(checkpoint) R" in stat or "(checkpoint) D" in stat

        return wait_until(lambda: any(map(is_busy, self._proc.glob("task/*"))), glance_seconds)

    def settle(self, glance_seconds: float) -> None:
        wait_until(lambda: not self.is_checkpointing(glance_seconds))
