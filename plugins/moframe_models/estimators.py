"""scikit-learn estimators that fit a whole front and choose one model from it."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import moframe as mf
from moframe_models.choice import choose
from moframe_regression import Loss, by_term, inverse_link

try:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
    from sklearn.metrics import r2_score
    from sklearn.model_selection import check_cv
    from sklearn.utils import check_array, check_consistent_length, check_random_state
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("The estimators need scikit-learn: install moframe[sklearn].") from error


# scikit-learn reads an estimator's parameters from its __init__, which a dataclass writes.
@dataclass(eq=False, repr=False)
class _Front(BaseEstimator):  # type: ignore[misc]
    _: KW_ONLY
    rule: str = "paired"
    cv: Any = 10
    max_variables: int | None = None
    lambdas: ArrayLike | None = None
    unpenalized: Any = ()
    lower: ArrayLike | None = None
    upper: ArrayLike | None = None
    fit_intercept: bool = True
    standardize: bool = True
    random_state: Any = 0
    n_jobs: int | None = None

    __metadata_request__fit: ClassVar = {"groups": True}  # as its splitter would ask

    def _choose(self, X: Any, y: Any, weights: Any, groups: Any, **model: Any) -> Self:
        if isinstance(weights, Real):
            weights = np.full(X.shape[0], weights, dtype=float)
        elif weights is not None:
            weights = check_array(weights, ensure_2d=False, dtype=float, input_name="sample_weight")
            check_consistent_length(X, weights)
        folds = 10 if self.cv is None else self.cv
        seed = self.random_state
        if not isinstance(self.cv, Integral | None):
            folds, groups = check_cv(folds).split(X, y, groups), None
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        names = list(getattr(self, "feature_names_in_", ()))
        lower, upper, free = self.lower, self.upper, self.unpenalized
        if names and isinstance(X, np.ndarray):
            X = pd.DataFrame(X, columns=names, copy=False)
        elif names:  # a sparse matrix cannot carry them
            lower = by_term(lower, "lower", names, -np.inf)
            upper = by_term(upper, "upper", names, np.inf)
            free = [free] if isinstance(free, str | int) else free
            free = [names.index(name) if name in names else name for name in free]
        choice = choose(
            A=X, b=y, rule=self.rule, max_variables=self.max_variables, lambdas=self.lambdas,
            unpenalized=free, lower=lower, upper=upper, folds=folds, groups=groups, seed=seed,
            weights=weights, intercept=self.fit_intercept, standardize=self.standardize,
            jobs=self.n_jobs if (self.n_jobs or 0) > 0 else None, **model,
        )  # fmt: skip
        self.intercept_: Any
        self.intercept_, self.coef_ = choice.intercept_and_coefficients
        self.lambda_ = float(choice.candidates.lambdas[choice.index])
        self.p_ = choice.problem.p
        self.front_ = choice.front
        self.candidates_ = choice.to_frame()
        self.fold_errors_, self.link_ = choice.validation.errors, choice.recipe.loss.link
        return self

    def _fits(self, X: Any) -> mf.Array:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse=("csr", "csc"), dtype=float, reset=False)
        return np.asarray(X @ self.coef_.ravel() + self.intercept_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class _Regressor(RegressorMixin, _Front):  # type: ignore[misc]
    def fit(
        self, X: Any, y: ArrayLike, sample_weight: Any = None, groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> Self:  # fmt: skip
        """Fit the path, and choose a model on it by cross-validation."""
        X, y = validate_data(self, X, y, accept_sparse=("csr", "csc"), dtype=float, y_numeric=True)
        self.has_offset_ = offset is not None
        return self._choose(X, y, sample_weight, groups, offset=offset, **self._model())

    def predict(self, X: Any, offset: ArrayLike | None = None) -> mf.Array:
        """The mean of each sample, or its quantile."""
        fits = self._fits(X)
        if offset is None and self.has_offset_:
            raise mf.InputError("This model was fitted with an offset, so it needs one to predict.")
        added = 0 if offset is None else mf.as_array(offset, "offset")
        return inverse_link(self.link_, fits + added)

    def score(
        self, X: Any, y: ArrayLike, sample_weight: Any = None, offset: ArrayLike | None = None
    ) -> float:
        """R² of the predictions."""
        return float(r2_score(y, self.predict(X, offset), sample_weight=sample_weight))

    def _model(self) -> dict[str, Any]:
        raise NotImplementedError


@dataclass(eq=False, repr=False)
class _AnyLoss(_Regressor):
    _: KW_ONLY
    loss: str | Loss = "squared"
    tau: float | None = None

    def _model(self) -> dict[str, Any]:
        return {"loss": self.loss} | ({} if self.tau is None else {"tau": self.tau})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags


class RidgeFront(_AnyLoss):
    """Ridge regression, with its penalty chosen along the front."""

    def _model(self) -> dict[str, Any]:
        return super()._model() | {"model": "ridge"}


class LassoFront(_AnyLoss):
    """The Lasso, with its penalty chosen along the front."""


@dataclass(eq=False, repr=False)
class ElasticNetFront(_AnyLoss):
    """The elastic net, with its penalty chosen along the front."""

    l1_ratio: float = 0.5

    def _model(self) -> dict[str, Any]:
        return super()._model() | {"model": "elastic-net", "l1_ratio": self.l1_ratio}


@dataclass(eq=False, repr=False)
class LMPFront(_Regressor):
    """Least moduli to the power p with an L1 penalty. It resists outliers; p may be "auto"."""

    p: float | str = 1.0

    def _model(self) -> dict[str, Any]:
        return {"model": "lmp-l1", "p": self.p}


@dataclass(eq=False, repr=False)
class LogisticFront(ClassifierMixin, _Front):  # type: ignore[misc]
    """Logistic regression of two classes. An `l1_ratio` of 1 is the Lasso, and 0 is Ridge."""

    l1_ratio: float = 1.0

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: Any = None, groups: ArrayLike | None = None
    ) -> Self:
        """Fit the path, and choose a model on it by cross-validation."""
        X, y = validate_data(self, X, y, accept_sparse=("csr", "csc"), dtype=float)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) > 2:  # scikit-learn's checks look for these words
            raise mf.InputError(
                f"Only binary classification is supported, and y has {len(self.classes_)} classes."
            )
        model = {"model": "elastic-net", "l1_ratio": self.l1_ratio, "loss": "logistic"}
        self._choose(X, codes, sample_weight, groups, **model)
        self.coef_ = self.coef_[None]
        self.intercept_ = np.array([self.intercept_])
        return self

    def decision_function(self, X: Any) -> mf.Array:
        """The log-odds of the second of `classes_`."""
        return self._fits(X)

    def predict_proba(self, X: Any) -> mf.Array:
        """The probability of each of `classes_`, a row for each sample."""
        return inverse_link("logit", np.outer(self._fits(X), [-1, 1]))

    def predict(self, X: Any) -> Any:
        """The likelier class of each sample."""
        is_second = self._fits(X) > 0
        return self.classes_[is_second.astype(int)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
