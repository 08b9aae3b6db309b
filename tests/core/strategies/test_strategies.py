"""Strategies of the user's own, the checks that their points pass, and the limits of a request."""

import itertools
import re
import subprocess
import sys
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pytest
from moocore import filter_dominated
from scipy.optimize import Bounds, LinearConstraint, milp

import moframe as mf
from known_fronts import Bowls
from moframe.testing import examine_strategy
from references import ROOT, STACKLOSS

GUIDE = next(
    block
    for block in re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text("utf-8"), re.S
    )
    if "class Dichotomic" in block
)
SOURCE = "import numpy as np\nimport moframe as mf\n" + GUIDE[: GUIDE.index("\nrobust =")]
exec(SOURCE, guide := {})
Dichotomic = guide["Dichotomic"]


@dataclass(frozen=True)
class Scripted(mf.Strategy):
    script: object
    needs_solver = False

    def search(self, run):
        return self.script(run)


def test_the_guides_dichotomic_search_finds_every_corner():
    import moframe_paths

    problem = mf.get_problem("lmp-l1", data=STACKLOSS, target="stack_loss")
    front = mf.solve(problem, strategy=Dichotomic(), points=200)
    corners = filter_dominated(problem.evaluate(moframe_paths.knots(problem).X).round(9))
    assert pytest.approx(corners[np.argsort(corners[:, 0])], abs=1e-7) == front.F
    assert front.error_bound < 1e-9
    assert set(front.members.status) == {"optimal"}


def test_a_strategy_from_a_file_is_checked_solved_and_studied(moframe):
    Path("mine.py").write_text(SOURCE, "utf-8")
    assert moframe("plugins", "--check", "mine.py:Dichotomic").code == 0
    assert "strategy largest-box" in " ".join(moframe("plugins").out.split())
    Path("study.toml").write_text(
        "seeds = 1\npoints = 5\n[problems]\ntnk = 'pymoo:tnk'\n"
        "ridge.problem = 'ridge'\n"
        f"ridge.options = {{ data = '{STACKLOSS}', target = 'stack_loss' }}\n"
        "[methods]\nmine = { strategy = 'mine.py:Dichotomic' }\neven = { strategy = 'uniform' }"
    )
    assert moframe("study", "study.toml").code == 0
    results = mf.load_study("results")
    assert results.runs.set_index(["problem", "method"]).status["tnk", "mine"] == "refused"
    ridge = mf.get_problem("ridge", data=STACKLOSS, target="stack_loss")
    for method, strategy in {"mine": Dichotomic(), "even": "uniform"}.items():
        expected = mf.solve(ridge, strategy=strategy, points=5).F
        assert pytest.approx(expected) == results.front("ridge", method, seed=0).F
    assert "cannot take" in moframe("solve", "pymoo:tnk", "--strategy", "mine.py:Dichotomic").err


def test_a_strategy_that_only_evaluates_gets_the_best_of_all_it_saw():
    seen = []

    def sample(run):
        rng = np.random.default_rng(run.plan.seed)
        while True:
            seen.extend(run.evaluate(rng.uniform(-6, 6, (7, run.problem.n_var))).values)

    front = mf.solve(Bowls(0).problem(), strategy=Scripted(sample), max_evaluations=70)
    assert set(map(tuple, front.F)) == set(map(tuple, filter_dominated(np.array(seen))))
    assert (front.solver, front.evaluations) == ("Scripted", 70)


def test_asking_for_the_same_designs_for_ever_ends():
    def circle(run):
        for x in itertools.cycle([0, 1.2, 0.9]):
            run.evaluate([[x]])

    problem = mf.FunctionProblem([sum, lambda x: -x[0]], 1, lower=0, upper=1, integers=True)
    front = mf.solve(problem, strategy=Scripted(circle))
    assert (front.X.tolist(), front.evaluations) == ([[0], [1]], 2)


def test_a_point_that_the_checker_did_not_make_is_checked():
    problem = mf.FunctionProblem(
        [lambda x: x[0], lambda x: -x[0]], 1, lower=0, upper=9, integers=True,
        inequalities=[lambda x: x[0] - 5],
    )  # fmt: skip

    def forge(run):
        true = run.check(mf.Subproblem.weighted(run.problem, [1, 1]), mf.Solution(np.array([1.0])))
        with pytest.raises(ValueError, match="read-only"):
            true.x[0] = 4
        for x in (2, 2.5, 7, 11):
            yield replace(true, x=np.array([x]), f=np.array([-9, -9]), status=mf.Status.OPTIMAL)

    with pytest.warns(mf.MoframeWarning, match="3 failed"):
        front = mf.solve(problem, strategy=Scripted(forge))
    assert (front.F.tolist(), front.members.status.tolist()) == ([[2, -2]], ["converged"])
    assert [message.split("'s ")[1] for message in front.points.message[1:]] == [
        "x1 is not whole, by 0.5", "x breaks inequality 1 by 2", "x breaks a bound of x1 by 2",
    ]  # fmt: skip


