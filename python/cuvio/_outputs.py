"""Where a video can go: a path, a URL, a file object or a function."""

from __future__ import annotations

import gzip
import io
import os
from collections.abc import Callable
from typing import Any, Protocol, TypeAlias

from . import _native
from ._arguments import Path
from ._errors import InputOutputError
from ._inputs import Url, is_url


class Writable(Protocol):
    def write(self, data: bytes, /) -> object: ...


Target: TypeAlias = Path | Url | Writable | Callable[[bytes], object]


class Destination:
    """A target as the library's threads call it. A file object is written from where it stands."""

    def __init__(self, target: Target) -> None:
        self._file: Any = None
        self._is_open = True
        self._start = 0
        self._can_seek = False
        self._can_read = False
        self._output: _native.Output | None = None
        self.name = "the output"
        if isinstance(target, str) and is_url(target) and not os.path.isdir(target.partition("/")[0]):
            target = Url(target)
        if isinstance(target, Url):
            self._output = _native.Output.to_url(target._native_arguments())
            self.name = self._output.name
        elif isinstance(target, str | bytes | os.PathLike):
            self._output = _native.Output.to_path(os.fsencode(target))
            self.name = os.fsdecode(target)
        elif hasattr(target, "write"):
            self._take_file(target)
        elif callable(target):
            self._write = target
        else:
            kind = type(target).__name__
            raise TypeError(f"an output is a path, a URL, a file object or a function, not {kind}")

    def _take_file(self, file: Any) -> None:
        if isinstance(file, io.TextIOBase):
            raise TypeError("the file is open as text; open it with the mode 'wb'")
        self._file = file
        self._write = file.write
        if isinstance(name := getattr(file, "name", None), str | bytes | os.PathLike):
            self.name = os.fsdecode(name)
        # Both claim to seek, but the mode "a" always writes at the end, and gzip can only go forward.
        only_appends = "a" in str(getattr(file, "mode", "")) or isinstance(file, gzip.GzipFile)
        self._can_seek = _says(file, "seekable") and not only_appends
        self._can_read = self._can_seek and _says(file, "readable")
        self._start = file.tell() if self._can_seek else 0

    def require_distinct_from(self, source: object, inputs: list[bytes]) -> None:
        """The library checks a path, but cannot see which file an object writes."""
        # An object that cannot seek may be a connection, which reads and writes different bytes.
        if (self._can_seek and source is self._file) or self._writes_one_of(inputs):
            raise InputOutputError(f"{self.name}: the output is the input file itself; give it another name")

    def _writes_one_of(self, paths: list[bytes]) -> bool:
        try:
            own = os.fstat(self._file.fileno())
        except (AttributeError, OSError, ValueError):
            return False
        return any(os.path.samestat(own, os.stat(path)) for path in paths if os.path.isfile(path))

    def native(self) -> _native.Output:
        if self._output is not None:
            return self._output
        return _native.Output.to_file(self, self._can_seek, self._can_read, os.fsencode(self.name))

    def write(self, data: bytes) -> None:
        self._require_open()
        count = self._write(data)
        # Only an unbuffered file may take less than it is given.
        while isinstance(self._file, io.RawIOBase) and count != len(data):
            if not isinstance(count, int):
                raise InputOutputError(f"{self.name} is non-blocking, and takes no more bytes")
            data = data[count:]
            count = self._write(data)

    def seek(self, offset: int) -> None:
        self._require_open()
        self._file.seek(self._start + offset)

    def read(self, size: int) -> bytes:
        self._require_open()
        return bytes(self._file.read(size))

    def flush(self) -> None:
        if self._is_open and hasattr(self._file, "flush"):
            self._file.flush()

    def close(self) -> None:
        """The target is the application's again, though a thread of the library may not have ended yet."""
        self._is_open = False

    def _require_open(self) -> None:
        if not self._is_open:
            raise InputOutputError(f"{self.name} has been abandoned")


def _says(file: object, question: str) -> bool:
    return hasattr(file, question) and bool(getattr(file, question)())
