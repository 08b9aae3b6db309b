"""Good designs of a hard subproblem, long before branch and bound would find them.

A dive rounds the relaxation until few integers are left for the engine. Then large neighbourhood
search frees some integers of the best design at a time. They are either those that the relaxation
disputes or prices least (Danna, Rothberg and Le Pape, Mathematical Programming 102, 2005), or those
that constraints link most closely. A kind of neighbourhood grows while the engine can exhaust it.

A tight cap defeats every rounding. So here the caps are soft, at a multiple of their prices.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from time import monotonic
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

import moframe as mf
from moframe_algebraic.integer.engine import Engine, Outcome
from moframe_algebraic.program import Box

WHOLE = 1e-5  # a relaxation's value that is no further from a whole number is one
LEFT_BY_DIVE = 30  # fractional variables
DIVE_STEP = 0.15  # of the fractional variables, which are rounded up at a time
MOST_DIVES = 2
NEAR_GAP = 0.01  # a design so near its bound needs no dive
FAR_GAP = 0.15  # beyond it, the relaxation is a poor guide
PENALTY = 4  # times a cap's price
FAINT = 1e-3  # the weight, by their sizes, of the objectives that a subproblem leaves free
ROUGH_GAP = 5e-4  # of a neighbourhood's solve
LEAST_SECONDS = 0.08  # for a neighbourhood
MOST_IDLE = 4  # neighbourhoods in a row that gain nothing, though they are not tiny


@dataclass
class _Kind:
    """Of neighbourhood."""

    size: float = 40
    success: float = 0.5
    """A running mean of how often it has gained."""


class Heuristic:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._program = engine, engine.program
        self._rng = np.random.default_rng(0)
        self._disputed, self._linked = _Kind(), _Kind()
        self._dived = set[bytes]()
        """The subproblems that have had their dives, which would only come out the same again."""

    def improve(
        self, subproblem: mf.Subproblem, starts: Sequence[mf.Array], bound: float
    ) -> Outcome:
        """In about the subproblem's seconds. The starts and the `others` need not meet the caps."""
        engine, program = self._engine, self._program
        deadline = monotonic() + subproblem.seconds
        relaxed = engine.relaxation(subproblem, (program.lower, program.upper))
        designs = list(starts)
        if relaxed.z is not None:
            bound = max(bound, relaxed.bound)
            designs += self._search(subproblem, relaxed, starts, bound, deadline)
        found = engine.completions(subproblem, [*starts, *designs[len(starts) :][-3:]])
        found += [z for z in designs if engine.admits(subproblem, z, 1e-12)]
        aim = subproblem if relaxed.z is None else self._augmented(subproblem, relaxed.z)
        best = min(
            found,
            key=lambda z: (not engine.is_within_gap(subproblem, z, bound), engine.value(aim, z)),
            default=None,
        )
        return Outcome(mf.Status.LIMIT, best, bound, [*designs, *found])

    def _search(
        self,
        subproblem: mf.Subproblem,
        relaxed: Outcome,
        starts: Sequence[mf.Array],
        bound: float,
        deadline: float,
    ) -> list[mf.Array]:
        """New designs, of which the last are the best."""
        engine, designs = self._engine, list[mf.Array]()
        seconds = max(subproblem.seconds / 25, LEAST_SECONDS)
        prices = self._prices(subproblem, relaxed, starts)
        aim = self._softened(subproblem, relaxed, PENALTY * prices)

        def is_near(gap: float) -> bool:
            near = replace(aim, gap=gap)
            return any(engine.is_within_gap(near, z, bound) for z in [*starts, *designs])

        key = subproblem.W.tobytes() + subproblem.caps.tobytes()
        if not (starts and key in self._dived) and not is_near(NEAR_GAP):
            self._dived.add(key)
            for z in self._dives(subproblem, aim, relaxed, 2 * seconds):
                designs.append(z)
                if monotonic() > deadline - seconds or not is_near(FAR_GAP):
                    break
        if subproblem.capped and not is_near(FAR_GAP):
            # Even soft caps tie all variables together, while their prices keep the structure.
            priced = subproblem.W + np.where(subproblem.caps < np.inf, prices, 0)
            priced_aim = replace(subproblem, W=priced, caps=aim.caps)
            until = max(deadline - subproblem.seconds / 3, monotonic() + 2 * seconds)
            designs += self._descent(priced_aim, relaxed, [*starts, *designs], seconds, until)
        for penalty in (PENALTY, PENALTY**3):
            aim, meets_caps = self._softened(subproblem, relaxed, penalty * prices), False
            for z in self._descent(aim, relaxed, [*starts, *designs], seconds, deadline):
                designs.append(z)
                meets_caps = engine.admits(subproblem, z, 1e-7)
                if meets_caps and engine.is_within_gap(subproblem, z, bound):
                    break
            if meets_caps:
                break
        return designs

    def _descent(
        self,
        aim: mf.Subproblem,
        relaxed: Outcome,
        starts: Sequence[mf.Array],
        seconds: float,
        deadline: float,
    ) -> Iterator[mf.Array]:
        """The best start and then ever better designs, with so many seconds for a neighbourhood."""
        engine, count, idle = self._engine, int(self._program.integers.sum()), 0
        if not starts:
            return
        yield (best := min(starts, key=partial(engine.value, aim)))
        deadline = min(deadline, monotonic() + mf.seconds_left(aim.problem))
        while idle < MOST_IDLE and not engine.cancelled and (started := monotonic()) < deadline:
            kind, box = self._neighbourhood(relaxed, best)
            z, exhausted = self._solve(aim, box, best, seconds)
            gain = 0 if z is None else engine.value(aim, best) - engine.value(aim, z)
            gains = gain > engine.slack(aim, best)
            is_everything = exhausted and kind.size >= count
            kind.size = np.clip(kind.size * (1.3 if exhausted else 0.6), 10, max(count, 10))
            kind.success += 0.2 * (gains - kind.success)
            idle += monotonic() - started > seconds / 4
            if z is not None and gains:
                idle = 0
                yield (best := z)
            if is_everything:
                return

    def _solve(
        self, aim: mf.Subproblem, box: Box, start: mf.Array | None, seconds: float
    ) -> tuple[mf.Array | None, bool]:
        """A feasible design, and whether the engine has finished."""
        engine, program = self._engine, self._program
        outcome = engine.branch_and_bound(replace(aim, gap=ROUGH_GAP, seconds=seconds), box, start)
        z = None if outcome.z is None else np.where(program.integers, outcome.z.round(), outcome.z)
        if z is not None and not program.admits(z):
            z = next(iter(engine.completions(aim, [z], known=False)), None)
        return z, outcome.status != mf.Status.LIMIT

    def _augmented(self, subproblem: mf.Subproblem, z: mf.Array) -> mf.Subproblem:
        sizes = self._sizes(z)
        faint = FAINT * (subproblem.W @ sizes)[:, None] / sizes
        return replace(subproblem, W=np.where(subproblem.W.any(axis=0), subproblem.W, faint))

    def _prices(
        self, subproblem: mf.Subproblem, relaxed: Outcome, starts: Sequence[mf.Array]
    ) -> mf.Array:
        """Of the objectives' excess: by the relaxation, or by the starts if that is more."""
        assert relaxed.z is not None
        own, sizes = subproblem.W.max(axis=0), self._sizes(relaxed.z)
        worth = 0.1 * own @ sizes
        if relaxed.weights is not None:
            worth = max(worth, np.maximum(relaxed.weights - own, 0) @ sizes)
        if len(starts) == 2:
            change = np.abs(np.diff(self._program.objectives(np.array(starts)), axis=0)[0])
            if (across := (change / sizes)[subproblem.caps < np.inf].sum()) > 0:
                worth = max(worth, own @ change / across)
        return np.asarray(worth / sizes)

    def _softened(
        self, subproblem: mf.Subproblem, relaxed: Outcome, prices: mf.Array
    ) -> mf.Subproblem:
        """For each cap, a copy of each row with the price of the cap's excess added."""
        assert relaxed.z is not None
        aim, capped = (
            self._augmented(subproblem, relaxed.z),
            np.flatnonzero(subproblem.caps < np.inf),
        )
        prices = np.diag(prices)[capped]
        W = np.vstack([aim.W, *(aim.W + price for price in prices)])
        offsets = prices[:, capped] @ subproblem.caps[capped]
        c = np.concatenate([aim.c, *(aim.c - offset for offset in offsets)])
        return replace(aim, W=W, c=c, caps=np.full(len(aim.caps), np.inf))

    def _sizes(self, z: mf.Array) -> mf.Array:
        program = self._program
        return np.asarray(
            np.abs(program.objectives(z[None])[0] - program.constants) + program.objective_sizes
        )

    def _dives(
        self, subproblem: mf.Subproblem, aim: mf.Subproblem, relaxed: Outcome, seconds: float
    ) -> Iterator[mf.Array]:
        """Rounding overshoots the caps, so a further dive aims below them by as much."""
        program, caps = self._program, subproblem.caps
        for _ in range(MOST_DIVES):
            z, _ = self._solve(aim, self._dive(subproblem, relaxed), None, seconds)
            if z is None:
                return
            yield z
            if self._engine.admits(replace(subproblem, caps=caps), z, 1e-7):
                return
            excess = np.maximum(program.objectives(z[None])[0] - caps, 0)
            subproblem = replace(subproblem, caps=subproblem.caps - 1.2 * excess)
            relaxed = self._engine.relaxation(subproblem, (program.lower, program.upper))
            if relaxed.z is None:
                return

    def _dive(self, subproblem: mf.Subproblem, relaxed: Outcome) -> Box:
        """The whole numbers around a relaxation in which few are fractional."""
        engine, program, z = self._engine, self._program, relaxed.z
        assert z is not None
        lower, step = program.lower, DIVE_STEP
        while not engine.cancelled:
            parts = np.where(program.integers, z - np.floor(z + WHOLE), 0)
            if (count := np.count_nonzero(parts > WHOLE)) <= LEFT_BY_DIVE:
                break
            chosen = np.argsort(-parts, kind="stable")[: int(np.ceil(step * count))]
            raised = lower.copy()
            raised[chosen] = np.ceil(z[chosen])
            if (deeper := engine.relaxation(subproblem, (raised, program.upper)).z) is not None:
                lower, z = raised, deeper
            elif len(chosen) > 1:
                step /= 3
            elif subproblem.capped and relaxed.weights is not None:
                subproblem = mf.Subproblem.weighted(subproblem.problem, relaxed.weights)
            else:
                break
        parts = np.abs(z - z.round())
        # The integers that share a constraint with a fractional one may have to make room for it.
        free = self._nearest(np.flatnonzero(program.integers & (parts > WHOLE)), 2 * LEFT_BY_DIVE)
        return self._box(z.round(), free)

    def _neighbourhood(self, relaxed: Outcome, best: mf.Array) -> tuple[_Kind, Box]:
        assert relaxed.z is not None
        rng, integers = self._rng, np.flatnonzero(self._program.integers)
        dispute = np.abs(relaxed.z - best)[integers]
        odds = (self._linked.success + 0.05) / (self._linked.success + self._disputed.success + 0.1)
        if rng.random() < odds:
            seed = rng.choice(integers, p=(dispute + 1e-6) / (dispute + 1e-6).sum())
            return self._linked, self._box(best, self._nearest([seed], int(self._linked.size)))
        prices = (
            np.ones(len(integers)) if relaxed.prices is None else np.abs(relaxed.prices[integers])
        )
        ranks = prices.argsort().argsort() + 0.02 * len(prices)
        keys = np.where(dispute > WHOLE, 0.02 * len(prices), ranks) * rng.lognormal(
            0, 0.7, len(prices)
        )
        return self._disputed, self._box(best, integers[keys.argsort()[: int(self._disputed.size)]])

    def _nearest(self, seeds: Any, count: int) -> NDArray[np.intp]:
        """The seeds, and so many integers in all that short constraints link to them."""
        if len(seeds) == 0:
            return np.empty(0, np.intp)
        links, integers = self._links.copy(), np.flatnonzero(self._program.integers)
        links.data *= self._rng.lognormal(0, 0.5, links.nnz)
        distances = dijkstra(links, directed=False, indices=seeds, min_only=True)
        return integers[distances[integers].argsort(kind="stable")[: max(count, len(seeds))]]

    @cached_property
    def _links(self) -> Any:
        """The graph of the variables and then the rows. A link is as long as its row."""
        A, n = self._program.A.tocoo(), self._program.n
        lengths = np.bincount(A.row)[A.row].astype(float)
        return sparse.csr_array((lengths, (A.col, n + A.row)), (n + A.shape[0],) * 2)

    def _box(self, z: mf.Array, free: NDArray[np.intp]) -> Box:
        program, held = self._program, self._program.integers.copy()
        held[free] = False
        return np.where(held, z, program.lower), np.where(held, z, program.upper)
