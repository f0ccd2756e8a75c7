"""Cost-interval learning on arrays; docs/method.md has the mathematics.

Estimators load on first use, so applying a fitted `Expansion` needs numpy alone.
"""

from importlib import import_module
from typing import Any

_MODULE_OF = {
    "CisLDM": "cisldm",
    "CisSVM": "cisldm",
    "CS4VM": "cisldm",
    "LDM": "cisldm",
    "LinearCisLDM": "linear",
    "TSVM": "tsvm",
    "SVM": "svm",
    "CSSVM": "svm",
    "CISVM": "svm",
    "CODIS": "svm",
    "Logistic": "baselines",
    "Constant": "baselines",
    "CisLDMCV": "search",
    "IntervalSearch": "search",
}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
