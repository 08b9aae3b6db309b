"""report.html: a whole study on one page."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from moframe.studies.figures import problem_figure
from moframe.studies.profiles import followed
from moframe.studies.ranks import too_few
from moframe.studies.results import Results
from moframe.studies.summary import LEGEND
from moframe.support.output import listed
from moframe.support.pages import html_page

MOST_FIGURES = 60


def report(results: Results, ranks: Figure | None, profiles: Figure | None) -> bytes:
    final, methods = results.final, results.manifest["methods"]
    tests = results.tests[
        (results.tests.test == "sign") & (results.tests.indicator == "hypervolume")
    ]
    duels = {}
    for test in tests.to_dict("records"):
        duels[test["first"], test["second"]] = test
        duels[test["second"], test["first"]] = test | {"effect": 1 - test["effect"]}
    traced = followed(results)
    return html_page(
        Path(__file__).with_suffix(".html"),
        title=results.manifest["name"],
        study=results.manifest,
        statuses=results.runs.status.value_counts().to_dict(),
        remarks=results.remarks,
        summary=results.summary,
        legend=LEGEND,
        ranks=ranks,
        duels=duels,
        too_few=too_few(final),
        profiles=profiles,
        planners=listed(traced.method[traced.plans_by_budget.eq(True)].unique(), len(methods)),
        untraced=listed((name for name in methods if name not in set(traced.method)), len(methods)),
        troubles=_troubles(results),
        references=results.references,
        drawn=final.problem[final.points > 0].unique()[:MOST_FIGURES].tolist(),
        figure=partial(problem_figure, results),
        versions={name: " and ".join(sorted(used)) for name, used in results.versions.items()},
        as_text=lambda options: json.dumps(options, ensure_ascii=False) if options else "",
    )


def _troubles(results: Results) -> list[list[Any]]:
    """A row for each method and status: the runs, their problems, and the first reason."""
    groups = results.final[results.final.reason != ""].groupby(["method", "status"], sort=False)
    return [
        [*key, len(runs), listed(runs.problem.unique()), runs.reason.iloc[0]]
        for key, runs in groups
    ]
