"""Read a CSV file, also after a spreadsheet has saved it again."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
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
        raise self.error(f"`{column}` is {self[column][:20]!r}, not a number")

    def error(self, cause: str) -> MienError:
        return MienError(f"{self.path}, line {self.line}: {cause}.")


def cell_id(cell: str) -> str:
    """A column of integers with a gap in it is often saved as 17.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", cell)


def read_table(
    path: Path, *columns: str, one_of: Sequence[str] = (), errors: str = "strict"
) -> Iterator[Row]:
    """The rows under the first line that names all of `columns` and `one_of` those, given in lower case.

    `errors` is `open`'s.
    """
    with path.open(encoding="utf-8-sig", errors=errors, newline="") as lines:
        line = 1
        try:
            skipped, separator, header = _find_header(lines, columns, one_of, path)
            rows = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
            line = skipped + 1
            for cells in rows:
                if any(cell.strip() for cell in cells[len(header) :]):
                    raise MienError(f"{path}, line {line}: {len(cells)} cells under {len(header)} columns.")
                if any(cell.strip() for cell in cells) and column_names(cells) != header:
                    yield Row(path, line, dict(zip(header, cells, strict=False)))
                line = skipped + rows.line_num + 1
        except UnicodeError as error:
            raise MienError(f"{path} is not a table in UTF-8: {error}") from None
        except csv.Error as error:
            raise MienError(f"{path}, line {line}: not valid CSV ({error}). Is a quote left open?") from None


def _find_header(
    lines: Iterator[str], columns: Sequence[str], one_of: Sequence[str], path: Path
) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines, 1):
        for required in [(*columns, column) for column in one_of] or [tuple(columns)]:
            if separator := header_separator(line, required):
                header = column_names(next(csv.reader([line], delimiter=separator, skipinitialspace=True)))
                if repeated := [name for name, count in Counter(header).items() if name and count > 1]:
                    raise MienError(f"{path} has more than one `{repeated[0]}` column.")
                return number, separator, header
    wanted = [*columns, " or ".join(one_of)] if one_of else columns
    raise MienError(f"{path} has no header with the columns {', '.join(wanted)}.")
