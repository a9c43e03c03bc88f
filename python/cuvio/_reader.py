"""VideoReader."""

from __future__ import annotations

import operator
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, SupportsIndex, TypeVar, cast, overload

from . import _native
from ._allocators import Allocator
from ._arguments import (
    Backend,
    Crop,
    Device,
    Filter,
    Fit,
    Format,
    Size,
    TimeOrigin,
    as_list,
    dtype_name,
    native_arguments,
    per_channel,
)
from ._errors import InvalidArgumentError, NoLengthError, OutOfRangeError, make_error
from ._frames import Frame, FrameBatch
from ._index import FrameIndex
from ._inputs import Source, survives_fork
from ._overlay import Overlay
from ._records import ReaderStatus, Track
from ._session import Pass, Session

_Self = TypeVar("_Self", bound="VideoReader")
_Array = TypeVar("_Array")


class VideoReader:
    """A video as a sequence of frames, decoded on all of the GPU's engines at once.

    `video[5]` is a Frame. `video[0:512:8]` and `video[[7, 3, 3]]` are each a FrameBatch, in one block of
    memory. Iterating gives Frames from the first on, and batches() gives them several at a time. A pipe or a
    live stream can only be iterated over, once. Threads that share a reader take turns; for speed, give each
    its own.

    Args:
        source: A path; a URL, as a string or a Url; the file's bytes, in any buffer; or a binary file object.
        device: "cuda", "cuda:1", 1, a torch.device or "cpu". By default the current GPU, or else the CPU.
        size: (width, height), in that order. With None for one side, it follows the picture's shape.
        fit: How a picture of another shape takes that size: "stretch" it, keep it "inside", "fill" the size
            and cut off the rest, or "letterbox" it.
        filter: How to resize. All but "nearest" are antialiased.
        crop: (x, y, width, height) of the upright picture, or (width, height) for its middle, before
            resizing.
        upright: Whether to turn the picture as the file says.
        format: The channels. "nv12" is the luma rows followed by the chroma rows, with no colour conversion.
        dtype: "uint8", "uint16", "float16" or "float32", or such a type of NumPy's or PyTorch's.
            Floating-point values run from 0 to 1.
        channels_first: Gives (C, H, W) in place of (H, W, C).
        mean: Floating-point values become (value - mean) / std. One number, or those of red, green and blue.
        std: See `mean`.
        tone_map: Whether to map HDR to SDR. By default it is, where it becomes RGB or 8 bits.
        overlay: A picture to blend over each frame.
        deinterlace: Makes interlaced frames progressive.
        track: The Track.index of the video to read. By default the one that a player would show.
        backend: "hardware" fails where NVDEC cannot decode the video, and "software" never uses it.
        strict: Raises at the first sign of damage, where the default is to count it and go on.
        low_latency: Hands each frame out as soon as its packet has come in: for live video.
        engines: The most decoders to run side by side. 0 means as many as keep all engines busy, or one for
            a live input up to 4K at 60 frames a second.
        buffer_bytes: A bound on the frames that are decoded ahead. 0 means 1.75 GiB at most.
        allocator: Where the frames' memory comes from: "torch" for PyTorch's allocator, or a function that
            takes a number of bytes and gives a contiguous array of at least that many. Work on the frames
            then belongs on the stream that the array was made on. By default the memory is cuvio's.

    Raises:
        Error: If the source cannot be read as video, or an argument is wrong.
    """

    def __init__(
        self,
        source: Source,
        *,
        device: Device = None,
        size: Size | None = None,
        fit: Fit = "stretch",
        filter: Filter = "bicubic",
        crop: Crop | None = None,
        upright: bool = True,
        format: Format = "rgb",
        dtype: object = "uint8",
        channels_first: bool = False,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        tone_map: bool | None = None,
        overlay: Overlay | None = None,
        deinterlace: bool = False,
        track: int | None = None,
        backend: Backend = "automatic",
        strict: bool = False,
        low_latency: bool = False,
        engines: int = 0,
        buffer_bytes: int = 0,
        allocator: Allocator | None = None,
    ) -> None:
        arguments = native_arguments(locals(), "self", "source")
        arguments.update(dtype=dtype_name(dtype), mean=per_channel(mean), std=per_channel(std))
        self.__setstate__((source, arguments))
        self._arguments["device"] = self._opened().reader.device

    def __getstate__(self) -> tuple[Source, dict[str, Any]]:
        return self._source, self._arguments

    def __setstate__(self, state: tuple[Source, dict[str, Any]]) -> None:
        self._source, self._arguments = state
        self._session: Session | None = None
        self._closed = False
        self._lock = threading.RLock()
        self._process = os.getpid()

    @property
    def device(self) -> str:
        """Where the frames are: "cpu" or "cuda:N"."""
        return str(self._arguments["device"])

    @property
    def track(self) -> Track:
        """The video as it is stored: its codec, duration, size and frame rate."""
        with self._turn():
            return self._opened().reader.track()

    @property
    def frame_shape(self) -> tuple[int, ...]:
        """The shape of a Frame, as far as the file's header tells."""
        with self._turn():
            return tuple(self._opened().reader.empty_batch().shape(True))

    @property
    def index(self) -> FrameIndex:
        """Each frame's time. It is made at its first use, from the packets and with no decoding."""
        with self._turn():
            return self._opened().index

    @property
    def status(self) -> ReaderStatus:
        """The decoder in use, and the frames read so far. It can still be had after close()."""
        with self._turn():
            if self._session is not None and self._session.last_status is not None:
                return self._session.last_status
            return self._opened().reader.status()

    def __len__(self) -> int:
        with self._turn():
            if not self._opened().reader.seekable:
                raise NoLengthError("a pipe or a live stream has no length until it has been read")
            return len(self.index)

    def __bool__(self) -> bool:
        return True

    @overload
    def __getitem__(self, key: slice | Iterable[SupportsIndex]) -> FrameBatch: ...
    @overload
    def __getitem__(self, key: SupportsIndex) -> Frame: ...
    def __getitem__(self, key: slice | Iterable[SupportsIndex] | SupportsIndex) -> Frame | FrameBatch:
        """The frame of that number, or those of a slice, a list or an array of numbers in any order."""
        if hasattr(key, "__index__") and getattr(key, "ndim", 0) == 0:
            return self[[cast(SupportsIndex, key)]][0]
        with self._turn():
            numbers = self._numbers(key)
            return FrameBatch(self._opened().pick(numbers))

    def read(self, frames: slice | Iterable[SupportsIndex], *, out: _Array) -> _Array:
        """Writes the frames of a slice or of some numbers into `out`, and returns it when they are complete.

        `out` is a contiguous array on the reader's device, of its dtype and of shape (N, *frame_shape). It is
        written after the work that is queued on its library's current stream.
        """
        with self._turn():
            self._opened().fill(self._numbers(frames), out)
        return out

    def frame_at(self, seconds: float) -> Frame:
        """The frame on show at that time. For several, index the reader with what `index` gives."""
        return self[self.index.at_time(seconds)]

    def origin_seconds(self, origin: TimeOrigin) -> float:
        """Where that origin lies on the file's clock: add it to a time that counts from there.

        "player" is the start of the video or of its sound, whichever is earlier, which a player shows as 0.
        """
        with self._turn():
            return self._opened().reader.origin_seconds({"time_origin": origin})

    def __iter__(self) -> Iterator[Frame]:
        return (Frame(batch) for batch in self._read(Pass(None), 1))

    def batches(
        self, size: int, frames: slice | Iterable[SupportsIndex] | None = None
    ) -> Iterator[FrameBatch]:
        """All frames, or those of a slice or of some numbers, `size` at a time. Decoding runs ahead.

        The last batch may be smaller, and so may one that ends where the video's size changes.
        """
        if operator.index(size) < 1:
            raise InvalidArgumentError(f"a batch's size must be 1 or more, not {size}")
        numbers = None if frames is None else self._numbers(frames)
        return (FrameBatch(batch) for batch in self._read(Pass(numbers), size))

    def close(self) -> None:
        """Stops decoding and closes the input, from any thread. Frames stay valid."""
        self._closed = True
        if self._session is not None:
            is_idle = self._turn().acquire(blocking=False)
            self._session.close(keep_status=is_idle)
            if is_idle:
                self._lock.release()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        name = f" of {self._session.name!r}" if self._session is not None else ""
        return f"<cuvio.VideoReader{name} on {self.device}>"

    def _turn(self) -> threading.RLock:
        if self._process != os.getpid():  # Another thread may have held it at the fork.
            self._lock, self._process = threading.RLock(), os.getpid()
        return self._lock

    def _opened(self) -> Session:
        """A session that was interrupted, or left behind by a fork, is replaced."""
        if self._closed:
            raise InvalidArgumentError("the reader is closed")
        if old := self._session:
            was_forked = old.process != os.getpid()
            if not was_forked and not old.reader.closed:
                return old
            if was_forked and not (old.reader.seekable and survives_fork(self._source)):
                raise make_error("context_lost", f"{old.name}: it cannot be read in a forked child", 0)
            if not old.reader.seekable:
                raise make_error(
                    "cancelled", f"{old.name}: a pipe cannot be read on after an interruption", 0
                )
            old.close(keep_status=False)
        self._session = Session(self._source, self._arguments)
        return self._session

    def _numbers(self, key: Any) -> list[int]:
        if isinstance(key, tuple):
            raise TypeError("a video has one axis to index; give several frames' numbers as a list")
        count = len(self.index)
        if isinstance(key, slice):
            return list(range(count)[key])
        return [_frame_number(number, count) for number in as_list(key)]

    def _read(self, own: Pass, size: int) -> Iterator[_native.Batch]:
        while True:
            with self._turn():
                batch = self._opened().go_on(own, size)
            if batch is None:
                return
            yield batch


def _frame_number(given: Any, count: int) -> int:
    if isinstance(given, bool) or not hasattr(given, "__index__"):
        raise TypeError(
            f"frame numbers must be integers, not {type(given).__name__}; for times use frame_at()"
        )
    number = operator.index(given)
    if not -count <= number < count:
        raise OutOfRangeError(f"there is no frame {number}: the video has {count} frames, numbered from 0")
    return number % count
