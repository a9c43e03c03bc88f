"""DALI, for the clips alone. Its video decoder spreads a batch over the pipeline's threads. Its video reader
decodes one clip at a time, and is slow whenever the file changes. So that is at its best with a pipeline for
each of the job's files, which it then reads again and again."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from nvidia import dali

from readers.checking import Results
from readers.jobs import CLIP_FRAMES, CLIP_PICKS, CLIP_SIDE, Files, Kind, spaced
from readers.ways import Way, on_threads

VERSION = dali.__version__
NUMBERS = spaced(CLIP_FRAMES, CLIP_PICKS)

Batches = list[list[Path]]


def from_decoder(batches: Batches, _scratch: Path) -> Any:
    contents = ([np.fromfile(video, np.uint8) for video in batch] for batch in batches)
    coded = dali.fn.external_source(contents)
    return dali.fn.decoders.video(coded, device="mixed", frames=NUMBERS, affine=False)


def from_reader(batches: Batches, scratch: Path) -> Any:
    """Spacing its frames evenly from the first number to the last gives the job's own."""
    listing = scratch / "clips.txt"
    listing.write_text(
        "".join(f"{video} 0 {NUMBERS[0]} {NUMBERS[-1] + 1}\n" for batch in batches for video in batch)
    )
    frames, _labels = dali.fn.experimental.readers.video(
        device="gpu",
        file_list=str(listing),
        file_list_format="frames",
        sequence_length=CLIP_PICKS,
        uniform_sample=True,
    )
    return frames


def clips(
    source: Callable[[Batches, Path], Any], pipelines: int, threads: int, videos: list[Path], results: Results
) -> None:
    def read(own: list[Path]) -> None:
        batches = [own[first : first + 2 * threads] for first in range(0, len(own), 2 * threads)]
        pipeline = dali.Pipeline(batch_size=len(batches[0]), num_threads=threads, device_id=0)
        with tempfile.TemporaryDirectory() as scratch:
            with pipeline:
                frames = source(batches, Path(scratch))
                pipeline.set_outputs(dali.fn.resize(frames, size=(CLIP_SIDE, CLIP_SIDE)))
            pipeline.build()
        for batch in batches:
            (loaded,) = pipeline.run()
            # The reader fills its last batch from the next epoch.
            for video, frames in zip(batch, loaded, strict=False):
                results.take(video, NUMBERS, torch.from_dlpack(frames).permute(0, 3, 1, 2).clone())
            torch.cuda.current_stream().synchronize()

    on_threads(pipelines, read, [videos[first::pipelines] for first in range(pipelines)])


def ways(engines: int, files: Files) -> list[Way]:
    threads, pipelines = 2 * engines, len(files.clips)
    return [
        Way("clips", f"decoder, {threads} threads", Kind.FAST, partial(clips, from_decoder, 1, threads)),
        Way("clips", "reader, a pipeline a file", Kind.FAST, partial(clips, from_reader, pipelines, 1)),
        Way("clips", "plain: reader", Kind.PLAIN, partial(clips, from_reader, 1, 1)),
    ]
