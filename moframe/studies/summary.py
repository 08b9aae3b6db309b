"""Tables of medians, a row for each problem and a column for each method."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from moframe.studies.ranks import DIGITS, INDICATORS, LEVEL, all_alike, ranks_by_problem
from moframe.support.inputs import Array
from moframe.support.output import printable

MEASURES = {
    "hypervolume": ("Hypervolume, as a share of the reference front's", ".4f"),
    "igd_plus": ("IGD+", ".3g"),
    "epsilon": ("Additive epsilon", ".3g"),
    "volume": ("Hypervolume, in the objectives' own units", ".5g"),
    "igd": ("IGD, in the objectives' own units", ".3g"),
    "error_bound": ("Proved error bound", ".2g"),
    "evaluations": ("Evaluations", ",.0f"),
    "seconds": ("Seconds, without compiling", ".3g"),
}
LEGEND = (
    "Medians over the seeds, with the interquartile range. The best is bold. A * marks a method "
    f"that is significantly worse than the best (Mann-Whitney, Holm's correction, level {LEVEL})."
)


class Cell(NamedTuple):
    value: str
    detail: str = ""
    best: bool = False
    standing: float = 0.0
    """From 0 for the last in its row to 1 for the first."""

    @property
    def text(self) -> str:
        return self.value + self.detail


class Summary(NamedTuple):
    title: str
    note: str
    rows: list[list[Cell]]
    """The first is the heading."""


def tables(
    runs: pd.DataFrame, final: pd.DataFrame, tests: pd.DataFrame, remarks: Sequence[str],
    own_units: bool,
) -> list[Summary]:  # fmt: skip
    """The hypervolume's comes first. Scores in own units mean little without a fixed front."""
    measures = [m for m in MEASURES if own_units or m not in ("volume", "igd")]
    first, *others = (_table(final, tests, m) for m in measures if final[m].notna().any())
    first = first._replace(note=" ".join(filter(None, [first.note, *remarks])))
    problems = runs.groupby("max_evaluations").problem.nunique()
    shared = runs[runs.max_evaluations.isin(problems.index[problems == runs.problem.nunique()])]
    return [first, *([_by_budget(shared)] if shared.max_evaluations.nunique() > 1 else []), *others]


def _table(runs: pd.DataFrame, tests: pd.DataFrame, measure: str) -> Summary:
    (title, form), methods = MEASURES[measure], runs.method.unique().tolist()
    verdicts = tests[tests.indicator == measure][["problem", "better", "first", "second"]]
    wins = {(p, better, m) for p, better, *pair in verdicts.to_numpy().tolist() for m in pair}
    groups = runs.groupby(["problem", "method"]).indices
    values, statuses = runs[measure].to_numpy(float), runs.status.to_numpy()
    # Costs name no winner, since a method may be cheap by being bad.
    ranks = ranks_by_problem(runs, measure) if measure in INDICATORS else None
    has_score = values > 0 if measure == "hypervolume" else np.isfinite(values)
    rows = [[Cell("problem"), *map(Cell, methods)]]
    for problem in runs.problem.unique():
        own = {} if ranks is None else ranks.loc[problem].to_dict()
        best = [
            m for m in own if own[m] == min(own.values()) and has_score[groups[problem, m]].any()
        ]
        rows.append([Cell(problem)])
        for method in methods:
            beaten = method not in best and any((problem, b, method) in wins for b in best)
            sample = groups[problem, method]
            cell = _median(values[sample], statuses[sample].tolist(), form, "*" * beaten)
            standing = _standing(own[method], len(methods)) if best else 0.0
            rows[-1].append(cell._replace(best=method in best, standing=standing))
    if ranks is None or len(ranks) < 2:
        return Summary(title, "", rows)
    means = ranks.mean()
    cells = (Cell(f"{means[m]:.2f}", best=means[m] == means.min()) for m in methods)
    return Summary(title, str(all_alike(ranks) or ""), [*rows, [Cell("mean rank"), *cells]])


def _by_budget(runs: pd.DataFrame) -> Summary:
    methods = runs.method.unique().tolist()
    rows = [[Cell("evaluations"), *map(Cell, methods)]]
    for budget, group in runs.groupby("max_evaluations"):
        medians = (
            group.groupby(["method", "problem"]).hypervolume.median().groupby("method").median()
        )
        means = ranks_by_problem(group, "hypervolume").mean()
        cells = {
            m: Cell(
                f"{medians[m]:.4f}",
                f" ({rank:.2f})",
                rank == means.min(),
                _standing(rank, len(means)),
            )
            for m, rank in zip(means.index, means, strict=True)
        }
        rows.append([Cell(f"{budget:,}"), *(cells.get(method, Cell("-")) for method in methods)])
    note = "The median over the problems, with the mean rank, at the budgets that all of them have."
    return Summary("Hypervolume at each budget", note, rows)


def _standing(rank: float, methods: int) -> float:
    return (methods - rank) / max(methods - 1, 1)


def _median(values: Array, statuses: list[str], form: str, mark: str) -> Cell:
    failed = [status for status in statuses if status != "finished"]
    if len(failed) == len(statuses):
        return Cell(failed[0])
    if len(values := values[~np.isnan(values)]) == 0:
        return Cell("-")
    detail, median = "", np.median(values)
    if np.isfinite(values).all() and len(values) > 1:
        spread = np.ptp(np.quantile(values, [0.25, 0.75]))
        spread *= spread > 10**-DIGITS * abs(median)
        detail = f" ({spread:{form if form.endswith('f') else '.1g'}})"
    return Cell(format(median, form) + mark, detail + f", {len(failed)} failed" * bool(failed))


def markdown(summary: list[Summary]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", printable(text))

    def cell(cell: Cell) -> str:
        return f"**{escaped(cell.text)}**" if cell.best else escaped(cell.text)

    parts = [escaped(LEGEND)]
    for title, note, rows in summary:
        lines = ["| " + " | ".join(map(cell, row)) + " |" for row in rows]
        lines.insert(1, "|---" + "|--:" * (len(rows[0]) - 1) + "|")
        parts += [f"## {title}", "\n".join(lines), escaped(note)]
    return "\n\n".join(filter(None, parts)) + "\n"
