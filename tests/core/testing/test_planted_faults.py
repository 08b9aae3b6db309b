"""Faults planted one at a time in the bundled and example plugins. The checks must name each."""

from copy import copy
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pytest

import moframe as mf
from moframe import testing
from moframe_regression import L1, L2, Elastic, Logistic, Poisson, Quantile, Squared
from references import ROOT


def bundled(kind, name, **members):
    """With other members. A function gets the original method in the place of `self`."""
    base = type(mf.get_part(kind, name)) if isinstance(name, str) else name

    def method(key, function):
        return lambda self, *args: function(getattr(base, key).__get__(self), *args)

    changed = {k: method(k, v) if callable(v) else v for k, v in members.items()}
    return type(base.__name__, (base,), changed)


def edited(file, name, old, new, /, **options):
    """A function that makes the plugin from a copy of its source, with an edit."""

    def make():
        source = (ROOT / file).read_text("utf-8")
        assert old in source
        exec(source.replace(old, new), names := {"__name__": __name__})
        return names[name](**options)

    return make


lbfgs = partial(edited, "examples/moframe-lbfgs/moframe_lbfgs.py", "LBFGS")


def optuna(old, new):
    def make():
        pytest.importorskip("optuna")
        return edited("plugins/moframe_optuna/solver.py", "Optuna", old, new)()

    return make


def blind(problem, columns):
    """The problem as one sees it who takes some constraints to hold."""
    hidden = np.isin(np.arange(problem.n_values), columns)
    met = np.where(np.arange(problem.n_values) < problem.n_obj + problem.n_ieq_constr, -1.0, 0)
    view = copy(problem)
    view.evaluate = lambda X: np.where(hidden, met, problem.evaluate(X))
    view.jacobian = lambda x: problem.jacobian(x) * ~hidden[:, None]
    return view


def later_inequalities(problem):
    return problem.n_obj + np.arange(1, problem.n_ieq_constr)


def slsqp_on(change):
    return bundled("solver", "slsqp", solve=lambda solve, s: solve(change(s)))


def first_equality(subproblem):
    whole = subproblem.problem
    if whole.n_eq_constr < 2:
        return subproblem
    view = copy(whole)  # the first takes the place of the last
    view.evaluate = lambda X: whole.evaluate(X)[:, [*range(whole.n_values - 1), -2]]
    view.jacobian = lambda x: whole.jacobian(x)[[*range(whole.n_values - 1), -2]]
    return replace(subproblem, problem=view)


def first_cap(subproblem):
    later = np.isfinite(subproblem.caps).cumsum() > 1
    return replace(subproblem, caps=np.where(later, np.inf, subproblem.caps))


def stale(session, problem):
    solve = session(problem)
    return lambda batch: list(solve(batch[:1])) * len(batch)


def overstated(session, problem):
    solve = session(problem)

    def raised(answer):
        if isinstance(answer, mf.Solutions):
            return replace(answer, bounds=np.add(answer.bounds, 1000))
        return replace(answer, bound=answer.bound and answer.bound + 1000)

    return lambda batch: map(raised, solve(batch))


def first_row_only(solve, s):
    return solve(replace(s, W=s.W[:1], c=s.c[:1]))


def upside_down(evolve, problem, task):
    view = copy(problem)
    signs = np.where(np.arange(problem.n_values) < problem.n_obj, -1, 1)
    view.evaluate = lambda X: signs * problem.evaluate(X)
    X, values = evolve(view, task)
    return mf.Population(X, signs * values)


def first_inequality(evolve, problem, task):
    seen = [task.parents] if task.parents else []

    def evaluate(X):
        seen.append((X.copy(), values := problem.evaluate(X)))
        return np.where(
            np.isin(np.arange(problem.n_values), later_inequalities(problem)), -1, values
        )

    view = copy(problem)
    view.evaluate = evaluate
    X = evolve(view, task).X
    known = {
        x.tobytes(): row for designs, rows in seen for x, row in zip(designs, rows, strict=True)
    }
    return mf.Population(X, np.array([known[x.tobytes()] for x in X]))


