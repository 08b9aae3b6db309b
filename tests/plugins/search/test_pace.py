"""The search hurries by its budget and by what the problem declares, and never by a clock."""

import numpy as np
import pytest

import moframe as mf
from known_fronts import Bowls


class Batched(mf.Problem):
    def __init__(self, costly):
        super().__init__(n_var=Bowls(0).n, lower=-3, upper=3, noisy=False)
        self.costly, self.calls, self.case = costly, 0, Bowls(0)

    def evaluate(self, X):
        self.calls += 1
        return self.case.plain(X)


@pytest.mark.parametrize(
    ("costly", "budget", "one_by_one"), [(False, 300, True), (False, 800, False), (True, 800, True)]
)
def test_who_gets_designs_one_by_one(costly, budget, one_by_one):
    problem = Batched(costly)
    front = mf.solve(problem, points=20, max_evaluations=budget)
    assert (problem.calls > 0.7 * budget) == one_by_one
    off, missed = problem.case.errors(front)
    assert (off < 0.01, missed < 0.08) == (True, True)


def test_a_simulation_is_costly():
    assert mf.Simulation(None, {"x": mf.Real(0, 1)}, minimize=["a", "b"]).costly


def test_a_hurried_run_resumes_from_its_journal(tmp_path):
    calls, case = [], Bowls(1)

    def values(x):
        calls.append(x)
        if len(calls) == 900:
            raise KeyboardInterrupt
        return case.plain(x[None])[0]

    def solved(**options):
        problem = mf.FunctionProblem(values, case.n, n_obj=2, lower=-3, upper=3)
        return mf.solve(problem, max_evaluations=2500, **options)

    journal = tmp_path / "run.jsonl"
    with pytest.warns(mf.MoframeWarning):
        assert solved(journal=journal).ending == "interrupt"
    resumed = solved(journal=journal)
    assert len(calls) < 2520
    assert np.array_equal(resumed.X, solved().X)
