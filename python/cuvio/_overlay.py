"""Overlay."""

from __future__ import annotations

import os
from dataclasses import KW_ONLY, dataclass
from typing import Any

from . import _arrays
from ._errors import InvalidArgumentError


@dataclass(frozen=True, eq=False)
class Overlay:
    """A picture, such as a logo, that is blended over each frame by its alpha, after any resizing.

    Attributes:
        picture: A picture file's path, or a grey, RGB or RGBA array that numpy.asarray() takes.
        x: Pixels from the left edge. A negative value counts from the right, where -1 touches the edge.
        y: The same from the top, or from the bottom.
        opacity: From 0 to 1.
    """

    picture: Any
    x: int = 0
    y: int = 0
    _: KW_ONLY
    opacity: float = 1

    def _native_arguments(self) -> dict[str, Any]:
        """The native module asks for these at each use, since an address would not survive a pickle."""
        place = {"x": self.x, "y": self.y, "opacity": self.opacity}
        if isinstance(self.picture, str | os.PathLike):
            return {**place, "path": os.fsencode(self.picture)}
        pictures = _arrays.pictures_in(_arrays.on_host(self.picture), None, None)
        if len(pictures) != 1:
            raise InvalidArgumentError(f"an overlay is one picture, not {len(pictures)}")
        return {**place, **pictures[0]}
