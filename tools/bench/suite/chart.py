"""A bar chart of our speed over the peer's."""

from html import escape

from .figures import PEER, Figure

WIDTH, LABEL_WIDTH, BAR_WIDTH, ROW_HEIGHT, TOP = 720, 350, 320, 22, 34
# Each stands out from both white and near-black.
INK, BAR = "#768390", "#2f81f7"


def text(x: float, y: float, words: str, anchor: str = "start") -> str:
    return f'<text x="{x:.1f}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def svg(figures: list[Figure]) -> str:
    bars = [(f.label, f.ratio) for f in figures if f.versus == PEER and f.least and f.ratio]
    if not bars:
        raise ValueError("there are no saved results to chart")
    scale = BAR_WIDTH / max(1, *(ratio for _, ratio in bars))
    bottom = TOP + ROW_HEIGHT * len(bars)
    title = "Bloomgrid's speed over RedisBloom's"
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 24}"'
        f' viewBox="0 0 {WIDTH} {bottom + 24}" role="img" fill="{INK}"'
        ' font-family="system-ui, sans-serif" font-size="13">',
        f"<title>{title}</title>",
        f'<g font-weight="600">{text(LABEL_WIDTH, 18, title)}</g>',
    ]
    for row, (label, ratio) in enumerate(bars):
        y = TOP + ROW_HEIGHT * row
        parts += [
            text(LABEL_WIDTH - 10, y + 12, label, "end"),
            f'<rect x="{LABEL_WIDTH}" y="{y}" width="{ratio * scale:.1f}" height="15" rx="2"'
            f' fill="{BAR}"/>',
            text(LABEL_WIDTH + max(1, ratio) * scale + 6, y + 12, f"{ratio:.1f}x"),
        ]
    level = LABEL_WIDTH + scale
    parts += [
        f'<path d="M{level:.1f} {TOP - 5}V{bottom}" stroke="{INK}" stroke-dasharray="3 3"/>',
        text(level, bottom + 15, "1x", "middle"),
        "</svg>\n",
    ]
    return "\n".join(parts)
