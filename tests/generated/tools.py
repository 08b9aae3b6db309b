"""One plain model, written in each tool and each kind of file as its users would write it."""

from dataclasses import dataclass, field
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import moframe as mf


@cache
def gurobi_environment():
    """None without the package or a licence."""
    if not find_spec("gurobipy"):
        return None
    import gurobipy as gp

    try:
        return gp.Env(params={"OutputFlag": 0})
    except gp.GurobiError:
        return None


def gurobi_model():
    if gurobi_environment() is None:
        pytest.skip("Gurobi has no licence here")
    import gurobipy as gp

    return gp.Model(env=gurobi_environment())


@dataclass
class Plain:
    """Objectives Cx + constants, with Ax <= b but for the last `equalities` rows."""

    C: np.ndarray
    constants: np.ndarray
    maximize: np.ndarray
    A: np.ndarray
    b: np.ndarray
    equalities: int
    lower: np.ndarray
    upper: np.ndarray
    whole: np.ndarray
    sets: list = field(default_factory=list)
    """Each an order, with the columns of its members."""
    indicators: list = field(default_factory=list)
    """Each a binary's column and its value, with a and b of a·x <= b."""

    @property
    def names(self):
        return [f"f{i + 1}" for i in range(len(self.C))]

    @property
    def maximized(self):
        return [name for name, up in zip(self.names, self.maximize, strict=True) if up]

    def goals(self, dot):
        pairs = zip(self.names, self.C, self.constants.tolist(), strict=True)
        return {name: dot(costs) + constant for name, costs, constant in pairs}

    def rows(self, dot):
        for i, (a, b) in enumerate(zip(self.A, self.b.tolist(), strict=True)):
            yield f"g{i + 1}", dot(a) <= b if i < len(self.b) - self.equalities else dot(a) == b

    def columns(self):
        sides = self.lower.tolist(), self.upper.tolist(), self.whole.tolist()
        return enumerate(zip(*sides, strict=True))


def drawn(seed, whole=True, n=5):
    rng, k = np.random.default_rng(seed), 2 + seed % 2 * whole
    first, maximize = rng.integers(1, 9, n), rng.random(k) < 0.5
    C = np.array([first, *(rng.integers(-6, 3, n) - first for _ in range(k - 1))])
    lower, upper = np.r_[0, rng.integers(-1, 1, n - 1)], np.r_[1, np.full(n - 1, 2)]
    A = rng.integers(1, 5, (3, n)) * rng.choice([-1, 1, 1], (3, n))
    b = A @ np.eye(n)[1] + [3, 4, 0]
    signed, constants = np.where(maximize[:, None], -C, C), rng.integers(-9, 9, k)
    numbers = (1.0 * part for part in (signed, constants))
    return Plain(
        *numbers, maximize, 1.0 * A, 1.0 * b, 1, 1.0 * lower, 1.0 * upper, np.full(n, whole)
    )


def dot_with(x):
    return lambda a: sum(entry * x[j] for j, entry in enumerate(np.asarray(a, float).tolist()))


def in_arrays(plain, folder=None):
    """A last variable is fixed at 1 for the constants."""
    count, A = len(plain.b) - plain.equalities, np.pad(plain.A, ((0, 0), (0, 1)))
    return mf.get_problem(
        "linear",
        C=np.c_[plain.C, plain.constants],
        A_ub=A[:count],
        b_ub=plain.b[:count],
        A_eq=A[count:],
        b_eq=plain.b[count:],
        lower=np.append(plain.lower, 1),
        upper=np.append(plain.upper, 1),
        integers=np.append(plain.whole, plain.whole.all()),
        maximize=plain.maximize,
        constraint_names=[f"g{i + 1}" for i in range(len(A))],
    )


def in_cvxpy(plain, folder=None):
    import cvxpy as cp

    x = [cp.Variable(integer=whole) for whole in plain.whole.tolist()]
    goals = {
        name: (cp.Maximize if name in plain.maximized else cp.Minimize)(goal)
        for name, goal in plain.goals(dot_with(x)).items()
    }
    bounds = [cp.hstack(x) >= plain.lower, cp.hstack(x) <= plain.upper]
    rows = dict(plain.rows(dot_with(x))) | {"bounds": bounds}
    return mf.get_problem("cvxpy", objectives=goals, constraints=rows)


