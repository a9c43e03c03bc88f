"""encode(), file objects and callbacks, a model's arrays, sound, and streaming."""

import ctypes
import gzip
import io
import logging
import subprocess
import sys
import urllib.request
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import FRAMES, ROOT, Array, Clip, ffmpeg, psnr, written_exactly

import cuvio


def pictures_of(video: bytes) -> Array:
    return cuvio.VideoReader(video, device="cpu", strict=True)[:].numpy()


def sound_of(video: bytes, folder: Path, channels: int) -> Array:
    (folder / "sound").write_bytes(video)
    return np.frombuffer(ffmpeg("-i", folder / "sound", "-f f32le -"), np.float32).reshape(-1, channels)


def test_encode_returns_an_mp4_with_its_index_in_front(clip: Clip, device: str) -> None:
    rgb = clip.rgb[:8]
    options: Any = {"device": device, "frame_rate": 24, "preset": "p1", "backend": "software"}
    video = cuvio.encode(rgb, **options)
    assert video.index(b"moov") < video.index(b"mdat")
    assert psnr(pictures_of(video), rgb) > 30
    assert cuvio.probe(video).tracks[0].duration_seconds == pytest.approx(8 / 24, abs=1e-3)
    ways = [list(rgb), (rgb[:3], rgb[3:]), iter(rgb), *[rgb] * 13]
    with ThreadPoolExecutor(16) as threads:
        assert set(threads.map(lambda frames: cuvio.encode(frames, **options), ways)) == {video}
    reader = cuvio.VideoReader(clip.path, device=device)
    for frames, count in ((reader[0], 1), (reader[:3], 3), (reader, FRAMES)):
        assert len(pictures_of(cuvio.encode(frames, preset="p1"))) == count


class Trickle(io.RawIOBase):
    """Takes a few bytes at a time, and cannot seek."""

    data = b""

    def write(self, data: Any) -> int:
        self.data += bytes(data[:1000])
        return min(len(data), 1000)


def test_each_kind_of_file_object_gets_what_it_can_take(clip: Clip, tmp_path: Path) -> None:
    def write(target: Any) -> None:
        with cuvio.VideoWriter(target, device="cpu", preset="p1") as writer:
            writer.write(clip.rgb[:5])

    def boxes(video: bytes) -> list[bytes]:
        assert len(pictures_of(video)) == 5
        return sorted((name for name in (b"moov", b"moof", b"mdat") if name in video), key=video.index)

    for mode, order in (("w+b", b"moov mdat"), ("wb", b"mdat moov"), ("ab", b"moov moof mdat")):
        path = tmp_path / mode
        with path.open(mode) as file:
            file.write(b"head")
            write(file)
            assert boxes(path.read_bytes()[4:]) == order.split()
            assert file.tell() == path.stat().st_size
    trickle = Trickle()
    parts: list[bytes] = []
    write(trickle)
    write(parts.append)
    assert trickle.data == b"".join(parts)
    assert boxes(trickle.data) == [b"moov", b"moof", b"mdat"]
    with gzip.open(tmp_path / "packed", "wb") as packed:
        write(packed)
    assert gzip.decompress((tmp_path / "packed").read_bytes()) == trickle.data

    with (tmp_path / "a.mkv").open("wb") as file:
        cuvio.transcode(clip.path, file, device="cpu", preset="p1")
        assert [track.codec for track in cuvio.probe(tmp_path / "a.mkv").tracks] == ["h264", "aac"]
    assert b"matroska" in (tmp_path / "a.mkv").read_bytes()[:100]


def test_a_callback_may_ask_for_the_status(clip: Clip) -> None:
    counts: list[int] = []
    writer = cuvio.VideoWriter(lambda _: counts.append(writer.status.frames), device="cpu", preset="p1")
    with writer:
        writer.write(clip.rgb[:5])
        writer.flush()
    assert counts[-1] == 5


def test_a_wrong_or_failing_output_raises(clip: Clip) -> None:
    def fail(data: bytes) -> None:
        raise ConnectionResetError

    with pytest.raises(ConnectionResetError), cuvio.VideoWriter(fail, device="cpu") as writer:
        writer.write(clip.rgb[0])
    with pytest.raises(ConnectionResetError):
        cuvio.transcode(clip.path, fail, device="cpu", preset="p1")
    wrong: Any
    for wrong, words in ((io.StringIO(), "open as text"), (7, "not int")):
        with pytest.raises(TypeError, match=words):
            cuvio.VideoWriter(wrong)


