"""The ε-constraint loop that a planner would write on HiGHS."""

import time

import highspy
import numpy as np
from scipy import sparse


def loop(options, points, gap=None, seconds=np.inf, clock=time.perf_counter):
    """The objectives of its plans, and when each was ready. The solves share the time evenly.

    An integer model's ends give the other objective a faint weight. A linear one's loop goes down
    from the cheapest plan, each solve from the basis of the last.
    """
    started, C, highs = clock(), np.asarray(options["C"], float), highspy.Highs()
    highs.resetGlobalScheduler(True)  # or it would refuse another number of threads
    highs.silent()
    highs.setOptionValue("threads", 1)
    if gap is not None:
        highs.setOptionValue("mip_rel_gap", gap)
    columns = np.arange(n := C.shape[1], dtype=np.int32)
    lower, upper, whole = (
        np.full(n, options.get(name, default), float)
        for name, default in [("lower", -np.inf), ("upper", np.inf), ("integers", 0)]
    )
    highs.addVars(n, lower, upper)
    blocks = [(C[1:], [-np.inf], [np.inf])]
    if "A_ub" in options:
        blocks.append((options["A_ub"], np.full(len(options["b_ub"]), -np.inf), options["b_ub"]))
    if "A_eq" in options:
        blocks.append((options["A_eq"], options["b_eq"], options["b_eq"]))
    for matrix, low, high in blocks:
        A = sparse.csr_array(matrix, dtype=float)
        A.eliminate_zeros()
        highs.addRows(A.shape[0], low, high, A.nnz, A.indptr, A.indices, A.data)
    if whole.any():
        highs.changeColsIntegrality(n, columns, whole.astype(np.uint8))
    F, times, solves = [], [], iter(range(points, 0, -1))

    def least(costs, cap=np.inf):
        highs.changeColsCost(n, columns, costs)
        highs.changeRowBounds(0, -np.inf, cap)
        highs.setOptionValue("time_limit", max(started + seconds - clock(), 0) / next(solves))
        highs.run()
        if highs.getInfo().primal_solution_status == 2:
            F.append(C @ highs.getSolution().col_value)
            times.append(clock() - started)

    faint = 1e-4 * whole.any() * np.abs(C[0]).sum() / np.abs(C[1]).sum()
    least(C[1] + (faint and 1e-8 / faint) * C[0])
    if not whole.any():
        highs.clearSolver()
    least(C[0] + faint * C[1])
    if len(F) == 2:
        for cap in np.linspace(F[1][1], F[0][1], points)[1:-1]:
            least(C[0], cap)
    return np.array(F), times
