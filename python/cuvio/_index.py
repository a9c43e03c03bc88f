"""Frame numbers and times."""

from __future__ import annotations

import math

from . import _native


class FrameIndex:
    """Every frame of a video, with its time. The lists of frame numbers that it gives index a VideoReader.

    Times are seconds on the file's own clock, so the first frame may lie before or after 0. A number or a
    time that the video does not have is an IndexError.
    """

    def __init__(self, native: _native.FrameIndex) -> None:
        self._native = native

    def __len__(self) -> int:
        return len(self._native)

    @property
    def end_seconds(self) -> float:
        """When the last frame ends."""
        return self._native.end_seconds()

    def seconds(self, number: int) -> float:
        """When that frame is shown. Negative numbers count from the end."""
        return self._native.seconds(number + len(self) if -len(self) <= number < 0 else number)

    def at_time(self, seconds: float) -> int:
        """The frame on show at that time."""
        return self._native.at_time(seconds)

    def nearest(self, seconds: float, tolerance: float | None = None) -> int:
        """The frame whose own time is nearest, for times that were rounded, such as a data set's in float32.

        It may be `tolerance` seconds off at most. Without one, the time may lie half a frame outside the
        video.
        """
        return self._native.nearest(float(seconds), None if tolerance is None else float(tolerance))

    def between(self, start: float, end: float = math.inf) -> list[int]:
        """The frames on show from `start` until just before `end`."""
        return self._native.between(start, end)

    def at_rate(self, fps: float, start: float | None = None, end: float = math.inf) -> list[int]:
        """The frames on show at `start`, 1 / `fps` later and so on, before `end`."""
        return self._native.at_rate(float(fps), self.seconds(0) if start is None else start, end)

    def evenly_spaced(self, count: int) -> list[int]:
        """The middle frames of `count` equal parts of the video."""
        return self._native.evenly_spaced(count)

    def key_frames(self) -> list[int]:
        """The frames at which decoding can start, which are the quickest to read."""
        return self._native.key_frames()
