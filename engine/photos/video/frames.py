"""One frame from the start of a video, which is the moment that its time and position describe."""

import io
import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

import cv2
from PIL import Image

from ...core.errors import PhotoError
from ..containers import Parts
from ..deferred import Deferred
from .containers import HEAD_BYTES, container_of

# A recording may start in the dark, or fade in.
_LATER_MS = (1000, 3000)
_LEAST_SPREAD = 12  # of 255

_NO_FRAME = "the video has no frame that can be decoded"

_opening = threading.Lock()


def open_video(file: BinaryIO, cleanup: ExitStack) -> tuple[Image.Image, Parts]:
    # It must outlast the capture, which lets go of it without holding the interpreter's lock.
    stream = cleanup.enter_context(_Stream(file))
    with _confined(container_of(stream.read(HEAD_BYTES)) or ""):
        stream.seek(0)
        capture = cv2.VideoCapture(stream, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])  # type: ignore[call-overload]
    cleanup.callback(capture.release)
    size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))

    def decode() -> Image.Image:
        frame = _first_with_detail(capture)
        if frame is None or stream.error:
            raise stream.error or PhotoError(_NO_FRAME)
        return Image.fromarray(cv2.cvtColor(_with_square_pixels(frame, capture), cv2.COLOR_BGR2RGB))

    if not capture.isOpened() or min(size) < 1:
        raise stream.error or PhotoError(_NO_FRAME)
    return Deferred(size, decode), Parts()


def _first_with_detail(capture: cv2.VideoCapture) -> cv2.typing.MatLike | None:
    found, first = capture.read()
    if not found or _has_detail(first):
        return first if found else None
    for milliseconds in _LATER_MS:
        capture.set(cv2.CAP_PROP_POS_MSEC, milliseconds)
        found, frame = capture.read()
        if found and _has_detail(frame):
            return frame
    return first


def _has_detail(frame: cv2.typing.MatLike) -> bool:
    return bool(cv2.meanStdDev(frame)[1].max() >= _LEAST_SPREAD)


def _with_square_pixels(frame: cv2.typing.MatLike, capture: cv2.VideoCapture) -> cv2.typing.MatLike:
    """Camcorders store 16:9 as 1440 x 1080."""
    across, down = capture.get(cv2.CAP_PROP_SAR_NUM), capture.get(cv2.CAP_PROP_SAR_DEN)
    if min(across, down) <= 0 or across == down or not 1 / 4 <= across / down <= 4:
        return frame
    if capture.get(cv2.CAP_PROP_ORIENTATION_META) % 180:
        across, down = down, across
    height, width = frame.shape[:2]
    size = max(1, round(width * min(1, across / down))), max(1, round(height * min(1, down / across)))
    return cv2.resize(frame, size, interpolation=cv2.INTER_AREA)


@contextmanager
def _confined(container: str) -> Iterator[None]:
    """Holds FFmpeg to one demuxer and no protocol, so that it follows no playlist or reference to a file or a host.

    OpenCV takes these options from the environment alone. The program's own values are put back.
    """
    options = f"input_format;{container}|format_whitelist;{container}|protocol_whitelist;none"
    settings = {"OPENCV_FFMPEG_CAPTURE_OPTIONS": options, "OPENCV_FFMPEG_LOGLEVEL": "-8"}
    with _opening:
        before = {name: os.environ[name] for name in settings if name in os.environ}
        os.environ.update(settings)
        level = cv2.utils.logging.getLogLevel()
        cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_SILENT)
        try:
            yield
        finally:
            cv2.utils.logging.setLogLevel(level)
            for name in settings.keys() - before.keys():
                del os.environ[name]
            os.environ.update(before)


class _Stream(io.BufferedIOBase):
    """The file as FFmpeg reads it. An exception would crash OpenCV, so it is kept for later, even Ctrl-C."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.error: BaseException | None = None
        file.seek(0)

    def read(self, size: int | None = -1, /) -> bytes:
        try:
            return self._file.read(-1 if size is None else size)
        except BaseException as error:
            self.error = error
            return b""

    def seek(self, offset: int, whence: Any = io.SEEK_SET, /) -> int:
        try:
            return self._file.seek(offset, whence)
        except OSError, ValueError, OverflowError:
            return -1
