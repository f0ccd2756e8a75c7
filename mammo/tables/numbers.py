"""Numbers as people and spreadsheets write them."""

import math
import re
from collections.abc import Iterable

# 1,234 and 1.234 are each a whole number in one country and a fraction in another.
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_PLAIN = re.compile(r"[+-]?(?:\d+([.,])?\d*|([.,])\d+)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_LOOKALIKES = str.maketrans("−–’", "--'")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The decimal marks of those cells that can be read in only one way."""
    marks = set()
    for cell in cells:
        if _AMBIGUOUS.fullmatch(cell):
            continue
        if plain := _PLAIN.fullmatch(cell):
            marks.add(plain[1] or plain[2])
        elif grouped := _GROUPED.fullmatch(cell):
            marks.add(grouped[2])
    return marks - {None}


def is_ambiguous(cell: str) -> bool:
    return bool(_AMBIGUOUS.fullmatch(cell))


def parse_number(cell: str, decimal_mark: str = "") -> float:
    """`decimal_mark` settles an ambiguous cell. The ValueError's text follows the cell's value."""
    cell = cell.translate(_LOOKALIKES).removeprefix("'")
    if ambiguous := _AMBIGUOUS.fullmatch(cell):
        whole = cell.replace(ambiguous[1], "")
        if not decimal_mark:
            fraction = cell.replace(",", ".")
            raise ValueError(f"could be {whole} or {fraction}: write {whole}, or {cell}0")
        cell = cell if ambiguous[1] == decimal_mark else whole
    elif not _PLAIN.fullmatch(cell):
        grouped = _GROUPED.fullmatch(cell)
        if not grouped:
            raise ValueError("is not a number")
        cell = cell.replace(grouped[1], "")
    number = float(cell.replace(",", "."))
    if not math.isfinite(number):
        raise ValueError("is too large")
    return number
