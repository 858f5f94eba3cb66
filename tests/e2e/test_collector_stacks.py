"""Call paths, the stack cache, and real applications."""
import os
import re
import shutil
from pathlib import Path

import pytest

import recorded
from harness import run
from mpi import MPICH, OPENMPI, need
from portable import IS_PORTABLE, other_warnings

LAMMPS = Path("/usr/share/lammps/examples")
HPCC_INPUT = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt")


def checking():
    return {**os.environ, "STALLWATCH_CHECK_STACKS": "1"}


def expect_true_hits(process):
    assert process.fact("stack_cache_mismatches") == [0]
    (hits,), (misses,) = process.fact("stack_cache_hits"), process.fact("stack_cache_misses")
    assert hits == 0 if IS_PORTABLE else hits > 5 * misses


@pytest.mark.parametrize("flags", ["-O2", "-O0", "-fno-omit-frame-pointer", "-cc=clang"])
def test_twin_callers_and_frames_of_varying_size_get_their_own_paths(flags):
    if "clang" in flags:
        need("clang")
    program = MPICH.build("stacks.c", flags)
    MPICH.record(1, program, "lookalikes", env=checking(), output="checked.sw")
    expect_true_hits(recorded.read("checked.sw")[0])
    MPICH.record(1, program, "lookalikes")
    sends = recorded.read()[0].of("send")
    assert len(sends) == 6000
    for number, send in enumerate(sends):
        way = [(), ("grown",), ("realigned", "grown")][number // 2000]
        expected = ("first_twin" if send["tag"] == 1 else "second_twin", *way, "leaf", "MPI_Sendrecv")
        assert send.path[-len(expected):] == expected


def test_a_very_deep_stack_keeps_its_inner_frames_and_says_so():
    process, = recorded.record(MPICH, 1, "stacks.c", "deep")
    path = process.of("send")[0].path
    assert path[0] == "(outer frames left out)" and path[-3:] == ("descend", "leaf", "MPI_Sendrecv")
    assert "256 frames" in other_warnings(process.fact("warning"))[0]


def test_a_library_that_takes_the_place_of_another_gets_its_own_names():
    for name in "ab":
        shutil.copy(MPICH.build("libraries.c", "-shared", "-fPIC", f"-DPLUGIN=plugin_{name}"), f"{name}.so")
    process, = recorded.record(MPICH, 1, "stacks.c", "plugins")
    assert [call.path[-2] for call in process.visits("MPI_Barrier")] == ["plugin_a", "plugin_b"]


def thermodynamics(output):
    return re.findall(r"^ *Step .*?(?=^Loop time)", output, re.MULTILINE | re.DOTALL)


# On more than two ranks, the balance example adds forces in their order of arrival and never repeats itself.
@pytest.mark.parametrize("example, size", [("melt/in.melt", 4),
                                           pytest.param("balance/in.balance", 2, marks=pytest.mark.long)])
def test_lammps_gives_the_same_results_and_named_call_paths(example, size):
    if not (LAMMPS / example).exists():
        pytest.skip("lammps-examples is not installed")
    command = [need("lmp"), "-in", LAMMPS / example, "-log", "none"]
    untraced = thermodynamics(run(*OPENMPI.command(size, *command)).stdout)
    traced = thermodynamics(OPENMPI.record(size, *command, env=checking(), timeout=600).stdout)
    assert untraced and traced == untraced
    ranks = recorded.read()
    assert sum(recorded.messages(ranks).values()) > 1000
    for process in ranks:
        expect_true_hits(process)
        assert any(name.startswith("LAMMPS_NS::Verlet::run") for event in process.of("send") for name in event.path)


@pytest.mark.long
def test_hpcc_passes_its_own_checks():
    need("hpcc")
    Path("hpccinf.txt").write_text(re.sub(r"^\d+(\s+Ns)", r"300\1", HPCC_INPUT.read_text(), flags=re.MULTILINE))
    OPENMPI.record(4, "hpcc", timeout=600)
    assert "Success=1" in Path("hpccoutf.txt").read_text()
    assert sum(recorded.messages(recorded.read()).values()) > 1000
