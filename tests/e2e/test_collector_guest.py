"""The traced program behaves as it does untraced, whatever it does, and its trace stays readable."""
import os
import signal
import subprocess
from pathlib import Path

import pytest

import recorded
from analysis import analyze
from harness import STALLWATCH, run, stallwatch
from mpi import MPICH, OPENMPI, compile_with, each_mpi, need


def record_alone(scenario, mpi=MPICH, before=(), **options):
    """Records one process that runs without a launcher. Returns what `record` printed, and the process."""
    done = stallwatch("record", "-o", "run.sw", "--", *before, mpi.build("guest.c"), scenario, **options)
    process, = recorded.read()
    return done, process


def need_namespaces(*flags):
    command = [need("unshare"), "-r", *flags]
    if subprocess.run([*command, "true"], capture_output=True).returncode:
        pytest.skip("namespaces are not available")
    return command


@pytest.mark.parametrize("scenario", ["deep_exit", "bare_exit", "quick", "exit_in_sleep", "replaced"])
def test_every_way_to_exit_closes_the_trace(scenario):
    _, process = record_alone(scenario, status=3)
    process.check()
    assert [call.path.count("leave_from") for call in process.visits("MPI_Barrier")] == [3] * 10


@each_mpi
def test_a_program_that_never_calls_mpi_init_leaves_a_readable_trace(mpi):
    program = mpi.build("plain.c", "-Wl,--no-as-needed")
    assert mpi.record(2, program).stdout == "plain\nplain\n"
    assert stallwatch("record", "-o", "alone.sw", program).stderr == ""
    for trace, processes in (("run.sw", 2), ("alone.sw", 1)):
        result = analyze(trace)
        assert (result.run["processes"], result.run["partial"], result.total("visits")) == (processes, False, processes)


@each_mpi
def test_mpi_may_start_and_end_in_a_librarys_constructor_and_destructor(mpi):
    library = mpi.build("libraries.c", "-shared", "-fPIC", "-DLIFECYCLE")
    mpi.record(2, compile_with("cc", "plain.c", "-Wl,--no-as-needed", library))
    ranks = recorded.read()
    assert len(ranks) == 2 and not recorded.messages(ranks)
    assert [event["op"] for event in ranks[1].of("coll_begin")] == ["init", "finalize"]
    assert 0 < ranks[1].visits("MPI_Init")[0].time - ranks[1].events[0].time < 1e9


@each_mpi
def test_children_add_nothing_to_their_parents_trace(mpi):
    _, process = record_alone("children", mpi)
    process.check()
    assert len(process.visits("MPI_Barrier")) == 10 and len(process.visits("MPI_Comm_rank")) == 1


def test_signal_handlers_may_interrupt_the_collector_and_errno_survives():
    _, process = record_alone("handlers")
    process.check()
    assert len(process.visits("MPI_Comm_size")) == 30001


def test_the_program_may_reuse_all_descriptors_and_change_directory():
    _, process = record_alone("descriptors")
    process.check()
    assert len(process.visits("MPI_Barrier")) == 10 and Path("own.txt").read_bytes() == b""


@each_mpi
@pytest.mark.parametrize("from_cpp", [False, True])
def test_main_may_end_in_pthread_exit(mpi, from_cpp):
    environment = dict(os.environ)
    if from_cpp:
        environment["EXIT_LIBRARY"] = str(compile_with(need("c++"), "leave_thread.cpp", "-shared", "-fPIC"))
    done, process = record_alone("main_thread_exit", mpi, env=environment, timeout=20)
    process.check()
    assert len(process.visits("MPI_Barrier")) == 10 and done.stdout == "unwound\n" * from_cpp


@pytest.mark.parametrize("flags", [(), ("--io",)])
def test_a_program_that_must_have_one_thread_has_one(flags):
    stallwatch("record", *flags, "--", *need_namespaces(), "true")


@pytest.mark.parametrize("mpi, ending", [(OPENMPI, signal.SIGTERM), (OPENMPI, signal.SIGSEGV), (OPENMPI, "abort"),
                                         (MPICH, signal.SIGKILL), (MPICH, signal.SIGTERM), (MPICH, "abort")])
def test_a_killed_run_shows_where_it_stood(mpi, ending):
    environment = {**os.environ, "ENDING": ending if ending == "abort" else str(ending.value)}
    assert mpi.record(2, mpi.build("guest.c"), "deadlock", env=environment, status=None).returncode != 0
    ranks = recorded.read()
    assert recorded.report()["run"]["partial"]
    for process in ranks if ending == signal.SIGKILL else ranks[:1]:
        assert process.info["partial"] == "yes" and len(process.of("recv")) == 1000
        last = [event for event in process.events if event.thread == 0][-1]
        assert (last.kind, last.call, last["tag"]) == (
            ("enter", "MPI_Abort", 0) if ending == "abort" else ("enter", "MPI_Recv", 2))


def test_with_no_spare_core_a_flush_is_a_visit_between_calls():
    _, process = record_alone("handlers", before=(need("taskset"), "-c", min(os.sched_getaffinity(0))))
    flushes = process.visits("TRACE BUFFER FLUSH")
    assert len(flushes) > 10 and {flush.path for flush in flushes} == {("TRACE BUFFER FLUSH",)}


def test_the_file_size_limit_stops_the_recording_but_not_the_program():
    done, process = record_alone("size_limit")
    assert done.stderr.count("file size limit") == 1
    assert process.info["partial"] == "yes" and len(process.visits("MPI_Barrier")) > 1000


def test_a_full_disk_stops_the_recording_but_not_the_program():
    os.mkdir("small")
    script = 'mount -t tmpfs -o size=32k none small && "$0" record -o small/run.sw -- "$@" && cp -r small/run.sw .'
    done = run(*need_namespaces("-m"), "sh", "-c", script, STALLWATCH, MPICH.build("guest.c"), "many_barriers")
    assert done.stderr.count("\n") == 1 and "the disk is full" in done.stderr
    assert analyze("run.sw").run["partial"]
    process, = recorded.read()
    assert process.info["partial"] == "yes" and len(process.visits("MPI_Barrier")) > 1000


@pytest.mark.parametrize("clock", ["default", "monotonic", "shifted"])
def test_times_are_those_of_the_monotonic_clock(clock):
    before = need_namespaces("--time", "--monotonic", "1000", "--fork") if clock == "shifted" else ()
    done, process = record_alone("clock_readings", before=before, env={**os.environ, "STALLWATCH_CLOCK": clock})
    readings = [[int(word) for word in line.split()] for line in done.stdout.splitlines()]
    assert len(readings) == 30 and (clock != "monotonic" or process.fact("clock") == ["monotonic"])
    for (earlier, later), call in zip(readings, process.visits("MPI_Barrier")):
        assert earlier - 5000 <= call.time <= later + 5000
