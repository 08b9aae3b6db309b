"""Fronts of noisy functions, against the true values that the noise hides."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from pymoo.algorithms.moo.nsga2 import NSGA2

import moframe as mf
from moframe.testing import check_front

NOISE = 0.05


def truth(X):
    return np.stack([(X**2).mean(axis=-1), ((X - 1) ** 2).mean(axis=-1), X[..., 0] - 0.6], axis=-1)


def bowls(seed=0, deviations=NOISE, calls=None, limited=False, **options):
    rng = np.random.default_rng(seed)

    def run(**design):
        x = np.array([*design.values()])
        if calls is not None:
            calls.append(tuple(x))
        return dict(zip("abg", truth(x) + deviations * rng.normal(size=3), strict=True))

    variables = {name: mf.Real(0, 1) for name in "xyz"}
    limits = {"g": (None, 0)} if limited else None
    return mf.Simulation(run, variables, minimize=["a", "b"], limits=limits, **options)


def lab(**options):
    variables = {"t": mf.Real(100, 200)}
    return mf.Simulation(None, variables, minimize=["cost"], maximize=["strength"], **options)


def test_noise_is_found_and_the_estimates_are_honest():
    fronts = [mf.solve(bowls(seed), max_evaluations=80, seed=seed) for seed in range(4)]
    true = [truth(front.X)[:, :2] for front in fronts]
    shares = np.array([mf.hypervolume(F, [1, 1]) for F in true]) / (5 / 6)
    reported = np.array([front.hypervolume([1, 1]) for front in fronts]) / (5 / 6)
    assert np.median(shares) > 0.94
    assert np.median(np.abs(reported - shares)) < 0.03
    errors = np.vstack([front.standard_errors for front in fronts])
    misses = np.abs(np.vstack([front.F for front in fronts]) - np.vstack(true))
    assert (misses < 2 * errors).mean() > 0.8
    assert np.median(errors) < NOISE / 2


@pytest.mark.parametrize(("noisy", "lost"), [(None, 1), (False, 0)])
def test_an_exact_function_loses_one_call_at_most(noisy, lost):
    front = mf.solve(bowls(0, 0, calls := [], noisy=noisy), max_evaluations=60)
    assert len(calls) == 60
    assert len(set(calls)) >= 60 - lost
    assert front.standard_errors is None
    assert front.confidence is None


def test_new_designs_come_before_repeats_while_they_gain():
    mf.solve(bowls(calls=(calls := [])), max_evaluations=100)
    assert 3 <= len(calls) - len(set(calls)) <= 15


def test_limits_hold_and_an_exact_output_stays_exact():
    front = mf.solve(bowls(1, np.array([0, NOISE, NOISE]), limited=True), max_evaluations=80)
    true = truth(front.X)
    assert (front.F[:, 0] == true[:, 0]).all()
    assert not front.standard_errors[:, 0].any()
    assert front.confidence == 0.95
    assert (true[:, 2] > 0).mean() < 0.15
    assert true[:, 2].max() > -0.1


def test_a_region_and_a_given_bound():
    front = mf.solve(bowls(), max_evaluations=70, within={"a": (0.1, 0.4)})
    assert len(front) > 4
    assert truth(front.X)[:, 0] == pytest.approx(0.25, abs=0.22)
    for budget in (70, 300):  # the second would afford solves
        bound = mf.EpsilonConstraint({"b": 0.25})
        (point,) = mf.solve(bowls(), scalarization=bound, max_evaluations=budget)
        assert truth(point.x)[1] < 0.27
        assert truth(point.x)[0] < 0.36


@pytest.mark.parametrize(
    "options", [{"batch": 4}, {"jobs": 2, "asynchronous": True}, {"solver": "nsga2"}]
)
def test_other_ways_to_spend_the_budget(options):
    problem = bowls()
    front = mf.solve(problem, max_evaluations=60, points=20, **options)
    assert front.evaluations <= 60
    assert 3 < len(front) <= 20
    assert (front.standard_errors > 0).all()


def test_a_noisy_enumeration_is_not_complete():
    rng = np.random.default_rng(0)
    goals = [lambda x: x[0] + rng.normal(0, 0.3), lambda x: (x[0] - 3) ** 2 + rng.normal(0, 0.3)]
    problem = mf.FunctionProblem(goals, 1, lower=0, upper=5, integers=True)
    front = mf.solve(problem, max_evaluations=80, points="all")
    assert front.X[:, 0].tolist() == [0, 1, 2, 3]
    assert not front.complete


def test_a_journal_repeats_the_run(tmp_path):
    problem, options = bowls(noisy=True), {"max_evaluations": 40, "journal": tmp_path / "j"}
    first, second = mf.solve(problem, **options), mf.solve(problem, **options)
    assert np.array_equal(first.F, second.F)
    assert second.evaluations == 40


def test_ask_and_tell_finds_the_noise():
    search = mf.Search(problem := bowls())
    for _ in range(15):
        search.tell(designs := search.ask(4), [problem.run(**design) for design in designs])
        assert len(designs) == 4
    check_front(problem, front := search.front())
    assert front.standard_errors.max() < NOISE


def test_repeats_are_averaged_from_any_source(tmp_path):
    table = pd.DataFrame({"t": [150.0] * 3 + [140], "cost": 5, "strength": [50, 90, 52, 60]})
    told, kept = tmp_path / "told", tmp_path / "kept"
    with mf.Search(lab(), journal=told) as search:
        search.tell(table)
    sources = [{"journal": told}, {"known": told}, {"known": table, "journal": kept}]
    sources += [{"known": table, "journal": kept}, {"journal": kept}, {"known": kept}]
    for source in sources:
        with mf.Search(lab(), **source) as search:
            front = search.front()
        assert front.F.tolist() == [[5, 64]]
        assert front.standard_errors[0] == pytest.approx([0, table.strength[:3].sem()])
    with mf.Search(lab(), journal=kept, known=table[:1]) as search:  # a correction
        assert search.front().F.tolist() == [[5, 60]]
    assert mf.Search(lab(), known=kept).front().standard_errors is None


def test_a_limit_that_held_by_luck_is_broken():
    search = mf.Search(lab(limits={"crack": (None, 1)}))
    search.tell([{"t": 150}] * 3, [{"cost": 5, "strength": 60, "crack": c} for c in (3, 0.9, 4)])
    with pytest.warns(mf.MoframeWarning, match="standard errors"):
        assert len(search.front()) == 0


def test_the_errors_go_wherever_the_front_goes(tmp_path):
    front = mf.solve(problem := bowls(), max_evaluations=40)
    front.save(tmp_path / "front.npz")
    for other in (mf.load(tmp_path / "front.npz"), mf.merge(front, front)):
        assert np.array_equal(other.standard_errors, front.standard_errors)
    assert np.array_equal(front[1:].to_frame()["b standard error"], front.standard_errors[1:, 1])
    assert "estimated" in repr(front)
    assert b"confidence of 95%" in front.report()
    assert "standard errors" in front.plot(Figure().add_subplot()).get_legend_handles_labels()[1][0]
    shifted = mf.FunctionProblem(lambda x: problem.evaluate(x[None])[0] + 1, 3, n_obj=2)
    with pytest.raises(AssertionError, match="calls average"):
        check_front(shifted, front)


@pytest.mark.parametrize(
    ("posed", "asked", "words"),
    [
        ({"convex": True}, {}, "convex"),
        ({"equalities": lambda x: x[0]}, {}, "equality"),
        ({}, {"solver": "slsqp"}, "solver of subproblems"),
        ({}, {"scalarization": "weighting"}, "scalarization"),
    ],
)
def test_what_cannot_bear_noise_is_refused(posed, asked, words):
    problem = mf.FunctionProblem([np.sum, np.prod], 2, lower=0, upper=1, noisy=True, **posed)
    with pytest.raises(mf.InputError, match=words):
        mf.solve(problem, **asked)


def grid(scatter, size):
    rng = np.random.default_rng(0)

    def run(a, b):
        return {"f": a / 7 + scatter * rng.normal(), "g": np.sin(9 * b) ** 2 - a / 3}

    return mf.Simulation(run, dict.fromkeys("ab", mf.Integer(0, size - 1)), minimize=["f", "g"])


@pytest.mark.unrepeatable  # known rows are taken on trust
def test_a_rounded_copy_of_a_result_is_no_noise(tmp_path):
    first = mf.solve(grid(0, 6), max_evaluations=15, journal=tmp_path / "j")
    front = mf.solve(grid(0, 6), journal=tmp_path / "j", known=first.to_frame().round(2))
    assert front.standard_errors is None
    assert front.evaluations < 40


@pytest.mark.parametrize("budget", [9, None])
def test_a_tiny_noisy_space_is_not_complete_and_costs_little(budget):
    front = mf.solve(grid(0.05, 2), max_evaluations=budget)
    assert not front.complete
    assert front.evaluations <= 100


def test_an_equal_repeat_in_a_growing_sheet_is_told():
    problem = grid(0, 9)
    search, rows = mf.Search(problem), []
    for _ in range(7):
        rows += [design | problem.run(**design) for design in search.ask(5)]
        search.tell(pd.DataFrame(rows))
    assert (search.pending, search.front().evaluations) == ([], len(rows))


@pytest.mark.unrepeatable
@pytest.mark.parametrize("size", [2, 6])
def test_a_noisy_space_that_just_fits_the_budget_is_not_complete(size):
    with pytest.warns(mf.MoframeWarning, match="no call was left to test for noise"):
        front = mf.solve(grid(0.05, size), max_evaluations=size**2)
    assert (front.complete, front.evaluations) == (False, size**2)
    assert mf.solve(grid(0.05, size), max_evaluations=size**2 + 1).standard_errors is not None


def test_an_exact_space_is_complete_by_a_repeat_by_a_model_or_by_its_word():
    assert mf.solve(grid(0, 2), max_evaluations=5).complete
    smooth = mf.FunctionProblem([sum, lambda x: -x @ x], 2, lower=0, upper=4, integers=True)
    assert mf.solve(smooth, max_evaluations=25).complete
    said = mf.FunctionProblem([sum, np.prod], 2, lower=-1, upper=0, integers=True, noisy=False)
    assert mf.solve(said, max_evaluations=4).complete


@pytest.mark.unrepeatable
def test_noise_beside_an_exact_equality_is_not_complete():
    rng = np.random.default_rng(0)
    goals = [lambda x: x[0] + rng.normal(), lambda x: x[1]]
    problem = mf.FunctionProblem(
        goals, 2, lower=0, upper=2, integers=True, equalities=[lambda x: x[0] + x[1] - 2]
    )
    assert not mf.solve(problem).complete


def test_without_repeats_a_rough_function_is_not_smoothed_beyond_its_errors():
    table = np.random.default_rng(3).normal(size=(12, 2))
    search = mf.Search(mf.FunctionProblem([sum, sum], 1, lower=0, upper=11, noisy=True))
    search.tell(np.arange(12.0)[:, None], table)
    front = search.front()
    assert (np.abs(front.F - table[front.X[:, 0].astype(int)]) <= 2 * front.standard_errors).all()


def changing(change, deviations=0, limit=1):
    """Its outputs pass through `change`, which hears whether the design has been called before."""
    run, seen = bowls(0, deviations).run, set()

    def changed(**design):
        is_repeat = (key := tuple(design.values())) in seen
        seen.add(key)
        return change(run(**design), is_repeat)

    variables = {name: mf.Real(0, 1) for name in "xyz"}
    return mf.Simulation(changed, variables, minimize=["a", "b"], limits={"g": (None, limit)})


@pytest.mark.unrepeatable
@pytest.mark.parametrize(("names", "penalty"), [("a", 999), ("abg", 1e12), ("g", -1e30)])
def test_a_penalty_in_a_repeat_is_no_noise(names, penalty):
    problem = changing(lambda out, again: out | dict.fromkeys(names * again, penalty))
    front = mf.solve(problem, max_evaluations=40)
    assert front.standard_errors is None
    assert np.array_equal(front.F, truth(front.X)[:, :2])


@pytest.mark.unrepeatable
def test_nor_does_it_hide_noise_or_enter_an_estimate():
    penalties = [dict.fromkeys("abg", 1e12)]
    problem = changing(lambda out, again: penalties.pop() if again and penalties else out, NOISE)
    front = mf.solve(problem, max_evaluations=50)
    assert not penalties
    assert front.standard_errors.max() < 2 * NOISE


@pytest.mark.unrepeatable
@pytest.mark.parametrize(("limit", "ramp"), [(1e-9, 0), (1e-6, 0), (1e-12, 1)])
def test_a_residual_in_a_limit_is_no_noise(limit, ramp):
    rng, calls = np.random.default_rng(0), []

    def balanced(outputs, is_repeat):
        calls.append(is_repeat)
        return outputs | {"g": ramp * max(outputs["g"] - 0.2, 0) + 1e-13 * rng.random()}

    front = mf.solve(changing(balanced, limit=limit), max_evaluations=40)
    assert (front.standard_errors, sum(calls)) == (None, 1)


def test_an_estimate_has_no_sign_that_no_call_has_had():
    rng, X = np.random.default_rng(0), np.linspace(0, 1, 40)[:, None]
    counts = rng.poisson(30 * np.maximum(X - 0.5, 0), (40, 1))
    search = mf.Search(mf.FunctionProblem([sum, sum], 1, lower=0, upper=1, noisy=True))
    search.tell(X, np.hstack([counts, -X]))
    assert search.front().F[:, 0].min() == 0


@pytest.mark.parametrize(
    "options",
    [
        {"solver": "nsga2", "points": 20, "max_evaluations": 60},
        {"solver": NSGA2(pop_size=20), "points": 20, "max_evaluations": 60},
        {"scalarization": "weighting", "max_evaluations": 20},
        {"placement": "uniform", "max_evaluations": 30},
    ],
)
@pytest.mark.filterwarnings("ignore:The function is noisy")
def test_a_named_method_finds_the_noise_too(options):
    front = mf.solve(bowls(), **options)
    assert front.evaluations == options["max_evaluations"]
    assert (front.standard_errors > 0).all()


def test_a_population_loses_one_call_on_an_exact_function():
    front = mf.solve(bowls(0, 0, calls := []), "nsga2", points=20, max_evaluations=60)
    assert (len(calls), len(set(calls)), front.standard_errors) == (60, 59, None)


def test_the_repeat_of_a_known_design_stays_pending(tmp_path):
    problem = mf.Simulation(None, {"n": mf.Integer(0, 1)}, minimize=["a", "b"], noisy=True)
    known = [{"n": n, "a": n, "b": -n} for n in (0, 1)]
    with mf.Search(problem, journal=tmp_path / "j", known=known) as search:
        asked = search.ask(2)
    with mf.Search(problem, journal=tmp_path / "j", known=known) as search:
        assert search.pending == asked != []
