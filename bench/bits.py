#!/usr/bin/env python3
"""Prints how many bits the CUDA encoder's presets and libx264's need for the same picture quality.

Each video is coded at four qualities, and FFmpeg scores the result. A figure is a BD-rate against x264
medium: -10% means a tenth fewer bits. Videos should be 8-bit 4:2:0, and not compressed much: Y4M is best.
"""

import argparse
import csv
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from pathlib import Path

from tools import Command, Tools

QUALITIES = (18, 23, 28, 33)
ANCHOR = "x264 medium"
ENCODERS = ["x264 veryfast", "x264 slow", "x264 veryslow", *(f"cuvio p{level}" for level in range(1, 8))]
MEASURES = {"SSIM": r"All:\S+ \((\S+)\)", "PSNR": r"average:(\S+)", "worst frame": r"min:(\S+)"}


@dataclass(frozen=True)
class Result:
    bytes: int
    decibels: dict[str, float]


Results = dict[tuple[str, str, int], Result]  # By encoder, the video's name and quality.


def commands_for(tools: Tools, encoder: str, videos: list[Path], quality: int, folder: Path) -> list[Command]:
    """An encoder is "x264 PRESET" or "cuvio PRESET", with " live" after it for low latency."""
    program, preset, *live = encoder.split()
    if program == "x264":
        tuning = ["-tune", "zerolatency", "-threads", "1"] if live else []
        options = ["-an", "-c:v", "libx264", "-preset", preset, *tuning, "-crf", str(quality)]
        return [tools.ffmpeg_command("-i", video, *options, folder / f"{video.stem}.mp4") for video in videos]
    # The driver takes longer to start than a short video takes to encode.
    tuning = ["--tune", "low_latency"] if live else []
    options = ["--encoder", "cuda", "--preset", preset, *tuning, "--quality", str(quality), "-q"]
    return [[tools.cuvio, "batch", *videos, "-o", folder, *options]]


def score(tools: Tools, coded: Path, video: Path) -> Result:
    by_number = "settb=1,setpts=N"
    graph = f"[0:v]{by_number},split[a][b];[1:v]{by_number},split[c][d];[a][c]ssim;[b][d]psnr"
    scoring: Command = [tools.ffmpeg, "-nostdin", "-xerror", "-i", coded, "-i", video, "-lavfi", graph]
    log = subprocess.run([*scoring, "-f", "null", "-"], capture_output=True, text=True, check=True).stderr
    scores = {name: float(re.findall(pattern, log)[-1]) for name, pattern in MEASURES.items()}
    packets = tools.output(
        tools.ffmpeg_command("-i", coded, "-map", "v", "-c", "copy", "-f", "framecrc", "-")
    )
    return Result(sum(int(line.split(",")[4]) for line in packets.splitlines() if line[0] != "#"), scores)


def code_and_score(tools: Tools, encoder: str, videos: list[Path], quality: int) -> Results:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(os.cpu_count()) as pool:
        list(pool.map(tools.output, commands_for(tools, encoder, videos, quality, Path(scratch))))
        scores = pool.map(lambda video: score(tools, Path(scratch, f"{video.stem}.mp4"), video), videos)
        return {(encoder, video.stem, quality): each for video, each in zip(videos, scores, strict=True)}


def load(table: Path) -> Results:
    rows = csv.reader(table.read_text().splitlines() if table.exists() else [], delimiter="\t")
    return {
        (encoder, name, int(quality)): Result(int(size), dict(zip(MEASURES, map(float, scores), strict=True)))
        for encoder, name, quality, size, *scores in rows
    }


def curves_of(tools: Tools, encoder: str, videos: list[Path], table: Path) -> list[list[Result]]:
    """One for each video. What the table lacks is measured, and added to it."""
    results = load(table)
    missing = [q for q in QUALITIES if any((encoder, video.stem, q) not in results for video in videos)]
    with ThreadPoolExecutor(len(QUALITIES)) as pool, table.open("a", newline="") as file:
        for new in pool.map(partial(code_and_score, tools, encoder, videos), missing):
            rows = ((*key, result.bytes, *result.decibels.values()) for key, result in new.items())
            csv.writer(file, delimiter="\t").writerows(rows)
            results |= new
    return [[results[encoder, video.stem, quality] for quality in QUALITIES] for video in videos]


def mean_log_size(results: list[Result], measure: str, low: float, high: float) -> float:
    """Over that range of quality, on straight lines between the results."""
    area = 0.0
    for (x0, y0), (x1, y1) in pairwise(sorted((r.decibels[measure], math.log(r.bytes)) for r in results)):
        start, end = max(x0, low), min(x1, high)
        if start < end:
            area += (end - start) * (y0 + (y1 - y0) * ((start + end) / 2 - x0) / (x1 - x0))
    return area / (high - low)


def log_gap(own: list[Result], anchor: list[Result], measure: str) -> float:
    """NaN if the two reach no quality in common."""
    ranges = [[result.decibels[measure] for result in results] for results in (own, anchor)]
    low, high = max(map(min, ranges)), min(map(max, ranges))
    if not low < high:
        return math.nan
    return mean_log_size(own, measure, low, high) - mean_log_size(anchor, measure, low, high)


def show_bits(tools: Tools, videos: list[Path], encoders: list[str], table: Path) -> None:
    anchors = curves_of(tools, ANCHOR, videos, table)
    print(f"| encoder | {' | '.join(MEASURES)} | the worst video | SSIM at equal quality |")
    print("|---|--:|--:|--:|--:|--:|")
    for encoder in encoders:
        pairs = list(zip(curves_of(tools, encoder, videos, table), anchors, strict=True))
        gaps = [[log_gap(own, anchor, measure) for own, anchor in pairs] for measure in MEASURES]
        cells = [f"{math.expm1(gap):+.1%}" for gap in (*map(statistics.fmean, gaps), max(gaps[0] + gaps[1]))]
        shift = statistics.fmean(
            ours.decibels["SSIM"] - theirs.decibels["SSIM"]
            for own, anchor in pairs
            for ours, theirs in zip(own, anchor, strict=True)
        )
        print(f"| {encoder} | {' | '.join(cells)} | {shift:+.2f} dB |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="+", metavar="VIDEO")
    parser.add_argument("--encoders", nargs="+", default=ENCODERS, help=commands_for.__doc__)
    parser.add_argument("--table", type=Path, help="keeps each result, and spares measuring it again")
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "bin")
    parser.add_argument("--ffmpeg", default="ffmpeg", help="the peer, and the judge")
    options = parser.parse_args()
    if len({video.stem for video in options.videos}) < len(options.videos):
        parser.error("the videos need different names")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            table = options.table or Path(scratch, "results.tsv")
            show_bits(Tools(options.bin, options.ffmpeg, 1), options.videos, options.encoders, table)
    except (OSError, RuntimeError, subprocess.SubprocessError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
