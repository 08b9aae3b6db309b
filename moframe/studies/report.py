"""The files that a study writes beside its runs: CSV, Markdown, LaTeX, PDF and one page."""

import json
import re
import unicodedata
from collections.abc import Iterable
from itertools import accumulate, chain, count, zip_longest
from math import ceil
from pathlib import Path
from string import Template
from textwrap import wrap
from typing import TYPE_CHECKING, Any

import pandas as pd

from moframe.studies.folder import Manifest
from moframe.studies.scores import Results
from moframe.studies.statistics import overall_tests, too_few
from moframe.studies.tables import Cell, Summary
from moframe.support.output import listed, printable, spreadsheet_text, write_files
from moframe.support.pages import html_page, pdf

if TYPE_CHECKING:
    from matplotlib.figure import Figure

FILES = (
    "results.csv", "tests.csv", "anytime.csv", "summary.md", "summary.tex", "ranks.pdf",
    "profiles.pdf", "report.html",
)  # fmt: skip
FIGURES = "figures"  # the folder of each problem's
MOST_FIGURES = 60

# What fits a page of LaTeX's article class at \footnotesize, in lines and in characters.
MOST_LINES = 52
LINE_WIDTH, NAME_WIDTH, LEAST_WIDTH = 78, 22, 9
MOST_METHODS = 6  # in one table
OPENING = r"""% Compile it alone, or \input it into a paper that has \usepackage{booktabs}.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\moframeend{}\else
\documentclass{article}\usepackage{booktabs}\begin{document}\def\moframeend{\end{document}}\fi
% A letter that pdfLaTeX lacks is shown by its code. XeLaTeX and LuaLaTeX take it from the font.
\providecommand{\moframeletter}[2]{\ifdefined\Umathcode #1\else{}[U+#2]\fi}
"""
FLOAT = Template(r"""\begin{table}
\centering\footnotesize\setlength{\tabcolsep}{4pt}
$heading
\smallskip
\begin{tabular}{@{}l$sides@{}}
\toprule
$top
\midrule
$body
\bottomrule
\end{tabular}
\end{table}
""")
_SPECIAL = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
    '"': "''", "≤": r"$\le$", "≥": r"$\ge$", "∞": r"$\infty$", "−": "$-$", "ℓ": r"$\ell$",
    "ε": r"$\varepsilon$", "φ": r"$\varphi$", "ς": r"$\varsigma$", "≈": r"$\approx$",
    "†": r"$^\dagger$",
}  # fmt: skip
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_LETTERS = {chr(code): rf"$\{name}$" for code, name in zip(count(ord("α")), _GREEK.split())}
_LETTERS |= {c.upper(): _LETTERS[c].title() for c in "γδθλξπσυφψω"}
_LETTERS |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_LETTERS |= {c: c for c in "ßæÆœŒøØłŁ°±×·–—‘’“”→"}  # which LaTeX reads in its default fonts
_COMBINING = "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327"
_ACCENTS = dict(zip(_COMBINING, "`'^~=u.\"rHvc", strict=True))
_SCRIPTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}


def output_paths(manifest: Manifest, out: Path) -> list[Path]:
    return [*(out / name for name in FILES), *_figure_paths(manifest.problems, out).values()]


def write_outputs(results: Results, out: Path, earlier: Manifest | None) -> None:
    from moframe.studies import figures  # the runs need not wait for matplotlib

    manifest, final = results.manifest, results.final
    found = final.problem[[len(results.minimized[i]) > 0 for i in final.index]]
    drawn = {name: figures.problem_figure(results, name) for name in found.unique()[:MOST_FIGURES]}
    ranks = figures.critical_difference_diagram(results)
    profiles = figures.data_profiles(results)
    texts = {
        "results.csv": _csv(results.runs),
        "tests.csv": _csv(results.tests),
        "anytime.csv": _csv(results.anytime),
        "summary.md": markdown(results.summary),
        "summary.tex": latex(results.summary, manifest.name),
    }
    places = _figure_paths(manifest.problems, out)
    plots = {out / "ranks.pdf": ranks, out / "profiles.pdf": profiles}
    plots |= {places[name]: figure for name, figure in drawn.items()}
    files = {out / name: text.encode() for name, text in texts.items()}
    files |= {path: pdf(figure) for path, figure in plots.items() if figure}
    files[out / "report.html"] = _page(results, ranks, profiles, drawn)
    write_files(files)
    for path in output_paths(earlier, out) if earlier else ():
        if path not in files:  # it would show an earlier study
            path.unlink(missing_ok=True)


def markdown(summary: list[Summary]) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|$&~])", r"\\\1", printable(text))

    def cell(cell: Cell) -> str:
        return f"**{escaped(cell.text)}**" if cell.best else escaped(cell.text)

    parts = []
    for table in summary:
        lines = ["| " + " | ".join(map(cell, row)) + " |" for row in table.rows]
        lines.insert(1, "|---" + "|--:" * (len(table.rows[0]) - 1) + "|")
        parts += [f"## {table.title}", escaped(table.caption)]
        parts += ["\n".join(lines), escaped(table.note)]
    return "\n\n".join(filter(None, parts)) + "\n"


