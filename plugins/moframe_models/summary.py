"""A choice at a glance, for the terminal."""

from collections import Counter

import moframe as mf
from moframe_models import wording
from moframe_models.choice import Choice

SHOWN = 20  # coefficients, and notes


def print_summary(choice: Choice, front: mf.Front) -> None:
    problem, terms = choice.problem, wording.terms(choice)
    statuses = ", ".join(f"{n} {s}" for s, n in Counter(front.members.status.tolist()).items())
    lines = [
        f"{wording.title(choice)}: {mf.counted(problem.n_rows, 'row')}, "
        f"{mf.counted(problem.n_predictors, 'predictor')}",
        *(f"  {note}" for note in choice.notes[:SHOWN]),
        *["  The report has more notes."] * (len(choice.notes) > SHOWN),
        f"front.csv has {mf.counted(len(front), 'model')} by {front.solver} ({statuses}).",
        "",
        *wording.verdict(choice),
        f"Among the {len(choice.front)} candidates, the model is point "
        f"{choice.point(choice.index).row + 1} of front.html; `moframe predict --point` takes any "
        "other.",
        "",
    ]
    print("\n".join(map(mf.printable, lines)))
    rows = [
        [t.name, mf.readable(t.coefficient), mf.readable(t.standardized, 4)] for t in terms[:SHOWN]
    ]
    rows.insert(0, ["(intercept)", mf.readable(choice.model.intercept), ""])
    rows += [[f"and {len(terms) - SHOWN} more", "", ""]] * (len(terms) > SHOWN)
    mf.print_table(["term", "coefficient", "per standard deviation"], rows, words=[0])
    print(mf.printable(wording.formula(choice)))
    print()
    heading, *picks = wording.alternatives(choice)
    mf.print_table(heading, picks, words=[0])
    print()
