"""Geotagging a folder: evidence from pictures and from time, and the ways to save the estimates."""

from .estimating import Estimate, Geotagging, geotag
from .exiftool import write_exiftool_csv
from .report import write_report
from .sidecars import SidecarSummary, undo_sidecars, write_sidecars

__all__ = [
    "Estimate",
    "Geotagging",
    "SidecarSummary",
    "geotag",
    "undo_sidecars",
    "write_exiftool_csv",
    "write_report",
    "write_sidecars",
]
