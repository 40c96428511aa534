"""One method's results, overall and by set."""

import statistics
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from ..core.answers import Search
from .metrics import CurvePoint, Figures, Trial, figures_of, precision_curve, worst_misses


@dataclass(frozen=True, kw_only=True)
class Report:
    search: Search
    trials: Sequence[Trial]  # in the order of the queries

    @cached_property
    def overall(self) -> Figures:
        return figures_of(self.trials)

    @cached_property
    def sets(self) -> dict[str, Figures]:
        """By name, with "" for the queries of no set. Empty if no query has one."""
        by_set = defaultdict(list)
        for trial in self.trials:
            by_set[trial.query.set_name].append(trial)
        return {name: figures_of(by_set[name]) for name in sorted(by_set)} if any(by_set) else {}

    @property
    def mean_recall_1(self) -> float | None:
        """Over the sets that have known queries, each counting alike."""
        return _mean(figures.recall_1 for figures in self.sets.values())

    @property
    def mean_right(self) -> float | None:
        return _mean(figures.right for figures in self.sets.values())

    @cached_property
    def curve(self) -> list[CurvePoint]:
        return precision_curve(self.trials)

    def misses(self, count: int = 10) -> list[Trial]:
        return worst_misses(self.trials, count)

    def as_rows(self, misses: int = 10) -> list[dict[str, Any]]:
        """The row of all queries, whose set is None, and then one for each set."""
        head = {"method": self.search.method, "set": None, "min_confidence": self.search.threshold}
        whole = {
            "mean_recall_1": self.mean_recall_1,
            "mean_right": self.mean_right,
            "curve": [asdict(point) for point in self.curve],
            "misses": [trial.as_row() for trial in self.misses(misses)],
        }
        by_set = (head | {"set": name} | asdict(figures) for name, figures in self.sets.items())
        return [head | asdict(self.overall) | whole, *by_set]


def _mean(values: Iterable[float | None]) -> float | None:
    present = [value for value in values if value is not None]
    return statistics.fmean(present) if present else None
