"""Writes track files of every format from points: (POSIX seconds, latitude, longitude)."""

import gzip
import io
import json
import struct
import zipfile
from datetime import UTC, datetime

from placeprint.tracks.reading import read_track

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC).timestamp()
FIT_EPOCH = 631_065_600


def walk(count, start=NOON, step_s=10, latitude=55.7):
    return [(start + step_s * n, round(latitude + n * 1e-4, 7), round(13.2 - n * 1e-4, 7)) for n in range(count)]


def read(folder, content, name="track"):
    path = folder / name
    if isinstance(content, dict | list):
        content = json.dumps(content, ensure_ascii=False)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_track(path)


def points_of(track):
    return list(zip(track.seconds, track.latitudes.round(7), track.longitudes.round(7), strict=True))


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat().replace("+00:00", "Z")


def gpx_point(seconds, latitude, longitude, more="", tag="trkpt"):
    time = seconds if isinstance(seconds, str) else iso(seconds)
    return f'<{tag} lat="{latitude}" lon="{longitude}"><ele>4</ele><time>{time}</time>{more}</{tag}>\n'


def gpx(*segments, before=""):
    body = "".join(f"<trkseg>{''.join(gpx_point(*point) for point in each)}</trkseg>" for each in segments)
    head = '<?xml version="1.0" encoding="UTF-8"?>\n<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1">'
    return f"{head}{before}<trk><name>Walk</name>{body}</trk></gpx>"


def tcx_track(points):
    point = (
        "<Trackpoint><Time>{}</Time><Position><LatitudeDegrees>{}</LatitudeDegrees>"
        "<LongitudeDegrees>{}</LongitudeDegrees></Position></Trackpoint>\n"
    )
    return f"<Track>{''.join(point.format(iso(seconds), *place) for seconds, *place in points)}</Track>"


def tcx(*laps):
    body = "".join(f"<Lap>{lap}</Lap>" for lap in laps)
    return (
        '          <?xml version="1.0" encoding="UTF-8"?>\n'
        f"<TrainingCenterDatabase><Activities><Activity>{body}</Activity></Activities></TrainingCenterDatabase>"
    )


def kml(*parts):
    return f'<kml xmlns:gx="http://www.google.com/kml/ext/2.2"><Document>{"".join(parts)}</Document></kml>'


def gx_track(points, more=""):
    whens = "".join(f"<when>{iso(seconds)}</when>" for seconds, _, _ in points)
    coords = "".join(f"<gx:coord>{longitude} {latitude} 0</gx:coord>" for _, latitude, longitude in points)
    return f"<gx:Track>{whens}{coords}{more}</gx:Track>"


def placemark(seconds, latitude, longitude):
    point = f"<Point><coordinates>{longitude},{latitude},0</coordinates></Point>"
    return f"<Placemark><TimeStamp><when>{iso(seconds)}</when></TimeStamp>{point}</Placemark>"


def kmz(members):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def e7(latitude, longitude, north="latitudeE7", east="longitudeE7"):
    return {north: round(latitude * 1e7), east: round(longitude * 1e7)}


def records(points, **more):
    return [{**e7(*place), "timestamp": iso(seconds), **more} for seconds, *place in points]


class Fit:
    """A FIT encoder. A field is its number, its type in `struct` and its value."""

    def __init__(self, order="<"):
        self.order, self.body, self.layouts = order, b"", {}

    def message(self, number, *fields, local=0, developer=b"", short_time=None):
        layout = number, [field[:2] for field in fields], len(developer)
        if self.layouts.get(local) != layout:
            self.layouts[local] = layout
            header = 0x40 | local | (0x20 if developer else 0)
            self.body += struct.pack(f"{self.order}3BHB", header, 0, self.order == ">", number, len(fields))
            for field, code, _ in fields:
                self.body += bytes([field, struct.calcsize(code), {"B": 0x02, "i": 0x85, "I": 0x86}[code]])
            self.body += bytes([1, 0, len(developer), 0]) if developer else b""
        self.body += bytes([local if short_time is None else 0x80 | local << 5 | short_time % 32])
        self.body += b"".join(struct.pack(self.order + code, value) for _, code, value in fields) + developer
        return self

    def records(self, points, *more, compressed=False, **options):
        for seconds, *place in points:
            stamp = int(seconds - FIT_EPOCH)
            fields = [(number, "i", round(degrees / 180 * 2**31)) for number, degrees in enumerate(place)]
            if compressed:
                self.message(20, *fields, *more, short_time=stamp, **options)
            else:
                self.message(20, *fields, (253, "I", stamp), *more, **options)
        return self

    def stop_timer(self, seconds, *, automatic):
        fields = (253, "I", int(seconds - FIT_EPOCH)), (0, "B", 0), (1, "B", 4), (3, "I", automatic)
        return self.message(21, *fields, local=1)

    def file(self, *, closed=True):
        content = struct.pack("<BBHI4sH", 14, 0x20, 2100, len(self.body) * closed, b".FIT", 0) + self.body
        checksum = 0
        for byte in content:
            checksum ^= byte
            for _ in range(8):
                checksum = checksum >> 1 ^ (0xA001 if checksum & 1 else 0)
        return content + struct.pack("<H", checksum) * closed


def _android(points):
    path = [{"point": f"{north}°, {east}°", "time": iso(seconds)} for seconds, north, east in points]
    return {"semanticSegments": [{"startTime": iso(points[0][0]), "timelinePath": [step]} for step in path]}


WRITERS = {
    "gpx": lambda points: gpx(points).encode(),
    "gpx.gz": lambda points: gzip.compress(gpx(points).encode()),
    "tcx": lambda points: tcx(tcx_track(points)).encode(),
    "kml": lambda points: kml(f"<Placemark>{gx_track(points)}</Placemark>").encode(),
    "placemarks.kml": lambda points: kml(*(placemark(*point) for point in points)).encode(),
    "kmz": lambda points: kmz({"files/a.png": b"x", "doc.kml": WRITERS["kml"](points)}),
    "fit": lambda points: Fit().records(points).file(),
    "fit.gz": lambda points: gzip.compress(Fit(">").records(points).file()),
    "records.json": lambda points: json.dumps({"locations": records(points)}, indent=2).encode(),
    "timeline.json": lambda points: json.dumps(_android(points), ensure_ascii=False).encode(),
}
