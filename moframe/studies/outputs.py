"""The files that a study writes beside its runs."""

from pathlib import Path

import pandas as pd

from moframe.studies.latex import latex
from moframe.studies.results import Results
from moframe.studies.summary import markdown
from moframe.support.output import spreadsheet_text, write_files
from moframe.support.pages import pdf

TEXTS = ("results.csv", "tests.csv", "anytime.csv", "summary.md", "summary.tex")
FIGURES = ("ranks.pdf", "profiles.pdf")
FILES = (*TEXTS, *FIGURES, "report.html")


def write_outputs(results: Results, out: Path) -> None:
    # The runs need not wait for matplotlib.
    from moframe.studies.overview import critical_difference_diagram, data_profiles
    from moframe.studies.report import report

    frames, summary = (results.runs, results.tests, results.anytime), results.summary
    texts = *map(_csv, frames), markdown(summary), latex(summary)
    figures = critical_difference_diagram(results), data_profiles(results)
    contents = (
        *map(str.encode, texts),
        *(pdf(f) if f else b"" for f in figures),
        report(results, *figures),
    )
    files = {out / name: content for name, content in zip(FILES, contents, strict=True)}
    write_files({path: content for path, content in files.items() if content})
    for path in (path for path, content in files.items() if not content):
        path.unlink(missing_ok=True)  # it would show an earlier study


def _csv(frame: pd.DataFrame) -> str:
    texts = frame.select_dtypes(exclude="number").astype("string").fillna("").map(spreadsheet_text)
    return frame.assign(**texts).to_csv(index=False)