def latex(summary: list[Summary], study: str) -> str:
    """It compiles alone or by \\input, with any names, in parts that each fit a page."""
    parts = []
    for table in summary:
        label = f"tab:{_slug(study).lower()}-{table.label}".replace("_", "-")
        caption = escaped(f"{table.title}. {table.caption} {table.note[:600]}".strip())
        heading = rf"\caption{{{caption}}}\label{{{label}}}"
        room = MOST_LINES - len(caption) // 60  # a caption has larger letters
        methods = range(1, len(table.rows[0]))
        for columns in _even_parts(methods, MOST_METHODS):
            top, *body = _typeset([[row[0], *(row[j] for j in columns)] for row in table.rows])
            while body:
                heights = [max(map(len, row)) for row in [top, *body]]
                fitting = max(1, sum(total <= room for total in accumulate(heights)) - 1)
                parts.append(_float(heading, top, body[:fitting]))
                body = body[fitting:]
                heading = rf"\caption{{{escaped(table.title)}, continued.}}"
                room = MOST_LINES
    # LaTeX holds back only so many floats at a time.
    floats = (f"{part}\\clearpage\n" if i % 12 == 11 else part for i, part in enumerate(parts))
    return "\n".join([OPENING, *floats, "\\moframeend\n"])


def escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", printable(text))))


def _character(c: str) -> str:
    if c.isascii() or c in _SPECIAL or c in _LETTERS:
        return _SPECIAL.get(c) or _LETTERS.get(c, c)
    base, *marks = list(unicodedata.normalize("NFD", c))
    is_accented = marks and base != c and set(marks) <= _ACCENTS.keys()
    if is_accented and (base.isascii() or base in _LETTERS):
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}" if base.isascii() else _character(base)
    if (plain := unicodedata.normalize("NFKC", c)) != c:
        script = _SCRIPTS.get(unicodedata.decomposition(c).partition(" ")[0])
        return rf"\{script}{{{escaped(plain)}}}" if script else escaped(plain)
    return rf"\moframeletter{{{c}}}{{{ord(c):04X}}}"


def _even_parts(columns: range, most: int) -> list[range]:
    size = ceil(len(columns) / ceil(len(columns) / most))
    return [columns[first : first + size] for first in range(0, len(columns), size)]


def _typeset(rows: list[list[Cell]]) -> list[list[list[str]]]:
    """The lines of each cell. Where a row is too long, the spreads go below their medians."""
    names = min(max(len(row[0].text) for row in rows), NAME_WIDTH)
    methods = len(rows[0]) - 1
    width = min(max((LINE_WIDTH - names) // methods - 2, LEAST_WIDTH), NAME_WIDTH)
    names = min(names, LINE_WIDTH - methods * (width + 2) + 4)
    stacked = any(len(cell.text) > width for row in rows[1:] for cell in row[1:])

    def lines(cell: Cell, most: int) -> list[str]:
        if stacked and cell.detail:
            details = (rf"{{\scriptsize {escaped(line)}}}" for line in wrap(cell.detail, most + 1))
            return [*lines(cell._replace(detail=""), NAME_WIDTH), *details]
        words = wrap(printable(cell.text), most, break_long_words=False)
        texts = (escaped(part) for line in words for part in wrap(line, most + 3))
        return [rf"\textbf{{{text}}}" if cell.best else text for text in texts]

    return [[lines(name, names), *(lines(cell, width) for cell in cells)] for name, *cells in rows]


def _float(heading: str, top: list[list[str]], body: list[list[list[str]]]) -> str:
    def row(cells: list[list[str]]) -> str:
        return "\n".join(" & ".join(line) + r" \\" for line in zip_longest(*cells, fillvalue=""))

    return FLOAT.substitute(
        heading=heading, sides="r" * (len(top) - 1), top=row(top), body="\n".join(map(row, body))
    )


def _csv(frame: pd.DataFrame) -> str:
    texts = frame.select_dtypes(exclude="number").astype("string").fillna("").map(spreadsheet_text)
    return frame.assign(**texts).to_csv(index=False)


def _slug(name: str) -> str:
    """What any file system and LaTeX take."""
    plain = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub(r"[^A-Za-z0-9_]+", "-", plain)[:60].strip("-") or "unnamed"


def _figure_paths(problems: Iterable[str], out: Path) -> dict[str, Path]:
    paths, taken = {}, set[str]()
    for name in problems:
        stems = chain([_slug(name)], (f"{_slug(name)}-{i}" for i in count(2)))
        stem = next(stem for stem in stems if stem.lower() not in taken)
        taken.add(stem.lower())
        paths[name] = out / FIGURES / f"problem-{stem}.pdf"
    return paths


def _page(
    results: Results, ranks: "Figure | None", profiles: "Figure | None", drawn: "dict[str, Figure]"
) -> bytes:
    manifest, methods = results.manifest, results.manifest.methods
    duels = {}
    for test in overall_tests(results.tests).to_dict("records"):
        duels[test["first"], test["second"]] = test
        duels[test["second"], test["first"]] = test | {"effect": 1 - test["effect"]}
    traced = results.followed
    return html_page(
        Path(__file__).with_suffix(".html"),
        title=manifest.name,
        study=manifest,
        statuses=results.runs.status.value_counts().to_dict(),
        remarks=results.remarks,
        summary=results.summary,
        ranks=ranks,
        duels=duels,
        too_few=too_few(len(methods), len(manifest.seeds), len(manifest.problems)),
        profiles=profiles,
        planners=listed(traced.method[traced.plans_by_budget.eq(True)].unique(), len(methods)),
        untraced=listed((name for name in methods if name not in set(traced.method)), len(methods)),
        troubles=_troubles(results),
        references=results.references,
        drawn=list(drawn),
        figures=drawn,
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
