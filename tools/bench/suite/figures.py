"""Results: what a row yields, and how it is saved and shown."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

PEER = "the peer"


@dataclass(frozen=True)
class Figure:
    """One line of a table. Its bounds are on ours / base, or on ours if there is no base."""

    label: str
    unit: str
    ours: float
    base: float | None = None
    least: float | None = None
    most: float | None = None
    versus: str = PEER  # what the base is
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.ours / self.base if self.base else None

    @property
    def is_met(self) -> bool:
        value = self.ours if self.ratio is None else self.ratio
        return (self.least is None or value >= self.least) and (
            self.most is None or value <= self.most
        )


def save(path: Path, figures: list[Figure]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps([asdict(figure) for figure in figures], indent=1) + "\n")


def load(path: Path) -> list[Figure]:
    return [Figure(**fields) for fields in json.loads(path.read_text())] if path.exists() else []


def number(value: float) -> str:
    for size, suffix in ((1e9, " G"), (1e6, " M"), (1e3, " k")):
        if value >= size * 0.9995:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}"


def quantity(value: float, unit: str) -> str:
    if unit != "s":
        return f"{number(value)} {unit}"
    for size, name in ((1, "s"), (1e-3, "ms")):
        if value >= size * 0.9995:
            return f"{value / size:.3g} {name}"
    return f"{value * 1e6:.3g} µs"


def cells(figure: Figure) -> list[str]:
    base = "" if figure.base is None else quantity(figure.base, figure.unit)
    if figure.versus != PEER:
        base += f" ({figure.versus})"
    target = ", ".join(
        f"{sign} {quantity(bound, figure.unit) if figure.base is None else f'{bound:g}x'}"
        for sign, bound in (("≥", figure.least), ("≤", figure.most))
        if bound is not None
    )
    ratio = "" if figure.ratio is None else f"{number(figure.ratio)}x"
    verdict = "" if not target else "met" if figure.is_met else "**missed**"
    ours = quantity(figure.ours, figure.unit)
    return [figure.label, ours, base, ratio, target, verdict, figure.note]


def markdown(figures: list[Figure]) -> str:
    header = ["Work", "Bloomgrid", "Peer", "Ratio", "Target", "", "Notes"]
    lines = [header, ["---"] * len(header), *map(cells, figures)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
