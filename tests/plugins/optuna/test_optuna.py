"""Our search in Optuna's own scripts, and Optuna's samplers in ours."""

import pickle

import numpy as np
import optuna
import pytest

import moframe as mf
from moframe_optuna import Optuna, Sampler
from references import ROOT

optuna.logging.set_verbosity(optuna.logging.CRITICAL)
REFERENCE = [2.2, 2.2]


def bowls(x, y):
    return x**2 + y**2, (x - 1) ** 2 + (y - 1) ** 2


def objective(trial):
    return bowls(trial.suggest_float("x", -2, 3), trial.suggest_float("y", -2, 3))


def study_of(sampler=None, directions=("minimize", "minimize"), **options):
    return optuna.create_study(directions=directions, sampler=sampler or Sampler(0), **options)


def share(study, signs=1):
    """Of the true hypervolume. On the front √(f1/2) + √(f2/2) = 1, which leaves an area of 2/3."""
    F = np.array([trial.values for trial in study.best_trials]) * signs
    return mf.hypervolume(F, REFERENCE) / (2.2**2 - 2 / 3)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_one_changed_line_finds_the_front(n_jobs):
    def with_a_maximum(trial):
        cost, loss = objective(trial)
        return -cost, loss

    study = study_of(directions=["maximize", "minimize"])
    study.optimize(with_a_maximum, n_trials=50, n_jobs=n_jobs)
    assert share(study, [-1, 1]) > 0.96
    assert len({str(trial.params) for trial in study.trials}) >= 48


def test_a_space_that_is_defined_as_it_runs():
    def run(trial):
        x = trial.suggest_float("x", 0, 1)
        y = trial.suggest_float("y", 0, x + 1e-3)  # its range depends on x
        layers = trial.suggest_int("layers", 1, 2)
        waste = sum(trial.suggest_int(f"units {i}", 2, 10, step=2) - 2 for i in range(layers)) / 40
        if trial.suggest_categorical("kernel", ["linear", "rbf", None]) == "rbf":
            waste += np.log10(trial.suggest_float("gamma", 1e-4, 1, log=True) / 1e-2) ** 2 / 10
        else:
            waste += 0.3 + trial.suggest_float("slack", 0, 1, step=0.1)
        return np.add(bowls(x, y), waste).tolist()

    study = study_of()
    study.optimize(run, n_trials=100)
    assert share(study) > 0.9
    assert all(t.params["y"] <= t.params["x"] + 1e-3 for t in study.trials)


@pytest.mark.parametrize("way", ["set_constraint", "constraints_func", "pruned"])
def test_it_finds_the_edge_of_a_constraint(way):
    def run(trial):
        values, excess = objective(trial), 0.5 - trial.params["x"]
        if way in ("set_constraint", "pruned"):
            trial.set_constraint("left", excess)
        if way == "pruned" and excess > 0:
            raise optuna.TrialPruned
        return values

    constraints = (lambda trial: [0.5 - trial.params["x"]]) if way == "constraints_func" else None
    study = study_of(Sampler(0, constraints_func=constraints))
    study.optimize(run, n_trials=60)
    x = np.array([trial.params["x"] for trial in study.best_trials])
    assert len(x) > 15
    assert 0.5 <= x.min() < 0.56


def test_it_keeps_away_from_where_trials_fail():
    def run(trial):
        values = objective(trial)
        if max(abs(value - 0.5) for value in trial.params.values()) > 1.5:  # 64% of the box
            raise ArithmeticError
        return values

    study = study_of()
    study.optimize(run, n_trials=60, catch=ArithmeticError)
    assert sum(trial.values is None for trial in study.trials[20:]) < 13
    assert len(study.best_trials) > 15


