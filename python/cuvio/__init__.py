"""Video decoding, processing and encoding on the GPU, on the CUDA context that PyTorch and CuPy use.

>>> video = cuvio.VideoReader("in.mp4", size=(224, 224), dtype="float16")
>>> batch = torch.from_dlpack(video[0:512:8])

Messages go to the logger "cuvio".
"""

from . import _native
from ._audio import AudioSamples, read_audio
from ._clips import ClipBatch, ClipLoader, ClipSource, FailedClip, LoadedClip, RandomCrop
from ._encode import encode
from ._errors import Error
from ._frames import Frame, FrameBatch
from ._index import FrameIndex
from ._information import (
    cuda_encoder_capabilities,
    decoder_capabilities,
    decoder_engines,
    encoder_capabilities,
    list_devices,
    probe,
    trim,
)
from ._inputs import Url
from ._overlay import Overlay
from ._reader import VideoReader
from ._records import (
    BackendInfo,
    Capabilities,
    Chapter,
    CodecCapability,
    DeviceInfo,
    FileInfo,
    ReaderStatus,
    Track,
    TranscodeProgress,
    TranscodeResult,
    VideoDescription,
    WriterStatus,
)
from ._scenes import SceneScore, scene_scores
from ._transcode import Rendition, transcode
from ._writer import VideoWriter

__version__ = _native.version()

__all__ = [
    "AudioSamples",
    "BackendInfo",
    "Capabilities",
    "Chapter",
    "ClipBatch",
    "ClipLoader",
    "ClipSource",
    "CodecCapability",
    "DeviceInfo",
    "Error",
    "FailedClip",
    "FileInfo",
    "Frame",
    "FrameBatch",
    "FrameIndex",
    "LoadedClip",
    "Overlay",
    "RandomCrop",
    "ReaderStatus",
    "Rendition",
    "SceneScore",
    "Track",
    "TranscodeProgress",
    "TranscodeResult",
    "Url",
    "VideoDescription",
    "VideoReader",
    "VideoWriter",
    "WriterStatus",
    "cuda_encoder_capabilities",
    "decoder_capabilities",
    "decoder_engines",
    "encode",
    "encoder_capabilities",
    "list_devices",
    "probe",
    "read_audio",
    "scene_scores",
    "transcode",
    "trim",
]
