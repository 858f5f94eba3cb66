"""Who is blocked on whom at the end of a trace."""
import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from analysis import analyze
from harness import STALLWATCH, stallwatch, timed
from mpi import MPICH, OPENMPI, PROGRAMS, each_mpi
from watched import Watcher

ALIVE = "sample main period=1"


def killed(*ranks, head="", end="9s"):
    """A scripted trace whose ranks were last seen at `end`. A rank that starts with 'done' has finished, and one that
    is a list has several threads."""
    lines = [head]
    for rank, threads in enumerate(ranks):
        for thread, text in enumerate([threads] if isinstance(threads, str) else threads):
            if text.startswith("done"):
                lines += [f"rank {rank}", "0 enter main", text[4:], "2s leave"]
            else:
                lines += [f"rank {rank} thread={thread} partial=yes", "0 enter main", text, f"{end} {ALIVE}"]
    Path("script.txt").write_text("\n".join(lines).replace("|", "\n") + "\n")
    return "script.txt"


def hang_of(*ranks, **options):
    return json.loads(stallwatch("analyze", killed(*ranks, **options), "--format", "json").stdout).get("hang")


def receive(source, tag=0, at="1s"):
    return f"{at} enter solve@a.c:10/MPI_Recv from={source} tag={tag}"


def send(target, tag=0, size=8):
    return f"1s enter solve@a.c:20/MPI_Send|1s send to={target} tag={tag} bytes={size}"


def collective(name, fields="", at="1s"):
    return f"{at} enter solve@a.c:30/MPI_{name}|{at} coll_begin op={name.lower()} {fields}"


def post(request, source, tag=0):
    return f"1s..1s MPI_Irecv: recv_post request={request} from={source} tag={tag}|"


WAITALL = "1s enter solve@a.c:40/MPI_Waitall"
WORKS = "0..1s solve@a.c:50/MPI_Wtime"


def test_a_cycle_is_a_deadlock_and_those_behind_it_are_named_too():
    hang = hang_of(receive(1, 5), send(0, 6), receive(0))
    assert hang["deadlock"] and [step["rank"] for step in hang["cycle"]] == [0, 1]
    assert hang["headline"] == "The job did not finish. Deadlock: rank 0 and rank 1 wait for each other."
    assert hang["lines"] == [
        "rank 0 has waited 8.00 s in MPI_Recv (a.c:10) for a message with tag 5 from rank 1",
        "rank 1 has waited 8.00 s in MPI_Send (a.c:20) for rank 0 to receive a message with tag 6",
        "rank 2 has waited 8.00 s in MPI_Recv (a.c:10) for a message with tag 0 from rank 0"]


def test_the_report_begins_with_the_hang_and_keeps_it_in_the_cube():
    text = stallwatch("analyze", killed(receive(1), receive(0)), "-o", "out.cube").stdout
    assert text.index("Deadlock") < text.index("a.c:10") < text.index("Time:") and "The trace is partial" in text
    assert stallwatch("report", "out.cube").stdout == text
    assert "- rank 1 has waited" in stallwatch("report", "out.cube", "--format", "markdown").stdout


def test_a_finished_or_working_job_has_no_hang():
    assert hang_of("done", "done") is None and hang_of(WORKS, WORKS) is None


def test_a_slow_rank_is_no_deadlock():
    hang = hang_of(receive(1), receive(2), WORKS)
    assert not hang["deadlock"] and not hang["cycle"] and "no deadlock" in hang["headline"]
    assert hang["lines"][-1] == "rank 2 was in the program's own code after MPI_Wtime (a.c:50)"


@pytest.mark.parametrize("ranks", [
    pytest.param((receive(1, 5), send(0, 5)), id="a transfer"),
    pytest.param((receive("any", "any"), send(0, 5)), id="a transfer to a wildcard"),
    pytest.param((receive(1), "0..1s MPI_Send: send to=0|chunk|" + receive(0)), id="a message on its way"),
    pytest.param((receive("any"), receive(0), WORKS), id="a wildcard that a third may serve"),
    pytest.param((post(1, 1) + post(2, 2) + "1s enter MPI_Waitany", receive(0), WORKS), id="one of two requests"),
    pytest.param((collective("Allreduce", "sent=8 received=8"),) * 2, id="a collective that all are in"),
    pytest.param(([f"0..0 MPI_Send: send to=1 tag=9|{receive(1)}", "0..0 MPI_Send: send to=1 tag=9"], receive(0)),
                 id="a second thread that communicates"),
    pytest.param((f"{post(1, 1)}2s..8s MPI_Test: polls count=50 inside=1ms", receive(0)), id="work between polls"),
    pytest.param((receive(1), "1s enter MPI_File_write"), id="a call without a partner")])
def test_what_can_go_on_is_in_no_cycle(ranks):
    assert not hang_of(*ranks)["cycle"]


