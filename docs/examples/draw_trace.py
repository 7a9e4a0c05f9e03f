"""Draws the first core of each kind in a trace: draw_trace.py TRACE.json PICTURE.svg."""

import json
import sys
from html import escape
from pathlib import Path

LEFT, WIDTH, ROW = 150, 720, 20
COLOURS = {"MTE2": "#4e79a7", "MTE1": "#76b7b2", "V": "#f28e2b", "M": "#e15759", "MTE3": "#59a14f", "FIX": "#59a14f"}

events = json.loads(Path(sys.argv[1]).read_text())["traceEvents"]
cores = {e["pid"]: e["args"]["name"] for e in events if e["name"] == "process_name"}
pipes = {(e["pid"], e["tid"]): e["args"]["name"] for e in events if e["name"] == "thread_name"}
spans = [e for e in events if e["ph"] == "X" and not e["name"].startswith("waits")]
end = max(e["ts"] + e["dur"] for e in spans)
tracks = [track for track, pipe in pipes.items() if cores[track[0]].endswith(" 0") and pipe in COLOURS]
tracks.sort(key=lambda track: (track[0], list(COLOURS).index(pipes[track])))

shapes = []
for row, track in enumerate(tracks):
    top = ROW * row + 8
    shapes.append(f'<text x="8" y="{top + 12}">{escape(cores[track[0]])}: {pipes[track]}</text>')
    own = [(WIDTH * e["ts"] / end, WIDTH * e["dur"] / end) for e in spans if (e["pid"], e["tid"]) == track]
    bars = [f"M{LEFT + start:.1f} {top}v15h{max(length - 0.3, 0.3):.1f}v-15z" for start, length in own]
    shapes.append(f'<path fill="{COLOURS[pipes[track]]}" d="{"".join(bars)}"/>')
bottom = ROW * len(tracks) + 24
shapes.append(f'<text x="{LEFT}" y="{bottom}">0</text>')
shapes.append(f'<text x="{LEFT + WIDTH}" y="{bottom}" text-anchor="end">{end:.0f} µs, estimated</text>')
size = f'width="{LEFT + WIDTH + 10}" height="{bottom + 8}"'
head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12">'
Path(sys.argv[2]).write_text("\n".join([head, f'<rect {size} fill="white"/>', *shapes, "</svg>\n"]), encoding="utf-8")
