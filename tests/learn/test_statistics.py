"""Costs, folds and significance."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import roc_auc_score

from mammo.errors import InputError
from mammo.learn.costs import Mistakes, constant_costs, cost_points, expected_cost
from mammo.learn.folds import assign_folds, most_folds, stratified_splits
from mammo.learn.selection import auc
from mammo.learn.significance import (
    outcome,
    paired_t_test,
    sign_test,
    significantly_best,
)


def test_the_papers_table_8_decodes_to_its_mistakes():
    mistakes = Mistakes(misses=1 / 5, false_alarms=23 / 5)
    costs = [mistakes.total_cost(cost) for cost in cost_points((10, 25)).values()]
    assert costs == pytest.approx([6.60, 7.35, 8.10, 8.85, 9.60])


def test_expected_cost_is_total_cost_per_row_at_the_samples_prevalence():
    y, flagged = np.array([1, 1, 0, 0, 0, -1]), np.array([1, 0, 1, 1, 0, 1], dtype=bool)
    assert Mistakes.count(y, flagged) == Mistakes(1, 2)
    answers = np.column_stack([flagged[:5], np.ones(5, bool), np.zeros(5, bool)])
    expected = [12 / 5, *constant_costs(10, 0.4).values()]
    assert expected_cost(y[:5] == 1, answers, 10, 0.4) == pytest.approx(expected)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(st.integers(-1, 1), st.integers(0, 9)), min_size=1), st.integers(2, 5))
def test_splits_keep_groups_whole_and_train_on_both_classes(rows, n_folds):
    y, groups = np.array(rows).T
    splits = stratified_splits(y, groups, n_folds, seed=0)
    assert len(splits) <= min(n_folds, most_folds(y, groups))
    for train, test in splits:
        assert not set(groups[train]) & set(groups[test])
        assert {0, 1} <= set(y[train])
        assert 1 in y[test]
    if splits:
        assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))


def test_folds_are_stratified_and_follow_the_seed():
    y = np.repeat([1, 0, -1], [28, 92, 750])
    folds = assign_folds(y, None, 5, seed=0)
    for label in (1, 0, -1):
        assert np.ptp(np.bincount(folds[y == label])) <= 1
    assert np.array_equal(folds, assign_folds(y, None, 5, seed=0))
    assert not np.array_equal(folds, assign_folds(y, None, 5, seed=1))
    with pytest.raises(InputError, match="5 patients"):
        assign_folds(y, np.arange(len(y)) % 4, 5)


def test_auc_with_ties():
    rng = np.random.default_rng(0)
    scores, positive = rng.integers(5, size=(40, 3)), rng.random(40) < 0.3
    expected = [roc_auc_score(positive, column) for column in scores.T]
    assert auc(scores, positive) == pytest.approx(expected)


def test_paired_t_test():
    first, second = np.random.default_rng(0).normal(size=(2, 12))
    assert paired_t_test(first, second) == pytest.approx(stats.ttest_rel(first, second).pvalue)
    assert [outcome(first, other) for other in (first, second, second + 3, first - 1)] == [
        "tie",
        "tie",
        "win",
        "loss",
    ]
    assert significantly_best({"a": first, "b": second, "c": second + 3}) == ["a", "b"]


def test_sign_test():
    assert sign_test(9, 1) == pytest.approx(2 * 11 / 1024)
    assert sign_test(0, 0) == 1
