"""The experiments of Qian et al., "Image Location Inference by Multisaliency Enhancement" (2017)."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from unittest import mock

import numpy as np
import psutil

from benchmarks.tables import Row, Table
from placeprint.index.packing import PHRASES, Postings, pack_phrases
from placeprint.index.phrases import Phrases
from placeprint.search.phrase_scores import Scores, sen_scores

from . import baselines, regions
from .regions import SETTINGS, VOTERS, phrases_of, rank_by_regions
from .study import Study, by_set, gain

# The one set with many photos a place, as the paper's data have.
_LANDMARK_SET = "oxford"
# It gives about the 24 regions of the paper's figure 2.
_PAPERS_BANDWIDTH = 35
# Nearly every photo is one region.
_WIDE_BANDWIDTH = 240
_TIMED_QUERIES = 10
_INDEXED_REPEATS = 10


def methods(study: Study) -> Iterator[Table]:
    """Figures 5 and 7, and the vote."""
    parts = _region_methods(study, SETTINGS.bandwidth)
    by_words = baselines.bag_of_words(study)
    others = {
        "IM2GPS": baselines.im2gps(study),
        "SC": baselines.spatial_coding(study, by_words),
        "CS": baselines.clustered(study, by_words),
        "MSER": rank_by_regions(study, regions.stable_groups(study), saliency_map=False),
        "bag of words": by_words,
    }
    yield _comparison(study, f"Methods, at the product's bandwidth of {SETTINGS.bandwidth:g} px", others | parts)
    wide = _region_methods(study, _WIDE_BANDWIDTH)
    yield _comparison(study, f"Region methods, at a bandwidth of {_WIDE_BANDWIDTH} px", wide)
    votes = {k: study.judge(parts["SEN"], k) for k in (1, 3, 5, 10, 20, VOTERS)}
    yield Table(
        "The vote",
        [
            {"k": k, **by_set(report), "against k = 1": gain(report, votes[1])}
            | {"Oxford AR": report.sets[_LANDMARK_SET].recognition_rate}
            for k, report in votes.items()
        ],
    )


def sweeps(study: Study) -> Iterator[Table]:
    """Figure 6, and the bandwidth, which the paper does not give."""
    phrases = phrases_of(study)
    default = study.judge(rank_by_regions(study, phrases, saliency_map=True))

    def row(described: list[Phrases]) -> Row:
        report = study.judge(rank_by_regions(study, described, saliency_map=True))
        counts = np.array([len(each.words) for each in described])
        return {
            "regions a photo": float(np.mean([len(each.regions.share) for each in described])),
            "phrases a photo": round(counts.mean()),
            "mean": report.mean_right,
            "against the default": gain(report, default),
        }

    # The product caps a photo's phrases, which would hide what a large thr does.
    with mock.patch("placeprint.index.phrases.MAX_PHRASES", None):
        rows = [
            {"thr": f"{thr} {unit}", **row(phrases_of(study, replace(SETTINGS, thr=thr), in_pixels=unit == "px"))}
            for thr, unit in [*((thr, "diameters") for thr in (1, 2, 3, 4, 6, 8)), (4, "px")]
        ]
    yield Table("thr, without the cap on phrases", rows)
    rows = []
    for bandwidth in sorted({_PAPERS_BANDWIDTH, SETTINGS.bandwidth, 120, _WIDE_BANDWIDTH}):
        settings = replace(SETTINGS, bandwidth=bandwidth)
        described = phrases if settings == SETTINGS else phrases_of(study, settings)
        rows.append({"bandwidth, px": round(bandwidth), **row(described)})
    yield Table("Bandwidth", rows)


def index(study: Study) -> Iterator[Table]:
    """Table II: the CPU time to score ready phrases, the database server's included. All ways must rank alike."""
    postings = [pack_phrases(each, at) for at, each in enumerate(phrases_of(study))]
    queries = [postings[at] for at in study.asked[:: max(1, len(study.asked) // _TIMED_QUERIES)][:_TIMED_QUERIES]]
    photos = postings[: len(study.photos)]
    everything, numbers = PHRASES.join(photos), {photo.id: at for at, photo in enumerate(study.photos)}

    def photo_by_photo(query: Postings) -> Scores:
        return {at: score for photo in photos for at, score in sen_scores(query, photo, 1).items()}

    with study.library.snapshot() as snapshot:
        assert snapshot is not None
        server = psutil.Process(snapshot.connection.info.backend_pid)

        def indexed(query: Postings) -> Scores:
            scores = sen_scores(query, snapshot.postings(PHRASES, query), len(photos))
            return {numbers[photo_id]: score for photo_id, score in scores.items()}

        def timed(way: Callable[[Postings], Scores], asked: Sequence[Postings]) -> tuple[float, list[Scores]]:
            started = time.process_time() + sum(server.cpu_times()[:2])
            rankings = [way(query) for query in asked]
            return 1000 * (time.process_time() + sum(server.cpu_times()[:2]) - started) / len(asked), rankings

        results = {
            # The server's clock ticks too slowly for one round.
            "the index in PostgreSQL": timed(indexed, queries * _INDEXED_REPEATS),
            "no index, one pass over all postings in memory": timed(
                lambda query: sen_scores(query, everything, len(photos)), queries
            ),
            "no index, photo by photo in memory": timed(photo_by_photo, queries),
        }
    fastest, expected = next(iter(results.values()))
    for way, (_, rankings) in results.items():
        for ours, theirs in zip(rankings, expected, strict=False):
            if ours.keys() != theirs.keys() or not np.allclose([ours[at] for at in theirs], list(theirs.values())):
                raise RuntimeError(f"Scores differ with {way}. If the library is older than the code, reindex it.")
    yield Table(
        "The index",
        [{"scored with": way, "ms a query": ms, "ratio": ms / fastest} for way, (ms, _) in results.items()],
    )


def _region_methods(study: Study, bandwidth: float) -> dict[str, list[Scores]]:
    groups, phrases = regions.word_groups(study, bandwidth), phrases_of(study, replace(SETTINGS, bandwidth=bandwidth))
    arranged = regions.arranged_groups(study, groups)
    return {
        "WSA": rank_by_regions(study, arranged, saliency_map=False, score=regions.arrangement_scores),
        "VWG": rank_by_regions(study, groups, saliency_map=False),
        "VWG+SMP": rank_by_regions(study, groups, saliency_map=True),
        "VWG+VP": rank_by_regions(study, phrases, saliency_map=False),
        "SEN": rank_by_regions(study, phrases, saliency_map=True),
    }


def _comparison(study: Study, title: str, rankings: Mapping[str, list[Scores]]) -> Table:
    reports = {method: study.judge(each) for method, each in rankings.items()}
    rows: list[Row] = [
        {
            "method": method,
            **by_set(reports[method]),
            "against VWG": gain(reports[method], reports["VWG"]),
            f"Oxford AR, k = {VOTERS}": study.judge(each, VOTERS).sets[_LANDMARK_SET].recognition_rate,
        }
        for method, each in rankings.items()
    ]
    return Table(title, rows)
