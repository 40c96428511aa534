"""Scores library photos by the phrases that they share with a query."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..index.packing import PHRASES, SPARE_MASK, Kind, Postings, distinct_terms, terms_of
from ..index.vocabulary import MAX_GROUPS, Vocabulary

Scores = dict[int, float]  # by photo id, best first

# A region of the query and one of a library photo that share phrases.
REGION_PAIR = np.dtype([("photo", "<u4"), ("ours", "u1"), ("theirs", "u1"), ("phrases", "<u2"), ("score", "<f8")])
RegionPairs = NDArray[np.void]  # (p,) of REGION_PAIR, by photo

# Of the 32 signature bits, this many differing bring a shared phrase's worth down to 1/e.
_SIGNATURE_TOLERANCE = 10
_SALIENCY_POWER = 0.05


def shared_terms(kind: Kind, query: Postings, library: Postings) -> tuple[Postings, Postings]:
    """Every pair of a query posting and a library posting with one term, as two aligned arrays."""
    query = query.take(np.argsort(query["head"]))
    terms, library_terms = terms_of(query), terms_of(library)
    distinct, starts, counts = np.unique(terms, return_index=True, return_counts=True)
    ranks = np.zeros(kind.terms, np.uint16)  # from 1, for the query's terms
    ranks[distinct] = 1 + np.arange(len(distinct))
    library_ranks = ranks.take(library_terms)
    hits = np.flatnonzero(library_ranks)
    which = library_ranks[hits] - 1
    starts, counts = starts[which], counts[which]
    offsets = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
    return query.take(np.repeat(starts, counts) + offsets), library.take(np.repeat(hits, counts))


def sen_scores(query: Postings, library: Postings, count: int) -> Scores:
    """Equations 6 and 7 of Qian et al. (2017).

    Each phrase that a region pair shares adds exp(-differing RA and RD bits) to the pair's score, and the pair's
    score counts by the product of its regions' weights. Summing over all shared phrases does both sums at once.
    """
    ours, theirs = shared_terms(PHRASES, query, library)
    same_words = np.flatnonzero(ours["members"] == theirs["members"])
    ours, theirs = ours.take(same_words), theirs.take(same_words)
    differing = np.bitwise_count((ours["head"] ^ theirs["head"]) & SPARE_MASK).astype(float)
    weights = ours["weight"].astype(float) * theirs["weight"]
    return best_sums(theirs["photo"], weights * np.exp(-differing), count)


def region_pairs(query: Postings, library: Postings, photos: int) -> RegionPairs:
    """The default method's equation 6: words need only be of one group, if their bearings and signatures agree."""
    ours, theirs = shared_terms(PHRASES, query, library)
    terms = np.searchsorted(distinct_terms(query), terms_of(theirs))
    holders = np.bincount(terms)
    agreeing = np.flatnonzero(_bearings_agree(ours["bearings"], theirs["bearings"]))
    ours, theirs, terms = ours.take(agreeing), theirs.take(agreeing), terms[agreeing]
    idf = np.log(2 + photos / holders[terms])
    likeness = np.exp(-((np.bitwise_count(ours["signatures"] ^ theirs["signatures"]) / _SIGNATURE_TOLERANCE) ** 2))
    saliency = (ours["weight"].astype(np.float32) * theirs["weight"] + 1e-4) ** _SALIENCY_POWER
    _, burst, repeats = np.unique(terms << 32 | theirs["photo"], return_inverse=True, return_counts=True)
    keys = theirs["photo"].astype(np.int64) << 16 | ours["region"].astype(np.int64) << 8 | theirs["region"]
    keys, pair, phrases = np.unique(keys, return_inverse=True, return_counts=True)
    pairs = np.empty(len(keys), REGION_PAIR)
    pairs["photo"], pairs["ours"], pairs["theirs"], pairs["phrases"] = keys >> 16, keys >> 8 & 255, keys & 255, phrases
    pairs["score"] = np.bincount(pair, idf * likeness * saliency / np.sqrt(repeats[burst]), len(keys))
    return pairs


def rarest_phrases(query: Postings, vocabulary: Vocabulary, count: int) -> Postings:
    """Those that fewest photos should share, going by their groups. They say the most and cost the least to look up."""
    first, second = np.divmod(terms_of(query), MAX_GROUPS)
    expected = vocabulary.group_frequencies[first] * vocabulary.group_frequencies[second]
    return query.take(np.sort(np.argsort(expected, kind="stable")[:count]))


def best_sums(photo_ids: NDArray[np.uint32], values: NDArray[np.float64], count: int) -> Scores:
    """The photos whose values have the largest positive sums."""
    return best_of(np.bincount(photo_ids, values), count)


def best_of(sums: NDArray[Any], count: int) -> Scores:
    """The same for sums that are indexed by id. Ids are dense enough for that, and it spares a sort."""
    scored = np.flatnonzero(sums > 0)
    return {int(each): float(sums[each]) for each in scored[np.argsort(-sums[scored], kind="stable")[:count]]}


def _bearings_agree(ours: NDArray[np.uint8], theirs: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """Both four-bit bearings differ by at most one step, round the circle."""
    first, second = (ours >> 4) - (theirs >> 4) + 1, ours - theirs + 1
    return np.asarray(((first & 15) <= 2) & ((second & 15) <= 2))
