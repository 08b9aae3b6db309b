"""The files that a study writes beside its runs."""

import pandas as pd

from moframe.studies.results import Results
from moframe.studies.summary import latex, markdown
from moframe.support.output import spreadsheet_text

FILES = ("results.csv", "tests.csv", "summary.md", "summary.tex", "report.html")


def outputs(results: Results) -> dict[str, bytes]:
    from moframe.studies.report import report  # the runs need not wait for matplotlib

    summary = results.summary
    texts = _csv(results.runs), _csv(results.tests), markdown(summary), latex(summary)
    return dict(zip(FILES, [*map(str.encode, texts), report(results)], strict=True))


def _csv(frame: pd.DataFrame) -> str:
    texts = frame.select_dtypes(exclude="number").fillna("").astype(str).map(spreadsheet_text)
    return frame.assign(**texts).to_csv(index=False)
