"""Good designs of a hard subproblem, long before branch and bound would find them.

A dive rounds the relaxation, a few integers at a time. Then large neighbourhood search frees some
integers of the best design at a time. They are either those that the relaxation disputes or prices
least (Danna, Rothberg and Le Pape, Mathematical Programming 102, 2005), or those that constraints
link most closely. A kind of neighbourhood grows while the engine exhausts it in vain.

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
DIVE_STEP = 0.15  # of the sum of the fractions: by so much does one step of a dive round up
MOST_FUTILE_DIVES = 2  # in a row, that do no better than the known designs
STUCK_FRACTIONS = 30  # the engine takes over a dive that is stuck from where so many were left
DEAR = 2  # a dive keeps a cap while its price in the relaxation is within this factor of the usual
NEAR_GAP = 0.01  # a design so near its bound needs no dive
FAR_GAP = 0.15  # beyond it, the relaxation is a poor guide
PRICED_SHARE = 0.8  # of the time, for the search with prices in place of caps
PENALTY = 4  # times a cap's price
FAINT = 1e-3  # the weight, by their sizes, of the objectives that a subproblem leaves free
ROUGH_GAP = 5e-4  # of a neighbourhood's solve
LEAST_SECONDS = 0.05  # for a neighbourhood
FIRST_SIZE = 30  # of a neighbourhood, in integers
MOST_IDLE = 4  # neighbourhoods in a row that gain nothing, though they are not tiny


@dataclass
class _Neighbourhoods:
    """Those of one kind."""

    size: float = FIRST_SIZE
    success: float = 0.5
    """A running mean of how often it has gained."""

    def adapt(self, *, gains: bool, exhausted: bool, slow: bool) -> None:
        """Many quick solves gain more than a few long ones, so it grows only when it must."""
        self.success += 0.2 * (gains - self.success)
        if not exhausted:
            self.size = max(self.size / 2, 10)
        elif not gains:
            self.size *= 1.4
        elif slow:
            self.size = max(0.8 * self.size, 10)


class Heuristic:
    def __init__(self, engine: Engine) -> None:
        self._engine, self._program = engine, engine.program
        self._rng = np.random.default_rng(0)
        self._disputed, self._linked = _Neighbourhoods(), _Neighbourhoods()
        self._dived = set[bytes]()
        """The subproblems that have had their dive, which would only come out the same again."""
        self._futile_dives = 0

    def improve(
        self, subproblem: mf.Subproblem, starts: Sequence[mf.Array], bound: float
    ) -> Outcome:
        """A dive, and a search for what that leaves of the subproblem's seconds.

        The starts and the `others` need not meet the caps.
        """
        engine, program = self._engine, self._program
        deadline = monotonic() + subproblem.seconds
        relaxed = engine.relaxation(subproblem, (program.lower, program.upper))
        new = list[mf.Array]()
        if relaxed.z is not None:
            bound = max(bound, relaxed.bound)
            if not self._answers(subproblem, starts, bound):
                new = self._search(subproblem, relaxed, starts, bound, deadline)
        found = [z for z in [*starts, *new] if engine.admits(subproblem, z, 1e-12)]
        if not self._answers(subproblem, found, bound):
            found += engine.completions(subproblem, new[-2:] or starts)
        best = self._best(subproblem, found, bound) if found else None
        return Outcome(mf.Status.LIMIT, best, bound, [*new, *found])

    def untied(self, subproblem: mf.Subproblem, designs: list[mf.Array], bound: float) -> mf.Array:
        """Of some answers, one within the gap that wastes little in the free objectives."""
        aim = self._augmented(subproblem, designs[0])
        return self._best(subproblem, designs + self._engine.completions(aim, designs[:1]), bound)

    def _best(self, subproblem: mf.Subproblem, designs: list[mf.Array], bound: float) -> mf.Array:
        engine, aim = self._engine, self._augmented(subproblem, designs[0])
        return min(
            designs,
            key=lambda z: (not engine.is_within_gap(subproblem, z, bound), engine.value(aim, z)),
        )

    def _answers(
        self, subproblem: mf.Subproblem, designs: Sequence[mf.Array], bound: float
    ) -> bool:
        """Whether one of them meets the caps and is within the gap."""
        engine = self._engine
        return any(
            engine.is_within_gap(subproblem, z, bound) and engine.admits(subproblem, z, 1e-12)
            for z in designs
        )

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
        priced = _priced(subproblem, prices)
        soft = self._softened(subproblem, relaxed, PENALTY * prices)
        for kind in (self._disputed, self._linked):  # they were fitted to another subproblem
            kind.size = max(kind.size / 2, min(kind.size, FIRST_SIZE))

        def is_near(gap: float) -> bool:
            near = replace(soft, gap=gap)
            return any(engine.is_within_gap(near, z, bound) for z in [*starts, *designs])

        key = subproblem.W.tobytes() + subproblem.caps.tobytes()
        is_futile = key in self._dived or self._futile_dives >= MOST_FUTILE_DIVES
        if not (starts and is_futile) and not is_near(NEAR_GAP):
            self._dived.add(key)
            designs += self._dive(self._roundings(subproblem, priced, relaxed), soft, 2 * seconds)
            if self._answers(subproblem, designs, bound):
                self._futile_dives = 0
                return designs
            known = min((engine.value(soft, z) for z in starts), default=np.inf)
            gains = any(engine.value(soft, z) < known for z in designs)
            self._futile_dives = 0 if gains else self._futile_dives + 1
        if subproblem.capped and not is_near(FAR_GAP):
            # Even soft caps tie all variables together, while their prices keep the structure.
            until = deadline - (1 - PRICED_SHARE) * subproblem.seconds
            designs += self._descent(priced, relaxed, [*starts, *designs], seconds, until)
        for aim in (soft, self._softened(subproblem, relaxed, PENALTY**3 * prices)):
            for z in self._descent(aim, relaxed, [*starts, *designs], seconds, deadline):
                designs.append(z)
                if self._answers(subproblem, [z], bound):
                    return designs
            if designs and engine.admits(subproblem, designs[-1], 1e-7):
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
        if not starts:
            return
        engine, count = self._engine, int(self._program.integers.sum())
        idle = 0
        yield (best := min(starts, key=partial(engine.value, aim)))
        deadline = min(deadline, monotonic() + mf.seconds_left(aim.problem))
        while idle < MOST_IDLE and not engine.cancelled and (started := monotonic()) < deadline:
            kind, box = self._neighbourhood(relaxed, best)
            z, exhausted = self._solve(aim, box, best, seconds)
            gain = 0 if z is None else engine.value(aim, best) - engine.value(aim, z)
            gains = gain > engine.slack(aim, best)
            is_everything = exhausted and kind.size >= count
            slow = monotonic() - started > seconds / 3
            kind.adapt(gains=gains, exhausted=exhausted, slow=slow)
            kind.size = min(kind.size, count)
            idle += slow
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
        aim = self._augmented(subproblem, relaxed.z)
        capped = np.flatnonzero(subproblem.caps < np.inf)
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

    def _dive(
        self, roundings: Iterator[mf.Array], aim: mf.Subproblem, seconds: float
    ) -> list[mf.Array]:
        """The design at their end, if any. Where they get stuck, the engine has these seconds."""
        path = list(roundings)
        counts = np.count_nonzero(self._fractions(np.array(path)), axis=1)
        if counts[-1] == 0 and (found := self._engine.completions(aim, path[-1:], known=False)):
            return found
        z = path[np.argmax(counts <= max(STUCK_FRACTIONS, counts[-1]))]
        # The integers that share a constraint with a fractional one may have to make room for it.
        free = self._nearest(np.flatnonzero(self._fractions(z)), 2 * STUCK_FRACTIONS)
        design, _ = self._solve(aim, self._box(z.round(), free), None, seconds)
        return [] if design is None else [design]

    def _roundings(
        self, subproblem: mf.Subproblem, priced: mf.Subproblem, relaxed: Outcome
    ) -> Iterator[mf.Array]:
        """Relaxations with ever more integers rounded up, the nearest first.

        The caps give way to their prices if they hardly bind at first, or grow too dear later.
        """
        engine, z, step = self._engine, relaxed.z, DIVE_STEP
        lower, upper = self._program.lower, self._program.upper
        own, usual = subproblem.W.max(axis=0), priced.W.max(axis=0)
        if relaxed.weights is not None and (DEAR * (relaxed.weights - own) < usual - own).any():
            subproblem = priced
            if (uncapped := engine.relaxation(priced, (lower, upper)).z) is not None:
                z = uncapped
        assert z is not None
        yield z
        while (parts := self._fractions(z)).any() and not engine.cancelled:
            order = np.argsort(-parts, kind="stable")[: np.count_nonzero(parts)]
            count = 1 + np.searchsorted(np.cumsum(1 - parts[order]), step * parts.sum())
            chosen = np.isin(np.arange(len(z)), order[:count])
            box = np.where(chosen, np.ceil(z), lower), upper
            deeper = engine.relaxation(subproblem, box)
            if deeper.z is None and count > 1:
                step /= 3
                continue
            is_dear = deeper.weights is not None and (deeper.weights > DEAR * usual).any()
            if subproblem.capped and (deeper.z is None or is_dear):
                subproblem = priced
                deeper = engine.relaxation(subproblem, box)
            if deeper.z is None:
                box = lower, np.where(chosen, np.floor(z), upper)
                deeper = engine.relaxation(subproblem, box)
            if deeper.z is None:
                return
            is_cheap = deeper.bound - engine.value(subproblem, z) <= ROUGH_GAP * abs(deeper.bound)
            step = min(1.5 * step, 1) if is_cheap else min(step, DIVE_STEP)
            lower, upper = box
            yield (z := deeper.z)

    def _fractions(self, z: mf.Array) -> mf.Array:
        """By how much each integer is above a whole number."""
        return np.where(self._program.integers & (np.abs(z - z.round()) > WHOLE), z % 1, 0)

    def _neighbourhood(self, relaxed: Outcome, best: mf.Array) -> tuple[_Neighbourhoods, Box]:
        assert relaxed.z is not None
        rng, integers = self._rng, np.flatnonzero(self._program.integers)
        dispute = np.abs(relaxed.z - best)[integers]
        odds = (self._linked.success + 0.05) / (self._linked.success + self._disputed.success + 0.1)
        if rng.random() < odds:
            seed = rng.choice(integers, p=(dispute + 1e-6) / (dispute + 1e-6).sum())
            return self._linked, self._box(best, self._nearest([seed], int(self._linked.size)))
        count = len(integers)
        prices = np.ones(count) if relaxed.prices is None else np.abs(relaxed.prices[integers])
        # The disputed come first and then the cheap, in an order that is shaken.
        ranks = np.where(dispute > WHOLE, 0, prices.argsort().argsort()) + 0.02 * count
        order = np.argsort(ranks * rng.lognormal(0, 0.7, count))
        return self._disputed, self._box(best, integers[order[: int(self._disputed.size)]])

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


def _priced(subproblem: mf.Subproblem, prices: mf.Array) -> mf.Subproblem:
    """With a price in place of each cap."""
    W = subproblem.W + np.where(subproblem.caps < np.inf, prices, 0)
    return replace(subproblem, W=W, caps=np.full(len(prices), np.inf))
