import numpy as np
import pytest
from scipy.special import expit, logit
from sklearn.model_selection import GroupKFold, ParameterGrid
from sklearn.preprocessing import minmax_scale

from mammo.errors import InputError
from mammo.learn import CisLDM, CisLDMCV, IntervalSearch, Logistic, cisldm
from mammo.learn.calibration import calibrate
from mammo.learn.costs import Mistakes
from mammo.learn.folds import stratified_splits
from mammo.learn.search import WeakModelWarning
from mammo.learn.selection import auc
from tests.learn.problems import assert_same_scores, blobs

pytestmark = pytest.mark.filterwarnings("ignore::mammo.learn.search.WeakModelWarning")

GRID = {"C1": [0.01, 10], "C2": [0.01, 1], "lambda1": [0.01, 10]}
EXACT = {"rank_tol": 1e-12, "tol": 1e-10}


def test_the_sign_rule_is_algorithm_1_done_by_hand():
    X, y, _ = blobs(30, 40, gap=1)
    splits = stratified_splits(y, None, 3, seed=0)
    search = CisLDMCV(calibrate=False, param_grid=GRID, cv=splits, gamma=2, **EXACT).fit(X, y)

    scaled, settings, costs = minmax_scale(X), list(ParameterGrid(GRID)), []
    for setting in settings:
        model, flagged = CisLDM(gamma=2, prevalence=0.3, **setting), np.zeros(len(y))
        for train, test in splits:
            flagged[test] = model.fit(scaled[train], y[train]).predict(scaled[test])
        costs.append(Mistakes.count(y, flagged).total_cost(17.5))
    best = [each for each, cost in zip(settings, costs, strict=True) if cost == min(costs)]
    assert len(best) < len(settings)
    assert search.selected_params_ == [each | {"lambda2": 1} for each in best]

    scores = [CisLDM(gamma=2, **each).fit(scaled, y).decision_function(scaled) for each in best]
    mean = np.mean([each / np.sqrt(np.mean(each**2)) for each in scores], axis=0)
    assert_same_scores(search.decision_function(X), mean)
    assert not hasattr(search, "predict_proba")


def test_the_default_tries_625_settings_and_holds_out_whole_groups(monkeypatch):
    X, y, _ = blobs(24, 24)
    groups, seen = np.arange(48) // 4, []
    identities = cisldm.row_identities(minmax_scale(X))

    def spy(data, settings, tolerance):
        seen.append((np.isin(identities, data.identity), len(settings)))
        return cisldm.fit_settings(data, settings, tolerance)

    monkeypatch.setattr(CisLDM, "_fit_settings", staticmethod(spy))
    CisLDMCV(scaling=None).fit(minmax_scale(X), y, groups)
    *folds, (final, _) = seen
    assert [count for _, count in folds] == [625] * 3
    assert final.all()
    assert (sum(~used for used, _ in folds) == 1).all()
    for used, _ in folds:
        assert not set(groups[used]) & set(groups[~used])


def test_fold_expansions_give_the_out_of_fold_scores():
    X, y, _ = blobs(60, 30)
    groups = np.arange(90) // 3
    splits = GroupKFold(4).split(X, y, groups)
    search = CisLDMCV(param_grid=GRID, cv=GroupKFold(4)).fit(X, y, groups)
    assert np.array_equal(np.isnan(search.cv_scores_), y < 0)
    for (_, test), expansion in zip(splits, search.fold_expansions_, strict=True):
        test = test[y[test] >= 0]
        assert expansion.decision_function(X[test]) == pytest.approx(search.cv_scores_[test])


@pytest.mark.parametrize("prevalence", [0.3, 0.02])
def test_probabilities_and_costs_approach_the_bayes_rule(prevalence):
    X, y, _ = blobs(1000, 0, gap=1)
    X = np.vstack([X, blobs(500, 0, gap=1, share=prevalence, seed=1)[0]])
    y = np.append(y, np.full(500, -1))
    search = CisLDMCV(param_grid=GRID, prevalence=prevalence, gamma=None).fit(X, y)

    new, _, truth = blobs(20_000, 0, gap=1, share=prevalence, seed=2)
    bayes = expit(new.sum(axis=1) - 1.5 + logit(prevalence))
    probability = search.predict_proba(new)[:, 1]
    assert np.abs(probability - bayes).mean() < 0.25 * prevalence
    assert np.array_equal(search.predict(new), probability > 1 / 18.5)
    ours, least = (
        Mistakes.count(truth, p > 1 / 18.5).total_cost(17.5) for p in (probability, bayes)
    )
    assert ours < 1.15 * least


