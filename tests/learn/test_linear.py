import tracemalloc
from itertools import product

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from mammo.errors import InputError
from mammo.learn import IntervalSearch, LinearCisLDM
from mammo.learn.asgd import Descent, Design
from mammo.learn.expansion import Expansion
from mammo.learn.formulation import Hinge, Setting
from tests.learn.problems import Statement, assert_same_scores, blobs

SETTING = Setting(C1=2.0, C2=0.5, lambda1=0.3, lambda2=3.0)


def printed_objective(w, X, y, labels, setting, c=25):
    """Eq. 22, with the variance as the paper's double sum."""
    C1, C2, lambda1, lambda2 = setting
    f, signs, costs = X @ w[:-1] + w[-1], 2 * labels - 1, np.where(labels, c, 1)
    margins = costs * signs * f
    unlabelled = np.maximum(f - c, 0) + np.maximum(-1 - f, 0) + costs - signs * f
    return (
        w @ w / 2
        + C1 * np.maximum(costs - signs * f, 0)[y >= 0].sum()
        + C2 * unlabelled[y < 0].sum()
        + lambda1 * np.mean(np.subtract.outer(margins, margins) ** 2)
        - lambda2 * margins.mean()
    )


@pytest.mark.parametrize("store", [np.array, sparse.csr_array])
def test_the_mean_stochastic_gradient_matches_finite_differences(store):
    X, y, labels = blobs(n_features=4)
    X[np.abs(X) < 0.4] = 0
    descent = Descent(Design(store(X), True), y, labels == 1, Hinge(target=25), SETTING)
    w = np.array([14.0, -9, 11, 3, -2])
    f = X @ w[:-1] + w[-1]
    assert set(np.digitize(f[y < 0], [-1, 25])) == {0, 1, 2}

    gradients = []
    for row in range(len(X)):
        moved = w.copy()
        descent.step(np.array([row]), np.array([0.5]), moved, np.zeros(5))
        gradients.append((w - moved) / 0.5)
    problem = X, y, labels, SETTING
    differences = [
        (printed_objective(w + h, *problem) - printed_objective(w - h, *problem)) / 2e-4
        for h in 1e-4 * np.eye(5)
    ]
    np.testing.assert_allclose(np.mean(gradients, axis=0), differences, rtol=1e-7)


def test_lazy_scaling_and_averaging_equal_single_steps():
    X, y, labels = blobs()
    descent = Descent(Design(X / 100, False), y, labels == 1, Hinge(target=2), SETTING)
    order, rates = np.tile(np.arange(50), 4), np.full(200, 0.2)  # the scale is reset thrice
    w, total = np.zeros(4), np.zeros(4)
    descent.step(order, rates, w, total)
    single, iterates = np.zeros(4), []
    for t in range(200):
        descent.step(order[t : t + 1], rates[:1], single, np.zeros(4))
        iterates.append(single.copy())
    np.testing.assert_allclose(w, single, rtol=1e-7)
    np.testing.assert_allclose(total, np.sum(iterates, axis=0), rtol=1e-7)


def test_the_exact_solver_and_the_objective_match_their_statements():
    X, y, _ = blobs(gap=0.5)
    model = LinearCisLDM((10, 25), *SETTING).fit(X, y)
    oracle = Statement(X, y, X[:0], None).cisldm(model.transduction_, 25, *SETTING)
    assert_same_scores(model.decision_function(X), oracle)
    w = np.array([30.0, 5, -8, 1])
    model.expansion_ = Expansion.linear(w[:-1], w[-1])
    expected = printed_objective(w, X, y, model.transduction_, SETTING)
    assert model.objective(X, y) == pytest.approx(expected)


@pytest.mark.parametrize("setting", [(1, 1, 1, 1), *product([0.01, 100], [0.01, 1], [0.01], [1])])
@pytest.mark.parametrize("store", [np.array, np.float32, sparse.csr_array])
def test_asgd_ends_within_one_percent_of_the_exact_objective(store, setting):
    X, y, _ = blobs(100, 3000, n_features=8, gap=0.7)
    X = np.maximum(X, 0) / 4
    exact = LinearCisLDM((10, 25), *setting, solver="exact").fit(X, y)
    model = LinearCisLDM((10, 25), *setting, solver="asgd").fit(store(X), y)
    assert np.mean(model.transduction_ != exact.transduction_) < 0.002
    assert model.objective(X, y) == pytest.approx(exact.objective(X, y), rel=0.01)


def test_unscaled_features_do_not_fail_silently():
    X, y, _ = blobs()
    with pytest.warns(ConvergenceWarning, match="scale the features"):
        LinearCisLDM(solver="asgd", epochs=1).fit(1000 * X, y)
    with pytest.raises(InputError, match="scale the features"):
        LinearCisLDM(lambda1=100).fit(1e9 * np.tile(X, 8), y)


def peak_bytes(function, *args):
    tracemalloc.start()
    function(*args)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_asgd_does_not_copy_dense_rows(dtype):
    X, y, _ = blobs(100, 100_000, n_features=54)
    X, model = X.astype(dtype), LinearCisLDM(solver="asgd", epochs=1)
    model.fit(X[y >= 0], y[y >= 0])  # compiles
    assert peak_bytes(model.fit, X, y) < X.nbytes / 2


def test_47000_sparse_columns_stay_sparse():
    rng = np.random.default_rng(0)
    truth = np.arange(4000) % 3 == 0
    columns = np.hstack(
        [
            rng.integers(100, 47_000, (4000, 40)),
            rng.integers(0, 60, (4000, 10)) + 40 * truth[:, None],
        ]
    )
    X = sparse.csr_array(
        (np.full(columns.size, 0.14), columns.ravel(), np.arange(4001) * 50), (4000, 47_000)
    )
    y = np.where(np.arange(4000) < 300, truth, -1)
    model = LinearCisLDM((1, 2), epochs=20).fit(X, y)
    assert peak_bytes(model.fit, X, y) < 4000 * 47_000 * 8 / 50
    assert model.score(X, truth) > 0.97

    search = IntervalSearch(LinearCisLDM(epochs=20), param_grid={"C2": [0.01, 1]}).fit(X, y)
    assert search.score(X, truth) > 0.9
