"""The cuvio program on 500 one-second 1080p clips, from start to exit."""

from pathlib import Path

from short_clips import equal_clips
from tools import Tools
from whole_process import require_alike

CLIPS = 500
CLIP_FRAMES = 30


def row(job: str, seconds: float, target: int | None = None) -> None:
    verdict = "" if target is None else f"{target}: {'met' if CLIPS / seconds >= target else '**missed**'}"
    print(f"| {job} | {seconds:.2f} s | {CLIPS / seconds:.0f} | {verdict} |", flush=True)


def linked_in_turn(originals: list[Path], folder: Path) -> list[Path]:
    links = [folder / f"{index:03}{originals[0].suffix}" for index in range(CLIPS)]
    for index, link in enumerate(links):
        link.hardlink_to(originals[index % len(originals)])
    return links


def as_vp9(tools: Tools, originals: list[Path]) -> list[Path]:
    coding = ("-c:v", "libvpx-vp9", "-deadline", "realtime", "-cpu-used", "8", "-b:v", "5M")
    made = {original.with_suffix(".webm"): original for original in originals}
    tools.run_all([tools.ffmpeg_command("-i", source, *coding, target) for target, source in made.items()])
    return list(made)


def check_hashes(tools: Tools, originals: list[Path], links: list[Path]) -> None:
    """Clips that get a used decoder must give the frames that software does."""

    def hashes(*arguments: str | Path) -> list[str]:
        lines = tools.output([tools.cuvio, "decode", "--md5", *arguments]).splitlines()
        return sorted(line.split()[3] for line in lines)

    rounds = 6
    expected = sorted(rounds * hashes("--device", "cpu", *originals))
    if hashes("--no-fallback", *links[: rounds * len(originals)]) != expected:
        raise RuntimeError(f"NVDEC's frames differ from software's for clips like {originals[0]}")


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
    inputs = linked_in_turn(originals, scratch)
    vp9_originals = as_vp9(tools, originals)
    vp9_inputs = linked_in_turn(vp9_originals, scratch)

    print(f"| {CLIPS} one-second 1080p clips | whole process | clips/s | target |\n|---|--:|--:|---|")
    row("`cuvio decode`", tools.seconds([tools.cuvio, "decode", "--no-fallback", *inputs]), 125)
    check_hashes(tools, originals, inputs)
    row("`cuvio decode`, VP9", tools.seconds([tools.cuvio, "decode", "--no-fallback", *vp9_inputs]))
    check_hashes(tools, vp9_originals, vp9_inputs)
    folder = scratch / "360p"
    options = ("--size", "640x360", "--no-fallback", "-y")
    seconds = tools.seconds([tools.cuvio, "batch", *inputs, "-o", folder, *options])
    row("`cuvio batch` to 360p H.264", seconds, 100)
    check_outputs(tools, originals, [folder / name.name for name in inputs])
