"""From a Study to its assignments. Everything is made and checked here, before anything runs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from inspect import isfunction
from os import PathLike, fspath
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from moframe.errors import InputError, MoframeError, unknown_name
from moframe.problems.base import Problem
from moframe.registry import catalogue
from moframe.registry.catalogue import installed
from moframe.registry.lookup import as_problem
from moframe.registry.specs import Specs, in_file, registered
from moframe.studies.definition import (
    MOST_RUNS,
    OPTIONS,
    Case,
    Definition,
    Entry,
    Method,
    budgets_of,
    cases_of,
    checked_budget,
    checked_seeds,
    methods_of,
)
from moframe.studies.folder import (
    VERSION,
    GivenReference,
    Manifest,
    MethodEntry,
    ProblemEntry,
    Slot,
)
from moframe.studies.front_files import files_of, read_front
from moframe.studies.reference import given_reference, reference_point
from moframe.studies.trial import Arguments, Settings, check_argument
from moframe.support.inputs import Array, require_positive
from moframe.workers.fingerprint import Fingerprint
from moframe.workers.shipping import pack
from moframe.workers.sources import Home, home_of

PROOF = {2: Settings(points=500, tol=1e-5), 3: Settings(points=200, tol=1e-3)}  # by objectives
REFERENCE = "(reference front)"  # in the place of a method's name


class Packed(NamedTuple):
    pickled: bytes
    """So that each run starts from fresh objects with empty caches."""
    digest: str
    doubt: str
    """What the digest may have missed."""


class Job(NamedTuple):
    """A run for a worker."""

    problem: bytes
    method: bytes
    settings: Settings
    timeout: float
    sources: tuple[tuple[str, str], ...]
    doubt: str


class Assignment(NamedTuple):
    slot: Slot
    key: str
    work: Job | Array
    """Or another tool's rows."""


