"""DALI, for the clips alone. Its video decoder takes frame numbers, which its video readers do not, and
spreads a batch over the pipeline's threads."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from nvidia import dali

from readers.checking import Results
from readers.jobs import CLIP_FRAMES, CLIP_PICKS, CLIP_SIDE, Files, Kind, spaced
from readers.ways import THREADS, Way, on_threads

VERSION = dali.__version__
NUMBERS = spaced(CLIP_FRAMES, CLIP_PICKS)


def pipeline_for(batches: list[list[Path]], threads: int) -> Any:
    contents = ([np.fromfile(video, np.uint8) for video in batch] for batch in batches)
    pipeline = dali.Pipeline(batch_size=len(batches[0]), num_threads=threads, device_id=0)
    with pipeline:
        coded = dali.fn.external_source(contents)
        frames = dali.fn.decoders.video(coded, device="mixed", frames=NUMBERS, affine=False)
        pipeline.set_outputs(dali.fn.resize(frames, size=(CLIP_SIDE, CLIP_SIDE)))
    return pipeline


def clips(pipelines: int, threads: int, batch_size: int, videos: list[Path], results: Results) -> None:
    def read(own: list[Path]) -> None:
        batches = [own[first : first + batch_size] for first in range(0, len(own), batch_size)]
        pipeline = pipeline_for(batches, threads)
        for batch in batches:
            (loaded,) = pipeline.run()
            for video, frames in zip(batch, loaded, strict=True):
                results.take(video, NUMBERS, torch.from_dlpack(frames).permute(0, 3, 1, 2).clone())
            torch.cuda.current_stream().synchronize()

    on_threads(pipelines, read, [videos[first::pipelines] for first in range(pipelines)])


def ways(engines: int, _files: Files) -> list[Way]:
    threads = THREADS["clips"] * engines
    return [
        Way("clips", f"{threads} threads", Kind.FAST, partial(clips, 1, threads, 2 * threads)),
        Way("clips", f"{engines} pipelines of 3 threads", Kind.FAST, partial(clips, engines, 3, 6)),
        Way("clips", "plain: 4 threads", Kind.PLAIN, partial(clips, 1, 4, 8)),
    ]
