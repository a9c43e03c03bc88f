"""Frames in the application's memory, and reading beside CUDA graph captures."""

import gc
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import Clip, ffmpeg, require, run_python

import cuvio


def test_frames_lie_in_the_allocators_array_and_keep_it_alive(clip: Clip) -> None:
    blocks: list[weakref.ref[Any]] = []

    def allocate(size: int) -> Any:
        block = np.empty(size, np.uint8)
        blocks.append(weakref.ref(block))
        return block

    with cuvio.VideoReader(clip.path, device="cpu", format="nv12", allocator=allocate) as video:
        pixels = video[[9, 4]].numpy()
    assert np.array_equal(pixels, clip.nv12[[9, 4]])
    assert [np.shares_memory(pixels, block()) for block in blocks] == [True]  # type: ignore[arg-type]
    del pixels
    gc.collect()
    assert blocks[0]() is None


def read_only(size: int) -> Any:
    return np.frombuffer(bytes(size), np.uint8)


@pytest.mark.parametrize(
    ("allocator", "kind", "words"),
    [
        (lambda size: np.empty(size // 2, np.uint8), ValueError, "were asked for"),
        (lambda size: np.empty(2 * size, np.uint8)[::2], ValueError, "must be contiguous"),
        (lambda size: np.empty(size + 1, np.uint8)[1:], ValueError, "not aligned"),
        (read_only, ValueError, "read-only"),
        (lambda size: [0] * size, TypeError, "must be an array, not list"),
        (lambda size: 1 / 0, ZeroDivisionError, "division"),
        ("numpy", ValueError, "'torch' or a function"),
    ],
)
def test_a_wrong_allocator_is_named(clip: Clip, allocator: Any, kind: type[Exception], words: str) -> None:
    with pytest.raises(kind, match=words):
        cuvio.VideoReader(clip.path, device="cpu", allocator=allocator)[0]


def test_pytorch_owns_the_memory(clip: Clip, device: str) -> None:
    torch = pytest.importorskip("torch")
    video = cuvio.VideoReader(clip.path, device=device, format="nv12", allocator="torch")
    before = torch.cuda.memory_allocated() if device != "cpu" else 0
    tensor = torch.from_dlpack(video[:8])
    assert np.array_equal(tensor.cpu(), clip.nv12[:8])
    if device != "cpu":
        assert torch.cuda.memory_allocated() >= before + tensor.numel()
        del tensor
        assert torch.cuda.memory_allocated() == before


def test_out_is_filled_and_its_neighbours_are_left_alone(clip: Clip) -> None:
    video = cuvio.VideoReader(clip.path, device="cpu", format="nv12")
    frames = iter(video)
    next(frames)
    block = np.full((5, *video.frame_shape), 7, np.uint8)
    out = block[1:4]
    assert video.read([9, -1, 4], out=out) is out
    assert np.array_equal(out, clip.nv12[[9, -1, 4]])
    assert (block[[0, 4]] == 7).all()
    assert np.array_equal(next(frames), clip.nv12[1])


def test_a_wrong_out_is_named(clip: Clip) -> None:
    video = cuvio.VideoReader(clip.path, device="cpu", size=(8, 4))
    for out, words in [
        (np.empty((3, 4, 8, 3), np.uint8), r"the frames are \(2, 4, 8, 3\) uint8"),
        (np.empty((2, 4, 8, 3), np.float32), "out is .* float32"),
        (np.empty((4, 4, 8, 3), np.uint8)[::2], "must be contiguous"),
    ]:
        with pytest.raises(ValueError, match=words):
            video.read([0, 1], out=out)


def test_out_refuses_frames_of_another_size(tmp_path: Path) -> None:
    parts = [ffmpeg(f"-f lavfi -i testsrc2={size}:d=0.2 -f h264 -") for size in ("64x48", "32x32")]
    (tmp_path / "two.h264").write_bytes(b"".join(parts))
    video = cuvio.VideoReader(tmp_path / "two.h264", device="cpu")
    other = next(number for number in (0, -1) if video[number].shape != video.frame_shape)
    with pytest.raises(ValueError, match="and the tensor's are"):
        video.read([other], out=np.empty((1, *video.frame_shape), np.uint8))


@pytest.mark.gpu
def test_out_is_written_after_the_current_streams_work(clip: Clip) -> None:
    require("torch")
    import torch

    video = cuvio.VideoReader(clip.path, device="cuda", format="nv12")
    out = torch.empty((8, *video.frame_shape), dtype=torch.uint8, device="cuda")
    video.read(range(8), out=out)
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        out.zero_()
        video.read(range(8, 16), out=out)
    torch.cuda.synchronize()
    assert np.array_equal(out.cpu(), clip.nv12[8:16])


@pytest.mark.gpu
def test_graph_captures_survive_beside_reading_and_encoding(clip: Clip, tmp_path: Path) -> None:
    require("torch")
    code = """
        import sys, threading, time
        from concurrent.futures import ThreadPoolExecutor
        import cuvio, torch

        done = threading.Event()
        picture = torch.zeros((96, 160, 3), dtype=torch.uint8, device="cuda")
        target = torch.zeros((1, 96, 160, 3), dtype=torch.uint8, device="cuda")

        def read_once():
            with cuvio.VideoReader(sys.argv[1], size=(160, 96), engines=1) as video:
                video.read([3], out=target)
            with cuvio.VideoReader(sys.argv[1], size=(64, 64), engines=1, allocator="torch") as video:
                return sum(1 for _ in video.batches(8))

        def read():
            batches = 0
            while not done.is_set():
                batches += read_once()
            return batches

        def encode():
            with cuvio.VideoWriter("out.mp4", preset="p1") as writer:
                while not done.is_set():
                    writer.write(picture)
            return writer.status.frames

        values, side = torch.zeros(1000, device="cuda"), torch.cuda.Stream()
        values += 0
        read_once()  # The driver spoils a capture when it creates a decoder.
        torch.cuda.synchronize()
        with ThreadPoolExecutor(2) as threads, torch.cuda.stream(side):
            others = [threads.submit(read), threads.submit(encode)]
            try:
                for _ in range(100):
                    graph = torch.cuda.CUDAGraph()
                    graph.capture_begin()
                    values += 1
                    time.sleep(0.02)
                    graph.capture_end()
                    graph.replay()
            finally:
                done.set()
            assert all(other.result() > 0 for other in others)
            assert values[0].item() == 100
    """
    run_python(tmp_path, code, clip.path)
