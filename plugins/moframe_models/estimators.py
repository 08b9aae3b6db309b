"""scikit-learn estimators that fit a whole front and choose one model from it."""

from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
from moframe_models.choice import choose

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.model_selection import check_cv
    from sklearn.utils import check_array, check_consistent_length, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("The estimators need scikit-learn: install moframe[sklearn].") from error


class _Front(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    _model: ClassVar[str]
    __metadata_request__fit: ClassVar = {"groups": True}  # as its splitter would ask

    def __init__(
        self,
        *,
        rule: str = "paired",
        cv: Any = 10,
        max_variables: int | None = None,
        lambdas: ArrayLike | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.rule, self.cv, self.max_variables, self.lambdas = rule, cv, max_variables, lambdas
        self.fit_intercept, self.standardize = fit_intercept, standardize
        self.random_state, self.n_jobs = random_state, n_jobs

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: Any = None, groups: ArrayLike | None = None
    ) -> Self:
        X, y = validate_data(self, X, y, accept_sparse=("csr", "csc"), dtype=float, y_numeric=True)
        if isinstance(sample_weight, Real):
            sample_weight = np.full(X.shape[0], sample_weight, dtype=float)
        elif sample_weight is not None:
            sample_weight = check_array(
                sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight"
            )
            check_consistent_length(X, sample_weight)
        folds, seed = 10 if self.cv is None else self.cv, self.random_state
        if not isinstance(self.cv, Integral | None):
            folds, groups = check_cv(folds).split(X, y, groups), None
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        choice = choose(
            self._model, A=X, b=y, p=getattr(self, "p", None), rule=self.rule,
            max_variables=self.max_variables, lambdas=self.lambdas, folds=folds, groups=groups,
            seed=seed, weights=sample_weight, intercept=self.fit_intercept,
            standardize=self.standardize, jobs=self.n_jobs if (self.n_jobs or 0) > 0 else None,
        )  # fmt: skip
        self.coef_ = choice.candidates.coefficients[choice.index].copy()
        self.intercept_ = float(choice.front.points.x[choice.index, 0]) * choice.problem.intercept
        self.lambda_, self.p_ = float(choice.candidates.lambdas[choice.index]), choice.problem.p
        self.front_, self.candidates_ = choice.front, choice.to_frame()
        self.fold_errors_ = choice.validation.errors
        return self

    def predict(self, X: Any) -> mf.Array:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=float, reset=False)
        return np.asarray(X @ self.coef_ + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class RidgeFront(_Front):
    """Ridge regression, with its penalty chosen along the front."""

    _model = "ridge"


class LassoFront(_Front):
    """The Lasso, with its penalty chosen along the front."""

    _model = "lasso"


class LMPFront(_Front):
    """Least moduli to the power p with an L1 penalty. It resists outliers; p may be "auto"."""

    _model = "lmp-l1"

    def __init__(
        self,
        p: float | str = 1.0,
        *,
        rule: str = "paired",
        cv: Any = 10,
        max_variables: int | None = None,
        lambdas: ArrayLike | None = None,
        fit_intercept: bool = True,
        standardize: bool = True,
        random_state: Any = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.p = p
        super().__init__(
            rule=rule, cv=cv, max_variables=max_variables, lambdas=lambdas,
            fit_intercept=fit_intercept, standardize=standardize, random_state=random_state,
            n_jobs=n_jobs,
        )  # fmt: skip
