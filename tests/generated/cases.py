"""A case is a kind, a model of that kind, and the twists that have befallen it: all from a seed.

The kind and each twist draw from a random stream of their own. So a new kind takes some seeds from
the others and a new twist changes some cases, but all other cases stay as they were.
"""

from dataclasses import dataclass, field
from zlib import crc32

import numpy as np

import moframe as mf

from .kinds import KINDS, one_of
from .models import Model
from .posing import Units, design, is_allowed, outputs, present
from .tools import gurobi_environment


@dataclass
class Case:
    seed: int
    kind: str
    model: Model
    units: Units
    options: dict = field(default_factory=dict)
    """Arguments of `solve`, but for those that follow from the fields below."""
    twists: list[str] = field(default_factory=list)
    weights: np.ndarray | None = None
    """Given ones, in plain form like the bounds and the region."""
    bounds: np.ndarray | None = None
    floors: np.ndarray | float = -np.inf
    caps: np.ndarray | float = np.inf
    known: list = field(default_factory=list)
    """The known designs, as z."""
    earlier: dict | None = None
    """How the arguments differ in a first run, which fills the journal."""
    stop: tuple[str, int] | None = None
    """How the run is stopped, and after how many calls or reports of progress."""
    asks: int = 0
    """If not 0, `Search` asks for so many designs at a time."""

    @property
    def tags(self):
        return KINDS[self.kind].tags

    @property
    def given(self):
        return self.weights is not None or self.bounds is not None

    @property
    def named(self):
        return "by_name" in self.twists

    def stream(self, name):
        return stream(self.seed, name)

    def scalarization(self, names):
        if self.weights is not None:
            weights = self.weights / self.units.units[: self.model.n_obj]
            return mf.Weighting(dict(zip(names, weights.T, strict=True)) if self.named else weights)
        bounds = self.units.shown(self.bounds)
        if self.named:
            columns = zip(names, bounds.T, strict=True)
            return mf.EpsilonConstraint({name: c for name, c in columns if np.isfinite(c).all()})
        return mf.EpsilonConstraint(bounds[:, 1:].squeeze().tolist())

    def within(self, names):
        region = self.floors + np.zeros(len(names)), self.caps + np.zeros(len(names))
        sides = np.sort(self.units.shown(np.array(region)), axis=0).T.tolist()
        return {
            name: tuple(side if np.isfinite(side) else None for side in pair)
            for name, pair in zip(names, sides, strict=True)
            if np.isfinite(pair).any()
        }

    def __str__(self):
        fields = {
            **vars(self),
            "model": None,
            "units": None,
            **vars(self.model),
            **vars(self.units),
        }
        hidden = "model", "answers", "black_box"
        return "\n".join(f"{name}: {value}" for name, value in fields.items() if name not in hidden)


def stream(seed, name):
    return np.random.default_rng([seed, crc32(name.encode())])


def make_case(seed):
    kind = min(KINDS, key=lambda name: stream(seed, name).exponential() / KINDS[name].share)
    model = KINDS[kind].draw(stream(seed, "model"))
    case = Case(seed, kind, model, Units.plain(model))
    rng = case.stream("size")
    case.options = {"points": int(rng.integers(3, 8)) + model.n_obj - 2, "seed": seed % 3}
    if model.whole.all() and rng.random() < 0.7:
        case.options["points"] = "all" if "algebraic" in case.tags else 50
    elif "searched" in case.tags and not model.whole.all():
        case.options["max_evaluations"] = int(rng.integers(12, 30)) * (1 + 2 * model.n_equalities)
    for twist, share in TWISTS.items():
        rng = case.stream(twist.__name__)
        if rng.random() < share and twist(case, rng):
            case.twists.append(twist.__name__)
    return case


# A twist changes a case if it fits, and returns whether it does.


def steps(case, rng):
    """Whole variables that the user sees as 0.1, 0.35, 0.6 and so on."""
    if "searched" not in case.tags:
        return False
    case.model.traits["stepped"] = case.model.whole & ~case.model.traits["choices"]
    return case.model.traits["stepped"].any()


