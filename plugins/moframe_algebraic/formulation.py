"""A model as its author has stated it, which is what every reader and translation gives."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress, count
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import moframe as mf
from moframe_algebraic.logic import Logic
from moframe_algebraic.nonlinear.terms import Affine, Terms, rows_of
from moframe_algebraic.program import INFINITE, Program


@dataclass(frozen=True, eq=False)
class Formulation:
    """A program with its names. Its objectives are as written, to be maximized or not."""

    program: Program
    maximize: Any
    """True or False, for all objectives or for each."""
    objective_names: Sequence[str] | None
    variable_names: Sequence[str] | None
    row_names: Sequence[str]
    row_constants: ArrayLike = 0.0
    """They have been moved from the rows into their limits, and reports move them back."""
    logic: Logic = field(default_factory=Logic)
    index_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """Of the axes of indexed variables and constraints, where those have names."""
    terms: Terms | None = None
    """The nonlinear ones. They are the program's last columns, after the variables."""

    def chosen(self, objectives: object = None, maximize: object = None) -> "Formulation":
        """With these objectives: its own, constraints or variables, by name or by new names.

        `maximize` is a list of names, or else True or False for all or for each.
        """
        stated = replace(self, row_names=numbered(self.row_names))
        if objectives is not None:
            stated = stated._with_objectives(named_objectives(objectives))
        if len(names := list(stated.objective_names or ())) < 2:
            raise mf.InputError(
                f"A model needs two or more objectives, and this has {mf.listed(names) or 'none'}. "
                "The option objectives chooses them, and takes the names of constraints too."
            )
        return replace(stated, maximize=senses_of(names, stated.maximize, maximize))

    def with_terms(self, terms: Terms, parts: Mapping[int, Affine]) -> "Formulation":
        """With these nonlinear parts added to its objectives, and to the rows that follow those."""
        program, k, size = self.program, len(self.program.C), terms.n + len(terms)
        sums = [parts.get(i, Affine({}, 0.0)) for i in range(k + program.m)]
        added, shifts = rows_of(sums, size), np.array([affine.constant for affine in sums])
        wider = program.with_columns(np.full(size - program.n, -np.inf), np.inf, False)
        program = replace(
            wider,
            C=wider.C + added[:k].toarray(),
            constants=program.constants + shifts[:k],
            A=wider.A + added[k:],
            row_lower=program.row_lower - shifts[k:],
            row_upper=program.row_upper - shifts[k:],
        )
        return replace(
            self, program=program, row_constants=self.row_constants + shifts[k:], terms=terms
        )

    def _with_objectives(self, wanted: Mapping[str, Any]) -> "Formulation":
        """A constraint that becomes an objective leaves the rows. Its limit tells its sense."""
        program = self.program
        own, variables = list(self.objective_names or ()), self.variable_names or ()
        own_senses = np.broadcast_to(np.array(self.maximize, object), len(own))
        row_constants = np.broadcast_to(np.asarray(self.row_constants, float), program.m)
        C, constants = np.zeros((len(wanted), program.n)), np.zeros(len(wanted))
        H, senses = dict[int, Any](), list[bool | None]()
        kept = np.ones(program.m, bool)
        for i, name in enumerate(wanted.values()):
            if not isinstance(name, str):
                raise mf.InputError(f"objectives takes names here, and not {name!r}.")
            if name in own:
                j = own.index(name)
                C[i], constants[i] = program.C[j], program.constants[j]
                if j in program.H:
                    H[i] = program.H[j]
                senses.append(own_senses[j])
            elif name in self.row_names:
                if (j := self.row_names.index(name)) in self.logic.conditions:
                    raise mf.InputError(f"{name} is an indicator constraint, and no objective.")
                C[i], constants[i] = program.A[[j]].toarray()[0], row_constants[j]
                kept[j] = False
                if (slack := f"Rg{name}") in variables:  # Gurobi's, of a range
                    C[i, variables.index(slack)] = 0
                floor, cap = program.row_lower[j] > -INFINITE, program.row_upper[j] < INFINITE
                senses.append(None if floor and cap else bool(floor))
            elif name in variables:
                C[i, variables.index(name)] = 1
                senses.append(False)
            else:
                known = [*own, *self.row_names, *variables]
                if entry := next((n for n in known if n.startswith(f"{name}[")), None):
                    raise mf.InputError(f"{name} is indexed; choose one entry, such as {entry}.")
                raise mf.InputError(mf.unknown_name("objective or constraint", name, known))
        stated = replace(
            self,
            program=replace(program, C=C, constants=constants, H=H),
            maximize=senses,
            objective_names=list(wanted),
        )
        if kept.all():
            return stated
        return replace(
            stated,
            program=stated.program.with_rows(kept),
            row_names=list(compress(self.row_names, kept.tolist())),
            row_constants=row_constants[kept],
            logic=self.logic.with_rows(kept),
        )


def named_objectives(objectives: object) -> dict[str, Any]:
    """The option `objectives` as a dictionary. An expression in a list is f1, f2 and so on."""
    if objectives is None or isinstance(objectives, Mapping):
        return {str(name): given for name, given in (objectives or {}).items()}
    if not isinstance(objectives, list | tuple):
        raise mf.InputError(
            "objectives must be a list of names, such as ['cost', 'co2'], or a dictionary by name."
        )
    names = [o if isinstance(o, str) else f"f{i}" for i, o in enumerate(objectives, 1)]
    if repeated := [name for name, times in Counter(names).items() if times > 1]:
        raise mf.InputError(f"objectives has {repeated[0]!r} twice.")
    return dict(zip(names, objectives, strict=True))


def senses_of(names: Sequence[str], stated: Any, maximize: object) -> Any:
    """Whether each objective is maximized. The model may leave that open, by None."""
    senses = np.broadcast_to(np.array(stated, object), len(names))
    if maximize is None:
        if unknown := [name for name, sense in zip(names, senses, strict=True) if sense is None]:
            raise mf.InputError(
                f"The model does not say whether to maximize {mf.listed(unknown)}; give the "
                "option maximize, as a list of names, which may be empty."
            )
        maximize = []
    listed = [maximize] if isinstance(maximize, str) else maximize
    if not (isinstance(listed, list | tuple | set) and all(isinstance(n, str) for n in listed)):
        return maximize
    if strangers := set(listed) - set(names):
        raise mf.InputError(mf.unknown_name("objective", min(strangers), names))
    return [bool(sense) or name in listed for name, sense in zip(names, senses, strict=True)]


def numbered(names: Sequence[str]) -> Sequence[str]:
    """A name that a loop has given many times becomes an indexed one."""
    if len(set(names)) == len(names):
        return names
    times, numbers = Counter(names), defaultdict[str, Iterator[int]](count)
    return [f"{name}[{next(numbers[name])}]" if times[name] > 1 else name for name in names]