class Agenda:
    def __init__(self, study: Definition) -> None:
        self._study = study
        self._maker = Maker(study.file.parent if study.file else Path())
        self._problems: dict[str, Packed] = {}
        self._methods = {REFERENCE: self._maker.pack(Arguments(), ())}
        self._outside: dict[Slot, Array] = {}
        self.references: dict[str, GivenReference] = {}
        with self._about("seeds"):
            seeds = checked_seeds(study.seeds)
        if study.timeout is not None:
            with self._about("timeout"):
                require_positive(study.timeout, "timeout")
        for key, value in budgets_of(study).items():
            with self._about(key):
                checked_budget(key, value)
        cases = self._expanded("problems", cases_of)
        methods = self._expanded("methods", methods_of)
        _require_few(len(cases) * len(methods) * len(seeds))
        self.manifest = Manifest(
            name=str(study.name),
            seeds=seeds,
            methods={name: self._method(name, *entry) for name, entry in methods.items()},
            problems={name: self._problem(name, *entry) for name, entry in cases.items()},
        )
        budgets = sum(len(problem.max_evaluations) for problem in self.manifest.problems.values())
        _require_few(budgets * len(methods) * len(seeds))
        for name, method in self.manifest.methods.items():
            if method.fronts:
                digest = self._read_outside(name, method.fronts, method.entry)
                self.manifest.methods[name] = replace(method, fingerprint=digest)
        self.inputs = self._maker.inputs + ([study.file] if study.file else [])
        self._sources = tuple(sorted(self._maker.sources.items()))

    def assignments(self) -> Iterator[Assignment]:
        manifest = self.manifest
        for name, problem in manifest.problems.items():
            if problem.reference:
                slot = Slot(name, REFERENCE, None, 0)
                job = self._job(slot, PROOF[len(problem.objectives)])
                yield Assignment(slot, problem.reference, job)
            # By seed, so that an interrupted study has all its methods.
            slots = sorted(manifest.slots(name), key=lambda s: (s.max_evaluations or 0, s.seed))
            for slot in slots:
                budget = manifest.methods[slot.method].granted(slot.max_evaluations)
                settings = Settings(problem.points, budget, problem.time_limit, slot.seed)
                work = self._outside[slot] if slot in self._outside else self._job(slot, settings)
                yield Assignment(slot, manifest.key(slot), work)

    def _job(self, slot: Slot, settings: Settings) -> Job:
        problem, method = self._problems[slot.problem], self._methods[slot.method]
        time_limit = self.manifest.problems[slot.problem].time_limit
        timeout = self._study.timeout or (2 * time_limit + 10 if time_limit else 3600)
        doubt = problem.doubt or method.doubt
        return Job(problem.pickled, method.pickled, settings, timeout, self._sources, doubt)

    def _expanded(
        self, kind: str, expand: Callable[[str, object], dict[str, Entry]]
    ) -> dict[str, tuple[str, Entry]]:
        """Each Case or Method by its name, with that of the entry from which it comes."""
        with self._about(kind):
            if not (isinstance(entries := getattr(self._study, kind), Mapping) and entries):
                raise InputError("It needs one or more, each under a name.")
        found: dict[str, dict[str, Entry]] = {}
        for entry, given in entries.items():
            with self._about(f"{kind}.{entry}"):
                for name, each in expand(str(entry), given).items():
                    found.setdefault(name, {})[str(entry)] = each
        return {
            name if len(rivals) == 1 or name == entry else f"{entry} {name}": (entry, each)
            for name, rivals in found.items()
            for entry, each in rivals.items()
        }

    def _problem(self, name: str, entry: str, case: Case) -> ProblemEntry:
        key = f"problems.{entry}"
        with self._about(key if name == entry else f"{key} ({name})"):
            made, essence = self._maker.make("problem", case.problem, case.options)
            problem = as_problem(made)
            self._problems[name] = self._maker.pack(problem, essence)
        budgets = budgets_of(self._study)
        budgets |= {k: v for k, v in budgets_of(case).items() if v is not None}
        for budget, value in budgets.items():
            with self._about(f"{key}.{budget}"):
                budgets[budget] = checked_budget(budget, value, problem.n_obj)
        digest = self._problems[name].digest
        given = proof = point = None
        if not (isinstance(case.reference, str) and case.reference == "pooled"):
            with self._about(f"{key}.reference"):
                given = self._given(name, case.reference, problem)
            if given is None and _is_provable(problem):
                proof = Fingerprint(digest, "reference", VERSION).digest
        if case.reference_point is not None:
            with self._about(f"{key}.reference_point"):
                point = reference_point(case.reference_point, problem)
                if given and not ((given.F - point) * problem.signs < 0).all(axis=1).any():
                    raise InputError("No point of the reference front is better in all objectives.")
        return ProblemEntry(
            problem=_shown(case.problem),
            options=_shown(case.options),
            objectives=list(problem.objective_names),
            signs=problem.signs.tolist(),
            variables=problem.n_var,
            fingerprint=digest,
            entry=entry,
            given=given.key if given else None,
            reference=proof,
            reference_point=None if point is None else point.tolist(),
            **budgets,
        )

    def _given(self, name: str, wish: object, problem: Problem) -> GivenReference | None:
        if isinstance(wish, str | PathLike):
            wish = fspath(wish).replace("{problem}", name)
            self._maker.inputs.append(self._maker.folder / wish)
        if given := given_reference(wish, problem, self._maker.folder):
            self.references[name] = given
        return given

    def _method(self, name: str, entry: str, method: Method) -> MethodEntry:
        key = f"methods.{entry}"
        if method.fronts is not None:
            with self._about(f"{key}.fronts"):
                if method != Method(fronts=method.fronts):
                    raise InputError("Another tool's fronts take no other key.")
                return MethodEntry(fronts=fspath(method.fronts), entry=entry)
        arguments: dict[str, Any] = {}
        essences = []
        for part in (field.name for field in fields(Arguments)):
            with self._about(f"{key}.{part}"):
                made = essence = getattr(method, part)
                if part in OPTIONS:
                    made, essence = self._maker.make(part, made, getattr(method, OPTIONS[part]))
                check_argument(part, made)
                arguments[part] = made
                essences.append(_unbundled(part) if made == "auto" else essence)
        with self._about(f"{key}.max_evaluations"):
            most, *others = checked_budget("max_evaluations", method.max_evaluations)
            if others:
                raise InputError("A method takes one number, the most that it is given.")
        with self._about(key):
            self._methods[name] = self._maker.pack(Arguments(**arguments), essences)
        shown = {key: _shown(value) for key, value in vars(method).items() if key != "grid"}
        if isinstance(method.solver, str) and is_dataclass(solver := arguments["solver"]):
            shown["options"] = {f.name: _shown(getattr(solver, f.name)) for f in fields(solver)}
        shown["max_evaluations"] = most
        return MethodEntry(**shown, fingerprint=self._methods[name].digest, entry=entry)

    def _read_outside(self, name: str, pattern: str, entry: str) -> str:
        """Returns the digest of its files' rows."""
        problems = self.manifest.problems
        own = (s for problem in problems for s in self.manifest.slots(problem) if s.method == name)
        with self._about(f"methods.{entry}.fronts"):
            paths = files_of(pattern, self._maker.folder, own)
            fronts = {
                s: read_front(path, problems[s.problem].objectives) for s, path in paths.items()
            }
        self._outside |= fronts
        self._maker.inputs += paths.values()
        return Fingerprint([*fronts.values()]).digest

    @contextmanager
    def _about(self, key: str) -> Iterator[None]:
        where = f"{self._study.file}: {key}" if self._study.file else key
        try:
            yield
        except MoframeError as error:
            raise InputError(f"{where}: {error}") from None
        except Exception as error:
            raise InputError(f"{where}: {type(error).__name__}: {error}") from error