def conditional(case, rng):
    """The first variable exists only under some values of the last, and otherwise counts as 0."""
    model = case.model
    if "searched" not in case.tags or len(model.whole) < 2 or not model.whole[-1]:
        return False
    if model.n_equalities and not model.whole.all():
        return False
    values = rng.permutation(int(model.upper[-1]) + 1)[: rng.integers(1, 3)].tolist()
    model.traits["when"], inner = values, model.black_box
    model.black_box = lambda z: inner(present(model, z))
    return True


def design_constraint(case, rng):
    """On a weighted sum of the variables. No call may break it, so there the model has no value."""
    model = case.model
    if "searched" not in case.tags or model.n_equalities:
        return False
    weights = rng.integers(1, 4, len(model.whole))
    level, inner = weights @ present(model, model.random_design(rng)), model.black_box
    model.traits["rule"] = one_of(rng, "inequalities", "equalities"), weights, level
    model.black_box = lambda z: inner(z) if is_allowed(model, z) else None
    return True


def skips(case, rng):
    """A call that finds a limit broken gives no objectives."""
    case.model.traits["skips"] = "searched" in case.tags
    return case.model.traits["skips"]


def all_paid(case, rng):
    if "searched" not in case.tags:
        return False
    case.options["points"] = "all"
    return True


def signs(case, rng):
    if "regression" in case.tags:
        return False
    signs, k = rng.choice([1.0, -1.0], len(case.units.signs)), case.model.n_obj
    if "searched" in case.tags:  # a Simulation has its maximized objectives last
        signs[:k] = -np.sort(-signs[:k])
    case.units.signs = signs
    return True


def units(case, rng):
    case.units.units = 10.0 ** rng.integers(-6, 7, len(case.units.units))
    return True


def offsets(case, rng):
    if "regression" in case.tags or "decades" in case.model.traits:
        return False
    case.units.offsets = rng.choice([0, -5, 5, -100, 1e4], len(case.units.offsets))
    return True


def variable_units(case, rng):
    whole = case.model.whole
    case.units.scales = np.where(whole, 1, 10.0 ** rng.integers(-4, 5, len(whole)))
    return True


def variable_offsets(case, rng):
    if "regression" in case.tags:
        return False
    shifts = rng.choice([0, 3, -10, 1000 if "called" in case.tags else 20], len(case.model.whole))
    counted = case.model.traits.get("choices", np.False_) | case.model.traits.get("stepped", False)
    case.units.shifts = shifts * case.units.scales * ~counted
    return True


def start(case, rng):
    model = case.model
    if "called" not in case.tags or "rule" in model.traits or not model.answers.ends:
        return False
    end, _ = one_of(rng, *model.answers.ends)
    distance = one_of(rng, 0, 1e-11, 1e-7, 1e-3, 1e3)
    z = np.clip(end + distance * rng.choice([-1, 1], len(end)), model.lower, model.upper)
    case.units.start = np.where(model.whole, z.round(), z)
    return True


def extent(case):
    """The ends' objectives as rows, or None where the front is about one point or has a penalty."""
    F = np.array([f for _, f in case.model.answers.ends])
    return F if len(F) and np.ptp(F, axis=0).min() > 0.01 and F.max() < 1e5 else None


def given_weights(case, rng):
    if "searched" in case.tags:
        return False
    case.weights = 10 ** rng.uniform(-1, 1, (3, case.model.n_obj))
    case.weights[0, rng.integers(case.model.n_obj)] *= rng.integers(2)
    del case.options["points"]
    return True


def given_bounds(case, rng):
    if "searched" in case.tags or case.given or (F := extent(case)) is None:
        return False
    mixes = rng.dirichlet(np.ones(len(F)), 3) @ F
    case.bounds = mixes + rng.uniform(0.05, 0.5, mixes.shape) * (F.max(axis=0) + 0.1 - mixes)
    case.bounds[:, 0] = np.inf
    del case.options["points"]
    return True


