"""The short cuts for large problems change nothing."""

import numpy as np
import pytest

from mammo.errors import InputError
from mammo.learn import CS4VM, TSVM, CisLDM, solver
from mammo.learn.expansion import gaussian_kernel
from mammo.learn.features import gaussian_features
from tests.learn.problems import Statement, assert_same_scores, blobs


@pytest.fixture
def small_working_sets(monkeypatch):
    monkeypatch.setattr(solver, "ALL_ROWS_UP_TO", 12)
    monkeypatch.setattr(solver, "FEWEST_WORKING_ROWS", 4)


@pytest.mark.parametrize("seed", range(12))
def test_working_sets_match_the_oracle(small_working_sets, seed):
    X, y, _ = blobs(40, 60, gap=1, seed=seed)
    X[80:] = X[:20]
    setting = np.random.default_rng(seed).choice([0.01, 1, 100], 4)
    model = CisLDM((10, 25), *setting, gamma=0.2).fit(X, y)
    oracle = Statement(X, y, X[:0], 0.2).cisldm(model.transduction_, 25, *setting)
    assert_same_scores(model.decision_function(X), oracle)


@pytest.mark.parametrize("method", [CisLDM, CS4VM, TSVM])
def test_a_large_fit_equals_one_on_all_rows(monkeypatch, method):
    X, y, _ = blobs(1600, 2400, gap=1)
    model = method(C2=0.1, max_rank=40)
    scores = model.fit(X, y).decision_function(X)
    monkeypatch.setattr(solver, "ALL_ROWS_UP_TO", len(X))
    assert_same_scores(scores, model.fit(X, y).decision_function(X))


@pytest.mark.parametrize(("max_rank", "tolerance"), [(30, 1e-12), (1500, 1e-3), (1500, 1e-9)])
def test_features_report_what_they_miss_of_the_kernel(max_rank, tolerance):
    X = blobs(750, 750)[0]
    features = gaussian_features(X, 0.1, False, max_rank, tolerance)
    missed = gaussian_kernel(X, X, 0.1) - features.values @ features.values.T
    assert features.residual == pytest.approx(np.trace(missed) / len(X), rel=1e-3)
    assert features.rank == max_rank or features.residual <= tolerance
    assert np.abs(missed).max() <= missed.diagonal().max() + 1e-10

    w = np.random.default_rng(0).normal(size=(features.rank, 2))
    assert_same_scores(features.expansion(w).decision_function(X), features.values @ w, 1e-6)


def test_features_too_large_for_memory_are_refused():
    with pytest.raises(InputError, match="max_rank"):
        CisLDM(max_rank=50_000).fit(*blobs(100, 40_000)[:2])
