#!/usr/bin/env python3
"""Times the way from a model's tensor to a finished MP4: 121 frames of 1080p, silent and with sound.

It needs the Python package, PyTorch and a GPU.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch

import cuvio

FRAMES = 121
SIZE = (1920, 1080)
FRAME_RATE = 24
SAMPLE_RATE = 48_000
TARGET_MILLISECONDS = 20
AS_FROM_A_MODEL: dict[str, Any] = {"frame_rate": FRAME_RATE, "axes": "CTHW", "value_range": (-1, 1)}


def frames_of(video: Path) -> Any:
    """(C, T, H, W) in bfloat16 from -1 to 1. A short video is repeated."""
    reader = cuvio.VideoReader(video, device="cuda", size=SIZE)
    pictures = torch.from_dlpack(reader[:FRAMES])
    pictures = pictures[torch.arange(FRAMES) % len(pictures)]
    return (pictures.permute(3, 0, 1, 2).half() / 127.5 - 1).bfloat16().contiguous()


def chords_in_noise() -> Any:
    times = np.arange(FRAMES * SAMPLE_RATE // FRAME_RATE) / SAMPLE_RATE
    pitch = 220 * 2 ** (np.floor(3 * times) % 12 / 12)
    chord = sum(np.sin(2 * np.pi * pitch * ratio * times) for ratio in (1, 1.26, 1.5, 2, 3, 5))
    noise = np.random.default_rng(0).normal(0, 0.02, (2, len(times)))
    return torch.tensor(chord / 12 * np.exp(-(3 * times % 1)) + noise, dtype=torch.float32, device="cuda")


def milliseconds(work: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times)


def write_file(frames: Any, path: Path, **options: Any) -> None:
    with cuvio.VideoWriter(path, overwrite=True, **AS_FROM_A_MODEL, **options) as writer:
        writer.write(frames)


def compare(frames: Any, sound: Any, encoder: str, preset: str, repeats: int) -> None:
    options: dict[str, Any] = {"encoder": encoder, "preset": preset}
    silent = partial(cuvio.encode, frames, **AS_FROM_A_MODEL, **options)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "silent.mp4")
        first = milliseconds(partial(write_file, frames, file, **options), 1)
        to_file = milliseconds(partial(write_file, frames, file, **options), repeats)
        size = file.stat().st_size
    to_memory = milliseconds(silent, repeats)
    with_sound = milliseconds(partial(silent, audio=sound, sample_rate=SAMPLE_RATE), repeats)
    extra = with_sound - to_file
    verdict = "met" if extra <= TARGET_MILLISECONDS else "**missed**"
    times = " | ".join(f"{each:.0f} ms" for each in (first, to_file, to_memory, with_sound))
    print(f"| {encoder} {preset} | {size / 1e6:.2f} MB | {times} | {extra:+.0f} ms: {verdict} |", flush=True)


def on_threads(frames: Any, sound: Any, count: int) -> None:
    def encode(_: int) -> bytes:
        return cuvio.encode(frames, audio=sound, sample_rate=SAMPLE_RATE, encoder="cuda", **AS_FROM_A_MODEL)

    alone = encode(0)
    with ThreadPoolExecutor(count) as threads:
        start = time.perf_counter()
        clips = set(threads.map(encode, range(count)))
        seconds = time.perf_counter() - start
    if clips != {alone}:
        raise SystemExit("the threads' bytes differ from those of one thread")
    print(f"\n{count} threads make a clip each in {seconds:.2f} s, with the bytes of one thread.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path, help="whose first frames are used")
    parser.add_argument("--repeats", type=int, default=7, help="the median counts")
    options = parser.parse_args()
    frames, sound = frames_of(options.video), chords_in_noise()
    print("| encoder | size | first file | silent file | encode() | encode() with sound | ", end="")
    print(f"over the silent file (target {TARGET_MILLISECONDS} ms) |\n" + "|---" * 7 + "|")
    for preset in ("p4", "p1"):
        compare(frames, sound, "cuda", preset, options.repeats)
    for preset in ("veryfast", "medium"):
        compare(frames, sound, "libx264", preset, max(1, options.repeats // 3))
    on_threads(frames, sound, 16)


if __name__ == "__main__":
    main()
