"""Which frames a reader gives, and what they hold."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path
from typing import Any
from unittest.mock import Mock

import numpy as np
import pytest
from support import FRAMES, RATE, Clip, ffmpeg, psnr

import cuvio


@pytest.fixture
def video(clip: Clip, device: str) -> cuvio.VideoReader:
    """Its frames equal ffmpeg's bit for bit."""
    return cuvio.VideoReader(clip.path, device=device, format="nv12")


def test_iteration_gives_every_frame_each_time(video: cuvio.VideoReader, clip: Clip, device: str) -> None:
    for _ in range(2):
        frames = [frame for frame in video]  # noqa: C416 - list() would ask for the index first.
        assert np.array_equal(frames, clip.nv12)
        assert [frame.seconds for frame in frames] == pytest.approx(np.arange(FRAMES) / RATE)
    assert [number for number, frame in enumerate(frames) if frame.key_frame] == video.index.key_frames()
    assert (len(video), video.device, frames[0].device) == (FRAMES, device, device)
    assert video.status.decoder.hardware == (device != "cpu")


KEYS = [
    0,
    37,
    -1,
    np.int64(5),
    slice(None),
    slice(3, 50, 8),
    slice(None, None, -7),
    slice(50, 999),
    slice(5, 5),
]


@pytest.mark.parametrize("key", [*KEYS, [40, 3, 3, -2], np.array([9, 1]), range(2, 30, 9), []], ids=repr)
def test_indexing_is_like_an_arrays(video: cuvio.VideoReader, clip: Clip, key: Any) -> None:
    assert video[key].shape == clip.nv12[key].shape
    assert np.array_equal(video[key], clip.nv12[key])
    assert np.array(video[key].seconds) == pytest.approx((np.arange(FRAMES) / RATE)[key])


def test_a_long_selection_is_right_too(video: cuvio.VideoReader, clip: Clip) -> None:
    numbers = [*range(FRAMES)] * 5
    assert np.array_equal(video[numbers], clip.nv12[numbers])


@pytest.mark.parametrize(("count", "step"), [(1, 1), (1, 3), (4, 1), (3, 2)])
def test_a_loop_over_numbers_is_decoded_ahead(
    video: cuvio.VideoReader, clip: Clip, count: int, step: int
) -> None:
    session: Any = video._session
    session.reader = native = Mock(wraps=session.reader, closed=False)
    for start in range(0, FRAMES, count * step):
        key = slice(start, start + count * step, step)
        assert np.array_equal(video[key], clip.nv12[key])
    assert native.batch.call_count + native.select.call_count <= 5, "decoding started again each time"
    for number in (1, 2, 3, 4, 6, 7, 8, 8, 9):
        assert np.array_equal(video[number], clip.nv12[number])


def test_times(video: cuvio.VideoReader, clip: Clip) -> None:
    assert np.array_equal(video.frame_at(1.03), clip.nv12[25])
    index = video.index
    assert (len(index), index.seconds(-1), index.end_seconds) == pytest.approx((FRAMES, 2.36, 2.4))
    assert index.between(0.4, 0.52) == [10, 11, 12]
    assert index.at_rate(1) == [0, 25, 50]
    assert index.evenly_spaced(3) == [10, 30, 50]
    with pytest.raises(IndexError, match="no frame at 9 s"):
        video.frame_at(9)


def test_a_rounded_time_finds_the_nearest_frame(video: cuvio.VideoReader) -> None:
    times: Any = np.arange(FRAMES, dtype=np.float16) / RATE
    assert [video.index.nearest(time, 0.005) for time in times] == list(range(FRAMES))
    assert video.index.nearest(1.03) == RATE + 1
    with pytest.raises(IndexError, match="the nearest is frame 26"):
        video.index.nearest(1.03, tolerance=0.005)


