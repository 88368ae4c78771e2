"""Sides that take turns under the same load, on the same keys."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from .figures import PEER, Figure
from .lab import LOAD_CORE, Lab, Report, middle, runs_note
from .servers import Endpoint

# Connections, and requests in flight on each.
CONCURRENCIES = ((4, 1), (2, 16), (2, 64))


@dataclass(frozen=True)
class Side:
    server: Endpoint
    door: str = "resp"
    flags: Sequence[object] = ()
    cores: frozenset[int] = LOAD_CORE  # of the load
    note: str = ""


@dataclass
class Contest:
    lab: Lab
    flags: Sequence[object] = ()
    own_filters: bool = False  # each run makes its own, in place of using the prepared one
    key_bytes: int = 11
    most_keys: float = 30e6
    seconds: float | None = 0.7

    def shared_sides(self, door: str = "resp") -> list[Side]:
        ours = self.lab.empty_ours if self.own_filters else self.lab.shared_ours
        return [Side(ours, door), Side(self.lab.shared_peer)]

    def round(self, sides: Sequence[Side]) -> list[Report]:
        lab = self.lab
        first = lab.used_keys.get(self.key_bytes, 0)
        flags = [*self.flags, "--key-size", self.key_bytes]
        if self.seconds:
            flags += lab.time_limit(self.seconds)
        reports = []
        for side in sides:
            for other in sides:
                other.server.settle(lab.glance)
            words = [*flags, *side.flags]
            if self.own_filters:
                report = lab.bench(*side.server.flags(side.door), *words, cores=side.cores)
            else:
                words += ["--from", first, "--keys", lab.size(self.most_keys)]
                report = lab.on_filter(side.server, side.door, *words, cores=side.cores)
                added = sum(report[phase]["added"] for phase in report.keys() & {"adds", "mixed"})
                used = max(lab.used_keys.get(self.key_bytes, 0), first + added)
                lab.used_keys[self.key_bytes] = used
            reports.append(report)
        return reports

    def play(self, sides: Sequence[Side], runs: int) -> list[list[Report]]:
        """The reports of each side."""
        rounds = [self.round(sides) for _ in range(runs)]
        return [list(reports) for reports in zip(*rounds, strict=True)]

    def at_its_best(self, side: Side) -> Side:
        """With the concurrency that a short trial favours, weighing lookups and adds alike."""

        def score(candidate: Side) -> float:
            reports = replace(self, seconds=0.3).round([candidate])
            return middle(reports, "lookups") * middle(reports, "adds")

        candidates = [
            replace(side, flags=["--connections", n, "--pipeline", depth], note=f"{n} x {depth}")
            for n, depth in CONCURRENCIES
        ]
        return max(candidates, key=score)

    def rates(
        self,
        label: str,
        sides: Sequence[Side],
        runs: int,
        targets: tuple[float | None, float | None] = (1, 1),
        versus: str = PEER,
    ) -> list[Figure]:
        """Lookups, or the mix that replaces them, and adds: the first side over the second."""
        ours, base = self.play(sides, runs)
        settings = " against ".join(side.note for side in sides if side.note)
        note = "; ".join(filter(None, [settings, runs_note(runs)]))
        phases = ("mixed" if "mixed" in ours[0] else "lookups", "adds")
        return [
            Figure(
                f"{label}: {phase}", "keys/s", middle(ours, phase), middle(base, phase),
                least=target, versus=versus, note=note,
            )
            for phase, target in zip(phases, targets, strict=True)
        ]


def no_slower(label: str, ours: float, peer: float, note: str) -> Figure:
    return Figure(label, "s", ours, peer, most=1, note=note)
