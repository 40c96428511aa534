"""KML: gx:Track, placemarks with a time, and the time spans of Google's timeline."""

import math
import re
from array import array

import numpy as np

from .fixes import is_fix, metres_apart
from .markup import Attributes, Element, Elements
from .points import MARK, TIMELINE, UNKNOWN, Points, number

# Garmin gives each point a span that lasts until the next.
_SHORTEST_STAY_S = 120
_VERTEX = re.compile(r"(?<![^\s,])([^\s,]++)\s*+,\s*+([^\s,]++)(?:\s*+,\s*+[^\s,]++)?")
_ACCURACY_ARRAYS = frozenset({"accuracy", "accuracy_horizontal"})


class Kml:
    def __init__(self, points: Points) -> None:
        self._points = points
        self._in_track = self._in_accuracies = False
        # A track lists times, positions and errors apart. These are the next point that lacks each.
        self._first = self._timed = self._placed = self._rated = 0
        self._moment = self._begin = self._end = UNKNOWN
        self._folder_span = UNKNOWN, UNKNOWN
        self._geometries = self._placemarks_in_folder = 0
        self._coordinates = self._untimed_line = ""

    def elements(self) -> Elements:
        # The times of a LookAt say when to show something.
        in_span = frozenset({"timespan"})
        return {
            "folder": Element(start=self._start_folder, end=self._end_folder),
            "placemark": Element(start=self._start_placemark, end=self._end_placemark),
            "timestamp": Element(within=frozenset({"placemark"})),
            "timespan": Element(within=frozenset({"placemark", "folder"})),
            "when": Element(text=self._when, within=frozenset({"track", "timestamp"})),
            "begin": Element(text=self._span_begin, within=in_span),
            "end": Element(text=self._span_end, within=in_span),
            "coordinates": Element(text=self._geometry, within=frozenset({"point", "linestring"})),
            "track": Element(start=self._start_track, end=self._end_track),
            "coord": Element(text=self._coord, within=frozenset({"track"})),
            "simplearraydata": Element(start=self._start_array),
            "value": Element(text=self._value, within=frozenset({"simplearraydata"})),
        }

    def _start_track(self, _: Attributes) -> None:
        self._points.interrupt()
        self._in_track = True
        self._first = self._timed = self._placed = self._rated = len(self._points.seconds)

    def _when(self, text: str) -> None:
        points = self._points
        if not self._in_track:
            self._moment = points.time(text)
            return
        if self._timed == len(points.seconds):
            points.add(UNKNOWN, UNKNOWN, UNKNOWN)
        points.seconds[self._timed] = points.time(text)
        self._timed += 1

    def _coord(self, text: str) -> None:
        points = self._points
        if self._placed == len(points.seconds):
            points.add(UNKNOWN, UNKNOWN, UNKNOWN)
        if len(parts := text.split()) < 2 or parts[0].endswith(","):
            parts = text.split(",")
        if len(parts) >= 2:
            points.longitudes[self._placed], points.latitudes[self._placed] = number(parts[0]), number(parts[1])
        self._placed += 1

    def _start_array(self, attributes: Attributes) -> None:
        self._in_accuracies = self._in_track and attributes.get("name", "").lower() in _ACCURACY_ARRAYS

    def _value(self, text: str) -> None:
        if self._in_accuracies and self._rated < len(self._points.seconds):
            self._points.errors_m[self._rated] = number(text)
            self._rated += 1

    def _end_track(self) -> None:
        points = self._points
        if self._timed and self._timed != self._placed:
            points.warning = f"a gx:Track has {self._timed} times for {self._placed} positions, and is left out"
            points.seconds[self._first :] = array("d", [UNKNOWN]) * (len(points.seconds) - self._first)
        points.interrupt()
        self._in_track = self._in_accuracies = False

    def _start_folder(self, _: Attributes) -> None:
        self._points.interrupt()
        self._begin = self._end = UNKNOWN
        self._placemarks_in_folder, self._untimed_line = 0, ""

    def _end_folder(self) -> None:
        # GPSBabel puts a track's span on the folder that holds its line.
        if self._placemarks_in_folder == 1 and self._untimed_line:
            self._add_journey(self._untimed_line, *self._folder_span)
        self._start_folder({})

    def _start_placemark(self, _: Attributes) -> None:
        self._folder_span = self._begin, self._end
        self._moment = self._begin = self._end = UNKNOWN
        self._geometries = 0
        self._placemarks_in_folder += 1

    def _span_begin(self, text: str) -> None:
        self._begin = self._points.time(text)

    def _span_end(self, text: str) -> None:
        self._end = self._points.time(text)

    def _geometry(self, text: str) -> None:
        self._geometries += 1
        self._coordinates = text

    def _end_placemark(self) -> None:
        begin, end, self._begin, self._end = self._begin, self._end, UNKNOWN, UNKNOWN
        # Of several geometries, none is known to be the one that the time is about.
        if self._geometries != 1 or not (first := _VERTEX.search(self._coordinates)):
            return
        latitude, longitude = number(first[2]), number(first[1])
        if _VERTEX.search(self._coordinates, first.end()):
            self._add_journey(self._coordinates, begin, end)
            self._untimed_line = self._coordinates if math.isnan(begin) else ""
        elif end - begin >= _SHORTEST_STAY_S:
            self._points.add_stay(begin, end, latitude, longitude)
        else:
            self._points.add(begin if math.isnan(self._moment) else self._moment, latitude, longitude, kind=MARK)

    def _add_journey(self, line: str, begin: float, end: float) -> None:
        """Only its ends have times. The pace is taken as even, with an error of half the way to the nearer end."""
        pairs = ((number(each[2]), number(each[1])) for each in _VERTEX.finditer(line))
        if not end > begin:
            # It is kept without a time, so that a file of such lines is reported as untimed.
            self._points.add(UNKNOWN, *next(pairs))
            return
        vertices = np.fromiter(pairs, (np.float64, 2))
        latitudes, longitudes = vertices[is_fix(*vertices.T)].T
        along_m = np.append(0, metres_apart(latitudes[:-1], longitudes[:-1], latitudes[1:], longitudes[1:]).cumsum())
        if along_m[-1] > 0:
            seconds = begin + (end - begin) * (along_m / along_m[-1])
            errors_m = np.minimum(along_m, along_m[-1] - along_m) / 2
            for moment, latitude, longitude, error_m in zip(seconds, latitudes, longitudes, errors_m, strict=True):
                self._points.add(moment, latitude, longitude, error_m, TIMELINE)
