"""The main table's long rows: loading a file, and the life of a full filter."""

import signal
import subprocess
from functools import partial
from pathlib import Path

from .contest import Contest, Side, no_slower
from .figures import Figure, number, quantity
from .lab import ERROR_RATE, FILTER, Lab, Row, middle, run
from .resp import Refused, encode
from .servers import Server, timed, wait_until

BATCH = 1000
LINE_BYTES = 12


def write_commands(lines: Path, count: int, commands: Path) -> None:
    """BF.MADD commands for the first `count` lines, a multiple of BATCH."""
    key_head = b"$%d\r\n" % (LINE_BYTES - 1)
    head = b"*%d\r\n" % (BATCH + 2) + encode(["BF.MADD", FILTER]).removeprefix(b"*2\r\n")
    with lines.open("rb") as source, commands.open("wb") as sink:
        for _ in range(count // BATCH):
            keys = source.read(BATCH * LINE_BYTES)[:-1].replace(b"\n", b"\r\n" + key_head)
            sink.write(head + key_head + keys + b"\r\n")


def lines(lab: Lab) -> list[Figure]:
    count, prefix = lab.size(100e6), lab.size(20e6)
    with lab.folder() as folder:
        keys, commands = folder / "keys", folder / "commands"
        with keys.open("wb") as sink:
            run(lab.program, "bench", "keys", "--count", count, stdout=sink)
        write_commands(keys, prefix, commands)
        run("sync", keys, commands)  # or the servers' syncs would wait behind these files
        with lab.peer() as peer, commands.open("rb") as source:
            lab.prepare(peer)
            pipe = ["redis-cli", "-h", "127.0.0.1", "-p", peer.ports["resp"], "--pipe"]
            base = prefix / timed(lambda: run(*pipe, stdin=source))
        figures = []
        for command in ("add", "dedupe"):
            with lab.ours() as ours:
                lab.prepare(ours)
                words = [lab.program, command, FILTER, "--file", keys, *ours.flags("sdk")]
                rate = count / timed(partial(run, *words, stdout=subprocess.DEVNULL))
            label = f"{command} --file, {number(count)} lines"
            note = f"1 run; redis-cli --pipe on the first {number(prefix)}"
            figures.append(Figure(label, "keys/s", rate, base, least=5, note=note))
        return figures


def filter_bytes(server: Server) -> int:
    match server.call("BF.INFO", FILTER, "SIZE"):
        case [int(size)]:
            return size
        case other:
            raise RuntimeError(f"BF.INFO answered {other!r}")


def take_snapshot(peer: Server) -> str:
    """Leaves an uncompressed snapshot and an empty log. Returns what a restart will read."""

    def is_done() -> bool:
        state = str(peer.call("INFO", "persistence"))
        return "aof_rewrite_in_progress:0" in state and "aof_rewrite_scheduled:0" in state

    try:
        peer.call("CONFIG", "SET", "rdbcompression", "no")
        peer.call("BGREWRITEAOF")
    except Refused:
        return "own files, since it refused a snapshot"
    if not wait_until(is_done):
        raise TimeoutError("the peer did not finish its snapshot")
    return "uncompressed snapshot"


def first_requests(lab: Lab, server: Server, first: float) -> dict[str, float]:
    """Seconds for one lookup of a key that prepare() added, and then for one add."""
    one = ["--connections", 1, "--batch", 1, "--keys", 1]
    return {
        phase: lab.on_filter(server, "resp", *one, "--only", phase, "--from", int(key))[phase][
            "first_us"] / 1e6
        for phase, key in (("lookups", 40e9), ("adds", first))
    }


def p99_beside_checkpoint(lab: Lab, ours: Server, keys: int) -> Figure:
    rate = 2_000_000
    flags = ["--only", "lookups", "--keys", keys, "--rate", rate, *lab.time_limit(1.5)]

    def p99() -> float:
        return middle([lab.on_filter(ours, "sdk", *flags)], "lookups", "p99_us") / 1e6

    ours.settle(lab.seconds(1))
    quiet = p99()
    lab.touch(ours, keys // 5000, first=42e9)  # so that every page has to be written
    ours.call("BF.RESERVE", "small", ERROR_RATE, 1000)
    ours.call("DEL", "small")
    began = ours.is_checkpointing(lab.seconds(60))
    busy = p99()
    covered = began and ours.is_checkpointing(lab.glance)
    note = f"{number(rate)} keys/s; the checkpoint {'ran' if covered else 'did NOT run'} throughout"
    label = "Lookups' p99 during a checkpoint"
    return Figure(label, "s", busy, quiet, most=3, versus="ours, quiet", note=note)


def fill(lab: Lab, ours: Server, keys: int, peer_rate: float) -> list[Figure]:
    tenth = keys // 10
    flags = ["--only", "adds", "--keys", tenth, "--connections", 2, "--pipeline", 64]
    before = ours.written_bytes()
    seconds = [
        timed(partial(lab.on_filter, ours, "sdk", *flags, "--from", first))
        for first in range(0, keys, tenth)
    ]
    tenths = "each tenth: " + ", ".join(number(tenth / taken) for taken in seconds)
    label = f"All {number(keys)} keys"
    return [
        Figure(f"{label}, checkpoints included", "keys/s", keys / sum(seconds), peer_rate, least=5,
               note=f"1 run of {quantity(sum(seconds), 's')}; SDK, 2 x 64"),
        Figure(f"{label}: the second half", "keys/s", keys / 2 / sum(seconds[5:]),
               keys / 2 / sum(seconds[:5]), least=0.9, versus="the first half", note=tenths),
        Figure(f"{label}: written to disk", "bytes/key", (ours.written_bytes() - before) / keys,
               most=40),
    ]


def full(lab: Lab) -> list[Figure]:
    with lab.peer() as peer:
        lab.prepare(peer, 2**30)  # the most that RedisBloom reserves
        side = Contest(lab).at_its_best(Side(peer))
        adds = Contest(lab, ["--only", "adds"], seconds=8).round([side])
        peer_bytes, peer_info = filter_bytes(peer), timed(lambda: peer.call("BF.INFO", FILTER))
        source = take_snapshot(peer)
        peer_restart = peer.restart_seconds(signal.SIGTERM)
        peer_first = first_requests(lab, peer, 41e9)

    keys = lab.size(1.4e9)
    with lab.ours() as ours:
        ours.call("BF.RESERVE", FILTER, ERROR_RATE, keys)
        lab.touch(ours, 1)
        figures = fill(lab, ours, keys, middle(adds, "adds"))
        after_kill = ours.restart_seconds(signal.SIGKILL)
        figures.append(p99_beside_checkpoint(lab, ours, keys))
        after_stop = ours.restart_seconds(signal.SIGTERM)
        first = first_requests(lab, ours, 41e9)
        scaled = peer_restart * filter_bytes(ours) / peer_bytes
        note = f"the peer's {source}: {peer_restart:.2f} s for {number(peer_bytes)}B, scaled"
        info = timed(lambda: run(lab.program, "info", FILTER, *ours.flags("sdk")))
        return [
            *figures,
            Figure("Restart after a clean stop", "s", after_stop, scaled, most=1.5, note=note),
            Figure("Restart after kill -9", "s", after_kill, most=10, note="at the load's end"),
            *(no_slower(f"First of the {phase} after a restart", first[phase], peer_first[phase],
                        "1 run") for phase in first),
            no_slower("BF.INFO on the full filter", timed(lambda: ours.call("BF.INFO", FILTER)),
                      peer_info, "1 run"),
            Figure("info on the full filter", "s", info, note="reads every bit"),
        ]


ROWS: dict[str, Row] = {"lines": lines, "full": full}
