"""Runs each library in a process of its own, one after the other, and prints the tables."""

import json
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from short_clips import loop, sized_clips
from tools import Command, Tools

from readers.jobs import BRIEF_FRAMES, JOBS, LONG_FRAMES, LOOP_FRAMES, THUMBNAIL_SIDE, Files, Job, Kind

LIBRARIES = ("cuvio", "torchcodec", "PyNvVideoCodec", "DALI")
LIBRARY_SECONDS = 240


@dataclass(frozen=True)
class Result:
    library: str
    job: str
    way: str
    kind: str = ""
    rate: float = 0
    cores: float = 0
    busy: float = 0
    error: str = ""

    @property
    def is_ours(self) -> bool:
        return self.library.startswith("cuvio")


def make_files(tools: Tools, clips: Path, files: Files) -> None:
    def thumbnails(video: Path, target: Path) -> Command:
        scale = f"format=rgb24,scale={THUMBNAIL_SIDE}:{THUMBNAIL_SIDE}:flags=area"
        return tools.ffmpeg_command("-i", video, "-vf", scale, "-f", "rawvideo", target)

    source = clips / "h264_300.mp4"
    tools.run_all(
        [thumbnails(source, files.thumbnails(files.looped(LOOP_FRAMES)))]
        + [
            loop(tools, source, count // LOOP_FRAMES, files.looped(count))
            for count in (LONG_FRAMES, BRIEF_FRAMES)
        ]
        + sized_clips(tools, source, files.folder / "sized")
    )
    tools.run_all([thumbnails(clip, files.thumbnails(clip)) for clip in files.clips])


def run_library(tools: Tools, library: str, files: Files, engines: int, jobs: Sequence[str]) -> list[Result]:
    """Prints the library's rows, and says so if it cannot be run or stops short."""
    command = [sys.executable, "-m", "readers.measure", library, str(files.folder), str(engines), *jobs]
    folders = (Path(__file__).parent.parent, tools.bin.parent / "python", os.environ.get("PYTHONPATH"))
    with subprocess.Popen(
        command,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(str(folder) for folder in folders if folder)},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            printed, errors = process.communicate(timeout=LIBRARY_SECONDS)
            status = process.returncode
            cause = errors.strip().rpartition("\n")[2] if status > 0 else f"signal {-status}"
        except subprocess.TimeoutExpired:
            process.kill()
            if library == "cuvio":
                raise
            printed, _ = process.communicate()
            cause = f"it took more than {LIBRARY_SECONDS} s"
    results = [Result(**json.loads(line)) for line in printed.splitlines() if line.startswith('{"library"')]
    print_ways(results)
    if process.returncode != 0:
        print(
            f"| | {library} | {'stopped short' if results else 'could not be run'} | {cause} | | |",
            flush=True,
        )
    return results


def print_ways(results: list[Result]) -> None:
    for each in (each for each in results if each.kind != Kind.CEILING):
        busy = f"{each.busy:.0%}" if each.busy else ""
        figures = f"{each.rate:,.1f} {JOBS[each.job].unit} | {busy} | {each.cores:.1f}"
        failure = f"failed: {' '.join(each.error.split())[:200]} | |"
        print(
            f"| {each.job} | {each.library} | {each.way} | {failure if each.error else figures} |", flush=True
        )


def fastest(results: list[Result], ours: bool, *kinds: Kind) -> Result | None:
    candidates = [each for each in results if each.is_ours == ours and each.kind in kinds]
    return max(candidates, key=lambda each: each.rate, default=None)


def print_verdict(job: Job, results: list[Result]) -> None:
    ours, best = fastest(results, True, Kind.FAST), fastest(results, False, Kind.FAST, Kind.PLAIN)
    if ours is None:
        return
    beside = " | ".join(
        f"{peer.library.split()[0]}: {peer.rate:,.1f}; {ours.rate / peer.rate:.2f}x" if peer else ""
        for peer in (fastest(results, False, Kind.PLAIN), best)
    )
    # Clips leave a lone engine pauses, so their ceiling follows from how busy all engines were.
    from_one = fastest(results, True, Kind.CEILING)
    ceiling = from_one.rate if from_one else ours.rate / ours.busy if ours.busy else 0
    share = f"{ceiling:,.1f}; {ours.rate / ceiling:.0%}" if ceiling else ""
    verdict = "no peer ran"
    if best is not None:
        verdict = f"{job.target}x {'met' if ours.rate >= job.target * best.rate else '**missed**'}"
    print(f"| {job.title} | {ours.rate:,.1f} {job.unit} | {beside} | {verdict} | {share} |")


def compare_python_readers(tools: Tools, clips: Path, scratch: Path, jobs: Sequence[str]) -> None:
    files = Files(scratch)
    make_files(tools, clips, files)
    engines = json.loads(tools.output([tools.cuvio, "info", "--json"]))["gpus"][0]["nvdec"]["engines"]
    print("| job | library | way | rate | engines busy | CPU cores |\n|---|---|---|--:|--:|--:|", flush=True)
    results = [
        result for library in LIBRARIES for result in run_library(tools, library, files, engines, jobs)
    ]
    print(
        "\n| job | cuvio | the faster peer, plain | at its best | target | the engines' ceiling; our share |"
    )
    print("|---|---|---|---|---|---|")
    for name, job in JOBS.items():
        print_verdict(job, [each for each in results if each.job == name])
    if failed := [each for each in results if each.is_ours and each.error]:
        raise RuntimeError(f"cuvio failed at the job '{failed[0].job}': {failed[0].error}")
