"""On a test server's PYTHONPATH, this swaps the kernels for ones that follow a script.

Tests can then hold, crash or break a job at a known point, whatever the machine's speed. The
script is named by the first number of the data; see `tests/service/scripts.py`.
"""

import os
import signal
import time
from dataclasses import replace
from pathlib import Path

import agglo_kernels.engine
import agglo_kernels.warm_up
from agglo_kernels.errors import DeviceError
from agglo_kernels.events import Merges, Progress, Started
from tests.service.scripts import BREAK, CRASH, DRIFT, HANG, HOLD, chain

FOLDER = Path(os.environ["SCRIPT_FOLDER"])
GPUS = os.environ.get("SCRIPT_GPUS", "").split()


def note(text):
    with (FOLDER / "notes").open("a") as notes:
        print(text, file=notes)


def warm_up(device):
    if device != "cpu" and not GPUS:
        raise DeviceError("the driver is broken")


def run(task, data, weights, scheduler):
    script, rows = data.flat[0], len(data)
    note(f"run device={task.options.device} scheduler={scheduler}")
    device = "cpu" if task.options.device == "cpu" else "cuda:0"
    yield Started(rows, replace(task.options.resolved(), device=device), None)
    if script == CRASH:
        os.kill(os.getpid(), signal.SIGKILL)
    if script == BREAK:
        raise RuntimeError(f"illegal address near {data.flat[1]}")
    linkage = chain(rows)
    if script == DRIFT:
        linkage[:, 2] += os.getpid()
    yield Merges(0, linkage[: rows // 2])
    try:
        while script in (HOLD, DRIFT, HANG) and not (FOLDER / "go").exists():
            time.sleep(0.01)
            if script != HANG:
                yield Progress("held", 0, 1)
    except GeneratorExit:
        note("closed")
        raise
    yield Merges(rows // 2, linkage[rows // 2 :])


agglo_kernels.warm_up.warm_up = warm_up
agglo_kernels.engine.run = run
if GPUS:
    import agglo_server.jobs.worker

    agglo_server.jobs.worker.find_devices = lambda wanted: ["cpu", *GPUS]
