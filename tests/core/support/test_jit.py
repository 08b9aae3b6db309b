"""Kernels without the compiler, and with a cache that is stale, full or damaged."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from moframe_models import choose, load_model
from references import STACKLOSS

pytestmark = pytest.mark.slow

SOLVE_ALL = """
import json
import numpy as np
from scipy import sparse
import moframe as mf

rng = np.random.default_rng(0)
A = rng.normal(size=(12, 3))
b = A @ [2, 0, -1] + rng.normal(size=12)
problems = [mf.get_problem(name, A=A, b=b) for name in ("ridge", "lasso")]
problems += [mf.get_problem("lmp-l1", A=A, b=b, p=p) for p in (1, 1.5)]
problems += [mf.get_problem('elastic-net', A=A, b=b > 0, loss='logistic', lower=-0.1)]
jobs = [(problem, solver) for problem in problems for solver in ("path", "nfda", "emlmp")]
S = sparse.random_array((40, 60), density=0.05, random_state=rng)
jobs += [(mf.get_problem("lasso", A=S, b=rng.normal(size=40)), "path")]
weights = np.array([[1, 0.5], [1, 4]])
fronts = [mf.solve(problem, solver, mf.Weighting(weights)) for problem, solver in jobs]
print(json.dumps([np.vecdot(front.points.f, weights).tolist() for front in fronts]))
"""
KERNEL = "import moframe as mf\n{}\n@mf.compiled\ndef {}():\n    return {}\n"
CALL = "from outer import outer; print(outer(), sum(outer.dispatcher.stats.cache_hits.values()))"
# There is room for an index, but not for machine code.
FULL_DISK = """
import resource, signal
signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))
"""


def python(*arguments, **environment):
    command = [sys.executable, "-W", "error::RuntimeWarning", *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


def call(prelude=""):
    """The kernel's value, and whether it came from the cache."""
    return python("-B", "-c", prelude + CALL, NUMBA_CACHE_DIR="cache", NUMBA_DISABLE_JIT="0")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inner.py").write_text(KERNEL.format("", "inner", 1))
    Path("outer.py").write_text(KERNEL.format("from inner import inner", "outer", "inner()"))


def test_every_solver_gives_the_same_fronts_without_the_compiler():
    compiled, plain = (json.loads(python("-c", SOLVE_ALL, NUMBA_DISABLE_JIT=off)) for off in "01")
    np.testing.assert_allclose(plain, compiled, rtol=1e-7)


@pytest.mark.parametrize("model", ["lasso", "lmp-l1", "elastic-net"])
def test_a_small_table_gets_the_same_model_without_the_compiler(model):
    code = "import sys; from moframe_models import commands; from pathlib import Path\n"
    code += f"commands.regress(Path(sys.argv[1]), 'stack_loss', model={model!r})\n"
    assert (
        python("-c", code + "print('numba' in sys.modules)", STACKLOSS, NUMBA_DISABLE_JIT="")[-5:]
        == "False"
    )
    compiled = choose(model, data=STACKLOSS, target="stack_loss").model.coefficients
    assert load_model("results/model.json").coefficients.to_numpy() == pytest.approx(compiled)


SMALL_JOBS = """
import sys
import numpy as np
import moframe as mf
from moframe_models import choose

A, b = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) % 2
mf.solve(mf.get_problem("lasso", A=A, b=b))
mf.solve(mf.get_problem("lmp-l1", A=A, b=b), points=5)
assert choose(A=A, b=b, folds=3).held_out
print("numba" in sys.modules)
"""


def test_small_jobs_from_python_do_not_wait_for_the_compiler():
    assert python("-c", SMALL_JOBS, NUMBA_CACHE_DIR="empty", NUMBA_DISABLE_JIT="") == "False"


def test_compiling_is_announced_once():
    command = [sys.executable, "-B", "-c", CALL]
    environment = os.environ | {"NUMBA_CACHE_DIR": "cache"}
    said = [subprocess.run(command, env=environment, capture_output=True).stderr for _ in range(2)]
    assert (b"Compiling" in said[0], said[1]) == (True, b"")


def test_interpreted_kernels_make_infinity_in_silence():
    code = "import moframe as mf; print(mf.compiled(lambda x: (1 / x) ** 2)(0.0))"
    assert python("-c", code, NUMBA_DISABLE_JIT="1") == "inf"


def test_the_cache_goes_stale_with_a_callee_in_another_file():
    assert [call(), call()] == ["1 0", "1 1"]
    Path("inner.py").write_text(KERNEL.format("", "inner", 2))
    assert call() == "2 0"


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on the size of files.")
def test_a_full_disk_neither_fails_nor_revives_older_code():
    assert call() == "1 0"
    Path("outer.py").write_text(KERNEL.format("", "outer", 2))
    assert [call(FULL_DISK), call()] == ["2 0", "2 0"]


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_truncated_cache_file_is_replaced(suffix):
    call()
    for file in Path("cache").rglob(f"*.{suffix}"):
        file.write_bytes(file.read_bytes()[:100])
    assert [call(), call()] == ["1 0", "1 1"]
