#!/usr/bin/env python3
"""Draws the encoders' speed against their bits, from the tables of bench/run.py and bench/bits.py.

usage: bench/encoder_chart.py < TABLES.md > docs/encoders.svg
"""

import math
import sys
from dataclasses import dataclass

from chart import INK, OURS, THEIRS, WIDTH, document, number_in, rows_in, text

HEIGHT, LEFT, RIGHT, TOP, BOTTOM = 400, 70, WIDTH - 30, 50, 345
SPEEDS = (5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000)
BITS = range(-30, 21, 10)


@dataclass(frozen=True)
class Point:
    preset: str
    fps: float
    percent: float


def x_of(fps: float) -> float:
    return LEFT + (RIGHT - LEFT) * math.log(fps / SPEEDS[0]) / math.log(SPEEDS[-1] / SPEEDS[0])


def y_of(percent: float) -> int:
    return round(BOTTOM - (BOTTOM - TOP) * (percent - BITS[0]) / (BITS[-1] - BITS[0]))


def points_of(program: str, rows: list[list[str]]) -> list[Point]:
    speeds: dict[str, float] = {}
    bits = {"x264 medium": 0.0}
    for name, first, second, *_ in (row for row in rows if len(row) > 2):
        if first.endswith("%") and name.startswith(program):
            bits[name] = float(first[:-1])
        elif name.startswith("x264 "):
            speeds[name] = number_in(second)
        elif name in (f"p{level}" for level in range(1, 8)):
            speeds[f"cuvio {name}"] = number_in(first)
    names = [name for name in speeds if name in bits and name.startswith(program)]
    return [Point(name.split()[1], speeds[name], bits[name]) for name in names]


def axes() -> list[str]:
    grid = f'stroke="{INK}" stroke-opacity="0.12"'
    shapes = [
        text(16, 28, "Bits for the same SSIM, against speed in 1080p", 'font-size="15" font-weight="bold"'),
        text((LEFT + RIGHT) / 2, BOTTOM + 40, "frames a second", 'text-anchor="middle"'),
    ]
    for fps in SPEEDS:
        shapes += [
            f'<path d="M{x_of(fps):.0f} {TOP}V{BOTTOM}" {grid}/>',
            text(x_of(fps), BOTTOM + 18, f"{fps:,}", 'text-anchor="middle"'),
        ]
    for percent in BITS:
        shapes += [
            f'<path d="M{LEFT} {y_of(percent)}H{RIGHT}" {grid}/>',
            text(LEFT - 8, y_of(percent) + 4, f"{percent:+}%", 'text-anchor="end"'),
        ]
    return shapes


def curve(title: str, points: list[Point], color: str) -> list[str]:
    places = [(x_of(point.fps), y_of(point.percent)) for point in points]
    line = " ".join(f"{x:.0f},{y}" for x, y in places)
    shapes = [f'<polyline points="{line}" fill="none" stroke="{color}" stroke-width="2"/>']
    for point, (x, y) in zip(points, places, strict=True):
        shapes += [f'<circle cx="{x:.0f}" cy="{y}" r="4" fill="{color}"/>', text(x + 4, y + 17, point.preset)]
    x, y = places[0]
    return [*shapes, text(x - 12, y, title, 'text-anchor="end" font-weight="bold"')]


def main() -> int:
    rows = rows_in(sys.stdin)
    ours, theirs = points_of("cuvio", rows), points_of("x264", rows)
    if not ours or not theirs:
        print("the input lacks the tables of the part 'encode' or of bits.py", file=sys.stderr)
        return 1
    curves = [*curve("libx264, on the CPU", theirs, THEIRS), *curve("cuvio, on the GPU", ours, OURS)]
    print(document(HEIGHT, [*axes(), *curves]))
    return 0


if __name__ == "__main__":
    sys.exit(main())
