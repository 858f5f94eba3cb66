"""record --functions, on real programs."""
import os
import shutil
import signal
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

import recorded
from analysis import analyze
from harness import refusal, run, stallwatch, timed
from mpi import MPICH, OPENMPI, compile_with, need
from portable import other_warnings
from test_collector_stacks import LAMMPS, checking, expect_true_hits, thermodynamics
from traced import HOOKS, PATCHABLE, build, calls_of, facts, need_patching, record, trace, visits

PLAIN = {"main": 1, "main/plain": 1, "main/plain/middle": 3, "main/plain/middle/leaf": 6, "main/plain/nap": 1,
         "main/plain/jumper": 1, "main/plain/jumper/leaf": 1, "main/plain/after": 1}


def program(compiler, source, *flags):
    if HOOKS not in flags:
        need_patching()
    return build(compiler, source, *flags)


@pytest.fixture(params=[(), (HOOKS,)], ids=["patched", "hooks"])
def calls(request):
    return program("gcc", "calls.c", *request.param)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ""), ("gcc", "-O0 -no-pie"), ("gcc", HOOKS), ("gcc", PATCHABLE + " -fcf-protection"),
    ("clang", ""), ("clang", HOOKS), ("clang", PATCHABLE)])
@timed
def test_each_call_is_a_visit_at_its_path(compiler, flags):
    trace(program(compiler, "calls.c", *flags.split()), "plain")
    assert visits() == PLAIN
    assert analyze("run.sw").by_rank("time", "nap")[0] >= 50e6


@pytest.mark.parametrize("flags, kept", [
    (["--functions=leaf"], ["leaf"]),
    (["--functions=m*", "--functions=nap"], ["main", "middle", "nap"]),
    (["--functions=!leaf", "--functions=![jn]*"], ["main", "plain", "middle", "after"]),
    (["--functions=leaf@calls", "--functions=nap@libother"], ["leaf"]),
    (["--functions", "--function-depth", "2"], ["main", "plain"])])
def test_filters_choose_functions_and_leave_their_paths_whole(calls, flags, kept):
    expected = {path: count for path, count in PLAIN.items() if path.split("/")[-1] in kept}
    trace(calls, "plain", flags=flags)
    assert visits() == expected


def test_a_pattern_that_matches_nothing_gets_a_warning():
    MPICH.record(2, MPICH.build("functions/hybrid.c", "-fopenmp"), flags=["--functions=absent"])
    assert "matched no function" in other_warnings(facts("warning"))[0]


def test_bad_options_get_one_line():
    assert "--no-throttle needs --functions" in refusal("record", "--no-throttle", "true")
    assert "from 1 to" in refusal("record", "--functions", "--function-depth", "0", "true")


def test_settings_are_not_inherited():
    stale = {"STALLWATCH_" + name: "1" for name in ("FUNCTIONS", "NO_THROTTLE", "FUNCTION_DEPTH", "SAMPLE", "COUNTERS")}
    lines = stallwatch("record", "env", env={**os.environ, **stale}).stdout.splitlines()
    assert not stale.keys() & {line.split("=")[0] for line in lines}


def test_short_and_frequent_functions_are_throttled_and_named(calls):
    process = trace(calls, "tiny", flags=["--functions"])
    assert process.fact("throttled") == ["leaf"]
    assert 1000 <= visits()["main/tiny/leaf"] <= 20000 and visits()["main/tiny/nap"] == 1
    record(calls, "tiny")
    assert analyze("run.sw").by_place("visits")["leaf", 0] == 300000


def test_calls_below_the_depth_limit_are_throttled_too(calls):
    assert trace(calls, "tiny", flags=["--functions", "--function-depth", "2"]).fact("throttled") == ["leaf"]


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [(), (HOOKS,)], ids=["patched", "hooks"])
def test_longjmp_does_not_deepen_the_tree(compiler, flags):
    below = ("first", "first/second", "first/second/third", "after")
    trace(program(compiler, "calls.c", *flags), "jumps")
    assert visits() == {"main": 1, "main/jumps": 1, **{"main/jumps/" + path: 1000 for path in below}}


@pytest.mark.parametrize("compiler, flags", [
    ("g++", ""), ("g++", HOOKS), ("g++", "-static-libgcc -static-libstdc++"), ("clang++", ""), ("clang++", HOOKS),
    ("clang++", HOOKS + " -DKEPT=")])
def test_exceptions_do_not_deepen_the_tree(compiler, flags):
    options = ["--functions=app::*", "--functions=main", "--no-throttle"]
    process = trace(program(compiler, "throws.cpp", *flags.split()), flags=options)
    counts = visits()
    assert counts["main/app::after()"] == counts["main/app::first(int)/app::second(int)/app::third(int)"] == 1000
    assert len(counts) < 12 and not process.fact("warning")


