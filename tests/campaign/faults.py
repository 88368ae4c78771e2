"""The faults, each a context that injects it and then mends what it broke, and their schedule.

They stay within docs/guarantees.md's "Faults covered". Each draws all its choices before it yields
its description, so a seed gives the same faults however the cluster behaves.
"""

import contextlib
import os
import shutil
import signal
import subprocess
import time

from lab import CLIENTS, DISK_BYTES, RPC_PORT, SYNCS_FAIL, SYNCS_HANG, SYNCS_WORK, eventually, run

FAULTS = {}


def fault(weight):
    def register(function):
        FAULTS[function.__name__] = (contextlib.contextmanager(function), weight)

    return register


def some_hosts(lab, chance):
    """Mostly one node, and now and then every one."""
    pool, count = chance.choices(
        [(lab.nodes, 1), (lab.routers, 1), (lab.etcd, 1), (lab.hosts, 3), (lab.nodes, 5)],
        [8, 4, 2, 2, 1])[0]
    return chance.sample(pool, count)


def between(senders, receivers):
    sets = [", ".join(getattr(it, "address", it) for it in side) for side in (senders, receivers)]
    return "ip saddr {{ {} }} ip daddr {{ {} }}".format(*sets)


def dropping(lab, description, *rules):
    lab.add_rules(rules)
    yield description
    lab.remove_rules(rules)


def cut(lab, side, others):
    return dropping(lab, f"{side} from {others}", between(side, others), between(others, side))


def killing(hosts):
    for host in hosts:
        host.kill()
    yield hosts
    for host in hosts:
        host.start()


def pausing(hosts):
    for host in hosts:
        host.signal(signal.SIGSTOP)
    yield hosts
    for host in hosts:
        host.signal(signal.SIGCONT)


def with_syncs(node, mode):
    node.set_syncs(mode)
    yield node
    node.set_syncs(SYNCS_WORK)


def resize(node, size):
    # The mount's own options name a user that a user namespace does not know.
    run("mount", "--options-mode=ignore", "-o", f"remount,size={size}", node.disk,
        stderr=subprocess.DEVNULL)


@fault(5)
def kill(lab, chance):
    yield from killing(some_hosts(lab, chance))


@fault(4)
def pause(lab, chance):
    yield from pausing(some_hosts(lab, chance))


@fault(1)
def restart(lab, chance):
    host = chance.choice(lab.nodes + lab.routers)
    host.signal(signal.SIGTERM)
    yield host


@fault(3)
def partition(lab, chance):
    side = some_hosts(lab, chance)
    rest = [it for it in lab.hosts if it not in side]
    others = chance.sample(rest, chance.choice([1, 3, len(rest)]))
    yield from cut(lab, side, others + chance.choice([[], [], [CLIENTS]]))


@fault(2)
def split_brain(lab, chance):
    """A router and nodes that it can reach go on with an old map. Clients reach both sides."""
    side = [chance.choice(lab.routers), *chance.sample(lab.nodes, chance.choice([1, 1, 2])),
            *chance.sample(lab.etcd, chance.choice([0, 1]))]
    yield from cut(lab, side, [it for it in lab.hosts if it not in side])


@fault(3)
def one_way_partition(lab, chance):
    """Of every packet, or only of connections that are made in that direction."""
    side = some_hosts(lab, chance)
    sides = [side, chance.sample([it for it in lab.hosts if it not in side], 4)]
    chance.shuffle(sides)
    calls = chance.choice(["", f" tcp dport {{ {RPC_PORT}, 2379 }}"])
    yield from dropping(lab, f"{sides[0]} to {sides[1]}{calls}", between(*sides) + calls)


@fault(2)
def packet_loss(lab, chance):
    side, percent = some_hosts(lab, chance), chance.choice([3, 10, 30])
    everyone = [*lab.hosts, CLIENTS]
    yield from dropping(lab, f"{percent}% at {side}", *(
        f"{between(*way)} numgen random mod 100 < {percent}"
        for way in ((side, everyone), (everyone, side))))


@fault(2)
def quorum_loss(lab, chance):
    members = chance.sample(lab.etcd, 2)
    rule = between(members, lab.etcd)
    yield from chance.choice([killing(members), pausing(members), dropping(lab, members, rule)])


