"""Hand the whole problem to a population solver, such as NSGA-II, and check what it returns."""

from collections.abc import Iterator
from dataclasses import dataclass

from moframe.errors import Refusal
from moframe.problems.from_pymoo import FromPymoo
from moframe.problems.tolerances import violations
from moframe.runs.choice import refusal
from moframe.runs.plan import Plan
from moframe.runs.record import Finding
from moframe.runs.run import Run
from moframe.solvers.population import Population, PopulationSolver, Task
from moframe.strategies.base import Strategy


@dataclass(frozen=True)
class WholePopulation(Strategy):
    """One run of a population solver, for the whole budget."""

    takes = ("noise",)
    needs_solver = False

    def refusal(self, plan: Plan) -> str | None:
        if plan.solver is not None:
            return "it needs a population solver, such as solver='nsga2'"
        if plan.population_solver is None:
            return "no population solver takes the problem"
        return refusal(
            plan.population_solver,
            plan.example,
            plan.population_problem if plan.automatic else None,
        )

    def suitability(self, plan: Plan) -> float:
        return 100.0 if plan.named else 0.3

    def open_ended(self, plan: Plan) -> bool:
        return True

    def plans_by_budget(self, plan: Plan) -> bool:
        return plan.population_solver is None or plan.population_solver.plans_by_budget

    def search(self, run: Run) -> Iterator[Finding]:
        problem, plan = run.problem, run.plan
        solver, box = plan.population_solver, problem.box()
        assert solver is not None
        tests_noise = plan.bears_noise and run.noise_test.is_open and not plan.solver_alone
        X, values = run.evolve(Task(plan.points, _budget(run, solver, tests_noise), plan.seed, box))
        if solver.takes_integers is None and (X.round() != X)[:, problem.integers].any():
            raise Refusal(
                f"The solver {run.solver_name!r} gives fractions for integer variables; "
                "let it round problem.integers, and set its takes_integers."
            )
        # Members that the solver itself knows to be infeasible are routine, and no failures.
        broken = violations(problem, values)[:, : problem.n_ieq_constr].any(axis=1)
        claimed = ~broken & (values < 1e100).all(axis=1)
        if plan.region:
            claimed &= plan.region.holds(values[:, : problem.n_obj])
        if claimed.any():
            yield Population(X[claimed], values[claimed])
        if tests_noise:
            run.noise_test.settle()
        if run.remaining < plan.points:  # too few for another generation, and so as good as spent
            run.evaluator.budget.limit = run.spent


def _budget(run: Run, solver: PopulationSolver, tests_noise: bool) -> int:
    """The solver's share of the evaluations."""
    problem, plan = run.problem, run.plan
    budget = int(run.remaining) if plan.max_evaluations else plan.usual_budget
    if problem.n_eq_constr:
        budget -= problem.n_var  # to measure an equality's tolerance
    # An algorithm of pymoo's must run on a problem of pymoo's just as it does there.
    is_at_home = isinstance(problem, FromPymoo) and solver.plans_by_budget
    if not solver.answers_evaluated:
        budget -= min(plan.points, budget // 2)  # to check its answers
    elif tests_noise and budget > plan.points and not is_at_home:
        budget -= 1  # for a repeat
    return max(budget, 1)