def test_times_can_count_from_any_origin(clip: Clip, tmp_path: Path) -> None:
    late, out = tmp_path / "late.mkv", tmp_path / "out.mkv"
    tracks = "-f lavfi -i sine=d=3 -map 0:v -map 1 -c:v copy -c:a pcm_s16le -output_ts_offset 2"
    ffmpeg("-itsoffset 0.4 -i", clip.path, tracks, late)
    video = cuvio.VideoReader(late, device="cpu", format="nv12")
    origins: dict[Any, float] = {"file_clock": 0, "player": 2, "first_frame": 2.4}
    for origin, seconds in origins.items():
        assert video.origin_seconds(origin) == pytest.approx(seconds)
        start = 3.4 - seconds
        cuvio.transcode(
            late, out, start_seconds=start, time_origin=origin, lossless=True, overwrite=True, device="cpu"
        )
        assert np.array_equal(cuvio.VideoReader(out, device="cpu", format="nv12")[:], clip.nv12[RATE:])
    with pytest.raises(ValueError, match="time_origin must be one of 'player'"):
        video.origin_seconds("noon")  # type: ignore[arg-type]


def test_batches(video: cuvio.VideoReader, clip: Clip) -> None:
    batches = list(video.batches(25))
    assert [len(batch) for batch in batches] == [25, 25, 10]
    assert np.array_equal(np.concatenate(batches), clip.nv12)
    assert np.array_equal(np.concatenate(list(video.batches(4, slice(1, None, 6)))), clip.nv12[1::6])
    assert np.array_equal(batches[1][-1], clip.nv12[49])
    assert np.array_equal(batches[1][2:5], clip.nv12[27:30])
    assert list(video.batches(4, [])) == []
    assert [len(batch) for batch in video.batches(1 << 60)] == [FRAMES]


