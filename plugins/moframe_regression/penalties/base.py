"""What a regression needs to know of its penalty."""

from abc import ABC, abstractmethod
from inspect import isabstract

import numpy as np

import moframe as mf


class Penalty(ABC):
    """The cost of one coefficient v. It is convex, 0 at v = 0, and positive elsewhere.

    Subclass it as a frozen dataclass whose fields are the options. All methods work entry by entry
    on arrays. Standardizing and penalty factors are done for it.
    """

    def __init_subclass__(cls) -> None:
        if "value" in vars(cls) and not isabstract(cls.__mro__[1]):  # it would inherit false facts
            raise TypeError(
                f"{cls.__name__} has its own value, so it must subclass Penalty itself."
            )

    @abstractmethod
    def value(self, v: mf.Array) -> mf.Array:
        """Each coefficient's penalty."""

    @abstractmethod
    def slope(self, v: mf.Array) -> mf.Array:
        """The derivative, or at a kink any subgradient."""

    @abstractmethod
    def conjugate(self, slope: mf.Array) -> mf.Array:
        """The maximum over v of slope·v − value, for |slope| <= `steepest`. It proves gaps."""

    @property
    def steepest(self) -> float:
        """The largest modulus that the slope has, or approaches, on both sides."""
        return np.inf

    @property
    def mix(self) -> tuple[float, float] | None:
        """(a, c), if the penalty is a·|v| + c·v²/2. The solver `path` takes those."""
        return None

    def audit(self) -> dict[str, str]:
        """For `mix`, what in `value` shows the claim to be false, or nothing."""
        if self.mix is None:
            return {}
        a, c = self.mix
        v = np.array([-1e3, -7.0, -0.3, 1e-3, 0.5, 2.0, 40.0])
        claimed = a * np.abs(v) + c * v * v / 2
        values = self.value(v)
        if (same := np.isclose(values, claimed, rtol=1e-9, atol=0)).all():
            return {"mix": ""}
        i = same.argmin()
        return {"mix": f"Its mix {self.mix} gives {claimed[i]:g} at {v[i]:g}, not {values[i]:g}."}