class Maker:
    """Problems and methods as objects, with a pickle for workers and a fingerprint."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._specs = Specs(folder)
        self.inputs: list[Path] = []
        """The files that options name."""
        self.sources: dict[str, str] = {}
        """The packages that a worker imports, each with the digest that it must have."""

    def make(self, kind: str, spec: object, options: Mapping[str, Any]) -> tuple[Any, object]:
        """The object, and what its fingerprint is taken of."""
        if isinstance(spec, type) or isfunction(spec):
            return (made := spec(**options)), made
        if not isinstance(spec, str) or (spec == "auto" and kind != "problem"):
            if options:
                raise InputError(f"Options need a {kind} that is given by its name or its class.")
            return spec, spec
        files = {k: path for k, value in options.items() if (path := _file(self.folder, k, value))}
        self.inputs += files.values()
        entry = None if in_file(spec) else _entry(kind, spec)
        made = self._specs.make(kind, spec, {**options, **{k: str(v) for k, v in files.items()}})
        if entry and _is_bundled(entry):
            return made, (spec, sorted({**options, **files}.items()))
        return made, (made, files)

    def pack(self, thing: object, essence: object) -> Packed:
        fingerprint = Fingerprint(essence)
        pickled = pack(thing, fingerprint)
        self.sources |= fingerprint.sources
        return Packed(pickled, fingerprint.digest, fingerprint.doubt)


def _entry(kind: str, spec: str) -> catalogue.Entry:
    name, _ = registered(kind, spec)
    if kind == "problem" and name not in installed().claims(kind):
        known = [*installed().claims("problem"), *installed().claims("suite")]
        unknown = unknown_name("problem or suite", spec, known)
        raise InputError(f"{unknown} One of pymoo's is written 'pymoo:NAME'.")
    return installed().find(kind, name)


def _unbundled(kind: str) -> list[object]:
    """Those that "auto" may pick, beside moframe's own."""
    if kind == "scalarization":
        return []
    entries = (entry for rivals in installed().claims(kind).values() for entry in rivals)
    return [entry.factory for entry in entries if not _is_bundled(entry)]


def _shown(value: object) -> Any:
    """For the manifest: plain values as they are, and others in a few words."""
    if isinstance(value, Mapping):
        return {str(key): _shown(item) for key, item in value.items()}
    if isinstance(value, str | int | float | None):
        return value
    if isinstance(value, Sequence) and len(value) <= 20:
        return list(map(_shown, value))
    plain = is_dataclass(value) or isinstance(value, Path | np.generic)
    return str(value) if plain else type(value).__name__


def _file(folder: Path, key: str, value: object) -> Path | None:
    """The file that an option names, if it does. A bare word may as well be a column's name."""
    if not isinstance(value, str | Path) or len(str(value)) > 250:
        return None
    path = folder / value
    looks_so = path.suffix or path.parent != folder or key in ("data", "file", "path")
    return path if looks_so and path.is_file() else None


def _is_bundled(entry: catalogue.Entry) -> bool:
    return home_of(entry.factory.__module__) is Home.LIBRARY


def _is_provable(problem: Problem) -> bool:
    has_proofs = problem.has_lower_bounds or problem.proves_by_cuts
    return problem.convex and has_proofs and problem.n_obj in PROOF


def _require_few(runs: int) -> None:
    if runs > MOST_RUNS:
        raise InputError(f"A study may have at most {MOST_RUNS:,} runs.")
