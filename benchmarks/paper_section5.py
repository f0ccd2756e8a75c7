"""Rerun section 5 of the cisLDM paper: python -m benchmarks.paper_section5 --help.

Each fitted method adds a line to OUT/runs.jsonl, so a stopped run resumes, and a longer one
builds on it. The tables and Figure 2 are then written beside that file.
"""

import argparse
import json
import time
import warnings
from collections.abc import Iterator
from dataclasses import asdict
from itertools import product
from pathlib import Path

import numpy as np
from filelock import FileLock
from sklearn.base import clone
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import minmax_scale

from benchmarks.paper_section5_report import TIMED, Run, write_report
from benchmarks.ratio import DEFAULT_DATA
from mammo.learn.costs import Interval, Mistakes
from mammo.learn.methods import COST_BLIND, NAMES, make_method
from mammo.learn.search import PAPER_VALUES, WeakModelWarning

FORMAT = 1

# fmt: off
REGULAR_SETS = (
    "promoters", "parkinsons", "colic", "sonar", "vote", "house", "heart", "haberman", "vehicle",
    "clean1", "wdbc", "isolet", "credit-a", "australian", "german",
)
LARGE_SETS = ("adult-a", "w8a", "cod-rna", "ijcnn1", "skin")
INTERVALS = (
    "1,5", "6,10", "11,15", "16,20", "21,25", "26,30", "1,11", "5,15", "10,20", "15,25", "20,30",
    "1,16", "5,20", "10,25", "15,30",
)
REGULAR_METHODS = (
    "SVM", "LDM", "TSVM", "CS4VM-min", "CS4VM-mean", "CS4VM-max", "CISVM", "cisSVM", "cisLDM",
    "calibrated cisLDM", "calibrated logistic", "CSSVM-mean", "CODIS", "flag all", "flag none",
)
LARGE_METHODS = (
    "SVM", "LDM", "CISVM", "linear cisLDM",
    "calibrated linear cisLDM", "calibrated logistic", "flag all", "flag none",
)
# fmt: on


def load(tables: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    path = tables / (f"large/{name}.csv.xz" if name in LARGE_SETS else f"{name}.csv")
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return table[:, :-1], table[:, -1].astype(int)


def hold_out(X: np.ndarray, y: np.ndarray, n_labelled: int, seed: int) -> tuple[np.ndarray, ...]:
    """A stratified third for testing, and the rest with all but `n_labelled` labels hidden."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, stratify=y, random_state=seed)
    _, hidden = train_test_split(
        np.arange(len(y)), train_size=n_labelled, stratify=y, random_state=seed
    )
    y[hidden] = -1
    return X, y, X_test, y_test


def score(run: Run, split: tuple[np.ndarray, ...]) -> dict[str, float]:
    X, y, X_test, y_test = split
    model = make_method(
        run.method,
        run.interval or (1, 1),
        param_grid=dict.fromkeys(("C1", "C2", "lambda1", "lambda2"), run.values)
        | {"C": PAPER_VALUES},
        gamma=None if run.set in LARGE_SETS else "scale",
        random_state=run.repeat,
    )
    start = time.process_time()
    with warnings.catch_warnings(action="ignore", category=WeakModelWarning):
        model.fit(X, y)
    result = {"search_s": time.process_time() - start, "rows": len(y_test)}
    if run.method in TIMED:
        single = clone(model.estimator).set_params(**model.selected_params_[0])
        if run.interval:
            single.set_params(cost_interval=run.interval)
        start = time.process_time()
        single.fit(minmax_scale(X), y)
        result["fit_s"] = time.process_time() - start
    return result | asdict(Mistakes.count(y_test, model.predict(X_test)))


def planned(options: argparse.Namespace, name: str) -> Iterator[Run]:
    large = name in LARGE_SETS
    methods = options.methods or (LARGE_METHODS if large else REGULAR_METHODS)
    repeats = options.repeats or (10 if large else 30)
    values = tuple(options.large_values) if large else PAPER_VALUES
    for repeat, method in product(range(repeats), methods):
        for interval in [None] if method in COST_BLIND else options.intervals:
            yield Run(name, repeat, method, interval, values)


def read_journal(path: Path) -> dict[Run, dict[str, float]]:
    """The finished runs. A last line that a crash cut short is removed."""
    path.touch()
    whole = path.read_bytes().rpartition(b"\n")
    with path.open("rb+") as file:
        file.truncate(len(whole[0] + whole[1]))
    done = {}
    for line in whole[0].splitlines():
        version, run, result = json.loads(line)
        if version != FORMAT:
            raise SystemExit(f"{path} has format {version}, not {FORMAT}; choose another --out")
        done[Run(*(tuple(field) if isinstance(field, list) else field for field in run))] = result
    return done


def interval(text: str) -> Interval:
    low, high = map(float, text.split(","))
    return low, high


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, sets = parser.add_argument, REGULAR_SETS + LARGE_SETS
    add("data", nargs="?", type=Path, default=DEFAULT_DATA, help="the folder that holds tables/")
    add("--out", type=Path, default=Path("runs/section5"))
    add("--sets", nargs="+", choices=sets, default=sets, metavar="SET")
    add("--methods", nargs="+", choices=NAMES, metavar="METHOD")
    add(
        "--intervals",
        nargs="+",
        type=interval,
        default=[*map(interval, INTERVALS)],
        metavar="LO,HI",
    )
    add("--repeats", type=int, help="default: 30, and 10 for a large set")
    add("--large-values", nargs="+", type=float, default=PAPER_VALUES, help="grid on large sets")
    options = parser.parse_args(arguments)
    if not (options.data / "tables").is_dir():
        parser.error(f"{options.data} has no folder named tables")
    return options


def main(arguments: list[str] | None = None) -> None:
    options = parse(arguments)
    options.out.mkdir(parents=True, exist_ok=True)
    journal = options.out / "runs.jsonl"
    plan = {name: list(planned(options, name)) for name in options.sets}
    with FileLock(options.out / ".lock"):
        done = read_journal(journal)
        for name, runs in plan.items():
            if missing := [run for run in runs if run not in done]:
                print(f"{name}: {len(missing)} of {len(runs)} fits to go", flush=True)
                X, y = load(options.data / "tables", name)
            for run in missing:
                split = hold_out(X, y, 100 if name in LARGE_SETS else 10, run.repeat)
                done[run] = score(run, split)
                with journal.open("a") as file:
                    print(json.dumps([FORMAT, run, done[run]]), file=file)
        regular, large = (
            {run: done[run] for name in names for run in plan.get(name, [])}
            for names in (REGULAR_SETS, LARGE_SETS)
        )
        print(write_report(regular, large, options.intervals, options.out))


if __name__ == "__main__":
    main()
