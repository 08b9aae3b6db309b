"""report.html: a whole study on one page."""

import json
from functools import partial
from pathlib import Path

from moframe.studies.figures import problem_figure
from moframe.studies.results import Results
from moframe.studies.summary import LEGEND
from moframe.support.pages import html_page

MOST_FIGURES = 40


def report(results: Results) -> bytes:
    runs, tests = results.runs, results.tests
    remarks = (
        results.final[results.final.reason != ""]
        .groupby(["problem", "method", "status"], sort=False)
        .reason
    )
    return html_page(
        Path(__file__).with_suffix(".html"),
        title=results.manifest["name"],
        study=results.manifest,
        statuses=runs.status.value_counts().to_dict(),
        summary=results.summary,
        legend=LEGEND,
        references=results.references,
        drawn=results.final.problem[results.final.points > 0].unique()[:MOST_FIGURES].tolist(),
        figure=partial(problem_figure, results),
        overall=tests[(tests.test == "sign") & (tests.indicator == "hypervolume")].to_dict(
            "records"
        ),
        remarks=remarks.agg(["size", "first"]).reset_index().to_numpy().tolist(),
        versions={name: " and ".join(sorted(used)) for name, used in results.versions.items()},
        as_text=lambda options: json.dumps(options, ensure_ascii=False) if options else "",
    )
