"""One self-contained page that shows each estimate beside its evidence. It has no script and loads nothing."""

import base64
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import partial
from html import escape
from importlib.resources import files
from pathlib import Path
from typing import BinaryIO

from ..core.answers import Answer, Match
from ..core.earth import metres_between
from ..core.workers import Progress, in_parallel, no_progress
from ..gazetteer import CREDIT
from ..library.library import Library, PathLike
from ..photos.outputs import Output
from .estimating import Estimate, Geotagging

_MATCHES_SHOWN = 3
_KINDS = {"picture": "By picture", "time": "By time", "both": "By both", "unknown": "Unknown", "error": "Failed"}
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_DOCTYPE, _TITLE = "<!doctype html>\n", "<title>placeprint estimates</title>\n"


def _is_report(file: BinaryIO) -> bool:
    head = file.read(1000)
    return head.startswith(_DOCTYPE.encode()) and _TITLE.encode() in head


REPORT = Output(recognise=_is_report)


def write_report(library: Library, run: Geotagging, path: PathLike, progress: Progress = no_progress) -> None:
    """All the thumbnails come from the library."""
    estimates = run.estimates
    evidence_ids = sorted({match.id for estimate in estimates for match in _shown(estimate)})
    photos = [each.answer.path for each in estimates] + [match.path for each in estimates for match in _shown(each)]
    with REPORT.open_text(Path(path), photos=photos, errors="backslashreplace") as page:
        page.write(_head())
        # As styles, so that a photo which is evidence a thousand times is in the file once.
        for photo_id, thumbnail in zip(evidence_ids, in_parallel(library.thumbnail, evidence_ids), strict=True):
            if thumbnail:
                page.write(f".p{photo_id}{{background-image:url({_data_url(thumbnail)})}}\n")
        page.write(f"</style>\n<body>\n{_header(estimates)}\n<main>\n")
        for done, card in enumerate(in_parallel(partial(_card, library), estimates), start=1):
            page.write(card)
            progress("Writing the report", done, len(estimates))
        page.write(f"</main>\n<footer>{CREDIT}</footer>\n</body>\n</html>\n")


def _head() -> str:
    style = files(__package__).joinpath("report.css").read_text(encoding="utf-8")
    filters = "".join(f"#{kind}:checked~main article:not(.{kind}){{display:none}}\n" for kind in _KINDS)
    return (
        f'{_DOCTYPE}<html lang="en">\n<meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"{_TITLE}<style>\n{style}{filters}"
    )


def _header(estimates: Sequence[Estimate]) -> str:
    counts = Counter(_kind(estimate.answer) for estimate in estimates)
    located = sum(estimate.answer.status == "located" for estimate in estimates)
    choices = [("all", "All", len(estimates)), *((kind, name, counts[kind]) for kind, name in _KINDS.items())]
    return (
        f"<h1>{located:,} of {len(estimates):,} photos located</h1>\n"
        "<p class=lead>Each photo is followed by its evidence or, if it is unknown, by the nearest misses.</p>\n"
    ) + "\n".join(
        f"<input type=radio name=kind id={kind}{' checked' * (kind == 'all')}>"
        f"<label for={kind}>{name} <b>{count:,}</b></label>"
        for kind, name, count in choices
        if count
    )


def _kind(answer: Answer) -> str:
    return "both" if answer.evidence == "picture and time" else answer.evidence or answer.status


def _shown(estimate: Estimate) -> list[Match]:
    anchors = {anchor.photo.id for anchor in estimate.anchors}
    return [match for rank, match in enumerate(estimate.answer.matches) if rank < _MATCHES_SHOWN or match.id in anchors]


def _card(library: Library, estimate: Estimate) -> str:
    answer, path = estimate.answer, Path(estimate.answer.path)
    verdict = f"located by {answer.evidence}" if answer.evidence else _KINDS[answer.status].lower()
    return (
        f'<article class="{_kind(answer)}">{_own_thumbnail(library, estimate)}'
        f"<div class=facts><h2>{escape(path.name)}</h2>"
        f"<p class=folder>{escape(str(path.parent))}</p><p class=verdict>{verdict}</p>{''.join(_facts(estimate))}</div>"
        f"<div class=evidence>{''.join(_figure(match, estimate) for match in _shown(estimate))}</div></article>\n"
    )


def _own_thumbnail(library: Library, estimate: Estimate) -> str:
    if estimate.photo_id and (thumbnail := library.queries.thumbnail(estimate.photo_id)):
        return f'<img class=own loading=lazy alt="The photo to locate" src="{_data_url(thumbnail)}">'
    return "<div class=own></div>"


def _facts(estimate: Estimate) -> Iterator[str]:
    answer = estimate.answer
    if answer.place:
        yield f"<p><b>{escape(answer.place)}</b></p>"
    if answer.locality:
        state = f" <span class=state>{escape(answer.state)}</span>" if answer.town and answer.state else ""
        yield f"<p>{escape(answer.locality)}{state}</p>"
    if answer.area:
        yield f"<p>{escape(str(answer.area))}</p>"
    if answer.position:
        latitude, longitude = f"{answer.latitude:.6f}", f"{answer.longitude:.6f}"
        link = f"https://www.openstreetmap.org/?mlat={latitude}&amp;mlon={longitude}&amp;zoom=17"
        within = f" ± {_distance(answer.radius_m)}" if answer.radius_m else ""
        yield f'<p><a href="{link}" target=_blank rel=noreferrer>{latitude}, {longitude}</a>{within}</p>'
    if answer.status == "located":
        yield f"<p><meter value={answer.confidence}></meter> confidence {answer.confidence}</p>"
    if answer.reason:
        yield f"<p>{escape(answer.reason)}</p>"
    if refusal := estimate.refusal():
        yield f"<p class=warning>Never written: {escape(refusal.reason)}</p>"


def _figure(match: Match, estimate: Estimate) -> str:
    notes = [match.place] if match.place else []
    for anchor in estimate.anchors:
        if anchor.photo.id == match.id and estimate.taken_at:
            notes.append(_time_apart(anchor.taken_at - estimate.taken_at))
    if match.inliers:
        notes.append(f"{match.inliers} points agree")
    if match.position and estimate.answer.position:
        notes.append(f"{_distance(metres_between(match.position, estimate.answer.position))} away")
    return (
        f'<figure title="{escape(match.path)}"><div class=p{match.id} role=img aria-label="A library photo"></div>'
        f"<figcaption><b>{escape(Path(match.path).name)}</b>{'<br>'.join(map(escape, notes))}</figcaption></figure>"
    )


def _time_apart(later_by: timedelta) -> str:
    seconds = abs(later_by.total_seconds())
    amount = f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
    return f"taken {amount} {'later' if later_by > timedelta() else 'earlier'}"


def _distance(metres: float) -> str:
    return f"{metres:.0f} m" if metres < 1000 else f"{metres / 1000:,.1f} km"


def _data_url(jpeg: bytes) -> str:
    return "data:image/jpeg;base64," + base64.b64encode(jpeg).decode()
