"""Closed captions and unregistered user data."""

import re
from fractions import Fraction
from pathlib import Path
from typing import Any
from uuid import UUID

import numpy as np
import pytest
from support import Clip, ffmpeg

import cuvio

KEY = UUID("6e2867ec-0000-0000-0000-000001000003")
LINES = ["ONE FISH", "TWO FISH", "RED FISH"]
NTSC = Fraction(30000, 1001)


def with_parity(*codes: int) -> bytes:
    return bytes(code | (0 if code.bit_count() % 2 else 0x80) for code in codes)


def pop_on_captions() -> list[bytes]:
    """Each frame's cc_data. CEA-608 shows a line every 15 frames, and CEA-708 counts the frames."""
    load, first_row, show, erase = (with_parity(0x14, code) for code in (0x20, 0x70, 0x2F, 0x2C))
    null = with_parity(0, 0)
    pairs = []
    for line in LINES:
        letters = [with_parity(*line[at : at + 2].encode()) for at in range(0, len(line), 2)]
        pairs += [load, load, first_row, first_row, *letters, show, show, *[null] * 5]
    pairs += [erase, erase]
    return [b"\xfc%b\xfd%b\xfe\x00%c" % (pair, null, number) for number, pair in enumerate(pairs)]


def pairs_in(video: Path, marker: int) -> list[bytes]:
    data = b"".join(frame.captions for frame in cuvio.VideoReader(video, device="cpu"))
    pairs = [data[at + 1 : at + 3] for at in range(0, len(data), 3) if data[at] == marker]
    return [pair for pair in pairs if pair != b"\x80\x80"]


def shown_by_ffmpeg(video: Path) -> list[tuple[float, str]]:
    text = ffmpeg(f"-f lavfi -i movie={video}[out0+subcc] -map s -f srt -").decode()
    cues = re.findall(r"00:00:(\d\d),(\d+) -->.*\n.*?([A-Z]{3} FISH)", text)
    return [(float(f"{seconds}.{milliseconds}"), line) for seconds, milliseconds, line in cues]


@pytest.fixture(scope="module")
def captioned(tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("captions") / "captioned.mp4"
    with cuvio.VideoWriter(path, device="cpu", frame_rate=NTSC) as writer:
        for number, captions in enumerate(pop_on_captions()):
            picture = np.full((64, 64, 3), 3 * number, np.uint8)
            writer.write(picture, captions=captions, user_data=[(KEY, bytes([0, 0, number]))])
    assert [line for _, line in shown_by_ffmpeg(path)] == LINES
    return path


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoder": "cuda"},
        {"codec": "hevc", "container": "ts"},
        {"frame_rate": 60, "encoder": "cuda"},
        {"frame_rate": 24, "codec": "hevc"},
        {"frame_rate": 10},
    ],
    ids=str,
)
def test_captions_survive_a_transcode(captioned: Path, tmp_path: Path, device: str, options: Any) -> None:
    made = tmp_path / "made.mp4"
    cuvio.transcode(captioned, made, device=device, preset="p2", size=(48, 48), **options)
    for marker in (0xFC, 0xFE):
        assert pairs_in(made, marker) == pairs_in(captioned, marker)
    frames = list(cuvio.VideoReader(made, device=device))
    numbers = [data[2] for frame in frames for _, data in frame.user_data]
    assert numbers == sorted(set(numbers))
    assert len(numbers) == min(len(frames), len(pop_on_captions()))
    if "frame_rate" in options:
        assert {len(frame.captions) for frame in frames[:-1]} == {3 * 600 // options["frame_rate"]}
    if "container" not in options:
        times, lines = zip(*shown_by_ffmpeg(made), strict=True)
        assert list(lines) == LINES
        assert times == pytest.approx([time for time, _ in shown_by_ffmpeg(captioned)], abs=0.11)


def test_captions_that_ffmpeg_wrote_are_read(captioned: Path, tmp_path: Path, device: str) -> None:
    for name, coding in (("a.ts", "-c:v mpeg2video -bf 2"), ("b.mkv", "-c:v libx264")):
        ffmpeg("-i", captioned, coding, "-a53cc 1", tmp_path / name)
        frames = list(cuvio.VideoReader(tmp_path / name, device=device))
        assert [frame.captions for frame in frames] == pop_on_captions()
        assert not any(frame.user_data for frame in frames)  # Not even x264's signature.


def test_user_data_goes_with_its_frame(clip: Clip, captioned: Path, tmp_path: Path, device: str) -> None:
    marked = tmp_path / "marked.mp4"
    ffmpeg("-i", clip.path, f"-c copy -bsf:v h264_metadata=sei_user_data={KEY}+hello", marked)
    reader = cuvio.VideoReader(marked, device=device)
    assert (reader[0].user_data, reader[1].user_data) == ([(KEY, b"hello\0")], [])

    long = [(KEY, bytes(range(256)) * 40), (UUID(int=0), b"")]
    parts: list[bytes] = []
    with cuvio.VideoWriter(parts.append, device=device) as writer:
        writer.write(reader[0])
        writer.write(reader[0], user_data=[])
        writer.flush()
        writer.write(reader[1], user_data=long)
        with pytest.raises(ValueError, match="go with one frame, not 2"):
            writer.write(reader[:2], user_data=long)
        with pytest.raises(ValueError, match="three bytes for each pair"):
            writer.write(reader[0], captions=b"hi")
        with pytest.raises(TypeError, match=r"pairs of a uuid\.UUID and bytes"):
            writer.write(reader[0], user_data=[("key", b"")])  # type: ignore[list-item]
    written = cuvio.VideoReader(b"".join(parts), device=device)
    assert [frame.user_data for frame in written] == [[(KEY, b"hello\0")], [], long]

    cuvio.transcode(captioned, tmp_path / "cut.mp4", device=device, start_seconds=1, end_seconds=1.1)
    assert cuvio.VideoReader(tmp_path / "cut.mp4")[0].captions == pop_on_captions()[29]