@pytest.mark.parametrize("ranks", [
    pytest.param((receive(1), receive(0, at="8.8s")), id="a young wait"),
    pytest.param(([receive(1), "1s enter usleep"], receive(0)), id="a background thread"),
    pytest.param((f"{post(1, 1)}2s..8s MPI_Test: polls count=50 inside=5s", receive(0)), id="polls"),
    pytest.param(("|".join(f"{t}s..{t}s MPI_Iprobe: polls count=1|{t}s..{t + 1}s usleep" for t in range(1, 9)),
                  receive(0)), id="probes and sleeps"),
    pytest.param([post(1, other, 1) + f"1s..1s MPI_Isend: send request=2 to={other} bytes=1000000000|" + post(3, other)
                  + "1s enter MPI_Wait" for other in (1, 0)], id="a long transfer beside an open receive")])
def test_a_cycle_that_may_yet_end_is_only_a_possible_deadlock(ranks):
    hang = hang_of(*ranks, head="region usleep role=sleep")
    assert not hang["deadlock"] and len(hang["cycle"]) == 2 and "Possible deadlock" in hang["headline"]


@pytest.mark.parametrize("ranks", [
    pytest.param((receive("any"), receive("any")), id="wildcards"),
    pytest.param((send(1), send(0)), id="sends"),
    pytest.param((receive(0),), id="itself"),
    pytest.param(("1s enter MPI_Probe from=1 tag=any", receive(0)), id="a probe"),
    pytest.param((collective("Barrier"), collective("Bcast", "root=0 received=8")), id="different collectives"),
    pytest.param((collective("Barrier"), receive(0), WORKS), id="a barrier that a slow rank cannot help"),
    pytest.param((collective("Finalize"), receive(0)), id="finalize"),
    pytest.param(("1s..1s MPI_Ibarrier: coll_begin op=barrier request=1|chunk|1s enter MPI_Wait", receive(0)),
                 id="a non-blocking collective"),
    pytest.param((send(1, 3) + "|chunk", receive(0)), id="a send in an earlier chunk")])
def test_deadlocks(ranks):
    assert hang_of(*ranks)["deadlock"]


def test_a_wait_for_many_names_only_those_whose_message_is_missing():
    earlier = "0..0 MPI_Recv: recv from=2|chunk|"
    hang = hang_of(earlier + post(1, 1) + post(2, 2) + WAITALL, "0..0 MPI_Send: send to=0|chunk|" + WORKS,
                   "0..0 MPI_Send: send to=0|chunk|" + receive(0))
    assert hang["deadlock"] and hang["waits"][0]["peers"] == [2]


def test_a_member_that_has_left_a_collective_is_not_missing():
    reduce = "root=0 sent=8"
    hang = hang_of(collective("Reduce", reduce + " received=24"),
                   f"0..1s MPI_Reduce: collective op=reduce {reduce}|chunk|1s..2s MPI_Wtime", WORKS)
    assert hang["lines"][0] == "rank 0 has waited 8.00 s in MPI_Reduce (a.c:30) for rank 2 to arrive"


def test_peers_are_world_ranks():
    hang = hang_of(WORKS, receive("0 comm=half"), receive("1 comm=half"), head="comm half ranks=2,1")
    assert hang["deadlock"] and [(wait["ranks"], wait["peers"]) for wait in hang["waits"]] == [([1], [2]), ([2], [1])]


def test_a_wait_for_a_rank_that_has_ended_is_a_hang_and_one_for_an_untraced_rank_is_not():
    hang = hang_of(receive(1), "done")
    assert not hang["deadlock"] and "Hang:" in hang["headline"] and hang["lines"][-1] == "rank 1 has ended"
    assert "no deadlock" in hang_of(receive(1), head="world size=2")["headline"]


def test_the_last_call_of_a_process_whose_recording_stopped_is_no_evidence():
    stopped = "fact stopped value=max-size|"
    assert hang_of(receive(1), receive(0))["deadlock"]
    assert "no deadlock" in hang_of(receive(1), stopped + receive(0))["headline"]
    assert hang_of(stopped + receive(1), stopped + receive(0)) is None


THREADS = "|".join(f"region pthread_{name} paradigm=pthread" for name in ("mutex_lock", "join", "cond_wait"))


def lock(number, holder):
    return f"1s enter work@t.c:5/pthread_mutex_lock lock={number} awaits={holder + 1}"


def test_a_cycle_may_pass_through_a_lock_and_another_rank():
    hang = hang_of([lock(1, 1), receive(1)], receive(0), head=THREADS)
    assert hang["deadlock"]
    assert hang["lines"][2] == (
        "thread 0 of rank 0 has waited 8.00 s in pthread_mutex_lock (t.c:5) for a lock that thread 1 holds")


def test_a_lock_that_has_changed_hands_makes_no_cycle():
    assert hang_of([lock(1, 1), lock(2, 0), WORKS], head=THREADS)["deadlock"]
    released = "2s lock_release lock=1|" + lock(2, 0).replace("1s", "3s")
    assert not hang_of([lock(1, 1), released, WORKS], head=THREADS)["cycle"]


