"""Recognise a table's header, whatever its separator and letter case."""

from collections.abc import Iterable

_SEPARATORS = ",;\t|"


def header_separator(line: str, required: Iterable[str]) -> str | None:
    """None unless the line names all the required columns."""
    for separator in _SEPARATORS:
        if set(required) <= set(column_names(line.split(separator))):
            return separator
    return None


def column_names(cells: Iterable[str]) -> list[str]:
    return [cell.strip().strip('"').strip().lower() for cell in cells]
