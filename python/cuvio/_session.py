"""One C++ reader, which has one position, behind any number of passes and indexing."""

from __future__ import annotations

import os
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from . import _native
from ._allocators import native_allocator, size_in_bytes, writable
from ._errors import Error, InvalidArgumentError
from ._index import FrameIndex
from ._inputs import Source, is_url, native_input
from ._records import ReaderStatus

_MOST_FRAMES_AHEAD = 1024
_LARGE_BATCH = 256


@dataclass(eq=False)
class Pass:
    """An iteration over some frames, or over all."""

    numbers: list[int] | None
    done: int = 0
    last_seconds: float | None = None


class Session:
    """For one thread at a time, but for close()."""

    def __init__(self, source: Source, arguments: dict[str, Any]) -> None:
        opened = native_input(source)
        self.name = opened.name
        self.reader = _native.Reader(
            opened, {**arguments, "allocator": native_allocator(arguments.get("allocator"))}
        )
        self.process = os.getpid()
        self.last_status: ReaderStatus | None = None
        self._is_local = self.reader.seekable and not (is_url(source) or hasattr(source, "read"))
        self._index: FrameIndex | None = None
        self._has_moved = False
        # What the reader gives next: the rest of a pass, or frames that are likely to be asked for.
        self._next: Pass | range | None = None
        self._last_number = -1
        self._steps: set[int] = set()
        self._streak = 0

    @property
    def index(self) -> FrameIndex:
        if self._index is None:
            self._index = FrameIndex(self.reader.index())
        return self._index

    def pick(self, numbers: list[int]) -> _native.Batch:
        """Requests that go on in even steps, as in a loop over video[n], are decoded ahead of time."""
        expected, self._next, self._has_moved = self._next, None, True
        count = len(numbers)
        if not self._goes_on_evenly(numbers):
            return self.reader.batch(numbers)
        if not isinstance(expected, range) or list(expected[:count]) != numbers:
            ahead = min(4 * self._streak, _MOST_FRAMES_AHEAD)
            expected = range(numbers[0], len(self.index), min(self._steps))[: count + ahead]
            self.reader.select(list(expected))
        batch = self.reader.read_batch(count)
        if len(batch) < count:
            return self.reader.batch(numbers)  # It raises the reason.
        self._next = expected[count:]
        return batch

    def fill(self, numbers: list[int], out: Any) -> None:
        like = self.reader.empty_batch()
        memory = writable(out, self.reader.device, self.reader.stream(), "out")
        given, wanted = tuple(memory.shape), (len(numbers), *like.shape(True))
        if (given, memory.dtype) != (wanted, like.dtype):
            raise InvalidArgumentError(
                f"out is {given} {memory.dtype}, and the frames are {wanted} {like.dtype}"
            )
        if numbers:
            self._next, self._has_moved = None, True
            self.reader.fill(numbers, memory.owner, memory.address, size_in_bytes(memory))

    def go_on(self, own: Pass, size: int) -> _native.Batch | None:
        """The pass's next frames. It finds its place again if the reader was used otherwise meanwhile."""
        is_in_place, self._next = self._next is own, None
        if not is_in_place and not self._move_to(own):
            return None
        # The next frame of a file is never long in coming.
        if size == 1 and is_in_place and own.numbers is None and self._is_local:
            batch = self.reader.read_at_once()
        else:
            batch = self.reader.read_batch(self._room_for(own, size))
        if len(batch) == 0:
            return None
        own.done += len(batch)
        own.last_seconds = batch.seconds[-1]
        self._next = own
        return batch

    def close(self, keep_status: bool) -> None:
        if keep_status:
            with suppress(Error):
                self.last_status = self.reader.status()
        self.reader.close()

    def _goes_on_evenly(self, numbers: list[int]) -> bool:
        steps = {later - earlier for earlier, later in pairwise([self._last_number, *numbers])}
        is_even = steps == self._steps and len(steps) == 1 and min(steps) > 0
        self._streak = self._streak + len(numbers) if is_even else 0
        self._steps = steps
        self._last_number = numbers[-1] if numbers else -1
        return is_even

    def _move_to(self, own: Pass) -> bool:
        """False if the pass is at its end."""
        had_moved, self._has_moved = self._has_moved, True
        if own.numbers is not None:
            self.reader.select(own.numbers[own.done :])
        elif own.last_seconds is not None and self.reader.seekable:
            # By time, since frames that damage has cost are not counted.
            if own.last_seconds >= self.index.seconds(-1):
                return False
            self.reader.seek(self.index.at_time(own.last_seconds) + 1)
        elif had_moved and self.reader.seekable:
            self.reader.seek(0)
        return True

    def _room_for(self, own: Pass, size: int) -> int:
        """A batch takes the memory of as many frames as are asked for."""
        if own.numbers is not None:
            return max(1, min(size, len(own.numbers) - own.done))
        if size > _LARGE_BATCH and self.reader.seekable:
            return max(1, min(size, len(self.index) - own.done))
        return size
