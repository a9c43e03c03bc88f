"""The application's memory for batches."""

from __future__ import annotations

import importlib
import math
from collections.abc import Callable
from typing import Any, Literal, TypeAlias

from ._arrays import Array, describe
from ._errors import InvalidArgumentError

Allocator: TypeAlias = Literal["torch"] | Callable[[int], Any]

# Takes the bytes, the device and a stream of that device. It gives the block's owner and its address, and has
# ordered the stream after all earlier use of the block.
NativeAllocator: TypeAlias = Callable[[int, str, int], tuple[object, int]]


def native_allocator(allocator: Allocator | None) -> NativeAllocator | None:
    if allocator is None:
        return None
    if allocator == "torch":
        return _TorchAllocator()
    if not callable(allocator):
        raise InvalidArgumentError(f"allocator must be 'torch' or a function, not {allocator!r}")
    return lambda size, device, stream: _block_of(allocator(size), size, device, stream)


class _TorchAllocator:
    """PyTorch ties a block to the current stream, which the library's threads would not know."""

    def __init__(self) -> None:
        self._torch = importlib.import_module("torch")
        cuda = self._torch.cuda
        self._stream = cuda.current_stream() if cuda.is_initialized() else None

    def __call__(self, size: int, device: str, stream: int) -> tuple[object, int]:
        torch = self._torch
        if device == "cpu":
            return _block_of(torch.empty(size, dtype=torch.uint8), size, device, stream)
        is_there = self._stream is not None and str(self._stream.device) == device
        with (
            torch.cuda.device(device),
            torch.cuda.stream(self._stream if is_there else torch.cuda.default_stream(device)),
        ):
            return _block_of(torch.empty(size, dtype=torch.uint8, device=device), size, device, stream)


def writable(array: Any, device: str, stream: int, role: str) -> Array:
    """The array's memory, if it is one block on that device. `stream` is made to wait for its producer."""
    if not any(
        hasattr(array, name) for name in ("__dlpack__", "__cuda_array_interface__", "__array_interface__")
    ):
        raise TypeError(f"{role} must be an array, not {type(array).__name__}")
    if not getattr(getattr(array, "flags", None), "writeable", True):
        raise InvalidArgumentError(f"{role} is read-only")

    def stream_on(found: str) -> int:
        if found != device:
            raise InvalidArgumentError(f"{role} is on {found}, and the frames are on {device}")
        return stream

    if device != "cpu" and not hasattr(array, "__dlpack_device__"):
        raise TypeError(f"{role} must have __dlpack__, which tells when a GPU's memory may be written")
    memory = describe(array, stream_on, "a GPU")
    stream_on(memory.device)
    step = _item_bytes(memory)
    for side, stride in reversed(list(zip(memory.shape, memory.strides, strict=True))):
        if side > 1 and stride != step:
            raise InvalidArgumentError(f"{role} must be contiguous")
        step *= side
    return memory


def size_in_bytes(memory: Array) -> int:
    return math.prod(memory.shape) * _item_bytes(memory)


def _item_bytes(memory: Array) -> int:
    return int("".join(filter(str.isdigit, memory.dtype)) or 8) // 8


def _block_of(array: Any, size: int, device: str, stream: int) -> tuple[object, int]:
    memory = writable(array, device, stream, "the allocator's array")
    given = size_in_bytes(memory)
    if given < size:
        raise InvalidArgumentError(f"the allocator gave {given} bytes, and {size} were asked for")
    return memory.owner, memory.address
