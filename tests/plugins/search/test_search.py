"""The default search, against fronts that are known in closed form, by enumeration or by a MILP."""

from itertools import product

import numpy as np
import pytest
from moocore import filter_dominated
from pymoo.problems import get_problem
from scipy.optimize import Bounds, LinearConstraint, milp

import moframe as mf
from known_fronts import Bowls


def watched(objectives, *arguments, **options):
    seen, (first, *rest) = [], objectives
    functions = [lambda x: seen.append(tuple(x)) or first(x), *rest]
    return mf.FunctionProblem(functions, *arguments, **options), seen


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("batch", [1, 8])
def test_a_hundred_evaluations_find_a_smooth_front(seed, batch):
    case = Bowls(seed)
    front = mf.solve(case.problem(), points=20, max_evaluations=100, seed=seed, batch=batch)
    off, missed = case.errors(front)
    assert (front.evaluations, off < 0.02, missed < 0.08) == (100, True, True)


def test_batches_are_whole():
    sizes = []

    class Sized(mf.Problem):
        def evaluate(self, X):
            sizes.append(len(X))
            return Bowls(0).plain(X)

    mf.solve(Sized(n_var=Bowls(0).n, lower=-3, upper=3), max_evaluations=120, batch=8)
    assert sum(sizes) == 120
    assert not np.remainder(sizes[1:-1], 8).any()


@pytest.mark.parametrize("seed", range(8))
def test_a_small_discrete_space_gives_its_complete_front(seed):
    rng, k = np.random.default_rng(seed), 2 + seed % 3
    table, sizes = rng.integers(0, 30, (k, 4, 5, 3)), rng.integers(1, 4, 3) / 10
    limit = {
        "equalities" if seed % 2 else "inequalities": [lambda x: sizes @ x - sizes @ [2, 2, 1]]
    }
    objectives = [lambda x, t=t: t[tuple(x.astype(int))] for t in table]
    problem, seen = watched(objectives, 3, lower=0, upper=[3, 4, 2], integers=True, **limit)
    front = mf.solve(
        problem, max_evaluations=61
    )  # a random table looks like noise, but for a repeat

    X = np.array(list(product(range(4), range(5), range(3))))
    excess = (X - [2, 2, 1]) @ (10 * sizes).round()
    expected = filter_dominated(table.reshape(k, -1).T[excess == 0 if seed % 2 else excess <= 0])
    assert front.F.tolist() == sorted(expected.tolist())
    assert (front.complete, front.partial, len(seen), len(set(seen))) == (True, False, 61, 60)
    assert not mf.solve(problem, max_evaluations=59).complete


def test_a_thinned_front_is_not_complete():
    problem = mf.FunctionProblem([sum, lambda x: -x[0]], 1, lower=0, upper=9, integers=True)
    assert [mf.solve(problem, points=n).complete for n in (9, 10)] == [False, True]


def test_the_start_comes_first_and_no_design_twice():
    start = np.array([20, 70, 35, 60, 45, 80])
    objectives = [
        lambda x: x.sum() if np.abs(x - start).max() < 10 else np.nan,
        lambda x: ((x - 100) ** 2).sum(),
    ]
    problem, seen = watched(objectives, 6, lower=0, upper=100, start=start, integers=True)
    front = mf.solve(problem, max_evaluations=300)
    assert seen[0] == tuple(start)
    assert len(set(seen)) + 1 >= len(seen) == 300  # one repeat rules out noise
    assert front.F[0, 0] < start.sum() - 20
    assert len(front) > 15


def test_whole_numbers_in_a_wide_box():
    objectives = [lambda x: x @ x, lambda x: (x - 3) @ (x - 3)]
    problem = mf.FunctionProblem(objectives, 3, lower=-1e6, upper=1.7e6, integers=True)
    truth = filter_dominated(problem.evaluate(np.array(list(product(range(4), repeat=3)))))
    assert mf.solve(problem, max_evaluations=3000).F.tolist() == sorted(truth.tolist())


