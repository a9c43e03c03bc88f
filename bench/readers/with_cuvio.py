"""cuvio. One file needs no threads. With one engine and its index made, it gives that file's ceilings."""

from functools import partial
from pathlib import Path

import torch

import cuvio
from readers.checking import Results
from readers.jobs import CLIP_PICKS, CLIP_SIDE, LONG_FRAMES, LONG_PICKS, Files, Kind, spaced
from readers.ways import BATCH, Way, on_threads

VERSION = cuvio.__version__
IDLE_DECODERS = 24  # So many are kept from run to run.

open_video = partial(cuvio.VideoReader, channels_first=True, backend="hardware")
open_clip = partial(open_video, size=(CLIP_SIDE, CLIP_SIDE), filter="bilinear")


def every_frame(engines: int, videos: list[Path], results: Results) -> None:
    done = 0
    with open_video(videos[0], engines=engines) as reader:
        for batch in reader.batches(BATCH):
            results.take(videos[0], range(done, done + len(batch)), torch.from_dlpack(batch))
            done += len(batch)


def spaced_frames_of(reader: cuvio.VideoReader, videos: list[Path], results: Results) -> None:
    numbers = spaced(len(reader), LONG_PICKS)
    results.take(videos[0], numbers, torch.from_dlpack(reader[numbers]))


def spaced_frames(videos: list[Path], results: Results) -> None:
    with open_video(videos[0]) as reader:
        spaced_frames_of(reader, videos, results)


def clips(threads: int, videos: list[Path], results: Results) -> None:
    def read(video: Path) -> None:
        with open_clip(video) as reader:
            numbers = spaced(len(reader), CLIP_PICKS)
            results.take(video, numbers, torch.from_dlpack(reader[numbers]))

    on_threads(threads, read, videos)


def loaded_clips(videos: list[Path], results: Results) -> None:
    with cuvio.ClipLoader(
        videos,
        size=(CLIP_SIDE, CLIP_SIDE),
        filter="bilinear",
        backend="hardware",
        batch_size=8,
        frames_per_clip=CLIP_PICKS,
    ) as loader:
        for batch in loader:
            for clip, frames in zip(batch.clips, torch.from_dlpack(batch), strict=True):
                results.take(videos[clip.source], clip.frames, frames)


def ways(engines: int, files: Files) -> list[Way]:
    indexed = open_video(files.looped(LONG_FRAMES), engines=1)
    len(indexed)
    threads = min(4 * engines, IDLE_DECODERS)
    return [
        Way("every", "plain", Kind.FAST, partial(every_frame, 0)),
        Way("every", "one engine", Kind.CEILING, partial(every_frame, 1)),
        Way("spaced", "plain", Kind.FAST, spaced_frames),
        Way("spaced", "one engine", Kind.CEILING, partial(spaced_frames_of, indexed)),
        Way("clips", "ClipLoader", Kind.FAST, loaded_clips),
        Way("clips", f"{threads} threads", Kind.FAST, partial(clips, threads)),
        Way("clips", "plain", Kind.PLAIN, partial(clips, 1)),
    ]
