"""VideoWriter and transcode()."""

import gc
import io
import mmap
import os
import pickle
import tempfile
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import FRAMES, LAYOUTS, RATE, Array, Clip, ffmpeg, psnr, run_python, written_exactly

import cuvio


@pytest.fixture
def out(tmp_path: Path) -> Path:
    return tmp_path / "out.mp4"


def times_of(path: Path) -> list[float]:
    return [frame.seconds for frame in cuvio.VideoReader(path, device="cpu")]


def test_a_round_trip(clip: Clip, out: Path, device: str) -> None:
    with cuvio.VideoWriter(out, frame_rate=29.97, device=device, quality=10, tags={"title": "Zoë"}) as writer:
        writer.write(clip.rgb[0])
        writer.request_key_frame()
        writer.write(clip.rgb[1:10])
    assert psnr(Clip(out, 160, 96).rgb, clip.rgb[:10]) > 28
    assert (writer.status.frames, cuvio.probe(out).tags["title"]) == (10, "Zoë")
    video = cuvio.VideoReader(out, device="cpu")
    assert video.index.key_frames() == [0, 1]
    assert video.track.video is not None
    assert video.track.video.frame_rate == Fraction(30000, 1001)


def test_the_cuda_encoder(clip: Clip, out: Path, device: str) -> None:
    with cuvio.VideoWriter(out, device=device, encoder="cuda", preset="p1", quality=10) as writer:
        writer.write(clip.rgb[:4])
    assert writer.status.encoder.name == "cuda"
    assert psnr(Clip(out, 160, 96).rgb, clip.rgb[:4]) > 28


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_strides(clip: Clip, tmp_path: Path, layout: str) -> None:
    source = LAYOUTS[layout](clip.rgb[:2], np.ascontiguousarray)
    assert np.array_equal(written_exactly(tmp_path, source, device="cpu"), source)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda rgb: rgb.transpose(0, 3, 1, 2).copy(), {}),
        (lambda rgb: rgb[..., ::-1].copy(), {"format": "bgr"}),
        (lambda rgb: rgb[..., ::-1].transpose(0, 3, 1, 2).copy(), {"format": "bgr"}),
        (lambda rgb: np.insert(rgb, 3, 255, axis=3), {}),
        (lambda rgb: rgb.astype(np.uint16) * 257, {}),
        (lambda rgb: (rgb / 255).astype(np.float16), {}),
        (lambda rgb: (rgb / 255).astype(np.float32).transpose(0, 3, 1, 2), {}),
    ],
)
def test_formats(
    clip: Clip, tmp_path: Path, device: str, make: Callable[[Array], Array], options: Any
) -> None:
    assert psnr(written_exactly(tmp_path, make(clip.rgb[:2]), device=device, **options), clip.rgb[:2]) > 48


def test_gray_and_nv12(clip: Clip, tmp_path: Path, out: Path, device: str) -> None:
    gray = clip.rgb[0, ..., 1]
    assert np.array_equal(written_exactly(tmp_path, gray, device=device)[0], np.stack([gray] * 3, axis=2))
    with cuvio.VideoWriter(out, device=device, format="nv12", lossless=True) as writer:
        writer.write(clip.nv12[:3])
    assert np.array_equal(Clip(out, 160, 96).nv12, clip.nv12[:3])


def test_the_array_may_change_once_it_is_written(out: Path, device: str) -> None:
    array = np.empty((96, 160, 3), np.uint8)
    with cuvio.VideoWriter(out, device=device) as writer:
        for level in range(0, 250, 10):
            array.fill(level)
            writer.write(array)
    assert Clip(out, 160, 96).rgb.mean(axis=(1, 2, 3)) == pytest.approx(range(0, 250, 10), abs=3)


def test_timing(clip: Clip, out: Path, device: str) -> None:
    video = cuvio.VideoReader(clip.path, device=device, format="nv12")
    with cuvio.VideoWriter(out, lossless=True) as writer:
        writer.write(video[10])
        writer.write(video[[11, 15]])
    assert times_of(out) == pytest.approx([0, 1 / RATE, 5 / RATE])
    assert np.array_equal(cuvio.VideoReader(out, device="cpu", format="nv12")[:], clip.nv12[[10, 11, 15]])
    with cuvio.VideoWriter(out, frame_rate=10, overwrite=True) as writer:
        writer.write(video[[15, 11, 10]])
    assert times_of(out) == pytest.approx([0, 0.1, 0.2])
    with cuvio.VideoWriter(out, device=device, overwrite=True) as writer:
        writer.write(clip.rgb[0], 0)
        writer.write(clip.rgb[1:3], np.array([0.25, 2]))
    assert times_of(out) == pytest.approx([0, 0.25, 2])


