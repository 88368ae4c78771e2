"""Less usual work, on which we should be no slower than the peer. All of it goes through RESP."""

import math
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from statistics import median
from typing import Any

from .bulk import first_requests
from .contest import Contest, Side, no_slower
from .figures import Figure
from .lab import ERROR_RATE, SERVER_CORE, Lab, Row, runs_note
from .resp import Connection
from .servers import Machine, Server, timed

PIPELINED_SINGLES = ["--batch", 1, "--connections", 50, "--pipeline", 64]


def traffic(label: str, *flags: object, **settings: Any) -> Row:
    def row(lab: Lab) -> list[Figure]:
        contest = Contest(lab, flags, **settings)
        return contest.rates(label, contest.shared_sides(), lab.few_runs)

    return row


def own_filters(label: str, capacity: float, filters: int, *flags: object) -> Row:
    def row(lab: Lab) -> list[Figure]:
        sizes = ["--capacity", lab.size(capacity), "--filters", 2 if lab.toy else filters]
        return traffic(label, *sizes, *flags, own_filters=True)(lab)

    return row


def grown(lab: Lab) -> list[Figure]:
    capacity = lab.size(2e4)
    flags = ["--capacity", capacity, "--keys", 100 * capacity]
    return traffic("A filter grown 100-fold", *flags, own_filters=True, seconds=None)(lab)


def on_machine(label: str, machine: Machine, lab: Lab, *loads: list[object]) -> list[Figure]:
    with lab.ours(machine=machine) as ours, lab.peer(machine) as peer:
        lab.prepare(ours, 1e8)
        lab.prepare(peer, 1e8)
        return [
            figure
            for name, *flags in loads
            for figure in Contest(lab, flags).rates(
                f"{label}, {name}", [Side(ours), Side(peer)], lab.few_runs
            )
        ]


def slow_sync(lab: Lab) -> list[Figure]:
    library = lab.program.parent / "tools/bench/libbloomgrid_slow_sync.so"
    machine = Machine(SERVER_CORE, {"LD_PRELOAD": str(library.resolve(strict=True))})
    singles = ["single keys", "--batch", 1, "--connections", 50]
    figures = on_machine("A 5 ms sync", machine, lab, ["batches"], singles)
    return [figure for figure in figures if figure.label.endswith("adds")]


def no_huge_pages(lab: Lab) -> list[Figure]:
    machine = Machine(SERVER_CORE, huge_pages=False)
    return on_machine("No huge pages, capacity 1e8", machine, lab, ["batches"])


def pipeline(
    server: Server, command: Callable[[int], list[object]], count: int, seconds: float = math.inf
) -> tuple[int, float]:
    """Sends `count` commands, or as many as time allows. Returns how many, and their rate."""
    connections, depth = 8, 125
    start, done = time.monotonic(), 0
    with ExitStack() as stack:
        port = server.ports["resp"]
        links = [stack.enter_context(closing(Connection(port))) for _ in range(connections)]
        while done < count and time.monotonic() - start < seconds:
            numbers = range(done, min(count, done + connections * depth))
            for i, link in enumerate(links):
                link.send(*map(command, numbers[i::connections]))
            for i in range(len(numbers)):
                links[i % connections].receive()
            done = numbers.stop
    return done, done / (time.monotonic() - start)


def small_filters(lab: Lab) -> list[Figure]:
    def measure(server: Server, most: int, seconds: float) -> tuple[int, list[float]]:
        empty = server.resident_bytes()
        count, creates = pipeline(
            server, lambda i: ["BF.RESERVE", f"f{i}", ERROR_RATE, 1000], most, seconds
        )
        _, adds = pipeline(server, lambda i: ["BF.ADD", f"f{i}", i], count)
        memory = (server.resident_bytes() - empty) / count
        listing = timed(lambda: server.call("KEYS", "*"))
        restart = server.restart_seconds(signal.SIGTERM)
        if server.call("BF.EXISTS", f"f{count - 1}", count - 1) != 1:
            raise RuntimeError("a restart lost a key")
        return count, [creates, adds, listing, restart, memory]

    with lab.ours() as server:
        count, ours = measure(server, 50 if lab.toy else 100_000, 30)
    with lab.peer() as server:
        _, peer = measure(server, count, math.inf)
    kinds = [("create", "filters/s"), ("first add", "keys/s"), ("list", "s"), ("restart", "s"),
             ("memory each", "bytes")]
    return [
        Figure(f"{count:,} filters of 1e3: {name}", unit, mine, theirs, note="1 run",
               least=1 if unit.endswith("/s") else None, most=None if unit.endswith("/s") else 1)
        for (name, unit), mine, theirs in zip(kinds, ours, peer, strict=True)
    ]


def after_create(lab: Lab) -> list[Figure]:
    contest = Contest(lab, ["--capacity", lab.size(1e8), "--keys", 1], own_filters=True)
    ours, peer = contest.play(contest.shared_sides(), lab.few_runs)
    return [
        no_slower(
            f"First {request} after a create, capacity 1e8",
            median(report[f"first_{request}_us"] for report in ours) / 1e6,
            median(report[f"first_{request}_us"] for report in peer) / 1e6,
            runs_note(lab.few_runs),
        )
        for request in ("add", "lookup")
    ]


def idle(lab: Lab) -> list[Figure]:
    servers = [lab.shared_ours, lab.shared_peer]
    lab.shared_ours.settle(lab.seconds(2))
    before = [server.cpu_seconds() for server in servers]
    seconds = timed(partial(time.sleep, lab.seconds(5)))
    cpu = [100 * (s.cpu_seconds() - was) / seconds for s, was in zip(servers, before, strict=True)]
    ours, peer = (first_requests(lab, server, 41e9) for server in servers)
    return [
        Figure("An idle server", "% of a core", cpu[0], most=1, note=f"the peer: {cpu[1]:.2f}%"),
        *(no_slower(f"First of the {phase} after idling", ours[phase], peer[phase], "1 run")
          for phase in ours),
    ]


def mixed(label: str, *flags: object) -> Row:
    return lambda lab: traffic(label, "--mix", "50%", *flags)(lab)[:1]


ROWS: dict[str, Row] = {
    "filter-1e3": own_filters("300 filters of 1e3, batches of 100", 1e3, 300, "--batch", 100),
    "filter-1e6": own_filters("4 filters of 1e6", 1e6, 4),
    "filter-1e8": own_filters("A filter of 1e8", 1e8, 1),
    "key-8": traffic("Keys of 8 bytes", key_bytes=8, most_keys=10e6),
    "key-100": traffic("Keys of 100 bytes", key_bytes=100),
    "key-4000": traffic("Keys of 4,000 bytes, batches of 100", "--batch", 100, key_bytes=4000),
    "batch-1": traffic("Batches of 1", "--batch", 1),
    "batch-10": traffic("Batches of 10", "--batch", 10),
    "batch-100k": traffic("Batches of 100,000", "--batch", 100_000),
    "grown": grown,
    "mix-batches": mixed("Alternating batches", "--connections", 2, "--pipeline", 16),
    "mix-singles": mixed("Alternating single keys, pipeline 64", *PIPELINED_SINGLES),
    "many-filters": own_filters("Pipelines over 100 filters of 1e5", 1e5, 100, *PIPELINED_SINGLES),
    "connections": traffic("1,000 connections, single keys", "--batch", 1, "--connections", 1000),
    "small-filters": small_filters,
    "after-create": after_create,
    "idle": idle,
    "slow-sync": slow_sync,
    "no-huge-pages": no_huge_pages,
}
