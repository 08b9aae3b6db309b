"""A model with nonlinear terms, convex or not, with integers or without."""

from dataclasses import replace
from functools import cached_property
from hashlib import sha256
from importlib.util import find_spec

import numpy as np
from numpy.typing import NDArray

import moframe as mf
from moframe_algebraic.conflicts import by_deletion
from moframe_algebraic.formulation import Formulation
from moframe_algebraic.integer.presolve import implied_box
from moframe_algebraic.matrix_problem import StatedProblem
from moframe_algebraic.nonlinear.terms import Affine, Term, Terms, quick
from moframe_algebraic.program import SMALL_VARIABLE, Program

FEASIBILITY = 1e-6  # of the variables' sizes; SCIP's answers are no more exact
SAMPLES = 32  # designs, from which the usual size of each row is told
NEAR_POLE = 100  # times the precision of x, where the bounds let it go on
ACTIVE = 10  # tolerances: a limit that is so near may have a price


class NonlinearProblem(StatedProblem):
    """Its `program` is linear in the variables and the `terms`."""

    def __init__(self, stated: Formulation) -> None:
        if stated.logic.conditions:
            name = stated.row_names[min(stated.logic.conditions)]
            raise mf.InputError(f"{name} is an indicator, which a nonconvex model cannot have.")
        super().__init__(stated := _with_squares_as_terms(stated))
        assert stated.terms is not None
        self.terms, self._A = stated.terms, quick(self.program.A)

    def evaluate(self, X: mf.Array) -> mf.Array:
        return self.values(X)

    def values(self, X: mf.Array) -> mf.Array:
        """`evaluate` for the engines' own work, which no budget counts."""
        with np.errstate(all="ignore"):
            V = self.terms.lifted(X := np.asarray(X, float))
            return np.hstack([self.program.objectives(V.T), self._constraints(X, (self._A @ V).T)])

    def jacobian(self, x: mf.Array) -> mf.Array:
        with np.errstate(all="ignore"):
            J = self.terms.slopes(self.terms.lifted(x[None])[:, 0])
            return np.vstack([self.program.C @ J, self._slopes(x, self._A @ J)])

    def tolerances(self, x: mf.Array) -> mf.Array:
        """What moving the continuous variables by their precision can do, term by term."""
        with np.errstate(all="ignore"):
            v = self.terms.lifted(x[None])[:, 0]
            errors = self.terms.errors(v, self._precision(x))
            errors += 1e-14 * np.abs(np.nan_to_num(v))
        rows = self._tolerances(abs(self._A) @ errors, self.variable_scales)
        return np.append(np.abs(self.program.C) @ errors, rows)

    def sizes(self, x: mf.Array) -> mf.Array:
        """Of each objective and then each row near x. Loose bounds would say nothing of those."""
        steps = np.minimum(np.abs(x) + 1, self.variable_scales) / np.sqrt(2)  # no sine's period
        with np.errstate(all="ignore"):
            moves = self.terms.errors(self.terms.lifted(x[None])[:, 0], steps)
        near = np.r_[np.abs(self.program.C) @ moves, abs(self._A) @ moves]
        return np.asarray(np.minimum(np.where(near > 0, near, 1), self._spreads))

    def poles(self, x: mf.Array) -> NDArray[np.bool_]:
        """Whether each objective is infinite within the precision of x, as 1/x is at 1e-9."""
        reach = NEAR_POLE * self._precision(x)
        lower, upper = np.clip([x - reach, x + reach], *self._box)
        with np.errstate(all="ignore"):
            v = self.terms.lifted((lower + upper)[None] / 2)[:, 0]
            if not self.terms.is_singular(v, self.terms.errors(v, (upper - lower) / 2)):
                return np.zeros(self.n_obj, bool)
        return self.tolerances(x)[: self.n_obj] > self._spreads[: self.n_obj] / 2

    def _precision(self, x: mf.Array) -> mf.Array:
        sizes = np.abs(x) + SMALL_VARIABLE * np.minimum(self.variable_scales, 1)
        return np.where(self.integers, 0, FEASIBILITY * sizes)

    def admits(self, x: mf.Array, caps: mf.Array, share: float = 1) -> bool:
        """Whether x meets the constraints and the caps, to a share of their tolerances."""
        values = self.values(x[None])[0]
        if not np.isfinite(values).all():
            return False
        excess = values - np.pad(caps, (0, len(values) - len(caps)))
        excess[self.n_obj + self.n_ieq_constr :] = np.abs(values[self.n_obj + self.n_ieq_constr :])
        return bool((excess <= 0).all() or (excess <= share * self.tolerances(x)).all())

    @property
    def digest(self) -> str:
        sets = [(members.order, members.columns.tolist()) for members in self.logic.sets]
        return sha256(repr((self.program.digest, list(self.terms), sets)).encode()).hexdigest()[:16]

    @property
    def least_design(self) -> mf.Array:
        """Nearest to 0 within the bounds, which stands in until a feasible one is known."""
        return np.zeros(self.n_var).clip(self.lower, self.upper)

    @cached_property
    def variable_scales(self) -> mf.Array:
        """The width that the bounds and the linear rows leave each, or else its bound's size."""
        lower, upper = self._box
        sizes = np.abs(np.nan_to_num([lower, upper], posinf=0, neginf=0)).max(axis=0)
        widths = np.where(upper - lower < np.inf, upper - lower, np.maximum(sizes, 1))
        return np.asarray(np.where(widths > 1e-9 * sizes, widths, np.where(sizes > 0, sizes, 1)))

    @cached_property
    def _spreads(self) -> mf.Array:
        """By how much each objective, and then each row, usually differs between designs."""
        (lower, upper), scales = self._box, self.variable_scales
        least = np.where(lower > -np.inf, lower, np.minimum(upper - scales, -scales / 2))
        X = least + scales * np.random.default_rng(0).random((SAMPLES, self.n_var))
        with np.errstate(all="ignore"):
            V = self.terms.lifted(np.clip(X, lower, upper))
            changes = np.abs(np.diff(np.vstack([self.program.C @ V, self._A @ V])))
        ordered = np.sort(np.nan_to_num(changes, posinf=0), axis=1)  # the median of those above 0
        middles = -1 - np.count_nonzero(ordered, axis=1) // 2
        usual = ordered[np.arange(len(ordered)), middles]
        return np.where(usual > 0, usual, 1.0)

    def _conflict(self) -> list[str]:
        if (linear := self._linear_conflict()) or not find_spec("pyscipopt"):
            return linear
        from moframe_algebraic.nonlinear.scip_model import SpatialModel

        def refutes(kept: NDArray[np.bool_], probe: mf.Subproblem) -> bool:
            model = SpatialModel(self, self.terms, self.sizes(self.least_design), {}, kept)
            return model.is_infeasible(probe.seconds)

        names = [*self.row_names, *(members.name for members in self.logic.sets)]
        return by_deletion(self, names, refutes)

    def _multipliers(self, x: mf.Array, objective: int) -> tuple[mf.Array, mf.Array]:
        """Those with the right signs that best meet the Karush-Kuhn-Tucker conditions."""
        from scipy.optimize import nnls

        held, n, k = self._held_at(x), self.n_var, self.n_obj
        with np.errstate(all="ignore"):
            v = self.terms.lifted(x[None])[:, 0]
            J = self.terms.slopes(v)
            errors = self.terms.errors(v, self._precision(x))
        goals, rows = held.C @ J, self._A @ J
        values = np.r_[self._A @ v, x]
        near = ACTIVE * np.r_[abs(self._A) @ errors, errors[:n]]
        at_upper = np.r_[held.row_upper, held.upper[:n]] - values <= near
        at_lower = values - np.r_[held.row_lower, held.lower[:n]] <= near
        places = np.r_[np.arange(k), k + np.flatnonzero(at_upper), k + np.flatnonzero(at_lower)]
        signs = np.repeat([1, 1, -1], [k, at_upper.sum(), at_lower.sum()]) * (places != objective)
        slopes = np.vstack([goals, rows, np.eye(n)])[places] * signs[:, None] * self.variable_scales
        lengths = np.maximum(np.linalg.norm(slopes, axis=1), 1e-300)
        wanted = -goals[objective] * self.variable_scales
        shares, residual = nnls((slopes / lengths[:, None]).T, wanted)
        if residual > 1e-3 * np.linalg.norm(wanted):
            raise mf.MoframeError(
                f"This point has no duals for {self.objective_names[objective]}, as at a kink or "
                "at another objective's minimum; give that one as `of`."
            )
        found = np.bincount(places, signs * shares / lengths, k + held.m + n)
        return found[:k].astype(float), found[k : k + held.m].astype(float)

    @cached_property
    def _box(self) -> tuple[mf.Array, mf.Array]:
        lower, upper = implied_box(self.program)
        return lower[: self.n_var], upper[: self.n_var]


def _with_squares_as_terms(stated: Formulation) -> Formulation:
    """½xᵀHx has a product for each entry of the upper triangle."""
    from scipy import sparse

    program: Program = stated.program
    n, terms = program.n - len(stated.terms or ()), list(stated.terms or ())
    columns, parts = dict[tuple[int, int], int](), {}
    for objective, H in program.H.items():
        triangle, coefficients = sparse.triu(H, format="coo"), {}
        entries = triangle.row.tolist(), triangle.col.tolist(), triangle.data.tolist()
        for i, j, entry in zip(*entries, strict=True):
            if (i, j) not in columns:
                columns[i, j] = n + len(terms)
                first = Affine({i: 1.0}, 0.0)
                second = Affine({}, 2.0) if i == j else Affine({j: 1.0}, 0.0)
                terms.append(Term("power" if i == j else "product", first, second))
            coefficients[columns[i, j]] = entry / 2 if i == j else entry
        parts[objective] = Affine(coefficients, 0.0)
    return replace(stated, program=replace(program, H={})).with_terms(Terms(n, terms), parts)
