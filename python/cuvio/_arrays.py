"""Other libraries' arrays as pictures to write."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from . import _native
from ._errors import InvalidArgumentError
from ._frames import DLPACK_CUDA

_DLPACK_CUDA_MANAGED = 13
_CHANNELS = {"gray": 1, "rgb": 3, "bgr": 3, "rgba": 4, "bgra": 4}
_USUAL_FORMATS = {1: "gray", 3: "rgb", 4: "rgba"}


@dataclass
class Array:
    """Memory that `owner` keeps alive. Strides are in bytes."""

    owner: object
    address: int
    shape: list[int]
    strides: list[int]
    dtype: str
    device: str = "cpu"
    stream: int | None = None


def describe(array: Any, stream_on: Callable[[str], int], gpu: str) -> Array:
    """`stream_on` gives the stream that will read on a device. `gpu` is for an array that names none."""
    if hasattr(array, "__dlpack_device__"):
        kind, number = array.__dlpack_device__()
        if kind in (DLPACK_CUDA, _DLPACK_CUDA_MANAGED):
            device = f"cuda:{number}"
            return _through_dlpack(array, device, stream_on(device))
    if hasattr(array, "__cuda_array_interface__"):
        return _through_interface(array, array.__cuda_array_interface__, gpu)
    # NumPy's own DLPack refuses some read-only and oddly strided arrays.
    if hasattr(array, "__dlpack__") and not hasattr(array, "__array_interface__"):
        return _through_dlpack(array, "cpu", None)
    return on_host(array)


def on_host(array: Any) -> Array:
    import numpy  # It takes longer to import than all the rest.

    host = numpy.asarray(array)
    if host.dtype.name == "bfloat16":  # JAX's, which NumPy's interface cannot name.
        return replace(on_host(host.view(numpy.uint16)), dtype="bfloat16")
    if host.dtype.kind not in "biufc":
        raise TypeError(f"a frame must be an array of numbers, not {type(array).__name__}")
    return _through_interface(host, host.__array_interface__, "cpu")


def _through_dlpack(array: Any, device: str, stream: int | None) -> Array:
    if getattr(array, "requires_grad", False):
        array = array.detach()
    try:
        capsule = array.__dlpack__(stream=stream, max_version=(1, 0))
    except TypeError:  # From before DLPack had versions.
        capsule = array.__dlpack__(stream=stream)
    return Array(capsule, *_native.describe_dlpack(capsule), device, stream)


def _through_interface(owner: object, interface: dict[str, Any], device: str) -> Array:
    import numpy

    dtype = numpy.dtype(interface["typestr"])
    shape = list(interface["shape"])
    compact = [dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape))]
    strides = list(interface.get("strides") or compact)
    return Array(owner, interface["data"][0], shape, strides, str(dtype), device, interface.get("stream"))


def pictures_in(array: Array, format: str | None, channels_first: bool | None) -> list[dict[str, Any]]:
    """Each picture as the native writer takes it: with its rows, columns and channels in that order."""
    axes = list(zip(array.shape, array.strides, strict=True))
    if format == "nv12" or len(axes) == 2:
        axes.append((1, 0))
    elif len(axes) in (3, 4) and _has_channels_first(array.shape, channels_first):
        axes.append(axes.pop(-3))
    if len(axes) not in (3, 4):
        raise _wrong_shape(array, format)
    count, step = axes.pop(0) if len(axes) == 4 else (1, 0)

    shape, strides = zip(*axes, strict=True)
    height, width, channels = shape
    chosen = format or _USUAL_FORMATS.get(channels, "rgb")
    if (height % 3 != 0 or width % 2 != 0) if chosen == "nv12" else channels != _CHANNELS[chosen]:
        raise _wrong_shape(array, format)
    picture = {**vars(array), "format": chosen, "shape": shape, "strides": strides}
    if array.dtype == "bfloat16":  # It lies in memory as float16 does.
        picture |= {"dtype": "float16", "is_bfloat": True}
    return [{**picture, "address": array.address + index * step} for index in range(count)]


def as_thwc(array: Array, axes: str) -> Array:
    """The array with all four axes in that order. Further axes in front are dropped if they are 1 long."""
    extra = len(array.shape) - len(axes)
    if extra < 0 or any(length != 1 for length in array.shape[:extra]):
        raise InvalidArgumentError(f"an array of shape {tuple(array.shape)} does not have the axes {axes!r}")
    found = dict(zip(axes.upper(), zip(array.shape[extra:], array.strides[extra:], strict=True), strict=True))
    shape, strides = zip(*(found.get(letter, (1, 0)) for letter in "THWC"), strict=True)
    return replace(array, shape=list(shape), strides=list(strides))


def require_axes(axes: str | None, format: str | None, channels_first: bool | None) -> None:
    if axes is None:
        return
    letters = set(axes.upper())
    if len(letters) != len(axes) or not set("HW") <= letters <= set("THWC"):
        raise InvalidArgumentError(f"axes must have H and W, and may have T and C, each once; not {axes!r}")
    if format == "nv12" or channels_first is not None:
        raise InvalidArgumentError("axes goes with neither channels_first nor the format 'nv12'")


def require_format(format: str | None) -> None:
    if format not in (None, "nv12", *_CHANNELS):
        raise InvalidArgumentError(
            f"format must be one of {', '.join(map(repr, _CHANNELS))} or 'nv12', not {format!r}. "
            "It describes the arrays; pixel_format is the one to code"
        )


def _has_channels_first(shape: list[int], channels_first: bool | None) -> bool:
    return shape[-1] not in _USUAL_FORMATS if channels_first is None else channels_first


def _wrong_shape(array: Array, format: str | None) -> InvalidArgumentError:
    if format == "nv12":
        wanted = "(H * 3 / 2, W) with an even H and W"
    else:
        wanted = f"(H, W, C) or (C, H, W) with C = {_CHANNELS[format] if format else '1, 3 or 4'}"
    return InvalidArgumentError(
        f"an array of shape {tuple(array.shape)} is not a frame: that is {wanted}, "
        "and a batch has one more axis in front; for another order, give `axes`"
    )
