"""A user's pymoo algorithm gives what it gives under pymoo's own `minimize`."""

import importlib
import pkgutil

import numpy as np
import pymoo.algorithms.moo
import pytest
from moocore import filter_dominated
from pymoo.algorithms.moo.como_cmaes import COMOCMAES
from pymoo.algorithms.moo.nsga2 import NSGA2, RankAndCrowding
from pymoo.algorithms.moo.pinsga2 import AutomatedDM
from pymoo.constraints.as_obj import ConstraintsAsObjective
from pymoo.core.evaluator import Evaluator
from pymoo.core.mixed import MixedVariableGA
from pymoo.core.population import Population
from pymoo.core.problem import ElementwiseProblem, Problem
from pymoo.core.repair import Repair
from pymoo.core.variable import Binary, Choice, Integer, Real
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.crossover.sbx import SBX
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.mutation.pm import PM
from pymoo.operators.sampling import rnd
from pymoo.optimize import minimize
from pymoo.problems import get_problem

import moframe as mf

SIZE, DIRECTIONS = {"pop_size": 20}, {"ref_dirs": np.vstack([np.eye(2), mf.lattice(2, 18)])}
WISH = np.array([[0.3, 0.4]])


class PrefersFirst(AutomatedDM):
    def makeDecision(self, F):
        return "a" if F[0, 0] < F[1, 0] else "b"


SHIPPED = {
    "age.AGEMOEA": SIZE,
    "age2.AGEMOEA2": SIZE,
    "cmopso.CMOPSO": SIZE,
    "ctaea.CTAEA": DIRECTIONS,
    "dnsga2.DNSGA2": SIZE,
    "gde3.GDE3": SIZE,
    "kgb.KGB": SIZE,
    "mocmaes.MOCMAES": SIZE,
    "moead.MOEAD": DIRECTIONS,
    "moead.ParallelMOEAD": DIRECTIONS,
    "mopso_cd.MOPSO_CD": SIZE,
    "nsde.NSDE": SIZE,
    "nsder.NSDER": DIRECTIONS,
    "nsga2.NSGA2": SIZE,
    "nsga3.NSGA3": DIRECTIONS,
    "omni.OmniOptimizer": SIZE,
    "pinsga2.PINSGA2": SIZE | {"automated_dm": PrefersFirst(), "tau": 100},
    "rnsga2.RNSGA2": SIZE | {"ref_points": WISH},
    "rnsga3.RNSGA3": {"ref_points": WISH, "pop_per_ref_point": 18},
    "rvea.RVEA": DIRECTIONS,
    "sms.SMSEMOA": SIZE,
    "spea2.SPEA2": SIZE,
    "unsga3.UNSGA3": DIRECTIONS,
}


def assert_same_front(problem, algorithm, evaluations=400, extra=0):
    expected = minimize(problem, algorithm, ("n_eval", evaluations), seed=3)
    spent = max(expected.algorithm.evaluator.n_eval, evaluations) + extra
    front = mf.solve(problem, algorithm, points=200, max_evaluations=spent, seed=3)
    assert front.evaluations <= spent
    theirs = filter_dominated(expected.F)
    assert set(map(tuple, front.F)) <= set(map(tuple, theirs))
    assert front.epsilon_indicator(theirs) < 1e-6  # only copies are merged
    return front


def test_the_list_has_every_module_that_pymoo_ships():
    modules = {module.name for module in pkgutil.iter_modules(pymoo.algorithms.moo.__path__)}
    assert modules <= {name.partition(".")[0] for name in SHIPPED} | {"como_cmaes"}


def test_como_cmaes_gives_each_design_its_own_values():
    """Under `minimize` its rows of X and of F may be in different orders."""
    problem = get_problem("zdt1", n_var=4)
    front = mf.solve(problem, COMOCMAES([2, 11], pop_size=4), max_evaluations=400)
    assert front.evaluations == 400
    assert len(front) > 1
    assert problem.evaluate(front.X) == pytest.approx(front.F)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("name", SHIPPED)
def test_every_algorithm(name, monkeypatch):
    # Some of pymoo's operators draw from an unseeded generator, and so repeat nothing.
    generator = np.random.default_rng
    monkeypatch.setattr(np.random, "default_rng", lambda seed=None: generator(seed or 0))
    module, kind = name.split(".")
    kind = getattr(importlib.import_module(f"pymoo.algorithms.moo.{module}"), kind)
    assert_same_front(get_problem("zdt1", n_var=4), kind(**SHIPPED[name]))


GAINS, LENGTHS = (
    np.random.default_rng(0).random((12, 2)),
    np.random.default_rng(1).random((2, 8, 8)),
)


class Pick(Problem):
    most = 3

    def _evaluate(self, X, out):
        out["F"] = -(X @ GAINS) + X.sum(axis=1, keepdims=True) * [0, 0.5]


class AtMost(Repair):
    def _do(self, problem, X, **_):
        X = X.astype(float).round()
        return (X * (X.cumsum(axis=1) <= problem.most)).astype(int)


