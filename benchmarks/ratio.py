"""The unit of every benchmark: our figure beside a peer's, from the same run."""

import sys
import time
import timeit
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

DEFAULT_DATA = Path("../shared/data")
TABLE_HEAD = "| Path | Ours | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|"


@dataclass(frozen=True)
class Ratio:
    path: str
    ours: float
    peer_name: str
    peer: float
    unit: str = "s"
    at_most: float | None = None
    at_least: float | None = None

    def row(self) -> str:
        ratio = self.ours / self.peer
        target = met = ""
        if self.at_most is not None:
            target, met = f"≤ {self.at_most:g}", "yes" if ratio <= self.at_most else "no"
        if self.at_least is not None:
            target, met = f"≥ {self.at_least:g}", "yes" if ratio >= self.at_least else "no"
        ours, peer = (f"{_short(value)} {self.unit}" for value in (self.ours, self.peer))
        cells = self.path, ours, f"{self.peer_name}: {peer}", f"{ratio:.2f}", target, met
        return f"| {' | '.join(cells)} |"


def _short(value: float) -> str:
    return f"{value:.3g}" if value < 999 else f"{value:,.0f}"


def cpu_seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The least of a few runs, which leaves out compilation."""
    return min(timeit.repeat(work, timer=time.process_time, number=1, repeat=repeats))


def report(*measures: Callable[[Path], Iterable[Ratio]]) -> str:
    """Print and return a Markdown table; the command's one optional argument is the data folder."""
    data = Path(sys.argv[1]) if len(sys.argv) > 1 else DEFAULT_DATA
    lines = [TABLE_HEAD]
    print(TABLE_HEAD)
    for measure in measures:
        for ratio in measure(data.resolve()):
            lines.append(ratio.row())
            print(lines[-1], flush=True)
    return "\n".join(lines) + "\n"