def test_an_unfinished_file_replaces_nothing(clip: Clip, out: Path) -> None:
    out.write_text("earlier")
    with pytest.raises(FileExistsError):
        cuvio.VideoWriter(out)
    with pytest.raises(ZeroDivisionError), cuvio.VideoWriter(out, device="cpu", overwrite=True) as writer:
        writer.write(clip.rgb[0])
        raise ZeroDivisionError
    writer = cuvio.VideoWriter(out, device="cpu", overwrite=True)
    writer.write(clip.rgb[0])
    with pytest.warns(RuntimeWarning, match="was not written: call finish"):
        del writer
        gc.collect()
    assert [(path, path.read_text()) for path in out.parent.iterdir()] == [(out, "earlier")]


def test_wrong_frames_leave_the_writer_working(clip: Clip, out: Path) -> None:
    with cuvio.VideoWriter(out, device="cpu") as writer:
        for wrong, kind, words in [
            (np.zeros((8, 8, 3)), ValueError, "not 'float64'"),
            (np.zeros((8, 8, 3), ">u2"), ValueError, "not '>u2'"),
            (np.zeros((8, 8, 2), np.uint8), ValueError, r"shape \(8, 8, 2\)"),
            (np.zeros(8, np.uint8), ValueError, "not a frame"),
            (np.zeros((0, 8, 3), np.uint8), ValueError, "8x0"),
            ("frame.png", TypeError, "not str"),
        ]:
            with pytest.raises(kind, match=words):
                writer.write(wrong)
        with pytest.raises(ValueError, match="2 frames"):
            writer.write(clip.rgb[:2], 1.0)
        with pytest.raises(ValueError, match="time"):
            writer.write(clip.rgb[0], float("nan"))
        writer.write(clip.rgb[0])
    assert times_of(out) == [0]
    with pytest.raises(ValueError, match="finished"):
        writer.write(clip.rgb[0])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"frame_rate": 0}, "frame_rate"),
        ({"format": "yuv420p"}, "pixel_format"),
        ({"codec": "divx"}, "h264"),
        ({"quality": 20, "bitrate": 1e6}, "bitrate"),
        ({"lookahead": 251}, "lookahead cannot be 251: it must be from 0 to 250"),
        ({"buffer_bits": 1e6}, "a buffer size needs a bitrate"),
        ({"tuning": "film"}, "low_latency"),
        ({"chapters": [cuvio.Chapter(2, 1)]}, "cannot end before it starts"),
    ],
    ids=str,
)
def test_wrong_arguments(out: Path, options: Any, words: str) -> None:
    with pytest.raises(ValueError, match=words):
        cuvio.VideoWriter(out, **options)


@pytest.mark.parametrize(
    ("options", "setting"),
    [
        ({"lookahead": 7}, b" rc_lookahead=7 "),
        ({"adaptive_quantization": False}, b" aq=1:0.00"),
        ({"scene_cuts": False}, b" scenecut=0 "),
        ({"bitrate": 2e5, "buffer_bits": 123e3}, b" vbv_bufsize=123 "),
    ],
    ids=str,
)
def test_options_reach_the_encoder(clip: Clip, out: Path, options: Any, setting: bytes) -> None:
    """x264 writes its settings into the stream."""
    with cuvio.VideoWriter(out, device="cpu", encoder="software", **options) as writer:
        writer.write(clip.rgb[0])
    assert setting in out.read_bytes()
    cuvio.transcode(clip.path, out, device="cpu", end_seconds=0.1, overwrite=True, **options)
    assert setting in out.read_bytes()