def test_a_cxx_function_is_chosen_by_its_name_without_parameters():
    trace(program("g++", "throws.cpp"), flags=["--functions=app::after", "--no-throttle"])
    assert visits() == {"main/app::after()": 1000}


@pytest.mark.parametrize("flags", [["-fno-inline"], [HOOKS]])
def test_fortran_procedures_are_chosen_by_their_names_in_the_source(flags):
    trace(program("gfortran", "solver.f90", *flags), flags=["--functions=grid::*", "--functions=show"])
    assert sorted((path.split("/")[-1].rstrip("_"), count) for path, count in visits().items()) == [
        ("grid::relax", 5), ("show", 1)]


@pytest.mark.parametrize("flags", [[], ["-fexceptions"]])
def test_threads_may_exit_and_be_cancelled(flags):
    trace(program("gcc", "calls.c", *flags), "threads")
    counts = visits()
    assert counts["worker/stop"] == calls_of("after", counts) == 2 and not any("stop/" in path for path in counts)


@pytest.mark.parametrize("flags", [[], [HOOKS]], ids=["patched", "hooks"])
def test_a_thread_that_is_cancelled_asynchronously_leaves_no_lock_held(flags):
    assert record(program("gcc", "cancelled.c", *flags)) == "60\n"
    assert calls_of("step", visits()) > 0


def test_backtrace_gives_the_same_addresses():
    assert record(program("gcc", "calls.c"), "trace").count("calls+") == 4


def test_children_add_no_calls_to_their_parents(calls):
    trace(calls, "children")
    assert visits() == {"main": 1, "main/children": 1, "main/children/after": 2}


def test_coroutines_may_change_stacks(calls):
    trace(calls, "contexts")
    assert visits()["main/contexts/after"] == calls_of("middle", visits()) == 100


def test_a_handler_on_a_higher_stack_ends_no_function(calls):
    inside = [event.path for event in trace(calls, "signals").of("enter") if "interrupted" in event.path[:-1]]
    assert len(inside) > 50 and all("main" not in path for path in inside)
    result = analyze("run.sw")
    counts = result.by_place("visits")
    assert counts["interrupted", 0] == counts["after", 0] == 1 and counts["in_handler", 0] >= 1
    assert counts["leaf", 0] == 2 * counts["middle", 0]
    assert any(path.endswith("main/signals/after") for path in result.paths.values())


def test_deep_recursion_is_folded_and_says_so(calls):
    process = trace(calls, "deep")
    assert calls_of("descend", visits()) == 998 and len(visits()) == 3
    assert "Recursion is folded" in process.fact("warning")[0] and "1,000 deep" in process.fact("warning")[1]
    record(calls, "deep", flags=["--functions", "--no-throttle", "--function-depth", "200000"])
    assert analyze("run.sw").by_place("visits")["descend", 0] == 100001


def test_a_stack_overflow_ends_as_untraced_and_keeps_its_events(calls):
    record(calls, "overflow", status=-signal.SIGSEGV)
    assert analyze("run.sw").by_place("visits")["descend", 0] == 998


def test_a_million_call_paths_are_cut_and_it_says_so():
    record(program("gcc", "calls.c"), "paths")
    assert "too many call paths" in stallwatch("analyze", "run.sw", "-o", "out.cube").stdout


@pytest.mark.parametrize("flags", [["--no-throttle"], []], ids=["traced", "throttled"])
def test_awkward_machine_code_is_moved_or_listed_and_all_registers_survive(flags):
    if "avx" not in Path("/proc/cpuinfo").read_text().split():
        pytest.skip("this processor has no AVX")
    assert "changed 0 times" in record(program("gcc", "machine.c"), flags=["--functions", *flags])
    process, = recorded.read()
    jumped_into = ("loops_in", "loops_to_start", "entered_from_afar", "switches_in")
    listed = dict(text.split(": ") for text in process.fact("untraceable"))
    assert listed.pop("choose", None) or listed.pop("chosen") == "it is an IFUNC resolver"
    assert listed == {"too_short": "it is too short", "counts_down": "one of its first instructions cannot be moved",
                      **{name: "a jump leads into its first bytes" for name in jumped_into}}
    counts = visits()
    for name in ("branches_early", "calls_early", "only_jumps", "has_landing_pad", "straddles", "changes_nothing"):
        assert calls_of(name, counts) == 5000 if flags else name in process.fact("throttled")