class Tour(ElementwiseProblem):
    def _evaluate(self, x, out):
        out["F"], out["first"] = LENGTHS[:, x, np.roll(x, 1)].sum(axis=1), x[0]


def test_a_repair_that_reads_the_problem():
    algorithm = NSGA2(
        20, sampling=rnd.IntegerRandomSampling(), crossover=SBX(vtype=float),
        mutation=PM(vtype=float), repair=AtMost(),
    )  # fmt: skip
    front = assert_same_front(Pick(n_var=12, n_obj=2, xl=0, xu=1, vtype=int), algorithm, 200)
    assert front.X.sum(axis=1).max() == 3


def test_binary_operators():
    algorithm = NSGA2(
        20, sampling=rnd.BinaryRandomSampling(), crossover=TwoPointCrossover(),
        mutation=BitflipMutation(),
    )  # fmt: skip
    assert_same_front(Pick(n_var=12, n_obj=2, vtype=bool), algorithm)


@pytest.mark.parametrize("declared", [{"xl": 0, "xu": 7, "vtype": int}, {"xl": 0, "xu": 7}, {}])
@pytest.mark.unrepeatable
def test_permutations_and_further_outputs(declared):
    def callback(algorithm):
        assert algorithm.pop.get("first").tolist() == algorithm.pop.get("X")[:, 0].tolist()

    algorithm = NSGA2(
        20, sampling=rnd.PermutationRandomSampling(), crossover=OrderCrossover(),
        mutation=InversionMutation(), callback=callback, save_history=True,
    )  # fmt: skip
    front = assert_same_front(Tour(n_var=8, n_obj=2, **declared), algorithm)
    assert (np.sort(front.X) == np.arange(8)).all()


@pytest.mark.unrepeatable
def test_named_variables_and_the_algorithm_as_an_argument():
    class Named(ElementwiseProblem):
        def _evaluate(self, x, out, algorithm):
            assert algorithm.n_gen >= 1
            out["F"] = [x["k"] + x["r"] + (not x["on"]), 4 - x["k"] - x["r"] ** 2]

    variables = {"k": Integer(bounds=(0, 4)), "r": Real(bounds=(0, 1)), "on": Binary()}
    problem = Named(vars=variables, n_obj=2, requires_kwargs=True)
    assert_same_front(problem, MixedVariableGA(20, survival=RankAndCrowding()))


@pytest.mark.parametrize("options", [["oak", "ash", "elm"], [0.5, 2, 8]])
def test_choices(options):
    class Named(ElementwiseProblem):
        def _evaluate(self, x, out):
            k = options.index(x["wood"])
            out["F"] = [k + x["r"], 3 - k - x["r"] ** 2]

    problem = Named(vars={"wood": Choice(options=options), "r": Real(bounds=(0, 1))}, n_obj=2)
    same = assert_same_front(problem, MixedVariableGA(20, survival=RankAndCrowding()))
    for front in (same, mf.solve(problem, max_evaluations=400)):
        table = front.to_frame()
        assert set(table.wood) == set(options)
        assert (table.wood.map(options.index) + table.r).tolist() == table.f1.tolist()


def test_an_equality_that_a_repair_meets():
    class Shares(Problem):
        def _evaluate(self, X, out):
            out["F"], out["H"] = np.column_stack([(X**2).sum(axis=1), -X[:, 0]]), X.sum(axis=1) - 1

    class Normalize(Repair):
        def _do(self, problem, X, **_):
            return X / X.sum(axis=1, keepdims=True)

    problem = Shares(n_var=5, n_obj=2, n_eq_constr=1, xl=0, xu=1)
    assert_same_front(problem, NSGA2(20, repair=Normalize()), extra=5)


def test_constraints_a_wrapped_problem_and_an_evaluated_sample():
    problem = get_problem("tnk")
    assert_same_front(problem, NSGA2(20))
    assert_same_front(ConstraintsAsObjective(get_problem("g1")), NSGA2(20))
    sample = Population.new(X=minimize(problem, NSGA2(20), ("n_gen", 30), seed=0).pop.get("X"))
    assert_same_front(problem, NSGA2(20, sampling=Evaluator().eval(problem, sample)), 100, extra=20)


def test_default_operators_keep_integers_whole():
    problem = Pick(n_var=12, n_obj=2, xl=0, xu=3, vtype=int)
    front = mf.solve(problem, NSGA2(20), points=20, max_evaluations=400)
    assert (front.X.round() == front.X).all()
    assert problem.evaluate(front.X) == pytest.approx(front.F)


def test_a_wrapped_problem_serves_the_default_search_too():
    plain = get_problem("g1")
    front = mf.solve(ConstraintsAsObjective(plain), points=5, max_evaluations=60)
    F, G = plain.evaluate(front.X)
    assert pytest.approx(np.column_stack([G.clip(0).sum(axis=1), F])) == front.F
