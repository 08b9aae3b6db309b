"""Tables of medians, a row for each problem and a column for each method."""

from collections.abc import Mapping, Sequence
from math import floor, log10
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from moframe.studies.folder import Manifest
from moframe.studies.reference import Reference
from moframe.studies.statistics import (
    DIGITS,
    LEVEL,
    all_alike,
    ranks_by_problem,
    too_few,
)
from moframe.support.output import counted, listed


class Measure(NamedTuple):
    title: str
    digits: int = 3
    """The fewest significant ones."""
    decimals: int | None = None
    """In their place, for what has a fixed scale."""
    is_score: bool = True
    """Whether it is taken of the points that are selected."""
    indicator: str | None = None
    """The one whose ranks and tests mark it. A cost has none, as a bad method may be cheap."""


MEASURES = {
    "hypervolume": Measure(
        "Hypervolume, as a share of the reference front's", decimals=4, indicator="hypervolume"
    ),
    "igd_plus": Measure("IGD+", indicator="igd_plus"),
    "epsilon": Measure("Additive epsilon", indicator="epsilon"),
    "volume": Measure("Hypervolume, in the objectives' own units", 5, indicator="hypervolume"),
    "igd": Measure("IGD, in the objectives' own units"),
    "returned_hypervolume": Measure(
        "Share of the hypervolume of the front that was returned", decimals=4, is_score=False
    ),
    "error_bound": Measure("Proved error bound", digits=2, is_score=False),
    "evaluations": Measure("Evaluations", decimals=0, is_score=False),
    "seconds": Measure("Seconds, without compiling", is_score=False),
}
MARKS = (
    "The best is bold, and a * marks what is significantly worse (Mann-Whitney test, Holm's "
    f"correction, level {LEVEL})."
)
DAGGER = "† did the same with every seed, and counts as one sample, in a sign test."


class Cell(NamedTuple):
    value: str
    detail: str = ""
    best: bool = False
    standing: float = 0.0
    """From 0 for the last in its row to 1 for the first."""

    @property
    def text(self) -> str:
        return f"{self.value} {self.detail}".strip()


class Summary(NamedTuple):
    title: str
    note: str
    rows: list[list[Cell]]
    """The first is the heading."""
    caption: str = ""
    """All that a reader needs beside the title, so that the table can stand alone."""
    label: str = ""


def tables(
    manifest: Manifest,
    references: Mapping[str, Reference],
    runs: pd.DataFrame,
    final: pd.DataFrame,
    tests: pd.DataFrame,
    remarks: Sequence[str],
) -> list[Summary]:
    """The hypervolume's comes first."""
    measures = [measure for measure in MEASURES if final[measure].notna().any()]
    if not any(r.is_given or r.point is not None for r in references.values()):
        measures = [m for m in measures if m not in ("volume", "igd")]  # they need a fixed front
    if not manifest.selects:
        measures.remove("returned_hypervolume")
    first, *others = (_table(manifest, references, final, tests, m) for m in measures)
    sizes = len(manifest.methods), len(manifest.seeds), len(manifest.problems)
    warnings = too_few(*sizes, deterministic=bool(final.deterministic[final.points > 0].any()))
    first = first._replace(note=" ".join(filter(None, [first.note, *warnings, *remarks])))
    problems = runs.groupby("max_evaluations").problem.nunique()
    shared = runs[runs.max_evaluations.isin(problems.index[problems == len(manifest.problems)])]
    if shared.max_evaluations.nunique() > 1:
        others.insert(0, _by_budget(manifest, shared))
    return [first, *others]


