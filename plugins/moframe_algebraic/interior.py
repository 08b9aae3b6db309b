"""Subproblems of any continuous program, by Clarabel's interior-point method.

Clarabel minimizes ½vᵀPv + q·v subject to b − Av in a product of cones. The program's own rows are
brought to that form once. A weighted sum then only sets P and q. A cap or a maximum adds rows, and
for each quadratic objective in them a variable above its quadratic part.
"""

from collections.abc import Mapping
from functools import cached_property
from threading import current_thread, main_thread
from typing import Any, NamedTuple

import clarabel
import numpy as np
from scipy import sparse

import moframe as mf
from moframe_algebraic.cones import Cone
from moframe_algebraic.duality import Certificate, breaks_tie
from moframe_algebraic.problem import Compiled
from moframe_algebraic.program import row_kinds
from moframe_algebraic.quadratic.roots import Root, root_of
from moframe_algebraic.running import end_if_overdue, no_answer

STATUSES = {
    "Solved": mf.Status.CONVERGED,
    "PrimalInfeasible": mf.Status.INFEASIBLE,
    "DualInfeasible": mf.Status.UNBOUNDED,
    "MaxTime": mf.Status.LIMIT,
    "CallbackTerminated": mf.Status.LIMIT,
}


def _accuracy(wanted: float, accepted: float) -> dict[str, float]:
    """The value is in units of its range, beside which an offset may be large."""
    own = {"tol_gap_abs": wanted / 2, "tol_gap_rel": wanted / 100, "tol_feas": wanted}
    return own | {f"reduced_{name}": accepted for name in own}


ATTEMPTS: tuple[dict[str, Any], ...] = (
    _accuracy(1e-8, 3e-8),
    _accuracy(1e-10, 1e-7) | {"max_step_fraction": 0.9, "equilibrate_enable": False},
    _accuracy(1e-8, 1e-5) | {"max_step_fraction": 0.7, "min_switch_step_length": 0.01},
)
"""Shorter steps stay nearer the central path, which exponential and power cones may need."""
LINEAR = _accuracy(1e-10, 1e-9) | {
    "tol_gap_rel": 1e-10,
    "iterative_refinement_enable": False,
    "static_regularization_constant": 1e-11,
    "max_iter": 600,  # a year with seasonal storage may take 150 short steps
}
"""A linear program's first attempt. It needs no refinement, which takes half the time."""
FACE_PENALTY = 1e4  # typical costs


def refusal_of_option(name: str, value: Any) -> str | None:
    try:
        setattr(clarabel.DefaultSettings(), name, value)
    except AttributeError:
        return "there is no such option"
    except (TypeError, ValueError, OverflowError):
        return f"it cannot be {value!r}"
    return None


class Rows(NamedTuple):
    A: Any
    b: mf.Array
    cones: list[Any]


