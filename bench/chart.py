#!/usr/bin/env python3
"""Draws the README's chart from the tables that bench/run.py prints.

usage: bench/chart.py < TABLES.md > docs/speed.svg
"""

import re
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from html import escape

from readers.jobs import LONG_FRAMES

WIDTH, BAR_LEFT, BAR_WIDTH, ROW_HEIGHT = 760, 294, 410, 24
OURS, THEIRS, INK = "#2f7d32", "#9aa3ad", "#1f2328"


@dataclass(frozen=True)
class Bar:
    label: str
    fps: float


def rows_in(lines: Iterable[str]) -> list[list[str]]:
    return [[cell.strip() for cell in line.strip("|\n").split("|")] for line in lines]


def number_in(cell: str) -> float:
    return float(re.findall(r"\d[\d,]*\.?\d*", cell)[0].replace(",", ""))


def whole_processes(rows: list[list[str]]) -> list[Bar]:
    return [
        Bar(label, LONG_FRAMES / number_in(cell))
        for row in rows
        if row[0] == f"decode {LONG_FRAMES:,} frames"
        for label, cell in (("cuvio decode", row[1]), ("ffmpeg -hwaccel cuda", row[2]))
    ]


def python_readers(rows: list[list[str]]) -> list[Bar]:
    def label(library: str, way: str) -> str:
        threads = "" if way.startswith("plain") else f", in chunks on {way.split(',')[0]}"
        return library.split()[0] + threads

    return [Bar(label(row[1], row[2]), number_in(row[3])) for row in rows if row[0] == "every"]


def text(x: float, y: int, words: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y}" {style}>{escape(words)}</text>'


def document(height: int, shapes: list[str]) -> str:
    frame = f'width="{WIDTH}" height="{height}"'
    font = f'font-family="sans-serif" font-size="12" fill="{INK}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {frame} {font}>'
    return "\n".join([opening, f'<rect {frame} rx="6" fill="white"/>', *shapes, "</svg>"])


def draw(title: str, groups: dict[str, list[Bar]]) -> str:
    fastest = max(bar.fps for bars in groups.values() for bar in bars)
    y = 28
    shapes = [text(16, y, title, 'font-size="15" font-weight="bold"')]
    for heading, bars in groups.items():
        y += ROW_HEIGHT + 8
        shapes.append(text(16, y, heading, 'font-weight="bold"'))
        for bar in sorted(bars, key=lambda bar: -bar.fps):
            y += ROW_HEIGHT
            length = BAR_WIDTH * bar.fps / fastest
            color = OURS if bar.label.startswith("cuvio") else THEIRS
            shapes += [
                text(BAR_LEFT - 8, y, bar.label, 'text-anchor="end"'),
                f'<rect x="{BAR_LEFT}" y="{y - 13}" width="{length:.0f}" height="17" fill="{color}"/>',
                text(BAR_LEFT + 6 + length, y, f"{bar.fps:,.0f}"),
            ]
    return document(y + 18, shapes)


def main() -> int:
    rows = rows_in(sys.stdin)
    groups = {
        "Whole processes, from start to exit": whole_processes(rows),
        "From Python, to RGB tensors on the GPU": python_readers(rows),
    }
    if not all(groups.values()):
        print("the input lacks the tables of the parts 'process' and 'python'", file=sys.stderr)
        return 1
    print(draw(f"Frames a second from one 1080p H.264 file of {LONG_FRAMES:,} frames", groups))
    return 0


if __name__ == "__main__":
    sys.exit(main())
