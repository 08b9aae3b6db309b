"""Scores and anytime curves, against a computation from the function's own log of its calls."""

from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import moframe as mf
from moframe.studies import statistics
from moframe.studies.reference import Reference

POINTS, BUDGET = 4, 60


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def generated(seed):
    """Small integer costs, so that infeasible designs share their values with feasible ones."""
    rng = np.random.default_rng(seed)
    C, G = rng.integers(1, 4, (2, 3)) * [[1], [-1]], rng.integers(-3, 4, (2, 4))
    limits, mixed = G @ [3, 3, 3, 3] + 1, seed % 2

    def values(X):  # the last variable bears only on the constraints
        return np.column_stack([X[:, :3] @ C.T + [0, 1] * X[:, :1] ** 2 / 4, X @ G.T - limits])

    class Logged(mf.Problem):
        def evaluate(self, X):
            with Path(f"calls-{seed}").open("a") as log:
                np.savetxt(log, X)
            return values(X)

    whole = [True, True, not mixed, True]
    problem = Logged(
        n_var=4, n_ieq_constr=2, lower=0, upper=6, integers=whole, maximize=[False, bool(mixed)]
    )
    everything = values(np.indices([7] * 4).reshape(4, -1).T)
    return problem, values, non_dominated(everything[(everything[:, 2:] <= 0).all(axis=1), :2])


def non_dominated(F):
    F = np.unique(F, axis=0)
    return F[F[:, 1] < np.append(np.inf, np.minimum.accumulate(F[:, 1]))[:-1]]


def area(F, corner):
    F = non_dominated(F[(corner > F).all(axis=1)])
    return np.diff(F[:, 0], append=corner[0]) @ (corner[1] - F[:, 1])


def test_scores_and_curves_follow_from_the_feasible_designs_that_were_evaluated():
    made = {f"{seed}": generated(seed) for seed in range(6)}
    cases = {name: mf.Case(p, reference=true * p.signs) for name, (p, _, true) in made.items()}
    methods = {"default": "auto", "nsga2": "nsga2"}
    results = mf.Study(cases, methods, seeds=1, points=POINTS, max_evaluations=BUDGET).run("out")
    for name, (problem, values, true) in made.items():
        runs = results.runs[results.runs.problem == name]
        calls = np.split(np.loadtxt(f"calls-{name}"), runs.evaluations.cumsum().to_numpy(int))
        corner = true.max(axis=0) + 0.1 * np.ptp(true, axis=0)
        assert len(calls.pop()) == 0
        for run, X in zip(runs.itertuples(), calls, strict=True):
            F, feasible = values(X)[:, :2], (values(X)[:, 2:] <= 0).all(axis=1)
            curve = results.anytime.query("problem == @name and method == @run.method")
            expected = [area(F[:n][feasible[:n]], corner) for n in curve.evaluations]
            assert curve.hypervolume.to_numpy() * area(true, corner) == pytest.approx(expected)

            best = non_dominated(F[feasible & (corner > F).all(axis=1)])
            if len(best) > POINTS:  # both ends, and the pair that adds the most between them
                own = best.max(axis=0) + 0.1 * np.ptp(best, axis=0)
                choices = (best[[0, *pair, -1]] for pair in combinations(range(len(best)), 2))
                best = max(choices, key=lambda rows: area(rows, own))
            assert run.volume == pytest.approx(area(best, corner))
            assert run.hypervolume == pytest.approx(area(best, corner) / area(true, corner))
            scored = results.scored(name, run.method, 0).to_numpy() * problem.signs
            behind = np.maximum(scored[:, None] - true, 0) / np.ptp(true, axis=0)
            assert run.igd_plus == pytest.approx(np.linalg.norm(behind, axis=2).min(axis=0).mean())
            returned = results.front(name, run.method, 0).F * problem.signs
            share = area(returned, corner) / area(true, corner)
            assert run.returned_hypervolume == pytest.approx(share)
    pd.testing.assert_frame_equal(mf.load_study("out").runs, results.runs)
    Path("out/selections.json").write_text("damaged")
    pd.testing.assert_frame_equal(mf.load_study("out").runs, results.runs)


