"""Scores library photos by their tf-idf histograms, as in Du et al., "MVSS: Mobile Visual Search Based on Saliency"."""

import numpy as np
from numpy.typing import NDArray

from ..core.answers import Distance
from ..index.packing import SPARE_MASK, WORDS, Postings, terms_of
from .phrase_scores import Scores, best_of, best_sums, shared_terms


def histogram_values(postings: Postings, idf: NDArray[np.float32], norm: str) -> NDArray[np.float64]:
    """Equation 1 for each posting, with its photo's histogram brought to unit "l1" or "l2" norm, which cancels n_d."""
    return np.asarray((postings["head"] & SPARE_MASK) * idf[terms_of(postings)].astype(float) / postings[norm])


def word_scores(query: Postings, library: Postings, idf: NDArray[np.float32], distance: Distance, count: int) -> Scores:
    """Each score falls as its distance rises, and needs only the words that both photos hold."""
    ours, theirs = shared_terms(WORDS, query, library)
    norm = "l2" if distance in ("l2", "cosine") else "l1"
    asked, held = histogram_values(ours, idf, norm), histogram_values(theirs, idf, norm)
    if distance == "l1":
        return best_sums(theirs["photo"], np.minimum(asked, held), count)  # 1 - L1 / 2
    if distance != "mvss":
        cosines = best_sums(theirs["photo"], asked * held, count)
        if distance == "cosine":
            return cosines
        return {photo_id: 2 - max(0.0, 2 - 2 * cosine) ** 0.5 for photo_id, cosine in cosines.items()}  # 2 - L2
    # Equation 2, as 1 / D. The paper prints q / mass, which sets the magnitudes further apart; its text asks for one
    # magnitude, and that is q * mass. The query's values then sum to the mass, which gives the sum of the maxima.
    owners = theirs["photo"].astype(np.intp)
    mass = np.bincount(owners, held)
    minima = np.bincount(owners, np.minimum(asked * mass[owners], held))
    return best_of(minima * (2 * mass - minima), count)