class BrainFloats:
    """The high halves of float32 values, which NumPy has no type for, through DLPack."""

    def __init__(self, values: Array) -> None:
        self.words = (values.astype(np.float32).view(np.uint32) >> 16).astype(np.uint16)

    def __dlpack__(self, stream: None = None) -> object:
        capsule = self.words.__dlpack__()
        prototype = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
        tensor = prototype(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
        type_code_offset, bfloat = 20, 4
        ctypes.c_uint8.from_address(tensor + type_code_offset).value = bfloat
        return capsule


def test_a_models_range_axes_and_dtype_are_taken(clip: Clip, tmp_path: Path, device: str) -> None:
    rgb = clip.rgb[:3]
    video = (rgb.astype(np.float32) / 127.5 - 1).transpose(3, 0, 1, 2).copy()
    options: Any = {"device": device, "axes": "CTHW", "value_range": (-1, 1)}
    for frames, error in ((video, 0), (video[None].astype(np.float16), 0), (BrainFloats(video), 1)):
        assert np.abs(written_exactly(tmp_path, frames, **options).astype(int) - rgb).max() <= error
    assert psnr(pictures_of(cuvio.encode(video, quality=10, **options)), rgb) > 35
    # The range is that of floats alone.
    assert np.array_equal(written_exactly(tmp_path, rgb, device=device, value_range=(-1, 1)), rgb)


@pytest.mark.gpu
def test_a_models_tensors_on_the_gpu_are_taken(clip: Clip, tmp_path: Path) -> None:
    torch = pytest.importorskip("torch")
    video = (torch.tensor(clip.rgb[:5]).cuda() / 127.5 - 1).permute(3, 0, 1, 2).contiguous().bfloat16()
    sound = torch.sin(torch.arange(9600).cuda() / 20).bfloat16() / 2
    made = cuvio.encode(video, axes="CTHW", value_range=(-1, 1), quality=10, audio=sound, sample_rate=48000)
    assert psnr(pictures_of(made), clip.rgb[:5]) > 35
    assert (
        np.abs(sound_of(made, tmp_path, 1)[500:9000, 0] - sound.float().cpu().numpy()[500:9000]).max() < 0.1
    )


def test_values_outside_the_range_are_warned_of(
    clip: Clip, caplog: pytest.LogCaptureFixture, device: str
) -> None:
    video = clip.rgb[:2].astype(np.float32) / 127.5 - 1
    with caplog.at_level(logging.WARNING, "cuvio"):
        cuvio.encode(video * 1.05, device=device, value_range=(-1, 1))
        assert not caplog.messages
        cuvio.encode(video, device=device)
    (message,) = caplog.messages
    assert "lie outside 0 to 1 and are clipped; they run from -1 to 1, so set value_range" in message


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"axes": "CTH"}, "must have H and W"),
        ({"axes": "HWC"}, "does not have the axes"),
        ({"axes": "THWC", "channels_first": True}, "neither channels_first"),
        ({"value_range": (1, -1)}, "the lower end first"),
        ({"sample_rate": 48000}, "go together"),
        ({"audio": np.zeros((9, 100)), "sample_rate": 48000}, "is not sound"),
        ({"audio": np.zeros(100, np.int32), "sample_rate": 48000}, "not int32"),
        ({"audio": np.zeros(100), "sample_rate": 48}, "sample rate must be"),
    ],
)
def test_wrong_arguments_are_named(clip: Clip, options: Any, words: str) -> None:
    with pytest.raises(ValueError, match=words):
        cuvio.encode(clip.rgb[:2], device="cpu", **options)


def test_sound_of_any_shape_comes_back_to_the_sample(clip: Clip, tmp_path: Path) -> None:
    times = np.arange(8000)
    stereo = np.stack([np.sin(times / 9) / 2, np.sin(times / 23) / 4], axis=1)
    words = (stereo * 32768).astype(np.int16)
    for audio, expected in (
        (stereo, stereo),
        (stereo.T[None], stereo),
        (words.T, stereo),
        (stereo[:, 0], stereo[:, :1]),
    ):
        video = cuvio.encode(clip.rgb[:5], device="cpu", preset="p1", audio=audio, sample_rate=44100)
        heard = sound_of(video, tmp_path, expected.shape[1])[:8000]
        errors = [np.std(np.roll(heard, shift, axis=0) - expected) for shift in range(-3, 4)]
        assert min(errors) == errors[3] < 0.03
    with pytest.raises(ValueError, match="give it a `sample_rate`"):
        cuvio.VideoWriter(io.BytesIO()).write_audio(stereo)


@pytest.fixture
def server() -> Iterator[str]:
    """The URL of the sample server, on the loopback address."""
    command = [sys.executable, str(ROOT / "samples/stream_server.py"), "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout is not None
            yield process.stdout.readline().strip()
        finally:
            process.kill()


def test_the_sample_server_streams_a_fragment_for_each_step(server: str, tmp_path: Path) -> None:
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(server + "video") as response:
        video = response.read()
    assert pictures_of(video).shape == (72, 180, 320, 3)
    assert video.count(b"moof") >= 6
    assert len(sound_of(video, tmp_path, 1)) >= 3 * 48000


def test_sound_is_read_by_the_times_of_frames(clip: Clip, tmp_path: Path) -> None:
    whole = cuvio.read_audio(clip.path)
    assert (whole.sample_rate, whole.start_seconds, whole.samples.dtype) == (44100, 0, np.float32)
    assert np.array_equal(whole.samples, sound_of(clip.path.read_bytes(), tmp_path, 1))
    start = cuvio.VideoReader(clip.path, device="cpu")[50].seconds
    part = cuvio.read_audio(clip.path.read_bytes(), start_seconds=start, end_seconds=start + 0.2)
    assert np.allclose(part.samples, whole.samples[2 * 44100 :][:8820], atol=0.01)
    again = cuvio.read_audio(cuvio.encode(cuvio.VideoReader(clip.path, device="cpu"), audio=whole))
    assert again.sample_rate == 44100
    assert np.allclose(again.samples[2000:80_000], whole.samples[2000:80_000], atol=0.02)
    mixed = cuvio.read_audio(clip.path, start_seconds=1, end_seconds=1, sample_rate=16000, channels=2)
    assert mixed.samples.shape == (0, 2)
    with pytest.raises(ValueError, match="no audio track 0"):
        cuvio.read_audio(clip.path, track=0)
