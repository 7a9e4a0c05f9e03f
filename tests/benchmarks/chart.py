"""A bar chart of speeds, as shares of a plain copy's, in SVG."""

from __future__ import annotations

from html import escape

LEFT, COPY_WIDTH, ROW = 120, 400, 22
OURS, THEIRS, INK = "#1f6feb", "#9aa4af", "#24292f"


def draw(groups: dict[str, dict[str, float]]) -> str:
    """`groups` has each contender's share, under a title."""
    marks = []
    y = 0
    for title, shares in groups.items():
        y += ROW + 6
        marks.append(f'<text x="10" y="{y}" font-weight="bold">{escape(title)}</text>')
        for name, share in shares.items():
            y += ROW
            width, colour = round(share * COPY_WIDTH), OURS if name == "opforge" else THEIRS
            marks.append(f'<text x="{LEFT - 8}" y="{y}" text-anchor="end">{escape(name)}</text>')
            marks.append(f'<rect x="{LEFT}" y="{y - 13}" width="{width}" height="16" fill="{colour}"/>')
            marks.append(f'<text x="{LEFT + width + 6}" y="{y}">{share:.0%}</text>')
    copy = LEFT + COPY_WIDTH
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{copy + 60}" height="{y + 16}" '
            f'font-family="sans-serif" font-size="13" fill="{INK}">',
            '<rect width="100%" height="100%" fill="white"/>',
            *marks,
            f'<path d="M{copy} 34V{y + 6}" stroke="{INK}" stroke-dasharray="4"/>',
            f'<text x="{copy}" y="28" text-anchor="middle">a plain copy</text>',
            "</svg>\n",
        ]
    )
