"""pymoo's algorithms as population solvers: four by name, and any object of the user's."""

import warnings
from abc import abstractmethod
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

import moframe as mf

MOST_MEMBERS = 10_000  # pymoo compares all pairs of them at once


class _Evolution(mf.PopulationSolver):
    answers_evaluated = takes_integers = True
    plans_by_budget = False

    @abstractmethod
    def algorithm(self, problem: mf.Problem, size: int) -> Any: ...

    def refusal(self, problem: mf.Problem) -> str | None:
        return "random search cannot meet an equality exactly" if problem.n_eq_constr else None

    def evolve(self, problem: mf.Problem, task: mf.Task) -> mf.Population:
        from pymoo.core.population import Population
        from pymoo.operators.mutation.pm import PM

        if task.size > MOST_MEMBERS:
            raise mf.InputError(f"A population may have at most {MOST_MEMBERS:,} points.")
        algorithm = self.algorithm(problem, task.size)
        if problem.has_integers:
            _keep_whole(algorithm, problem)
            algorithm.mating.mutation = PM(eta=2)  # far enough to reach another whole number
        if task.parents is not None:
            outputs = mf.pymoo_outputs(problem, task.parents.values)
            parents = Population.new(X=task.parents.X, **outputs)
            for parent in parents:
                parent.evaluated.update("FGH")
            algorithm.initialization.sampling = parents
        _run(algorithm, mf.to_pymoo(problem, task.box), problem, task.evaluations, task.seed)
        return _population(algorithm.pop, problem)


@dataclass(frozen=True)
class NSGA2(_Evolution):
    """NSGA-II: an evolutionary search by rank and crowding, for integer variables too."""

    def algorithm(self, problem: mf.Problem, size: int) -> Any:
        from pymoo.algorithms.moo.nsga2 import NSGA2

        return NSGA2(pop_size=size)

    def suitability(self, problem: mf.Problem) -> float:
        return 1.0


@dataclass(frozen=True)
class NSGA3(_Evolution):
    """NSGA-III: an evolutionary search along reference directions, for many objectives."""

    def algorithm(self, problem: mf.Problem, size: int) -> Any:
        from pymoo.algorithms.moo.nsga3 import NSGA3
        from pymoo.operators.selection.tournament import TournamentSelection

        return NSGA3(
            _directions(problem.n_obj, size), selection=TournamentSelection(_less_violated)
        )

    def suitability(self, problem: mf.Problem) -> float:
        return 2.0 if problem.n_obj > 3 else 0.5


@dataclass(frozen=True)
class SMSEMOA(_Evolution):
    """SMS-EMOA: an evolutionary search by each point's share of the hypervolume."""

    def algorithm(self, problem: mf.Problem, size: int) -> Any:
        from pymoo.algorithms.moo.sms import SMSEMOA

        return SMSEMOA(pop_size=size)


@dataclass(frozen=True)
class MOEAD(_Evolution):
    """MOEA/D: an evolutionary search of many weighted subproblems, without constraints."""

    def algorithm(self, problem: mf.Problem, size: int) -> Any:
        from pymoo.algorithms.moo.moead import MOEAD

        directions = _directions(problem.n_obj, size)
        return MOEAD(directions, n_neighbors=min(20, len(directions)))

    def refusal(self, problem: mf.Problem) -> str | None:
        return "it takes no constraints but bounds" if problem.n_values > problem.n_obj else None


@dataclass(frozen=True)
class Algorithm(mf.PopulationSolver):
    """Any pymoo algorithm object. It keeps its own settings, and is copied for each run."""

    source: Any
    answers_evaluated = takes_integers = True

    def needs_box(self, problem: mf.Problem) -> bool:
        from pymoo.operators.sampling.rnd import FloatRandomSampling

        sampling = getattr(getattr(self.source, "initialization", self.source), "sampling", None)
        return not self._sees_source(problem) or isinstance(sampling, FloatRandomSampling)

    def refusal(self, problem: mf.Problem) -> str | None:
        if self._by_name() and not self._sees_source(problem):
            return "its operators work on named variables, and here they are numbered"
        return None

    def evolve(self, problem: mf.Problem, task: mf.Task) -> mf.Population:
        from pymoo.core.population import Population

        algorithm = deepcopy(self.source)
        budget = task.evaluations
        if problem.has_integers:
            _keep_whole(algorithm, problem)
        sampling = getattr(getattr(algorithm, "initialization", None), "sampling", None)
        if isinstance(sampling, Population):  # the checker must evaluate any that survive
            budget -= sum("F" in member.evaluated for member in sampling)
        if self._sees_source(problem):
            assert isinstance(problem, mf.FromPymoo)
            posed = mf.own_pymoo(problem)
        else:
            posed = mf.to_pymoo(problem, task.box)
        _run(algorithm, posed, problem, budget, task.seed)
        return _population(algorithm.opt, problem)

    def _by_name(self) -> bool:
        from pymoo.core.mixed import MixedVariableMating

        return isinstance(getattr(self.source, "mating", None), MixedVariableMating)

    def _sees_source(self, problem: mf.Problem) -> bool:
        """Whether it runs on the user's own pymoo object, if its operators suit the variables."""
        if not isinstance(problem, mf.FromPymoo):
            return False
        return self._by_name() == (getattr(problem.source, "vars", None) is not None)


class _Spent(Exception):
    """The next generation does not fit. pymoo would round the budget up to hold it."""


def _run(algorithm: Any, posed: Any, problem: mf.Problem, evaluations: int, seed: int) -> None:
    """As pymoo's `minimize` does, but to an exact budget."""
    from pymoo.algorithms.base.genetic import GeneticAlgorithm
    from pymoo.core.algorithm import LoopwiseAlgorithm
    from pymoo.core.individual import Individual
    from pymoo.termination.max_eval import MaximumFunctionCallTermination

    evaluator = algorithm.evaluator
    evaluate = evaluator.eval
    last = evaluator.n_eval + evaluations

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
            name = type(algorithm).__name__
            raise mf.InputError(f"{name} cannot take this problem: {error}") from None
        while algorithm.has_next():
            algorithm.next()


def _keep_whole(algorithm: Any, problem: mf.Problem) -> None:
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


def _population(members: Any, problem: mf.Problem) -> mf.Population:
    X, *parts = members.get("X", "F", "G", "H")
    if isinstance(problem, mf.FromPymoo):
        X = problem.encode(X)
    X = np.asarray(X, dtype=float)
    values = np.hstack([part.reshape(len(X), -1) for part in parts if part.size])
    return mf.Population(np.where(problem.integers, X.round(), X), values)


def _less_violated(members: Any, pairs: Any, random_state: np.random.Generator, **_: Any) -> Any:
    """The winner of each pair. pymoo's own tournament breaks some ties without the seed."""
    shuffled = random_state.permuted(pairs, axis=1)
    winners = members.get("CV")[shuffled, 0].argmin(axis=1, keepdims=True)
    return np.take_along_axis(shuffled, winners, axis=1)


def _directions(n_obj: int, size: int) -> mf.Array:
    return np.vstack([np.eye(n_obj), mf.lattice(n_obj, size - n_obj)])