def by_name(case, rng):
    """Bounds that leave any one objective free, for a search too."""
    if case.weights is not None:
        return True
    if not (case.given or rng.random() < 0.15) or (F := extent(case)) is None:
        return False
    mixes = rng.dirichlet(np.ones(len(F)), 2) @ F
    case.bounds = mixes + rng.uniform(0.05, 0.5, mixes.shape) * (F.max(axis=0) + 0.1 - mixes)
    case.bounds[:, rng.integers(len(F))] = np.inf
    case.options.pop("points", None)
    return True


def within(case, rng):
    """A cap, a floor or both on one objective, and of three perhaps a cap on another."""
    if case.given or (F := extent(case)) is None:
        return False
    k, (low, high) = len(F), np.sort(rng.uniform(0.15, 0.85, 2)) + np.array([-0.05, 0.05])
    floors, caps = (F.min(axis=0) + share * np.ptp(F, axis=0) for share in (low, high))
    if case.model.whole.all() and rng.random() < 0.5:  # sides that designs lie exactly on
        floors, caps = np.sort(rng.choice(case.model.answers.F.clip(max=1e5), 2), axis=0)
    j, sides = rng.integers(k), one_of(rng, "cap", "cap", "floor", "both")
    if rng.random() < 0.05:
        sides, caps = "cap", F.min(axis=0) - 1
    case.floors = np.where((np.arange(k) == j) & (sides != "cap"), floors, -np.inf)
    case.caps = np.where((np.arange(k) == j) & (sides != "floor"), caps, np.inf)
    if k > 2 and rng.random() < 0.3:
        case.caps[j - 1] = caps[j - 1]
    if "searched" in case.tags and case.model.whole.any() and rng.random() < 0.5:
        case.caps[j] = np.ceil(case.caps[j])
    return True


def method(case, rng):
    if case.given or case.options["points"] == "all" or "searched" in case.tags:
        return False
    methods = [{"scalarization": "epsilon-constraint"}]
    if "convex" in case.tags:
        methods.append({"scalarization": "epsilon-constraint", "placement": "uniform"})
    if "convex" in case.tags and "regression" not in case.tags:
        methods += [
            {"scalarization": name} for name in ("chebyshev", "augmented-epsilon-constraint")
        ]
    if "convex" in case.tags and "within" not in case.twists:
        methods.append({"placement": "uniform"})
    case.options |= one_of(rng, *methods)
    return True


def tol(case, rng):
    provable = "searched" not in case.tags and case.model.traits.get("gradients", True)
    has_floor = case.model.n_obj > 2 and np.isfinite(case.floors).any()
    if not provable or has_floor or case.given or "method" in case.twists:
        return False
    del case.options["points"]
    case.options["tol"] = 0.03 if case.model.n_obj == 2 and "convex" in case.tags else 0.15
    return True


def corners(case, rng):
    if case.kind != "linear arrays" or case.model.n_obj > 2 or case.given:
        return False
    if {"method", "tol"} & set(case.twists):
        return False
    case.options["points"] = "all"
    return True


def known(case, rng):
    """With their outputs where the problem is a Simulation, and sometimes without."""
    if "called" not in case.tags:
        return False
    model, rows = case.model, []
    case.known = [model.random_design(rng) for _ in range(rng.integers(1, 5))]
    case.known = [z for z in case.known if is_allowed(model, z)]
    for z in case.known:
        told = "searched" in case.tags and rng.random() < 0.7 and outputs(model, case.units, z)
        finite = told and np.isfinite(list(told.values())).all()
        rows.append(design(model, case.units, z) | (told if finite else {}))
    case.options["known"] = rows
    return True


def gap(case, rng):
    if case.tags != {"algebraic"} or "tol" in case.twists or case.options.get("points") == "all":
        return False
    case.options["gap"] = one_of(rng, 1e-3, 0.05, 0.5)
    return True


def hard(case, rng):
    """The first solves of an integer model get no time, so that it counts as hard."""
    return case.tags == {"algebraic"}