@pytest.mark.parametrize("seed", range(2))
def test_an_equality_on_a_multimodal_problem(seed):
    def second(x):
        y = x[1:] - 0.7
        return 1 + (y * y + 1 - np.cos(4 * np.pi * y)).sum() - np.sqrt(x[0])

    problem = mf.FunctionProblem(
        [lambda x: x[0], second], 6, lower=[0] + [-3] * 5, upper=[1] + [3] * 5,
        equalities=[lambda x: x[1] - x[2]],
    )  # fmt: skip
    F = mf.solve(problem, points=20, seed=seed).F
    assert F[:, 1] == pytest.approx(1 - np.sqrt(F[:, 0]), abs=0.02)
    assert len(F) == 20
    assert np.linalg.norm(np.diff(F, axis=0), axis=1).min() > 0.01  # no point is wasted


def test_an_equality_with_a_whole_number():
    """For k units, y = 12/k. The front is one point for each k."""
    problem = mf.FunctionProblem(
        [lambda x: x[0] + x[2] ** 2, lambda x: x[1] + x[2] ** 2], 3, lower=[1, 0, -1],
        upper=[6, 20, 2], integers=[True, False, False], equalities=[lambda x: x[0] * x[1] - 12],
    )  # fmt: skip
    front = mf.solve(problem, max_evaluations=1500)
    assert front.X[:, 0] * front.X[:, 1] == pytest.approx(12, rel=1e-8)
    assert front.epsilon_indicator([[k, 12 / k] for k in range(1, 7)]) < 0.005


def test_stored_and_known_designs_on_an_equality_reach_the_front(tmp_path):
    def circle():
        variables = {"x": mf.Real(0, 2), "y": mf.Real(0, 2)}
        return mf.Simulation(
            lambda x, y: {"a": x, "b": y, "r": x * x + y * y},
            variables=variables, minimize=["a", "b"], limits={"r": (1, 1)},
        )  # fmt: skip

    first = mf.solve(circle(), max_evaluations=100, journal=tmp_path / "run.jsonl")
    again = mf.solve(circle(), max_evaluations=10, seed=1, journal=tmp_path / "run.jsonl")
    assert again.epsilon_indicator(first) < 1e-6
    angles = np.linspace(0.1, 1.4, 10)
    known = [
        {"x": x, "y": y, "a": x, "b": y, "r": 1 + 1e-13}
        for x, y in np.c_[np.cos(angles), np.sin(angles)]
    ]
    known.append({"x": 0.1, "y": 0.99497, "a": 0.0, "b": 0.0, "r": 1 - 1e-7})
    F = mf.solve(circle(), max_evaluations=3, known=known).F
    assert len(F) >= 10
    assert np.linalg.norm(F, axis=1) == pytest.approx(1)


def test_no_design_twice_without_a_bound_and_one_design_when_all_are_fixed():
    problem, seen = watched([sum, lambda x: (x - 3) @ (x - 3)], 2, lower=0)
    mf.solve(problem, max_evaluations=150)
    assert len(set(seen)) + 1 >= len(seen) == 150  # one repeat rules out noise
    fixed = mf.FunctionProblem([sum, sum], 2, lower=1, upper=1)
    search = mf.Search(fixed)
    assert [len(search.ask(3)) for _ in range(2)] == [1, 0]
    assert mf.solve(fixed).complete


def test_choices_and_a_logarithmic_variable():
    offsets = {"oak": (3, 3), "steel": (0, 1), "tin": (2, 4), "alu": (1, 0), "lead": (4, 2)}

    def run(material, rate):
        t, (a, b) = (np.log10(rate) + 6) / 2, offsets[material]
        return {"a": a + t**2, "b": b + (t - 1) ** 2}

    variables = {"material": mf.Choice(list(offsets)), "rate": mf.Real(1e-8, 1, log=True)}
    front = mf.solve(
        mf.Simulation(run, variables=variables, minimize=["a", "b"]), max_evaluations=150
    )
    truth = [list(run(m, r).values()) for m in offsets for r in np.geomspace(1e-6, 1e-4, 50)]
    assert front.epsilon_indicator(filter_dominated(np.array(truth))) < 0.04
    assert set(front.to_frame().material) == {"steel", "alu"}


