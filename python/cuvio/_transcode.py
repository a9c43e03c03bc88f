"""transcode()."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _native
from ._arguments import (
    Backend,
    Crop,
    Device,
    Filter,
    Fit,
    Path,
    Rate,
    Size,
    TimeOrigin,
    Tuning,
    native_arguments,
)
from ._inputs import Source, files_behind, native_input
from ._outputs import Destination, Target
from ._overlay import Overlay
from ._records import Chapter, Track, TranscodeProgress, TranscodeResult


@dataclass(frozen=True)
class Rendition:
    """One of several sizes of a video.

    Attributes:
        size: (width, height), as for VideoReader.
        quality: If this or `bitrate` is given, it takes the place of transcode()'s choice of rate.
        bitrate: The average, in bits per second.
        max_bitrate: In place of transcode()'s.
        path: By default the output's name with the size added: "out_720p.mp4". HLS has no use for it.
    """

    size: Size
    _: KW_ONLY
    quality: float | None = None
    bitrate: int | None = None
    max_bitrate: int | None = None
    path: Path | None = None


def transcode(
    source: Source,
    output: Target,
    *,
    device: Device = None,
    size: Size | None = None,
    fit: Fit = "stretch",
    filter: Filter = "bicubic",
    crop: Crop | None = None,
    upright: bool = True,
    tone_map: bool | None = None,
    overlay: Overlay | None = None,
    deinterlace: bool = False,
    track: int | None = None,
    decoder_backend: Backend = "automatic",
    strict: bool = False,
    low_latency: bool = False,
    engines: int = 0,
    buffer_bytes: int = 0,
    start_seconds: float = 0,
    end_seconds: float | None = None,
    time_origin: TimeOrigin = "player",
    frame_rate: Rate | None = None,
    keep_track: Callable[[Track], bool] | None = None,
    audio_codec: str | None = None,
    audio_bitrate: int | None = None,
    renditions: Iterable[Rendition] = (),
    codec: str | None = None,
    encoder_backend: Backend = "automatic",
    encoder: str | None = None,
    pixel_format: str | None = None,
    preset: str | None = None,
    tuning: Tuning = "quality",
    quality: float | None = None,
    qp: int | None = None,
    bitrate: int | None = None,
    lossless: bool = False,
    constant_bitrate: bool = False,
    max_bitrate: int | None = None,
    buffer_bits: int | None = None,
    gop: int | None = None,
    scene_cuts: bool = True,
    b_frames: int | None = None,
    lookahead: int | None = None,
    adaptive_quantization: bool | None = None,
    libavcodec_options: Mapping[str, str] | None = None,
    parallel_gops: int | None = None,
    split_frame: bool | None = None,
    container: str | None = None,
    fragmented: bool = False,
    segment_seconds: float = 6,
    overwrite: bool = False,
    tags: Mapping[str, str] | None = None,
    chapters: Iterable[Chapter] | None = None,
    on_progress: Callable[[TranscodeProgress], object] | None = None,
    numbered_files: bool = False,
    segment_window: int = 0,
) -> TranscodeResult:
    """Encodes a video anew and carries its other tracks along.

    Ctrl-C ends the output early as a playable file, and then raises. The callbacks may run on another thread;
    what they raise comes out of this call, and leaves no file.

    Args:
        source: As for VideoReader. So are the arguments from `device` to `buffer_bytes`.
        output: As for VideoWriter. So are the arguments from `codec` to `tags`, and the last two.
        decoder_backend: VideoReader's `backend`.
        encoder_backend: VideoWriter's `backend`.
        start_seconds: Where the part to keep starts, from the input's start. All tracks are cut to it.
        end_seconds: Where it ends.
        time_origin: What those two count from: the start as a "player" shows it, the "first_frame", or the
            0 of the "file_clock", as a Frame's seconds do.
        frame_rate: Frames are dropped and repeated to make this constant rate.
        keep_track: Is asked about each track beside the video. By default all are kept.
        audio_codec: "aac", "opus" or "flac"; or "copy", to convert only what the container cannot hold.
        audio_bitrate: Bits per second of each audio track, which is then always coded anew.
        renditions: Sizes to make from one decode: a file each, or the variants of one HLS playlist.
        chapters: On the output's clock. By default the input's, cut to the part that is kept.
        on_progress: Is called after each frame.
    """
    arguments = native_arguments(locals(), "source", "output")
    reading = {**arguments, "backend": decoder_backend}
    writing = {**arguments, "backend": encoder_backend}
    writing["renditions"] = [_with_rendition(writing, rendition) for rendition in renditions]
    writing["other_inputs"] = files_behind(source) + files_behind(getattr(overlay, "picture", None))
    destination = Destination(output)
    try:
        destination.require_distinct_from(source, writing["other_inputs"])
        result = _native.transcode(native_input(source), destination.native(), reading, writing)
        destination.flush()
        return result
    finally:
        destination.close()


def _with_rendition(writing: dict[str, Any], rendition: Rendition) -> dict[str, Any]:
    own = {name: value for name, value in native_arguments(vars(rendition)).items() if value is not None}
    if "quality" in own or "bitrate" in own:
        own = {"quality": None, "qp": None, "bitrate": None, "lossless": None, **own}
    return {**writing, **own, "path": os.fsencode(rendition.path or "")}