def with_spread(median: float, spread: float, measure: Measure) -> tuple[str, str]:
    """Both as text. The median gets digits until the spread shows, which gets at most two."""
    if spread <= 10**-DIGITS * abs(median):
        spread = 0.0
    decimals = measure.decimals
    if decimals is None:
        if not 1e-4 <= abs(median) < 1e7 and median != 0:
            return f"{median:.{measure.digits - 1}e}", f"{spread:.1e}" if spread else "0"
        decimals = max(measure.digits - 1 - _decade(median), 0) if median else 0
    if spread == 0:
        return f"{median:,.{decimals}f}", "0"
    if measure.decimals != 0:
        decimals = max(decimals, min(-_decade(spread), decimals + 2))
    own = min(decimals, max(1 - _decade(spread), 0))
    return f"{median:,.{decimals}f}", f"{spread:,.{own}f}" if round(spread, own) else "≈0"


def _decade(value: float) -> int:
    return floor(log10(abs(value)))


def _table(
    manifest: Manifest,
    references: Mapping[str, Reference],
    runs: pd.DataFrame,
    tests: pd.DataFrame,
    measure: str,
) -> Summary:
    indicator = MEASURES[measure].indicator
    ranks = ranks_by_problem(runs, indicator) if indicator else None
    tests = tests[tests.indicator == indicator]
    values = runs[measure].to_numpy(float)
    runs = runs.assign(has_score=values > 0 if indicator == "hypervolume" else np.isfinite(values))
    rows = [[Cell("problem"), *map(Cell, manifest.methods)]]
    for problem, own in runs.groupby("problem", sort=False):
        cells = {str(m): _median(each, measure) for m, each in own.groupby("method", sort=False)}
        if ranks is not None:
            verdicts = tests[tests.problem == problem]
            cells = _marked(cells, own, ranks.loc[str(problem)].to_dict(), verdicts)
        rows.append([Cell(str(problem)), *cells.values()])

    caption = [_setting(manifest)]
    if MEASURES[measure].is_score:
        caption += [*_scoring(manifest), *_pooling(references)]
    elif measure == "returned_hypervolume" and (outside := _outside(manifest)):
        caption.append(f"For {outside} it is that of all rows of the files, however many.")
    caption += _limits(manifest)
    if ranks is not None and len(manifest.methods) > 1:
        caption.append(MARKS)
    if any("†" in cell.value for row in rows[1:] for cell in row[1:]):
        caption.append(DAGGER)
    note = ""
    if ranks is not None and len(ranks) > 1:
        means = ranks.mean()
        last = (Cell(f"{means[m]:.2f}", best=means[m] == means.min()) for m in manifest.methods)
        rows.append([Cell("mean rank"), *last])
        note = str(all_alike(ranks) or "")
    label = measure.replace("_", "-")
    return Summary(MEASURES[measure].title, note, rows, " ".join(caption), label)


def _marked(
    cells: dict[str, Cell], runs: pd.DataFrame, ranks: Mapping[Any, float], tests: pd.DataFrame
) -> dict[str, Cell]:
    """One problem's row, with its best methods, and a star for each that one of those beats."""
    scored = set(runs.method[runs.has_score])
    best = {method for method in scored if ranks[method] == min(ranks.values())}
    if not best:
        return cells
    won = tests[tests.better.isin(best)]
    beaten = {*won["first"], *won["second"]}.difference(best)
    finished = set(runs.method[runs.status == "finished"])
    return {
        method: cell._replace(
            value=f"{cell.value}*" if method in beaten & finished else cell.value,
            best=method in best,
            standing=_standing(ranks[method], len(cells)),
        )
        for method, cell in cells.items()
    }


def _by_budget(manifest: Manifest, runs: pd.DataFrame) -> Summary:
    """Ranks lead, since the shares of different problems hardly compare."""
    rows = [[Cell("evaluations"), *map(Cell, manifest.methods)]]
    for budget, group in runs.groupby("max_evaluations"):
        by_problem = group.groupby(["method", "problem"]).hypervolume.median()
        shares = by_problem.groupby("method").median()
        means = ranks_by_problem(group, "hypervolume").mean()
        cells = dict.fromkeys(manifest.methods, Cell("-"))
        for method, rank in zip(means.index, means, strict=True):
            cells[method] = Cell(
                value=f"{rank:.2f}",
                detail=f"({shares[method]:.4f})",
                best=rank == means.min(),
                standing=_standing(rank, len(means)),
            )
        rows.append([Cell(f"{budget:,}"), *cells.values()])
    caption = [
        f"The mean rank on {counted(len(manifest.problems), 'problem')}, by the median share of "
        f"the hypervolume over {counted(len(manifest.seeds), 'seed')}. The best is bold, and the "
        "median of those shares is in brackets.",
        *_scoring(manifest),
        *_limits(manifest),
    ]
    return Summary("Ranks at each budget", "", rows, " ".join(caption), "budgets")


