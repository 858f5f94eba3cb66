"""Scripted traces, and the text form as a way to look inside any trace."""
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import run, stallwatch

needs_otf2 = pytest.mark.skipif(
    not shutil.which("otf2-print") or run("pkg-config", "--exists", "otf2 >= 3.0", status=None).returncode != 0,
    reason="libotf2 and otf2-print are not installed")

# Every kind of event but samples and recording, which an OTF2 archive does not give back as they were.
EVERYTHING = """
comm half ranks=2,0 parent=world
comm bridge ranks=0,2 remote=1,3
comm win ranks=0-3 kind=window
comm ring ranks=0-3
counter rss unit=bytes gauge=yes
region app role=artificial
rank 0 program=app
  comm ring sources=3,1
  0 enter app
  1..2 MPI_Init: collective op=init
  10..20 MPI_Isend: send to=0 tag=5 bytes=8 comm=half request=1
  21..22 MPI_Irecv: recv_post from=any tag=any request=2
  23..24 MPI_Irecv: recv_post from=1 tag=4 request=3
  25..26 MPI_Irecv: recv_post request=4
  30..40 MPI_Sendrecv: recv from=1 tag=5 bytes=8; send to=1 comm=bridge
  43..50 MPI_Waitall: recv from=1 request=2; cancelled request=3; freed request=4; send_done request=1
  60..65 MPI_Bcast: collective op=bcast root=self sent=16 comm=bridge
  65..68 MPI_Bcast: collective op=bcast comm=bridge
  68..70 MPI_Neighbor_alltoall: collective op=neighbor sent=4 received=6 comm=ring
  70..71 MPI_Iallreduce: coll_begin op=allreduce sent=8 received=8 request=1
  71..80 MPI_Wait: coll_end request=1
  80..90 MPI_Test: polls count=5 inside=6
  90..93 MPI_Probe: probe from=1 tag=2 bytes=4
  93..94 MPI_Win_create: collective op=win_create comm=win
  94..95 MPI_Win_fence: collective op=win_fence comm=win
  95..96 MPI_Put: rma_access op=put comm=win to=1 sent=4
  96..96 MPI_Get: rma_access op=get comm=win to=2 received=4
  96..97 MPI_Win_post: rma_sync op=post comm=win ranks=1,3
  97..98 MPI_Win_lock_all: lock_acquire op=shared comm=win to=any
  98..98 MPI_Win_unlock_all: lock_release op=shared comm=win to=any
  98..99 MPI_File_write: io op=write file=out.dat bytes=100
  100 counter rss value=7; counter faults value=3; counter faults value=2; lost count=9
  101 mark residual argument=1 value=0.125
  102 fork team=1 threads=2; thread_create thread=5; task_create task=8
  103 join team=1; thread_wait thread=5
  110 leave
rank 0 thread=1 name=worker
  102 thread_begin thread=5; team_begin team=1 number=1 threads=2; task_switch task=8
  103 lock_acquire lock=77 order=1; lock_release lock=77 order=1
  103 task_end task=8; team_end team=1; thread_end thread=5
rank 3
  1..2 work
"""


def script(text, name="trace.txt"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def dump(trace):
    return stallwatch("convert", trace, "-").stdout


def events(trace):
    """The event lines of the trace's text form."""
    return re.findall(r"^  (\d.*)$", dump(trace), re.MULTILINE)


def summary(trace, **options):
    done = stallwatch("info", "--format", "json", trace, **options)
    assert done.stderr == ""
    return json.loads(done.stdout)
