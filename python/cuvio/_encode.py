"""encode()."""

from __future__ import annotations

import io
from collections.abc import Iterable
from typing import Any

from ._arguments import Rate
from ._audio import AudioSamples, samples_in
from ._errors import InvalidArgumentError
from ._frames import FrameBatch
from ._writer import VideoWriter

_ARRAY_MARKS = ("__array_interface__", "__array__", "__dlpack__", "__cuda_array_interface__")


def encode(
    frames: Any,
    *,
    frame_rate: Rate | None = None,
    audio: Any = None,
    sample_rate: int | None = None,
    **options: Any,
) -> bytes:
    """Returns the bytes of a video file: by default an MP4 with its index in front. No disk is touched.

    Args:
        frames: What VideoWriter.write() takes, or an iterable of such, like a list or a generator.
        frame_rate: As for VideoWriter.
        audio: All of the sound, as for VideoWriter.write_audio(). Its shorter axis is that of the channels.
            It may also be what read_audio() returns, which needs no `sample_rate`.
        sample_rate: Of `audio`.
        options: VideoWriter's, such as `value_range`, `axes`, `quality` or `container`.
    """
    if isinstance(audio, AudioSamples):
        audio, sample_rate = audio.samples, sample_rate or audio.sample_rate
    if (audio is None) != (sample_rate is None):
        raise InvalidArgumentError("`audio` and `sample_rate` go together")
    if audio is not None:
        audio = samples_in(audio, options.get("channels"))
        options["channels"] = audio.shape[1]
    is_whole = isinstance(frames, FrameBatch) or any(hasattr(frames, mark) for mark in _ARRAY_MARKS)
    file = io.BytesIO()
    with VideoWriter(file, frame_rate=frame_rate, sample_rate=sample_rate, **options) as writer:
        # First, so that it is coded beside the frames.
        if audio is not None:
            writer.write_audio(audio)
        for each in frames if isinstance(frames, Iterable) and not is_whole else [frames]:
            writer.write(each)
    return file.getvalue()
