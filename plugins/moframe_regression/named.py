"""The regressions that have a name. Each fixes the penalty, and takes any loss."""

from typing import Any

import moframe as mf
from moframe_regression.losses.power import Power
from moframe_regression.penalties.elastic import Elastic
from moframe_regression.penalties.l1 import L1
from moframe_regression.penalties.l2 import L2
from moframe_regression.problems import Regression


class Ridge(Regression):
    """A loss, by default least squares, against the sum of squared coefficients."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**_with(options, penalty=L2()))


class Lasso(Regression):
    """A loss, by default least squares, against the sum of absolute coefficients."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**_with(options, penalty=L1()))


class ElasticNet(Regression):
    """A loss, by default least squares, against a mix of absolute and squared coefficients."""

    def __init__(self, *, l1_ratio: float = 0.5, **options: Any) -> None:
        super().__init__(**_with(options, penalty=Elastic(l1_ratio)))


class LMPL1(Regression):
    """Least moduli to the power p, 1 <= p <= 2, against the sum of absolute coefficients."""

    def __init__(self, *, p: float = 1.0, **options: Any) -> None:
        super().__init__(**_with(options, loss=Power(p), penalty=L1()))


def _with(options: dict[str, Any], **fixed: Any) -> dict[str, Any]:
    for name in options.keys() & fixed.keys():
        raise mf.InputError(f"This model has its own {name}; the problem 'regression' takes any.")
    return options | fixed
