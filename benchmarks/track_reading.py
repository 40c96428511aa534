"""Times reading a year of points in each track format, each in a process of its own."""

import gzip
import json
import math
import struct
import tempfile
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from pathlib import Path

import click

from .measuring import run_python

type Point = tuple[datetime, float, float]

_START = datetime(2024, 1, 1, tzinfo=UTC).timestamp()
_FIT_EPOCH = datetime(1989, 12, 31, tzinfo=UTC)
# The peak is read from the kernel's own count, which unlike getrusage does not start at the parent's.
_READ = """
import re, sys, time
from pathlib import Path
from placeprint.tracks.reading import read_track
started = time.process_time()
count = len(read_track(Path(sys.argv[1])).seconds)
print(count, time.process_time() - started, re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""


def year(count: int) -> Iterator[Point]:
    for n in range(count):
        yield datetime.fromtimestamp(_START + 30 * n, UTC), 55 + math.sin(n / 9000), 13 + math.cos(n / 7000)


def gpx(count: int) -> Iterator[str]:
    yield '<gpx version="1.1" xmlns="http://www.topografix.com/GPX/1/1"><trk><trkseg>\n'
    for time, north, east in year(count):
        yield f'<trkpt lat="{north:.7f}" lon="{east:.7f}"><ele>41.2</ele><time>{time.isoformat()}</time></trkpt>\n'
    yield "</trkseg></trk></gpx>"


def tcx(count: int) -> Iterator[str]:
    yield "<TrainingCenterDatabase><Activities><Activity><Lap><Track>\n"
    for time, north, east in year(count):
        yield (
            f"<Trackpoint><Time>{time.isoformat()}</Time><Position><LatitudeDegrees>{north:.7f}</LatitudeDegrees>"
            f"<LongitudeDegrees>{east:.7f}</LongitudeDegrees></Position><AltitudeMeters>41.2</AltitudeMeters>"
            "</Trackpoint>\n"
        )
    yield "</Track></Lap></Activity></Activities></TrainingCenterDatabase>"


def kml(count: int) -> Iterator[str]:
    yield '<kml xmlns:gx="http://www.google.com/kml/ext/2.2"><Placemark><gx:Track>\n'
    for time, north, east in year(count):
        yield f"<when>{time.isoformat()}</when>\n<gx:coord>{east:.7f} {north:.7f} 41</gx:coord>\n"
    yield "</gx:Track></Placemark></kml>"


def records(count: int) -> Iterator[str]:
    yield '{"locations": ['
    for n, (time, north, east) in enumerate(year(count)):
        fix = {"latitudeE7": round(north * 1e7), "longitudeE7": round(east * 1e7), "accuracy": 12, "source": "WIFI"}
        yield ", " * (n > 0) + json.dumps(fix | {"deviceTag": 1184, "timestamp": time.isoformat()}, indent=2)
    yield "]}"


def timeline(count: int) -> Iterator[str]:
    yield '{"rawSignals": ['
    for n, (time, north, east) in enumerate(year(count)):
        fix = {"LatLng": f"{north:.7f}°, {east:.7f}°", "accuracyMeters": 12, "timestamp": time.isoformat()}
        yield ", " * (n > 0) + json.dumps({"position": fix}, indent=2, ensure_ascii=False)
    yield "]}"


def fit(count: int) -> Iterator[bytes]:
    definition = bytes([0x40, 0, 0, 20, 0, 4, 253, 4, 0x86, 0, 4, 0x85, 1, 4, 0x85, 3, 1, 2])
    record = struct.Struct("<BIiiB")
    yield struct.pack("<BBHI4s", 12, 0x20, 2100, len(definition) + count * record.size, b".FIT") + definition
    for time, north, east in year(count):
        seconds = int((time - _FIT_EPOCH).total_seconds())
        yield record.pack(0, seconds, round(north / 180 * 2**31), round(east / 180 * 2**31), 90)
    yield bytes(2)


FILES: dict[str, Callable[[int], Iterator[str] | Iterator[bytes]]] = {
    "year.gpx": gpx,
    "year.gpx.gz": gpx,
    "year.tcx": tcx,
    "year.kml": kml,
    "year.fit": fit,
    "Records.json": records,
    "Timeline.json": timeline,
}


@click.command(help=__doc__)
@click.option("--points", default=1_000_000, show_default=True)
def main(points: int) -> None:
    click.echo("| file | points read | file MB | processor seconds | peak MB |\n| --- | --- | --- | --- | --- |")
    for name, write in FILES.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, name)
            with gzip.open(path, "wb", compresslevel=6) if path.suffix == ".gz" else path.open("wb") as file:
                for piece in write(points):
                    file.write(piece.encode() if isinstance(piece, str) else piece)
            count, seconds, peak_kb = map(float, run_python("-c", _READ, path).stdout.split())
            size_mb = path.stat().st_size / 1e6
            click.echo(f"| {name} | {count:,.0f} | {size_mb:.0f} | {seconds:.1f} | {peak_kb / 1024:.0f} |")


if __name__ == "__main__":
    main()
