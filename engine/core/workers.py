"""Runs work on every core. Threads will do, since OpenCV, onnxruntime, Pillow and numpy release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

Progress = Callable[[str, int, int | None], None]
"""Told the step's name, how much of it is done, and its total if that is known."""

# Beyond this the GIL, not the cores, sets the pace, and each thread costs memory and a connection.
_MOST_THREADS = 16


def no_progress(step: str, done: int, total: int | None) -> None:
    """The Progress of a caller who shows none."""


def core_count() -> int:
    cores = os.process_cpu_count() or 1
    return min(cores, _MOST_THREADS)


def in_parallel[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], threads: int | None = None, *, ahead: int = 8
) -> Iterator[Result]:
    """`map` on threads, in order, holding at most `ahead` results a thread. Stopping early drops what is queued."""
    prepare_libraries()
    threads = threads or core_count()
    pool = ThreadPoolExecutor(threads, thread_name_prefix="placeprint")
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            while pending and (len(pending) >= threads * ahead or pending[0].done()):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@cache
def prepare_libraries() -> None:
    """Keep OpenCV and BLAS to one core a call: their own threads would only contend with ours."""
    import cv2
    import numpy as np
    import threadpoolctl

    cv2.setNumThreads(1)
    threadpoolctl.threadpool_limits(1, user_api="blas")
    # Freeing one large block makes glibc keep blocks up to that size. Otherwise it hands SIFT's pyramids back to
    # the kernel after every photo, and faulting them in again adds half to SIFT's time.
    np.empty(31 << 20, np.uint8)
