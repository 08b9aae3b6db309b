"""The problem `linear`, from arrays in the conventions of SciPy's `linprog`, or from a file."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

import moframe as mf
from moframe_algebraic.cones import Cones
from moframe_algebraic.formulation import Formulation
from moframe_algebraic.matrix_problem import MatrixProblem
from moframe_algebraic.program import Program

DECOMPRESSORS: dict[str, Callable[..., Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}


def linear(
    C: Any = None, A_ub: Any = None, b_ub: ArrayLike | None = None, A_eq: Any = None,
    b_eq: ArrayLike | None = None, lower: ArrayLike | None = None, upper: ArrayLike | None = None,
    integers: ArrayLike = False, maximize: Any = None, Q: Sequence[Any] | None = None,
    objective_names: Sequence[str] | None = None, variable_names: Sequence[str] | None = None,
    file: str | PathLike[str] | None = None, objectives: object = None,
    constraint_names: Sequence[str] | None = None,
) -> MatrixProblem:  # fmt: skip
    """A linear or quadratic model, with or without integers, from arrays or an MPS or LP file.

    Objective i is C[i]·x + xᵀQ[i]x, where Q[i] may be None. The constraints are A_ub·x <= b_ub,
    A_eq·x = b_eq and lower <= x <= upper. A variable has no bound unless it is given one.
    `objectives` chooses among the objectives and the constraints, by their names.
    """
    if file is None:
        stated = _of_arrays(C, A_ub, b_ub, A_eq, b_eq, lower, upper, integers, Q)
        stated = _renamed(stated, objective_names, variable_names, constraint_names)
        return MatrixProblem(**vars(stated.chosen(objectives, maximize)))
    arrays = C, A_ub, b_ub, A_eq, b_eq, lower, upper, Q
    if integers is not False or any(array is not None for array in arrays):
        raise mf.InputError("Give a model as a file or as arrays, and not as both.")
    stated = _of_file(Path(file))
    if stated.maximize is None and maximize is None:
        raise mf.InputError(
            f"GLPK has written {file} without the senses of "
            f"{mf.listed(stated.objective_names or ())}; give the option maximize, as True, False "
            "or a list."
        )
    stated = _renamed(stated, None, variable_names, constraint_names).chosen(objectives, maximize)
    return MatrixProblem(**vars(_renamed(stated, objective_names, None, None)))


def _of_file(path: Path) -> Formulation:
    from moframe_algebraic.lp import read_lp
    from moframe_algebraic.mps import read_mps

    ending = path.suffix.lower()
    kind = Path(path.stem).suffix.lower() if ending in DECOMPRESSORS else ending
    opened, read = DECOMPRESSORS.get(ending, open), read_lp if kind == ".lp" else read_mps
    try:
        with opened(path, "rt", encoding="utf-8-sig", errors="backslashreplace") as lines:
            return read(lines, path)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise mf.InputError(f"Cannot read {path}: {cause}.") from None


def _renamed(
    stated: Formulation,
    objectives: Sequence[str] | None,
    variables: Sequence[str] | None,
    constraints: Sequence[str] | None,
) -> Formulation:
    program = stated.program
    for given, count, option, field in (
        (objectives, len(program.C), "objective_names", "objective_names"),
        (variables, program.n, "variable_names", "variable_names"),
        (constraints, program.m, "constraint_names", "row_names"),
    ):
        if given is None:
            continue
        if len(given) != count:
            raise mf.InputError(f"{option} has {len(given)} names, but {count} are needed.")
        names: dict[str, Any] = {field: list(map(str, given))}
        stated = replace(stated, **names)
    return stated


def _of_arrays(
    C: Any, A_ub: Any, b_ub: ArrayLike | None, A_eq: Any, b_eq: ArrayLike | None,
    lower: ArrayLike | None, upper: ArrayLike | None, integers: ArrayLike, Q: Sequence[Any] | None,
) -> Formulation:  # fmt: skip
    if C is None:
        raise mf.InputError("A linear model needs C, with a row for each objective, or a file.")

    from scipy import sparse

    costs = _matrix(C, "C").toarray()
    k, n = costs.shape
    (A_ub, b_ub), (A_eq, b_eq) = _rows(A_ub, b_ub, "ub", n), _rows(A_eq, b_eq, "eq", n)
    program = Program(
        C=costs,
        constants=np.zeros(k),
        H=_hessians(Q, k, n),
        A=sparse.vstack([A_ub, A_eq], format="csr"),
        row_lower=np.r_[np.full(len(b_ub), -np.inf), b_eq],
        row_upper=np.r_[b_ub, b_eq],
        lower=_bounds(lower, "lower", -np.inf),
        upper=_bounds(upper, "upper", np.inf),
        integers=_marks(integers),
        cones=Cones.none(n),
    )
    rows = [f"A_{kind}[{i}]" for kind, b in (("ub", b_ub), ("eq", b_eq)) for i in range(len(b))]
    return Formulation(program, False, [f"f{i + 1}" for i in range(k)], None, rows)


def _bounds(given: ArrayLike | None, name: str, none: float) -> mf.Array:
    if isinstance(given, list | tuple):
        given = [none if bound is None else bound for bound in given]
    return mf.as_array(none if given is None else given, name, allow="infinite")


def _marks(integers: ArrayLike) -> NDArray[np.bool_]:
    marks = mf.as_array(integers, "integers")
    if not np.isin(marks, (0, 1)).all():
        raise mf.InputError("integers must be True or False, for all variables or for each.")
    return marks.astype(bool)


def _matrix(given: Any, name: str) -> Any:
    from scipy import sparse

    if not sparse.issparse(given):
        return sparse.csr_array(mf.as_array(given, name, ndim=2))
    matrix: Any = sparse.csr_array(cast("Any", given), copy=True)
    if matrix.ndim != 2:
        raise mf.InputError(f"{name} must have rows and columns.")
    matrix.data = mf.as_array(matrix.data, f"{name}.data")
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _rows(A: Any, b: ArrayLike | None, kind: str, n: int) -> tuple[Any, mf.Array]:
    if (A is None) != (b is None):
        raise mf.InputError(f"Give A_{kind} and b_{kind} together.")
    if b is None:
        return _matrix(np.empty((0, n)), kind), np.empty(0)
    matrix = _matrix(A, f"A_{kind}")
    limits = np.ravel(mf.as_array(b, f"b_{kind}", allow="infinite" if kind == "ub" else "finite"))
    if matrix.shape != (len(limits), n):
        raise mf.InputError(
            f"A_{kind} has shape {matrix.shape}, but b_{kind} has {len(limits)} entries and C has "
            f"{n} columns."
        )
    if (limits == -np.inf).any():
        raise mf.InputError(f"b_ub[{limits.argmin()}] is −∞, which no x can meet.")
    return matrix, limits


def _hessians(Q: Sequence[Any] | None, k: int, n: int) -> dict[int, Any]:
    if Q is not None and (not isinstance(Q, list | tuple) or len(Q) != k):
        raise mf.InputError(f"Q must be a list with a matrix or None for each of {k} objectives.")
    given = {
        i: _matrix(matrix, f"Q[{i}]") for i, matrix in enumerate(Q or ()) if matrix is not None
    }
    for i, matrix in given.items():
        if matrix.shape != (n, n):
            raise mf.InputError(f"Q[{i}] has shape {matrix.shape}, but C has {n} columns.")
    return {i: (matrix + matrix.T).tocsr() for i, matrix in given.items()}
