"""ClipLoader."""

import io
import logging
import re
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from support import RATE, ROOT, Clip, psnr, require, run_python

import cuvio

TRAINING: dict[str, Any] = {
    "size": (32, 24),
    "batch_size": 2,
    "frames_per_clip": 3,
    "sampling": "random_window",
    "stride": 2,
    "random_crop": True,
    "mirror_probability": 0.5,
    "shuffle": True,
    "seed": 5,
}


def test_batches_hold_the_frames_that_they_name(clip: Clip, device: str) -> None:
    sources: list[Any] = [
        clip.path,
        cuvio.ClipSource(clip.path.read_bytes(), frames=np.array([40, 3]), mirror=True),
        cuvio.ClipSource(str(clip.path), seconds=np.float32([7, 8, 9]) / RATE),
        cuvio.ClipSource(clip.path, start_seconds=1, end_seconds=1.24),
    ]
    loader = cuvio.ClipLoader(sources, size=(160, 96), batch_size=3, frames_per_clip=3, device=device)
    first, last = loader
    assert (len(loader), loader.epoch, loader.device) == (2, 1, device)
    assert (first.shape, last.shape, first.device) == ((3, 3, 3, 96, 160), (1, 3, 3, 96, 160), device)
    assert (first.sources, last.sources) == ([0, 1, 2], [3])
    assert [each.frames for each in first.clips + last.clips] == [
        (10, 30, 50),
        (40, 3, 3),
        (7, 8, 9),
        (26, 28, 30),
    ]
    assert first.clips[1] == cuvio.LoadedClip(1, (40, 3, 3), 1, None, True)
    video = cuvio.VideoReader(clip.path, device=device)
    for pixels, made in zip(first.numpy().transpose(0, 1, 3, 4, 2), first.clips, strict=True):
        assert psnr(pixels[:, :, ::-1] if made.mirror else pixels, video[list(made.frames)].numpy()) > 50
    assert first[-1].seconds == pytest.approx((7 / RATE, 8 / RATE, 9 / RATE))
    assert np.array_equal([each.numpy() for each in first], first)


def test_a_random_crop_is_the_readers(clip: Clip, device: str) -> None:
    look: dict[str, Any] = {
        "dtype": "float32",
        "mean": 0.5,
        "std": 0.25,
        "channels_first": False,
        "device": device,
    }
    (batch,) = cuvio.ClipLoader([clip.path] * 2, **{**TRAINING, "mirror_probability": 0}, **look)
    assert batch.shape == (2, 3, 24, 32, 3)
    assert batch.clips[0].crop != batch.clips[1].crop
    for pixels, made in zip(batch, batch.clips, strict=True):
        assert np.array_equal(
            pixels, cuvio.VideoReader(clip.path, size=(32, 24), crop=made.crop, **look)[list(made.frames)]
        )


def test_a_checkpoint_resumes_with_the_same_batches(clip: Clip, device: str) -> None:
    loader, resumed = (cuvio.ClipLoader([clip.path] * 6, device=device, **TRAINING) for _ in range(2))
    loader.seek(3)
    next(iter(loader))
    assert loader.state_dict() == {"epoch": 3, "batch": 1}
    resumed.load_state_dict(loader.state_dict())
    for count in (2, 3):
        ours, theirs = list(loader), list(resumed)
        assert len(ours) == count
        assert [batch.clips for batch in ours] == [batch.clips for batch in theirs]
        assert np.array_equal(ours, theirs)


def test_ranks_share_the_sources(clip: Clip) -> None:
    loaders = [
        cuvio.ClipLoader([clip.path] * 7, rank=rank, world_size=2, device="cpu", **TRAINING)
        for rank in range(2)
    ]
    assert sorted(source for loader in loaders for batch in loader for source in batch.sources) == list(
        range(7)
    )


