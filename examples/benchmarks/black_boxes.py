"""The default search on COCO's bbob-biobj beside its peers.

The runs are kept in the folder that is named, so it can be resumed.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

import moframe as mf
from timing import header, row

STUDY = mf.Study.read(Path(__file__).parents[1] / "studies/search_against_optuna.toml")
LEVEL = 0.005


def compare(results, problems: list[str]) -> None:
    runs = results.runs[results.runs.problem.isin(problems)]
    medians = runs.pivot_table("hypervolume", ["problem", "max_evaluations"], "method", "median")
    own = medians.pop("default").unstack().loc[problems]
    best = medians.max(axis=1).unstack().loc[problems]
    header("Problem", *(f"{budget:,}" for budget in own.columns))
    for name in problems:
        row(name, *map("{:.3f} / {:.3f}".format, own.loc[name], best.loc[name]))
    row("Median", *map("{:.3f} / {:.3f}".format, own.median(), best.median()))
    row("Level or ahead", *(f"{n} of {len(own)}" for n in np.sum(own >= best - LEVEL, axis=0)))


if __name__ == "__main__":
    folder = Path(sys.argv[1] if sys.argv[1:] else "results")
    results = STUDY.run(folder / "peers", jobs=2)
    tuned = [name for name, case in results.manifest.problems.items() if case.entry == "tuned"]
    compare(results, tuned)
    compare(results, sorted(results.manifest.problems.keys() - set(tuned)))

    batches = replace(
        STUDY, problems={"tuned": STUDY.problems["tuned"]}, max_evaluations=300,
        methods={"default": mf.Method(grid={"batch": [1, 8]})},
    ).run(folder / "batches", jobs=2)  # fmt: skip
    header("Method", "Median at 300 evaluations")
    for method, runs in batches.runs.groupby("method"):
        row(method, f"{runs.groupby('problem').hypervolume.median().median():.3f}")
