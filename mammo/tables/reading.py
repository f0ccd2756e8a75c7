"""The one reader of the tables that users type."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

from mammo.errors import InputError
from mammo.tables.numbers import decimal_marks, is_ambiguous, parse_number
from mammo.tables.sheets import LAST_LINE, Sheet, TablePath, sheets
from mammo.tables.writing import FORMULA_STARTS

TABLE_SUFFIXES = (".csv", ".xlsx", ".tsv")
MAX_LINES_ABOVE_HEADER = 50
NO_VALUE = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "–", "—", "?"})
_UNITS = re.compile(r"[(\[]?(mm|µm|px|pixels?|units?|-)[)\]]?|", re.IGNORECASE)
_TOTAL = re.compile(r"(grand )?totals?:?|sum:?|```", re.IGNORECASE)
_INVISIBLE = " \t\r\n\xa0\u200b\u200e\u200f\u202f\ufeff"


@dataclass(frozen=True, slots=True)
class Row:
    table: Table = field(repr=False, compare=False)
    line: int
    cells: list[str]

    def text(self, column: str) -> str:
        """The cell without surrounding space; empty if the table has no such column."""
        index = self.table.positions.get(column, len(self.cells))
        cell = self.cells[index] if index < len(self.cells) else ""
        guarded = cell.startswith("'") and cell.lstrip("'").startswith(FORMULA_STARTS)
        return cell[1:] if guarded else cell

    def optional_text(self, column: str) -> str:
        """As `text`, but empty too for N/A and its like."""
        text = self.text(column)
        return "" if text.lower() in NO_VALUE else text

    def number(self, column: str, unit: str = "") -> float:
        number = self.optional_number(column, unit)
        if number is None:
            raise self.error(f"{column} has no value")
        return number

    def optional_number(self, column: str, unit: str = "") -> float | None:
        """The cell's number, which may be followed by `unit`."""
        text = self.optional_text(column)
        if not text:
            return None
        digits = unicodedata.normalize("NFKC", text).removesuffix(unit).rstrip()
        try:
            return parse_number(digits, self.table.decimal_mark if is_ambiguous(digits) else "")
        except ValueError as error:
            raise self.error(f"{column} {text!r} {error}") from error

    def error(self, message: str) -> InputError:
        return InputError(f"{self.table.path}, line {self.line}: {message}")


@dataclass(frozen=True)
class Table:
    path: TablePath
    positions: dict[str, int]
    default_decimal_mark: str
    rows: list[Row] = field(default_factory=list)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.positions)

    @cached_property
    def decimal_mark(self) -> str:
        """As the table's own numbers show it; empty if that is not certain."""
        marks = decimal_marks(cell for row in self.rows for cell in row.cells)
        if len(marks) == 1:
            return marks.pop()
        if marks or any("," in c and is_ambiguous(c) for row in self.rows for c in row.cells):
            return ""
        return self.default_decimal_mark


def read_table(
    path: TablePath,
    required: Sequence[str] = (),
    optional: Sequence[str] = (),
    aliases: Mapping[str, str] | None = None,
) -> Table:
    """Read a CSV file (comma, semicolon, tab or bar) or the fitting sheet of an .xlsx workbook.

    Column names become lower_snake_case. The header is the first row that has the `required`
    columns; with none required, the first that is as wide as the table. Expected columns are
    found whatever their spacing and punctuation, and under `aliases` (other name -> column).
    """
    names = _Names(required, optional, aliases or {})
    candidates = sheets(path)
    # A workbook with a sheet named like the file means that one.
    candidates.sort(key=lambda sheet: sheet.title.lower() != path.stem.lower())
    headers = [header for sheet in candidates if (header := _find_header(sheet, names))]
    if not headers:
        raise InputError(f"{path} is empty")
    header = max(headers, key=lambda header: header.rank)
    if missing := [name for name in required if name not in header.columns]:
        raise InputError(
            f"{path} has no column named {', '.join(missing)}. It needs {', '.join(required)}; "
            f"line {header.line} has {', '.join(filter(None, header.columns))[:200]}"
        )
    table = Table(path, {}, header.sheet.decimal_mark)
    for index, name in enumerate(header.columns):
        if name in table.positions and (name in names.expected or not names.expected):
            raise InputError(f"{path}, line {header.line}: two columns are named {name}")
        if name:
            table.positions.setdefault(name, index)
    _fill(table, header)
    return table


class _Names:
    def __init__(
        self, required: Sequence[str], optional: Sequence[str], aliases: Mapping[str, str]
    ) -> None:
        self.required = set(required)
        self.expected = {*required, *optional}
        self._exact = {name.replace("_", ""): name for name in self.expected}
        self._aliases = {alias.replace("_", ""): name for alias, name in aliases.items()}

    def of(self, cells: list[str]) -> list[str]:
        plain = (unicodedata.normalize("NFKC", cell).lower() for cell in cells)
        words = [re.findall(r"[^\W_]+", cell) for cell in plain]
        words = [cell[:-1] if cell[1:] and cell[-1] in ("px", "pixels") else cell for cell in words]
        names = [self._exact.get("".join(cell), "_".join(cell)) for cell in words]
        for index, cell in enumerate(words):
            meant = self._aliases.get("".join(cell))
            if meant and meant not in names:
                names[index] = meant
        return names


@dataclass(frozen=True)
class _Header:
    sheet: Sheet
    line: int
    cells: list[str]
    columns: list[str]
    rank: tuple[int, ...]  # the best candidate has the highest


def _find_header(sheet: Sheet, names: _Names) -> _Header | None:
    candidates = []
    for line, cells in islice(sheet.lines(), MAX_LINES_ABOVE_HEADER):
        columns = names.of(cells)
        if any(columns) and not cells[0].lower().startswith("sep="):
            required, expected = (
                len(wanted & {*columns}) for wanted in (names.required, names.expected)
            )
            rank = (required, expected, 0 if expected else _width(columns))
            candidates.append(_Header(sheet, line, _stripped(cells), columns, rank))
    return max(candidates, key=lambda header: header.rank, default=None)


def _width(columns: list[str]) -> int:
    """How many cells are filled. A data frame's index has no name, but counts."""
    return len(columns) if len(columns) > 2 and all(columns[1:]) else sum(map(bool, columns))


def _stripped(cells: list[str]) -> list[str]:
    return [cell.strip(_INVISIBLE) for cell in cells]


def _fill(table: Table, header: _Header) -> None:
    for line, cells in header.sheet.lines():
        row = Row(table, line, _stripped(cells))
        if cells and cells[-1].endswith(LAST_LINE):
            raise row.error("a quote left open would swallow the rows below it: close it")
        # Tables that were pasted together repeat their header.
        if line <= header.line or not any(row.cells) or row.cells == header.cells:
            continue
        if any(row.cells[len(header.cells) :]) and not header.sheet.title:
            raise row.error(
                f"{len(row.cells)} cells under {len(header.cells)} column names. "
                "Put quotes around a value that holds the separator, such as a decimal comma"
            )
        if table.rows or not all(map(_UNITS.fullmatch, row.cells)):
            table.rows.append(row)
    # A last row that sums the others up, or closes text pasted from a chat, is no data.
    if table.rows and _TOTAL.fullmatch(next(filter(None, table.rows[-1].cells))):
        table.rows.pop()
