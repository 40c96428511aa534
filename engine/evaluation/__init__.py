"""Measures a library's answers against known positions."""

from .metrics import Figures, Trial
from .report import Report
from .run import evaluate

__all__ = ["Figures", "Report", "Trial", "evaluate"]
