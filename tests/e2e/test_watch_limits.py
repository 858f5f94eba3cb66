"""`watch` on a recording that writes seldom, or that stops early."""
import subprocess

import pytest

from harness import STALLWATCH
from mpi import OPENMPI
from test_record_limits import parallel
from watched import Watcher, check_totals, every_metric


@pytest.mark.long
@pytest.mark.parametrize("flags", [["--flush-interval", 4], ["--max-size", "100K"]], ids=lambda flags: flags[0])
def test_no_process_is_taken_for_silent_or_killed(flags):
    command = [STALLWATCH, "record", "-o", "run.sw", *flags, "--",
               *OPENMPI.command(2, parallel(OPENMPI), "trickle", 6000)]
    with Watcher("run.sw", *every_metric()) as watcher:
        subprocess.run([str(word) for word in command], check=True, timeout=60)
        last = watcher.end()
    assert {process["state"] for line in watcher.lines for process in line["processes"]} == {"running", "ended"}
    if "--flush-interval" in flags:
        assert "mpi_barrier_wait" in check_totals(last, "run.sw")
