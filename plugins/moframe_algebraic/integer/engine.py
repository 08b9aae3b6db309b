"""A branch-and-bound engine, and the way from its nearly whole answers to exact ones.

An engine takes 1 − 10⁻⁷ for whole. With large coefficients, the rounded design may then break a
constraint or a cap, or be worse than the engine says. So it is checked, and if need be the search
goes on from both sides of the variable that was furthest from whole. A box is dropped only if it is
proved infeasible. Any other leaves its bound behind, whether or not it has given a design.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from time import monotonic
from typing import Any, NamedTuple

import numpy as np

import moframe as mf
from moframe_algebraic.integer.presolve import simplified
from moframe_algebraic.program import Box, Program

BRANCHES_PER_VARIABLE = 10  # a few of them isolate one design
LOOSE_BOUND = 1e4  # times the engine's accuracy: no branching would close a smaller gap


class Outcome(NamedTuple):
    status: mf.Status
    z: mf.Array | None = None
    bound: float = -np.inf
    """On the subproblem's value, from below."""
    others: Sequence[mf.Array] = ()
    """Feasible designs that were met on the way."""
    message: str = ""
    prices: mf.Array | None = None
    """A relaxation's reduced costs."""
    weights: mf.Array | None = None
    """Of a relaxation: the subproblem's own, plus the price of each cap."""


