"""The CUDA encoder beside libx264, in whole jobs."""

import resource
import time
from pathlib import Path

from tools import Tools

X264_PRESETS = {"veryfast": 600, "medium": 600, "slow": 300, "veryslow": 90}


def frames_in(tools: Tools, video: Path) -> int:
    """Decodes it all, and fails at any damage."""
    tools.output([tools.cuvio, "decode", video, "--strict", "-q"])
    listing = tools.output(tools.ffmpeg_command("-i", video, "-c", "copy", "-f", "framecrc", "-"))
    return sum(not line.startswith("#") for line in listing.splitlines())


def cpu_seconds_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def compare_encoders(tools: Tools, clips: Path, scratch: Path) -> None:
    source, out = clips / "h264_9000.mp4", scratch / "out.mp4"
    print("\n| whole process | frames | fps | CPU cores |\n|---|--:|--:|--:|")

    def show(label: str, frames: int, *command: str | Path) -> None:
        cpu, start = cpu_seconds_of_children(), time.perf_counter()
        tools.output(command)
        seconds = time.perf_counter() - start
        cores = (cpu_seconds_of_children() - cpu) / seconds
        if frames_in(tools, out) != frames:
            raise RuntimeError(f"{label} lost frames")
        print(f"| {label} | {frames:,} | {frames / seconds:,.1f} | {cores:.1f} |", flush=True)
        out.unlink()

    show("cuvio transcode", 9000, tools.cuvio, "transcode", source, out, "-q")
    for preset, frames in X264_PRESETS.items():
        options = ["-frames:v", str(frames), "-c:v", "libx264", "-preset", preset]
        show(f"x264 {preset}", frames, *tools.ffmpeg_command("-hwaccel", "cuda", "-i", source, *options, out))
