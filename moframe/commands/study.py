"""`moframe study`: from a study's file to its results."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from moframe.studies.study import Study
from moframe.support.output import listed, printable
from moframe.support.terminal import print_table, progress_bar


def study(
    file: Annotated[Path, Argument(help="The study, in TOML.")],
    out: Annotated[Path, Option(help="The folder for its runs and results.")] = Path("results"),
    jobs: Annotated[int, Option(help="Runs at a time.")] = 1,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
    retry: Annotated[bool, Option(help="Redo the runs that failed.")] = False,
) -> None:
    """Compare methods on problems. Run it again to resume."""
    from moframe.studies.outputs import FILES

    try:
        with progress_bar("Running") as progress:
            results = Study.read(file).run(
                out, jobs=jobs, scheduler=scheduler, retry=retry, progress=progress
            )
    except KeyboardInterrupt:
        print("Stopped. The finished runs are kept; run it again to go on.", file=sys.stderr)
        raise
    title, note, (heading, *rows) = results.summary[0]
    print(f"{title}: median (interquartile range); * is significantly worse than the best\n")
    print_table([c.text for c in heading], ([c.text for c in row] for row in rows), words=[0])
    counts = (f"{count:,} {status}" for status, count in results.runs.status.value_counts().items())
    print(f"{note}\n\nRuns: {', '.join(counts)}")
    print(printable(f"Wrote {listed(FILES)} in {out}"))