def test_a_knapsack_against_its_exact_front():
    rng, n = np.random.default_rng(3), 30
    C, sizes, truth, floor = rng.integers(10, 100, (2, n)), rng.integers(10, 100, n), [], 0
    room = LinearConstraint(sizes, ub=sizes.sum() // 2)
    while (
        x := milp(
            -(C[0] * 1e4 + C[1]), integrality=np.ones(n), bounds=Bounds(0, 1),
            constraints=[room, LinearConstraint(C[1], lb=floor)], options={"mip_rel_gap": 0},
        ).x
    ) is not None:  # fmt: skip
        truth.append(C @ x.round())
        floor = truth[-1][1] + 1
    problem = mf.FunctionProblem(
        [lambda x, c=c: c @ x for c in C], n, lower=0, upper=1, integers=True, maximize=True,
        inequalities=[lambda x: sizes @ x - sizes.sum() // 2],
    )  # fmt: skip
    ref = np.min(truth, axis=0) - 0.1 * np.ptp(truth, axis=0)
    whole = mf.hypervolume(-np.array(truth), -ref)
    assert mf.solve(problem, max_evaluations=6000).hypervolume(ref) > 0.95 * whole


@pytest.mark.filterwarnings("ignore::moframe.MoframeWarning")
@pytest.mark.parametrize("fault", ["rounded", "noisy", "failing"])
@pytest.mark.unrepeatable
def test_a_given_bound_on_an_imperfect_simulation(fault):
    """The welded beam's least cost at this deflection is 3.952, by differential evolution."""
    beam, rng = get_problem("welded_beam"), np.random.default_rng(0)

    class Imperfect(mf.Problem):
        def evaluate(self, X):
            values = np.hstack(beam.evaluate(X))
            if fault == "rounded":
                return np.vectorize(lambda value: float(f"{value:.4g}"))(values)
            if fault == "noisy":
                return values * (1 + 1e-4 * rng.normal(size=values.shape))
            return np.where(rng.random((len(X), 1)) < 0.1, np.nan, values)

    problem = Imperfect(n_var=4, n_ieq_constr=4, lower=beam.xl, upper=beam.xu)
    costs = [
        mf.solve(
            problem, scalarization=mf.EpsilonConstraint([0.005]), max_evaluations=300, seed=s
        ).F[0, 0]
        for s in range(3)
    ]
    assert np.median(costs) == pytest.approx(3.952, rel=0.03)


@pytest.mark.parametrize("n_obj", [6, 15])
def test_many_objectives_against_nsga3(n_obj):
    problem = get_problem("dtlz2", n_obj=n_obj, n_var=n_obj + 3)
    truth = np.abs(np.random.default_rng(0).normal(size=(2000, n_obj)))
    truth /= np.linalg.norm(truth, axis=1, keepdims=True)
    ours, theirs = (
        mf.solve(problem, solver, max_evaluations=2500).igd_plus(truth)
        for solver in ("auto", "nsga3")
    )
    assert ours < theirs * (1 if n_obj == 6 else 1.2)  # with 15 the two are about level


def test_the_sampled_choice_beats_even_spacing_in_exact_hypervolume():
    F = np.abs(np.random.default_rng(0).normal(size=(600, 5))) ** 2
    F /= np.linalg.norm(F, axis=1, keepdims=True)
    spaced = [0]
    while len(spaced) < 20:
        spaced.append(np.linalg.norm(F[:, None] - F[spaced], axis=2).min(axis=1).argmax())
    assert mf.hypervolume(F[mf.thin(F, 20)], [1.1] * 5) > mf.hypervolume(F[spaced], [1.1] * 5)
