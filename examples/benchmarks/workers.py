"""How much sooner eight workers finish than one, on a simulation that sleeps."""

import time

import moframe as mf
from timing import duration, header, row

SECONDS, EVALUATIONS, BATCH = 1.0, 160, 8


def run(**design: float) -> dict[str, float]:
    time.sleep(SECONDS)
    x = design.values()
    return {"near": sum(v**2 for v in x), "far": sum((v - 1) ** 2 for v in x)}


def main() -> None:
    variables = {f"x{j}": mf.Real(-1, 2) for j in range(4)}
    problem = mf.Simulation(run, variables, minimize=["near", "far"])
    header(f"{EVALUATIONS} calls of {SECONDS:g} s", "Time", "Times sooner", "The same front")
    times, fronts = [], []
    for jobs in (1, 8):
        started = time.perf_counter()
        fronts.append(mf.solve(problem, max_evaluations=EVALUATIONS, jobs=jobs, batch=BATCH))
        times.append(time.perf_counter() - started)
        same = fronts[-1].X.tolist() == fronts[0].X.tolist()
        sooner = f"{times[0] / times[-1]:.1f}"
        row(f"`jobs={jobs}`", duration(times[-1]), sooner, "yes" if same else "no")


if __name__ == "__main__":
    main()
