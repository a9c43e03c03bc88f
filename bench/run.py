#!/usr/bin/env python3
"""Runs cuvio's benchmarks beside their peers, and prints Markdown tables.

CLIPS is a folder that media/make-benchmark-clips has filled. The parts "python" and "loader" need PyTorch and
the Python package (from the build, or installed) in the interpreter that runs this. They time torchcodec,
PyNvVideoCodec and DALI too where those are installed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from encoders import compare_encoders
from many_files import time_many_files
from readers.compare import compare_python_readers
from short_clips import make_short_clips
from tools import Tools
from whole_process import compare_whole_processes

Part = Callable[[Tools, Path, Path], None]


def steady_rate(tools: Tools, clips: Path, _scratch: Path) -> None:
    tools.show("bench_decode", clips / "h264_9000.mp4", clips / "hevc_9000.mp4")


def many_clips(tools: Tools, clips: Path, scratch: Path) -> None:
    make_short_clips(tools, clips, scratch)
    tools.show("bench_clips", clips / "h264_9000.mp4", scratch)


def transforms(tools: Tools, clips: Path, _scratch: Path) -> None:
    tools.show("bench_transform", clips / "h264_3000.mp4")


def shared_context(tools: Tools, clips: Path, _scratch: Path) -> None:
    tools.show("bench_shared_context", clips / "h264_3000.mp4")


def encoder(tools: Tools, clips: Path, scratch: Path) -> None:
    tools.show("bench_encode", clips / "h264_300.mp4")
    compare_encoders(tools, clips, scratch)


def soak(tools: Tools, clips: Path, scratch: Path) -> None:
    make_short_clips(tools, clips, scratch)
    tools.show("bench_soak", scratch / "sized")


PARTS: dict[str, Part] = {
    "process": compare_whole_processes,
    "decode": steady_rate,
    "clips": many_clips,
    "files": time_many_files,
    "transform": transforms,
    "context": shared_context,
    "encode": encoder,
    "soak": soak,
    "python": partial(compare_python_readers, jobs=("every", "spaced")),
    "loader": partial(compare_python_readers, jobs=("clips",)),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", type=Path, metavar="CLIPS")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--bin", type=Path, default=Path(__file__).parent.parent / "build" / "bin")
    parser.add_argument("--ffmpeg", default="ffmpeg", help="the peer")
    parser.add_argument("--repeats", type=int, default=3, help="of each whole process; the median counts")
    options = parser.parse_args()
    tools = Tools(options.bin, options.ffmpeg, options.repeats)

    try:
        machine = json.loads(tools.output([tools.cuvio, "info", "--json"]))
        if not machine["gpus"]:
            print(f"skipped: {machine['unavailable']}")
            return 0 if os.environ.get("CUVIO_REQUIRE_GPU", "") in ("", "0") else 1
        peer = " ".join(tools.output([tools.ffmpeg, "-version"]).split()[:3])
        print(f"{machine['gpus'][0]['name']}, {os.cpu_count()} CPU cores, {peer}", flush=True)
        for name in options.only:
            print(f"\n## {name}\n", flush=True)
            with tempfile.TemporaryDirectory() as scratch:
                PARTS[name](tools, options.clips, Path(scratch))
    except (OSError, RuntimeError, subprocess.SubprocessError) as error:
        print(error, file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
