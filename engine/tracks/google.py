"""Google's location history: Records.json, Semantic Location History, Timeline Edits, and the phones' own exports."""

import math
import re
from collections.abc import Iterable
from typing import Any

from .json_items import json_items
from .points import TIMELINE, UNKNOWN, Points, number

# "55.7°, 13.2°" on Android and "geo:55.7,13.2" on iOS.
_PAIR = re.compile(r"\s*(?:geo:)?([-+]?[\d.]+)[^\d.,]*,\s*([-+]?[\d.]+)[^\d.,]*(?:,[-\d.]+)?")
_E7_KEYS = (("latitudeE7", "longitudeE7"), ("latE7", "lngE7"))
_NOWHERE = UNKNOWN, UNKNOWN

type Record = dict[str, Any]


def read_history(texts: Iterable[str], points: Points) -> None:
    history = _History(points)
    for item in json_items(texts):
        if isinstance(item, dict):
            history.read(item)


class _History:
    def __init__(self, points: Points) -> None:
        self._points = points
        self._devices: dict[int, int] = {}

    def read(self, item: Record) -> None:
        if "latitudeE7" in item:
            self._device(item.get("deviceTag"))
            self._add(self._time(item, "timestamp"), item, _number(item.get("accuracy")))
        elif "startTime" in item:
            self._segment(item)
        elif signal := _at(item, "position") or _at(item, "rawSignal", "signal", "position"):
            self._device(item.get("deviceId"))
            error_m = _number(signal.get("accuracyMm")) / 1000 if "accuracyMm" in signal else _accuracy(signal)
            self._add(self._time(signal, "timestamp"), signal.get("point") or signal, error_m)
        elif visit := _at(item, "placeVisit"):
            # The centre is where the phone was, and the location only the place that it was taken for.
            centre = _degrees(visit.get("centerLatE7")), _degrees(visit.get("centerLngE7"))
            place = _position(visit.get("location")) if math.isnan(centre[0]) else centre
            self._points.add_stay(*self._span(_at(visit, "duration"), "Timestamp"), *place)
            self._raw_path(visit)
        elif activity := _at(item, "activitySegment"):
            start, end = self._span(_at(activity, "duration"), "Timestamp")
            self._raw_path(activity)
            self._add(start, activity.get("startLocation"))
            self._add(end, activity.get("endLocation"))

    def _segment(self, segment: Record) -> None:
        start, end = self._span(segment, "Time")
        if candidate := _at(segment, "visit", "topCandidate"):
            self._points.add_stay(start, end, *_position(candidate.get("placeLocation")))
        if activity := _at(segment, "activity"):
            self._add(start, activity.get("start"))
            self._add(end, activity.get("end"))
        for step in _records(segment.get("timelinePath")):
            offset = 60 * _number(step.get("durationMinutesOffsetFromStartTime"))
            self._add(self._time(step, "time") if "time" in step else start + offset, step.get("point"))

    def _raw_path(self, segment: Record) -> None:
        for step in _records(_at(segment, "simplifiedRawPath").get("points")):
            self._add(self._time(step, "timestamp"), step, _accuracy(step))

    def _add(self, seconds: float, place: object, error_m: float = UNKNOWN) -> None:
        latitude, longitude = _position(place)
        self._points.add(seconds, latitude, longitude, error_m, TIMELINE)

    def _device(self, tag: object) -> None:
        key = hash(tag) if isinstance(tag, int | str) else 0
        self._points.device = self._devices.setdefault(key, len(self._devices))

    def _span(self, record: Record, name: str) -> tuple[float, float]:
        return self._time(record, f"start{name}"), self._time(record, f"end{name}")

    def _time(self, record: Record, name: str) -> float:
        if isinstance(text := record.get(name), str):
            return self._points.time(text)
        # Exports before 2022 count milliseconds.
        return _number(record.get(f"{name}Ms")) / 1000


def _at(record: Record, *keys: str) -> Record:
    for key in keys:
        inner = record.get(key)
        record = inner if isinstance(inner, dict) else {}
    return record


def _records(value: object) -> list[Record]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def _number(value: Any) -> float:
    try:
        return float(value)
    except TypeError, ValueError, OverflowError:
        return UNKNOWN


def _accuracy(record: Record) -> float:
    return _number(record.get("accuracyMeters"))


def _degrees(e7: object) -> float:
    value = _number(e7)
    # Some exports wrote the south and the west as unsigned.
    return (value - 2**32 if value >= 2**31 else value) / 1e7


def _position(place: object) -> tuple[float, float]:
    if isinstance(place, dict):
        for north, east in _E7_KEYS:
            if north in place:
                return _degrees(place[north]), _degrees(place.get(east))
        place = place.get("latLng") or place.get("LatLng")
    pair = _PAIR.fullmatch(place) if isinstance(place, str) else None
    return (number(pair[1]), number(pair[2])) if pair else _NOWHERE
