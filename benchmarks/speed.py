"""Times placeprint and pycolmap on the same photos and cores, from files to result, and prints the ratios."""

import statistics
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import click
import numpy as np
from PIL import Image

from placeprint import Library
from placeprint.photos.manifest import read_manifest
from placeprint.store.connection import stop_embedded

from .measuring import post_photo, run_command, run_python, scratch_library, seconds, served
from .peer import Peer
from .photo_set import DEFAULT_FOLDER, read_queries

_SINGLES = 20
_IMPORTS = "import click, cv2, numpy, onnxruntime, PIL.Image, psycopg, sqlalchemy"


def compare(what: str, ours: float, theirs: float, unit: str = "ms") -> None:
    click.echo(f"| {what} | {ours:.1f} {unit} | {theirs:.1f} {unit} | {theirs / ours:.2f} |")


def enlarged(path: Path, folder: Path) -> Path:
    """A 12-megapixel copy. Its grain brings it to the 3 or 4 MB of a phone's file."""
    with Image.open(path) as small:
        scale = (12e6 / (small.width * small.height)) ** 0.5
        pixels = np.asarray(small.convert("RGB").resize((round(small.width * scale), round(small.height * scale))))
    grain = np.random.default_rng(0).integers(-6, 7, (*pixels.shape[:2], 1), np.int16)
    Image.fromarray(np.clip(pixels + grain, 0, 255).astype(np.uint8)).save(folder / path.name, quality=92)
    return folder / path.name


def time_adding(db: Path, manifest: Path, peer: Peer) -> None:
    paths = [row.path for row in read_manifest(manifest)]
    with Library.open(db) as library:
        library.extractor().embedder()
        started = time.perf_counter()
        training = library.add(manifest).training_seconds
        adding, status = time.perf_counter() - started - training, library.status()
    started = time.perf_counter()
    extracted = peer.extract(paths)
    extraction = time.perf_counter() - started
    their_training = seconds(lambda: peer.train(extracted, status.words))
    their_adding = extraction + seconds(lambda: peer.index(extracted))
    compare("add, a photo", 1000 * adding / len(paths), 1000 * their_adding / len(paths))
    compare(f"train {status.words} words", training, their_training, "s")
    compare(
        "stored, a photo", status.bytes / status.photos / 1000, peer.stored_bytes(extracted) / len(paths) / 1000, "kB"
    )


def time_locating(db: Path, paths: Sequence[Path], peer: Peer) -> None:
    with Library.open(db) as library:
        ours = 1000 * seconds(lambda: list(library.locate_all(paths))) / len(paths)
    started = time.perf_counter()
    extracted = peer.extract(paths)
    extraction = time.perf_counter() - started
    for name, verified in (("without", 0), ("with", 100)):
        theirs = extraction + seconds(partial(peer.query, extracted, verified=verified))
        compare(f"locate a batch, a photo; peer {name} verification", ours, 1000 * theirs / len(paths))


def time_single_photos(db: Path, paths: Sequence[Path], peer: Peer, scratch: Path) -> None:
    def their_answer(path: Path) -> None:
        peer.query(peer.extract([path]), verified=0)

    large = [enlarged(path, scratch) for path in paths]
    with served(db) as (client, _):
        post_photo(client, paths[0])
        ours = statistics.median(seconds(partial(post_photo, client, path)) for path in paths)
    theirs = statistics.median(seconds(partial(their_answer, path)) for path in paths)
    compare("one photo through the warm service; peer without verification", 1000 * ours, 1000 * theirs)
    with Library.open(db) as library:
        small, big = (seconds(partial(list, library.locate_all(each))) / len(paths) for each in (paths, large))
    megabytes = statistics.mean(path.stat().st_size for path in large) / 1e6
    click.echo(f"A 12-megapixel JPEG of {megabytes:.1f} MB costs {big / small:.2f} times a 640 px one.")
    cold = statistics.median(run_command(db, "locate", path).seconds for path in paths[:5])
    imports = statistics.median(run_python("-c", _IMPORTS).seconds for _ in paths[:5])
    stop_embedded(db)
    colder = run_command(db, "locate", paths[0]).seconds
    click.echo(
        f"One locate takes {cold:.2f} s, or {colder:.2f} s if it starts the server; the imports, {imports:.2f} s."
    )
    click.echo(f"--help takes {run_command(db, '--help').seconds:.2f} s.")


@click.command(help=__doc__)
@click.argument("folder", type=Path, default=DEFAULT_FOLDER)
@click.option("--every", default=5, show_default=True, help="Time one query in so many.")
def main(folder: Path, every: int) -> None:
    queries = [query.path for query in read_queries(folder)[::every]]
    with scratch_library() as db:
        peer = Peer(db.parent)
        click.echo("| job | placeprint | pycolmap | ratio |\n| --- | --- | --- | --- |")
        time_adding(db, folder / "library.csv", peer)
        time_locating(db, queries, peer)
        time_single_photos(db, queries[:_SINGLES], peer, db.parent)


if __name__ == "__main__":
    main()