class InteriorPoint:
    def __init__(self, compiled: Compiled, options: Mapping[str, Any]) -> None:
        self._compiled, self._options = compiled, options
        program = self._program = self._compiled.program
        # Bounds are rows too. Equalities come first, then upper limits, then lower ones.
        lower = np.r_[program.row_lower, program.lower]
        upper = np.r_[program.row_upper, program.upper]
        kinds = row_kinds(lower, upper)
        counts = [int(np.count_nonzero(kind)) for kind in kinds]
        self._origins = np.concatenate([np.flatnonzero(kind) for kind in kinds])
        self._sides = np.repeat([1.0, 1.0, -1.0], counts)
        A = sparse.vstack([program.A, sparse.eye_array(program.n)], format="csr")[self._origins]
        b = np.where(self._sides > 0, upper[self._origins], -lower[self._origins])
        linear = [clarabel.ZeroConeT(counts[0]), clarabel.NonnegativeConeT(counts[1] + counts[2])]
        self._own = Rows(
            sparse.vstack([sparse.diags_array(self._sides) @ A, program.cones.G], format="csc"),
            np.r_[b, program.cones.h],
            linear + list(map(_cone, program.cones.cones)),
        )
        # Every weighted sum gets the same pattern, so that Clarabel can keep its analysis of it.
        self._pattern: Any = sparse.triu(
            sum(map(abs, program.H.values()), sparse.csr_array((program.n,) * 2)), format="csc"
        )
        entries = self._pattern.tocoo().coords
        self._triangles = {i: H[entries] for i, H in program.hessians.items()}
        # A quadratic under a cap is written around the point of the box that is nearest to 0. Far
        # from 0 its square and its linear part would cancel.
        centre = self._centre = np.clip(0, program.lower, program.upper)
        self._slopes, self._constants = program.C.copy(), program.constants.copy()
        for i, H in program.H.items():
            self._slopes[i] += H @ centre
            self._constants[i] -= centre @ (H @ centre) / 2
        self._attempts = (LINEAR, *ATTEMPTS) if program.linear else ATTEMPTS
        self._kept: Any = None
        self._cancelled = False
        self._least: tuple[Certificate, mf.Array] | None = None
        """If the last solve was for one linear objective: its proof, and the rows with a price."""

    def cancel(self) -> None:
        self._cancelled = True

    def resume(self) -> None:
        self._cancelled = False

    def factor_entries(self) -> int:
        """Of the factor that each iteration makes for a weighted sum. The analysis is kept."""
        costs, settings = np.ones(self._program.n), self._settings(self._attempts[0], np.inf)
        self._kept = clarabel.DefaultSolver(self._pattern, costs, *self._own, settings)
        return int(self._kept.get_info().linsolver.nnzL)

    @cached_property
    def _roots(self) -> dict[int, Root]:
        return {i: root_of(H) for i, H in self._program.H.items()}

    def solve(self, subproblem: mf.Subproblem) -> mf.Solution:
        program, W, n = self._program, subproblem.W, self._program.n
        least, self._least = self._least, None
        is_tie = least and breaks_tie(program, subproblem, least[0])
        if least and is_tie and (solution := self._tie_broken(subproblem, *least)):
            return solution
        ranges = program.objective_sizes if subproblem.ranges is None else subproblem.ranges
        unit = float((W @ ranges).max())
        if program.linear and len(W) == 1 and not subproblem.capped:
            unit = _typical(W[0] @ program.C)
        weights = W[0] / unit if len(W) == 1 else np.zeros(len(ranges))
        P = self._pattern.copy()
        P.data[:] = sum(weights[i] * triangle for i, triangle in self._triangles.items())
        q, rows = weights @ program.C, self._own

        # Each further row is mix·F <= limit, with the ceiling added to the limits of a maximum.
        capped = np.flatnonzero(subproblem.caps < np.inf)
        mixes, limits = np.diag(1 / ranges)[capped], subproblem.caps[capped] / ranges[capped]
        if len(W) > 1:
            mixes, limits = np.vstack([mixes, W / unit]), np.r_[limits, -subproblem.c / unit]
        curved = [i for i in program.H if mixes[:, i].any()]
        if len(mixes):
            levels = self._levels(subproblem, ranges)
            rows = self._extended(mixes, limits, len(capped), curved, levels)
            P.eliminate_zeros()
            P.resize((rows.A.shape[1],) * 2)
            q = np.r_[q, np.zeros(len(curved)), [1.0] * (len(W) > 1)]

        status, answer = self._run(P, q, rows, subproblem)
        if not status.solved:
            return no_answer(subproblem, status, f"Clarabel ended with {answer}")
        z, duals = np.array(answer.x[:n]), unit * np.array(answer.z)
        linear, conic, shares, squares = np.split(
            duals, np.cumsum([len(self._sides), len(program.cones.h), len(mixes)])
        )
        y = np.bincount(self._origins, self._sides * linear, minlength=program.m)[: program.m]
        own = W[0] * (len(W) == 1)
        weights = own + shares @ mixes
        tangents = []
        for i in program.H:
            tangents.append(z)
            if i in curved and weights[i] > 0:  # its slope is partly that of its cone's multiplier
                root = self._roots[i]
                multiplier, squares = np.split(squares, [2 + root.L.shape[0]])
                slope = multiplier[2:] * np.sqrt(2 / levels[i])
                away = own[i] * (z - self._centre) + root.inverse @ slope
                tangents[-1] = self._centre + away / weights[i]
        certificate = Certificate(weights, z, y.astype(float), conic, np.ravel(tangents))
        if program.linear and np.count_nonzero(W) == 1 and not subproblem.capped:
            self._least = certificate, np.greater(answer.z, answer.s).astype(float)
        design = self._compiled.design(z)
        return mf.Solution(design, iterations=answer.iterations, certificate=certificate.pack())

    def _tie_broken(
        self, subproblem: mf.Subproblem, first: Certificate, priced: mf.Array
    ) -> mf.Solution | None:
        """The rows with a price get an exact penalty on their slack, which changes only costs."""
        costs = subproblem.W[0] @ self._program.C
        q = costs / _typical(costs) - FACE_PENALTY * (priced @ self._own.A)
        status, answer = self._run(self._pattern, q, self._own, subproblem)
        if not status.solved:
            return None
        z = np.array(answer.x)
        if not breaks_tie(self._program, subproblem, first._replace(z=z)):
            return None
        return mf.Solution(self._compiled.design(z), iterations=answer.iterations)

    def _levels(self, subproblem: mf.Subproblem, ranges: mf.Array) -> mf.Array:
        """About how large each objective's quadratic part is at the answer."""
        room = np.abs(subproblem.caps - self._constants - self._slopes @ self._centre)
        return np.where(room < np.inf, np.maximum(room, 1e-3 * ranges), ranges)

    def _extended(
        self, mixes: mf.Array, limits: mf.Array, n_caps: int, curved: list[int], levels: mf.Array
    ) -> Rows:
        own = self._own
        ceiling = -1.0 * (np.arange(len(mixes)) >= n_caps)[:, None]
        columns = np.hstack([mixes[:, curved] * levels[curved], ceiling[:, : int(ceiling.any())]])
        blocks: list[list[Any]] = [
            [own.A, None],
            [sparse.csr_array(mixes @ self._slopes), sparse.csr_array(columns)],
        ]
        b = [own.b, limits - mixes @ self._constants]
        cones = [*own.cones, clarabel.NonnegativeConeT(len(mixes))]
        for column, i in enumerate(curved):
            # With y = z − centre, ½‖Ly‖² <= level·φ is the cone ‖(φ − 1, √(2/level)·Ly)‖ <= φ + 1.
            L = self._roots[i].L * np.sqrt(2 / levels[i])
            phi = np.outer([-1.0, -1.0], np.arange(columns.shape[1]) == column)
            blocks += [[None, sparse.csr_array(phi)], [L, None]]
            b.append(np.r_[1.0, -1.0, L @ self._centre])
            cones.append(clarabel.SecondOrderConeT(2 + L.shape[0]))
        return Rows(sparse.block_array(blocks, format="csc"), np.concatenate(b), cones)

    def _run(
        self, P: Any, q: mf.Array, rows: Rows, subproblem: mf.Subproblem
    ) -> tuple[mf.Status, Any]:
        """The status, with Clarabel's solution or else its word for the failure."""
        scaled = self._program.linear or (subproblem.ranges is not None and subproblem.W.all())
        for options in self._attempts:
            end_if_overdue(subproblem.problem)
            settings = self._settings(options, mf.seconds_left(subproblem.problem))
            keep = rows is self._own and scaled and options is self._attempts[0]
            try:
                if keep and self._kept is not None and self._kept.is_data_update_allowed():
                    solver = self._kept
                    solver.update(P=P.data, q=q, settings=settings)
                else:
                    solver = clarabel.DefaultSolver(P, q, *rows, settings)
                if current_thread() is not main_thread():  # there the callback would swallow Ctrl-C
                    solver.set_termination_callback(lambda _: self._cancelled)
                answer = solver.solve()
                if keep:
                    self._kept = solver
            except BaseException as error:
                if type(error).__name__ != "PanicException":  # Rust's, which cannot be imported
                    raise
                self._kept, word = None, f"a panic: {error}"
                continue
            word = str(answer.status)
            if (status := STATUSES.get(word.removeprefix("Almost"))) is None:
                continue
            sure = word in STATUSES
            if status.solved:
                z = np.array(answer.x[: self._program.n])
                sure = self._program.admits(np.clip(z, self._program.lower, self._program.upper))
            if sure or options is ATTEMPTS[-1]:
                return status, answer if status.solved else word
        return mf.Status.FAILED, word

    def _settings(self, options: dict[str, Any], seconds: float) -> Any:
        settings = clarabel.DefaultSettings()
        ours = options | {"verbose": False, "time_limit": seconds}
        for name, value in {**ours, **self._options}.items():
            setattr(settings, name, value)
        return settings


def _typical(costs: mf.Array) -> float:
    """In this unit a long linear program takes far fewer iterations than in that of its value."""
    return float(np.exp(np.log(np.abs(costs[costs != 0])).mean())) if costs.any() else 1.0


def _cone(cone: Cone) -> Any:
    if cone.kind == "second-order":
        return clarabel.SecondOrderConeT(cone.size)
    if cone.kind == "semidefinite":
        return clarabel.PSDTriangleConeT(cone.order)
    if cone.kind == "exponential":
        return clarabel.ExponentialConeT()
    if cone.size == 3 and len(cone.exponents) == 2:
        return clarabel.PowerConeT(cone.exponents[0])
    return clarabel.GenPowerConeT(list(cone.exponents), cone.size - len(cone.exponents))
