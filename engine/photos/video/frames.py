"""One frame from the start of a video, which is the moment that its time and position describe."""

import io
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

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
    container = container_of(file.read(HEAD_BYTES)) or ""
    descriptor = _descriptor(file, cleanup)
    os.lseek(descriptor, 0, os.SEEK_SET)
    with _confined(container, descriptor):
        capture = cv2.VideoCapture("fd:", cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
    cleanup.callback(capture.release)
    size = int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT))

    def decode() -> Image.Image:
        frame = _first_with_detail(capture)
        if frame is None:
            raise PhotoError(_NO_FRAME)
        return Image.fromarray(cv2.cvtColor(_with_square_pixels(frame, capture), cv2.COLOR_BGR2RGB))

    if not capture.isOpened() or min(size) < 1:
        raise PhotoError(_NO_FRAME)
    return Deferred(size, decode), Parts()


def _descriptor(file: BinaryIO, cleanup: ExitStack) -> int:
    """OpenCV's own reader of Python's streams cannot seek beyond 2 GB, and crashes on an exception."""
    if not isinstance(file, io.BytesIO):
        return file.fileno()
    copy = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
    file.seek(0)
    shutil.copyfileobj(file, copy)
    copy.flush()
    return copy.fileno()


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
def _confined(container: str, descriptor: int) -> Iterator[None]:
    """Holds FFmpeg to one demuxer and one open file, so that it follows no playlist or reference to a file or host.

    OpenCV takes these options from the environment alone. The program's own values are put back.
    """
    options = f"input_format;{container}|format_whitelist;{container}|protocol_whitelist;fd|fd;{descriptor}"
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
