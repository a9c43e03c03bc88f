"""What the library tells of files, devices and its work. The native module makes these."""

from __future__ import annotations

from dataclasses import dataclass
from fractions import Fraction
from typing import Literal


@dataclass(frozen=True)
class VideoDescription:
    """A video as it is stored, before it is turned upright. The colour tags have FFmpeg's names.

    Attributes:
        frame_rate: The nominal rate, if it is known. Timestamps have the last word.
        pixel_aspect: A stored pixel's width over its height.
        rotation: How many degrees to turn it clockwise, before `mirror` swaps left and right.
    """

    width: int
    height: int
    pixel_format: str
    frame_rate: Fraction | None
    pixel_aspect: Fraction
    rotation: int
    mirror: bool
    field_order: Literal["progressive", "top_first", "bottom_first"]
    color_matrix: str
    color_primaries: str
    color_transfer: str
    color_range: str


@dataclass(frozen=True)
class Track:
    """One stream of a container.

    Attributes:
        codec: FFmpeg's name for it: "h264", "aac".
        frame_count: What the container claims. len() of a VideoReader is exact.
        video: For video and cover art.
        stored_pixel_format: FFmpeg's name for the format in which its pictures are coded: "yuv420p".
        has_alpha: Whether its pictures are coded with an alpha channel.
        sample_rate: Of audio, as it begins. It is 0 if it is unknown, and for other tracks.
        channels: Likewise.
    """

    index: int
    kind: Literal["video", "audio", "subtitle", "cover_art", "data", "attachment"]
    codec: str
    start_seconds: float | None
    duration_seconds: float | None
    frame_count: int | None
    tags: dict[str, str]
    video: VideoDescription | None
    stored_pixel_format: str = ""
    has_alpha: bool = False
    sample_rate: int = 0
    channels: int = 0


@dataclass(frozen=True)
class Chapter:
    """A named part of a file, on the clock of its frames."""

    start_seconds: float
    end_seconds: float
    title: str = ""


@dataclass(frozen=True)
class FileInfo:
    """What a file's header says. `container` is FFmpeg's name for its format."""

    container: str
    duration_seconds: float | None
    tags: dict[str, str]
    tracks: tuple[Track, ...]
    chapters: tuple[Chapter, ...] = ()


@dataclass(frozen=True)
class DeviceInfo:
    """A GPU. `device` is its number."""

    device: int
    name: str
    compute_capability: tuple[int, int]
    memory_bytes: int


@dataclass(frozen=True)
class CodecCapability:
    """What NVDEC or NVENC can do with one codec."""

    codec: str
    min_width: int
    min_height: int
    max_width: int
    max_height: int
    pixel_formats: tuple[str, ...]


@dataclass(frozen=True)
class Capabilities:
    """A GPU's NVDEC, NVENC or CUDA encoder. If that is missing, `unavailable_reason` says why."""

    engines: int
    codecs: tuple[CodecCapability, ...]
    unavailable_reason: str


@dataclass(frozen=True)
class BackendInfo:
    """Which implementation does the work.

    Attributes:
        name: "nvdec", "nvenc", "cuda", or libavcodec's name for its codec. Empty before the first frame.
        hardware: Whether it runs on the GPU.
        fallback_reason: Why the GPU's engines are not used, unless software was asked for.
    """

    name: str
    hardware: bool
    fallback_reason: str


@dataclass(frozen=True)
class ReaderStatus:
    """What a reader has done so far.

    Attributes:
        engines: The most NVDEC engines, or software decoders, at work at one time.
        lost_frames: Those that damage kept from being decoded.
        truncated: The input ended before its header said it would.
        holes: The places where the container lacks packets of any track, such as a missing HLS segment.
        outages: How often a live input was lost and came back. Each time is also one of the `holes`.
        outage_seconds: How long it was away in all.
    """

    decoder: BackendInfo
    engines: int
    frames: int
    damaged_frames: int
    lost_frames: int
    truncated: bool
    holes: int = 0
    outages: int = 0
    outage_seconds: float = 0


@dataclass(frozen=True)
class WriterStatus:
    """What a writer has done so far.

    Attributes:
        name: The output's.
        video: As it is coded; None until the encoder has opened.
        frames: Encoded and written.
        bytes: Of all tracks' packets.
        dropped_frames: Encoded and not sent, with a Url's `drop_frames`. They are not among `frames`.
    """

    name: str
    encoder: BackendInfo
    video: VideoDescription | None
    frames: int
    bytes: int
    dropped_frames: int = 0


@dataclass(frozen=True)
class TranscodeProgress:
    """How far transcode() is. `expected_frames` is an estimate, or None if the input does not tell."""

    frames: int
    expected_frames: int | None
    elapsed_seconds: float


@dataclass(frozen=True)
class TranscodeResult:
    """What transcode() did. There is one output, or one for each rendition."""

    input: ReaderStatus
    outputs: tuple[WriterStatus, ...]
    elapsed_seconds: float
