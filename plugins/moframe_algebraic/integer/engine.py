"""A branch-and-bound engine, and the way from its nearly whole answers to exact ones.

An engine takes 1 − 10⁻⁷ for whole. With large coefficients, the rounded design may then break a
constraint or a cap, or be worse than the engine says. So it is checked, and if need be the search
goes on from both sides of the variable that was furthest from whole.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

import moframe as mf
from moframe_algebraic.program import Program

BRANCHES_PER_VARIABLE = 10  # a few of them isolate one design
Box = tuple[mf.Array, mf.Array]


class Outcome(NamedTuple):
    status: mf.Status
    z: mf.Array | None = None
    bound: float = np.inf
    """On the subproblem's value, from below."""
    others: Sequence[mf.Array] = ()
    """Feasible designs that were met on the way."""
    message: str = ""


class Engine(ABC):
    accuracy = 1e-9
    """Of its bounds, as a share of the terms of the value."""

    def __init__(self, program: Program) -> None:
        self.program, self.cancelled = program, False

    @abstractmethod
    def branch_and_bound(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array | None
    ) -> Outcome: ...

    @abstractmethod
    def continuous_part(self, subproblem: mf.Subproblem, box: Box) -> mf.Array | None:
        """The best design in a box that fixes every integer variable, if there is one."""

    def cancel(self) -> None:
        """From another thread."""
        self.cancelled = True

    def minimize(self, subproblem: mf.Subproblem, starts: Sequence[mf.Array]) -> Outcome:
        """`starts` are feasible, but need not meet the caps."""
        program = self.program

        def value(z: mf.Array) -> float:
            return subproblem.scalarize(program.objectives(z[None])[0])

        found = [z for start in starts if (z := self._completed(subproblem, start)) is not None]
        boxes, bound, others = [(program.lower, program.upper)], np.inf, list[mf.Array]()
        for _ in range(100 + BRANCHES_PER_VARIABLE * program.n):
            lower, upper = box = boxes.pop()
            inside = [z for z in found if ((lower <= z) & (z <= upper))[program.integers].all()]
            outcome = self.branch_and_bound(subproblem, box, min(inside, key=value, default=None))
            others += outcome.others
            z = None if outcome.z is None else self._completed(subproblem, outcome.z)
            if z is None and outcome.z is not None:
                alike = (
                    known
                    for known in inside
                    if (known == outcome.z.round())[program.integers].all()
                )
                z = next(alike, None)
            found += [] if z is None else [z]
            if outcome.status.solved:
                assert outcome.z is not None
                attained = z is not None and value(z) <= outcome.bound + self._slack(subproblem, z)
                whole = (outcome.z == outcome.z.round())[program.integers & (lower < upper)].all()
                if attained or (whole and z is not None):
                    bound = min(bound, outcome.bound)
                else:
                    boxes += self._halves(box, outcome.z)
            elif outcome.status != mf.Status.INFEASIBLE:
                return outcome._replace(z=min(found, key=value, default=None), bound=-np.inf)
            if not boxes:
                status = mf.Status.CONVERGED if found else mf.Status.INFEASIBLE
                return Outcome(status, min(found, key=value, default=None), bound, others)
        message = "the answer breaks a constraint once its integers are rounded; scale the model"
        return Outcome(mf.Status.FAILED, message=message)

    def _completed(self, subproblem: mf.Subproblem, near: mf.Array) -> mf.Array | None:
        """The best design with the nearest whole numbers, if one meets all constraints and caps."""
        program, whole = self.program, near.round()
        candidates = [near]  # under a cap that leaves no interior, there may be no better answer
        if not program.integers.all():
            lower, upper = np.where(program.integers, whole, [program.lower, program.upper])
            if (solved := self.continuous_part(subproblem, (lower, upper))) is not None:
                candidates.insert(0, solved)
        for candidate in candidates:
            z = np.where(program.integers, whole, candidate)
            f = program.objectives(z[None])[0] - program.objective_tolerances(z)
            if program.admits(z) and (f <= subproblem.caps).all():
                return z
        return None

    def _slack(self, subproblem: mf.Subproblem, z: mf.Array) -> float:
        program = self.program
        errors = program.objective_tolerances(z, self.accuracy)
        errors += self.accuracy * program.objective_sizes
        return float((subproblem.W @ errors).max())

    def _halves(self, box: Box, z: mf.Array) -> list[Box]:
        """On both sides of the variable that is furthest from whole, unless all are fixed."""
        lower, upper = box
        fractions = np.where(self.program.integers & (lower < upper), np.abs(z - z.round()), -1)
        if fractions.max() < 0:
            return []
        chosen = np.arange(len(z)) == (j := fractions.argmax())
        below = np.clip(np.floor(z[j]), lower[j], upper[j] - 1)
        return [
            (lower, np.where(chosen, below, upper)),
            (np.where(chosen, below + 1, lower), upper),
        ]
