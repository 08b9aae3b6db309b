"""From a Study to its assignments. Everything is made and checked here, before anything runs."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle

from moframe.errors import InputError, MoframeError, unknown_name
from moframe.problems.base import Problem
from moframe.registry.lookup import as_problem
from moframe.runs.choice import solver_of
from moframe.runs.plan import PLACEMENTS
from moframe.runs.request import Request
from moframe.scalarizations.base import Scalarization
from moframe.strategies.choice import strategy_of
from moframe.studies.budgets import MOST_RUNS, budgets_of, checked_budget, checked_seeds
from moframe.studies.definition import Case, Definition, Method
from moframe.studies.expansion import cases_of, methods_of
from moframe.studies.folder import Slot, encode_run, granted, run_key, slots
from moframe.studies.front_files import read_front
from moframe.studies.given_reference import given_reference, reference_point
from moframe.studies.making import Maker, shown, unbundled
from moframe.studies.outside import as_run, files_of
from moframe.support.inputs import Array, require_positive
from moframe.workers.fingerprint import Fingerprint

PROOF = {2: {"tol": 1e-5, "points": 500}, 3: {"tol": 1e-3, "points": 200}}  # by objectives
REFERENCE = "(reference front)"  # in the place of a method's name


class Job(NamedTuple):
    """What a worker gets."""

    problem: bytes
    method: bytes
    """Pickled, so that each run starts from fresh objects with empty caches."""
    settings: dict[str, Any]
    timeout: float
    sources: tuple[tuple[str, str], ...]


class Assignment(NamedTuple):
    slot: Slot
    key: str
    work: Job | Callable[[], bytes]
    """Or a function that gives the run's file, where there is nothing to solve."""


