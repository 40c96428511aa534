"""Garmin's Training Center XML."""

from .markup import Attributes, Element, Elements
from .points import UNKNOWN, Points, number


class Tcx:
    def __init__(self, points: Points) -> None:
        self._points = points
        self._tracks_in_lap = 0
        self._start({})

    def elements(self) -> Elements:
        return {
            "activity": Element(end=self._points.interrupt),
            "course": Element(end=self._points.interrupt),
            "lap": Element(start=self._start_lap),
            "track": Element(start=self._start_track),
            "trackpoint": Element(start=self._start, end=self._end),
            "time": Element(text=self._time),
            "latitudedegrees": Element(text=self._north),
            "longitudedegrees": Element(text=self._east),
        }

    def _start_lap(self, _: Attributes) -> None:
        self._tracks_in_lap = 0

    def _start_track(self, _: Attributes) -> None:
        # Recording goes on from lap to lap. A second track in one lap follows a pause.
        if self._tracks_in_lap:
            self._points.interrupt()
        self._tracks_in_lap += 1

    def _start(self, _: Attributes) -> None:
        self._seconds = self._latitude = self._longitude = UNKNOWN

    def _time(self, text: str) -> None:
        self._seconds = self._points.time(text)

    def _north(self, text: str) -> None:
        self._latitude = number(text)

    def _east(self, text: str) -> None:
        self._longitude = number(text)

    def _end(self) -> None:
        self._points.add(self._seconds, self._latitude, self._longitude)
