"""Holds a history to promises 1 and 3 of docs/guarantees.md."""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

# Among 4,000 new keys at an error rate of 1e-5, more have a chance of under 1e-13.
MOST_FALSE_POSITIVES = 6


@dataclass
class Verdict:
    acknowledged_keys: int = 0  # distinct
    confirmed_keys: int = 0  # of those, the ones found by a lookup that had to find them
    contested_keys: int = 0  # acknowledged to two adds that overlapped
    violations: list = field(default_factory=list)


class Checker:
    def __init__(self, calls, changes, windows):
        self.windows = windows
        self.changes = defaultdict(list)
        for change in changes:
            if change.verb != "copy":
                self.changes[change.name].append(change)
            if change.to:
                self.changes[change.to].append(change)
        # By name, then batch.
        self.calls = defaultdict(lambda: defaultdict(list))
        self.adds = defaultdict(lambda: defaultdict(list))
        for call in calls:
            self.calls[call.name][call.batch].append(call)
            if call.stored:
                self.adds[call.name][call.batch].append(call)
        for change in sorted(changes, key=lambda it: it.start):
            if change.to and change.end < math.inf:
                self._follow(change)

    def _during(self, name, start, end):
        return [it for it in self.changes[name] if it.start < end and it.end > start]

    def _follow(self, move):
        """Adds hold under the new name too: those before a copy, and all before a renaming ends."""
        for batch, adds in self.adds[move.name].items():
            for add in adds:
                end = max(add.end, move.end)
                undisturbed = (add.end < move.start and self._kept(move.name, add.start, end)
                               if move.verb == "copy"
                               else self._during(move.name, add.start, end) == [move])
                if undisturbed:
                    self.adds[move.to][batch].append(
                        replace(add, name=move.to, start=move.end, end=end))

    def _kept(self, name, start, end):
        """Whether the filter must have forgotten nothing that was added between these times."""
        return end - start < self.windows.get(name, math.inf) and not any(
            it.verb != "create" for it in self._during(name, start, end))

    def _existed(self, name, start, end):
        return not any(it.verb in ("drop", "rename") and it.name == name
                       for it in self._during(name, start, end))

    def check(self):
        verdict = Verdict()
        acknowledged, confirmed = defaultdict(int), defaultdict(int)
        attempts = defaultdict(list)
        for name, batches in self.calls.items():
            for batch, calls in batches.items():
                adds = self.adds[name][batch]
                attempts[batch] += [call for call in calls if call.verb == "add"]
                for add, call in itertools.product(adds, calls):
                    acknowledged[batch] |= add.stored
                    confirmed[batch] |= self._check_later_call(add, call, verdict)
                for first, second in itertools.combinations(adds, 2):
                    self._check_one_winner(first, second, verdict)
        for adds in attempts.values():
            self._check_own_attempts(adds, verdict)
        verdict.acknowledged_keys = sum(keys.bit_count() for keys in acknowledged.values())
        verdict.confirmed_keys = sum(keys.bit_count() for keys in confirmed.values())
        return verdict

    def _check_later_call(self, add, call, verdict):
        """Returns the keys that the call had to find, and did."""
        if call.start <= add.end:
            return 0
        if call.missing and self._existed(add.name, add.start, call.end):
            verdict.violations.append(f"false negative: {add}; then {call}")
        if not self._kept(add.name, add.start, call.end):
            return 0
        if add.stored & (call.absent | call.new):
            verdict.violations.append(f"false negative: {add}; then {call}")
        return add.stored & call.maybe

    def _check_one_winner(self, first, second, verdict):
        if not self._kept(first.name, min(first.start, second.start), max(first.end, second.end)):
            return
        if first.start < second.end and second.start < first.end:
            verdict.contested_keys += (first.stored & second.stored).bit_count()
        if first.new & second.new:
            verdict.violations.append(f"two winners: {first}; and {second}")

    @staticmethod
    def _check_own_attempts(adds, verdict):
        for add in adds:
            alone = all(other is add or other.start > add.end for other in adds)
            if alone and add.seen.bit_count() > MOST_FALSE_POSITIVES:
                verdict.violations.append(f"seen by its own attempt: {add}")


def check(history):
    return Checker(list(history.calls), list(history.changes), history.windows).check()
