"""The main table's short rows: the kernel, each door, a cluster, and the cost of TLS."""

import os
from functools import partial
from statistics import median

from .contest import Contest, Side, no_slower
from .figures import Figure
from .lab import ALL_CORES, REPOSITORY, SERVER_CORE, Lab, Row, middle, run, runs_note
from .servers import Endpoint


def kernel(layout: str, target: float, lab: Lab) -> list[Figure]:
    flags = ["--kernel", "--layout", layout, "--capacity", lab.size(1e9), "--keys", lab.size(20e6)]
    reports = [lab.bench(*flags, cores=SERVER_CORE) for _ in range(lab.runs)]
    limit = median(report["random_lines_per_second"] for report in reports)
    return [
        Figure(
            f"Kernel, {layout} layout: {phase}", "keys/s", middle(reports, phase), limit,
            least=least, versus="random lines", note=runs_note(lab.runs),
        )
        for phase, least in (("lookups", target), ("adds", None))
    ]


def batches(door: str, targets: tuple[float, float], lab: Lab) -> list[Figure]:
    contest = Contest(lab)
    sides = [contest.at_its_best(side) for side in contest.shared_sides(door)]
    return contest.rates(f"{door.upper()}, batches of 1,000", sides, lab.runs, targets)


def single_keys(pipeline: int, target: float, lab: Lab) -> list[Figure]:
    contest = Contest(lab, ["--batch", 1, "--connections", 50, "--pipeline", pipeline])
    label = f"RESP, single keys, {f'pipeline {pipeline}' if pipeline > 1 else 'no pipeline'}"
    return contest.rates(label, contest.shared_sides(), lab.runs, (target, target))


def latency(lab: Lab) -> list[Figure]:
    contest = Contest(lab, ["--batch", 1, "--connections", 1])
    ours, peer = contest.play(contest.shared_sides(), lab.runs)
    return [
        no_slower(
            f"RESP, one connection: {phase}' {quantile}",
            middle(ours, phase, f"{quantile}_us") / 1e6,
            middle(peer, phase, f"{quantile}_us") / 1e6,
            runs_note(lab.runs),
        )
        for phase in ("lookups", "adds")
        for quantile in ("p50", "p99")
    ]


def cluster(lab: Lab) -> list[Figure]:
    peer = Side(lab.shared_peer)
    with lab.folder() as folder:

        def local(*words: object) -> str:
            return run(
                REPOSITORY / "cluster/deploy/local", *words, "--dir", folder / "cluster",
                cores=ALL_CORES, env={**os.environ, "BLOOMGRID_BINARY": str(lab.program)},
            )

        try:
            local("up", "--nodes", 3, "--replicas", 3, "--port", 0)
            router = Endpoint({"sdk": int(local("servers").split(",")[0].split(":")[1])}, "sdk")
            lab.prepare(router)
            contest = Contest(lab)
            sides = [contest.at_its_best(s) for s in (Side(router, "sdk", cores=ALL_CORES), peer)]
            return contest.rates("Router + 3 nodes, 3 replicas, SDK", sides, lab.runs, (3, 2))
        finally:
            local("kill", "all")


def few_in_flight(lab: Lab) -> list[Figure]:
    contest = Contest(lab, ["--connections", 4, "--pipeline", 1])
    sides = [Side(lab.shared_ours, "sdk", note="4 x 1"), Side(lab.shared_peer)]
    return contest.rates("SDK, only 4 batches in flight", sides, lab.runs, (None, None))


def tls(lab: Lab) -> list[Figure]:
    contest = Contest(lab, ["--connections", 2, "--pipeline", 64])
    with lab.folder() as secrets:
        run(REPOSITORY / "cluster/deploy/secrets", secrets, "127.0.0.1")
        pem = secrets / "127.0.0.1.pem"
        with lab.ours("--tls-cert", pem, "--tls-key", pem) as server:
            server.client_flags = ["--tls-ca", secrets / "ca.crt"]
            lab.prepare(server)
            return [
                figure
                for door in ("sdk", "resp", "http")
                for figure in contest.rates(
                    f"{door.upper()} over TLS",
                    [Side(server, door, note="2 x 64"), Side(lab.shared_ours, door)],
                    lab.runs, (None, None), "ours, plaintext",
                )
            ]


ROWS: dict[str, Row] = {
    "kernel-fast": partial(kernel, "fast", 0.85),
    "kernel-balanced": partial(kernel, "balanced", 0.4),
    "sdk": partial(batches, "sdk", (10, 8)),
    "sdk-shallow": few_in_flight,
    "resp": partial(batches, "resp", (6, 4)),
    "resp-pipelined": partial(single_keys, 64, 5),
    "resp-single": partial(single_keys, 1, 1),
    "resp-latency": latency,
    "http": partial(batches, "http", (3, 3)),
    "cluster": cluster,
    "tls": tls,
}
