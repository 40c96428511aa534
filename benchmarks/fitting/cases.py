"""The album benchmark's folders as the trip model sees them, and its figures for them."""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from placeprint import Answer, Match, Position
from placeprint.core.answers import WIDEST_RADIUS_M
from placeprint.core.earth import metres_between
from placeprint.evaluation import metrics
from placeprint.evaluation.metrics import percent
from placeprint.evaluation.truth import Query
from placeprint.geotagging.trip.shots import Shot
from placeprint.photos.discover import Found, FoundTrack, discover
from placeprint.photos.tags import read_tags
from placeprint.tracks.reading import read_track
from placeprint.tracks.track import Track

from ..photo_set import hidden_photos
from .pictures import Picture

# Each case, and the one whose files hold the same pictures.
CASES = {"lost-fix": "lost-fix", "second-camera": "lost-fix", "stripped": "lost-fix", "elsewhere": "elsewhere"}
CASES |= {"track": "track", "track-clock": "track", "track-only": ""}
COLUMNS = ("right", "wrong", "in radius", "radius, m", "placed", "missed", "area, km")
NO_GUESS = Answer(status="unknown", reason="its picture was not asked")


@dataclass(frozen=True, kw_only=True)
class Case:
    name: str
    album: str
    shots: list[Shot]  # the tagged ones keep their guess too, for when they are hidden in turn
    tracks: list[Track]
    truth: dict[str, Position]  # by path, for every photo

    def hiding(self, hidden: set[str] | None = None, *, pictures: bool = True) -> list[Shot]:
        """Its photos with these positions hidden; by default, those that the benchmark hides."""
        if hidden is None:
            hidden = {shot.path for shot in self.shots if not shot.tagged}
        return [
            replace(shot, tagged=None, error_m=None, picture=shot.picture if pictures else NO_GUESS)
            if shot.path in hidden
            else replace(
                shot, picture=None, tagged=Match(id=at, path=shot.path, score=0, **vars(self.truth[shot.path]))
            )
            for at, shot in enumerate(self.shots)
        ]


def read_cases(folder: Path, pictures: Mapping[tuple[str, str, str], Picture]) -> list[Case]:
    albums = [(case, album) for case in CASES for album in sorted((folder / case).glob("*"))]
    return [_case(case, album, pictures) for case, album in albums]


def _case(case: str, album: Path, pictures: Mapping[tuple[str, str, str], Picture]) -> Case:
    truth = {str(each.path.resolve()): each.position for each in hidden_photos(album) if each.position}
    shots: list[Shot] = []
    tracks = []
    for found in discover([album / "photos"]):
        if isinstance(found, FoundTrack):
            tracks.append(read_track(found.path))
        elif isinstance(found, Found):
            tags, path = read_tags(found), str(found.path)
            if tags.position:
                truth[path] = tags.position
            source = "lost-fix" if case == "elsewhere" and tags.position else CASES[case]
            picture = pictures.get((source, album.name, found.path.name))
            shot = Shot(
                path=path,
                camera=tags.camera,
                taken_at=tags.taken_at,
                utc_offset=tags.clock_ahead,
                embedding=picture.embedding if picture else None,
                tagged=Match(id=len(shots), path=path, score=0, **vars(tags.position)) if tags.position else None,
                error_m=tags.error_m,
                picture=(picture and picture.guess) or NO_GUESS,
            )
            # A photo whose own position was left out is neither evidence nor has a truth.
            shots += [shot] if path in truth else []
    return Case(name=case, album=album.name, shots=shots, tracks=tracks, truth=truth)


def figures(results: Sequence[tuple[Position, Answer]]) -> list[float | None]:
    """As COLUMNS. A photo is placed if it is right, or lies in its area."""
    queries = (Query(path=Path(), position=truth, tolerance_m=WIDEST_RADIUS_M) for truth, _ in results)
    trials = [
        metrics.Trial(query=q, guess=answer, threshold=0) for q, (_, answer) in zip(queries, results, strict=True)
    ]
    overall, located = metrics.figures_of(trials), [each for each in trials if each.error_m is not None]
    areas = [(metres_between(truth, each.area.position), each.area.radius_m) for truth, each in results if each.area]
    held = sum(metres <= radius_m for metres, radius_m in areas)
    return [
        *(overall.right, overall.wrong),
        percent((each.error_m or 0) <= (each.guess.radius_m or 0) for each in located),
        statistics.median(each.guess.radius_m or 0 for each in located) if located else None,
        (overall.right or 0) + 100 * held / len(results),
        100 * (len(areas) - held) / len(results),
        statistics.median(radius_m for _, radius_m in areas) / 1000 if areas else None,
    ]
