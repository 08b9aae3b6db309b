"""A worker and the programs that it starts end with their run, however that ends.

The worker cannot see to that itself, as C code may hold its interpreter for hours.
"""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from typing import Any

if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP}

    class Tether:
        """A job object, whose processes Windows ends when its last handle is closed."""

        def __init__(self, worker: "subprocess.Popen[bytes]") -> None:
            self._kernel = kernel = ctypes.WinDLL("kernel32")
            kernel.CreateJobObjectW.restype = wintypes.HANDLE
            self._job = wintypes.HANDLE(kernel.CreateJobObjectW(None, None))
            # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of class 9, has its flags at byte 16.
            limits = (wintypes.DWORD * (36 if sys.maxsize > 2**32 else 28))()
            limits[4] = 0x2000  # JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
            kernel.SetInformationJobObject(self._job, 9, limits, ctypes.sizeof(limits))
            kernel.AssignProcessToJobObject(self._job, wintypes.HANDLE(int(worker._handle)))

        def cut(self) -> None:
            self._kernel.CloseHandle(self._job)

else:
    APART: dict[str, Any] = {"start_new_session": True}
    """Options of Popen. Ctrl-C is for the parent, and one signal ends a worker's whole group."""

    class Tether:
        """A shell that reads a pipe of ours, and kills the worker's group when that closes."""

        def __init__(self, worker: "subprocess.Popen[bytes]") -> None:
            self._group, self._shell = worker.pid, None
            with suppress(OSError):  # without a shell there is still the worker's own listener
                self._shell = subprocess.Popen(
                    ["/bin/sh", "-c", f"read line; kill -9 -{worker.pid}"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    **APART,
                )

        def cut(self) -> None:
            """Only once, as the group's number may then be reused."""
            with suppress(OSError):
                os.killpg(self._group, signal.SIGKILL)
            if self._shell:
                with self._shell:
                    self._shell.kill()
