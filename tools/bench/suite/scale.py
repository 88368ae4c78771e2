"""How we do with more threads, more nodes and a larger filter."""

import http.client
from contextlib import closing
from statistics import median

from .contest import Contest, Side
from .figures import Figure, number
from .lab import ALL_CORES, ERROR_RATE, FILTER, LOAD_CORE, Lab, Report, Row, middle, run, runs_note
from .servers import Machine, Server

DEEP: list[object] = ["--connections", 2, "--pipeline", 16]


def with_cpu(
    lab: Lab, server: Server, door: str, phase: str, *flags: object,
    cores: frozenset[int] = LOAD_CORE,
) -> Report:
    """Runs one phase, and adds to its figures the server's CPU time for each key."""
    server.settle(lab.glance)
    before = server.cpu_seconds()
    report = lab.on_filter(server, door, "--only", phase, *flags, cores=cores)
    report[phase]["cpu_per_key"] = (server.cpu_seconds() - before) / report[phase]["keys"]
    return report


def threads(lab: Lab) -> list[Figure]:
    """The classic layout is the most work for the server, and no more for the load."""
    machine = Machine(ALL_CORES)
    flags = ["--keys", lab.size(20e6), "--batch", 10_000, "--connections", 4, "--pipeline", 4]
    with lab.ours("--threads", 2, machine=machine) as two, \
            lab.ours("--threads", 1, machine=machine) as one:
        for server in (two, one):
            sizes = ["--capacity", lab.size(1e9), "--error-rate", ERROR_RATE, "--layout", "classic"]
            run(lab.program, "create", FILTER, *sizes, *server.flags("sdk"))
            lab.on_filter(server, "sdk", "--only", "adds", *flags)
        rounds = [
            [with_cpu(lab, s, "sdk", "lookups", *flags, cores=ALL_CORES) for s in (two, one)]
            for _ in range(lab.few_runs)
        ]
    sides = list(zip(*rounds, strict=True))
    rates = [middle(reports, "lookups") for reports in sides]
    per_cpu = [1 / middle(reports, "lookups", "cpu_per_key") for reports in sides]
    note = f"classic, SDK, batches of 10,000; the load shares the {len(ALL_CORES)} cores; "
    return [
        Figure("Two threads: lookups", "keys/s", rates[0], rates[1], least=1.6,
               versus="one thread", note=note + runs_note(lab.few_runs)),
        Figure("Two threads: lookups for the server's CPU", "keys/CPU-s", per_cpu[0], per_cpu[1],
               versus="one thread", note=f"they used {rates[0] / per_cpu[0]:.2f} cores"),
    ]


def node_calls(server: Server) -> float:
    with closing(http.client.HTTPConnection("127.0.0.1", server.ports["http"])) as connection:
        connection.request("GET", "/metrics")
        lines = connection.getresponse().read().decode().splitlines()
    counts = [line for line in lines if line.startswith("bloomgrid_node_batch_seconds_count")]
    return sum(float(line.split()[-1]) for line in counts)


def nodes(lab: Lab) -> list[Figure]:
    keys = lab.size(3e6)
    figures = []
    alone: dict[str, float] = {}
    for count in (1, 2) if lab.toy else (1, 2, 4, 8, 16):
        with lab.ours("--nodes", count) as server:
            lab.prepare(server)
            for phase in ("adds", "lookups"):
                before = node_calls(server)
                reports = [
                    with_cpu(lab, server, "sdk", phase, *DEEP, "--from", i * keys, "--keys", keys)
                    for i in range(lab.few_runs)
                ]
                batches = sum(report[phase]["keys"] / report["batch"] for report in reports)
                calls = (node_calls(server) - before) / batches
                cost = 1e9 * median(report[phase]["cpu_per_key"] for report in reports)
                note = (f"{calls:.2f} node calls a batch of 1,000; "
                        f"{number(middle(reports, phase))} keys/s; {runs_note(lab.few_runs)}")
                figures.append(Figure(f"--nodes {count}: {phase}", "CPU ns/key", cost,
                                      alone.setdefault(phase, cost), versus="1 node", note=note))
    return sorted(figures, key=lambda figure: figure.label.endswith("adds"))


def huge_filter(lab: Lab) -> list[Figure]:
    with lab.ours() as server:
        lab.prepare(server, 7e9)
        sides = [Side(server, "sdk"), Side(lab.shared_ours, "sdk")]
        figures = Contest(lab, DEEP).rates(
            "A filter of 7e9", sides, lab.few_runs, (None, None), "ours, 1e9"
        )
        return [*figures, Figure("A filter of 7e9: resident", "bytes", server.resident_bytes())]


ROWS: dict[str, Row] = {"threads": threads, "nodes": nodes, "filter-7e9": huge_filter}