def test_passes_and_indexing_do_not_disturb_each_other(video: cuvio.VideoReader, clip: Clip) -> None:
    backwards = video.batches(1, slice(None, None, -1))
    for number, frame in enumerate(video):
        assert np.array_equal(frame, clip.nv12[number])
        if number % 20 == 19:
            assert np.array_equal(video[3], clip.nv12[3])
            assert np.array_equal(next(backwards)[0], clip.nv12[-1 - number // 20])
    assert number == FRAMES - 1


def test_threads_may_share_a_reader(video: cuvio.VideoReader, clip: Clip) -> None:
    with ThreadPoolExecutor(4) as threads:
        frames = list(threads.map(video.__getitem__, range(0, FRAMES, 5)))
    assert np.array_equal(frames, clip.nv12[::5])


def test_a_copy_opens_the_source_again(video: cuvio.VideoReader, clip: Clip) -> None:
    for other in (pickle.loads(pickle.dumps(video)), copy.copy(video)):
        assert np.array_equal(other[7], clip.nv12[7])
        other.close()
    assert len(video) == FRAMES


def test_frames_outlive_a_closed_reader(video: cuvio.VideoReader, clip: Clip) -> None:
    with video:
        batch = video[:4]
    assert np.array_equal(batch, clip.nv12[:4])
    assert video.status.frames == 4
    with pytest.raises(ValueError, match="closed"):
        video[0]


def test_formats(clip: Clip, device: str) -> None:
    def read(**options: Any) -> Any:
        video = cuvio.VideoReader(clip.path, device=device, **options)
        assert video.frame_shape == video[0].shape == next(iter(video)).shape
        assert np.array_equal(video[0], next(iter(video)))
        return video[:3].numpy()

    rgb = read()
    assert rgb.dtype == np.uint8
    assert psnr(rgb, clip.rgb[:3]) > 30
    assert psnr(read(format="bgr"), rgb[..., ::-1]) > 50
    assert psnr(read(channels_first=True), rgb.transpose(0, 3, 1, 2)) > 50
    assert psnr(read(format="bgra"), np.insert(rgb[..., ::-1], 3, 255, axis=3)) > 50
    assert psnr(read(dtype=np.uint16) / 257, rgb) > 40
    assert psnr(read(format="gray")[..., 0], (clip.nv12[:3, :96] - 16.0) * 255 / 219) > 40
    assert read(format="gray", channels_first=True).shape == (3, 1, 96, 160)

    mean, std = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
    for dtype in ("float16", "float32"):
        normal = read(dtype=dtype, mean=mean, std=tuple(std), channels_first=True)
        assert normal.dtype == dtype
        assert psnr((normal.transpose(0, 2, 3, 1) * std + mean) * 255, rgb) > 40


@pytest.mark.parametrize(
    ("options", "filters", "size"),
    [
        ({"size": (81, 40)}, "scale=81:40", (81, 40)),
        ({"size": (None, 48)}, "scale=80:48", (80, 48)),
        ({"size": (80, 80), "fit": "inside"}, "scale=80:48", (80, 48)),
        ({"size": (48, 48), "fit": "fill"}, "scale=80:48,crop=48:48", (48, 48)),
        ({"crop": (10, 20, 64, 32)}, "crop=64:32:10:20", (64, 32)),
        ({"crop": (64, 32)}, "crop=64:32", (64, 32)),
    ],
    ids=str,
)
def test_geometry(clip: Clip, device: str, options: Any, filters: str, size: tuple[int, int]) -> None:
    batch = cuvio.VideoReader(clip.path, device=device, **options)[:]
    assert (batch.width, batch.height) == size
    assert psnr(batch, clip.filtered(filters, *size)) > 28


def test_a_turned_video_is_upright(clip: Clip, device: str, tmp_path: Path) -> None:
    turned = bytearray(clip.path.read_bytes())
    matrix = turned.index(b"tkhd") + 44
    turned[matrix : matrix + 20] = np.array([0, 65536, 0, -65536, 0], ">i4").tobytes()
    video = cuvio.VideoReader(turned, device=device)
    assert video.track.video is not None
    assert (video.track.video.rotation, video.frame_shape) == (90, (160, 96, 3))
    assert psnr(video[0], np.rot90(clip.rgb[0], -1)) > 30
    assert psnr(cuvio.VideoReader(turned, device=device, upright=False)[0], clip.rgb[0]) > 30


def test_a_change_of_size_ends_a_batch(growing: Path, device: str) -> None:
    video = cuvio.VideoReader(growing, device=device)
    assert [batch.shape for batch in video.batches(8)] == [(5, 64, 96, 3), (5, 80, 128, 3)]
    with pytest.raises(ValueError, match="differ in size"):
        video[3:7]
    assert cuvio.VideoReader(growing, device=device, size=(32, 16))[3:7].shape == (4, 16, 32, 3)


def test_file_information(clip: Clip) -> None:
    info = cuvio.probe(clip.path)
    assert "mp4" in info.container
    assert (info.duration_seconds, info.tags["title"]) == (pytest.approx(2.4, abs=0.05), "Zoë")
    video, audio = info.tracks
    assert (video.kind, video.codec, audio.kind, audio.codec, audio.video) == (
        "video",
        "h264",
        "audio",
        "aac",
        None,
    )
    assert video.video is not None
    assert (video.video.width, video.video.height, video.video.frame_rate) == (160, 96, Fraction(RATE))
    assert video.video.color_matrix == "bt709"
    assert (video.stored_pixel_format, video.has_alpha, video.sample_rate) == ("yuv420p", False, 0)
    assert (audio.sample_rate, audio.channels, audio.stored_pixel_format) == (44100, 1, "")
    assert cuvio.VideoReader(clip.path, device="cpu").track == video
    assert cuvio.probe(ffmpeg("-i", clip.path, "-vn -c copy -f matroska -")).tracks[0].kind == "audio"


def test_device_information(device: str) -> None:
    decoding, encoding = cuvio.decoder_capabilities(device), cuvio.encoder_capabilities(device)
    assert cuvio.decoder_engines(device) == decoding.engines
    assert bool(encoding.codecs) != bool(encoding.unavailable_reason)
    if device == "cpu":
        assert (decoding.engines, decoding.codecs) == (0, ())
        assert decoding.unavailable_reason
    else:
        assert decoding.engines > 0
        assert [codec.codec for codec in cuvio.cuda_encoder_capabilities(device).codecs] == ["h264"]
        assert any(codec.codec == "h264" and "nv12" in codec.pixel_formats for codec in decoding.codecs)
        assert cuvio.list_devices()[0].memory_bytes > 1 << 30