def test_the_bitrate_changes_while_writing(clip: Clip, out: Path) -> None:
    def size_with(later_bitrate: float) -> int:
        rate: Any = {"bitrate": 20_000, "constant_bitrate": True, "tuning": "low_latency"}
        with cuvio.VideoWriter(out, device="cpu", overwrite=True, **rate) as writer:
            writer.write(clip.rgb[:5])
            with pytest.raises(ValueError, match="bitrate cannot be 5"):
                writer.set_bitrate(5)
            writer.set_bitrate(later_bitrate)
            writer.write(clip.rgb[5:30])
        return writer.status.bytes

    assert size_with(1e6) > 3 * size_with(20_000)


def test_chapters(clip: Clip, out: Path) -> None:
    chapters = (cuvio.Chapter(0, 1, "Départ"), cuvio.Chapter(1, 2, "Arrival"))
    with cuvio.VideoWriter(out, device="cpu", preset="p1", chapters=chapters) as writer:
        writer.write(clip.rgb[:50])
    assert cuvio.probe(out).chapters == chapters
    copy = out.with_name("copy.mkv")
    for given, kept in ((None, chapters), (chapters[:1], chapters[:1]), ((), ())):
        cuvio.transcode(out, copy, device="cpu", preset="p1", overwrite=True, chapters=given)
        assert cuvio.probe(copy).chapters == kept


def test_overlays(clip: Clip, out: Path, device: str) -> None:
    logo = np.zeros((16, 32, 4), np.uint8)
    logo[:, :16] = (255, 0, 0, 255)
    video = cuvio.VideoReader(clip.path, device=device, overlay=cuvio.Overlay(logo, -1, 8))
    shown = pickle.loads(pickle.dumps(video))[0].numpy()
    expected = cuvio.VideoReader(clip.path, device=device)[0].numpy().copy()
    expected[8:24, -32:-16] = (255, 0, 0)
    assert np.abs(shown.astype(int) - expected).max() <= 2

    white = out.with_name("white.png")
    ffmpeg("-f lavfi -i color=white:32x32 -frames:v 1", white)
    half = cuvio.Overlay(white, opacity=0.5)
    cuvio.transcode(clip.path, out, device=device, end_seconds=0.1, quality=5, overlay=half)
    corner = Clip(out, 160, 96).rgb[0, :30, :30]
    assert corner.mean() == pytest.approx((clip.rgb[0, :30, :30].mean() + 255) / 2, abs=3)

    with pytest.raises(TypeError, match="overlay cannot be"):
        cuvio.VideoReader(clip.path, overlay=white)
    with pytest.raises(ValueError, match="one picture, not 2"):
        cuvio.VideoReader(clip.path, overlay=cuvio.Overlay(clip.rgb[:2]))
    with pytest.raises(FileNotFoundError, match=r"missing\.png"):
        cuvio.VideoReader(clip.path, overlay=cuvio.Overlay(out.with_name("missing.png")))


def test_transcode(clip: Clip, out: Path, device: str) -> None:
    progress: list[cuvio.TranscodeProgress] = []
    result = cuvio.transcode(
        clip.path, out, device=device, size=(80, None), quality=10, on_progress=progress.append
    )
    assert psnr(Clip(out, 80, 48).rgb, clip.filtered("scale=80:48", 80, 48)) > 22
    assert [track.codec for track in cuvio.probe(out).tracks] == ["h264", "aac"]
    assert (result.input.frames, result.outputs[0].frames) == (FRAMES, FRAMES)
    assert (progress[-1].frames, progress[-1].expected_frames) == (FRAMES, FRAMES)


def test_transcode_an_excerpt_of_bytes(clip: Clip, out: Path) -> None:
    cuvio.transcode(
        clip.path.read_bytes(),
        out,
        device="cpu",
        start_seconds=1,
        end_seconds=2,
        frame_rate=5,
        keep_track=lambda track: track.kind != "audio",
    )
    assert times_of(out) == pytest.approx([0, 0.2, 0.4, 0.6, 0.8])
    assert len(cuvio.probe(out).tracks) == 1


def test_transcode_renditions(clip: Clip, out: Path) -> None:
    small = out.with_name("small.mkv")
    renditions = [cuvio.Rendition((None, 96)), cuvio.Rendition((80, 48), bitrate=20_000, path=small)]
    result = cuvio.transcode(clip.path, out, device="cpu", renditions=renditions, quality=5)
    assert [Path(output.name).name for output in result.outputs] == ["out_96p.mp4", "small.mkv"]
    assert cuvio.VideoReader(small, device="cpu").frame_shape == (48, 80, 3)
    assert result.outputs[0].bytes > 3 * result.outputs[1].bytes


