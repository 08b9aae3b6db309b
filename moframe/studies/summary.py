"""Tables of medians, a row for each problem and a column for each method, in three notations."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from moframe.studies.ranks import DIGITS, INDICATORS, LEVEL, mean_ranks
from moframe.support.output import printable

MEASURES = {
    "hypervolume": ("Hypervolume, as a share of the reference front's", ".4f"),
    "igd_plus": ("IGD+", ".3g"),
    "epsilon": ("Additive epsilon", ".3g"),
    "error_bound": ("Proved error bound", ".2g"),
    "evaluations": ("Evaluations", ",.0f"),
    "seconds": ("Seconds, without compiling", ".3g"),
}
LEGEND = (
    "Medians over the seeds, with the interquartile range. The best is bold. A * marks a method "
    f"that is significantly worse than the best (Mann-Whitney, Holm's correction, level {LEVEL})."
)
_LATEX = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
    "ε": r"$\varepsilon$", "λ": r"$\lambda$",
}  # fmt: skip


class Cell(NamedTuple):
    text: str
    best: bool = False


class Summary(NamedTuple):
    title: str
    note: str
    rows: list[list[Cell]]
    """The first is the heading."""


def tables(runs: pd.DataFrame, tests: pd.DataFrame) -> list[Summary]:
    methods, made = runs.method.unique().tolist(), []
    verdicts = tests[["indicator", "problem", "better", "first", "second"]].to_numpy().tolist()
    decided = {(*verdict[:3], method) for verdict in verdicts for method in verdict[3:]}
    groups = dict(iter(runs.groupby(["problem", "method"])))
    for measure, (title, form) in MEASURES.items():
        if runs[measure].isna().all():
            continue
        rows = [[Cell("problem"), *map(Cell, methods)]]
        for problem in runs.problem.unique():
            samples = {method: groups[problem, method] for method in methods}
            best = _best(samples, measure)
            rows.append([Cell(problem)])
            for method, sample in samples.items():
                beaten = method not in best and any(
                    (measure, problem, b, method) in decided for b in best
                )
                text = _text(sample, measure, form, beaten)
                rows[-1].append(Cell(text, method in best))
        note = ""
        if measure in INDICATORS and len(rows) > 2:
            ranks, p = mean_ranks(runs, measure)
            means = [Cell(f"{ranks[m]:.2f}", ranks[m] == ranks.min()) for m in methods]
            rows.append([Cell("mean rank"), *means])
            note = "" if p is None else f"Friedman's test over the problems: p = {p:.2g}."
        made.append(Summary(title, note, rows))
    return made


def _best(samples: dict[str, pd.DataFrame], measure: str) -> list[str]:
    """Costs name no winner, since a method may be cheap by being bad."""
    if measure not in INDICATORS:
        return []
    sign = INDICATORS[measure]
    costs = {method: round(sign * s[measure].median(), DIGITS) for method, s in samples.items()}
    least = min(costs.values())
    return [
        method for method, cost in costs.items() if cost == least and samples[method].points.any()
    ]


def _text(sample: pd.DataFrame, measure: str, form: str, beaten: bool) -> str:
    failed = sample.status[sample.status != "finished"]
    if len(failed) == len(sample):
        return str(failed.iloc[0])
    values = sample[measure].dropna().to_numpy(float)
    if len(values) == 0:
        return "-"
    text = format(np.median(values), form) + "*" * beaten
    if np.isfinite(values).all() and len(values) > 1:
        spread = np.ptp(np.quantile(values, [0.25, 0.75])).round(DIGITS)
        text += f" ({spread:{form if measure in ('hypervolume', 'evaluations') else '.1g'}})"
    return text + f", {len(failed)} failed" * bool(len(failed))


def markdown(summary: list[Summary]) -> str:
    def cell(cell: Cell) -> str:
        text = re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", printable(cell.text))
        return f"**{text}**" if cell.best else text

    parts = [cell(Cell(LEGEND))]
    for title, note, rows in summary:
        lines = ["| " + " | ".join(map(cell, row)) + " |" for row in rows]
        lines.insert(1, "|---" + "|--:" * (len(rows[0]) - 1) + "|")
        parts += [f"## {title}", "\n".join(lines), note]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(summary: list[Summary]) -> str:
    def cell(cell: Cell) -> str:
        text = "".join(_LATEX.get(c, c) for c in printable(cell.text))
        return rf"\textbf{{{text}}}" if cell.best else text

    lines = [r"% Needs \usepackage{booktabs}."]
    for number, (title, note, rows) in enumerate(summary):
        heading, *body = (" & ".join(map(cell, row)) + r" \\" for row in rows)
        caption = " ".join(filter(None, [f"{title}.", LEGEND * (number == 0), note]))
        lines += [
            r"\begin{table}", r"\centering", rf"\caption{{{cell(Cell(caption))}}}",
            rf"\begin{{tabular}}{{l{'r' * (len(rows[0]) - 1)}}}", r"\toprule", heading, r"\midrule",
            *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", "",
        ]  # fmt: skip
    return "\n".join(lines)