def is_linear(case):
    shapes = {term.shape for terms in case.model.formulas for term in terms}
    return "arrays" in case.kind and shapes == {"linear"}


def tool(case, rng):
    """The model as a modelling tool or a file has it."""
    name = one_of(rng, "mps", "lp", "pyomo", "pulp", "linopy", "gurobipy")
    if not is_linear(case) or (name in ("mps", "gurobipy") and not gurobi_environment()):
        return False
    case.model.traits["tool"] = name
    return True


def engine(case, rng):
    name = one_of(rng, "gurobi", "scip" if case.model.whole.any() else "clarabel")
    if not is_linear(case) or (name == "gurobi" and not gurobi_environment()):
        return False
    if name == "clarabel" and "corners" in case.twists:
        return False
    case.options["solver"] = name
    return True


def journal(case, rng):
    if not {"called", "algebraic"} & case.tags:
        return False
    changes = {}, {"max_evaluations": int(rng.integers(3, 10))}, {"seed": 7, "max_evaluations": 8}
    case.earlier = one_of(rng, *changes)
    return True


def batch(case, rng):
    if "searched" not in case.tags:
        return False
    case.options["batch"] = int(rng.integers(2, 6))
    return True


def jobs(case, rng):
    """Threads for an algebraic model. Processes take a second to start, and so are rare."""
    if not ("algebraic" in case.tags or ("called" in case.tags and rng.random() < 0.03)):
        return False
    case.options["jobs"] = 2
    return True


def asynchronous(case, rng):
    if "jobs" not in case.twists or "searched" not in case.tags or case.model.n_equalities:
        return False
    case.options.pop("batch", None)
    case.options["asynchronous"] = True
    return True


def stop(case, rng):
    if "jobs" in case.twists:
        return False
    way = one_of(rng, "max_evaluations", "time_limit", "interrupt", "error")
    by_calls = "called" in case.tags and way != "error"
    most = 3 if not by_calls else 12 if "searched" in case.tags else one_of(rng, 20, 100, 400)
    case.stop = way, int(rng.integers(1, most + 1)) + (way == "max_evaluations")
    if case.earlier is not None:  # then it is the first run that has met a budget
        case.earlier = case.earlier | {"max_evaluations": 2}
    return True


def ask_and_tell(case, rng):
    others = {"jobs", "stop", "batch", "journal", "by_name"} & set(case.twists)
    if "searched" not in case.tags or case.model.n_equalities or others:
        return False
    case.asks = int(rng.integers(1, 5))
    return True


def noise(case, rng):
    """On every output. The user says so, unless a search has the budget to find out."""
    if "searched" not in case.tags or case.model.n_equalities:
        return False
    if case.options.keys() & {"scalarization", "placement", "tol", "strategy"}:
        return False
    if case.options.get("solver", "nsga2") != "nsga2":
        return False
    case.options["max_evaluations"] = int(rng.integers(30, 45))
    case.model.traits["noise"] = rng
    plain = not (case.stop or case.asks or case.earlier or case.given or "solver" in case.options)
    if not (plain and not case.model.whole.all() and rng.random() < 0.7):
        case.model.traits["noisy"] = True
    return True


TWISTS = {
    steps: 0.25,
    conditional: 0.25,
    design_constraint: 0.25,
    skips: 0.25,
    all_paid: 0.15,
    signs: 0.5,
    units: 0.4,
    offsets: 0.35,
    variable_units: 0.3,
    variable_offsets: 0.25,
    start: 0.4,
    given_weights: 0.08,
    given_bounds: 0.08,
    by_name: 0.5,
    within: 0.3,
    method: 0.25,
    tol: 0.12,
    corners: 0.3,
    gap: 0.2,
    hard: 0.2,
    tool: 0.6,
    engine: 0.4,
    known: 0.2,
    journal: 0.15,
    batch: 0.15,
    jobs: 0.1,
    asynchronous: 0.5,
    stop: 0.25,
    ask_and_tell: 0.25,
    noise: 0.15,
}
"""Each with the share of the cases that it is tried on, in this order."""
