"""From a Study to its assignments. Everything is made and checked here, before anything runs."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields, is_dataclass
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from moframe.errors import InputError, MoframeError, unknown_name
from moframe.problems.base import Problem
from moframe.registry import catalogue
from moframe.registry.catalogue import installed
from moframe.registry.lookup import as_problem
from moframe.registry.specs import Specs, in_file
from moframe.runs.choice import solver_of
from moframe.runs.plan import PLACEMENTS
from moframe.scalarizations.base import Scalarization
from moframe.strategies.base import Strategy
from moframe.strategies.choice import strategy_of
from moframe.studies.definition import Case, Definition, Method
from moframe.studies.folder import run_key
from moframe.support.inputs import require_count, require_positive
from moframe.workers.fingerprint import Fingerprint
from moframe.workers.shipping import pack
from moframe.workers.sources import Home, home_of

MOST_RUNS = 10**6
REFERENCE = {2: {"tol": 1e-5, "points": 500}, 3: {"tol": 1e-3, "points": 200}}  # by objectives


class Assignment(NamedTuple):
    key: str
    problem: bytes
    method: bytes
    """Pickled, so that each run starts from fresh objects with empty caches."""
    settings: dict[str, Any]
    timeout: float
    sources: tuple[tuple[str, str], ...]
    """The packages that the worker imports, each with the digest that it must have."""


@dataclass
class Packed:
    description: dict[str, Any]
    """What the folder's manifest says of it."""
    pickled: bytes


class Agenda:
    def __init__(self, study: Definition) -> None:
        self.study, self.inputs = study, [study.file] if study.file else []
        self._specs = Specs(study.file.parent if study.file else Path())
        self._sources: dict[str, str] = {}
        with self._about("seeds"):
            self.seeds = _seeds(study.seeds)
        if study.timeout is not None:
            with self._about("timeout"):
                require_positive(study.timeout, "timeout")
        for key, value in _budgets(study).items():
            with self._about(key):
                _check_budget(key, value)
        for key in ("problems", "methods"):
            with self._about(key):
                if not (isinstance(entries := getattr(study, key), Mapping) and entries):
                    raise InputError("It needs one or more, each under a name.")
        self.methods = {str(name): self._method(name, m) for name, m in study.methods.items()}
        self.problems = {str(name): self._problem(name, p) for name, p in study.problems.items()}
        budgets = sum(len(p.description["max_evaluations"]) for p in self.problems.values())
        if budgets * len(self.methods) * len(self.seeds) > MOST_RUNS:
            raise InputError(f"A study may have at most {MOST_RUNS:,} runs.")

    def manifest(self) -> dict[str, Any]:
        return {
            "name": str(self.study.name),
            "seeds": self.seeds,
            "problems": {name: entry.description for name, entry in self.problems.items()},
            "methods": {name: entry.description for name, entry in self.methods.items()},
        }

    def assignments(self) -> Iterator[Assignment]:
        sources, default = tuple(sorted(self._sources.items())), cloudpickle.dumps({})
        for problem in self.problems.values():
            case, pickled = problem.description, problem.pickled
            timeout = self.study.timeout or (
                2 * case["time_limit"] + 10 if case["time_limit"] else 3600
            )
            if case["reference"]:
                settings = REFERENCE[len(case["objectives"])]
                yield Assignment(case["reference"], pickled, default, settings, timeout, sources)
            for budget in case["max_evaluations"]:
                for seed in self.seeds:
                    settings = {"points": case["points"], "time_limit": case["time_limit"]}
                    settings |= {"max_evaluations": budget, "seed": seed}
                    for method in self.methods.values():
                        key = run_key(case, method.description, budget, seed)
                        yield Assignment(key, pickled, method.pickled, settings, timeout, sources)

    def _problem(self, name: str, given: object) -> Packed:
        case, key = given if isinstance(given, Case) else Case(given), f"problems.{name}"
        with self._about(key):
            made, essence = self._make("problem", case.problem, case.options)
            problem = as_problem(made)
            pickled, digest = self._packed(problem, essence)
        budgets = _budgets(self.study) | {k: v for k, v in _budgets(case).items() if v is not None}
        for budget, value in budgets.items():
            with self._about(f"{key}.{budget}"):
                budgets[budget] = _check_budget(budget, value, problem.n_obj)
        reference = Fingerprint(digest, "reference").digest if _is_provable(problem) else None
        description = {"problem": _shown(case.problem), "options": _shown(case.options), **budgets}
        description |= {"objectives": problem.objective_names, "signs": problem.signs.tolist()}
        description |= {"variables": problem.n_var, "fingerprint": digest, "reference": reference}
        return Packed(description, pickled)

    def _method(self, name: str, given: object) -> Packed:
        given = Method(strategy=given) if isinstance(given, Strategy) else given
        method, key = given if isinstance(given, Method) else Method(given), f"methods.{name}"
        with self._about(f"{key}.solver"):
            solver, essence = self._make("solver", method.solver, method.options)
            if solver != "auto":
                solver_of(solver)
        with self._about(f"{key}.scalarization"):
            way, way_essence = self._make(
                "scalarization", method.scalarization, method.scalarization_options
            )
            if not (isinstance(way, Scalarization) or way == "auto"):
                raise InputError(f"It must be a name or a Scalarization, not {way!r}.")
        with self._about(f"{key}.strategy"):
            strategy, strategy_essence = self._make(
                "strategy", method.strategy, method.strategy_options
            )
            if strategy != "auto":
                strategy_of(strategy)
        with self._about(f"{key}.placement"):
            if str(method.placement) not in PLACEMENTS:
                raise InputError(unknown_name("placement", str(method.placement), PLACEMENTS))
        with self._about(key):
            arguments = {"solver": solver, "scalarization": way, "placement": method.placement}
            arguments["strategy"] = strategy
            candidates = _others("solver") if solver == "auto" else []
            candidates += _others("strategy") if strategy == "auto" else [strategy_essence]
            pickled, digest = self._packed(
                arguments, (essence, way_essence, method.placement, *candidates)
            )
        description = {field.name: _shown(getattr(method, field.name)) for field in fields(method)}
        if isinstance(method.solver, str) and is_dataclass(solver):  # with the defaults too
            description["options"] = {
                f.name: _shown(getattr(solver, f.name)) for f in fields(solver)
            }
        return Packed(description | {"fingerprint": digest}, pickled)

    def _make(self, kind: str, spec: object, options: object) -> tuple[Any, object]:
        """The object, and what its fingerprint is taken of."""
        if not isinstance(options, Mapping):
            raise InputError(f"options must be a table, not {options!r}.")
        if not isinstance(spec, str) or (spec == "auto" and kind != "problem"):
            if options:
                raise InputError(f"Options need a {kind} that is given by its name.")
            return spec, spec
        folder = self._specs.folder
        files = {key: path for key, value in options.items() if (path := _file(folder, key, value))}
        self.inputs += files.values()
        made = self._specs.make(kind, spec, {**options, **{k: str(v) for k, v in files.items()}})
        bundled = not in_file(spec) and _is_bundled(installed().find(kind, spec.partition(":")[0]))
        return made, (spec, sorted({**options, **files}.items())) if bundled else (made, files)

    def _packed(self, thing: object, essence: object) -> tuple[bytes, str]:
        """Its pickle and digest."""
        fingerprint = Fingerprint(essence)
        pickled = pack(thing, fingerprint)
        self._sources |= fingerprint.sources
        return pickled, fingerprint.digest

    @contextmanager
    def _about(self, key: str) -> Iterator[None]:
        where = f"{self.study.file}: {key}" if self.study.file else key
        try:
            yield
        except MoframeError as error:
            raise InputError(f"{where}: {error}") from None
        except Exception as error:
            raise InputError(f"{where}: {type(error).__name__}: {error}") from error


