import numpy as np
import pytest

from benchmarks import paper_section5
from benchmarks.paper_section5 import hold_out, main
from benchmarks.paper_section5_report import Costs, Run, improvements, wins
from tests.learn.problems import blobs


def test_a_hold_out_has_ten_stratified_labels_and_a_third_for_testing():
    X, _, truth = blobs(300, 0)
    train, y, test, y_test = hold_out(X, truth, 10, seed=0)
    assert np.bincount(y + 1).tolist() == [190, 7, 3]
    assert np.bincount(y_test).tolist() == [70, 30]
    assert not set(train[:, 0]) & set(test[:, 0])
    assert truth.min() == 0


def test_the_tables_count_what_the_runs_say():
    mistakes = {"SVM": (10, 0), "cisLDM": (0, 20)}  # they cost the same when a miss costs 2
    results = {
        Run("heart", repeat, method, None, ()): {"misses": m, "false_alarms": f, "rows": 50}
        for method, (m, f) in mistakes.items()
        for repeat in range(3)
    }
    costs = Costs(results, [(1, 5)])
    assert costs.of("SVM", "heart", (1, 5), "P5").tolist() == [100] * 3
    assert "| cisLDM | 3/1/1 |" in wins(costs, ["P1", "P2", "P3", "P4", "P5"])
    assert "| cisLDM | 9 |" in improvements(costs)  # 1 - mean(2, 1, 2/3, 1/2, 2/5)


def test_a_run_resumes_after_a_crash_in_the_middle_of_a_line(tmp_path, monkeypatch):
    (tmp_path / "tables").mkdir()
    X, _, truth = blobs(90, 0)
    np.savetxt(tmp_path / "tables/heart.csv", np.c_[X, truth], delimiter=",", header="a,b,c,label")
    out = tmp_path / "out"
    command = [str(tmp_path), "--out", str(out), "--sets", "heart", "--repeats", "2"]
    command += ["--intervals", "1,5", "10,25", "--methods", "SVM", "CS4VM-mean", "flag all"]
    main(command)
    costs = (out / "tables.md").read_text().partition("### Median CPU")[0]
    assert "| flag all | 70.0" in costs
    assert "heart, P3" in (out / "figure-2.svg").read_text()

    lines = (out / "runs.jsonl").read_text().splitlines(keepends=True)
    (out / "runs.jsonl").write_text("".join(lines[:5]) + lines[5][:20])
    fitted, score = [], paper_section5.score
    monkeypatch.setattr(paper_section5, "score", lambda *a: fitted.append(a) or score(*a))
    main(command)
    assert (len(lines), len(fitted)) == (8, 3)
    assert (out / "tables.md").read_text().startswith(costs)


def test_a_journal_of_another_format_is_refused(tmp_path):
    (tmp_path / "runs.jsonl").write_text("[0, [], {}]\n")
    with pytest.raises(SystemExit, match="format 0"):
        paper_section5.read_journal(tmp_path / "runs.jsonl")
