"""The table by families, from the folder of examples/studies/search_against_pymoo.toml."""

import re
import sys

import moframe as mf
from timing import header, row

FAMILIES = {
    "zdt": "ZDT", "dtlz": "DTLZ", "wfg": "WFG", "ctp": "CTP", "mw": "MW", "dascmop": "DAS-CMOP",
}  # fmt: skip


def family(problem: str) -> str:
    return FAMILIES.get(re.sub(r"^c\d|\d+$", "", problem), "Engineering and classic")


def main(folder: str) -> None:
    runs = mf.load_study(folder).runs
    for score in ("hypervolume", "returned_hypervolume"):
        medians = runs.pivot_table(score, "problem", ["max_evaluations", "method"], "median")
        small, large = sorted(runs.max_evaluations.unique())
        header(f"Family, by {score}", "Problems", *(f"{n:,} evaluations" for n in (small, large)))
        for name, own in [*medians.groupby(family), ("All", medians)]:
            shares = (own[n][runs.method.unique()].median() for n in (small, large))
            row(name, len(own), *(" / ".join(f"{s:.3f}" for s in each) for each in shares))
        for budget in (small, large):
            lead = medians[budget].default - medians[budget].drop(columns="default").max(axis=1)
            behind = ", ".join(f"{name} ({-by:.3f})" for name, by in lead[lead < 0].items())
            print(f"\nAt {budget:,} we lead on {(lead > 0).sum()}, and trail on: {behind}")
        matched = (medians[small].default >= medians[large].nsga2) & (medians[small].default > 0)
        print(f"On {matched.sum()}, our {small:,} evaluations match NSGA-II's {large:,}.")


if __name__ == "__main__":
    main(sys.argv[1])
