"""From a model in plain form to a problem as a user would pose it, in the user's own units."""

from dataclasses import dataclass
from tempfile import TemporaryDirectory

import numpy as np

import moframe as mf

from .tools import WAYS, Plain


@dataclass
class Units:
    """The user sees x = shift + scale × z, and sign × unit × (value + offset) for a column."""

    signs: np.ndarray
    units: np.ndarray
    offsets: np.ndarray
    scales: np.ndarray
    shifts: np.ndarray
    start: np.ndarray | None = None
    """As z."""

    @classmethod
    def plain(cls, model):
        m, n = model.n_columns, len(model.lower)
        return cls(np.ones(m), np.ones(m), np.zeros(m), np.ones(n), np.zeros(n))

    def x(self, z):
        return self.shifts + self.scales * z

    def z(self, x):
        return (x[..., : len(self.scales)] - self.shifts) / self.scales

    def shown(self, values):
        """The first columns, as the user sees them."""
        m = values.shape[-1]
        return self.signs[:m] * self.units[:m] * (values + self.offsets[:m])

    def unshown(self, values):
        m = values.shape[-1]
        return values / (self.signs[:m] * self.units[:m]) - self.offsets[:m]


def column_names(model):
    limits = (f"g{i + 1}" for i in range(model.n_columns - model.n_obj))
    return [*(f"f{i + 1}" for i in range(model.n_obj)), *limits]


def variable_names(model):
    return [f"x{j + 1}" for j in range(len(model.lower))]


def functions(model, units, on_call):
    k, m = model.n_obj, model.n_columns
    factors = units.units * np.append(units.signs[:k], np.ones(m - k))
    constants = np.append(units.offsets[:k], np.zeros(m - k))

    def value(rows):
        def function(x):
            z = units.z(x)
            if rows[0] == 0:
                on_call(z)
            plain = [sum(term.value(z) for term in model.formulas[i]) for i in rows]
            return factors[rows] * (plain + constants[rows])

        return function

    def gradient(rows):
        def function(x):
            plain = [sum(term.slope(units.z(x)) for term in model.formulas[i]) for i in rows]
            return factors[rows, None] * plain / units.scales

        return function

    def each(make, first, last):
        """One function for all those columns, or one for each."""
        rows = list(range(first, last))
        return [make(rows)] if rows and model.traits["vectors"] else [make([i]) for i in rows]

    first_equality, options = m - model.n_equalities, {}
    if model.traits["gradients"]:
        options["gradients"] = each(gradient, 0, k)
        options["inequality_gradients"] = each(gradient, k, first_equality) or None
    return mf.FunctionProblem(
        each(value, 0, k),
        len(model.lower),
        n_obj=k,
        lower=units.x(model.lower),
        upper=units.x(model.upper),
        inequalities=each(value, k, first_equality),
        equalities=each(value, first_equality, m),
        start=None if units.start is None else units.x(units.start),
        maximize=units.signs[:k] < 0,
        convex=True,
        **options,
    )


NOISE = 0.05
ORIGIN, STEP = 0.1, 0.25  # of a whole variable that is posed in steps


def exists(model, z):
    """Whether the first variable does."""
    return "when" not in model.traits or z[-1] in model.traits["when"]


def present(model, z):
    return z if exists(model, z) else np.append(0, z[1:])


def is_allowed(model, z):
    if "rule" not in model.traits:
        return True
    kind, weights, level = model.traits["rule"]
    excess = weights @ present(model, z) - level
    return (abs(excess) if kind == "equalities" else excess) < 1e-9


def cell(model, j, x):
    if "choices" in model.traits and model.traits["choices"][j]:
        return f"option {x:g}"
    if "stepped" in model.traits and model.traits["stepped"][j]:
        return ORIGIN + STEP * float(x)
    return int(x) if model.whole[j] else float(x)


def design(model, units, z):
    """By the variables' names, as a Simulation's function gets it."""
    cells = {name: cell(model, j, units.x(z)[j]) for j, name in enumerate(variable_names(model))}
    return cells if exists(model, z) else dict(list(cells.items())[1:])


def undesign(model, units, cells):
    cells = {"x1": cell(model, 0, units.shifts[0])} | cells
    x = np.array([float(str(cell).removeprefix("option ")) for cell in cells.values()])
    return units.z(np.where(model.traits.get("stepped", False), np.rint((x - ORIGIN) / STEP), x))


def outputs(model, units, z):
    """By name, or None where the call fails."""
    if (values := model.values(z)) is None:
        return None
    if "noise" in model.traits:
        values = values + NOISE * model.traits["noise"].normal(size=len(values))
    named = list(zip(column_names(model), units.shown(values).tolist(), strict=True))
    inequalities = values[model.n_obj : len(values) - model.n_equalities]
    skipped = model.traits.get("skips") and (inequalities > 1e-6).any()
    return dict(named[model.n_obj :] if skipped else named)