def test_a_resting_pool_is_no_hang():
    assert hang_of(["1s enter pthread_join awaits=2", WORKS, "1s enter pthread_cond_wait"], head=THREADS) is None


@pytest.mark.parametrize("count", [64, pytest.param(4096, marks=pytest.mark.long)])
def test_many_ranks_take_a_few_lines(count):
    ring = hang_of(*(receive((rank + 1) % count) for rank in range(count)))
    assert ring["deadlock"] and len(ring["cycle"]) == count and len(ring["lines"]) == 1
    assert f"rank 3 > ... > rank {count - 1} > rank 0" in ring["headline"]
    barrier = hang_of(*(WORKS if rank == 40 else collective("Barrier") for rank in range(count)))
    assert barrier["lines"] == [
        f"ranks 0-39 and 41-{count - 1} have waited 8.00 s in MPI_Barrier (a.c:30) for rank 40 to arrive",
        "rank 40 was in the program's own code after MPI_Wtime (a.c:50)"]


def line_of(comment):
    lines = (PROGRAMS / "hangs.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if line.endswith(f"/* {comment} */"))


@contextmanager
def hanging(mpi, how, ending="-", ranks=2):
    """Gives the ranks' process ids once they hang, and waits for the recording to end."""
    command = [STALLWATCH, "record", "-o", "run.sw", "--", *mpi.command(ranks, mpi.build("hangs.c"), how, ending)]
    with subprocess.Popen(map(str, command), stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as job:
        try:
            yield [int(job.stdout.readline()) for _ in range(ranks)]
            job.wait(30)
        finally:
            job.terminate()


def end(pids, number):
    for pid in pids:
        with suppress(ProcessLookupError):
            os.kill(pid, number)


def blocked(hang):
    return [(wait["ranks"], wait["call"], Path(wait["file"]).name, wait["line"], wait["peers"])
            for wait in hang["waits"]]


RECEIVES = [([0], "MPI_Recv", "hangs.c", line_of("receive 0"), [1]),
            ([1], "MPI_Wait", "hangs.c", line_of("receive 1"), [0])]
LONG = pytest.mark.long


@pytest.mark.parametrize("mpi, ending", [
    (OPENMPI, "SIGTERM"), (MPICH, "SIGKILL"), pytest.param(MPICH, "abort", marks=LONG),
    pytest.param(MPICH, "SIGTERM", marks=LONG),
    pytest.param(OPENMPI, "SIGKILL", marks=LONG), pytest.param(OPENMPI, "abort", marks=LONG),
    pytest.param(OPENMPI, "handler", marks=LONG)], ids=lambda value: getattr(value, "name", value))
@timed
def test_a_deadlocked_job_that_is_ended_keeps_its_rounds_and_names_each_blocked_call(mpi, ending):
    with hanging(mpi, "receives", ending) as pids:
        if ending != "abort":
            time.sleep(1.5)
            end(pids, getattr(signal, ending, signal.SIGTERM))
    result = analyze("run.sw")
    assert result.run["partial"] and any("trace is partial" in note for note in result.report["notes"])
    assert result.by_rank("comms_recv") == {0: 1000, 1: 1000}
    hang = result.report["hang"]
    assert hang["deadlock"] and blocked(hang) == RECEIVES
    assert (f"MPI_Abort (hangs.c:{line_of('abort')})" in hang["lines"][-1]) == (ending == "abort")


@LONG
@each_mpi
@timed
def test_real_polls_and_a_barrier(mpi):
    with hanging(mpi, "polls") as pids:
        time.sleep(2.5)
        end(pids, signal.SIGKILL)
    hang = analyze("run.sw").report["hang"]
    assert "Possible deadlock" in hang["headline"]
    assert blocked(hang) == [([0], "MPI_Test", "hangs.c", line_of("polls"), [1]),
                             ([1], "MPI_Barrier", "hangs.c", line_of("barrier"), [0])]


@timed
def test_real_threads_that_cross_their_locks():
    with hanging(MPICH, "locks", ranks=1) as pids:
        time.sleep(1)
        end(pids, signal.SIGTERM)
    hang = analyze("run.sw").report["hang"]
    assert hang["deadlock"] and sorted(step["thread"] for step in hang["cycle"]) == [1, 2]
    assert [wait["line"] for wait in hang["waits"]] == [line_of("locks")] * 2 + [line_of("join")]
    assert hang["lines"][0].endswith("for a lock that thread 2 holds") and "another thread" not in hang["lines"][2]


@timed
def test_watch_shows_a_deadlock_while_the_job_runs():
    with hanging(MPICH, "receives") as pids, Watcher("run.sw", "--hang-after", "1s") as watcher:
        line = watcher.first(lambda line: line["hang"])
        end(pids, signal.SIGKILL)
    assert line["state"] != "ended" and line["hang"]["headline"] == "Deadlock: rank 0 and rank 1 wait for each other."
    assert blocked(line["hang"]) == RECEIVES