class Engine(ABC):
    accuracy = 1e-9
    """Of its bounds, as a share of the terms of the value."""

    def __init__(self, program: Program, options: Mapping[str, Any]) -> None:
        self.program, self.options, self.cancelled = program, options, False
        self._plainer: Engine | None = None
        """The latest engine for the program without some of its huge numbers."""

    @abstractmethod
    def branch_and_bound(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array | None
    ) -> Outcome:
        """To the subproblem's gap, or for its `seconds_for`."""

    @abstractmethod
    def relaxation(self, subproblem: mf.Subproblem, box: Box) -> Outcome:
        """The best design in a box, with no variable held to whole numbers."""

    def cancel(self) -> None:
        """From another thread."""
        self.cancelled = True
        if self._plainer:
            self._plainer.cancel()

    def resume(self) -> None:
        self.cancelled, self._plainer = False, None

    def minimize(self, subproblem: mf.Subproblem, starts: Sequence[mf.Array]) -> Outcome:
        """`starts` are feasible, but need not meet the caps."""
        found = self.completions(subproblem, starts)
        best = min(found, key=partial(self.value, subproblem), default=None)
        plainer = self._plainer_for(subproblem, best)
        if plainer is None:
            outcome = self._search(subproblem, found)
            if outcome.status == mf.Status.LIMIT or outcome.z is None:
                return outcome
            # The answer may show that a huge number is needless, and then the proof is redone.
            found, plainer = [outcome.z], self._plainer_for(subproblem, outcome.z)
            if plainer is None:
                return outcome
        return plainer.minimize(subproblem, [z for z in found if plainer.program.admits(z)])

    def _plainer_for(self, subproblem: mf.Subproblem, best: mf.Array | None) -> "Engine | None":
        """A program that has lost the very design that it was made from is not trusted."""
        value = np.inf if best is None else self.value(subproblem, best)
        program = simplified(self.program, subproblem, value)
        if program is self.program or not (best is None or program.admits(best)):
            return None
        if self._plainer is None or self._plainer.program.digest != program.digest:
            self._plainer = type(self)(program, self.options)
        return self._plainer

    def value(self, subproblem: mf.Subproblem, z: mf.Array) -> float:
        return subproblem.scalarize(self.program.objectives(z[None])[0])

    def completions(
        self, subproblem: mf.Subproblem, designs: Sequence[mf.Array], known: bool = True
    ) -> list[mf.Array]:
        """Each with its continuous variables at their best, if it can then meet the caps."""
        completed = (self._completed(subproblem, design, known).z for design in designs)
        return [z for z in completed if z is not None]

    def is_within_gap(
        self, subproblem: mf.Subproblem, z: mf.Array, bound: float, leeway: float = 1
    ) -> bool:
        value = self.value(subproblem, z)
        return value - bound <= subproblem.gap * abs(value) + leeway * self.slack(subproblem, z)

    def _search(self, subproblem: mf.Subproblem, starts: list[mf.Array]) -> Outcome:
        program, value, found = self.program, partial(self.value, subproblem), list(starts)
        boxes = [((program.lower, program.upper), -np.inf)]
        """Each with the bound of the box that it came from."""
        deadline = monotonic() + subproblem.seconds
        bounds, others = list[float](), list[mf.Array]()
        status = mf.Status.FAILED
        message = "the answer breaks a constraint once its integers are rounded; scale the model"
        for _ in range(100 + BRANCHES_PER_VARIABLE * program.n):
            box, inherited = boxes.pop()
            inside = [z for z in found if ((box[0] <= z) & (z <= box[1]))[program.integers].all()]
            rest = replace(subproblem, seconds=deadline - monotonic())
            outcome = self._solve_box(rest, box, min(inside, key=value, default=None))
            if program.integers.all():
                others += outcome.others
            exact = outcome if outcome.z is None else self._completed(subproblem, outcome.z)
            if exact.z is not None:
                found.append(exact.z)
                inside.append(exact.z)
            if outcome.status.solved:
                assert outcome.z is not None
                halves = self._halves(box, outcome.z)
                best_inside = min(inside, key=value, default=None)
                if self._meets_bound(subproblem, box, outcome, best_inside):
                    bounds.append(outcome.bound)
                elif halves:
                    boxes += [(half, outcome.bound) for half in halves]
                elif exact.status != mf.Status.INFEASIBLE or inside:
                    bounds.append(max(outcome.bound, exact.bound))
            elif outcome.status != mf.Status.INFEASIBLE:
                bounds.append(max(outcome.bound, inherited))
                status, message = outcome.status, outcome.message
                break
            if not boxes:
                if found:
                    status = mf.Status.CONVERGED
                elif not bounds:  # every box has been proved empty
                    status = mf.Status.INFEASIBLE
                break
        best = min(found, key=value, default=None)
        bounds += [bound for _, bound in boxes]
        if best is not None:
            bounds.append(value(best))
        return Outcome(status, best, min(bounds, default=np.inf), others, message)

    def _solve_box(
        self, subproblem: mf.Subproblem, box: Box, incumbent: mf.Array | None
    ) -> Outcome:
        """Branch and bound whose bound is to be trusted."""
        return self.branch_and_bound(subproblem, box, incumbent)

    def _meets_bound(
        self, subproblem: mf.Subproblem, box: Box, outcome: Outcome, z: mf.Array | None
    ) -> bool:
        """Whether an exact design is as good as the engine has said that its own is."""
        assert outcome.z is not None
        if z is None:
            return False
        whole = (outcome.z == outcome.z.round())[self.program.integers & (box[0] < box[1])].all()
        # Even beside a whole answer, the bound may be that of a design that was not.
        return self.is_within_gap(subproblem, z, outcome.bound, LOOSE_BOUND if whole else 1)

    def _completed(self, subproblem: mf.Subproblem, near: mf.Array, known: bool = False) -> Outcome:
        """The best design with the nearest whole numbers, if one meets all constraints and caps."""
        program, whole = self.program, near.round()
        if program.integers.all():
            if self.admits(subproblem, whole, 1e-12):
                return Outcome(mf.Status.CONVERGED, whole)
            return Outcome(mf.Status.INFEASIBLE)
        lower, upper = np.where(program.integers, whole, [program.lower, program.upper])
        outcome = self.relaxation(subproblem, (lower, upper))
        if outcome.z is not None:
            z = np.where(program.integers, whole, outcome.z)
            if self.admits(subproblem, z, 1e-8):
                return outcome._replace(z=z)
        # The continuous solve may have had no time. Under caps that leave no interior, it may miss
        # even a known design.
        z = np.where(program.integers, whole, near)
        as_it_is = known or outcome.status == mf.Status.LIMIT
        if as_it_is and self.admits(subproblem, z, 1e-12 if program.linear else 1e-8):
            return Outcome(mf.Status.CONVERGED, z)
        return outcome._replace(z=None)

    def admits(self, subproblem: mf.Subproblem, z: mf.Array, share: float) -> bool:
        """The caps may be broken by this share of the objectives' continuous terms."""
        f = self.program.objectives(z[None])[0] - self.program.objective_tolerances(z, share)
        return self.program.admits(z) and bool((f <= subproblem.caps).all())

    def slack(self, subproblem: mf.Subproblem, z: mf.Array) -> float:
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
        j = fractions.argmax()
        chosen = np.arange(len(z)) == j
        below = np.clip(np.floor(z[j]), lower[j], upper[j] - 1)
        return [
            (lower, np.where(chosen, below, upper)),
            (np.where(chosen, below + 1, lower), upper),
        ]
