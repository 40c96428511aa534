"""Results as Markdown tables."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

Cell = str | int | float | None  # None: a share of nothing
Row = Mapping[str, Cell]


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Row]  # with the same columns

    def __str__(self) -> str:
        columns = list(self.rows[0])
        lines = map(table_row, (columns, ["---"] * len(columns), *(row.values() for row in self.rows)))
        return "\n".join([f"### {self.title}", "", *lines, ""])


def table_row(cells: Iterable[Cell]) -> str:
    texts = ("" if cell is None else f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "| " + " | ".join(texts) + " |"
