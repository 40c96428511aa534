"""Shows why a photo got its answer: which of its regions count, and which pairs of regions carry each match."""

from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from ..core.answers import Answer, Match, Search, Whereabouts
from ..gazetteer import CREDIT
from ..index.regions import find_regions
from ..library.library import Library
from ..photos.decode import decode
from ..search.explaining import RegionNote, RegionPair, carrying_pairs, region_notes
from ..search.gathering import phrases_of
from ..search.verification import verified_pairs
from .drawing import FADED, INK, PAPER, WIDTH, Picture, draw_match, draw_regions, fitted, side_by_side, text_strips

__all__ = ["Comparison", "Explanation", "Picture", "explain"]

MOST_DRAWN = 5
_DEFAULTS = Search()
_MARGIN = 24


@dataclass(frozen=True, kw_only=True)
class Comparison:
    match: Match
    correspondences: int
    region_pairs: tuple[RegionPair, ...]  # that carry the match, the strongest first
    drawing: Picture  # the query and the match side by side


@dataclass(frozen=True, kw_only=True)
class Explanation:
    answer: Answer
    query: Picture
    saliency: Picture  # the query under its saliency map, with its regions
    region_notes: tuple[RegionNote, ...]  # none in an empty library, since regions are made of words
    comparisons: tuple[Comparison, ...]  # of the best matches, up to MOST_DRAWN

    @property
    def regions(self) -> int:
        return len(self.region_notes)

    def sheet(self) -> Image.Image:
        """All of it on one captioned page."""
        blocks = [
            *text_strips(_headline(self.answer), 26, INK),
            *text_strips(_details(self.answer), 16, FADED),
            *text_strips("The photo, and its saliency map with the number and weight of each region", 16, INK, 20),
            *text_strips(_discounts(self.region_notes), 13, FADED),
            side_by_side(self.query, self.saliency)[0],
        ]
        for rank, each in enumerate(self.comparisons, start=1):
            figures = f"score {each.match.score:.3g}, {each.correspondences} verified correspondences"
            blocks += text_strips(f"Match {rank}: {_where(each.match)} ({figures})", 16, INK, 20)
            blocks += [*text_strips(each.match.path, 13, FADED), *text_strips(_carriers(each), 13, FADED), each.drawing]
        if self.answer.locality:
            blocks += text_strips(CREDIT, 13, FADED, 20)
        page, top = Image.new("RGB", (WIDTH + 2 * _MARGIN, sum(map(len, blocks)) + 2 * _MARGIN), PAPER), _MARGIN
        for block in blocks:
            page.paste(Image.fromarray(block), (_MARGIN, top))
            top += len(block)
        return page


def explain(
    library: Library, data: bytes, search: Search = _DEFAULTS, *, name: str = "", history: bool = True
) -> Explanation:
    """The answer that `Library.locate` gives for a file's bytes, with its evidence. It opens no library file."""
    picture = decode(data)
    features = library.extract(picture, search)
    verdict = library.verdict(features, search)
    answer = replace(verdict.answer(search), path=name)
    if history:
        library.record(answer, search)
    query, comparisons = fitted(picture), []
    if not (vocabulary := verdict.vocabulary):
        nothing = find_regions(np.empty((0, 2), np.float32), features.saliency, features.keypoints.size, 1)
        saliency = draw_regions(query, features, nothing, ())
        return Explanation(answer=answer, query=query, saliency=saliency, region_notes=(), comparisons=())
    ours, ranked = phrases_of(features, vocabulary), {each.candidate.photo.id: each for each in verdict.ranked}
    for match in answer.matches[:MOST_DRAWN]:
        other, thumbnail = library.features(match.id), library.thumbnail(match.id)
        # It may have been removed since the search.
        if other and thumbnail:
            theirs, points = phrases_of(other, vocabulary), verified_pairs(features.keypoints, other.keypoints)
            pairs = carrying_pairs((features, ours), (other, theirs), points, ranked.get(match.id))
            sides = (
                (query, features.keypoints, ours.regions),
                (fitted(decode(thumbnail)), other.keypoints, theirs.regions),
            )
            drawing = draw_match(*sides, points, pairs)
            comparisons.append(
                Comparison(match=match, correspondences=len(points), region_pairs=tuple(pairs), drawing=drawing)
            )
    notes = region_notes(ours.regions, features.keypoints.size, next(iter(verdict.ranked), None))
    return Explanation(
        answer=answer,
        query=query,
        saliency=draw_regions(query, features, ours.regions, notes),
        region_notes=tuple(notes),
        comparisons=tuple(comparisons),
    )


def _discounts(notes: tuple[RegionNote, ...]) -> str:
    by_reason = defaultdict(list)
    for note in notes:
        by_reason[note.discounted].append(str(note.region))
    return " ".join(f"Discounted, since {why}: {', '.join(regions)}." for why, regions in by_reason.items() if why)


def _carriers(comparison: Comparison) -> str:
    pairs = (f"{pair.region} with {pair.their_region} ({pair.share:.0%})" for pair in comparison.region_pairs)
    return f"Region pairs that carry it: {', '.join(pairs) or 'none'}"


def _where(spot: Whereabouts) -> str:
    position = f"{spot.latitude:.5f}, {spot.longitude:.5f}" if spot.position else None
    return " at ".join(filter(None, [spot.place, position]))


def _headline(answer: Answer) -> str:
    if answer.status != "located":
        return "Unknown"
    return f"{_where(answer)} ({answer.locality})" if answer.locality else _where(answer)


def _details(answer: Answer) -> str:
    radius = f"within {answer.radius_m:.0f} m" if answer.radius_m else None
    return ", ".join(filter(None, [f"Confidence {answer.confidence:.3f}", radius, answer.reason]))
