"""Results as Markdown tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

Row = Mapping[str, str | int | float | None]


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Row]  # with the same columns

    def __str__(self) -> str:
        columns = list(self.rows[0])
        body = [
            [f"{value:.1f}" if isinstance(value, float) else str(value) for value in row.values()] for row in self.rows
        ]
        lines = ["| " + " | ".join(cells) + " |" for cells in (columns, ["---"] * len(columns), *body)]
        return "\n".join([f"### {self.title}", "", *lines, ""])
