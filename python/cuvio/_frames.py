"""Decoded pictures, and the protocols by which array libraries take them."""

from __future__ import annotations

import operator
from collections.abc import Iterator
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, SupportsIndex, overload

from . import _native
from ._errors import InvalidArgumentError, OutOfRangeError

if TYPE_CHECKING:
    from uuid import UUID

    import numpy.typing as npt

DLPACK_CPU = 1
DLPACK_CUDA = 2

_TYPE_STRINGS = {"uint8": "|u1", "uint16": "<u2", "float16": "<f2", "float32": "<f4"}


class _Pixels:
    """A compact array. All who take it with no copy share its memory, and each keeps that alive."""

    __slots__ = ("_batch",)
    _single: ClassVar[bool]

    def __init__(self, batch: _native.Batch) -> None:
        self._batch = batch

    @property
    def shape(self) -> tuple[int, ...]:
        """(H, W, C) or (C, H, W), or (H * 3 / 2, W) for NV12. A batch has its frame count in front."""
        return tuple(self._batch.shape(self._single))

    @property
    def width(self) -> int:
        """Of a picture, in pixels."""
        return self._batch.width

    @property
    def height(self) -> int:
        """Of a picture, in pixels."""
        return self._batch.height

    @property
    def dtype(self) -> str:
        """One of "uint8", "uint16", "float16" and "float32"."""
        return self._batch.dtype

    @property
    def device(self) -> str:
        """Where the pixels are: "cpu" or "cuda:N"."""
        return self._batch.device

    def numpy(self) -> npt.NDArray[Any]:
        """The pixels as a NumPy array: these very ones on the CPU, and a copy of those on a GPU."""
        import numpy  # It takes longer to import than all the rest.

        host = self._batch if self._batch.gpu < 0 else self._batch.copy_to("cpu")
        if len(host) == 0:
            return numpy.empty(self.shape, self.dtype)
        return numpy.asarray(SimpleNamespace(owner=host, __array_interface__=self._interface(host)))

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> npt.NDArray[Any]:
        on_gpu = self._batch.gpu >= 0
        array = self.numpy()
        wanted = array.astype(array.dtype if dtype is None else dtype, copy=bool(copy) and not on_gpu)
        if copy is False and (on_gpu or wanted is not array):
            raise ValueError(f"{self!r} cannot become that NumPy array without a copy")
        return wanted

    @property
    def __cuda_array_interface__(self) -> dict[str, Any]:
        if self._batch.gpu < 0:
            raise AttributeError("pixels on the CPU have no __cuda_array_interface__")
        return {**self._interface(self._batch), "stream": None}

    def __dlpack_device__(self) -> tuple[int, int]:
        gpu = self._batch.gpu
        return (DLPACK_CPU, 0) if gpu < 0 else (DLPACK_CUDA, gpu)

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        """Exports the pixels. They are complete, so they are ready for `stream` and for every other one."""
        if stream is not None and operator.index(stream) < -1:
            raise ValueError(f"{stream} is not a CUDA stream")
        moves = dl_device is not None and tuple(dl_device) != self.__dlpack_device__()
        if moves and copy is False:
            raise BufferError(f"the pixels are on {self.device}, and cannot leave it without a copy")
        batch = self._batch
        if moves or copy:
            kind, number = dl_device or self.__dlpack_device__()
            if kind not in (DLPACK_CPU, DLPACK_CUDA):
                raise BufferError(f"the pixels cannot be copied to a DLPack device of type {kind}")
            batch = batch.copy_to("cpu" if kind == DLPACK_CPU else f"cuda:{number}")
        versioned = max_version is not None and max_version[0] >= 1
        return batch.to_dlpack(self._single, versioned, batch is not self._batch)

    def __reduce__(self) -> NoReturn:
        kind = type(self).__name__
        raise TypeError(f"a {kind} cannot be pickled; send its numpy() or a tensor made from it")

    def __repr__(self) -> str:
        return f"<cuvio.{type(self).__name__} {self.shape} {self.dtype} on {self.device}>"

    def _interface(self, batch: _native.Batch) -> dict[str, Any]:
        return {
            "version": 3,
            "shape": self.shape,
            "strides": None,
            "typestr": _TYPE_STRINGS[self.dtype],
            "data": (batch.address, False),
        }


class Frame(_Pixels):
    """One picture. torch.from_dlpack(), cupy.from_dlpack() and their like take it with no copy."""

    __slots__ = ()
    _single = True

    @property
    def seconds(self) -> float:
        """When to show it, on the file's own clock."""
        return self._batch.seconds[0]

    @property
    def key_frame(self) -> bool:
        """Whether decoding can start at it."""
        return self._batch.key_frame[0]

    @property
    def damaged(self) -> bool:
        """Whether the decoder met an error in it."""
        return self._batch.damaged[0]

    @property
    def captions(self) -> bytes:
        """Its closed captions, as the cc_data of ATSC A/53: three bytes for each pair."""
        return self._batch.captions()

    @property
    def user_data(self) -> list[tuple[UUID, bytes]]:
        """Its SEI messages of unregistered user data, but for the signatures of x264 and x265."""
        from uuid import UUID  # Few need it, and it is slow to import.

        return [(UUID(bytes=key), data) for key, data in self._batch.user_data()]


class FrameBatch(_Pixels):
    """Pictures of one size in one array. torch.from_dlpack() and its like take it with no copy.

    It is also a sequence of Frames, which share its memory.
    """

    __slots__ = ()
    _single = False

    @property
    def seconds(self) -> tuple[float, ...]:
        """When to show each frame, on the file's own clock."""
        return self._batch.seconds

    def __len__(self) -> int:
        return len(self._batch)

    def __iter__(self) -> Iterator[Frame]:
        return (self[index] for index in range(len(self)))

    @overload
    def __getitem__(self, key: SupportsIndex) -> Frame: ...
    @overload
    def __getitem__(self, key: slice) -> FrameBatch: ...
    def __getitem__(self, key: SupportsIndex | slice) -> Frame | FrameBatch:
        if isinstance(key, slice):
            part = range(len(self))[key]
            if part.step != 1:
                raise InvalidArgumentError("a slice of a FrameBatch has no step; slice a tensor made from it")
            return FrameBatch(self._batch.slice(part.start, len(part)))
        index = operator.index(key)
        if not -len(self) <= index < len(self):
            raise OutOfRangeError(f"there is no frame {index} in a batch of {len(self)}")
        return Frame(self._batch.slice(index % len(self), 1))
