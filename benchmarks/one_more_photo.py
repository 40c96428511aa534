"""Times `geotag` on an album, again after one more tagged photo, and checks that it then misses no change.

python -m benchmarks.one_more_photo ALBUM
"""

import argparse
import json
import shutil
import tempfile
from pathlib import Path

from placeprint import Library
from placeprint.geotagging import geotag
from placeprint.photos.discover import Found, discover
from placeprint.photos.tags import read_tags
from placeprint.store.connection import stop_embedded

from .measuring import run_python


def timed_geotag(library: Path, folder: Path) -> tuple[float, list[object]]:
    """The whole command's seconds, and its rows."""
    run = run_python("-m", "placeprint", "--db", library, "geotag", folder, "--format", "jsonl")
    return run.seconds, [json.loads(line) for line in run.stdout.splitlines()]


def measure(album: Path, scratch: Path, arrivals: int) -> None:
    folder, library = Path(shutil.copytree(album, scratch / "photos")), scratch / "library"
    tagged = [each.path for each in discover([folder]) if isinstance(each, Found) and read_tags(each).position]
    late = [tagged[(2 * number + 1) * len(tagged) // (2 * arrivals)] for number in range(arrivals)]
    aside = [path.rename(scratch / f"{number}.aside") for number, path in enumerate(late)]
    first, rows = timed_geotag(library, folder)
    print(f"first run: {first:.1f} s for {len(tagged) - arrivals} tagged photos and {len(rows)} others")
    for path, kept in zip(late, aside, strict=True):
        kept.rename(path)
        seconds, rows = timed_geotag(library, folder)
        with Library.open(library) as opened:
            afresh = json.loads(json.dumps([answer.as_row() for answer in geotag(opened, folder, afresh=True).answers]))
        if rows != afresh:
            raise SystemExit(f"After {path.name}, searching every photo again gives other answers.")
        print(f"after {path.name}: {seconds:.1f} s, {seconds / first:.0%} of the first run, with the same answers")
    print(f"with no change: {timed_geotag(library, folder)[0]:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("album", type=Path, help="a folder of photos, some of them tagged; it is copied")
    parser.add_argument("--arrivals", type=int, default=3, help="how many tagged photos arrive, one at a time")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Run by root, the embedded server is another user, who must reach its folder.
        Path(scratch).chmod(0o711)
        try:
            measure(arguments.album, Path(scratch).resolve(), arguments.arrivals)
        finally:
            stop_embedded(Path(scratch) / "library")


if __name__ == "__main__":
    main()
