"""Where one device was over time."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, kw_only=True, eq=False)
class Track:
    """At least one point, in order of time. Every array has the shape (n,)."""

    path: Path
    seconds: NDArray[np.float64]  # POSIX time, rising, with no repeats
    latitudes: NDArray[np.float64]
    longitudes: NDArray[np.float64]
    errors_m: NDArray[np.float32]  # NaN where the file states none
    breaks: NDArray[np.bool_]  # nothing is known between the point before and this one; true of the first
    stays: NDArray[np.bool_]  # the file says that the device stayed put from the point before to this one
    zoneless: bool  # its times had no zone, and were read as UTC
    warning: str | None = None  # why only a part of the file could be read
