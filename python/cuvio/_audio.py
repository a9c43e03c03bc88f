"""Sound as arrays: read_audio(), and other libraries' arrays to write."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from . import _native
from ._errors import InvalidArgumentError
from ._inputs import Source, native_input

_MOST_CHANNELS = 8


@dataclass(frozen=True, eq=False)
class AudioSamples:
    """A stretch of sound.

    Attributes:
        samples: A NumPy array of float32 from -1 to 1, with the shape (N, channels).
        sample_rate: Samples a second.
        start_seconds: The time of the first sample, on the clock of Frame.seconds.
    """

    samples: Any
    sample_rate: int
    start_seconds: float


def read_audio(
    source: Source,
    *,
    start_seconds: float | None = None,
    end_seconds: float | None = None,
    sample_rate: int | None = None,
    channels: int | None = None,
    track: int | None = None,
    strict: bool = False,
) -> AudioSamples:
    """Decodes a stretch of an audio track. Where the track has no sound within it, the samples are silent.

    Args:
        source: As for VideoReader. It need not have a video.
        start_seconds: On the clock of Frame.seconds. By default the track's start.
        end_seconds: Likewise. By default the track's end.
        sample_rate: What to resample to. By default the track's own.
        channels: What to mix to, from 1 to 8. By default the track's own.
        track: The track's index. By default the audio that a player would choose.
        strict: Raises for damage, where the default is a warning and silence in its place.
    """
    arguments = {name: value for name, value in locals().items() if name != "source"}
    return AudioSamples(*_native.read_audio(native_input(source), arguments))


def samples_in(array: Any, channels: int | None = None) -> Any:
    """A NumPy array of float32 with the shape (samples, channels). Without `channels`, the shape tells."""
    import numpy  # It takes longer to import than all the rest.

    host = numpy.asarray(_on_host(array))
    if host.dtype.kind != "f" and host.dtype != numpy.int16:
        raise InvalidArgumentError(f"samples must be floats from -1 to 1, or int16, not {host.dtype}")
    shape = host.shape
    if host.ndim == 3 and len(host) == 1:  # A model's batch of one.
        host = host[0]
    if host.ndim == 1:
        host = host[:, None]
    if host.ndim == 2 and channels is None and 1 <= min(host.shape) <= _MOST_CHANNELS:
        channels = min(host.shape)
    if host.ndim != 2 or channels not in host.shape:
        wanted = f"C = {channels}" if channels else f"C from 1 to {_MOST_CHANNELS}"
        raise InvalidArgumentError(
            f"an array of shape {shape} is not sound: that is (N,), or (N, C) or (C, N) with {wanted}"
        )
    floats = (host if host.shape[1] == channels else host.T).astype(numpy.float32)
    return floats / 32768 if host.dtype == numpy.int16 else floats


def _on_host(array: Any) -> Any:
    """Sound is small, so its own library fetches it from a GPU."""
    import numpy

    if hasattr(array, "detach") and hasattr(array, "cpu"):  # PyTorch, whose bfloat16 NumPy lacks.
        host = array.detach().cpu()
        return host.float() if host.is_floating_point() else host
    if hasattr(array, "__cuda_array_interface__") and hasattr(array, "get"):  # CuPy
        return array.get()
    if hasattr(array, "__dlpack__") and not hasattr(array, "__array__"):
        return numpy.from_dlpack(array, device="cpu")
    return array
