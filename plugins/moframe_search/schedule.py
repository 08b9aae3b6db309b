"""Which move comes next.

A move's share of the evaluations is in proportion to the hypervolume that it is expected to gain
for each: what it has lately gained, plus its exploration bonus: what it may gain in a doubling
of the evaluations without showing it yet. So the model steps lead while they gain, and the global
moves take over as they stall. Each move's clock advances by its cost over its share, and the one
most behind goes next.
"""

import numpy as np

import moframe as mf
from moframe_search.leaderboard import Leaderboard
from moframe_search.ledger import keys
from moframe_search.moves.scatter import Scatter
from moframe_search.repertoire import Account, accounts

FADING = 4  # a gain counts half once the evaluations have grown by the fourth root of 2
FEW_TRIALS = 3  # are added to a move's evaluations, so that one lucky design is no trend
LATE_EXPLORATION = (0.45, 0.83), (1, 0.05)  # shares of the budget, and of the bonus that is left
MOST_IDLE_TURNS = 200  # in a row, that find no new design
MOST_IDLE_SAMPLES = 3  # of a hundred designs each, after those; constraints may leave very few


class Schedule:
    def __init__(self, board: Leaderboard, solves: bool, enumerates: bool = True) -> None:
        self.board, self.ledger = board, board.ledger
        horizon, equalities = board.horizon, board.problem.n_eq_constr
        self._scatter = Scatter(board)
        self._accounts = accounts(board, self._scatter, solves)
        self._owners: dict[bytes, Account | None] = {}
        """Of each design that has been proposed."""
        self._row_owners: dict[int, Account] = {}
        self._unjudged: list[bytes] = []
        self._queue: list[mf.Array] = []
        self._judged_at, self._price = -1, 1.0 + 4 * (equalities > 0)
        """The price is a design's evaluations: several, where it must be carried to equalities."""
        self._enumerates = board.problem.count_designs() <= (horizon if enumerates else 1)
        self.gain = 0.0
        """Of all moves so far."""
        self._has_begun = False
        self.ledger.read()

    def propose(self, batch: int, most: int) -> mf.Array:
        """At most so many new designs, in whole batches. None only if a solve has used them up."""
        if not self._has_begun:
            self._begin()
        self._catch_up()
        board, first, idle = self.board, self.ledger.count, 0
        halftime = mf.seconds_left(board.problem) / 2
        while len(self._queue) < min(batch, most):
            if board.unbounded or self.ledger.count > first:
                break
            if self._queue and mf.seconds_left(board.problem) < halftime:
                break  # a smaller batch, as it must still be evaluated
            waiting = len(self._queue)
            if idle < MOST_IDLE_TURNS and not self._enumerates:
                self._take_turn()
            elif not self._scatter.used_up and (
                self._scatter.listed or idle < MOST_IDLE_TURNS + MOST_IDLE_SAMPLES
            ):
                self._enqueue(board.space.decode(self._scatter.propose(max(100, batch))), None)
            else:
                break
            idle = 0 if len(self._queue) > waiting else idle + 1
        count = min(max(len(self._queue) // batch, 1) * batch, most)
        designs, self._queue = self._queue[:count], self._queue[count:]
        return np.reshape(designs, (-1, board.space.n))

    def surcharge(self, evaluations: float) -> None:
        """What each of the last designs has really cost."""
        self._price += (max(evaluations, 1) - self._price) / 4

    def _begin(self) -> None:
        """With the start and a Latin hypercube, less the designs that are known by now."""
        board, self._has_begun = self.board, True
        self.ledger.read()
        size = min(2 * len(board.space.free), board.horizon // 4 - 1)
        self._enqueue(board.problem.start[None], None)
        if (lacking := size - max(self.ledger.count, 1)) > 0:
            self._enqueue(board.space.decode(self._scatter.propose(lacking)), None)

    def _take_turn(self) -> None:
        ledger, board = self.ledger, self.board
        active = [
            a
            for a in self._accounts
            if a.due <= ledger.count and a.move.applies and (a.closes or not board.closing)
        ]
        now = min(a.clock for a in active)
        account = min(active, key=lambda a: (not a.move.overdue, a.clock))
        for other in self._accounts:  # one that joins later has nothing to catch up on
            other.clock = max(other.clock, now)
        before = ledger.count
        X = board.space.decode(account.move.propose(max(int(board.turn / self._price), 1)))
        self._row_owners |= dict.fromkeys(range(before, ledger.count), account)
        cost = self._price * self._enqueue(X, account) + ledger.count - before
        rates = [self._rate(a) for a in active]
        account.clock += max(cost, account.toll * board.turn) * sum(rates) / self._rate(account)
        account.spent += max(cost, 1)
        if ledger.count > before:
            self._catch_up()

    def _rate(self, account: Account) -> float:
        count, bonus = self.ledger.count, account.exploration_bonus
        if not account.closes:  # what it finds late can no longer be followed up
            bonus *= float(np.interp(count / self.board.horizon, *LATE_EXPLORATION))
        return account.gained / (account.spent + FEW_TRIALS) + bonus / (count + 1)

    def _enqueue(self, X: mf.Array, account: Account | None) -> int:
        before = len(self._queue)
        for key, x in zip(keys(X), X, strict=True):
            if key not in self._owners and key not in self.ledger.rows:
                self._owners[key] = account
                self._queue.append(x)
                if account:
                    self._unjudged.append(key)
        return len(self._queue) - before

    def _catch_up(self) -> None:
        """Read the new outcomes, and credit the moves with their gains."""
        ledger = self.ledger
        ledger.read()
        self._queue = [x for x in self._queue if x.tobytes() not in ledger.rows]
        if ledger.count == self._judged_at:
            return
        rows = ledger.find(self._unjudged).tolist()
        owners = self._row_owners | {
            row: self._owners[key] for key, row in zip(self._unjudged, rows, strict=True)
        }
        self._unjudged = [key for key, row in zip(self._unjudged, rows, strict=True) if row < 0]
        fading = (max(self._judged_at, 1) / max(ledger.count, 1)) ** FADING
        self._judged_at, self._row_owners = ledger.count, {}
        for account in self._accounts:
            account.gained, account.spent = fading * account.gained, fading * account.spent
        new, gains = self.board.judge()
        self.gain += gains.sum()
        for row, gain in zip(new[gains > 0].tolist(), gains[gains > 0].tolist(), strict=True):
            if owner := owners.get(row):
                owner.gained += gain
