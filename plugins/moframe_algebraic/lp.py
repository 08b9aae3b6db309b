"""LP files in CPLEX's format, which HiGHS reads.

It takes square brackets only around quadratic terms, while Gurobi writes them in names. It does not
hand over the objective's name, it knows neither several objectives nor lazy constraints, and it
goes on without what it cannot use. Those are seen to here, with every line left in its place.
"""

import re
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import highspy
import numpy as np
from scipy import sparse

import moframe as mf
from moframe_algebraic.cones import Cones
from moframe_algebraic.formulation import Formulation
from moframe_algebraic.highs_model import COMMON
from moframe_algebraic.program import Program

BRACKETED = re.compile(r"(?<=[\w)\]])\[[^\s\[\]]*\]")
HIDDEN = {"[": "⟦", "]": "⟧", "-": "⊖", "+": "⊕", ":": "∶", "*": "⊛", "/": "⊘", "^": "∧"}
"""Within the index of a name, the signs that are operators elsewhere, and what stands for them."""
COMMENT = re.compile(r"\\.*")
OBJECTIVE = re.compile(r"\s*m(?:in|ax)\w*\s+([^\s:]+)\s*:", re.IGNORECASE)
SEVERAL = re.compile(
    r"(\s*m(?:in|ax)\w*\s+)multi-objectives(.*?)^(?:subject to|such that|st|s\.t\.)(?=\s)",
    re.IGNORECASE | re.MULTILINE | re.DOTALL,
)
HEADING = re.compile(
    r"(\s+)([^\s:]+) *:((?: +(?:priority|weight|abstol|reltol)=\S+)*)", re.IGNORECASE
)
"""Of one of several objectives."""
DEFERRED = re.compile(r"^ *(lazy constraints( \d)?|user cuts) *$", re.IGNORECASE | re.MULTILINE)
"""The headings of constraints that an engine may add late. They hold like any other."""
UNREAD = {
    "a special ordered set": r"\bS[12]\s*::",
    "an indicator constraint": r"=\s*[01]\s*->",
}
"""By HiGHS. An MPS file can have them."""
REFUSED = r"^\s*(general constraints|pwlobj)\s*$"
_Kind = highspy.HighsVarType


def read_lp(lines: Iterable[str], path: Path) -> Formulation:
    text = "".join(lines)
    if "\0" in text:
        raise mf.InputError(f"{path} is not text in UTF-8 or ASCII; it may be UTF-16.")
    text = DEFERRED.sub("", COMMENT.sub("", text))
    hide, show = str.maketrans(HIDDEN), str.maketrans({v: k for k, v in HIDDEN.items()})
    text = BRACKETED.sub(lambda index: index[0].translate(hide), text)
    text, opposed = _with_objectives_as_rows(text)

    model = _parsed(text, path)
    lp, n = model.lp_, model.lp_.num_col_
    variables = [name.translate(show) for name in lp.col_names_]
    kinds = lp.integrality_ or [_Kind.kContinuous] * n
    for name, kind in zip(variables, kinds, strict=True):
        if kind not in (_Kind.kContinuous, _Kind.kInteger):
            raise mf.InputError(f"{path}: {name} is semicontinuous; give it a binary instead.")
    triangle = _matrix(model.hessian_, n, n) if model.hessian_.dim_ else sparse.csr_array((n, n))
    program = Program(
        C=np.array([lp.col_cost_], float),
        constants=np.array([lp.offset_]),
        H={0: (triangle + sparse.tril(triangle, -1).T).tocsr()},
        A=_matrix(lp.a_matrix_, lp.num_row_, n),
        row_lower=np.array(lp.row_lower_),
        row_upper=np.array(lp.row_upper_),
        lower=np.array(lp.col_lower_),
        upper=np.array(lp.col_upper_),
        integers=np.array([kind == _Kind.kInteger for kind in kinds], bool),
        cones=Cones.none(n),
    )
    named = OBJECTIVE.match(text)
    stated = Formulation(
        program,
        maximize=lp.sense_ == highspy.ObjSense.kMaximize,
        objective_names=[named[1].translate(show) if named else "obj"],
        variable_names=variables,
        row_names=[name.translate(show).removeprefix("HiGHS_") for name in lp.row_names_],
    )
    return _with_rows_as_objectives(stated, opposed) if opposed else stated


def _with_objectives_as_rows(text: str) -> tuple[str, list[bool]]:
    """Several objectives become the first constraints. Also whether each has a negative weight."""
    if not (section := SEVERAL.match(text)):
        return text, []
    opposed = list[bool]()

    def row(heading: re.Match[str]) -> str:
        space, name, settings = heading.groups()
        before = f" = 0{space}" if opposed else f"{space}subject to "
        opposed.append("weight=-" in settings.lower())
        return f"{before}{name}:"

    rows = HEADING.sub(row, section[2])
    return f"{section[1]}{rows}= 0{text[section.end() :]}", opposed


def _with_rows_as_objectives(stated: Formulation, opposed: list[bool]) -> Formulation:
    program, k = stated.program, len(opposed)
    rest = program.with_rows(np.arange(program.m) >= k)
    return replace(
        stated,
        program=replace(rest, C=program.A[:k].toarray(), constants=np.zeros(k), H={}),
        maximize=[stated.maximize != is_opposed for is_opposed in opposed],
        objective_names=stated.row_names[:k],
        row_names=stated.row_names[k:],
    )


def _parsed(text: str, path: Path) -> Any:
    highs, log = highspy.Highs(), list[str]()
    for name, value in (COMMON | {"output_flag": True, "log_to_console": False}).items():
        highs.setOptionValue(name, value)
    highs.cbLogging.subscribe(lambda event: log.append(event.message))
    with TemporaryDirectory() as folder:
        (copy := Path(folder, "model.lp")).write_text(text, "utf-8")
        failed = highs.readModel(str(copy)) == highspy.HighsStatus.kError
    for what, pattern in UNREAD.items() if failed else ():
        if found := re.search(pattern, text, re.IGNORECASE | re.MULTILINE):
            line = text.count("\n", 0, found.end()) + 1
            raise mf.InputError(f"{path}, line {line}: for {what}, write an MPS file.")
    if failed and (found := re.search(REFUSED, text, re.IGNORECASE | re.MULTILINE)):
        raise mf.InputError(f"{path} has the section {found[1]}, which cannot be taken.")
    faults = [m for m in log if m.startswith("ERROR") or re.match("WARNING.*constant.*ignored", m)]
    if failed or faults:
        cause, _, rest = (faults or ["HiGHS cannot read it"])[0].partition("\n")
        place = re.search(r"model\.lp:(\d+)", rest)
        line_of = f", line {place[1]}" if place else ""
        cause = re.sub(r"^\w+:\s*", "", cause).replace("is ignored", "would be ignored")
        raise mf.InputError(f"{path}{line_of}: {cause}.")
    return highs.getModel()


def _matrix(by_columns: Any, m: int, n: int) -> Any:
    parts = by_columns.value_, by_columns.index_, by_columns.start_
    matrix = sparse.csc_array(tuple(map(np.array, parts)), (m, n), dtype=float).tocsr()
    matrix.eliminate_zeros()
    return matrix
