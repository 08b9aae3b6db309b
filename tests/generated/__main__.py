"""Run many generated cases, and print each fault with its seed, grouped by kind.

cd tests
python -m generated --count 10000 --first 0 --jobs 4
python -m generated --show 123
python -m generated --count 1500 --record before.jsonl
python -m generated --count 1500 --compare before.jsonl
"""

import argparse
import json
import sys
import time
from collections import defaultdict
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from .cases import make_case
from .judge import faults_of

CLAIMS = "status", "complete", "partial", "warnings"
COSTS = "evaluations", "error_bound"


def record_of(seed):
    """Plain data, with the objectives in plain form."""
    started, case = time.process_time(), make_case(seed)
    trial, faults = faults_of(case)
    record = {"seed": seed, "kind": case.kind, "twists": case.twists, "faults": faults}
    if trial:
        front = trial.front
        record |= {
            "F": case.units.unshown(front.F).tolist() if len(front) else [],
            "status": sorted(set(front.members.status.tolist())),
            "complete": bool(front.complete),
            "partial": bool(front.partial),
            "error_bound": front.error_bound,
            "evaluations": int(front.evaluations),
            "warnings": [text.splitlines()[0] for text in trial.warnings],
        }
    return record | {"seconds": time.process_time() - started}


def differences(old, new):
    if (old["kind"], old["twists"]) != (new["kind"], new["twists"]):
        yield "another case: the generators have changed"
    elif "F" in old and "F" in new:
        if len(old["F"]) != len(new["F"]):
            yield f"number of points: {len(old['F'])} → {len(new['F'])}"
        elif not np.allclose(old["F"], new["F"], rtol=1e-6, atol=1e-6):
            yield f"points: moved by {np.abs(np.subtract(old['F'], new['F'])).max():.2g}"
        for name in CLAIMS:
            if old[name] != new[name]:
                yield f"{name}: {old[name]} → {new[name]}"
        for name in COSTS:
            before, after = old[name], new[name]
            if (before is None) != (after is None) or not np.isclose(before or 0, after or 0, 0.1):
                yield f"{name}: {before} → {after}"


def print_groups(records, lines_of):
    """A line for each case under each heading, which is a line's part before its colon."""
    groups = defaultdict(dict)
    for record in records:
        for line in lines_of(record):
            heading, _, particulars = line.partition(": ")
            twists = " ".join(record["twists"])
            groups[record["kind"], heading].setdefault(record["seed"], f"{particulars} [{twists}]")
    for (kind, heading), lines in sorted(groups.items()):
        print(f"{kind}, {heading} ({len(lines)})")
        print(*(f"  {seed:6} {line}" for seed, line in lines.items()), sep="\n")


def show(seed):
    print(case := make_case(seed))
    trial, faults = faults_of(case)
    if trial:
        print(trial.options, trial.front, f"error bound {trial.front.error_bound}", sep="\n")
        print(trial.front.to_frame().to_string(), *trial.warnings, sep="\n")
    print(*faults or ["No fault."], sep="\n")
    return bool(faults)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--count", type=int, default=1000, help="how many cases")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--show", type=int, metavar="SEED", help="print and run one case")
    parser.add_argument("--record", type=Path, help="write each case's results to this file")
    parser.add_argument("--compare", type=Path, help="print how they differ from that record")
    options = parser.parse_args()
    if options.show is not None:
        return show(options.show)

    lines = options.compare.read_text("utf-8").splitlines() if options.compare else []
    before = {record["seed"]: record for record in map(json.loads, lines)}
    seeds = range(options.first, options.first + options.count)
    records = Parallel(options.jobs)(map(delayed(record_of), seeds))
    if options.record:
        options.record.write_text("".join(json.dumps(r) + "\n" for r in records), "utf-8")
    if options.compare:
        shared = [record for record in records if record["seed"] in before]
        print(f"Differences from the record, in {len(shared):,} cases")
        print_groups(shared, lambda record: differences(before[record["seed"]], record))
        was_right = [r["seed"] for r in shared if r["faults"] and not before[r["seed"]]["faults"]]
        print(f"Newly at fault: {was_right}\n\nFaults")
    print_groups(records, lambda record: record["faults"])
    failed = sum(bool(record["faults"]) for record in records)
    seconds = sum(record["seconds"] for record in records)
    print(f"{failed:,} of {len(records):,} cases have a fault; {seconds:.0f} CPU seconds")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
