"""The kinds of program and file that break tracers, each with the tests that cover it; and those tests that have no
other home. Run as a script, it prints the tests of the given kinds for pytest: `pytest $(python3 THIS M4 P9)`."""
import json
import os
import re
import shutil
import signal
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import recorded
import traced
from analysis import analyze, measure
from harness import ROOT, SHARED, run, stallwatch
from mpi import MPICH, OPENMPI, compile_with

# A test is named by its file and by words that only its name has there. "unit/" leads to tests/unit.
FAULTS = {
    "M1": {"Fortran's sentinels": ["collector_bindings test_fortran("]},
    "M2": {"no call counted twice": ["collector_bindings test_fortran(", "collector_bindings test_cpp"],
           "mixed languages": ["collector_bindings starts_mpi_in_c"]},
    "M3": {"requests that change threads": ["collector_messages each_others_requests"],
           "whose wait it is": ["collector_pthreads thread_that_completes"]},
    "M4": {"one handle for many requests": ["collector_messages share_a_handle"]},
    "M5": {"wildcards without a status": ["collector_messages wildcard_receives_learn"]},
    "M6": {"intercommunicators": ["collector_groups an_intercommunicator"],
           "reused and early freed handles": ["collector_groups each_life_of_a_handle"]},
    "M7": {"non-blocking collectives": ["collector_groups a_nonblocking_collective"],
           "persistent requests": ["collector_messages a_persistent_pair"],
           "matched probes": ["collector_messages every_way_to_send"],
           "sessions": ["collector_groups a_session_is_traced"]},
    "M8": {"MPI loaded late": ["collector_bindings mpi4py", "collector_bindings inside_a_plugin"],
           "either MPI": ["fault_list either_mpi"]},
    "M9": {"MPI never started": ["collector_guest never_calls_mpi_init"],
           "ended by a destructor": ["collector_guest constructor_and_destructor"],
           "exit from inside": ["collector_guest every_way_to_exit"]},
    "M10": {"offset and drift": ["clocks offset_and_drift", "clocks a_receive_before_its_send"]},
    "M11": {"calls before the collector's start": ["collector_guest constructor_and_destructor"],
            "time going backwards": ["clocks steps_back"]},
    "M12": {"the collector's own stalls": ["sampling stalls_are_overhead"]},
    "P1": {"a deadlock that is ended": ["hangs a_deadlocked_job_that_is_ended", "collector_guest a_killed_run",
                                        "fault_list ends_as_it_does_untraced"]},
    "P2": {"deep recursion": ["functions deep_recursion", "collector_stacks a_very_deep_stack"],
           "stack overflow": ["functions a_stack_overflow", "sampling a_stack_overflow"],
           "very many paths": ["functions a_million_call_paths"],
           "in every reader": ["fault_list deep_and_wide", "viewer_cubes 100000_deep"]},
    "P3": {"children without a file": ["collector_guest children_add_nothing", "functions children_add_no_calls"],
           "children with one": ["fault_list each_child"]},
    "P4": {"exceptions": ["functions exceptions_do_not_deepen"], "jumps": ["functions longjmp_does_not_deepen"]},
    "P5": {"one address, two libraries": ["collector_stacks takes_the_place_of_another", "functions run_path"]},
    "P6": {"dlopen's search path": ["functions run_path"]},
    "P7": {"stripped, moved and rebuilt": ["symbols a_debug_link_is_followed", "functions a_stripped_program",
                                           "fault_list moved_trace"]},
    "P8": {"many short threads": ["collector_pthreads ten_thousand_threads", "record_limits threads_that_have_ended",
                                  "fault_list analysis_of_many_threads"]},
    "P9": {"no room on the disk": ["collector_guest a_full_disk"],
           "truncation": ["fault_list cut_anywhere", "unit/tracefmt_test a_file_cut_at_any_length"]},
    "P10": {"handlers": ["collector_guest signal_handlers_may", "functions a_handler_on_a_higher_stack",
                         "sampling keeps_its_timers"],
            "descriptors and directory": ["collector_guest reuse_all_descriptors"]},
    "P11": {"pthread_exit": ["collector_guest main_may_end"], "namespaces": ["collector_guest must_have_one_thread"],
            "several launches": ["record two_launches"]},
    "P12": {"fast sampling": ["sampling five_thousand_samples", "functions fast_sampling"]},
    "T1": {"idle workers": ["collector_openmp time_between_regions"]},
    "T2": {"changing teams, tasks in a barrier": ["collector_openmp teams_may_change"]},
    "T3": {"unseen threads": ["collector_pthreads started_unseen"],
           "a late start": ["annotations switched_on_inside"]},
    "F1": {"XML, JSON and CSV": ["cube_tools awkward_names", "events odd_names", "annotations hostile_names"],
           "HTML": ["viewer_cubes hostile_names"]},
    "F2": {"odd cubes": ["cube_files every_encoding"]},
    "F3": {"odd OTF2 archives": ["otf2 an_odd_archive"]},
    "F4": {"statistics of waits": ["causes a_thousand_skewed_waits"]},
}


