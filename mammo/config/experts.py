"""A cost interval from a table of experts' estimates."""

import re
from pathlib import Path

from mammo.errors import InputError
from mammo.tables import Row, read_table
from mammo.tables.numbers import parse_number

COLUMNS = ("cost", "low", "high")
ALIASES = {
    **dict.fromkeys(("estimate", "costs", "range", "cost_range", "miss_cost"), "cost"),
    **dict.fromkeys(("min", "minimum", "lo", "lower", "from", "cost_min", "min_cost"), "low"),
    **dict.fromkeys(("max", "maximum", "hi", "upper", "to", "cost_max", "max_cost"), "high"),
}
RANGE = re.compile(r"([\d.,]+)\s*(?:-|–|—|to)\s*([\d.,]+)", re.IGNORECASE)


def interval_from_experts(path: Path) -> tuple[float, float]:
    """From the lowest estimate to the highest. A row holds a cost, "10-25", or low and high."""
    table = read_table(path, optional=COLUMNS, aliases=ALIASES)
    if not {*COLUMNS} & {*table.columns}:
        raise InputError(f"{path} needs a column named cost, or two named low and high")
    costs = [cost for row in table.rows for cost in _estimate(row)]
    if not costs:
        raise InputError(f"{path} holds no estimate")
    return min(costs), max(costs)


def _estimate(row: Row) -> list[float]:
    bounds = [row.optional_number("low"), row.optional_number("high")]
    if written := RANGE.fullmatch(row.text("cost")):
        try:
            bounds += [parse_number(bound, "") for bound in written.groups()]
        except ValueError as error:
            raise row.error(f"cost {written[0]!r} {error}") from error
    else:
        bounds.append(row.optional_number("cost"))
    costs = [cost for cost in bounds if cost is not None]
    if any(cost <= 0 for cost in costs):
        raise row.error("a cost must be above 0")
    return costs
