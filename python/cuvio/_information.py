"""Questions about files and devices."""

from __future__ import annotations

import logging

from . import _native
from ._arguments import Device, device_name
from ._errors import Error
from ._inputs import Source, native_input
from ._records import Capabilities, DeviceInfo, FileInfo


def probe(source: Source) -> FileInfo:
    """Describes a file and its tracks. It uses no GPU. `source` is as for VideoReader."""
    return _native.probe(native_input(source))


def list_devices() -> list[DeviceInfo]:
    """The GPUs that the driver sees. If there is none, the reason is logged at the level INFO."""
    try:
        return list(_native.list_devices())
    except Error as error:
        if error.code != "unavailable":
            raise
        logging.getLogger("cuvio").info("%s", error)
        return []


def decoder_capabilities(device: Device = None) -> Capabilities:
    """What the device's NVDEC can do. `device` is as for VideoReader."""
    return _native.decoder_capabilities(device_name(device))


def decoder_engines(device: Device = None) -> int:
    """How many NVDEC engines the device has. It is far quicker than decoder_capabilities()."""
    return _native.decoder_engines(device_name(device))


def encoder_capabilities(device: Device = None) -> Capabilities:
    """What the device's NVENC can do. `device` is as for VideoReader."""
    return _native.encoder_capabilities(device_name(device))


def cuda_encoder_capabilities(device: Device = None) -> Capabilities:
    """What the encoder "cuda" can do on the device. It has no engines. `device` is as for VideoReader."""
    return _native.cuda_encoder_capabilities(device_name(device))


def trim(device: Device = None) -> None:
    """Frees the decoders and the memory that are kept for reuse, like torch.cuda.empty_cache()."""
    _native.trim(device_name(device))
