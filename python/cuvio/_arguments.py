"""The types of arguments that several functions take, and the forms in which the native module wants them."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from dataclasses import astuple
from fractions import Fraction
from typing import Any, Literal, Protocol, TypeAlias

from ._errors import InvalidArgumentError


class TorchDevice(Protocol):
    @property
    def type(self) -> str: ...


Device: TypeAlias = str | int | TorchDevice | None
Path: TypeAlias = str | os.PathLike[str] | os.PathLike[bytes]
Size: TypeAlias = tuple[int | None, int | None]
Crop: TypeAlias = tuple[int, int] | tuple[int, int, int, int]
Rate: TypeAlias = float | Fraction
Format: TypeAlias = Literal["rgb", "bgr", "rgba", "bgra", "gray", "nv12"]
Fit: TypeAlias = Literal["stretch", "inside", "fill", "letterbox"]
Filter: TypeAlias = Literal["nearest", "bilinear", "bicubic", "lanczos", "area"]
Backend: TypeAlias = Literal["automatic", "hardware", "software"]
TimeOrigin: TypeAlias = Literal["player", "first_frame", "file_clock"]
Tuning: TypeAlias = Literal["quality", "low_latency", "ultra_low_latency"]


def device_name(device: Device) -> str | None:
    if device is not None and hasattr(device, "__index__"):
        return f"cuda:{device.__index__()}"
    return None if device is None else str(device)


def dtype_name(dtype: object) -> str:
    """Of a name, or of a type of NumPy's or PyTorch's."""
    return dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch.")


def rate_fraction(rate: Rate | None) -> tuple[int, int] | None:
    if rate is None:
        return None
    if not (math.isfinite(rate) and 1e-3 <= rate <= 1e4):
        raise InvalidArgumentError(f"frame_rate must be from 0.001 to 10000, not {rate}")
    if not isinstance(rate, Fraction):
        # 29.97 and its like are the usual names of 30000/1001 and its like.
        whole = round(rate * 1.001)
        is_ntsc = whole in (24, 30, 48, 60, 120, 240) and abs(rate - whole / 1.001) < whole / 5000
        rate = Fraction(whole * 1000, 1001) if is_ntsc else Fraction(float(rate))
    return rate.limit_denominator(100_000).as_integer_ratio()


def native_arguments(given: dict[str, Any], *left_out: str) -> dict[str, Any]:
    """A function's keyword arguments, from its locals(), as plain values."""
    arguments = {name: value for name, value in given.items() if name not in left_out}
    for name, convert in (("device", device_name), ("frame_rate", rate_fraction)):
        arguments[name] = convert(arguments.get(name))
    # 5e6 is a float.
    for name in ("audio_bitrate", "buffer_bytes"):
        if isinstance(arguments.get(name), float):
            arguments[name] = round(arguments[name])
    if arguments.get("chapters") is not None:
        arguments["chapters"] = [astuple(chapter) for chapter in arguments["chapters"]]
    return arguments


def as_list(values: Any) -> list[Any]:
    """The elements of an iterable or an array, or a single value as one."""
    plain = values.tolist() if hasattr(values, "tolist") else values
    return list(plain) if isinstance(plain, Iterable) else [plain]


def per_channel(values: Any) -> list[float] | None:
    if values is None:
        return None
    numbers = [float(value) for value in as_list(values)]
    if len(numbers) not in (1, 3):
        raise InvalidArgumentError(f"mean and std each take one number or three, not {len(numbers)}")
    return numbers * (3 // len(numbers))
