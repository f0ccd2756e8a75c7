from itertools import product

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from mammo.errors import InputError
from mammo.learn import CisLDM
from mammo.learn.features import gaussian_features
from mammo.learn.formulation import Hinge, LabelMeans, Setting, TrainingSet, fit_settings, highest
from tests.learn.problems import Statement, assert_same_scores, blobs

GAMMA = 0.2
NEW = blobs(5, 5, seed=9)[0]
CORNERS = list(product([0.01, 100], repeat=4))


def assert_matches_oracle(X, y, setting, gamma=GAMMA, intercept=True):
    model = CisLDM((10, 25), *setting, gamma=gamma, fit_intercept=intercept).fit(X, y)
    oracle = Statement(X, y, NEW, gamma, intercept).cisldm(model.transduction_, 25, *setting)
    assert_same_scores(model.decision_function(np.vstack([X, NEW])), oracle)


@pytest.mark.parametrize("setting", CORNERS)
@pytest.mark.parametrize("case", ["plain", "duplicates", "no unlabelled", "no intercept", "linear"])
def test_stage_2_matches_the_oracle(case, setting):
    X, y, _ = blobs(n_unlabelled=0 if case == "no unlabelled" else 30)
    if case == "duplicates":
        X[25:] = X[:25]  # some copies get the other label, or none
    assert_matches_oracle(
        X, y, setting, None if case == "linear" else GAMMA, case != "no intercept"
    )


@pytest.mark.parametrize("n_unlabelled", [1, 2])
def test_one_or_two_unlabelled_rows(n_unlabelled):
    assert_matches_oracle(*blobs(n_unlabelled=n_unlabelled)[:2], (1, 1, 1, 1))


def test_linear_kernel_with_more_columns_than_rows():
    X, y, _ = blobs(8, 8, n_features=40)
    model = CisLDM(gamma=None).fit(X, y)
    oracle = Statement(X, y, X[:0], None).cisldm(model.transduction_, 25, 1, 1, 1, 1)
    assert model.rank_ == 16
    assert_same_scores(model.decision_function(X), oracle)


@pytest.mark.parametrize(("C1", "C2"), list(product([0.01, 1, 100], repeat=2)))
@pytest.mark.parametrize("hinge", [Hinge(target=25), Hinge(weight=25)])
@pytest.mark.parametrize("duplicates", [False, True])
def test_stage_1_matches_the_oracle_and_ends_at_a_fixed_point(hinge, C1, C2, duplicates):
    X, y, _ = blobs()
    X, y = X[np.argsort(-y)], -np.sort(-y)
    if duplicates:
        X[10:20] = X[20:30] = X[:10]
    features = gaussian_features(X, GAMMA, True, 50, 1e-11).values
    stage = LabelMeans(TrainingSet(features, y, np.arange(50), hinge, 0.3), features[:20], 1e-10)
    labels = stage.assign(C1, C2)
    w = np.zeros(features.shape[1])
    stage.solve(labels, C1, C2, w, np.zeros(21))

    assigned = labels[20:]
    oracle = Statement(X, y, X[:0], GAMMA).label_means(labels, C1, C2, hinge.target, hinge.weight)
    assert_same_scores(features @ w, oracle)
    assert assigned.sum() == 9
    assert oracle[20:][assigned].min() >= oracle[20:][~assigned].max() - 1e-5


def test_a_grid_gives_what_separate_fits_give():
    X, y, _ = blobs(gap=0.7)
    features = gaussian_features(X, GAMMA, True, 50, 1e-11).values
    settings = [Setting(*values) for values in product([0.01, 1, 100], repeat=4)]
    problem = TrainingSet(features, y, np.arange(50), Hinge(target=25), 0.3)
    weights, labels = fit_settings(problem, settings, 1e-10)
    assert len({each.tobytes() for each in labels}) > 1
    for index, setting in enumerate(settings):
        alone, (own_labels,) = fit_settings(problem, [setting], 1e-10)
        assert np.array_equal(labels[index], own_labels)
        assert_same_scores(features @ weights[:, index], features @ alone[:, 0])


@pytest.mark.parametrize(("prevalence", "count"), [(None, 9), (0.5, 15), (1e-4, 1), (0.9999, 29)])
def test_prevalence_sets_the_number_of_positive_pseudo_labels(prevalence, count):
    X, y, _ = blobs()
    labels = CisLDM(prevalence=prevalence).fit(X, y).transduction_
    assert np.array_equal(labels[y >= 0], y[y >= 0])
    assert labels[y < 0].sum() == count


def test_equal_scores_are_assigned_in_row_order():
    assert highest(np.array([1.0, 2, 1, 1, 0]), 3).tolist() == [True, True, True, False, False]


def test_scores_ignore_row_order_origin_unit_and_the_lower_cost():
    X, y, _ = blobs()
    scores = CisLDM().fit(X, y).decision_function(NEW)
    moved = CisLDM((1, 25)).fit(1e7 + 50 * X[::-1], y[::-1])
    assert_same_scores(moved.decision_function(1e7 + 50 * NEW), scores)


def test_identical_rows_give_one_score():
    model = CisLDM().fit(np.ones((12, 2)), [0, 1, -1] * 4)
    assert model.rank_ == 1
    assert np.isfinite(model.decision_function([[1, 1], [5, 5]])).all()


def test_an_unreachable_tolerance_warns():
    X, y, _ = blobs()
    with pytest.warns(ConvergenceWarning):
        CisLDM(gamma=None, C1=1e12, tol=1e-300).fit(1e6 * X, y)


@pytest.mark.parametrize(
    "bad",
    [
        {"cost_interval": (25, 10)},
        {"cost_interval": 10},
        {"C1": 0},
        {"C2": float("nan")},
        {"lambda1": -1},
        {"gamma": "auto"},
        {"prevalence": 1},
        {"max_rank": 2.5},
    ],
)
def test_a_bad_parameter_is_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        CisLDM(**bad).fit(*blobs()[:2])


def test_labels_of_plus_and_minus_one_are_explained():
    X, _, truth = blobs()
    with pytest.raises(InputError, match="-1 for unlabelled"):
        CisLDM().fit(X, 2 * truth - 1)
