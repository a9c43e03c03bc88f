"""Makes short clips, and long ones by repetition."""

from pathlib import Path

from tools import Command, Tools

DISTINCT_CLIPS = 20


def one_second(tools: Tools, source: Path, index: int, size: str, target: Path) -> Command:
    coding = ("-c:v", "libx264", "-preset", "veryfast", "-b:v", "8M", "-sc_threshold", "0")
    return tools.ffmpeg_command(
        "-ss", str(index % 5 * 2), "-i", source, "-frames:v", "30", "-s", size, *coding, target
    )


def loop(tools: Tools, source: Path, times: int, target: Path) -> Command:
    return tools.ffmpeg_command("-stream_loop", str(times - 1), "-i", source, "-c", "copy", target)


def sized_clips(tools: Tools, source: Path, folder: Path) -> list[Command]:
    folder.mkdir()
    sizes = [f"{1920 - 32 * index}x{1080 - 18 * index}" for index in range(DISTINCT_CLIPS)]
    return [
        one_second(tools, source, index, size, folder / f"{size}.mp4") for index, size in enumerate(sizes)
    ]


def equal_clips(tools: Tools, source: Path, folder: Path) -> list[Command]:
    folder.mkdir()
    return [one_second(tools, source, index, "1920x1080", folder / f"{index}.mp4") for index in range(5)]


def make_short_clips(tools: Tools, clips: Path, folder: Path) -> None:
    """What bench_clips reads."""
    source = clips / "h264_300.mp4"
    commands = [loop(tools, source, 6, folder / "short.mp4"), loop(tools, source, 60, folder / "long.mp4")]
    commands += equal_clips(tools, source, folder / "equal")
    commands += sized_clips(tools, source, folder / "sized")
    tools.run_all(commands)
