"""What a study costs beside its runs, and what a second core gains, for the whole command."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import psutil

from timing import duration, header, row

STUDY = """
seeds = {seeds}
points = {points}
max_evaluations = {evaluations}
problems.zdt1 = "pymoo:zdt1"
methods.nsga2 = "nsga2"
methods.nsga3 = "nsga3"
"""


def run(folder: Path, jobs: int, **settings: int) -> tuple[float, pd.DataFrame, list[float]]:
    """The seconds, the results, and the megabytes of all its processes over time."""
    (folder / "study.toml").write_text(STUDY.format(**settings))
    out = tempfile.mkdtemp(dir=folder)
    command = [
        sys.executable,
        "-m",
        "moframe",
        "study",
        "study.toml",
        "--out",
        out,
        f"--jobs={jobs}",
    ]
    started, memory = time.perf_counter(), []
    process = psutil.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    while True:
        try:
            process.wait(0.5)
        except psutil.TimeoutExpired:
            if workers := process.children():
                memory.append(sum(p.memory_info().rss for p in [process, *workers]) / 1e6)
        else:
            return time.perf_counter() - started, pd.read_csv(f"{out}/results.csv"), memory


def main(folder: Path) -> None:
    header("Runs", "One job", "A run in it", "Two jobs", "A run in them")
    settings = {"seeds": 30, "points": 40, "evaluations": 12_500}
    (one, alone, _), (two, shared, _) = (run(folder, jobs, **settings) for jobs in (1, 2))
    assert alone.hypervolume.equals(shared.hypervolume)
    means = [duration(runs.seconds.mean()) for runs in (alone, shared)]
    row(len(alone), duration(one), means[0], f"{duration(two)} ({one / two:.2f}×)", means[1])

    header("Runs", "A run", "Overhead for each", "Memory after a tenth", "At the end")
    seconds, runs, memory = run(folder, 1, seeds=2500, points=5, evaluations=10)
    assert (runs.status == "finished").all()
    overhead = duration(seconds / len(runs) - runs.seconds.mean())
    row(
        len(runs),
        duration(runs.seconds.mean()),
        overhead,
        *(f"{memory[k]:.0f} MB" for k in (len(memory) // 10, -1)),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
