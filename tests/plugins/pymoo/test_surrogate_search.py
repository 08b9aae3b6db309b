"""Our search under pymoo's `minimize`."""

import pickle

import numpy as np
import pytest
from pymoo.core.problem import ElementwiseProblem
from pymoo.core.variable import Choice, Integer
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import moframe as mf
from moframe_pymoo import SurrogateSearch


def share(problem, F):
    true = problem.pareto_front()
    reference = true.max(axis=0) + 0.1 * np.ptp(true, axis=0)
    return mf.hypervolume(F, reference) / mf.hypervolume(true, reference)


@pytest.mark.parametrize("n_offsprings", [1, 4])
def test_one_changed_line_finds_the_front(n_offsprings, capsys):
    problem, search = get_problem("bnh"), SurrogateSearch(20, n_offsprings)
    result = minimize(problem, search, ("n_eval", 60), seed=0, verbose=True)
    F, G = problem.evaluate(result.X)
    assert (result.algorithm.evaluator.n_eval, len(F)) == (60, 20)
    assert pytest.approx(F) == result.F
    assert G.max() <= 0
    assert share(problem, F) > 0.96
    assert "n_eval" in capsys.readouterr().out


def test_a_seed_repeats_it_and_a_checkpoint_goes_on():
    problem = get_problem("zdt1", n_var=3)
    first, second = (
        minimize(problem, SurrogateSearch(), ("n_eval", 15), seed=1, save_history=history)
        for history in (False, True)
    )
    assert first.F.tolist() == second.F.tolist()
    resumed = pickle.loads(pickle.dumps(first.algorithm))
    for _ in range(35):
        resumed.next()
    assert share(problem, resumed.opt.get("F")) > max(share(problem, first.F), 0.9)


def test_mixed_variables_and_failures_until_the_space_is_used_up():
    class Bolts(ElementwiseProblem):
        def __init__(self):
            variables = {"n": Integer(bounds=(1, 5)), "metal": Choice(options=["steel", "brass"])}
            super().__init__(vars=variables, n_obj=2)

        def _evaluate(self, x, out, *_, **__):
            price = x["n"] * (2 if x["metal"] == "brass" else 1)
            out["F"] = [np.nan if x == {"n": 3, "metal": "steel"} else price, -x["n"]]

    result = minimize(Bolts(), SurrogateSearch(), ("n_eval", 100), seed=0)
    assert result.algorithm.evaluator.n_eval == 10
    assert sorted(result.F.tolist()) == [[1, -1], [2, -2], [4, -4], [5, -5]]


@pytest.mark.parametrize("edge", [0.3, -1])
def test_an_undefined_design_is_never_the_optimum(edge):
    class Ledge(ElementwiseProblem):
        def _evaluate(self, x, out, *_, **__):
            out["F"] = [np.nan] * 2 if x[0] > edge else [x[0], 1 - x[0]]

    problem = Ledge(n_var=1, n_obj=2, xl=0, xu=1)
    F = minimize(problem, SurrogateSearch(), ("n_eval", 15), seed=0, verbose=True).F
    assert F is None if edge < 0 else F[:, 0].max() <= edge


def test_an_option_of_a_genetic_algorithm_is_refused():
    with pytest.raises(mf.InputError, match="sampling"):
        SurrogateSearch(sampling=np.zeros((3, 2)))
