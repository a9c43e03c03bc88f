"""ClipLoader."""

from __future__ import annotations

import operator
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, astuple, dataclass
from typing import Any, Literal, SupportsIndex, TypeVar

from . import _native
from ._allocators import Allocator, native_allocator
from ._arguments import (
    Backend,
    Crop,
    Device,
    Filter,
    Fit,
    Format,
    as_list,
    dtype_name,
    native_arguments,
    per_channel,
)
from ._errors import Error, InvalidArgumentError, OutOfRangeError
from ._frames import FrameBatch, _Pixels
from ._inputs import Source, native_input

_Self = TypeVar("_Self", bound="ClipLoader")

# Python runs its signal handlers between two waits.
_WAIT_SECONDS = 0.05


@dataclass(frozen=True)
class ClipSource:
    """A video for a ClipLoader, with choices of its own.

    Attributes:
        source: A path, a URL or the file's bytes.
        start_seconds: Where the part to sample from starts, on the file's own clock.
        end_seconds: Where it ends.
        frames: These frames, in place of the loader's sampling.
        seconds: The frames nearest to these times, likewise.
        crop: In place of the loader's crop.
        mirror: In place of the loader's chance to mirror.
    """

    source: Source
    _: KW_ONLY
    start_seconds: float | None = None
    end_seconds: float | None = None
    frames: Iterable[SupportsIndex] | None = None
    seconds: Iterable[float] | None = None
    crop: Crop | None = None
    mirror: bool | None = None


@dataclass(frozen=True)
class RandomCrop:
    """A part of the picture, drawn for each clip as torchvision's RandomResizedCrop does.

    Attributes:
        min_area: As a share of the picture's.
        max_area: Likewise.
        min_aspect: Width over height.
        max_aspect: Likewise.
    """

    min_area: float = 0.08
    max_area: float = 1
    min_aspect: float = 3 / 4
    max_aspect: float = 4 / 3


@dataclass(frozen=True)
class LoadedClip:
    """How one clip of a batch was made.

    Attributes:
        source: Its number in the list of sources.
        frames: The frames' numbers, with those of the padding.
        padding: So many of the last frames only fill the clip up.
        crop: (x, y, width, height) of the upright picture, if it was cropped.
        mirror: Whether left and right were swapped.
    """

    source: int
    frames: tuple[int, ...]
    padding: int
    crop: tuple[int, int, int, int] | None
    mirror: bool


@dataclass(frozen=True)
class FailedClip:
    """A source that was skipped or replaced.

    Attributes:
        source: Its number in the list of sources.
        error: What was wrong with it.
    """

    source: int
    error: Error


class ClipBatch(_Pixels):
    """Clips in one array of (B, T, C, H, W) or (B, T, H, W, C). torch.from_dlpack() takes it with no copy.

    It is also a sequence of FrameBatches, one for each clip, which share its memory.
    """

    __slots__ = ("_clips",)
    _single = False

    def __init__(self, batch: _native.Batch, clips: Iterable[LoadedClip]) -> None:
        super().__init__(batch)
        self._clips = tuple(clips)

    @property
    def clips(self) -> tuple[LoadedClip, ...]:
        """How each clip was made."""
        return self._clips

    @property
    def sources(self) -> list[int]:
        """Each clip's number in the list of sources, to look up its label."""
        return [clip.source for clip in self._clips]

    def __len__(self) -> int:
        return len(self._clips)

    def __iter__(self) -> Iterator[FrameBatch]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, key: SupportsIndex) -> FrameBatch:
        index = operator.index(key)
        if not -len(self) <= index < len(self):
            raise OutOfRangeError(f"there is no clip {index} in a batch of {len(self)}")
        frames = self.shape[1]
        return FrameBatch(self._batch.slice(index % len(self) * frames, frames))


