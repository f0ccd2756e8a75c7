"""The tables and Figure 2 of the paper's section 5, from finished runs."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from mammo.files import write_text
from mammo.learn.costs import POINT_NAMES, Interval, Mistakes, cost_points
from mammo.learn.significance import LEVEL, outcome, sign_test, significantly_best

# fmt: off
IN_THE_PAPER = (
    "SVM", "LDM", "TSVM", "CS4VM-min", "CS4VM-mean", "CS4VM-max", "CISVM", "cisSVM", "cisLDM",
    "linear cisLDM",
)
# fmt: on
TIMED = ("TSVM", "CS4VM-mean", "cisLDM")
FIGURE_SETS = ("colic", "heart", "german")
SHOWN_POINTS = ("P1", "P3", "P5")


class Run(NamedTuple):
    set: str
    repeat: int
    method: str
    interval: Interval | None  # None for a method that ignores costs
    values: tuple[float, ...]  # of each parameter in the grid


Results = Mapping[Run, Mapping[str, float]]


class Costs:
    """Total cost per 100 test rows, one value for each repeat."""

    def __init__(self, results: Results, intervals: Sequence[Interval]) -> None:
        self.results, self.intervals = results, intervals
        self.sets = list(dict.fromkeys(run.set for run in results))
        self.methods = list(dict.fromkeys(run.method for run in results))
        self._repeats = defaultdict(list)
        for run in sorted(results, key=lambda run: run.repeat):
            for interval in [run.interval] if run.interval else intervals:
                self._repeats[run.method, run.set, interval].append(results[run])

    def of(self, method: str, name: str, interval: Interval, point: str) -> np.ndarray:
        cost = cost_points(interval)[point]
        return np.array(
            [
                100 * Mistakes(each["misses"], each["false_alarms"]).total_cost(cost) / each["rows"]
                for each in self._repeats[method, name, interval]
            ]
        )

    def beside_svm(self, method: str, *case) -> float:
        return self.of(method, *case).mean() / self.of("SVM", *case).mean()

    def cases(self, points: Sequence[str] = POINT_NAMES) -> Iterator[tuple[str, Interval, str]]:
        return product(self.sets, self.intervals, points)


def _label(interval: Interval) -> str:
    return "[{:g}, {:g}]".format(*interval)


def _table(title: str, head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [head, ["---"] * len(head), *rows]
    return f"### {title}\n\n" + "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def mean_costs(costs: Costs, interval: Interval) -> str:
    by_set = {
        method: np.array([costs.of(method, name, interval, "P3") for name in costs.sets])
        for method in costs.methods
    }
    rows = []
    for method, values in by_set.items():
        repeats = values.mean(axis=0)
        error = f" ± {repeats.std(ddof=1) / len(repeats) ** 0.5:.1f}" if len(repeats) > 1 else ""
        rows.append([method, f"{values.mean():.1f}{error}", *(f"{v:.1f}" for v in values.mean(1))])
    title = f"Cost per 100 test rows at the middle of {_label(interval)}"
    return _table(title, ["Method", "Mean", *costs.sets], rows)


def wins(costs: Costs, points: Sequence[str]) -> str:
    def cell(first: str, second: str) -> str:
        counts = Counter(
            outcome(costs.of(first, *case), costs.of(second, *case)) for case in costs.cases(points)
        )
        mark = "**" if counts["win"] > counts["loss"] else "_"
        mark *= sign_test(counts["win"], counts["loss"]) < LEVEL
        return f"{mark}{counts['win']}/{counts['tie']}/{counts['loss']}{mark}"

    methods = costs.methods
    rows = [[a, *(cell(a, b) if a != b else "" for b in methods)] for a in methods]
    title = f"Win/tie/loss of row against column at {', '.join(points)} (Table 2)"
    return _table(title, ["", *methods], rows)


def best_counts(costs: Costs, methods: Sequence[str], among: str) -> str:
    counts = [
        Counter(
            winner
            for case in costs.cases([point])
            for winner in significantly_best({each: costs.of(each, *case) for each in methods})
        )
        for point in POINT_NAMES
    ]
    rows = [[method, *(count[method] for count in counts)] for method in methods]
    return _table(f"Significantly best {among} (Tables 3 and 6)", ["Method", *POINT_NAMES], rows)


def improvements(costs: Costs) -> str:
    def percent(method: str, interval: Interval) -> str:
        cases = product(costs.sets, [interval], POINT_NAMES)
        return f"{100 - 100 * np.mean([costs.beside_svm(method, *case) for case in cases]):z.0f}"

    rows = [[each, *(percent(each, span) for span in costs.intervals)] for each in costs.methods]
    title = "Improvement over SVM in %, mean of sets and points (Table 4)"
    return _table(title, ["Method", *map(_label, costs.intervals)], rows)


def times(costs: Costs) -> str:
    seconds = defaultdict(list)
    for run, result in costs.results.items():
        for kind in {"fit_s", "search_s"} & set(result):
            seconds[run.method, kind, run.set].append(result[kind])
    rows = []
    for method, (kind, words) in product(
        costs.methods, {"fit_s": "one fit", "search_s": "search"}.items()
    ):
        if (method, kind, costs.sets[0]) in seconds:
            medians = [np.median(seconds[method, kind, name]) for name in costs.sets]
            rows.append([f"{method}, {words}", *(f"{t:.3f}" for t in (np.mean(medians), *medians))])
    return _table("Median CPU seconds (Table 7)", ["Method", "Mean", *costs.sets], rows)


def tables(costs: Costs) -> Iterator[str]:
    yield from (mean_costs(costs, interval) for interval in costs.intervals)
    if "SVM" in costs.methods:
        yield improvements(costs)
    if own := [method for method in costs.methods if method in IN_THE_PAPER]:
        yield best_counts(costs, own, "of the paper's methods")
    yield best_counts(costs, costs.methods, "of all methods")
    yield from (wins(costs, points) for points in [POINT_NAMES, *([p] for p in POINT_NAMES)])
    yield times(costs)


def figure_2(costs: Costs, path: Path) -> None:
    sets = [name for name in FIGURE_SETS if name in costs.sets] or costs.sets[:3]
    styles = {method: {"color": f"C{i}", "lw": 1} for i, method in enumerate(IN_THE_PAPER)}
    styles["cisLDM"] = {"color": "black", "lw": 2}
    styles["calibrated cisLDM"] = {"color": "C9", "lw": 3}
    styles["flag all"] = {"color": "black", "lw": 1, "ls": "--"}
    figure = Figure(figsize=(10, 1 + 2.4 * len(sets)), layout="constrained")
    axes = figure.subplots(len(sets), len(SHOWN_POINTS), sharex=True, sharey=True, squeeze=False)
    labels = list(map(_label, costs.intervals))
    for plot, (name, point) in zip(axes.flat, product(sets, SHOWN_POINTS), strict=True):
        for method in filter(styles.__contains__, costs.methods):
            ratios = [costs.beside_svm(method, name, span, point) for span in costs.intervals]
            plot.plot(labels, ratios, marker=".", label=method, **styles[method])
        plot.set_title(f"{name}, {point}")
        plot.tick_params("x", rotation=90 if len(labels) > 5 else 0)
    figure.supxlabel("Cost interval")
    figure.supylabel("Total cost / SVM's total cost")
    figure.legend(*plot.get_legend_handles_labels(), loc="outside upper center", ncols=6)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "figure 2"}):
        figure.savefig(path, metadata={"Date": None})


def write_report(
    regular: Results, large: Results, intervals: Sequence[Interval], out: Path
) -> Path:
    parts = []
    for title, results in ("Regular sets", regular), ("Large sets", large):
        if results:
            parts += [f"## {title}\n", *tables(Costs(results, intervals))]
    if any(run.method == "SVM" for run in regular):
        figure_2(Costs(regular, intervals), out / "figure-2.svg")
    write_text(out / "tables.md", "\n".join(parts))
    return out / "tables.md"
