"""Where a video's bytes come from."""

from __future__ import annotations

import io
import os
import re
import stat
import threading
import weakref
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Protocol, TypeAlias, cast

from . import _native
from ._arguments import Path
from ._errors import InputOutputError

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*://")


@dataclass(frozen=True)
class Url:
    """A network input or output with options. A plain string such as "rtsp://camera/stream" has the defaults.

    Attributes:
        timeout_seconds: How long to wait for an answer, and then for each packet. 0 means for ever.
        rtsp_transport: "automatic" is TCP, or UDP if the server offers nothing else.
        verify_certificate: Of an HTTPS, RTSPS or RTMPS server.
        ca_file: A PEM file of the certificates to trust, instead of the system's.
        reconnect_seconds: For how long to try to get a lost live input back. It may be math.inf.
        max_delay_seconds: How far an output's peer may fall behind before the writer waits for it.
        drop_frames: The writer then drops frames instead, and counts them in its status.
        real_time: Sends no faster than the video plays. By default on, but for transcode() of a live input.
    """

    url: str = field(repr=False)  # It may hold a password.
    _: KW_ONLY
    timeout_seconds: float = 10
    rtsp_transport: Literal["automatic", "tcp", "udp"] = "automatic"
    verify_certificate: bool = True
    ca_file: Path | None = None
    reconnect_seconds: float = 0
    max_delay_seconds: float = 2
    drop_frames: bool = False
    real_time: bool | None = None

    def _native_arguments(self) -> dict[str, Any]:
        return {**vars(self), "ca_file": None if self.ca_file is None else os.fsencode(self.ca_file)}


class Readable(Protocol):
    def read(self, size: int, /) -> bytes: ...


class ArrayOfBytes(Protocol):
    def __array__(self) -> Any: ...


Source: TypeAlias = Path | Url | bytes | bytearray | memoryview | ArrayOfBytes | Readable


def native_input(source: Source) -> _native.Input:
    """The source as the library reads it, from its start, for one use."""
    if isinstance(source, str) and is_url(source):
        source = Url(source)
    if isinstance(source, Url):
        return _native.Input.from_url(source._native_arguments())
    if isinstance(source, str | os.PathLike):
        return _native.Input.from_path(os.fsencode(source))
    if hasattr(source, "read"):
        file = _FileReader(source)
        return _native.Input.from_file(file, file.size, _pipe_of(source), file.name)
    return _native.Input.from_memory(_bytes_of(source))


def is_url(source: Source) -> bool:
    if isinstance(source, str):
        return _URL.match(source) is not None and not os.path.exists(source)
    return isinstance(source, Url)


def _bytes_of(source: Any) -> memoryview:
    try:
        view = memoryview(source.__array__() if hasattr(source, "__array__") else source)
    except TypeError:
        kind = type(source).__name__
        raise TypeError(
            f"a video's source must be a path, a URL, bytes or a binary file, not {kind}"
        ) from None
    return view if view.c_contiguous else memoryview(view.tobytes())


def files_behind(source: object) -> list[bytes]:
    """Paths to the file that a source reads, where the library cannot see it: an open or a mapped file."""
    with suppress(AttributeError, OSError, ValueError):
        return [os.fsencode(f"/proc/self/fd/{cast(io.IOBase, source).fileno()}")]
    if isinstance(source, str | os.PathLike):
        return [os.fsencode(source)]
    with suppress(TypeError, BufferError, OSError, ValueError):
        view = memoryview(cast(bytes, source))
        import numpy  # It takes longer to import than all the rest.

        return _files_mapped_at(numpy.asarray(view).ctypes.data)
    return []


def _files_mapped_at(address: int) -> list[bytes]:
    with open("/proc/self/maps", "rb") as maps:
        for line in maps:
            span, *fields = line.rstrip(b"\n").split(maxsplit=5)
            start, end = (int(number, 16) for number in span.split(b"-"))
            if start <= address < end:
                return [path for path in fields[4:] if path.startswith(b"/")]
    return []


def survives_fork(source: Source) -> bool:
    """An open file does not: both processes would move its one position."""
    return isinstance(source, io.BytesIO) or not hasattr(source, "read")


# By the id of a file object, which several readers may share.
_file_locks: weakref.WeakValueDictionary[int, threading.Lock] = weakref.WeakValueDictionary()
os.register_at_fork(after_in_child=_file_locks.clear)


class _FileReader:
    """A file object as the library's threads call it. One that can seek is read from its start."""

    def __init__(self, file: Any) -> None:
        if isinstance(file, io.TextIOBase):
            raise TypeError("the file is open as text; open it with the mode 'rb'")
        self._file = file
        self._lock = _file_locks.setdefault(id(file), threading.Lock())
        self._position = 0
        name = getattr(file, "name", None)
        self.name = os.fsencode(name) if isinstance(name, str | bytes | os.PathLike) else b"the file object"
        self.size: int | None = None
        if file.seekable() if hasattr(file, "seekable") else hasattr(file, "seek") and hasattr(file, "tell"):
            with self._lock:
                file.seek(0, os.SEEK_END)
                self.size = file.tell()

    def seek(self, offset: int) -> None:
        self._position = offset

    def read(self, size: int) -> bytes:
        if self.size is None:
            data = self._read_what_has_come(size)
        else:
            with self._lock:
                self._file.seek(self._position)
                data = self._file.read(size)
        if data is None:
            raise InputOutputError(f"{os.fsdecode(self.name)} is non-blocking, and has no bytes yet")
        self._position += len(data)
        return bytes(data)

    def _read_what_has_come(self, size: int) -> Any:
        try:
            return self._file.read1(size)
        except (AttributeError, io.UnsupportedOperation):
            return self._file.read(size)


def _pipe_of(file: object) -> int | None:
    """The descriptor of a plain file object that is a pipe."""
    raw = file.raw if isinstance(file, io.BufferedReader) else file
    if isinstance(raw, io.FileIO) and stat.S_ISFIFO(os.fstat(raw.fileno()).st_mode):
        return raw.fileno()
    return None