def resolve(reference):
    """The file and the name of the one test that is meant."""
    file, words = reference.split()
    path = ROOT / "tests" / (f"{file}.c" if "/" in file else f"e2e/test_{file}.py")
    names = [name for name in re.findall(r"^(?:def (?=test_)|Test\(\w+, )(\w+\(?)", path.read_text(), re.MULTILINE)
             if words in name]
    assert len(names) == 1, f"{reference} names {names}"
    return path, names[0].rstrip("(")


def covering(kind):
    return {resolve(reference) for references in FAULTS[kind].values() for reference in references}


def test_every_kind_has_its_tests():
    for letter, count in dict(M=12, P=12, T=3, F=4).items():
        assert all(covering(f"{letter}{number + 1}") for number in range(count))


def test_no_kind_is_missing_from_the_table():
    page = SHARED / "reference" / "tracer-faults.md"
    if not page.exists():
        pytest.skip("the list of faults is not there")
    assert re.findall(r"^\| ([A-Z]\d+) \|", page.read_text(), re.MULTILINE) == list(FAULTS)


def test_either_mpi_is_recorded_in_one_run_whichever_launcher_starts_it():
    launches = [launcher.command(ranks, mpi.build("messages.c"), "ring")
                for launcher, ranks, mpi in [(OPENMPI, 2, OPENMPI), (MPICH, 2, MPICH), (MPICH, 1, OPENMPI)]]
    done = stallwatch("record", "-o", "run.sw", "sh", "-ec", "\n".join(" ".join(map(str, words)) for words in launches))
    assert (done.stdout, done.stderr) == ("ring done\n" * 5, "")
    assert sum(recorded.messages(recorded.read()).values()) == 50


@pytest.mark.long
@pytest.mark.parametrize("ranks, source, scenario, ending", [
    (2, "threads.c", "crossed", ""), (2, "messages.c", "shared_handles", ""), (4, "messages.c", "wildcards", ""),
    (2, "messages.c", "persistent", ""), (2, "messages.c", "every_form", ""), (4, "groups.c", "intercommunicator", ""),
    (2, "groups.c", "late_iallreduce", ""), (1, "guest.c", "deep_exit", ""), (1, "guest.c", "children", ""),
    (1, "guest.c", "descriptors", ""), (1, "guest.c", "main_thread_exit", ""),
    (2, "guest.c", "deadlock", "abort"), (2, "guest.c", "deadlock", signal.SIGTERM.value),
    (2, "guest.c", "deadlock", signal.SIGKILL.value)])
def test_a_job_ends_as_it_does_untraced(ranks, source, scenario, ending):
    program, options = MPICH.build(source), dict(env={**os.environ, "ENDING": str(ending)}, status=None)
    command = MPICH.command(ranks, program, scenario) if ranks > 1 else [program, scenario]
    untraced, done = run(*command, **options), stallwatch("record", "-o", "run.sw", "--", *command, **options)
    assert done.returncode == untraced.returncode and (done.returncode != 0) == bool(ending or "deep" in scenario)
    for text, expected in (done.stdout, untraced.stdout), (done.stderr, untraced.stderr):
        assert re.sub(r"PID \d+", "", text) == re.sub(r"PID \d+", "", expected)


