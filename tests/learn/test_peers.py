"""Each compared method against its own statement, or against scikit-learn."""

from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from mammo.errors import InputError
from mammo.learn import CISVM, CODIS, CS4VM, CSSVM, LDM, SVM, TSVM, CisSVM, Constant, Logistic
from tests.learn.problems import Statement, assert_same_scores, blobs

GAMMA = 0.2
X, Y, _ = blobs(gap=1)
NEW = blobs(5, 5, seed=9)[0]
ALL = np.vstack([X, NEW])
KNOWN = Y >= 0
PAIRS = list(product([0.01, 1, 100], repeat=2))


@pytest.mark.parametrize(("C1", "C2"), PAIRS)
def test_cissvm(C1, C2):
    model = CisSVM(C1=C1, C2=C2, gamma=GAMMA).fit(X, Y)
    oracle = Statement(X, Y, NEW, GAMMA).cisldm(model.transduction_, 25, C1, C2)
    assert_same_scores(model.decision_function(ALL), oracle)


@pytest.mark.parametrize(("C1", "C2"), PAIRS)
@pytest.mark.parametrize(("where", "cost"), [("min", 10), ("mean", 17.5), ("max", 25)])
def test_cs4vm(where, cost, C1, C2):
    model = CS4VM(cost=where, C1=C1, C2=C2, gamma=GAMMA).fit(X, Y)
    oracle = Statement(X, Y, NEW, GAMMA).cs4vm(model.transduction_, cost, C1, C2)
    assert_same_scores(model.decision_function(ALL), oracle)


@pytest.mark.parametrize(("C", "lambda1", "lambda2"), list(product([0.01, 100], repeat=3)))
def test_ldm_ignores_unlabelled_rows(C, lambda1, lambda2):
    model = LDM(C, lambda1, lambda2, gamma=GAMMA).fit(X, Y)
    statement = Statement(X[KNOWN], Y[KNOWN], NEW, GAMMA)
    oracle = statement.cisldm(Y[KNOWN], 1, C, 0, lambda1, lambda2)
    assert_same_scores(model.decision_function(np.vstack([X[KNOWN], NEW])), oracle)


@pytest.mark.parametrize(("C1", "C2"), PAIRS)
def test_tsvm_solves_its_svm_and_no_switch_of_labels_helps(C1, C2):
    model = TSVM(C1, C2, gamma=GAMMA).fit(X, Y)
    labels = model.transduction_
    statement = Statement(X, Y, NEW, GAMMA)
    slack = statement.slack(1 - cp.multiply(2 * labels - 1, statement.f))
    oracle = statement.solve(np.where(KNOWN, C1, C2) @ slack)
    assert_same_scores(model.decision_function(ALL), oracle)
    scores, assigned = oracle[: len(X)][~KNOWN], labels[~KNOWN] == 1
    assert assigned.sum() == 9
    assert scores[assigned].min() >= scores[~assigned].max() - 1e-5


def test_tsvm_moves_the_boundary_into_the_gap():
    rng = np.random.default_rng(0)
    truth = np.arange(200) % 2
    bands = np.column_stack([rng.uniform(-1.4, 1.4, 200), 2 * truth - 1 + rng.normal(0, 0.1, 200)])
    bands[:2, 0] = -1.2, 1.2
    y = np.where(np.arange(200) < 2, truth, -1)
    assert SVM(gamma=None).fit(bands, y).score(bands, truth) < 0.95
    assert TSVM(gamma=None).fit(bands, y).score(bands, truth) == 1


@pytest.mark.parametrize("gamma", [GAMMA, None])
@pytest.mark.parametrize("C", [1, 100])
@pytest.mark.parametrize(
    ("method", "hinge"),
    [(SVM, {}), (CSSVM, {"weight": 17.5}), (CISVM, {"target": 25})],
)
def test_the_supervised_svms_match_their_statements(method, hinge, C, gamma):
    model = method(C=C, gamma=gamma, tol=1e-9).fit(X, Y)
    statement = Statement(X, Y, NEW, gamma, intercept=False)
    intercept = cp.Variable()
    statement.f = statement.f + intercept
    oracle = statement.solve(C * statement.hinge(**hinge))
    assert_same_scores(model.decision_function(ALL), oracle + intercept.value)


@pytest.mark.parametrize("options", [{"cost_interval": (3, 3)}, {"distribution": [3]}])
def test_codis_with_a_known_cost_is_a_class_weighted_svm(options):
    svc = SVC(gamma=GAMMA, class_weight={1: 3}).fit(X[KNOWN], Y[KNOWN])
    model = CODIS(gamma=GAMMA, **options).fit(X, Y)
    assert_same_scores(model.decision_function(ALL), svc.decision_function(ALL))


def test_codis_draws_from_its_distribution_by_its_seed():
    def scores(distribution, seed=0):
        model = CODIS(distribution=distribution, C=0.1, random_state=seed)
        return model.fit(X, Y).decision_function(ALL)

    cheap, dear = stats.uniform(0.5, 2), stats.uniform(5, 20)
    assert np.array_equal(scores(cheap), scores(cheap))
    assert not np.allclose(scores(cheap), scores(cheap, seed=1))
    assert (scores(dear) > 0).sum() > (scores(cheap) > 0).sum()


@pytest.mark.parametrize("distribution", [stats.norm(0, 1), [], [5, -1], "uniform"])
def test_codis_refuses_impossible_costs(distribution):
    with pytest.raises(InputError, match="distribution"):
        CODIS(distribution=distribution).fit(X, Y)


def test_logistic_is_scikit_learns():
    peer = LogisticRegression(C=3).fit(X[KNOWN], Y[KNOWN])
    assert_same_scores(Logistic(3).fit(X, Y).decision_function(ALL), peer.decision_function(ALL))


def test_constants():
    assert Constant(True).fit(X, Y).predict(ALL).all()
    assert not Constant(False).fit(X, Y).predict(ALL).any()
