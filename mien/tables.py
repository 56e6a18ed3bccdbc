"""Read a CSV file, also after a spreadsheet has saved it again."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from math import isfinite
from pathlib import Path

from mien.errors import MienError
from mien.headers import column_names, header_separator


@dataclass(frozen=True)
class Row:
    path: Path
    line: int
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "").strip()

    def number(self, column: str) -> float:
        try:
            # No rating reaches a thousand, so a comma is a decimal comma.
            if isfinite(value := float(self[column].replace(",", "."))):
                return value
        except ValueError:
            pass
        raise MienError(f"{self.path}, line {self.line}: `{column}` is {self[column][:20]!r}, not a number.")


def cell_id(cell: str) -> str:
    """A column of integers with a gap in it is often saved as 17.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", cell)


def read_table(path: Path, *columns: str) -> Iterator[Row]:
    """The rows under the first line that names all of `columns`, which are given in lower case."""
    with path.open(encoding="utf-8-sig", newline="") as lines:
        try:
            skipped, separator, header = _find_header(lines, columns, path)
            rows = csv.reader(lines, delimiter=separator)
            for cells in rows:
                line = skipped + rows.line_num
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise MienError(f"{path}, line {line}: {len(cells)} cells under {len(header)} columns.")
                if any(cell.strip() for cell in cells) and column_names(cells) != header:
                    yield Row(path, line, dict(zip(header, cells, strict=False)))
        except (UnicodeError, csv.Error) as error:
            raise MienError(f"{path} is not a table in UTF-8: {error}") from None


def _find_header(lines: Iterator[str], columns: tuple[str, ...], path: Path) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        if separator := header_separator(line, columns):
            return number, separator, column_names(line.split(separator))
    raise MienError(f"{path} has no header with the columns {', '.join(columns)}.")
