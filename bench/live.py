#!/usr/bin/env python3
"""Transcodes an hour of a simulated camera to live HLS, and watches the process's memory.

The camera is a server on loopback that sends as fast as its frames are taken. Its clock restarts every 20 s,
and it hangs up every 5 minutes. This needs the Python package, and takes the first GPU if there is one.
"""

import argparse
import ctypes
import logging
import os
import socket
import subprocess
import tempfile
import threading
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import numpy as np

import cuvio

FRAME_RATE = 25
CLIP_SECONDS = 20
CLIP_FRAMES = CLIP_SECONDS * FRAME_RATE
CLIPS_PER_CONNECTION = 15
SAMPLES = 6
MEBIBYTE = 1 << 20


@dataclass(frozen=True)
class Footprint:
    resident_mib: float
    heap_mib: float
    gpu_mib: float
    threads_and_files: int


ALLOWED_GROWTH = Footprint(resident_mib=32, heap_mib=4, gpu_mib=8, threads_and_files=2)


class HeapInfo(ctypes.Structure):
    """glibc's mallinfo2."""

    _fields_ = (("counts", ctypes.c_size_t * 10),)


def footprint() -> Footprint:
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = HeapInfo
    counts = mallinfo2().counts
    mapped, in_use = counts[4], counts[7]
    pages = int(Path("/proc/self/statm").read_text().split()[1])
    entries = len(os.listdir("/proc/self/task")) + len(os.listdir("/proc/self/fd"))
    query = ["nvidia-smi", "--id=0", "--query-gpu=memory.used", "--format=csv,noheader,nounits"]
    gpu = float(subprocess.check_output(query)) if cuvio.list_devices() else 0
    return Footprint(
        pages * os.sysconf("SC_PAGE_SIZE") / MEBIBYTE, (mapped + in_use) / MEBIBYTE, gpu, entries
    )


def make_clip(width: int, height: int) -> bytes:
    coarse = np.random.default_rng(0).integers(0, 256, (height // 8, (width + CLIP_FRAMES) // 8 + 1, 3))
    scenery = coarse.astype(np.uint8).repeat(8, axis=0).repeat(8, axis=1)
    frames = (scenery[:, shift : shift + width] for shift in range(CLIP_FRAMES))
    sound = np.sin(np.arange(CLIP_SECONDS * 48_000) / 20) / 4
    return cuvio.encode(
        frames, frame_rate=FRAME_RATE, audio=sound, sample_rate=48_000, container="ts", gop=50, preset="p1"
    )


class Camera:
    """It stays at most two clips ahead of the transcode, so that no queue hides a leak by draining."""

    def __init__(self, clip: bytes, clips: int) -> None:
        self.room = threading.Semaphore(2)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.url = f"http://127.0.0.1:{self._listener.getsockname()[1]}/"
        threading.Thread(target=self._serve, args=(clip, clips), daemon=True).start()

    def _serve(self, clip: bytes, clips: int) -> None:
        with self._listener:
            for first in range(0, clips, CLIPS_PER_CONNECTION):
                with self._listener.accept()[0] as client:
                    client.recv(4096)
                    client.sendall(b"HTTP/1.1 200 OK\r\n\r\n")
                    for _ in range(min(CLIPS_PER_CONNECTION, clips - first)):
                        self.room.acquire()
                        client.sendall(clip)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60)
    parser.add_argument("--size", type=int, nargs=2, default=(640, 360), metavar=("WIDTH", "HEIGHT"))
    options = parser.parse_args()
    os.environ["no_proxy"] = "127.0.0.1"
    logging.getLogger("cuvio").setLevel(logging.ERROR)  # Each outage is a warning.
    clips = options.minutes * 60 // CLIP_SECONDS
    camera = Camera(make_clip(*options.size), clips)
    # Each sample is taken while frames still come.
    frames_per_sample = (clips - 1) * CLIP_FRAMES // SAMPLES
    samples: list[Footprint] = []
    start = time.perf_counter()

    def watch(progress: cuvio.TranscodeProgress) -> None:
        if progress.frames % CLIP_FRAMES == 0:
            camera.room.release()
        if progress.frames % frames_per_sample == 0 and len(samples) < SAMPLES:
            samples.append(now := footprint())
            print(
                f"| {progress.frames / FRAME_RATE / 60:.0f} min | {time.perf_counter() - start:.1f} s | "
                f"{now.resident_mib:.0f} MiB | {now.heap_mib:.1f} MiB | {now.gpu_mib:.0f} MiB | "
                f"{now.threads_and_files} |",
                flush=True,
            )

    print("| video | time | resident | heap | GPU | threads and files |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        result = cuvio.transcode(
            cuvio.Url(camera.url, reconnect_seconds=0.5),
            Path(folder, "live.m3u8"),
            preset="p1",
            segment_seconds=2,
            segment_window=5,
            on_progress=watch,
        )
        files = len(list(Path(folder).rglob("*.m4s")))
    read, written = result.input, result.outputs[0]
    print(
        f"\n{read.frames} frames and {read.outages} outages; {read.decoder.name} to {written.encoder.name}."
    )
    print(f"{files} segments are left. From the second sample to the last:\n")
    names = ("resident memory, MiB", "heap, MiB", "GPU memory, MiB", "threads and files")
    for name, *values in zip(names, *map(astuple, (samples[1], samples[-1], ALLOWED_GROWTH)), strict=True):
        before, after, limit = values
        verdict = "met" if after - before <= limit else "**missed**"
        print(f"- {name}: {after - before:+.1f} (target: at most {limit}) {verdict}")


if __name__ == "__main__":
    main()
