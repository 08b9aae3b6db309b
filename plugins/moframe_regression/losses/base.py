"""What a regression needs to know of its loss."""

from abc import ABC, abstractmethod
from inspect import isabstract

import numpy as np

import moframe as mf

LINKS = ("identity", "log", "logit")


def inverse_link(link: str, fit: mf.Array) -> mf.Array:
    """The prediction for a fit. It never overflows."""
    if link == "logit":
        return np.asarray(1 / (1 + np.exp(np.minimum(-fit, 700))))
    return np.asarray(np.exp(np.minimum(fit, 500))) if link == "log" else fit


class Loss(ABC):
    """The cost of predicting a target b by the linear fit η. It is convex in η, and never negative.

    Subclass it as a frozen dataclass whose fields are the options. All methods work entry by entry
    on arrays, and `fit` may have a row for each of several models.
    """

    link = "identity"
    """How the fit is related to the prediction: "identity", "log" or "logit"."""
    is_attained = True
    """False if the loss can keep falling as the coefficients grow without end."""

    def __init_subclass__(cls) -> None:
        if "value" in vars(cls) and not isabstract(cls.__mro__[1]):  # it would inherit false facts
            raise TypeError(f"{cls.__name__} has its own value, so it must subclass Loss itself.")

    @abstractmethod
    def value(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        """Each row's loss."""

    @abstractmethod
    def slope(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        """The derivative in η, or at a kink any subgradient."""

    @abstractmethod
    def conjugate(self, slope: mf.Array, b: mf.Array) -> mf.Array:
        """The maximum over η of slope·η − value, within `slope_range`. It proves gaps."""

    def slope_range(self, b: mf.Array) -> tuple[mf.Array | float, mf.Array | float]:
        """The least and the greatest slope that the loss has, or approaches."""
        return -np.inf, np.inf

    def curvature(self, fit: mf.Array, b: mf.Array) -> mf.Array | None:
        """The second derivative in η. With it, the solver `path` takes Newton steps."""
        return None

    @property
    def degree(self) -> float | None:
        """d, if the loss depends only on r = b − η, and loss(t·r) = tᵈ·loss(r) for t > 0.

        At d = 1 the solver `path` uses the simplex method.
        """
        return None

    def refusal(self, b: mf.Array) -> str | None:
        """Why these targets do not suit the loss, as a clause such as "it is never negative"."""
        return None

    @property
    def score(self) -> str:
        """What the mean of `deviance` is called."""
        return f"mean {type(self).__name__} loss"

    def deviance(self, fit: mf.Array, b: mf.Array) -> mf.Array:
        """The error by which models are validated."""
        return self.value(fit, b)

    def misfit(self, total: mf.Array, n_rows: int) -> mf.Array:
        """−2·log-likelihood of a total loss, up to a constant, for the information criteria.

        A loss with a degree d gives errors the density ∝ exp(−loss(r/σ)), with σ fitted.
        """
        if self.degree is None:
            return 2 * total
        return np.asarray(2 * n_rows / self.degree * np.log(total / n_rows))

    def total(self, fit: mf.Array, b: mf.Array, weights: mf.Array | None) -> mf.Array:
        """The sum over the rows of the data."""
        values = self.value(fit, b)
        return np.asarray(values.sum(axis=-1) if weights is None else values @ weights)

    def audit(self) -> dict[str, str]:
        """For `link` and `degree`, what in `value` shows the claim to be false, or nothing."""
        with np.errstate(all="ignore"):
            faults = {"link": _false_link(self)}
            return faults if self.degree is None else faults | {"degree": _false_degree(self)}


def _false_link(loss: Loss) -> str:
    """A loss is least where the prediction is the target, or for a class, far on its side."""

    def is_least(b: mf.Array, fit: mf.Array) -> bool:
        if loss.refusal(b):
            return False
        below, here, above = loss.value(fit + np.array([[-0.5], [0], [0.5]]), b)
        return bool((here <= np.minimum(below, above) + 1e-9).all())

    if loss.link not in LINKS:
        return mf.unknown_name("link", str(loss.link), LINKS)
    amounts, classes = np.array([3.0, 8.0, 20.0]), np.array([0.0, 1.0])
    suits = {
        "identity": is_least(amounts, amounts) or is_least(classes, classes),
        "log": is_least(amounts, np.log(amounts)),
        "logit": is_least(classes, 60 * classes - 30),
    }
    if suits[loss.link] or not any(suits.values()):
        return ""
    right = next(link for link in LINKS if suits[link])
    return f"Its link is {loss.link!r}, but its value is that of {right!r}."


def _false_degree(loss: Loss) -> str:
    residuals = np.array([-3.0, -0.2, 0.5, 4.0])
    b = np.full(4, 7.0)
    for t in (0.01, 1.0, 3.0, 1000.0):
        expected = np.power(t, loss.degree or 0) * loss.value(b - residuals, b)
        if not np.allclose(loss.value(2 * b - t * residuals, 2 * b), expected, rtol=1e-8, atol=0):
            return (
                f"Its degree is {loss.degree}, but {t:g} times the residual, at another target, "
                f"does not give {t:g}^{loss.degree} times the value."
            )
    return ""
