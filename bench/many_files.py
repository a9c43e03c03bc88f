"""The cuvio program on 500 one-second 1080p clips, from start to exit."""

from pathlib import Path

from short_clips import equal_clips
from tools import Tools
from whole_process import require_alike

CLIPS = 500
CLIP_FRAMES = 30


def row(job: str, seconds: float, target: int) -> None:
    verdict = "met" if CLIPS / seconds >= target else "**missed**"
    print(f"| {job} | {seconds:.2f} s | {CLIPS / seconds:.0f} | {target}: {verdict} |", flush=True)


def check_outputs(tools: Tools, originals: list[Path], outputs: list[Path]) -> None:
    """The first output of each original is compared with FFmpeg's pictures, and the others with its bytes."""
    for index, original in enumerate(originals):
        first, *others = outputs[index :: len(originals)]
        reference = original.with_suffix(".y4m")
        tools.output(tools.ffmpeg_command("-i", original, "-s", "640x360", reference))
        require_alike(tools, first, reference)
        if len(tools.output([tools.cuvio, "decode", "--md5", first]).splitlines()) != CLIP_FRAMES:
            raise RuntimeError(f"{first} does not have {CLIP_FRAMES} frames")
        if differing := [other for other in others if other.read_bytes() != first.read_bytes()]:
            raise RuntimeError(f"{differing[0]} differs from {first}, which has the same source")


def time_many_files(tools: Tools, clips: Path, scratch: Path) -> None:
    tools.run_all(equal_clips(tools, clips / "h264_300.mp4", scratch / "equal"))
    originals = sorted((scratch / "equal").glob("*.mp4"))
    inputs = [scratch / f"{index:03}.mp4" for index in range(CLIPS)]
    for index, name in enumerate(inputs):
        name.hardlink_to(originals[index % len(originals)])

    print(f"| {CLIPS} one-second 1080p clips | whole process | clips/s | target |\n|---|--:|--:|---|")
    row("`cuvio decode`", tools.seconds([tools.cuvio, "decode", "--no-fallback", *inputs]), 125)
    folder = scratch / "360p"
    options = ("--size", "640x360", "--no-fallback", "-y")
    seconds = tools.seconds([tools.cuvio, "batch", *inputs, "-o", folder, *options])
    row("`cuvio batch` to 360p H.264", seconds, 100)
    check_outputs(tools, originals, [folder / name.name for name in inputs])
