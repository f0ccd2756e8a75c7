import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_classifiers_train, check_estimator

from mammo import learn
from mammo.errors import InputError
from mammo.learn.methods import COST_BLIND, NAMES, make_method
from tests.learn.problems import blobs

pytestmark = pytest.mark.filterwarnings("ignore::mammo.learn.search.WeakModelWarning")

GRID = {"C1": [0.1, 10], "C2": [0.1], "lambda1": [0.1], "lambda2": [1]}
MINUS_ONE = {"check_classifiers_classes": "it uses -1 as a class, and here -1 is unlabelled"}
CALIBRATED = {
    "check_classifiers_train": "it wants predict = argmax(predict_proba), but a calibrated search "
    "flags above 1 / (1 + mean cost); it passes at equal costs"
}
ESTIMATORS = [
    learn.CisLDM(),
    learn.CisSVM(),
    learn.CS4VM(),
    learn.CSSVM(),
    learn.CISVM(),
    learn.CODIS(n_draws=2),
    learn.LinearCisLDM(),
    learn.LinearCisLDM(solver="asgd", epochs=30),
    learn.CisLDMCV(param_grid=GRID),
    learn.CisLDMCV(param_grid=GRID, calibrate=False),
    learn.IntervalSearch(learn.CSSVM(), param_grid={"C": [1]}),
    learn.SVM(),
    learn.LDM(),
    learn.TSVM(),
    learn.Logistic(),
    learn.Constant(),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.filterwarnings("ignore:ASGD ends far")  # some checks use values around 100
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_check_estimator(estimator):
    results = check_estimator(estimator, on_fail=None)
    failed = {
        each["check_name"]: each["exception"] for each in results if each["status"] == "failed"
    }
    calibrated = hasattr(estimator, "predict_proba")
    assert set(failed) == set(MINUS_ONE | (CALIBRATED if calibrated else {})), failed


@pytest.mark.parametrize(
    "estimator", [each for each in ESTIMATORS if hasattr(each, "predict_proba")], ids=repr
)
def test_the_training_check_passes_at_equal_costs(estimator):
    equal = clone(estimator).set_params(cost_interval=(1, 1))
    check_classifiers_train(type(equal).__name__, equal)


@pytest.mark.parametrize("name", NAMES)
def test_every_method_works_in_a_pipeline_with_groups(name):
    X, y, truth = blobs(60, 60, gap=4)
    method = make_method(name, (2, 4), param_grid=GRID, max_rank=50, random_state=1)
    pipeline = make_pipeline(StandardScaler(), method)
    pipeline.fit(X, y, **{f"{pipeline.steps[-1][0]}__groups": np.arange(120) // 4})
    flagged = pickle.loads(pickle.dumps(pipeline)).predict(X)
    assert np.array_equal(flagged, pipeline.decision_function(X) > 0)
    expected = {"flag all": 1, "flag none": 0}.get(name, truth)
    assert np.mean(flagged == expected) > 0.9


@pytest.mark.parametrize("name", NAMES)
def test_only_the_cost_blind_methods_ignore_the_interval(name):
    X, y, _ = blobs(gap=0.8)
    low, high = (
        make_method(name, interval, param_grid=GRID).fit(X, y).decision_function(X)
        for interval in [(1, 2), (10, 25)]
    )
    assert np.array_equal(low, high) == (name in COST_BLIND)


def test_unknown_methods_and_grid_keys_are_named():
    with pytest.raises(InputError, match=r"'cisldm'.*cisLDM"):
        make_method("cisldm", (10, 25))
    with pytest.raises(InputError, match="lamda1"):
        make_method("SVM", (10, 25), param_grid={"lamda1": [1]})


def test_any_two_labels_will_do():
    X, y, _ = blobs()
    words = np.array(["benign", "suspect", -1], dtype=object)
    model = learn.CisLDM().fit(X, words[y])
    assert np.array_equal(model.predict(X), words[learn.CisLDM().fit(X, y).predict(X)])


def test_applying_a_model_needs_only_numpy():
    code = (
        "import sys, mammo.learn.expansion; print({'scipy', 'sklearn', 'numba'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