@pytest.mark.parametrize("flags", [[], [HOOKS]], ids=["patched", "hooks"])
def test_plugins_are_found_by_their_hosts_run_path_and_keep_their_own_names(flags):
    Path("plugins").mkdir()
    for name in "ab":
        plugin = program("gcc", "plugins.c", "-shared", "-fPIC", f"-DPLUGIN=in_{name}", *flags)
        shutil.copy(plugin, f"plugins/{name}.so")
    shutil.copy(build("gcc", "plugins.c", "-shared", "-fPIC", "-DHOST", "-Wl,-rpath,$ORIGIN/plugins"), "libhost.so")
    main = build("gcc", "plugins.c", f"-L{Path.cwd()}", "-lhost", f"-Wl,-rpath,{Path.cwd()}")
    record(main, "a.so", "b.so", flags=())
    trace(main, "a.so", "b.so", "b.so", "a.so", "a.so")
    assert {path: count for path, count in visits().items() if "in_" in path.split("/")[-1]} == {
        "main/use_plugin/run/in_a": 3, "main/use_plugin/run/in_b": 2}


def test_a_stripped_program_is_traced_by_its_debug_link_and_keeps_its_names_after_a_rebuild():
    shutil.copy(program("gcc", "calls.c"), "calls")
    run("objcopy", "--only-keep-debug", "calls", "calls.debug")
    run("objcopy", "--strip-all", "--add-gnu-debuglink=calls.debug", "calls")
    record("./calls", "plain")
    Path("calls.debug").unlink()
    shutil.copy(build("gcc", "machine.c"), "calls")
    assert visits() == PLAIN


@pytest.mark.parametrize("flag", [HOOKS, PATCHABLE])
def test_a_prepared_program_needs_no_symbols(flag):
    trace(program("gcc", "calls.c", flag, "-s"), "plain")
    counts = visits()
    assert sum(counts.values()) == sum(PLAIN.values()) and all("calls+0x" in path for path in counts)


def test_a_leak_checker_finds_nothing_of_ours():
    trace(program("gcc", "calls.c", "-fsanitize=address"), "jumps")
    assert visits()["main/jumps/after"] == 1000


def test_fast_sampling_and_a_busy_loader_disturb_nothing():
    plugin = program("gcc", "plugins.c", "-shared", "-fPIC", "-DPLUGIN=in_a")
    busy = compile_with(need("g++"), "busy_runtime.cpp")
    record(busy, plugin, flags=["--functions", "--sample", "5000"])
    assert sum(count for path, count in visits().items() if path.split("/")[-1].startswith("churn")) == 3


def test_shells_are_left_alone():
    need_patching()
    process = trace("bash", "-c", '"$0" plain; true', build("gcc", "calls.c"), flags=["--functions=*"])
    assert process.info["program"] == "calls"


def mpi_nodes(cube):
    """The paths of the MPI calls, with the line of each call."""
    root = ET.parse(cube).getroot()
    names = {region.get("id"): region.findtext("name") for region in root.iter("region")}

    def below(node, path):
        path += ((names[node.get("calleeId")], node.get("line")),)
        return {path} if path[-1][0].startswith("MPI_") else set().union(
            *(below(child, path) for child in node.findall("cnode")))
    return set().union(*(below(node, ()) for node in root.find("program").findall("cnode")))


@pytest.mark.parametrize("flags", [[], [HOOKS]], ids=["patched", "hooks"])
@timed
def test_a_traced_function_is_the_node_that_the_stack_gives(flags):
    if not flags:
        need_patching()
    hybrid = MPICH.build("functions/hybrid.c", "-fopenmp", *flags)
    MPICH.record(2, hybrid, output="plain.sw")
    MPICH.record(2, hybrid, flags=["--functions"], env=checking())
    analyze("plain.sw", output="plain.cube")
    result = analyze("run.sw")
    assert mpi_nodes("out.cube") == mpi_nodes("plain.cube") and len(mpi_nodes("out.cube")) == 7
    assert result.by_rank("mpi_latesender", "exchange")[1] > 50e6
    assert result.by_place("visits")["work", 0] == 2 and not any("_omp_fn" in path for path in result.paths.values())
    assert facts("stack_cache_mismatches") == [0, 0]


@pytest.mark.long
def test_lammps_gives_the_same_results_with_its_library_patched():
    need_patching()
    if not (LAMMPS / "melt/in.melt").exists():
        pytest.skip("lammps-examples is not installed")
    command = [need("lmp"), "-in", LAMMPS / "melt/in.melt", "-log", "none"]
    untraced = thermodynamics(run(*OPENMPI.command(2, *command)).stdout)
    traced = OPENMPI.record(2, *command, flags=["--functions=*@liblammps"], env=checking()).stdout
    assert untraced and thermodynamics(traced) == untraced
    for process in recorded.read():
        expect_true_hits(process)
    assert calls_of("LAMMPS_NS::PairLJCut::compute(int, int)", visits()) == 2 * 251


@pytest.mark.long
def test_python_gives_the_same_results():
    need_patching()
    script = "import json, decimal, re; print(len(json.dumps([str(decimal.Decimal(i) / 7) for i in range(300000)])))"
    record(need("/usr/bin/python3"), "-c", script, flags=["--functions=*"])
    assert any("PyImport_ImportModule" in path for path in analyze("run.sw").paths.values())
