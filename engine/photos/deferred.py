"""A Pillow picture whose size is known, and whose pixels another library decodes once the limits have allowed it."""

from collections.abc import Callable
from typing import Any

from PIL import Image


class Deferred(Image.Image):
    def __init__(self, size: tuple[int, int], decode: Callable[[], Image.Image]) -> None:
        """`decode` gives the picture upright, so it may have another size."""
        super().__init__()
        self._size, self._mode = size, "RGB"
        self._decode: Callable[[], Image.Image] | None = decode

    def load(self) -> Any:
        if self._decode:
            decoded, self._decode = self._decode(), None
            decoded.load()
            # The pixels may lie in a buffer that only `decoded` keeps alive.
            self._decoded, self.im, self._size, self._mode = decoded, decoded.im, decoded.size, decoded.mode
        return super().load()
