"""Optima of a local model by its derivatives, where samples alone would seldom come close."""

from typing import Any, NamedTuple

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.model import Model, Patchwork

MOST_VARIABLES = 60  # both methods factor matrices of this order
DAMPINGS = np.array([1.0, 0.2, 0.03, 1e-5])  # 1 gives a Newton step of about the radius
MARGIN = 1e-4  # inside an inequality, of its spread for each unit of the radius


class Frame(NamedTuple):
    """A model, and where it holds."""

    board: Leaderboard
    model: Model | Patchwork
    centre: mf.Array
    origin: mf.Array
    """The centre's features."""
    length: float
    """The unit of the model's steps."""
    radius: float

    def steps(self, U: mf.Array) -> mf.Array:
        return np.asarray((self.board.space.features(U) - self.origin) / self.length)


def newton_steps(frame: Frame, goal: int) -> mf.Array:
    """Damped ones, for some weighted sums. They find the floor of a narrow valley."""
    board, space, k = frame.board, frame.board.space, frame.board.problem.n_obj
    axes = np.flatnonzero(~space.choices)  # they lead the features
    if not 0 < (n := len(axes)) <= MOST_VARIABLES:
        return np.empty((0, space.n))
    weights = board.rng.dirichlet(np.full(k, 0.7), board.pace.weightings)
    weights[0] = board.goals.weights[goal] + board.goals.slopes[goal] / k
    slopes, hessians = frame.model.derivatives(k)
    weights /= board.ranges
    g = weights @ slopes[:, :n]
    H = (weights @ hessians[:, :n, :n].reshape(k, -1)).reshape(-1, n, n)
    if not (np.isfinite(H).all() and np.isfinite(g).all()):
        return np.empty((0, space.n))

    u = frame.centre[axes]
    loose = ~np.where(g > 0, space.lower[axes] >= u, space.upper[axes] <= u)
    curvatures, turns = np.linalg.eigh(H * loose[:, None] * loose[..., None])
    pulls = np.vecdot(turns.mT, (g * loose)[:, None])
    damping = np.linalg.norm(pulls, axis=1) * frame.length / frame.radius + 1e-300
    shifts = np.abs(curvatures) + DAMPINGS[:, None, None] * damping[:, None]
    steps = np.vecdot(turns, (pulls / shifts)[:, :, None]).reshape(-1, n) * frame.length
    U = np.tile(frame.centre, (len(steps), 1))
    U[:, axes] -= steps / np.maximum(np.abs(steps).max(axis=1, keepdims=True) / frame.radius, 1)
    return U


def constrained_optimum(frame: Frame, start: mf.Array, goal: int) -> mf.Array:
    """By SLSQP in the continuous variables. The unknowns are the step and the goal's score."""
    from scipy.optimize import Bounds, minimize

    space, k = frame.board.space, frame.board.problem.n_obj
    if not 0 < len(axes := space.smooth) <= MOST_VARIABLES:
        return start[None]
    places, s = np.searchsorted(np.flatnonzero(~space.choices), axes), frame.steps(start[None])[0]
    rows, levels = _limits(frame, goal)
    latest: dict[bytes, tuple[mf.Array, mf.Array]] = {}
    is_score = 1.0 * (np.arange(len(rows)) < k)

    def room(v: mf.Array) -> tuple[mf.Array, mf.Array]:
        if (key := v.tobytes()) not in latest:
            s[places] = v[:-1]
            values, jacobian = frame.model.linearize(s)
            slopes = np.column_stack([-rows @ jacobian[:, places], is_score])
            latest[key] = is_score * v[-1] - rows @ values - levels, slopes
        return latest[key]

    first, last = np.append(s[places], 0), np.append(np.zeros(len(axes)), 1)
    first[-1] = -room(first)[0][:k].min()
    low = np.maximum(space.lower - frame.centre, -frame.radius)[axes] / frame.length
    high = np.minimum(space.upper - frame.centre, frame.radius)[axes] / frame.length
    limit: Any = {"type": "ineq", "fun": lambda v: room(v)[0], "jac": lambda v: room(v)[1]}
    options: Any = {"maxiter": frame.board.pace.iterations, "ftol": 1e-7}
    found = minimize(  # type: ignore[call-overload]
        lambda v: v[-1], first, jac=lambda _: last, method="SLSQP", constraints=limit,
        bounds=Bounds(np.append(low, -np.inf), np.append(high, np.inf)), options=options,
    ).x  # fmt: skip
    u = start.copy()
    u[axes] = frame.centre[axes] + np.nan_to_num(found[:-1]) * frame.length
    return u[None]


def _limits(frame: Frame, goal: int) -> tuple[mf.Array, mf.Array]:
    """rows @ values + levels: first the goal's pieces, then what must be at most 0."""
    board, ledger, goals = frame.board, frame.board.ledger, frame.board.goals
    k, columns = board.problem.n_obj, np.eye(board.problem.n_values)
    pieces = (np.diag(goals.slopes[goal]) + goals.weights[goal]) / board.ranges
    limited = columns[ledger.limited] / ledger.spreads[:, None]
    equalities = limited[ledger.n_inequalities :]
    margins = MARGIN * frame.radius - (ledger.limits / ledger.spreads)[: ledger.n_inequalities]
    room = np.full(2 * len(equalities), -1e-6)  # each is two inequalities, a little apart
    rows = np.vstack([pieces @ columns[:k], limited, -equalities])
    return rows, np.concatenate([goals.levels[goal] - pieces @ board.ideal, margins, room])
