"""Kills commands, and PostgreSQL under them, at random moments, and checks after each kill that nothing is lost.

Run as `python -m benchmarks.kills`. The exit status is 1 at the first broken promise.
"""

import signal
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle, islice, product
from pathlib import Path
from random import Random

import click
import psutil

from benchmarks.forked import Command
from benchmarks.measuring import scratch_library
from placeprint import Library
from placeprint.demo.scenes import write_scene
from placeprint.postgres.folder import SUBFOLDER, ServerFolder
from placeprint.postgres.programs import processes
from placeprint.store.admin.health import check_library

JOBS = ("add", "reindex", "remove", "geotag")
VICTIMS = ("command", "PostgreSQL")
_KEPT_PLACES = 3
_QUERIES = 4


class BrokenPromiseError(Exception):
    """Something was lost, or could not be finished."""


@dataclass(frozen=True, kw_only=True)
class State:
    photos: frozenset[tuple[str, float | None, float | None]]  # path, latitude, longitude
    waiting: int
    files: dict[str, bytes]  # the album's, by name


@dataclass(frozen=True, kw_only=True)
class Kill:
    job: str
    victim: str
    left: str  # how much of the job was done: none, part or all


class Trials:
    """One library that goes round the jobs. The first round is undisturbed, and shows what each must come to."""

    def __init__(self, folder: Path, seed: int, *, photos: int, model: str | None = None) -> None:
        self._db, self._album, self._model, self._random = folder / "db", folder / "album", model, Random(seed)
        for place in range(_KEPT_PLACES):
            write_scene(folder / "kept" / f"{place}.jpg", place, 0, geotagged=True)
        for number in range(photos):
            write_scene(folder / "new" / f"{number}.jpg", 10 + number // 3, number % 3, geotagged=True)
        write_scene(self._album / "known.jpg", 0, 1, geotagged=True)
        for number in range(_QUERIES):
            write_scene(self._album / f"{number}.jpg", number % _KEPT_PLACES, 2 + number, geotagged=False)
        self._probe = folder / "kept" / "1.jpg"
        self._arguments = {
            "add": ("add", folder / "new"),
            "reindex": ("db", "reindex"),
            "remove": ("remove", folder / "new"),
            "geotag": ("geotag", self._album, "--write", "--min-confidence", 0),
        }
        self._seconds: dict[str, float] = {}
        self._after: dict[str, State] = {}
        self._complete("add", folder / "kept")
        self._start = self._state()
        for job in JOBS:
            started = time.monotonic()
            self._complete(*self._arguments[job])
            self._seconds[job], self._after[job] = time.monotonic() - started, self._state()
        self._reset()

    def run(self, kills: int) -> Iterator[Kill]:
        """Spread the kills evenly over jobs and victims. One that comes too late does not count, and is tried again."""
        wanted = list(islice(cycle(product(VICTIMS, JOBS)), kills))
        while wanted:
            before = self._start
            for job in JOBS:
                victim = next((victim for victim, each in wanted if each == job), None)
                if victim is None:
                    self._complete(*self._arguments[job])
                elif kill := self._trial(job, victim, before):
                    yield kill
                    wanted.remove((victim, job))
                before = self._after[job]
            self._reset()

    def _trial(self, job: str, victim: str, before: State) -> Kill | None:
        after = self._after[job]
        command, started = self._command(*self._arguments[job]), time.monotonic()
        if not self._await_moment(command, job):
            self._seconds[job] = time.monotonic() - started
        elif victim == "command":
            command.kill()
        else:
            self._kill_server()
        status, output = command.finish()
        killed = status == -signal.SIGKILL or (victim == "PostgreSQL" and status == 1)
        _require((killed or status == 0) and "Traceback" not in output, f"{job} ended with {status}: {output}")

        left = self._state()
        _require(left == after or killed, f"{job} reported work that was lost with {victim}")
        _require(left.photos in (before.photos, after.photos), f"{job} left some of its photos and not others")
        for name, data in after.files.items():
            _require(left.files.get(name) in (data, before.files.get(name)), f"{job} left {name} damaged")
        # A remove that was done finds nothing to remove, and says so.
        self._complete(*self._arguments[job], status=int(job == "remove" and left == after))
        _require(self._state() == after, f"{job} did not finish its job when it was run again")
        done = "none" if left == before else "all" if left == after else "part"
        return Kill(job=job, victim=victim, left=done) if killed else None

    def _await_moment(self, command: Command, job: str) -> bool:
        if job == "geotag" and self._random.random() < 0.5:
            # Writing is so small a part of the run that chance alone would never hit it.
            files = len(self._start.files) + self._random.randint(1, _QUERIES)
            while len(list(self._album.iterdir())) < files and command.runs_after(0):
                time.sleep(0.0002)
            return command.runs_after(0)
        return command.runs_after(self._random.random() * self._seconds[job])

    def _kill_server(self) -> None:
        """The postmaster first, lest it start its children anew."""
        running = processes(ServerFolder.at((self._db / SUBFOLDER).resolve()))
        for process in sorted(running, key=lambda each: "--cluster_name=" not in running[each]):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def _state(self) -> State:
        """Also checks what must hold at any time: the library opens, is whole, and finds a photo that it had."""
        with Library.open(self._db, model=self._model) as library:
            health = check_library(library.database)
            _require(health.healthy, "; ".join(health.problems))
            photos = list(library.photos())
            features = next((library.features(each.id) for each in photos if each.path == str(self._probe)), None)
            matches = library.locate_features(features).matches if features else ()
        _require([match.path for match in matches[:1]] == [str(self._probe)], "a photo no longer matches itself")
        return State(
            photos=frozenset((photo.path, photo.latitude, photo.longitude) for photo in photos),
            waiting=health.waiting,
            files={path.name: path.read_bytes() for path in self._album.iterdir()},
        )

    def _reset(self) -> None:
        self._complete("geotag", self._album, "--undo")
        self._complete("remove", self._album)

    def _command(self, *arguments: object) -> Command:
        return Command("--db", self._db, *(("--model", self._model) if self._model else ()), *arguments)

    def _complete(self, *arguments: object, status: int = 0) -> None:
        ended, output = self._command(*arguments).finish()
        _require(ended == status and "Traceback" not in output, f"{arguments[0]} ended with {ended}: {output}")


def _require(holds: bool, otherwise: str) -> None:
    if not holds:
        raise BrokenPromiseError(otherwise)


@click.command(help=__doc__)
@click.option("--kills", default=100, show_default=True)
@click.option("--seed", default=0, show_default=True)
@click.option("--photos", default=20, show_default=True, help="How many each add and remove handles.")
@click.option("--model", metavar="FOLDER|none")
def main(kills: int, seed: int, photos: int, model: str | None) -> None:
    done: list[Kill] = []
    with scratch_library() as db:
        try:
            for kill in Trials(db.parent, seed, photos=photos, model=model).run(kills):
                done.append(kill)
                click.echo(f"{len(done)}: {kill}", err=True)
        except BrokenPromiseError as error:
            raise click.ClickException(str(error)) from error
    click.echo("| job | killed | kills | left none done | part | all |\n" + "| --- " * 6 + "|")
    for job, victim in product(JOBS, VICTIMS):
        left = Counter(kill.left for kill in done if (kill.job, kill.victim) == (job, victim))
        click.echo(f"| {job} | {victim} | {left.total()} | {left['none']} | {left['part']} | {left['all']} |")
    click.echo(f"{len(done)} kills lost nothing.")


if __name__ == "__main__":
    main()
