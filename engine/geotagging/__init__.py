"""Geotagging a folder: evidence from pictures and from time, and the ways to save the estimates."""

from .estimating import Estimate, Geotagging, geotag
from .exiftool import write_exiftool_csv
from .report import write_report
from .sidecars import Change, SidecarSummary, write_sidecars
from .undoing import undo_sidecars

__all__ = [
    "Change",
    "Estimate",
    "Geotagging",
    "SidecarSummary",
    "geotag",
    "undo_sidecars",
    "write_exiftool_csv",
    "write_report",
    "write_sidecars",
]
