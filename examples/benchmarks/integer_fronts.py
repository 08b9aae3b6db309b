"""Complete integer fronts against the textbook loop and pyaugmecon, all on one thread of HiGHS.

pyaugmecon needs Python 3.12 or later, and ships the 2kp and 3kp instances with their published
fronts. Name some parts to run only those: textbook, 2kp50, 2kp100, 3kp40.
"""

import sys
import tempfile
from contextlib import chdir
from importlib import resources

import highspy
import numpy as np
from scipy import sparse

import integer_instances as instances
import moframe as mf
from timing import duration, header, race, row

MODELS = {
    "Knapsack, 50 items, 2 rows": instances.knapsack(50, 2, seed=11),
    "Assignment, 15 × 15": instances.assignment(15, seed=11),
    "Facility location, 8 × 20": instances.facility_location(8, 20, seed=11),
    "Set cover, 40 × 200": instances.set_cover(40, 200, seed=11),
    "Unit commitment, 5 × 6": instances.unit_commitment(5, 6, seed=11),
}
NADIRS = {"2kp50": None, "2kp100": None, "3kp40": [1031, 1069]}
"""pyaugmecon's exact mode needs them beyond two objectives. These are its own test's."""


def ours(options, jobs=1):
    front = mf.solve(mf.get_problem("linear", **options), points="all", jobs=jobs)
    assert front.complete
    return {*map(tuple, front.F.tolist())}


def textbook(options):
    """One augmented ε-constraint solve for each point, at HiGHS's defaults with a gap of 0."""
    C, highs = np.asarray(options["C"], float), highspy.Highs()
    for name, value in {"output_flag": False, "mip_rel_gap": 0.0, "mip_abs_gap": 0.0}.items():
        highs.setOptionValue(name, value)
    columns = np.arange(n := C.shape[1], dtype=np.int32)
    highs.addVars(n, np.zeros(n), np.broadcast_to(options["upper"], n).astype(float))
    highs.changeColsIntegrality(n, columns, np.ones(n, np.uint8))
    blocks = [(C[1:], [-np.inf], [np.inf])]
    if "A_ub" in options:
        blocks.append((options["A_ub"], np.full(len(options["b_ub"]), -np.inf), options["b_ub"]))
    if "A_eq" in options:
        blocks.append((options["A_eq"], options["b_eq"], options["b_eq"]))
    for matrix, lower, upper in blocks:
        A = sparse.csr_array(matrix, dtype=float)
        highs.addRows(A.shape[0], lower, upper, A.nnz, A.indptr, A.indices, A.data)

    def least(costs):
        highs.changeColsCost(n, columns, costs)
        highs.run()
        return C @ np.round(highs.getSolution().col_value)

    last, highest = least(C[1])[1], least(C[0])[1]
    costs, front = C[0] + C[1] / (highest - last + 1), []
    while not front or front[-1][1] > last:
        front.append(least(costs))
        highs.changeRowBounds(0, -np.inf, front[-1][1] - 1)
    return {tuple(f.tolist()) for f in front}


def against_the_textbook():
    header("Model", "Points", "Ours", "Textbook loop", "Same front", "Ours with `jobs=2`")
    ratios = []
    for name, options in MODELS.items():
        (own, front), (peer, other), (both, _) = race(
            lambda options=options: ours(options),
            lambda options=options: textbook(options),
            lambda options=options: ours(options, jobs=2),
        )
        ratios.append(peer / own)
        cells = duration(own), f"{duration(peer)} ({ratios[-1]:.1f}×)"
        row(name, len(front), *cells, "yes" if front == other else "no", duration(both))
    print(f"\nGeometric mean: {np.exp(np.log(ratios).mean()):.1f}×")


def against_pyaugmecon(name):
    from pyaugmecon import PyAugmecon, PyAugmeconConfig
    from pyaugmecon.example_models import kp_model

    def peer():
        settings = {"mode": "exact", "solver_name": "highs", "workers": 1}
        config = PyAugmeconConfig(**settings, nadir_points=NADIRS[name])
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            return PyAugmecon(kp_model(name, int(name[0])), config).solve().points

    def own():
        return mf.solve(kp_model(name, int(name[0])), points="all")

    with resources.as_file(resources.files("pyaugmecon") / "data" / name) as folder:
        published = np.loadtxt(folder / "pareto_sols.csv", delimiter=",", skiprows=1)[:, 1:]
    (seconds, front), (its_seconds, points) = race(own, peer)
    same = front.complete and {*map(tuple, front.F)} == {*map(tuple, published)}
    cells = duration(seconds), f"{duration(its_seconds)} ({its_seconds / seconds:.1f}×)"
    row(name, len(front), *cells, "yes" if same else "no", len(points))


if __name__ == "__main__":
    parts = sys.argv[1:] or ["textbook", *NADIRS]
    if "textbook" in parts:
        against_the_textbook()
    if published := [name for name in NADIRS if name in parts]:
        header(
            "Instance", "Points", "Ours", "pyaugmecon", "Ours is the published front", "Its points"
        )
        for name in published:
            against_pyaugmecon(name)