def test_what_a_callback_raises_ends_a_transcode(clip: Clip, out: Path) -> None:
    with pytest.raises(ZeroDivisionError):
        cuvio.transcode(clip.path, out, device="cpu", on_progress=lambda progress: 1 / (progress.frames - 5))
    assert list(out.parent.iterdir()) == []


def test_an_input_is_not_replaced_however_it_is_given(clip: Clip, out: Path) -> None:
    out.write_bytes(clip.path.read_bytes())
    with out.open("rb") as file, open(os.open(out, os.O_RDWR), "r+b") as nameless:
        for source in (file, nameless, np.memmap(out, mode="r"), mmap.mmap(nameless.fileno(), 0)):
            with pytest.raises(OSError, match="the output is the input file itself"):
                cuvio.transcode(source, out, device="cpu", overwrite=True)
        for source in (out, file):
            with pytest.raises(OSError, match="the output is the input file itself"):
                cuvio.transcode(source, nameless, device="cpu")
    with pytest.raises(OSError, match="the output is the input file itself"):
        cuvio.transcode(clip.path, out, device="cpu", overwrite=True, overlay=cuvio.Overlay(out))
    memory = io.BytesIO(out.read_bytes())
    with pytest.raises(OSError, match="the output is the input file itself"):
        cuvio.transcode(memory, memory, device="cpu")
    assert out.read_bytes() == memory.getvalue() == clip.path.read_bytes()


def test_an_open_temporary_file_gets_the_video(clip: Clip, tmp_path: Path) -> None:
    with tempfile.NamedTemporaryFile(suffix=".mp4", dir=tmp_path) as file:
        with cuvio.VideoWriter(file.name, device="cpu", overwrite=True) as writer:
            writer.write(clip.rgb[:3])
        assert len(cuvio.VideoReader(file, device="cpu")) == 3
    assert list(tmp_path.iterdir()) == []


def test_alpha_is_kept_on_request_or_refused(tmp_path: Path) -> None:
    picture = np.full((32, 32, 4), (200, 60, 30, 100), np.uint8)
    for keep_alpha, alpha in ((True, 100), (False, 255)):
        with cuvio.VideoWriter(
            tmp_path / "a.webm", device="cpu", keep_alpha=keep_alpha, overwrite=True
        ) as writer:
            writer.write(picture)
        read = np.asarray(cuvio.VideoReader(tmp_path / "a.webm", device="cpu", format="rgba")[0])
        assert np.allclose(read[16, 16], (200, 60, 30, alpha), atol=4)
    with pytest.raises(cuvio.Error, match="cannot keep alpha"):
        cuvio.VideoWriter(tmp_path / "a.mp4", device="cpu", keep_alpha=True)


def test_an_exit_during_a_transcode_leaves_no_draft(clip: Clip, tmp_path: Path) -> None:
    run_python(
        tmp_path,
        f"""
        import threading, cuvio
        has_begun = threading.Event()
        def stall(progress):
            has_begun.set()
            threading.Event().wait()
        options = dict(device="cpu", on_progress=stall)
        arguments = ({str(clip.path)!r}, "out.m3u8")
        threading.Thread(target=cuvio.transcode, args=arguments, kwargs=options, daemon=True).start()
        has_begun.wait()
        """,
    )
    assert [path.name for path in tmp_path.iterdir() if path.suffix != ".py"] == []


def test_closed_standard_streams_get_no_file(tmp_path: Path) -> None:
    run_python(
        tmp_path,
        """
        import os, numpy, cuvio
        os.closerange(0, 3)
        with cuvio.VideoWriter("out.mp4", device="cpu") as writer:
            writer.write(numpy.zeros((32, 32), numpy.uint8))
            writer.flush()  # Until then its thread opens files, each of which has a low number for a moment.
            assert not any(os.path.exists(f"/proc/self/fd/{stream}") for stream in range(3))
        """,
    )
    assert len(cuvio.VideoReader(tmp_path / "out.mp4", device="cpu")) == 1