class Agenda:
    def __init__(self, study: Definition) -> None:
        self._study, self._maker = study, Maker(study.file.parent if study.file else Path())
        self._problems: dict[str, bytes] = {}
        self._methods: dict[str, bytes] = {}
        self._references: dict[str, dict[str, Any]] = {}
        self._outside: dict[Slot, Array] = {}
        with self._about("seeds"):
            seeds = checked_seeds(study.seeds)
        if study.timeout is not None:
            with self._about("timeout"):
                require_positive(study.timeout, "timeout")
        for key, value in budgets_of(study).items():
            with self._about(key):
                checked_budget(key, value)
        cases, methods = self._expanded("problems"), self._expanded("methods")
        self._require_few(len(cases) * len(methods) * len(seeds))
        described = {name: self._method(name, *entry) for name, entry in methods.items()}
        problems = {name: self._problem(name, *entry) for name, entry in cases.items()}
        budgets = sum(len(case["max_evaluations"]) for case in problems.values())
        self._require_few(budgets * len(methods) * len(seeds))
        self.manifest: dict[str, Any] = {
            "name": str(study.name), "seeds": seeds, "problems": problems, "methods": described,
        }  # fmt: skip
        for name, method in described.items():
            if method.get("fronts"):
                self._read_outside(name, method)
        self.inputs = self._maker.inputs + ([study.file] if study.file else [])

    def assignments(self) -> Iterator[Assignment]:
        sources, manifest = tuple(sorted(self._maker.sources.items())), self.manifest
        for name, case in manifest["problems"].items():
            usual = 2 * case["time_limit"] + 10 if case["time_limit"] else 3600
            job = partial(
                Job, self._problems[name], timeout=self._study.timeout or usual, sources=sources
            )
            reference = Slot(name, REFERENCE, None, 0)
            if name in self._references:
                yield Assignment(
                    reference, case["given"], partial(encode_run, self._references[name])
                )
            if case["reference"]:
                settings = PROOF[len(case["objectives"])]
                yield Assignment(reference, case["reference"], job(cloudpickle.dumps({}), settings))
            # By seed, so that an interrupted study has all its methods.
            for slot in sorted(
                slots(manifest, name), key=lambda s: (s.max_evaluations or 0, s.seed)
            ):
                key, method = run_key(manifest, slot), manifest["methods"][slot.method]
                if slot in self._outside:
                    yield Assignment(slot, key, partial(as_run, self._outside[slot], case))
                else:
                    settings = {"points": case["points"], "time_limit": case["time_limit"]}
                    budget: Any = granted(method, slot.max_evaluations)
                    settings |= {"max_evaluations": budget, "seed": slot.seed}
                    yield Assignment(slot, key, job(self._methods[slot.method], settings))

    def _expanded(self, kind: str) -> dict[str, tuple[str, Any]]:
        """Each Case or Method by its name, with that of the entry from which it comes."""
        with self._about(kind):
            if not (isinstance(entries := getattr(self._study, kind), Mapping) and entries):
                raise InputError("It needs one or more, each under a name.")
        found: dict[str, dict[str, Any]] = {}
        for entry, given in entries.items():
            with self._about(f"{kind}.{entry}"):
                expand = cases_of if kind == "problems" else methods_of
                for name, each in expand(str(entry), given).items():
                    found.setdefault(name, {})[str(entry)] = each
        return {
            name if len(rivals) == 1 or name == entry else f"{entry} {name}": (entry, each)
            for name, rivals in found.items()
            for entry, each in rivals.items()
        }

    def _problem(self, name: str, entry: str, case: Case) -> dict[str, Any]:
        key, maker = f"problems.{entry}", self._maker
        with self._about(key if name == entry else f"{key} ({name})"):
            made, essence = maker.make("problem", case.problem, case.options)
            problem = as_problem(made)
            self._problems[name], digest = maker.pack(problem, essence)
        budgets = budgets_of(self._study) | {
            k: v for k, v in budgets_of(case).items() if v is not None
        }
        for budget, value in budgets.items():
            with self._about(f"{key}.{budget}"):
                budgets[budget] = checked_budget(budget, value, problem.n_obj)
        description = {"problem": shown(case.problem), "options": shown(case.options), **budgets}
        description |= {"objectives": problem.objective_names, "signs": problem.signs.tolist()}
        description |= {"variables": problem.n_var, "fingerprint": digest, "entry": entry}
        return description | self._references_of(name, key, case, problem, digest)

    def _references_of(
        self, name: str, key: str, case: Case, problem: Problem, digest: str
    ) -> dict[str, Any]:
        """For the manifest, the keys of two runs: a "given" front's, or the "reference" run's."""
        given, record, found = case.reference, None, dict[str, Any](reference=None)
        with self._about(f"{key}.reference"):
            if not (isinstance(given, str) and given == "pooled"):
                if isinstance(given, str | PathLike):
                    given = fspath(given).replace("{problem}", name)
                    self._maker.inputs.append(self._maker.folder / given)
                if record := given_reference(given, problem, self._maker.folder):
                    self._references[name], found["given"] = (
                        record,
                        Fingerprint(repr(record)).digest,
                    )
                elif _is_provable(problem):
                    found["reference"] = Fingerprint(digest, "reference").digest
        if case.reference_point is not None:
            with self._about(f"{key}.reference_point"):
                point = reference_point(case.reference_point, problem)
                if record and not ((record["F"] - point) * problem.signs < 0).all(axis=1).any():
                    raise InputError("No point of the reference front is better in all objectives.")
                found["reference_point"] = point.tolist()
        return found

    def _method(self, name: str, entry: str, method: Method) -> dict[str, Any]:
        key, make = f"methods.{entry}", self._maker.make
        if method.fronts is not None:
            with self._about(f"{key}.fronts"):
                if method != Method(fronts=method.fronts):
                    raise InputError("Another tool's fronts take no other key.")
                return {"fronts": fspath(method.fronts), "entry": entry}
        with self._about(f"{key}.solver"):
            solver, essence = make("solver", method.solver, method.options)
            if solver != "auto":
                solver_of(solver)
        with self._about(f"{key}.scalarization"):
            way, way_essence = make(
                "scalarization", method.scalarization, method.scalarization_options
            )
            if not (isinstance(way, Scalarization) or way == "auto"):
                raise InputError(f"It must be a name or a Scalarization, not {way!r}.")
        with self._about(f"{key}.strategy"):
            strategy, strategy_essence = make("strategy", method.strategy, method.strategy_options)
            if strategy != "auto":
                strategy_of(strategy)
        with self._about(f"{key}.placement"):
            if str(method.placement) not in PLACEMENTS:
                raise InputError(unknown_name("placement", str(method.placement), PLACEMENTS))
        with self._about(f"{key}.max_evaluations"):
            most, *others = checked_budget("max_evaluations", method.max_evaluations)
            if others:
                raise InputError("A method takes one number, the most that it is given.")
        with self._about(key):
            arguments = {"solver": solver, "scalarization": way, "placement": method.placement}
            arguments |= {"strategy": strategy, "batch": method.batch}
            Request(batch=method.batch)  # which checks it
            candidates = unbundled("solver") if solver == "auto" else []
            candidates += unbundled("strategy") if strategy == "auto" else [strategy_essence]
            candidates += [method.batch] if method.batch else []
            self._methods[name], digest = self._maker.pack(
                arguments, (essence, way_essence, method.placement, *candidates)
            )
        description = {key: shown(value) for key, value in vars(method).items() if key != "grid"}
        if isinstance(method.solver, str) and is_dataclass(solver):  # with the defaults too
            description["options"] = {
                f.name: shown(getattr(solver, f.name)) for f in fields(solver)
            }
        return description | {"max_evaluations": most, "fingerprint": digest, "entry": entry}

    def _read_outside(self, name: str, method: dict[str, Any]) -> None:
        problems = self.manifest["problems"]
        own = (s for problem in problems for s in slots(self.manifest, problem) if s.method == name)
        with self._about(f"methods.{method['entry']}.fronts"):
            paths = files_of(method["fronts"], self._maker.folder, own)
            fronts = {
                s: read_front(path, problems[s.problem]["objectives"]) for s, path in paths.items()
            }
        method["fingerprint"] = Fingerprint([*fronts.values()]).digest
        self._outside |= fronts
        self._maker.inputs += paths.values()

    def _require_few(self, runs: int) -> None:
        if runs > MOST_RUNS:
            raise InputError(f"A study may have at most {MOST_RUNS:,} runs.")

    @contextmanager
    def _about(self, key: str) -> Iterator[None]:
        where = f"{self._study.file}: {key}" if self._study.file else key
        try:
            yield
        except MoframeError as error:
            raise InputError(f"{where}: {error}") from None
        except Exception as error:
            raise InputError(f"{where}: {type(error).__name__}: {error}") from error


def _is_provable(problem: Problem) -> bool:
    has_proofs = problem.has_lower_bounds or problem.proves_by_cuts
    return problem.convex and has_proofs and problem.n_obj in PROOF
