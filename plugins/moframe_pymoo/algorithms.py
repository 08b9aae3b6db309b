"""Running a pymoo algorithm to an exact budget, with integers kept whole."""

import warnings
from abc import abstractmethod
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

import moframe as mf


class _Evolution(mf.PopulationSolver):
    @abstractmethod
    def algorithm(self, problem: mf.Problem, size: int) -> Any: ...

    def refusal(self, problem: mf.Problem) -> str | None:
        return "random search cannot meet an equality exactly" if problem.n_eq_constr else None

    def evolve(self, problem: mf.Problem, task: mf.Task) -> mf.Population:
        from pymoo.core.population import Population
        from pymoo.termination.max_eval import MaximumFunctionCallTermination

        algorithm, posed = self.algorithm(problem, task.size), mf.to_pymoo(problem, task.box)
        if problem.has_integers:
            _keep_whole(algorithm, problem)
        if task.parents is not None:
            outputs = mf.pymoo_outputs(problem, task.parents.values)
            parents = Population.new(X=task.parents.X, **outputs)
            for parent in parents:
                parent.evaluated.update("FGH")
            algorithm.initialization.sampling = parents
        budget = MaximumFunctionCallTermination(task.evaluations)
        if getattr(algorithm, "pop_size", None) and algorithm.pop_size > task.evaluations:
            raise mf.InputError(f"A population of {algorithm.pop_size} needs more evaluations.")
        try:
            algorithm.setup(posed, termination=budget, seed=task.seed, verbose=False)
        except AssertionError as error:
            raise mf.InputError(
                f"{type(algorithm).__name__} cannot take this problem: {error}"
            ) from None

        # A trial point may overflow, and NSGA-III switches off all warnings for good.
        with np.errstate(all="ignore"), warnings.catch_warnings():
            while algorithm.has_next() and (infills := algorithm.ask()) is not None:
                left = task.evaluations - algorithm.evaluator.n_eval
                if isinstance(infills, Population) and len(infills) > left and algorithm.n_iter > 1:
                    break  # pymoo would round the budget up to a whole generation
                algorithm.evaluator.eval(posed, infills, algorithm=algorithm)
                algorithm.tell(infills=infills)
        X, *values = algorithm.pop.get("X", "F", "G")
        values = [part.reshape(len(X), -1) for part in values if part.size]
        X = np.asarray(X, dtype=float)
        return mf.Population(np.where(problem.integers, X.round(), X), np.hstack(values))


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

        return NSGA3(_directions(problem.n_obj, size))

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
class Algorithm(_Evolution):
    """Any pymoo algorithm object. It keeps its own settings, and is copied for each run."""

    source: Any

    def algorithm(self, problem: mf.Problem, size: int) -> Any:
        return deepcopy(self.source)

    def refusal(self, problem: mf.Problem) -> str | None:
        from pymoo.core.mixed import MixedVariableMating

        if isinstance(getattr(self.source, "mating", None), MixedVariableMating):
            return "its operators work on named variables, and here they are numbered"
        return super().refusal(problem)


def _directions(n_obj: int, size: int) -> mf.Array:
    return np.vstack([np.eye(n_obj), mf.lattice(n_obj, size - n_obj)])


def _keep_whole(algorithm: Any, problem: mf.Problem) -> None:
    """Round after each mutation, so that duplicates are seen, and mutate far enough to matter."""
    from pymoo.core.repair import Repair
    from pymoo.operators.mutation.pm import PM

    class Rounding(Repair):  # type: ignore[misc]
        def _do(self, _: object, X: mf.Array, **__: object) -> mf.Array:
            return np.where(problem.integers, np.round(X), X)

    algorithm.initialization.repair = Rounding()
    if mating := getattr(algorithm, "mating", None):
        mating.repair = Rounding()
        if isinstance(getattr(mating, "mutation", None), PM):
            mating.mutation = PM(eta=2)
