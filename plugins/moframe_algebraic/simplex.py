"""Subproblems of a continuous linear program, each from the basis of a neighbour."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

import moframe as mf
from moframe_algebraic.duality import Certificate, breaks_tie
from moframe_algebraic.highs_model import HighsModel
from moframe_algebraic.problem import Compiled
from moframe_algebraic.running import no_answer

BOXED = 0.8  # of the variables and rows
PRICED = 1e-7  # a reduced cost, in HiGHS's units, that is no rounding error
NONE = np.empty(0)


class Simplex:
    """A weighted sum starts from another's basis, as one that rests on a cap is a bad start."""

    def __init__(
        self, compiled: Compiled, options: Mapping[str, Any], bases: dict[int, Any]
    ) -> None:
        """`bases` has the latest basis of a weighted sum by each answer's hash, for all threads."""
        self._compiled, self._bases, program = compiled, bases, compiled.program
        self._model = HighsModel(program, options)
        self._model.set_options({"simplex_scale_strategy": 0})  # the program is scaled already
        # After a change of costs, a variable with two bounds only has to move to its other one for
        # the basis to stay dual feasible. On networks that is several times as fast.
        widths = np.r_[program.upper - program.lower, program.row_upper - program.row_lower]
        self._is_boxed = np.isfinite(widths).mean() >= BOXED
        if self._is_boxed:
            self._model.set_options({"simplex_strategy": 1})
        self._latest: Any = None
        self._is_loaded = False
        self._least: Certificate | None = None
        """The proof of the last solve, if that was for one objective alone."""

    def cancel(self) -> None:
        self._model.cancel()

    def resume(self) -> None:
        """Each solve sets its own time limit."""

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        model, hint = self._model, subproblem.hint
        least, self._least = self._least, None
        is_tie = least and breaks_tie(self._compiled.program, subproblem, least)
        if least and is_tie and (solution := self._tie_broken(subproblem, least)):
            return solution
        model.pose(subproblem)
        weighted = len(subproblem.W) == 1 and not subproblem.capped
        start = self._latest
        if hint is not None:
            start = self._bases.get(hash(hint.tobytes()), start)
        is_end = weighted and np.count_nonzero(subproblem.W) == 1
        if is_end and self._is_boxed:  # from another end's basis, every variable would have to move
            model.highs.clearSolver()
        elif weighted and start is not None and not (self._is_loaded and start is self._latest):
            model.start_from(start)
        status = model.run(mf.seconds_left(subproblem.problem))
        self._is_loaded = weighted and status.solved
        if not status.solved:
            return no_answer(subproblem, status, model.message)
        if weighted:
            self._latest = model.highs.getBasis()
        certificate = self._certificate()
        if is_end:
            self._least = certificate
        return self._solution(certificate)

    def _tie_broken(self, subproblem: mf.Subproblem, first: Certificate) -> mf.Solution | None:
        """With each variable and row that has a price in the first solve held at its limit."""
        model, program = self._model, self._compiled.program
        prices = self._prices(first)
        fixed = np.abs(prices) > PRICED * model.unit
        lower: mf.Array = np.r_[program.lower, program.row_lower]
        limits = np.where(prices > 0, lower, np.append(program.upper, program.row_upper))
        fixed &= np.isfinite(limits)
        model.pose(replace(subproblem, caps=np.full(len(program.C), np.inf)))
        with model.held(np.flatnonzero(fixed), limits[fixed]):
            self._is_loaded = False
            if not model.run(mf.seconds_left(subproblem.problem)).solved:
                return None
            second = self._certificate()
        if not breaks_tie(program, subproblem, first._replace(z=second.z)):
            return None
        # The cap's price is the least that gives every fixed variable and row its right sign.
        price = (-self._prices(second)[fixed] / prices[fixed]).max(initial=0)
        weights, rows = second.weights + price * first.weights, second.rows + price * first.rows
        return self._solution(second._replace(weights=weights, rows=rows))

    def _prices(self, certificate: Certificate) -> mf.Array:
        """Of the variables and then the rows. A positive one rests on a lower limit."""
        program = self._compiled.program
        reduced = certificate.weights @ program.C + program.transposed @ certificate.rows
        return np.asarray(np.r_[reduced, -certificate.rows])

    def _certificate(self) -> Certificate:
        weights, rows = self._model.multipliers()
        return Certificate(weights, self._model.z, rows, NONE, NONE)

    def _solution(self, certificate: Certificate) -> mf.Solution:
        x = self._compiled.design(certificate.z)
        self._bases[hash(x.tobytes())] = self._latest
        iterations = max(self._model.highs.getInfo().simplex_iteration_count, 0)
        return mf.Solution(x, iterations=iterations, certificate=certificate.pack())
