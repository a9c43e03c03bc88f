"""scene_scores()."""

from __future__ import annotations

from dataclasses import dataclass

from . import _native
from ._arguments import Backend, Crop, Device, native_arguments
from ._inputs import Source, native_input


@dataclass(frozen=True, slots=True)
class SceneScore:
    """How abruptly the picture changes at one frame.

    Attributes:
        seconds: The frame's, on the file's own clock.
        score: From 0 to 1: its mean difference from the frame before, less the largest such difference of
            the three frames before it.
    """

    seconds: float
    score: float


def scene_scores(
    source: Source,
    *,
    device: Device = None,
    crop: Crop | None = None,
    track: int | None = None,
    backend: Backend = "automatic",
    strict: bool = False,
) -> list[SceneScore]:
    """Reads a video through, and scores each of its frames. A high score is a cut to another scene.

    The arguments are as for VideoReader.
    """
    arguments = native_arguments(locals(), "source")
    return [SceneScore(*pair) for pair in _native.scene_scores(native_input(source), arguments)]
