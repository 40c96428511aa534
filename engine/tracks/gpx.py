"""GPX 1.0 and 1.1."""

from .markup import Attributes, Element, Elements
from .points import MARK, RECORDING, UNKNOWN, Points, number

# A receiver's usual error where the satellites stand ideally, at an HDOP of 1.
METRES_PER_HDOP = 5.0

_POINTS = frozenset({"trkpt", "rtept", "wpt"})


class Gpx:
    def __init__(self, points: Points) -> None:
        self._points = points
        self._start({})

    def elements(self) -> Elements:
        interruption = Element(end=self._points.interrupt)
        waypoint = Element(start=self._start, end=self._end_waypoint)
        return {
            "trk": interruption,
            "trkseg": interruption,
            "trkpt": Element(start=self._start, end=self._end),
            "rtept": waypoint,
            "wpt": waypoint,
            "time": Element(text=self._time, within=_POINTS),
            "fix": Element(text=self._fix, within=_POINTS),
            "hdop": Element(text=self._hdop),
            # The extensions of phone apps, in metres.
            **dict.fromkeys(("accuracy", "accuracy_horizontal", "hacc"), Element(text=self._accuracy)),
        }

    def _start(self, attributes: Attributes) -> None:
        self._latitude, self._longitude = number(attributes.get("lat", "")), number(attributes.get("lon", ""))
        self._seconds = self._hdop_m = self._accuracy_m = UNKNOWN

    def _time(self, text: str) -> None:
        self._seconds = self._points.time(text)

    def _fix(self, text: str) -> None:
        if text.strip().lower() == "none":
            self._latitude = UNKNOWN

    def _hdop(self, text: str) -> None:
        self._hdop_m = number(text) * METRES_PER_HDOP

    def _accuracy(self, text: str) -> None:
        self._accuracy_m = number(text)

    def _end(self, kind: int = RECORDING) -> None:
        error_m = self._accuracy_m if self._accuracy_m > 0 else self._hdop_m
        self._points.add(self._seconds, self._latitude, self._longitude, error_m, kind)

    def _end_waypoint(self) -> None:
        self._points.interrupt()
        self._end(MARK)
        self._points.interrupt()
