"""The R worker's and Rscript's ends are tested beside them. This is a batch's."""

import subprocess
import sys

import psutil
import pytest

pytestmark = pytest.mark.quick

OWNER = """
import os, time
from gxebridge.batch.processes import LocalProcesses
with LocalProcesses(1) as pool:
    worker = pool.submit(os.getpid).result()
    job = pool.submit(time.sleep, 100)
    time.sleep(0.5)
    print(worker, flush=True)
    job.result()
"""


def test_a_busy_process_ends_with_an_owner_that_is_killed():
    with subprocess.Popen([sys.executable, "-c", OWNER], stdout=subprocess.PIPE) as owner:
        worker = psutil.Process(int(owner.stdout.readline()))
        assert worker.is_running()
        owner.kill()
        assert owner.communicate(timeout=20)[0] == b""  # the pipe stays open for as long as the worker lives