def test_bad_sources(clip: Clip, tmp_path: Path, caplog: pytest.LogCaptureFixture) -> None:
    sources: list[Any] = [
        tmp_path / "missing.mp4",
        b"no video",
        cuvio.ClipSource(clip.path, frames=[99]),
        clip.path,
    ]
    options: dict[str, Any] = {"size": (16, 16), "batch_size": 2, "device": "cpu"}
    loader = cuvio.ClipLoader(sources, **options)
    with pytest.raises(FileNotFoundError, match=r"missing\.mp4"):
        next(iter(loader))
    assert loader.state_dict()["batch"] == 1

    loader = cuvio.ClipLoader(sources, bad_source="skip", **options)
    with caplog.at_level(logging.WARNING, "cuvio"):
        assert [batch.sources for batch in loader] == [[3]]
    assert [(each.source, each.error.code) for each in loader.failures] == [
        (0, "io"),
        (1, "invalid_data"),
        (2, "out_of_range"),
    ]
    assert caplog.text.count("its clip is left out") == 3


@pytest.mark.parametrize(
    ("sources", "options", "kind", "words"),
    [
        ("in.mp4", {}, TypeError, "a list of videos"),
        ([io.BytesIO()], {}, TypeError, "a file object"),
        ([cuvio.ClipSource("a", frames=[])], {}, ValueError, "is empty"),
        ([cuvio.ClipSource("a", frames=[0.5])], {}, TypeError, "frames cannot be"),  # type: ignore[list-item]
        ([], {"size": (8, None)}, ValueError, "a width and a height"),
        ([], {"sampling": "random"}, ValueError, "sampling must be one of 'evenly_spaced'"),
        ([], {"seed": -1}, TypeError, "seed cannot be -1"),
    ],
)
def test_wrong_arguments(sources: Any, options: Any, kind: type[Exception], words: str) -> None:
    with pytest.raises(kind, match=words):
        cuvio.ClipLoader(sources, **{"size": (8, 8), "device": "cpu", **options})


def test_batches_outlive_a_closed_loader_in_an_allocators_memory(clip: Clip) -> None:
    blocks: list[Any] = []

    def allocate(size: int) -> Any:
        blocks.append(np.empty(size, np.uint8))
        return blocks[-1]

    with cuvio.ClipLoader(
        [clip.path] * 9, size=(160, 96), format="nv12", channels_first=False, device="cpu", allocator=allocate
    ) as loader:
        batch = next(iter(loader))
    assert np.shares_memory(np.from_dlpack(batch), blocks[0])
    assert np.array_equal(batch[0], clip.nv12[list(batch.clips[0].frames)])
    assert loader.state_dict() == {"epoch": 0, "batch": 1}
    with pytest.raises(ValueError, match="closed"):
        next(iter(loader))


def test_ctrl_c_leaves_the_loader_in_place_and_exit_does_not_hang(clip: Clip, tmp_path: Path) -> None:
    code = """
        import os, signal, sys, threading
        import cuvio

        os.mkfifo("silent")
        loader = cuvio.ClipLoader([sys.argv[1], "silent"], size=(16, 16), device="cpu")
        next(iter(loader))
        threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
        try:
            next(iter(loader))
        except KeyboardInterrupt:
            print(loader.state_dict()["batch"])
        loader.seek(1)
        print(next(iter(loader)).sources)
    """
    assert run_python(tmp_path, code, clip.path).stdout == "1\n[0]\n"


def test_the_training_sample_learns_on_two_ranks(clip: Clip, tmp_path: Path) -> None:
    require("torch")
    code = f"""
        import shutil, subprocess, sys
        from pathlib import Path
        import cuvio, numpy

        for name, level in (("dark", 30), ("light", 220)):
            Path("videos", name).mkdir(parents=True)
            with cuvio.VideoWriter(f"videos/{{name}}/0.mp4", device="cpu") as writer:
                writer.write(numpy.full((20, 64, 64, 3), level, numpy.uint8))
            for copy in range(1, 4):
                shutil.copy(f"videos/{{name}}/0.mp4", f"videos/{{name}}/{{copy}}.mp4")
        for epochs in ("1", "8"):
            torchrun = "-m torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1".split()
            options = f"videos --epochs={{epochs}} --batch-size=2 --size=32".split()
            subprocess.run([sys.executable, *torchrun, "{ROOT}/samples/train_clips.py", *options], check=True)
    """
    printed = run_python(tmp_path, code, environment={"CUDA_VISIBLE_DEVICES": ""}).stdout
    losses = re.findall(r"epoch (\d): loss ([\d.]+)", printed)
    assert [int(epoch) for epoch, _ in losses] == list(range(8))
    assert float(losses[-1][1]) < float(losses[0][1])
