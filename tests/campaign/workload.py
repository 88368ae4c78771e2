"""Clients that add and look up keys on every door, and record what they are told."""

import collections
import itertools
import random
import threading
import traceback

from doors import every_door

ERROR_RATE = 1e-5
WINDOW_SECONDS = 30
# Name: (share of the traffic, how it is made). Each but the windowed one outgrows its capacity.
LASTING = {
    "wide": (3, ["--capacity=2M", "--partitions=256"]),
    "growing": (2, ["--capacity=20k", "--partitions=16"]),
    "narrow": (2, ["--capacity=200k", "--partitions=1"]),
    "windowed": (2, ["--capacity=400k", "--partitions=8", f"--window={WINDOW_SECONDS}s"]),
}


class Workload:
    def __init__(self, lab, history, seed, pause, lasting=LASTING):
        """Each client rests for about `pause` seconds between calls."""
        self.lab, self.history, self.pause = lab, history, pause
        self.lasting = lasting
        self.changing = []  # names that chores.py clears, renames and drops
        self.batches = collections.defaultdict(list)  # by name, all that an add was tried of
        self.failures = []  # of the campaign's own threads
        self.stopping = threading.Event()
        self._unread = collections.deque(maxlen=200)
        self._numbers = itertools.count(1)
        self._seeds = random.Random(seed)
        self._threads = []

    def start(self):
        for name, (_, flags) in self.lasting.items():
            error = self.lab.cli("create", name, f"--error-rate={ERROR_RATE}", *flags)
            assert not error, error
        self.history.windows["windowed"] = WINDOW_SECONDS
        for step in self._add, self._look_up:
            for door in every_door(self.lab, self.lasting):
                self.repeat(lambda chance, step=step, door=door: step(chance, door), self.pause)

    def repeat(self, step, pause):
        """Calls `step(chance)` on a thread of its own until the workload stops."""
        chance = random.Random(self._seeds.random())

        def loop():
            try:
                while not self.stopping.wait(chance.uniform(0, 2 * pause)):
                    step(chance)
            except Exception:
                self.failures.append(traceback.format_exc())

        self._threads.append(threading.Thread(target=loop, daemon=True))
        self._threads[-1].start()

    def stop(self):
        self.stopping.set()
        for thread in self._threads:
            thread.join()

    def pick_name(self, chance):
        shares = {name: share for name, (share, _) in self.lasting.items()}
        shares |= dict.fromkeys(self.changing, 1)
        return chance.choices(list(shares), list(shares.values()))[0]

    def pick_batch(self, chance, name):
        """Mostly a recent one, since a window forgets the rest and failovers endanger those."""
        tried = self.batches[name]
        return tried[-1 - int(chance.random() ** 4 * len(tried))] if tried else 0

    def _add(self, chance, door):
        name, draw = self.pick_name(chance), chance.random()
        if draw < 0.15 and self.batches[name]:
            batch = self.batches[name][-1]  # a race, if that add is still under way
        elif draw < 0.2:
            batch = self.pick_batch(chance, name)
        else:
            batch = next(self._numbers)
            self.batches[name].append(batch)
        if self.history.ask(door, "add", name, batch)[0].stored:
            self._unread.append((name, batch))

    def _look_up(self, chance, door):
        try:
            name, batch = self._unread.pop()
        except IndexError:
            name = self.pick_name(chance)
            batch = self.pick_batch(chance, name)
        self.history.ask(door, "check", name, batch)