def cost_beside_flagging_all(gap):
    costs = []
    for seed in range(12):
        X, y, _ = blobs(10, 100, n_features=10, gap=gap, share=0.4, seed=seed)
        new, _, truth = blobs(1000, 0, n_features=10, gap=gap, share=0.4, seed=99)
        flagged = CisLDMCV(param_grid=GRID).fit(X, y).predict(new)
        costs.append(Mistakes.count(truth, flagged).total_cost(17.5))
    return np.mean(costs) / 600


def test_ten_labels_of_noise_cost_what_the_best_constant_does():
    assert cost_beside_flagging_all(gap=0) <= 1.05


def test_ten_labels_of_clear_classes_beat_it():
    assert cost_beside_flagging_all(gap=2) < 0.6


def test_shuffled_labels_warn_and_rank_at_chance():
    X, y, _ = blobs(300, 50)
    y = np.random.default_rng(0).permutation(y)
    with pytest.warns(WeakModelWarning, match="flag all"):
        search = CisLDMCV(param_grid=GRID).fit(X, y)
    assert auc(search.cv_scores_[y >= 0], y[y >= 0] == 1) == pytest.approx(0.5, abs=0.1)


def test_a_single_positive_patient_gives_a_ranking_and_the_constant_answer():
    X, y, truth = blobs(gap=3)
    with pytest.warns(WeakModelWarning, match="single row or group"):
        search = CisLDMCV(param_grid=GRID).fit(X, y, np.where(y == 1, -1, np.arange(50)))
    assert search.predict(X).all()
    assert auc(search.decision_function(X), truth == 1) > 0.95


@pytest.mark.parametrize("scaling", ["range", "standard"])
def test_units_and_constant_columns_do_not_matter(scaling):
    X, y, _ = blobs()
    other = np.column_stack([X * [1e-6, 1, 1e6] + [0, 100, 0], np.full(50, 0.1)])
    search = CisLDMCV(param_grid=GRID, scaling=scaling, **EXACT)
    scores = search.fit(X, y).decision_function(X)
    assert_same_scores(search.fit(other, y).decision_function(other), scores)


def test_gamma_factor_multiplies_the_scale_rule():
    X, y, _ = blobs()
    search = CisLDMCV(param_grid={}, scaling="standard", gamma_factor=0.25).fit(X, y)
    assert search.expansion_.gamma == pytest.approx(0.25 / (2 * 3))


def test_the_seed_decides_the_result():
    X, y, _ = blobs(gap=1)
    first, again, other = (
        CisLDMCV(param_grid=GRID, random_state=seed).fit(X, y).decision_function(X)
        for seed in (0, 0, 1)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


def test_calibration_recovers_a_line_and_never_reverses_the_order():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=50_000)
    positive = rng.random(50_000) < expit(2 * scores - 1)
    line = calibrate(scores, positive, positive.mean(), slope_prior=10)
    assert (line.slope, line.shift) == pytest.approx((2, -1), abs=0.05)
    backwards = calibrate(-scores, positive, 0.1, slope_prior=10)
    assert backwards.slope > 0
    assert expit(backwards.log_odds(scores)) == pytest.approx(0.1, abs=1e-3)


@pytest.mark.parametrize(
    ("options", "groups", "named"),
    [
        ({"param_grid": {"gamma": [1]}}, None, "gamma"),
        ({"param_grid": {"C": [-1]}}, None, "C must"),
        ({"param_grid": {"C": 1}}, None, "param_grid"),
        ({"param_grid": []}, None, "param_grid"),
        ({"cv": 1}, None, "cv"),
        ({"cv": 2.5}, None, "cv"),
        ({"cv": [(range(30), range(20, 50))]}, None, "its own training rows"),
        ({"cv": [([0], range(1, 50))]}, None, "both classes"),
        ({"scaling": "unit"}, None, "scaling"),
        ({}, [1, 2], "groups"),
    ],
)
def test_bad_options_are_named(options, groups, named):
    with pytest.raises(InputError, match=named):
        IntervalSearch(Logistic(), **options).fit(*blobs()[:2], groups)
