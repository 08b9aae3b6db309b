"""Running a pymoo algorithm as `minimize` does, but to an exact budget and with integers whole."""

import warnings
from contextlib import suppress
from typing import Any

import numpy as np

import moframe as mf


class _Spent(Exception):
    """The next generation does not fit. pymoo would round the budget up to hold it."""


def run(algorithm: Any, posed: Any, problem: mf.Problem, evaluations: int, seed: int) -> None:
    from pymoo.algorithms.base.genetic import GeneticAlgorithm
    from pymoo.core.algorithm import LoopwiseAlgorithm
    from pymoo.core.individual import Individual
    from pymoo.termination.max_eval import MaximumFunctionCallTermination

    evaluator, name = algorithm.evaluator, type(algorithm).__name__
    evaluate, last = evaluator.eval, evaluator.n_eval + evaluations

    def room() -> int:
        return int(min(last - evaluator.n_eval, mf.remaining(problem)))

    def within_budget(posed: Any, pop: Any, *arguments: Any, **options: Any) -> Any:
        members = [pop] if isinstance(pop, Individual) else pop
        new = sum("F" not in member.evaluated for member in members)
        if new > room():
            if algorithm.opt is None:
                raise mf.InputError(f"A population of {new} needs a larger max_evaluations.")
            raise _Spent
        return evaluate(posed, pop, *arguments, **options)

    def fitting_offspring() -> Any:
        """The last generation is cut short, or a small budget would go partly unspent."""
        offspring = breed()
        return offspring[: room()] if offspring is not None and room() > 0 else offspring

    evaluator.eval = within_budget
    if isinstance(algorithm, GeneticAlgorithm) and not isinstance(algorithm, LoopwiseAlgorithm):
        breed, algorithm._infill = algorithm._infill, fitting_offspring
    # A trial point may overflow, and NSGA-III switches off all warnings for good.
    with np.errstate(all="ignore"), warnings.catch_warnings(), suppress(_Spent):
        try:
            termination = MaximumFunctionCallTermination(last)
            algorithm.setup(posed, termination=termination, seed=seed, verbose=False)
        except AssertionError as error:
            raise mf.InputError(f"{name} cannot take this problem: {error}") from None
        while algorithm.has_next():
            algorithm.next()


def keep_whole(algorithm: Any, problem: mf.Problem) -> None:
    """Round after the algorithm's own repair, so that duplicates are seen."""
    from pymoo.core.repair import Repair

    class Rounding(Repair):  # type: ignore[misc]
        def __init__(self, first: Any) -> None:
            super().__init__()
            self.first = first

        def do(self, posed: Any, pop: Any, **options: Any) -> Any:
            pop = self.first.do(posed, pop, **options)
            if (X := pop.get("X")).dtype.kind == "f" and len(X):
                pop.set("X", np.where(problem.integers, X.round(), X))
            return pop

    for step in (getattr(algorithm, name, None) for name in ("initialization", "mating")):
        if getattr(step, "repair", None) is not None:
            step.repair = Rounding(step.repair)  # type: ignore[union-attr]


def population(members: Any, problem: mf.Problem) -> mf.Population:
    X, *parts = members.get("X", "F", "G", "H")
    if isinstance(problem, mf.FromPymoo):
        X = problem.encode(X)
    X = np.asarray(X, dtype=float)
    values = np.hstack([part.reshape(len(X), -1) for part in parts if part.size])
    return mf.Population(np.where(problem.integers, X.round(), X), values)
