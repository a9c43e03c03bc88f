"""Other libraries' arrays as sound to write."""

from __future__ import annotations

from typing import Any

from ._errors import InvalidArgumentError

_MOST_CHANNELS = 8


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
