"""The clustering and the random turns that vocabularies and codebooks are made with."""

import numpy as np
from numpy.typing import NDArray

_CENTRES_FOR_THREADS = 1024


def kmeans(points: NDArray[np.float32], count: int, *, points_a_centre: int = 64) -> NDArray[np.float32]:
    """(count, d) centres of (n, d) points. With too few points, some repeat."""
    import faiss  # Only training needs it, and it is slow to import.

    if len(points) <= count:
        return np.resize(points, (count, points.shape[1]))
    clustering = faiss.Kmeans(
        points.shape[1], count, niter=8, min_points_per_centroid=1, max_points_per_centroid=points_a_centre
    )
    # OpenMP's threads spin while they wait for each other. On a busy machine that makes a small job crawl.
    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(threads if count >= _CENTRES_FOR_THREADS else 1)
    try:
        clustering.train(points)
    finally:
        faiss.omp_set_num_threads(threads)
    return np.asarray(clustering.centroids, np.float32)


def turned(axes: NDArray[np.floating], random: np.random.Generator) -> NDArray[np.float32]:
    """(d, k) axes turned at random within their span, so that the sign along each draws on all of them."""
    return np.asarray(axes @ np.linalg.qr(random.normal(size=(axes.shape[1],) * 2))[0], np.float32)