def _setting(manifest: Manifest) -> str:
    """A sentence on the seeds and the largest budgets."""
    budgets: dict[str, list[str]] = {}
    for name, problem in manifest.problems.items():
        limits = [counted(most, "evaluation")] if (most := problem.max_evaluations[-1]) else []
        limits += [f"{problem.time_limit:g} s"] if problem.time_limit else []
        budgets.setdefault(" or ".join(limits) or "no limit", []).append(name)
    if len(manifest.seeds) == 1:
        return f"One seed, at {_by_problem(budgets)}."
    return (
        f"Medians over {len(manifest.seeds):,} seeds, at {_by_problem(budgets)}, with the "
        "interquartile range in brackets."
    )


def _scoring(manifest: Manifest) -> list[str]:
    sizes: dict[str, list[str]] = {}
    for name, problem in manifest.problems.items():
        sizes.setdefault(str(problem.points), []).append(name)
    if not manifest.selects:
        return [f"A run is scored by the points that it returned, at most {_by_problem(sizes)}."]
    count = _by_problem(sizes)
    sentences = [f"Of all the feasible designs that a run evaluated, the best {count} are scored."]
    if outside := _outside(manifest):
        sentences.append(f"For {outside} they are chosen from the rows of the files.")
    return sentences


def _outside(manifest: Manifest) -> str:
    return listed(name for name, method in manifest.methods.items() if method.fronts)


def _pooling(references: Mapping[str, Reference]) -> list[str]:
    pooled = [
        name for name, r in references.items() if not (r.is_given or r.bound or r.known_volume)
    ]
    where = f"On {listed(pooled)} the" if len(pooled) < len(references) else "The"
    return [f"{where} reference front is the best of all runs."] if pooled else []


def _limits(manifest: Manifest) -> list[str]:
    return [
        f"{name} is given at most {method.max_evaluations:,} evaluations at any budget."
        for name, method in manifest.methods.items()
        if method.max_evaluations
    ]


def _by_problem(problems: Mapping[str, list[str]]) -> str:
    """The commonest setting, and then the others with their problems."""
    usual, *others = sorted(problems, key=lambda setting: -len(problems[setting]))
    exceptions = "; ".join(f"{setting} on {listed(problems[setting])}" for setting in others)
    return f"{usual} ({exceptions})" if others else usual


def _standing(rank: float, methods: int) -> float:
    return (methods - rank) / max(methods - 1, 1)


def _median(runs: pd.DataFrame, measure: str) -> Cell:
    failed = [status for status in runs.status if status != "finished"]
    if len(failed) == len(runs):
        return Cell(failed[0])
    values = runs[measure].to_numpy(float)
    if len(values := values[~np.isnan(values)]) == 0:
        return Cell("-")
    failures = [f"{len(failed)} failed"] if failed else []
    if not np.isfinite(median := float(np.median(values))):
        return Cell("∞", "".join(failures))
    bounded = np.isfinite(np.quantile(values, 0.75, method="higher"))  # no front is infinitely far
    finite = np.nan_to_num(values, posinf=values[np.isfinite(values)].max())
    spread = float(np.ptp(np.quantile(finite, [0.25, 0.75]))) if bounded else 0.0
    value, detail = with_spread(median, spread, MEASURES[measure])
    if measure != "seconds" and runs.deterministic.all():
        return Cell(f"{value}†")
    details = [f"({detail if bounded else '∞'})"] if len(values) > 1 else []
    return Cell(value, ", ".join(details + failures))
