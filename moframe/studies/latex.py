"""summary.tex. It compiles alone or by \\input, with any names, in parts that each fit a page."""

import unicodedata
from itertools import count, product
from textwrap import wrap

from moframe.studies.summary import LEGEND, Cell, Summary
from moframe.support.output import printable

MOST_ROWS, LINE_WIDTH, NAME_WIDTH = 36, 76, 22  # the widths are in characters at \footnotesize

OPENING = r"""% Compile it alone, or \input it into a paper that has \usepackage{booktabs}.
\expandafter\ifx\csname @nodocument\endcsname\relax \def\moframeend{}\else
\documentclass{article}\usepackage{booktabs}\begin{document}\def\moframeend{\end{document}}\fi
% A letter that pdfLaTeX lacks is shown by its code. XeLaTeX and LuaLaTeX take it from the font.
\providecommand{\moframeletter}[2]{\ifdefined\Umathcode #1\else{}[U+#2]\fi}
"""
_SPECIAL = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}",
    "<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}",
    '"': "''", "≤": r"$\le$", "≥": r"$\ge$", "∞": r"$\infty$", "−": "$-$", "ℓ": r"$\ell$",
    "ε": r"$\varepsilon$", "φ": r"$\varphi$", "ς": r"$\varsigma$", "≈": r"$\approx$",
}  # fmt: skip
_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi omicron pi rho "
    "varsigma sigma tau upsilon phi chi psi omega"
)
_LETTERS = {chr(code): rf"$\{name}$" for code, name in zip(count(ord("α")), _GREEK.split())}
_LETTERS |= {c.upper(): _LETTERS[c].title() for c in "γδθλξπσυφψω"}
_LETTERS |= dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
_LETTERS |= {c: c for c in "ßæÆœŒøØłŁ°±×·–—‘’“”→"}  # which LaTeX reads in its default fonts
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_SCRIPTS = {"<sub>": "textsubscript", "<super>": "textsuperscript"}


def latex(summary: list[Summary]) -> str:
    parts = []
    for number, (title, note, (heading, *body)) in enumerate(summary):
        caption = " ".join(filter(None, [f"{title}.", LEGEND * (number == 0), note[:600]]))
        pages = [body[first : first + MOST_ROWS] for first in range(0, len(body), MOST_ROWS)]
        for rows, columns in product(pages, _column_groups([heading, *body])):
            parts.append(_table(caption, [[row[j] for j in columns] for row in [heading, *rows]]))
            caption = f"{title}, continued."
    # LaTeX holds back only so many floats at a time.
    floats = (part + "\\clearpage\n" * (i % 12 == 11) for i, part in enumerate(parts))
    return "\n".join([OPENING, *floats, "\\moframeend\n"])


def _column_groups(rows: list[list[Cell]]) -> list[list[int]]:
    """Each fits a line, and starts with the first column."""
    widths = [
        2 + max(min(len(cell.text), NAME_WIDTH) for cell in column)
        for column in zip(*rows, strict=True)
    ]
    groups = [[0, 1]]
    for j in range(2, len(widths)):
        if sum(widths[i] for i in groups[-1]) + widths[j] > LINE_WIDTH:
            groups.append([0])
        groups[-1].append(j)
    return groups


def _table(caption: str, rows: list[list[Cell]]) -> str:
    sides = "l" + "r" * (len(rows[0]) - 1)
    heading, *body = (" & ".join(map(_cell, row, sides)) + r" \\" for row in rows)
    lines = [
        r"\begin{table}", r"\centering\footnotesize", rf"\caption{{{escaped(caption)}}}",
        r"\smallskip", rf"\begin{{tabular}}{{{sides}}}", r"\toprule", heading, r"\midrule",
        *body, r"\bottomrule", r"\end{tabular}", r"\end{table}", "",
    ]  # fmt: skip
    return "\n".join(lines)


def _cell(cell: Cell, side: str) -> str:
    lines = wrap(printable(cell.text), NAME_WIDTH)
    text = r" \\ ".join(map(escaped, lines))
    text = rf"\begin{{tabular}}[t]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}" if lines[1:] else text
    return rf"\textbf{{{text}}}" if cell.best else text


def escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", printable(text))))


def _character(c: str) -> str:
    if c.isascii() or c in _SPECIAL or c in _LETTERS:
        return _SPECIAL.get(c) or _LETTERS.get(c, c)
    base, *marks = list(unicodedata.normalize("NFD", c))
    if (
        marks
        and base != c
        and set(marks) <= _ACCENTS.keys()
        and (base.isascii() or base in _LETTERS)
    ):
        return rf"\{_ACCENTS[marks[0]]}{{{base}}}" if base.isascii() else _character(base)
    if (plain := unicodedata.normalize("NFKC", c)) != c:
        script = _SCRIPTS.get(unicodedata.decomposition(c).partition(" ")[0])
        return rf"\{script}{{{escaped(plain)}}}" if script else escaped(plain)
    return rf"\moframeletter{{{c}}}{{{ord(c):04X}}}"