@fault(2)
def full_disk(lab, chance):
    node = chance.choice(lab.nodes)
    for slack in (1 << bits for bits in range(12, 32)):  # it cannot shrink below what is written
        with contextlib.suppress(subprocess.CalledProcessError):
            resize(node, shutil.disk_usage(node.disk).used + slack)
            break
    yield node
    resize(node, DISK_BYTES)


@fault(2)
def hung_sync(lab, chance):
    yield from with_syncs(chance.choice(lab.nodes), SYNCS_HANG)


@fault(1)
def failed_sync(lab, chance):
    yield from with_syncs(chance.choice(lab.nodes), SYNCS_FAIL)


@fault(2)
def clock_step(lab, chance):
    host = chance.choice(lab.nodes + lab.routers)
    seconds = chance.choice([-1, 1]) * chance.choice([0.3, 7, 3600, 400 * 86400])
    seconds *= chance.uniform(0.5, 1)  # two clocks that agree are believed
    host.step_clock(seconds)
    yield f"{host} by {seconds:.1f} s"
    host.step_clock(0)


def damaging(lab, chance, damage):
    """Under a running node, or a dead one. Either way it restarts before anything else fails."""
    node, running, file_draw = chance.choice(lab.nodes), chance.random() < 0.5, chance.random()
    if not running:
        node.kill()
    files = [os.path.join(folder, name) for folder, _, names in os.walk(node.data)
             for name in names if "damaged-" not in folder and not name.startswith(("LO", "OPT"))]
    victim = sorted(files)[int(file_draw * len(files))]
    with contextlib.suppress(FileNotFoundError):  # a running node has just deleted it
        damage(node, victim)
    if running:
        time.sleep(2)
        node.kill()
    node.start()
    yield f"{os.path.relpath(victim, lab.folder)}, {'running' if running else 'dead'}"


@fault(2)
def flipped_bytes(lab, chance):
    places = [chance.random() ** 3 for _ in range(3)]  # a log file's end is unwritten

    def flip(_, path):
        with open(path, "r+b") as file:
            for at in {int(place * os.path.getsize(path)) for place in places}:
                old = os.pread(file.fileno(), 1, at) or b"\0"
                os.pwrite(file.fileno(), bytes([old[0] ^ 0x10]), at)

    yield from damaging(lab, chance, flip)


@fault(2)
def deleted_file(lab, chance):
    yield from damaging(lab, chance, lambda _, path: os.remove(path))


@fault(2)
def wiped_node(lab, chance):
    node = chance.choice(lab.nodes)
    node.kill()
    shutil.rmtree(node.data)
    yield node
    node.start()


# Covered for one copy of a slot at a time, so a round has at most one, first, on a healthy cluster.
DESTRUCTIVE = {"flipped_bytes", "deleted_file", "wiped_node"}


def draw_round(chance, most, kinds):
    """Up to `most` faults that overlap, as (kind, start, end) in seconds."""
    drawn = chance.choices(kinds, [FAULTS[kind][1] for kind in kinds], k=chance.randint(1, most))
    drawn = [kind for kind in drawn if kind in DESTRUCTIVE][:1] + [
        kind for kind in drawn if kind not in DESTRUCTIVE]
    faults = []
    for kind in drawn:
        start = chance.uniform(0, 4) if faults else 0
        brief = chance.random() < 0.3
        faults.append((kind, start, start + chance.uniform(*((0.1, 2.5) if brief else (4, 13)))))
    return faults


def play_round(lab, history, chance, faults):
    """Returns False, having done nothing, if it needs a healthy cluster and none comes."""
    if faults[0][0] in DESTRUCTIVE and not eventually(lab.healthy):
        return False
    steps = []
    for kind, start, end in faults:
        context = FAULTS[kind][0](lab, chance)
        steps += [(start, kind, context, True), (end, kind, context, False)]
    clock = 0
    for moment, kind, context, begins in sorted(steps, key=lambda step: step[0]):
        time.sleep(moment - clock)
        clock = moment
        if begins:
            history.note(f"FAULT {kind}: {context.__enter__()}")
        else:
            context.__exit__(None, None, None)
            history.note(f"MENDED {kind}")
    return True