def simulation(model, units, on_call):
    def run(**cells):
        on_call(z := undesign(model, units, cells))
        assert ("x1" in cells) == exists(model, z)
        if (found := outputs(model, units, z)) is None:
            raise RuntimeError("The mesh has failed.")
        return found

    variables = {}
    for j, name in enumerate(variable_names(model)):
        low, high = units.x(model.lower)[j], units.x(model.upper)[j]
        sides, when = (cell(model, j, low), cell(model, j, high)), None
        if j == 0 and "when" in model.traits:
            values = [cell(model, -1, units.shifts[-1] + z) for z in model.traits["when"]]
            when = {variable_names(model)[-1]: values}
        if model.traits["choices"][j]:
            variables[name] = mf.Choice([f"option {i}" for i in range(int(high) + 1)], when=when)
        elif isinstance(sides[0], int):
            variables[name] = mf.Integer(*sides, when=when)
        else:
            variables[name] = mf.Real(*sides, step=STEP if model.whole[j] else None, when=when)
    rules = {}
    if "rule" in model.traits:
        kind, weights, total = model.traits["rule"]
        rules[kind] = [lambda cells: weights @ undesign(model, units, cells) - total]
    names, k, limits = column_names(model), model.n_obj, {}
    for i, level in list(enumerate(units.shown(np.zeros(len(names)))))[k:]:
        limits[names[i]] = (None, level) if units.signs[i] > 0 else (level, None)
        if i >= len(names) - model.n_equalities:
            limits[names[i]] = level, level
    return mf.Simulation(
        run,
        variables,
        minimize=[name for name, sign in zip(names[:k], units.signs, strict=False) if sign > 0],
        maximize=[name for name, sign in zip(names[:k], units.signs, strict=False) if sign < 0],
        limits=limits,
        **rules,
        noisy=model.traits.get("noisy"),
        start=None if units.start is None else design(model, units, units.start),
    )


def arrays(model, units, on_call):
    """Arrays have no constant term, so where one is needed a last variable is fixed at 1."""
    n, k, m = len(model.lower), model.n_obj, model.n_columns
    origin = units.z(np.zeros(n))
    factors = units.units * np.append(units.signs[:k], np.ones(m - k))
    slopes = factors[:, None] * model.slopes(origin) / units.scales
    constants = units.shown(model.values(origin)[:k])
    sides = -(factors * model.values(origin))[k:]
    if tool := model.traits.get("tool"):
        bounds = units.x(model.lower), units.x(model.upper)
        rows = slopes[k:], sides, model.n_equalities
        plain = Plain(slopes[:k], constants, units.signs[:k] < 0, *rows, *bounds, model.whole)
        with TemporaryDirectory() as folder:
            return WAYS[tool](plain, folder)
    size = n + constants.any()
    slopes = np.column_stack([slopes, np.append(constants, np.zeros(m - k))])[:, :size]
    Q = [None] * k
    for i in range(k):
        for B in (term.B / units.scales for term in model.formulas[i] if term.shape == "square"):
            Q[i] = np.pad(factors[i] * B.T @ B, (0, size - n))
    count, rows = m - k - model.n_equalities, {}
    if count:
        rows |= {"A_ub": slopes[k:][:count], "b_ub": sides[:count]}
    if model.n_equalities:
        rows |= {"A_eq": slopes[k:][count:], "b_eq": sides[count:]}
    return mf.get_problem(
        "linear",
        C=slopes[:k],
        Q=Q,
        lower=np.append(units.x(model.lower), 1)[:size],
        upper=np.append(units.x(model.upper), 1)[:size],
        integers=np.append(model.whole, model.whole.all())[:size],
        maximize=units.signs[:k] < 0,
        **rows,
    )


def cvxpy(model, units, on_call):
    import cvxpy as cp

    shapes = {
        "linear": cp.sum,
        "square": cp.sum_squares,
        "modulus": cp.norm1,
        "norm": cp.norm2,
        "exp": lambda r: cp.sum(cp.exp(r)),
        "-log": lambda r: -cp.sum(cp.log(r)),
        "-sqrt": lambda r: -cp.sum(cp.sqrt(r)),
    }
    x = cp.Variable(len(model.lower), integer=bool(model.whole.all()))
    z = (x - units.shifts) / units.scales
    columns = [sum(shapes[t.shape](t.B @ z - t.d) for t in terms) for terms in model.formulas]
    objectives, constraints = [], [x >= units.x(model.lower), x <= units.x(model.upper)]
    for i, (column, unit) in enumerate(zip(columns, units.units, strict=True)):
        if i < model.n_obj:
            goal = unit * (column + units.offsets[i])
            objectives.append(cp.Minimize(goal) if units.signs[i] > 0 else cp.Maximize(-goal))
        elif i < len(columns) - model.n_equalities:
            constraints.append(unit * column <= 0)
        else:
            constraints.append(unit * column == 0)
    names = column_names(model)[: model.n_obj]
    return mf.get_problem(
        "cvxpy", objectives=objectives, constraints=constraints, objective_names=names
    )


def regression(model, units, on_call):
    """The weights of the rows and the factors of the penalty carry the objectives' units."""
    ([fit], [penalty]), (A, b) = model.formulas, model.traits["data"]
    degree = 2 if penalty.shape == "square" else 1
    return mf.get_problem(
        "ridge" if degree == 2 else "lasso",
        A=A / units.scales,
        b=b,
        loss={"square": "squared", "modulus": "power", "softplus": "logistic"}[fit.shape],
        row_weights=np.full(len(b), units.units[0]),
        penalty_factors=units.units[1] / units.scales**degree,
        lower=model.lower,
    )