def test_what_a_method_returns_does_not_change_its_score():
    class Simplex(mf.PopulationSolver):
        """Its designs meet the equality to rounding, but for every third one."""

        answers_evaluated = True

        def __init__(self, returned):
            self.returned = returned

        def evolve(self, problem, task):
            X = np.random.default_rng(task.seed).dirichlet([1, 1, 1], 40)
            X[2::3] *= 1 - 1e-6
            return mf.Population(X[self.returned], problem.evaluate(X)[self.returned])

    functions = [lambda x: x[0], lambda x: x[1] + x[2]]
    problem = mf.FunctionProblem(functions, 3, lower=0, upper=1, equalities=[lambda x: sum(x) - 1])
    methods = {"one": Simplex([0]), "two": Simplex([1, 3])}
    results = mf.Study({"p": problem}, methods, seeds=1, points=5, max_evaluations=80).run("out")
    one, two = results.runs.itertuples()
    assert one.hypervolume == two.hypervolume > one.returned_hypervolume != two.returned_hypervolume
    evaluations = results.trace("p", "one", 0).evaluation - 1  # that of the constraint's length
    assert set(evaluations[evaluations.between(1, 40)]) == {i + 1 for i in range(40) if i % 3 != 2}


@pytest.mark.parametrize("solver", ["nsga2", "nsga3", "sms-emoa", "moead"])
def test_a_rival_spends_a_budget_that_is_no_whole_number_of_generations(solver):
    problem = mf.FunctionProblem(
        [lambda x: x @ x, lambda x: (x - 1) @ (x - 1)], 3, lower=-2, upper=2, noisy=False
    )
    assert mf.solve(problem, solver, points=40, max_evaluations=100).evaluations == 100


def test_far_strays_take_no_place_from_designs_that_add_volume():
    line = np.column_stack([np.linspace(0, 1, 21), np.linspace(1, 0, 21)])
    strays, reference = np.array([[-0.02, 1e4], [-0.01, 5.0]]), Reference.given(line, "")
    chosen = reference.selection(np.vstack([strays, line]), 5, mf.thin)
    assert sorted(chosen[:, 0]) == pytest.approx([0, 0.25, 0.5, 0.75, 1])
    assert reference.selection(np.vstack([strays, line[3]]), 2, mf.thin)[:, 1].tolist() == [0.85, 5]


def test_a_deterministic_methods_runs_are_one_sample():
    methods = {"sqp": "slsqp", "simplex": "nelder-mead", "nsga2": "nsga2"}
    bowls = [lambda x: x @ x, lambda x: (x - 1) @ (x - 1)]
    problem = mf.FunctionProblem(bowls, 2, lower=-2, upper=3, convex=True)
    case = {"p": mf.Case(problem, reference="pooled")}
    results = mf.Study(case, methods, seeds=5, points=4, max_evaluations=60).run("out")
    assert results.runs.deterministic.tolist() == [True] * 10 + [False] * 5
    tests = results.tests[results.tests.indicator == "hypervolume"]
    assert set(tests.test) == {"one-sample sign"}
    assert tests.p.iloc[0] == 1
    assert tests.p.min() >= 2 / 2**5
    assert [cell.text.endswith("†") for cell in results.summary[0].rows[1][1:]] == [1, 1, 0]
    assert "7 seeds to differ from a deterministic method" in results.summary[0].note


def test_a_constant_at_its_rivals_median_is_seldom_called_different():
    """Copies of the constant, as a sample for Mann-Whitney, would be so in 11% of these."""
    rng, scores = np.random.default_rng(0), []
    for problem in range(300):
        scores += [(problem, "constant", True, 0.0)] * 10
        scores += [(problem, "random", False, value) for value in rng.normal(size=10)]
    runs = pd.DataFrame(scores, columns=["problem", "method", "deterministic", "hypervolume"])
    tests = statistics.rank_tests(runs.assign(igd_plus=0, epsilon=0))
    assert (tests.query("indicator == 'hypervolume'").better != "").mean() < statistics.LEVEL


def test_cocos_placeholder_is_not_taken_for_a_best_value():
    spheres = mf.get_problem("coco", function=1, dimension=2, instance=11).reference_front()
    assert spheres.hypervolume / np.prod(np.ptp(spheres.F, axis=0)) == pytest.approx(5 / 6)
    case = mf.Case("coco", {"function": 2, "dimension": 2, "instance": 11})
    ends, nadir, known = mf.get_problem("coco", **case.options).reference_front()
    assert known is None
    results = mf.Study({"p": case}, {"n": "nsga2"}, seeds=1, max_evaluations=150).run("out")
    pooled = np.vstack([ends, results.trace("p", "n", 0).iloc[:, 1:]])
    share = area(results.scored("p", "n", 0).to_numpy(), nadir) / area(pooled, nadir)
    assert results.runs.hypervolume[0] == pytest.approx(share, 1e-3)
    assert "no best hypervolume is known" in results.runs.reference[0]