def _budgets(holder: Definition | Case) -> dict[str, Any]:
    return {key: getattr(holder, key) for key in ("points", "max_evaluations", "time_limit")}


def _check_budget(key: str, value: Any, n_obj: int = 2) -> Any:
    """The value in plain numbers; `max_evaluations` as a rising list."""
    if key == "points":
        require_count(value, key, least=n_obj)
        return int(value)
    if key == "time_limit":
        if value is not None:
            require_positive(value, key)
        return value and float(value)
    values = value if isinstance(value, list | tuple | range) and value else [value]
    if values == [None] or values == [float("inf")]:
        return [None]
    values = [int(v) if isinstance(v, float) and v.is_integer() else v for v in values]  # as 1e4
    for budget in values:
        require_count(budget, key)
    return sorted(set(map(int, values)))


def _seeds(given: Any) -> list[int]:
    if isinstance(given, Integral | float | str):
        require_count(given, "seeds")
        given = range(int(given))
    if not 0 < len(given) <= MOST_RUNS:
        raise InputError(f"There must be from 1 to {MOST_RUNS:,} seeds.")
    for seed in given:
        require_count(seed, "Each seed", least=0)
    if len(set(given)) < len(given):
        raise InputError("A seed is repeated, which would count one run twice.")
    return list(map(int, given))


def _is_provable(problem: Problem) -> bool:
    has_proofs = problem.has_lower_bounds or problem.proves_by_cuts
    return problem.convex and has_proofs and problem.n_obj in REFERENCE


def _file(folder: Path, key: str, value: object) -> Path | None:
    """The file that an option names, if it does. A bare word may as well be a column's name."""
    if not isinstance(value, str | Path) or len(str(value)) > 250:
        return None
    path = folder / value
    looks_so = path.suffix or path.parent != folder or key in ("data", "file", "path")
    return path if looks_so and path.is_file() else None


def _is_bundled(entry: catalogue.Entry) -> bool:
    return home_of(entry.factory.__module__) is Home.LIBRARY


def _others(kind: str) -> list[object]:
    """Those that "auto" may pick, beside moframe's own."""
    entries = (entry for rivals in installed().claims(kind).values() for entry in rivals)
    return [entry.factory for entry in entries if not _is_bundled(entry)]


def _shown(value: object) -> object:
    """For the manifest: plain values as they are, and others in a few words."""
    if isinstance(value, Mapping):
        return {str(key): _shown(item) for key, item in value.items()}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Sequence) and len(value) <= 20:
        return list(map(_shown, value))
    plain = is_dataclass(value) or isinstance(value, Path)
    return str(value) if plain else type(value).__name__