def test_each_child_that_keeps_the_environment_has_its_own_events():
    assert traced.record(compile_with("cc", "children.c"), flags=()) == "child\n" * 5 + "parent\n"
    parent, *children = recorded.read()
    assert len({process.info["pid"] for process in (parent, *children)}) == 6
    for process in parent, *children:
        process.check()
        sleeps = len(process.visits("usleep")), len(process.visits("nanosleep"))
        assert sleeps == ((6, 0) if process is parent else (0, 1))


@pytest.mark.long
@pytest.mark.parametrize("scenario, flags", [("deep", ["--function-depth", 200000]), ("paths", [])])
def test_deep_and_wide_call_trees_pass_through_every_reader(scenario, flags):
    program = traced.build("gcc", "calls.c", traced.HOOKS)
    traced.record(program, scenario, flags=["--functions", "--no-throttle", *flags])
    stallwatch("analyze", "run.sw", "-o", "run.cubex")
    stallwatch("view", "run.cubex", "-o", "run.html")
    stallwatch("convert", "run.sw", "run.folded")
    assert Path("run.html").read_text().rstrip().endswith("</html>")
    assert ("descend" if scenario == "deep" else "level6") in Path("run.folded").read_text()


def test_a_moved_trace_keeps_names_and_lines_without_the_binary():
    os.mkdir("there")
    shutil.copy(compile_with("cc", "children.c"), "there/app")
    run("objcopy", "--only-keep-debug", "app", "app.debug", cwd="there")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=app.debug", "app", cwd="there")
    stallwatch("record", "-o", "run.sw", "./app", cwd="there")
    shutil.move("there/run.sw", "moved.sw")
    shutil.rmtree("there")
    assert any(path.endswith("have_children/expect_child/usleep") for path in analyze("moved.sw").paths.values())
    line = (ROOT / "tests/programs/children.c").read_text().splitlines().index("    usleep(1);") + 1
    assert re.search(rf'<cnode [^>]*line="{line}"[^>]*children.c', Path("out.cube").read_text())


@pytest.mark.long
def test_the_analysis_of_many_threads_needs_bounded_memory():
    stallwatch("record", "-o", "run.sw", compile_with("cc", "pthreads.c"), "many_threads")
    done = measure("run.sw")
    assert done.report["run"]["threads"] == 10001 and done.megabytes < 300


@pytest.mark.parametrize("stride", [97, pytest.param(1, marks=pytest.mark.long)])
def test_a_trace_cut_anywhere_gives_its_whole_chunks_and_says_that_it_is_partial(stride):
    steps = "\n".join(f"{10 * i}..{10 * i + 5} work" for i in range(5000))
    Path("script.txt").write_text(f"rank 0\n0..9 work\nrank 1\n{steps}\n")
    stallwatch("convert", "script.txt", "whole.sw")
    small, large = sorted(Path("whole.sw").glob("*.swp"), key=lambda path: path.stat().st_size)
    data, offset, chunks = large.read_bytes(), 16, []
    while offset < len(data):
        count, side, stored = (int.from_bytes(data[offset + at:offset + at + 4], "little") for at in (20, 24, 28))
        offset += 64 + side + stored
        chunks.append((offset, count))
    assert sum(count > 0 for _, count in chunks) >= 3

    def cut(length):
        trace = Path(f"{length}.sw")
        trace.mkdir()
        shutil.copy(small, trace)
        (trace / large.name).write_bytes(data[:length])
        info = json.loads(stallwatch("info", trace, "--format", "json").stdout)
        assert info["partial"] and info["events"] == 2 + sum(count for end, count in chunks if end <= length), length
        if length % 97 == 0:
            assert analyze(trace, output=f"{length}.cube").run["partial"]

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(cut, range(0, len(data), stride)))


if __name__ == "__main__":
    for path, name in sorted({test for kind in sys.argv[1:] or FAULTS for test in covering(kind)}):
        if path.suffix == ".py":
            print(f"{path}::{name}")