class Milp(mf.Solver):
    takes_integers = exact = True

    def solve(self, s):
        C, sizes, n = s.problem.C, s.problem.sizes, s.problem.n_var
        rows = np.vstack([np.c_[s.W @ C, -np.ones(len(s.W))], np.r_[sizes, 0], np.c_[C, [0, 0]]])
        found = milp(
            np.r_[np.zeros(n), 1], integrality=np.r_[np.ones(n), 0],
            constraints=LinearConstraint(rows, ub=np.r_[-s.c, sizes.sum() / 2, s.caps]),
            bounds=Bounds(np.r_[np.zeros(n), -np.inf], np.r_[np.ones(n), np.inf]),
            options={"mip_rel_gap": 0},
        )  # fmt: skip
        return mf.Solution(found.x[:n].round())


class Knapsack(mf.Problem):
    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        self.C, self.sizes = -rng.integers(1, 60, (2, 12)), rng.integers(1, 60, 12)
        super().__init__(n_var=12, n_ieq_constr=1, lower=0, upper=1, integers=True, convex=True)

    def evaluate(self, X):
        return np.column_stack([X @ self.C.T, X @ self.sizes - self.sizes.sum() / 2])


@pytest.mark.parametrize("seed", range(6))
def test_an_exact_integer_solver_gives_the_enumerated_front(seed):
    problem = Knapsack(seed)
    values = problem.evaluate(np.array(list(itertools.product([0, 1], repeat=12))))
    expected = filter_dominated(values[values[:, 2] <= 0, :2])
    front = mf.solve(problem, Milp())
    assert front.F.tolist() == sorted(expected.tolist())
    searched = mf.solve(problem, Milp(), strategy="search", max_evaluations=400)
    assert set(searched.X.ravel()) == {0, 1}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "largest-boks"}, "did you mean 'largest-box'"),
        ({"strategy": Dichotomic}, "a name or a Strategy object"),
        ({"strategy": "given"}, "needs a scalarization with weights or bounds; use 'largest-box'"),
        ({"strategy": Dichotomic(), "tol": 0.1}, "takes no tol; use 'error-bound'"),
        ({"strategy": Dichotomic(), "scalarization": mf.Weighting([[1, 1]])}, "no given weights"),
        ({"strategy": Scripted(lambda run: [np.zeros(2)])}, "must yield a Point"),
        ({"points": 10**9}, "points may be at most 1,000,000"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(mf.MoframeError, match=message):
        mf.solve(Bowls(0).problem(convex=True, gradients=True), **options)


def test_absurd_problems_are_refused():
    with pytest.raises(mf.InputError, match="n_var may be at most"):
        mf.FunctionProblem([sum, sum], 10**8)
    with pytest.raises(mf.InputError, match="objectives may be at most 100"):
        mf.FunctionProblem([sum] * 101, 2)
    with pytest.raises(mf.InputError, match="Points times variables"):
        mf.solve(mf.FunctionProblem([sum, sum], 10**4), points=10**6)


def test_fifteen_convex_objectives_take_little_memory():
    code = """
import resource, numpy as np, moframe as mf
centres = np.eye(15)
problem = mf.FunctionProblem(
    [lambda x, c=c: (x - c) @ (x - c) for c in centres], 15, lower=-5, upper=5, convex=True,
    gradients=[lambda x, c=c: 2 * (x - c) for c in centres],
)
X = mf.solve(problem, "slsqp").X
assert len(X) == 50 and abs(X.sum(axis=1) - 1).max() < 1e-3 and X.min() > -1e-3  # the simplex
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""
    if sys.platform != "linux":
        pytest.skip("it reads the peak memory from /proc")
    assert int(subprocess.check_output([sys.executable, "-c", code])) < 500_000


def unseeded(run):
    run.evaluate(np.random.default_rng().uniform(0, 1, (50, run.problem.n_var)))


def meddling(run):
    run.problem.upper[:] += 1
    run.evaluate(np.random.default_rng(0).uniform(0, 1, (50, run.problem.n_var)))


@pytest.mark.parametrize(
    ("script", "check"),
    [
        (unseeded, "seed"),
        (meddling, "input"),
        (lambda run: 1 / 0, "runs"),
        (lambda run: None, "points"),
        (lambda run: run.evaluate([np.zeros(run.problem.n_var)]) and None, "spread"),
    ],
)
def test_a_faulty_strategy_is_caught(script, check):
    assert check in examine_strategy(Scripted(script)).faults
