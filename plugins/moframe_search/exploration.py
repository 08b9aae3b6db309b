"""Spending a budget on the schedule's designs."""

from collections.abc import Generator, Iterator
from math import inf

import numpy as np

import moframe as mf
from moframe_search.equalities import Restoration
from moframe_search.expected_gain import ExpectedGain
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import keys
from moframe_search.noise import NoiseWatch
from moframe_search.schedule import Schedule

# The last share of a budget, which goes to the chosen points, by the number of objectives.
CLOSING = {2: 0.12, 3: 0.2, 4: 0.35, 5: 0.6}
SETTLED = 5e-3  # of hypervolume, gained in the second half of a budget
LONE = 0.2  # of a budget: a single point that lasts so long is the whole front
FAR_OUT = 1e3  # boxes from the start, from where an end may be running off
CALLS_PER_DESIGN = 25  # of a small noisy space, unless the user gives a budget
MOST_GIVEN = 400  # subproblems that are goals of their own
LOOKS = 1.1  # the factor by which the evaluations grow between looks at the ends


class Exploration:
    def __init__(self, run: mf.Run, horizon: int) -> None:
        """`horizon` is the budget to plan for. Given subproblems replace the whole front."""
        self.run = run
        problem, plan, given = run.problem, run.plan, None
        if plan.parameters is not None:
            rows = plan.parameters[:: 1 + len(plan.parameters) // MOST_GIVEN]
            given = list(plan.scalarization.subproblems(problem, rows))
        if not plan.asynchronous:  # where the schedule's first design must not hold up the others
            run.evaluate(problem.start[None])
        self.board = Leaderboard(run, horizon, problem.costly, given)
        # A solve evaluates one design after another, which would leave workers idle.
        serial = plan.batch == 1 and not plan.asynchronous
        solves = plan.solver is not None and (serial or problem.n_eq_constr > 0)
        self._schedule = Schedule(self.board, solves=solves and given is None and not problem.noisy)
        self._given, self._watch = given, NoiseWatch(run, horizon)
        self._restoration = Restoration(self.board) if problem.n_eq_constr else None
        self._next_look = 0.0
        self._settled = False
        self._halfway: mf.Array | None = None

    def spend(self, budget: int, open_ended: bool = False) -> bool:
        """True if the front has settled, or there is nothing left to try.

        If the user has set no budget, it does not insist on a front where it finds a single point.
        """
        run, board = self.run, self.board
        self._settled, self._halfway = False, None
        board.open_up()
        last = run.spent + budget
        with np.errstate(all="ignore"), mf.single_threaded(), run.allowance(budget):
            run.evaluate_each(self._batches(budget, open_ended))
            while run.spent < last and len(witness := self._watch.witness(inf)):
                run.evaluate_each([mf.Afresh(witness)])
            if run.spent < last and run.noisy:
                self._settled = True
                if open_ended:
                    last = int(min(last, CALLS_PER_DESIGN * run.problem.count_designs()))
                run.evaluate_each(ExpectedGain(run, self._given).batches(last))
        if self._settled or self._halfway is None or len(self._halfway) == 0:
            return self._settled or board.unbounded
        return board.volume(board.chosen()) - board.volume(self._halfway) < SETTLED

    def _batches(self, budget: int, open_ended: bool) -> Iterator[mf.Array | mf.Afresh]:
        run, board = self.run, self.board
        last, lone_since = run.spent + budget, run.spent
        closing_from = last - budget * CLOSING[min(run.problem.n_obj, 5)]
        while run.spent < last and not (board.unbounded or self._settled):
            if self._watch.hands_over(board.ledger.count):
                return
            if open_ended and self._halfway is None and last - run.spent < budget / 2:
                self._halfway = board.chosen()
            if run.spent - len(board.ledger.witnesses) > closing_from and not board.closing:
                board.close_in()
                closing_from += budget / 50
            gain = self._schedule.gain
            if not (yield from self._step(last - run.spent)):
                self._settled = True
            elif not board.lone or self._schedule.gain > gain + SETTLED:
                lone_since = run.spent
            elif open_ended and run.spent > lone_since + LONE * budget:
                self._settled = True

    def _step(self, most: int) -> Generator[mf.Array | mf.Afresh, None, bool]:
        """It yields what is to be evaluated, and returns False if there is no design left."""
        run, spent = self.run, self.run.spent
        if len(witness := self._watch.witness(self.board.ledger.count)):
            self.board.ledger.read()
            self.board.ledger.witnesses.update(keys(witness))
            others = self._schedule.propose(run.plan.batch, min(run.plan.batch, most) - 1)
            yield mf.Afresh(np.vstack([witness, others]))
            return True
        X = self._schedule.propose(run.plan.batch, most)
        proposed = run.spent
        # The first sample only teaches the models, for which any place will do.
        if (
            len(X)
            and self._restoration
            and self.board.ledger.count > len(self.board.space.free) + 1
        ):
            self._restoration.evaluate(X)
            self._schedule.surcharge((run.spent - proposed) / len(X))
        elif len(X):
            yield X
        if run.spent > self._next_look:
            self._next_look = LOOKS * run.spent
            for archive in dict.fromkeys([run.archive, self.board.floors.archive]):
                archive.look_for_pole()
            self.board.unbounded |= self._runs_off()
        return len(X) > 0 or proposed > spent

    def _runs_off(self) -> bool:
        """Whether an end is very far out, and the same way again would still improve it."""
        space, ledger = self.board.space, self.board.ledger
        if np.isfinite(space.upper - space.lower).all():
            return False
        X, F = self.run.archive.best.X, self.run.archive.F
        for i, row in enumerate(F.argmin(axis=0) if len(F) else []):
            u = space.encode(X[row])
            way = u - np.clip(u, space.low, space.high)
            way[np.abs(way) < FAR_OUT] = 0
            if way.any():
                farther = self.run.evaluate(space.decode(u + FAR_OUT * way)[None]).values
                if farther[0, i] < F[row, i] and ledger.violations(farther)[0] == 0:
                    return True
        return False
