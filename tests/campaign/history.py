"""What clients asked and were told, with times from one monotonic clock."""

import collections
import functools
import math
import re
import time
from dataclasses import dataclass

FAILED, ABSENT, MAYBE, NEW, SEEN, STORED = "012345"


@functools.lru_cache(256)  # most replies are alike, so their calls share the sets
def key_sets(answers):
    """Call's sets of a batch's keys, each as the bits of an integer."""
    def told(*kinds):
        marks = "".join("1" if digit in kinds else "0" for digit in "012345")
        return int(answers.translate(str.maketrans("012345", marks)), 2)

    return {"stored": told(NEW, SEEN, STORED), "new": told(NEW), "seen": told(SEEN),
            "absent": told(ABSENT), "maybe": told(MAYBE)}


@dataclass(frozen=True, slots=True)
class Call:
    """An add or a lookup of one batch."""

    verb: str
    name: str
    batch: int
    start: float
    end: float
    door: str = ""
    stored: int = 0  # acknowledged by an add
    new: int = 0
    seen: int = 0
    absent: int = 0
    maybe: int = 0
    missing: bool = False  # it was told that there is no such filter

    def __str__(self):
        sets = {it: getattr(self, it).bit_count()
                for it in ("stored", "new", "seen", "absent", "maybe")}
        told = ", ".join(f"{count} {it}" for it, count in sets.items() if count)
        return (f"{self.verb} of batch {self.batch} in {self.name} by {self.door}, "
                f"{self.start:.3f} to {self.end:.3f} s: "
                f"{'no such filter' if self.missing else told}")


@dataclass(frozen=True, slots=True)
class Change:
    """A create, clear, drop, rename or copy. One that failed may yet happen, so it never ends."""

    verb: str
    name: str
    start: float
    end: float = math.inf
    to: str = ""


class History:
    """Thread-safe."""

    def __init__(self, log):
        self.calls, self.changes = [], []
        self.windows = {}  # seconds, by filter
        self.errors = collections.Counter()
        self._began = time.monotonic()
        self._log = log

    def now(self):
        return time.monotonic() - self._began

    def note(self, text):
        print(f"{time.strftime('%T', time.gmtime())} {self.now():8.3f} {text}", file=self._log,
              flush=True)

    def ask(self, door, verb, name, batch, copy=None):
        """`copy` is the name and the starting time of a copy of the filter, to ask in its place."""
        asked, start = copy or (name, self.now())
        answers, error = door.ask(verb, asked, batch)
        call = Call(verb, name, batch, start, self.now(), door.name + (" (a copy)" if copy else ""),
                    **key_sets(answers),
                    missing="there is no filter" in error or error == "-ERR not found")
        self.calls.append(call)
        if error:
            self.errors[re.sub(r'"[^"]*"|[0-9][0-9a-f.:]*', "_", error)] += 1
        return call, error

    def change(self, action, verb, name, to=""):
        """Runs `action`, which returns its error. Returns whether there was none."""
        start = self.now()
        error = action()
        self.changes.append(Change(verb, name, start, math.inf if error else self.now(), to))
        self.note(f"{verb} {name} {to}, from {start:.3f}: {error or 'done'}")
        return not error