def test_a_stored_study_goes_on_from_its_trials():
    storage = optuna.storages.InMemoryStorage()
    first = study_of(optuna.samplers.RandomSampler(0), storage=storage, study_name="s")
    first.optimize(objective, n_trials=15)
    sampler = Sampler(0)
    for _ in range(2):
        study = optuna.load_study(study_name="s", storage=storage, sampler=sampler)
        study.optimize(objective, n_trials=12)
        sampler = pickle.loads(pickle.dumps(sampler))
    assert share(study) > 0.93
    assert len({str(trial.params) for trial in study.trials}) == 39


def test_a_small_space_is_used_up_before_any_trial_repeats():
    study = study_of()
    study.optimize(lambda trial: (n := trial.suggest_int("n", 0, 7), -n), n_trials=10)
    assert sorted(trial.params["n"] for trial in study.trials[:8]) == list(range(8))


@pytest.mark.filterwarnings("ignore:Fixed parameter")
def test_an_enqueued_trial_outside_its_range_is_passed_over():
    study = study_of()
    study.enqueue_trial({"x": 9.0, "y": 0.0})
    study.optimize(objective, n_trials=30)
    assert share(study) > 0.9


def test_one_objective_is_refused():
    with pytest.raises(mf.InputError, match="two or more objectives"):
        study_of(directions=["minimize"]).optimize(lambda trial: objective(trial)[0], n_trials=1)


def test_optunas_sampler_solves_our_problem():
    problem = mf.FunctionProblem(
        lambda x: bowls(*x), 2, n_obj=2, lower=-2, upper=3, inequalities=[lambda x: x[0] - 0.5]
    )
    front = mf.solve(problem, Optuna(), max_evaluations=40)
    assert front.evaluations == 40
    assert front.X[:, 0].max() <= 0.5


@pytest.mark.filterwarnings("ignore:Some tests cannot be significant")
def test_the_study_against_optuna_is_valid(tmp_path):
    study = mf.Study.read(ROOT / "examples/studies/search_against_optuna.toml")
    assert study.dry_run(tmp_path).problem.nunique() == 30


def test_a_new_sampler_for_each_trial_still_searches():
    study = study_of()
    for seed in range(40):
        study.sampler = Sampler(seed)
        study.optimize(objective, n_trials=1)
    assert share(study) > 0.93


def test_a_constraint_that_is_set_only_where_it_is_broken():
    def run(trial):
        values = objective(trial)
        if trial.params["x"] > 2:
            trial.set_constraint("right", trial.params["x"] - 2)
        return values

    study = study_of()
    study.enqueue_trial({"x": 2.5, "y": 0.0})
    study.optimize(run, n_trials=50)
    assert share(study) > 0.95


def test_one_sampler_keeps_two_studies_of_one_name_apart():
    sampler = Sampler(0)
    study_of(sampler, study_name="s").optimize(lambda t: (t.suggest_int("n", 0, 99), 0), 30)
    (study := study_of(sampler, study_name="s")).optimize(objective, n_trials=30)
    assert share(study) > 0.9


def test_a_range_that_is_narrowed_later():
    study = study_of()
    study.optimize(objective, n_trials=15)
    study.optimize(lambda t: bowls(*(t.suggest_float(name, 2, 3) for name in "xy")), n_trials=20)
    assert len({str(trial.params) for trial in study.trials[15:]}) >= 17


@pytest.mark.filterwarnings("ignore:Choices for a categorical")
def test_options_that_are_lists_or_unsorted_numbers():
    def run(trial):
        layers = trial.suggest_categorical("layers", [[64], [64, 64]])
        size = sum(layers) * trial.suggest_categorical("width", [4, 1, 2])
        return size, -size

    study = study_of()
    study.optimize(run, n_trials=6)
    assert len({str(trial.params) for trial in study.trials}) == 6


def test_the_solver_leaves_optunas_logging_as_it_was():
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.INFO)
    mf.solve(mf.get_problem("pymoo", name="bnh"), "optuna", points=4, max_evaluations=8)
    after = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(before)
    assert after == optuna.logging.INFO
