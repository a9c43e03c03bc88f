"""VideoWriter."""

from __future__ import annotations

import os
import re
import threading
import warnings
from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from . import _arrays, _native
from ._arguments import Backend, Device, Format, Rate, Tuning, as_list, native_arguments
from ._audio import samples_in
from ._errors import InvalidArgumentError
from ._frames import Frame, FrameBatch
from ._outputs import Destination, Target
from ._records import Chapter, WriterStatus

if TYPE_CHECKING:
    from uuid import UUID

_Self = TypeVar("_Self", bound="VideoWriter")


class VideoWriter:
    """Encodes arrays into a file, with NVENC, else with the CUDA encoder, else with libavcodec.

    The file gets its name in finish(), which the end of a `with` block calls. If the block raises, or the
    writer is dropped unfinished, no file is left and an earlier one stays as it was. The first frame sets the
    video's size, made even where 4:2:0 needs it; later frames of another size are fitted to that.

    Args:
        path: The file, whose extension chooses the container. "out.m3u8" makes HLS. Or a binary file
            object, or a function that takes the bytes as they come, which by default get MP4. Or an
            rtmp, rtmps, srt, udp or tcp URL, as a string or as a Url with options.
        frame_rate: Frames a second. By default arrays get 25, and a reader's frames keep their own timing.
        device: Where to convert and encode, as for VideoReader. By default the first frame's GPU.
        format: The arrays' channels. By default "gray", "rgb" or "rgba", by their number.
        channels_first: Whether arrays are (C, H, W). By default, unless their last axis is 1, 3 or 4 long.
        codec: "h264", "hevc", "av1" or "vp9". By default H.264, if the container holds it.
        backend: "hardware" fails where NVENC cannot do the job, and "software" always uses libavcodec.
        encoder: A back end, such as "nvenc" or "cuda", or one of libavcodec's encoders, such as "ffv1".
            "gpu" takes either of the first two, and fails where neither can do the job.
        pixel_format: The chroma subsampling and depth to code: "yuv444p". By default what plays everywhere.
        {compression options}
        container: In place of the extension: "mp4", "mkv", "ts".
        fragmented: Writes MP4 in fragments.
        segment_seconds: The length of HLS's segments, or of numbered files.
        overwrite: Without it, an existing file is a FileExistsError.
        tags: Of the file: {"title": "A walk"}.
        chapters: Those that start after the last frame are left out.
        keep_alpha: Keeps the alpha of RGBA frames: in WebM, or with an encoder such as "prores_ks".
        value_range: Black and white in floating-point arrays, such as (-1, 1).
        axes: The order of the arrays' axes, such as "CTHW", in place of `channels_first`. T is time.
        sample_rate: Adds a track for write_audio().
        channels: Of that track.
        audio_codec: "aac", "opus" or "flac". By default AAC, if the container holds it.
        audio_bitrate: In bits per second. By default about 80,000 a channel.
        numbered_files: Writes each segment as a file of its own, for a path such as "cam_%05d.mp4".
        segment_window: Keeps only the last so many segments, which makes HLS live.

    Raises:
        Error: If the file cannot be written, or an argument is wrong.
    """

    def __init__(
        self,
        path: Target,
        *,
        frame_rate: Rate | None = None,
        device: Device = None,
        format: Format | None = None,
        channels_first: bool | None = None,
        codec: str | None = None,
        backend: Backend = "automatic",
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
        keep_alpha: bool = False,
        value_range: tuple[float, float] = (0, 1),
        axes: str | None = None,
        sample_rate: int | None = None,
        channels: int = 2,
        audio_codec: str | None = None,
        audio_bitrate: int | None = None,
        numbered_files: bool = False,
        segment_window: int = 0,
    ) -> None:
        arguments = native_arguments(locals(), "self", "path")
        self._awaits_finish = False
        _arrays.require_format(format)
        _arrays.require_axes(axes, format, channels_first)
        self._format = format
        self._axes = axes
        self._channels = None if sample_rate is None else channels
        self._channels_first = channels_first
        self._gpu = "cuda" if arguments["device"] in (None, "cpu") else arguments["device"]
        self._destination = Destination(path)
        self._path = self._destination.name
        self._process = os.getpid()
        self._lock = threading.Lock()
        self._native = _native.Writer(self._destination.native(), arguments)

    @property
    def status(self) -> WriterStatus:
        """The encoder in use, and what it has written so far. The output's callback may ask for it too."""
        return self._native.status()

    def write(
        self,
        frames: Any,
        seconds: float | Iterable[float] | None = None,
        *,
        captions: bytes | None = None,
        user_data: Iterable[tuple[UUID, bytes]] | None = None,
    ) -> None:
        """Adds one frame, or a batch with one more axis in front. The pixels are copied before it returns.

        Args:
            frames: A Frame, a FrameBatch, or an array on the CPU or a GPU, such as NumPy's, PyTorch's or
                CuPy's, with any strides. Its dtype is uint8, uint16, or float16, bfloat16 or float32 with
                values in `value_range`.
            seconds: Each frame's time, for a variable frame rate. Give it for all frames of a file or for
                none.
            captions: For a single frame, in place of a Frame's own. See Frame.captions.
            user_data: Likewise. Each pair of a UUID and bytes becomes an SEI message of H.264 or HEVC.
        """
        messages: dict[str, Any] = {}
        if captions is not None:
            messages["captions"] = bytes(memoryview(captions))
        if user_data is not None:
            messages["user_data"] = [_user_data_bytes(pair) for pair in user_data]
        with self._lock:
            if isinstance(frames, Frame | FrameBatch):
                singles = [frames] if isinstance(frames, Frame) else frames
                writes = [partial(self._native.write_frame, frame._batch) for frame in singles]
            else:
                array = _arrays.describe(frames, self._native.stream_on, self._gpu)
                if self._axes:
                    pictures = _arrays.pictures_in(_arrays.as_thwc(array, self._axes), self._format, False)
                else:
                    pictures = _arrays.pictures_in(array, self._format, self._channels_first)
                writes = [partial(self._native.write_array, picture) for picture in pictures]
            if messages and len(writes) != 1:
                raise InvalidArgumentError(f"captions and user data go with one frame, not {len(writes)}")
            for write, time in zip(writes, _times(seconds, len(writes)), strict=True):
                write({"seconds": time, **messages})
                self._awaits_finish = True

    def write_audio(self, samples: Any) -> None:
        """Adds the next stretch of sound. The first sample plays with the first frame.

        Args:
            samples: An array on the CPU or a GPU, of floats from -1 to 1 or of int16. It is (N, channels) or
                (channels, N), or (N,) for mono. It may come well before its frames, but not long after.
        """
        if self._channels is None:
            raise InvalidArgumentError("the writer has no track for samples; give it a `sample_rate`")
        floats = samples_in(samples, self._channels).tobytes()
        with self._lock:
            self._native.write_audio(floats)

    def flush(self) -> None:
        """Waits until all frames so far have reached the output. In fragmented MP4 they end a fragment.

        Unless `tuning` is for low latency, the next frame becomes a key frame.
        """
        with self._lock:
            self._native.flush()
            self._destination.flush()

    def request_key_frame(self) -> None:
        """Makes the next frame that is written a key frame."""
        with self._lock:
            self._native.request_key_frame()

    def set_bitrate(self, bits_per_second: float) -> None:
        """Changes `bitrate` from the next frame on; the cap and the buffer keep their proportion to it.

        It is an error, after which the writer works on, if the encoder cannot do that.
        """
        with self._lock:
            self._native.set_bitrate(round(bits_per_second))

    def finish(self) -> None:
        """Encodes what is queued and completes the file. It is an error if there was no frame."""
        with self._lock:
            self._awaits_finish = False
            self._native.finish()
            self._destination.flush()
            self._destination.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, kind: object, *rest: object) -> None:
        if kind is None:
            self.finish()
        else:
            self._awaits_finish = False
            self._destination.close()
            self._native.close()

    def __del__(self) -> None:
        if getattr(self, "_awaits_finish", False) and self._process == os.getpid():
            message = f"{self._path} was not written: call finish(), or use the VideoWriter in a with block"
            warnings.warn(message, RuntimeWarning, stacklevel=2)

    def __repr__(self) -> str:
        return f"<cuvio.VideoWriter of {self._path!r}>"


def _with_compression_help(docstring: str) -> str:
    """Puts in the library's own words for its options."""
    options = _native.compression_help().items()
    return re.sub(
        r"( *)\{compression options\}\n",
        lambda line: "".join(f"{line[1]}{name}: {words}.\n" for name, words in options),
        docstring,
    )


VideoWriter.__doc__ = _with_compression_help(VideoWriter.__doc__ or "")


def _user_data_bytes(pair: Any) -> bytes:
    """The UUID's 16 bytes, and then the data."""
    try:
        key, data = pair
        return bytes(key.bytes + memoryview(data).tobytes())
    except (AttributeError, TypeError, ValueError):
        raise TypeError("user_data must be pairs of a uuid.UUID and bytes") from None


def _times(seconds: Any, count: int) -> list[float | None]:
    if seconds is None:
        return [None] * count
    times = as_list(seconds)
    if len(times) != count:
        raise InvalidArgumentError(f"there are {count} frames, and `seconds` has {len(times)} times")
    return [float(time) for time in times]
