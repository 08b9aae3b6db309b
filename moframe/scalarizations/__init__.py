"""Scalarizations turn a parameter into a subproblem. These register as any plugin would."""

from moframe.registry.hooks import hookimpl
from moframe.scalarizations.base import Scalarization
from moframe.scalarizations.chebyshev import Chebyshev
from moframe.scalarizations.epsilon_constraint import AugmentedEpsilonConstraint, EpsilonConstraint
from moframe.scalarizations.weighting import Weighting


@hookimpl
def moframe_scalarizations() -> dict[str, type[Scalarization]]:
    return {
        "weighting": Weighting,
        "epsilon-constraint": EpsilonConstraint,
        "augmented-epsilon-constraint": AugmentedEpsilonConstraint,
        "chebyshev": Chebyshev,
    }