class ClipLoader:
    """Turns many videos into batches of clips for training, with all of the GPU's engines at work.

    A loop over it gives the ClipBatches that are left of the current epoch, and then moves on to the next
    epoch. The batches and their order depend only on the arguments. Use it in the training process itself,
    with no DataLoader around it.

    Args:
        sources: Paths, URLs, files' bytes or ClipSources. Each gives one clip in each epoch.
        size: (width, height) of the clips.
        batch_size: In clips.
        frames_per_clip: T.
        sampling: "evenly_spaced" over the video, a "random_window" of it, or its "middle_window".
        stride: A window takes every so many frames.
        fps: Or so many frames a second.
        padding: A clip that is too short repeats its "last_frame" or is made to "loop". With "none", its
            source counts as bad.
        random_crop: A RandomCrop, or True for the usual one. The part is resized to `size`.
        mirror_probability: The chance that left and right of a clip are swapped.
        shuffle: Gives each epoch an order of its own.
        seed: All that is drawn follows from it. Give every rank the same one.
        rank: The loader takes every `world_size`th source of the epoch's order, from this one on.
        world_size: The number of ranks.
        drop_last: Leaves out the end of the order, so that every rank has the same number of full batches.
        bad_source: For a source that cannot be read, "raise" the error, "skip" it and make the batch smaller,
            or "replace" it with a random other. `failures` lists those of the last two.
        threads: How many videos are read at once. 0 means enough for all NVDEC engines, or one a core.
        prefetch: How many batches are made ahead. 0 means enough to keep the threads busy.
        device: As for VideoReader, and so are all further arguments. `channels_first` is on by default.
        fit: "stretch", "fill" or "letterbox".
        filter: How to resize.
        crop: The same part of every picture.
        upright: Whether to turn the picture as the file says.
        format: The channels.
        dtype: The samples' type.
        channels_first: Gives (B, T, C, H, W) in place of (B, T, H, W, C).
        mean: Floating-point values become (value - mean) / std.
        std: See `mean`.
        tone_map: Whether to map HDR to SDR.
        deinterlace: Makes interlaced frames progressive.
        backend: "hardware" or "software", to insist on one.
        strict: Counts a source with any damage as bad.
        allocator: Where the batches' memory comes from.

    Raises:
        Error: If an argument is wrong. Sources are opened only when their turn comes.
    """

    def __init__(
        self,
        sources: Iterable[Source | ClipSource],
        *,
        size: tuple[int, int],
        batch_size: int = 1,
        frames_per_clip: int = 8,
        sampling: Literal["evenly_spaced", "random_window", "middle_window"] = "evenly_spaced",
        stride: int = 1,
        fps: float | None = None,
        padding: Literal["last_frame", "loop", "none"] = "last_frame",
        random_crop: RandomCrop | bool = False,
        mirror_probability: float = 0,
        shuffle: bool = False,
        seed: int = 0,
        rank: int = 0,
        world_size: int = 1,
        drop_last: bool = False,
        bad_source: Literal["raise", "skip", "replace"] = "raise",
        threads: int = 0,
        prefetch: int = 0,
        device: Device = None,
        fit: Fit = "stretch",
        filter: Filter = "bicubic",
        crop: Crop | None = None,
        upright: bool = True,
        format: Format = "rgb",
        dtype: object = "uint8",
        channels_first: bool = True,
        mean: float | Sequence[float] | None = None,
        std: float | Sequence[float] | None = None,
        tone_map: bool | None = None,
        deinterlace: bool = False,
        backend: Backend = "automatic",
        strict: bool = False,
        allocator: Allocator | None = None,
    ) -> None:
        arguments = native_arguments(locals(), "self", "sources")
        if isinstance(sources, str | bytes):
            raise TypeError("sources must be a list of videos, not one video")
        bounds = RandomCrop() if random_crop is True else random_crop
        arguments.update(
            random_crop=astuple(bounds) if bounds else None,
            dtype=dtype_name(dtype),
            mean=per_channel(mean),
            std=per_channel(std),
            allocator=native_allocator(allocator),
        )
        self._loader = _native.Loader([_native_source(source) for source in sources], arguments)
        self._failures: dict[int, FailedClip] = {}
        self._lock = threading.RLock()  # A signal handler may ask for the state during a wait.

    @property
    def device(self) -> str:
        """Where the batches are: "cpu" or "cuda:N"."""
        return self._loader.device

    @property
    def epoch(self) -> int:
        """That of the next batch, from 0."""
        return self._loader.position[0]

    @property
    def failures(self) -> list[FailedClip]:
        """The sources that have been skipped or replaced so far, each with its latest error."""
        return list(self._failures.values())

    def __len__(self) -> int:
        """This rank's batches in an epoch. A batch whose sources are all skipped counts, and is not given."""
        return self._loader.batches_per_epoch

    def __iter__(self) -> Iterator[ClipBatch]:
        while (batch := self._read()) is not None:
            if batch.clips:
                yield batch

    def seek(self, epoch: int, batch: int = 0) -> None:
        """Goes on from that batch of that epoch."""
        with self._lock:
            self._loader.seek(epoch, batch)

    def state_dict(self) -> dict[str, int]:
        """Which batch is next, for a checkpoint. It is the same on every rank if `drop_last` is on."""
        with self._lock:
            epoch, batch = self._loader.position
        return {"epoch": epoch, "batch": batch}

    def load_state_dict(self, state: Mapping[str, int]) -> None:
        """Goes on where a loader with the same arguments was, with the batches that it would have given."""
        self.seek(state["epoch"], state["batch"])

    def close(self) -> None:
        """Stops loading, from any thread. Batches stay valid."""
        self._loader.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<cuvio.ClipLoader of {len(self)} batches on {self.device}>"

    def _read(self) -> ClipBatch | None:
        with self._lock:
            while not self._loader.wait(_WAIT_SECONDS):
                pass
            found = self._loader.read()
        if not found:
            return None
        pixels, clips, failures = found
        self._failures.update((source, FailedClip(source, error)) for source, error in failures)
        return ClipBatch(pixels, (LoadedClip(*clip) for clip in clips))


def _native_source(given: Source | ClipSource) -> _native.Input | dict[str, Any]:
    if not isinstance(given, ClipSource):
        return _reusable_input(given)
    lists = {
        name: as_list(values)
        for name in ("frames", "seconds")
        if (values := getattr(given, name)) is not None
    }
    if not all(lists.values()):
        raise InvalidArgumentError("a ClipSource's list of frames or times is empty")
    return {**vars(given), **lists, "input": _reusable_input(given.source)}


def _reusable_input(source: Source) -> _native.Input:
    if hasattr(source, "read"):
        raise TypeError("a file object cannot be read in each epoch; give its path or its bytes")
    return native_input(source)
