import os
import sys
from types import SimpleNamespace

import pytest

from moframe.commands.main import main


def pytest_configure():
    """The tests run in a process for each core, which their BLAS threads would fight over."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


@pytest.fixture
def moframe(monkeypatch, capsys, tmp_path):
    """Run the command line in a new folder. An exception that escapes it fails the test."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["moframe", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code, out=out, err=err)

    return run