def rounded(evolve, problem, task):
    X, values = evolve(problem, task)
    return mf.Population(X.round(2), values)


def few(count):
    return lambda search, run: islice(search(run), count)


def halved(method, *arguments):
    return method(*arguments) / 2


SOLVERS = {
    "only the first inequality": (
        slsqp_on(lambda s: replace(s, problem=blind(s.problem, later_inequalities(s.problem)))),
        "constraints",
        "inequality 3",
    ),
    "only the first equality": (slsqp_on(first_equality), "constraints", "equality 2"),
    "only the first cap": (slsqp_on(first_cap), "constraints", "the bound on f3"),
    "no offsets": (slsqp_on(lambda s: replace(s, c=0 * s.c)), "converged", "a maximum"),
    "one row of a maximum": (
        bundled("solver", "slsqp", solve=first_row_only),
        "converged",
        "a maximum",
    ),
    "a stale session": (bundled("solver", "slsqp", session=stale), "converged", "a weighted sum"),
    "local, but called global": (
        bundled("solver", "slsqp", globally_optimal=True),
        "globally_optimal",
        "local minima",
    ),
    "local, but called exact": (bundled("solver", "slsqp", exact=True), "exact", "local minima"),
    "too high a bound": (bundled("solver", "highs", session=overstated), "bound", "its bound is"),
    "no steps down": (lbfgs("Bounds(form.lower,", "Bounds(0,"), "converged", "is feasible"),
    "a loose tolerance": (lbfgs("1e-14", "0.5"), "converged", "is feasible"),
    "no refusal of constraints": (lbfgs("subproblem.constrained or ", ""), "constraints", "breaks"),
    "scaled variables": (lbfgs("form.point(result.x)", "result.x"), "converged", "is feasible"),
    "one iteration": (lbfgs('"maxiter": self.max_iterations', '"maxiter": 1'), "progress", "limit"),
    "maximizing": (bundled("solver", "nsga2", evolve=upside_down), "progress", "random designs"),
    "a population under one inequality": (
        bundled("solver", "nsga2", evolve=first_inequality),
        "constraints",
        "inequality 3",
    ),
    "rounded designs": (bundled("solver", "nsga2", evolve=rounded), "values", "not those at X"),
}
STRATEGIES = {
    "only the ends": (bundled("strategy", "largest-box", search=few(1)), "spread", "2 points"),
    "deaf to weights": (
        bundled("strategy", "largest-box", takes=("parameters",)),
        "takes",
        "'parameters'",
    ),
    "deaf to placement": (
        bundled("strategy", "error-bound", takes=("placement",)),
        "takes",
        "'placement'",
    ),
    "deaf to all": (bundled("strategy", "largest-box", takes=("all",)), "takes", "'all'"),
}
LOSSES = {
    "half the slope": (bundled("loss", Squared, slope=halved), "slope", "derivative"),
    "half the curvature": (bundled("loss", Logistic, curvature=halved), "curvature", "derivative"),
    "another link": (
        bundled("loss", Poisson, link="identity", slope=lambda _, fit, b: np.exp(fit) - b),
        "link",
        "that of 'log'",
    ),
    "called attained": (bundled("loss", Logistic, is_attained=True), "is_attained", "falls"),
    "too many slopes": (
        bundled("loss", Quantile, slope_range=lambda _, b: (-1, 1)),
        "slope_range",
        "too wide",
    ),
    "another degree": (bundled("loss", Squared, degree=1.0), "degree", "1.0"),
}
PENALTIES = {
    "half the conjugate": (bundled("penalty", Elastic, conjugate=halved), "conjugate", "conjugate"),
    "half the mix": (bundled("penalty", L2, mix=(0, 1)), "mix", "(0, 1)"),
    "no steepest slope": (bundled("penalty", L1, steepest=np.inf), "steepest", "too wide"),
}
# These ten were chosen without sight of the checks.
SOLVERS["bounds that are not scaled"] = (
    lbfgs("form.lower, form.upper", "subproblem.problem.lower, subproblem.problem.upper"),
    "converged",
    "active bounds",
)
SOLVERS["equalities as inequalities"] = (
    edited("plugins/moframe_scipy/slsqp.py", "SLSQP", '"type": "eq"', '"type": "ineq"'),
    "status",
    "two planes",
)
SCALARIZATIONS = {
    "ranges as weights": (
        edited("moframe/scalarizations/chebyshev.py", "Chebyshev", "1 / np.ptp(gap", "np.ptp(gap"),
        "aim",
        "aimed between",
    )
}
PROBLEMS = {
    "a gradient without its first term": (
        edited(
            "examples/moframe-lbfgs/denoising.py",
            "problem",
            "prepend=0), append",
            "prepend=x[0]), append",
        ),
        "subgradient",
        "roughness",
    )
}
LOSSES["a forgotten claim"] = (
    edited(
        "plugins/moframe_regression/losses/poisson.py",
        "Poisson",
        'link, is_attained = "log", False',
        'link = "log"',
    ),
    "is_attained",
    "the target 0",
)
PENALTIES["the slope at 0 as the steepest"] = (
    edited(
        "plugins/moframe_regression/penalties/elastic.py",
        "Elastic",
        "1.0 if self.l1_ratio == 1 else",
        "self.l1_ratio or",
    ),
    "steepest",
    "beyond steepest",
)
SOLVERS["one whole number too few"] = (
    optuna("int(low), int(high), log", "int(low), int(high) - 1, log"),
    "reach",
    "only from 1 to 2",
)
SOLVERS["parents with each other's values"] = (
    edited(
        "plugins/moframe_pymoo/algorithms.py",
        "NSGA2",
        "X=task.parents.X",
        "X=np.sort(task.parents.X, axis=0)",
    ),
    "values",
    "task.parents",
)
STRATEGIES["the smallest box first"] = (
    edited("moframe/strategies/largest_box.py", "LargestBox", "Box(-area,", "Box(area,"),
    "spread",
    "a hole",
)
PROBLEMS["a reference front in the other order"] = (
    edited(
        "plugins/moframe_pymoo/problems.py",
        "catalogue",
        "is None else F\n",
        "is None else F[:, ::-1]\n",
        name="wfg4",
        n_var=8,
        n_obj=2,
    ),
    "reference front",
    "order",
)
FAULTS = {
    f"{kind}: {name}": (getattr(testing, f"examine_{kind}"), *fault)
    for kind, faults in zip(
        ["solver", "strategy", "scalarization", "problem", "loss", "penalty"],
        [SOLVERS, STRATEGIES, SCALARIZATIONS, PROBLEMS, LOSSES, PENALTIES],
        strict=True,
    )
    for name, fault in faults.items()
}


@pytest.mark.parametrize(("examine", "planted", "check", "words"), FAULTS.values(), ids=FAULTS)
def test_the_first_trial_that_fails_names_the_fault(examine, planted, check, words, monkeypatch):
    def until_a_fault(report, trials, pace, run=testing.Report.run):
        for where, trial in trials.items():
            if not report.faults:
                run(report, {where: trial}, pace)

    monkeypatch.setattr(testing.Report, "run", until_a_fault)
    faults = examine(planted()).faults
    assert words in faults.get(check, ""), faults


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"loss": bundled("loss", Poisson, link="Log")}, "no link 'Log'"),
        ({"loss": bundled("loss", Poisson, link="identity")}, "that of 'log'"),
        ({"loss": bundled("loss", Quantile, degree=2)}, "Its degree is 2"),
        ({"penalty": bundled("penalty", L2, mix=(1.0, 0.0))}, "Its mix"),
    ],
)
def test_a_false_claim_is_refused_when_the_part_is_used(parts, message):
    with pytest.raises(mf.PluginError, match=message):
        mf.get_problem(
            "regression", A=np.eye(3, 2), b=[1, 2, 3], **{k: v() for k, v in parts.items()}
        )
