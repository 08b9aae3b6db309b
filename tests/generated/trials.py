"""Carry out a case as a user would, and keep all that can be seen from outside."""

import time
import warnings
from dataclasses import dataclass, field
from functools import partial
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import moframe as mf
from moframe_algebraic.integer import search_region

from .cases import Case
from .kinds import KINDS
from .posing import outputs, undesign

TIME_LIMIT = 1e4  # seconds, which only a jump of the clock can use up


class PlannedError(Exception):
    """What a user's `progress` function raises."""


@dataclass
class Trial:
    case: Case
    problem: mf.Problem | None = None
    options: dict = field(default_factory=dict)
    """All arguments of `solve`."""
    front: mf.Front | None = None
    warnings: list[str] = field(default_factory=list)
    calls: list = field(default_factory=list)
    """Each z at which this run has called the function, unless it was in a worker."""
    stopped: bool = False
    """Whether the case's stop has come about. A budget counts as soon as it is given."""
    earlier: "Trial | None" = None
    """The run that has filled the journal."""


class Watch:
    """Counts a run's calls and reports, and stops it as the case says."""

    def __init__(self, stop, by_calls):
        self.way, self.countdown = stop or (None, -1)
        self.by_calls = by_calls and self.way != "error"  # in a call, an error is only a failure
        self.calls, self.skipped, self.running = [], 0.0, True

    def __getstate__(self):
        """What it has seen is no part of the problem's fingerprint, nor of a worker's copy."""
        return {"running": False}

    def on_call(self, z):
        if self.running:
            if self.by_calls:
                self._tick()
            self.calls.append(z)

    def on_progress(self, done, total):
        if not self.by_calls:
            self._tick()

    def _tick(self):
        self.countdown -= 1
        if self.countdown != 0:
            return
        if self.way == "time_limit":
            self.skipped = 2 * TIME_LIMIT
        elif self.way == "interrupt":
            raise KeyboardInterrupt
        elif self.way == "error":
            raise PlannedError


def carry_out(case):
    with TemporaryDirectory() as folder:
        if case.earlier is None:
            reopened = case.asks and case.seed % 2
            return run(case, {"journal": Path(folder, "lab.jsonl")} if reopened else {}, case.stop)
        journal = {"journal": Path(folder, "journal.jsonl")}
        earlier = run(case, journal | case.earlier, stop=None)
        trial = run(case, journal, case.stop)
        trial.earlier = earlier
        return trial


def run(case, changes, stop):
    watch = Watch(stop, by_calls="called" in case.tags)
    problem = KINDS[case.kind].pose(case.model, case.units, watch.on_call)
    options = case.options | changes
    if case.given:
        options["scalarization"] = case.scalarization(problem.objective_names)
    if within := case.within(problem.objective_names):
        options["within"] = within
    if watch.way == "max_evaluations":
        options["max_evaluations"] = watch.countdown
    elif watch.way:
        options |= {"progress": watch.on_progress, "time_limit": TIME_LIMIT}

    trial, monotonic = Trial(case, problem, options, calls=watch.calls), time.monotonic
    with (
        warnings.catch_warnings(record=True) as caught,
        patch("time.monotonic", lambda: monotonic() + watch.skipped),
        patch.object(search_region, "PATIENCE", 1e-9 if "hard" in case.twists else inf),
    ):
        warnings.simplefilter("always")
        try:
            trial.front = ask_and_tell(trial) if case.asks else mf.solve(problem, **options)
        except Exception as error:
            # A function that has failed at every call is taken to have a bug.
            hopeless = "mesh" in str(error) and all(
                case.model.values(z) is None for z in watch.calls
            )
            if not (isinstance(error, PlannedError) or hopeless):
                raise
            trial.front, trial.stopped = error.front, True
    watch.running = False
    trial.stopped |= watch.way == "max_evaluations" or (stop is not None and watch.countdown <= 0)
    shown = (w for w in caught if issubclass(w.category, (mf.MoframeWarning, RuntimeWarning)))
    trial.warnings = [str(warning.message) for warning in shown]
    return trial


def ask_and_tell(trial):
    """Each batch is told backwards, and its first design twice."""
    case, options = trial.case, trial.options
    names = "seed", "points", "known", "within", "journal"
    opened = partial(mf.Search, trial.problem, **{n: options[n] for n in names if n in options})
    search = opened()
    while len(trial.calls) < options.get("max_evaluations", 99) and (
        asked := search.ask(case.asks)
    ):
        if "journal" in options:  # the results come on another day
            search.close()
            search = opened()
        assert search.pending == asked
        designs = [*asked[::-1], asked[0]]
        Z = [undesign(case.model, case.units, cells) for cells in designs]
        search.tell(designs, [outputs(case.model, case.units, z) for z in Z])
        trial.calls += Z
    search.close()
    return search.front()
