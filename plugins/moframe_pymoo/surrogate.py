"""Our search as one of pymoo's algorithms, for a script that calls pymoo's `minimize`."""

from inspect import signature
from typing import Any

import numpy as np
from pymoo.core.algorithm import Algorithm
from pymoo.core.population import Population
from pymoo.util.display.multi import MultiObjectiveOutput
from pymoo.util.optimum import filter_optimum

import moframe as mf


class SurrogateSearch(Algorithm):  # type: ignore[misc]
    """moframe's search. A generation is one batch of designs, so end it by "n_eval" or "time".

    Args:
        pop_size: The most points of the result.
        n_offsprings: The designs of a generation. One is best, unless they are run in parallel.
    """

    def __init__(self, pop_size: int = 50, n_offsprings: int = 1, **options: Any) -> None:
        mf.require_count(pop_size, "pop_size")
        mf.require_count(n_offsprings, "n_offsprings")
        known = [*signature(Algorithm.__init__).parameters][1:-1]
        if ignored := options.keys() - known:  # by pymoo, as a misspelt one is
            choices = ["pop_size", "n_offsprings", *known]
            raise mf.InputError(mf.unknown_name("option", min(ignored), choices))
        super().__init__(**{"output": MultiObjectiveOutput()} | options)
        self.pop_size = pop_size
        self.n_offsprings = n_offsprings
        self._best = Population.empty()
        """Of all designs: the non-dominated ones, or else the least infeasible."""
        self._X: list[mf.Array] = []
        self._values: list[mf.Array] = []
        self._search: mf.Search | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as in a history or a checkpoint, is told everything again if it goes on."""
        return vars(self) | {"_search": None}

    def _setup(self, problem: Any, **_: Any) -> None:
        self._posed = mf.FromPymoo(problem)

    def _initialize_infill(self) -> Any:
        return self._infill()

    def _initialize_advance(self, infills: Any = None, **_: Any) -> None:
        self._advance(infills)

    def _infill(self) -> Any:
        if self._search is None:
            seed = int(self.random_state.integers(2**31)) if self.seed is None else self.seed
            self._search = mf.Search(self._posed, seed, points=self.pop_size)
            self._search.tell(self._X, self._values)
        if len(X := self._search.ask(self.n_offsprings)) == 0:  # a discrete space is used up
            self.termination.force_termination = True
            return None
        return Population.new(X=self._posed.decode(X))

    def _advance(self, infills: Any = None, **_: Any) -> None:
        if infills is None:
            return
        X = list(self._posed.encode(infills.get("X")))
        values = list(np.column_stack([infills.get(name) for name in self._posed.outputs]))
        self._X += X
        self._values += values
        if self._search:
            self._search.tell(X, values)
        defined = np.isfinite(values).all(axis=1)
        infills[~defined].set("CV", np.full(((~defined).sum(), 1), 1e300))  # never the optimum
        if len(rivals := Population.merge(self._best, infills[defined])):
            self._best = filter_optimum(rivals, least_infeasible=True)
            self.pop = self._best[mf.thin(self._best.get("F"), self.pop_size)]
