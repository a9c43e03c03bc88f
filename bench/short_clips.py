"""Makes what bench_clips reads."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools import Command, Tools

DISTINCT_CLIPS = 20


def one_second(tools: Tools, source: Path, index: int, size: str, target: Path) -> Command:
    coding = ("-c:v", "libx264", "-preset", "veryfast", "-b:v", "8M", "-sc_threshold", "0")
    return tools.ffmpeg_command(
        "-ss", str(index % 5 * 2), "-i", source, "-frames:v", "30", "-s", size, *coding, target
    )


def make_short_clips(tools: Tools, clips: Path, folder: Path) -> None:
    source = clips / "h264_300.mp4"
    commands = [
        tools.ffmpeg_command("-stream_loop", str(loops - 1), "-i", source, "-c", "copy", folder / name)
        for name, loops in (("short.mp4", 6), ("long.mp4", 60))
    ]
    (folder / "equal").mkdir()
    (folder / "sized").mkdir()
    commands += [
        one_second(tools, source, index, "1920x1080", folder / "equal" / f"{index}.mp4") for index in range(5)
    ]
    for index in range(DISTINCT_CLIPS):
        size = f"{1920 - 32 * index}x{1080 - 18 * index}"
        commands.append(one_second(tools, source, index, size, folder / "sized" / f"{size}.mp4"))
    with ThreadPoolExecutor() as pool:
        list(pool.map(tools.output, commands))
