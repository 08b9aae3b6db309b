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
from moframe_algebraic.integer.prohibitive import forced_values, with_values
from moframe_algebraic.program import Program

BRANCHES_PER_VARIABLE = 10  # a few of them isolate one design
LOOSE_BOUND = 1e4  # times the engine's accuracy: no branching would close a smaller gap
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
        self._plainer: tuple[bytes, Engine] | None = None
        """The latest engine for the program without some prohibitive costs, and which those are."""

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
        if self._plainer:
            self._plainer[1].cancel()

    def resume(self) -> None:
        self.cancelled, self._plainer = False, None

    def minimize(self, subproblem: mf.Subproblem, starts: Sequence[mf.Array]) -> Outcome:
        """`starts` are feasible, but need not meet the caps."""
        completed = (self._completed(subproblem, start, known=True) for start in starts)
        found = [z for z in completed if z is not None]
        if (plainer := self._plainer_for(subproblem, found)) is None:
            outcome = self._search(subproblem, found)
            if (
                not outcome.status.solved
                or (plainer := self._plainer_for(subproblem, found)) is None
            ):
                return outcome
        fixed = plainer.program.lower == plainer.program.upper
        return plainer.minimize(
            subproblem, [z for z in found if (z == plainer.program.lower)[fixed].all()]
        )

    def _plainer_for(self, subproblem: mf.Subproblem, found: list[mf.Array]) -> "Engine | None":
        limits, weighed = subproblem.caps.copy(), np.flatnonzero(subproblem.W.any(axis=0))
        if found and len(weighed) == 1:
            best = self.program.objectives(np.array(found))[:, weighed].min()
            limits[weighed] = np.minimum(limits[weighed], best)
        if np.isnan(forced := forced_values(self.program, limits)).all():
            return None
        if self._plainer is None or self._plainer[0] != forced.tobytes():
            self._plainer = forced.tobytes(), type(self)(with_values(self.program, forced))
        return self._plainer[1]

    def _search(self, subproblem: mf.Subproblem, found: list[mf.Array]) -> Outcome:
        """It adds to the designs that are `found`."""
        program = self.program

        def value(z: mf.Array) -> float:
            return subproblem.scalarize(program.objectives(z[None])[0])

        boxes, bound, others = [(program.lower, program.upper)], np.inf, list[mf.Array]()
        for _ in range(100 + BRANCHES_PER_VARIABLE * program.n):
            lower, upper = box = boxes.pop()
            inside = [z for z in found if ((lower <= z) & (z <= upper))[program.integers].all()]
            outcome = self.branch_and_bound(subproblem, box, min(inside, key=value, default=None))
            others += outcome.others if program.integers.all() else []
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
                whole = (outcome.z == outcome.z.round())[program.integers & (lower < upper)].all()
                # Even beside a whole answer, the bound may be that of a design that was not.
                leeway = LOOSE_BOUND if whole else 1
                if z is not None and value(z) <= outcome.bound + leeway * self._slack(
                    subproblem, z
                ):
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

    def _completed(
        self, subproblem: mf.Subproblem, near: mf.Array, known: bool = False
    ) -> mf.Array | None:
        """The best design with the nearest whole numbers, if one meets all constraints and caps."""
        program, whole = self.program, near.round()
        # Under caps that leave no interior, the continuous solve may miss even a known design.
        candidates = [near] * bool(known or program.integers.all())
        if not program.integers.all():
            lower, upper = np.where(program.integers, whole, [program.lower, program.upper])
            if (solved := self.continuous_part(subproblem, (lower, upper))) is not None:
                candidates.insert(0, solved)
        for candidate in candidates:
            z = np.where(program.integers, whole, candidate)
            share = 1e-12 if candidate is near and program.linear else 1e-8
            f = program.objectives(z[None])[0] - program.objective_tolerances(z, share)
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