def in_pyomo(plain, folder=None):
    import pyomo.environ as pyo

    model = pyo.ConcreteModel()
    x = model.x = pyo.Var(range(len(plain.lower)))
    for j, (lower, upper, whole) in plain.columns():
        x[j].domain, x[j].bounds = pyo.Integers if whole else pyo.Reals, (lower, upper)
    model.all = pyo.Constraint(expr=(None, sum(x.values()), 1e30))  # so that each is a column
    for name, row in plain.rows(dot_with(x)):
        model.add_component(name, pyo.Constraint(expr=row))
    for i, (order, members) in enumerate(plain.sets):
        rule = [x[j] for j in members]
        model.add_component(f"s{i}", pyo.SOSConstraint(rule=lambda _, r=rule: r, sos=order))
    goals = plain.goals(dot_with(x))
    return mf.get_problem("pyomo", model=model, objectives=goals, maximize=plain.maximized)


def pulp_model(plain):
    import pulp

    model = pulp.LpProblem()
    x = [
        model.add_variable(
            f"x{j}",
            *(bound if np.isfinite(bound) else None for bound in bounds),
            "Integer" if whole else "Continuous",
        )
        for j, (*bounds, whole) in plain.columns()
    ]

    def dot(a):
        return pulp.LpAffineExpression(zip(x, a.tolist(), strict=True))

    for name, row in plain.rows(dot):
        model += row, name
    for i, (order, members) in enumerate(plain.sets):
        (model.sos1, model.sos2)[order - 1][i] = {x[j]: w for w, j in enumerate(members)}
    return model, x, plain.goals(dot)


def in_pulp(plain, folder=None):
    model, x, goals = pulp_model(plain)
    options = {"objectives": goals, "maximize": plain.maximized, "variables": {"x": x}}
    return mf.get_problem("pulp", model=model, **options)


def in_linopy(plain, folder=None):
    import linopy

    model, switches = linopy.Model(), {switch for switch, *_ in plain.indicators}
    x = [
        model.add_variables(name=f"x{j}", binary=True)
        if j in switches
        else model.add_variables(lower, upper, name=f"x{j}", integer=whole)
        for j, (lower, upper, whole) in plain.columns()
    ]

    def dot(a):
        return model.linexpr(*zip(a.tolist(), x, strict=True))

    for name, row in plain.rows(dot):
        model.add_constraints(row, name=name)
    for switch, value, a, b in plain.indicators:
        model.add_indicator_constraints(x[switch], value, dot(a) <= b)
    return mf.get_problem(
        "linopy", model=model, objectives=plain.goals(dot), maximize=plain.maximized
    )


def gurobipy_model(plain):
    model = gurobi_model()
    x = [
        model.addVar(lower, upper, vtype="I" if whole else "C", name=f"x[{j}]")
        for j, (lower, upper, whole) in plain.columns()
    ]
    for name, row in plain.rows(dot_with(x)):
        model.addConstr(row, name)
    for order, members in plain.sets:
        model.addSOS(order, [x[j] for j in members], list(range(len(members))))
    for switch, value, a, b in plain.indicators:
        model.addGenConstrIndicator(x[switch], value, dot_with(x)(a) <= b)
    return model, plain.goals(dot_with(x))


def with_objectives(plain):
    model, goals = gurobipy_model(plain)
    for i, (name, goal) in enumerate(goals.items()):
        model.setObjectiveN(goal, i, weight=-1 if plain.maximize[i] else 1, name=name)
    return model


def in_gurobipy(plain, folder=None):
    return mf.as_problem(with_objectives(plain))


def in_mps(plain, folder):
    with_objectives(plain).write(str(file := Path(folder, "model.mps")))
    return mf.get_problem("linear", file=file)


def in_lp(plain, folder):
    """As PuLP writes it: one objective, and a cap on each other. A fixed variable has constants."""
    import pulp

    model, _, goals = pulp_model(plain)
    one = model.add_variable("z", 1, 1, "Integer" if plain.whole.all() else "Continuous")
    for name, goal in goals.items():
        goal += goal.constant * one - goal.constant
        if name == "f1":
            model += goal, name
            model.sense = pulp.LpMaximize if plain.maximize[0] else pulp.LpMinimize
        else:
            model += goal >= 0 if name in plain.maximized else goal <= 0, name
    model.writeLP(file := Path(folder, "model.lp"))
    return mf.get_problem("linear", file=file, objectives=plain.names)


WAYS = {
    way.__name__.removeprefix("in_"): way
    for way in (in_arrays, in_mps, in_lp, in_cvxpy, in_pyomo, in_pulp, in_linopy, in_gurobipy)
}
