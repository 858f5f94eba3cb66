"""Every language binding reaches the collector, exactly once."""
import re
import subprocess
from pathlib import Path

import pytest

import recorded
from harness import BUILD, ROOT, run
from mpi import OPENMPI, PROGRAMS, each_mpi, need


def expect_ring(mpi, *program):
    assert mpi.record(3, *program).stdout.split() == ["3"] * 3
    ranks = recorded.read()
    assert recorded.messages(ranks) == recorded.ring(3, range(1, 11), 24)
    for process in ranks:
        assert [(event["op"], event["sent"]) for event in process.of("coll_begin")] == [
            ("init", 0), ("allreduce", 8), ("finalize", 0)]
    return ranks[0].of("send")[0].path


@each_mpi
@pytest.mark.parametrize("binding", ["HEADER", "MODULE", "F08"])
def test_fortran(mpi, binding):
    need("gfortran")
    assert "exchange" in expect_ring(mpi, mpi.build("ring.F90", f"-D{binding}"))


@each_mpi
def test_fortran_in_a_program_that_starts_mpi_in_c(mpi):
    need("gfortran")
    main = mpi.build("ring_main.c", "-c")
    assert "exchange" in expect_ring(mpi, mpi.build("ring.F90", "-DFROM_C", main))


@each_mpi
def test_cpp(mpi):
    assert expect_ring(mpi, mpi.build("ring.cpp"))[-2].startswith("demo::Ring::exchange")


def test_mpi4py_which_loads_mpi_late():
    if subprocess.run([need("/usr/bin/python3"), "-c", "import mpi4py"], capture_output=True).returncode:
        pytest.skip("mpi4py is not installed")
    assert expect_ring(OPENMPI, "/usr/bin/python3", PROGRAMS / "ring.py")[-1] == "MPI_Isend"


@each_mpi
def test_mpi_inside_a_plugin_that_is_not_in_the_global_scope(mpi):
    plugin = mpi.build("messages.c", "-shared", "-fPIC")
    call = f"import ctypes as c; c.CDLL('{plugin}', c.RTLD_LOCAL).main(2, (c.c_char_p * 3)(b'x', b'ring', None))"
    mpi.record(2, need("/usr/bin/python3"), "-c", call)
    assert recorded.messages(recorded.read()) == recorded.ring(2, range(10), 8)


@each_mpi
def test_the_table_has_the_parameter_counts_of_mpi_h(mpi):
    header = run(mpi.tool("mpicc"), "-E", "-P", "-include", "mpi.h", "-x", "c", "/dev/null").stdout
    declared = {name: words.count(",") + 1 for name, words in re.findall(r"\bint\s+MPI_(\w+)\s*\(([^()]*)\)", header)}
    rows = re.findall(r"^SW_PLAIN\((\w+), (\d+)", (ROOT / "collector/mpi/plain.def").read_text(), re.MULTILINE)
    known = {name: int(count) for name, count in rows if name in declared}
    assert len(known) > 150 and known == {name: declared[name] for name in known}


def test_the_collector_needs_only_libc_and_exports_only_its_entry_points():
    library = Path(BUILD, "lib/stallwatch/collector.so")
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", library).stdout)
    assert all(re.match(r"lib(c|dl|pthread)\.so|ld-linux", name) for name in needed), needed
    exported = run("nm", "-D", "--defined-only", "--format=just-symbols", library).stdout.split()
    families = r"(P?MPI|shmemx?|GOMP|omp|pthread|sem|thrd|mtx|cnd|swc)_|f?exec"
    assert {name for name in exported if not re.match(families, name)} == {
        "_exit", "_Exit", "dlclose", "sigaction", "signal", "__sysv_signal", "sigaltstack", "sigprocmask", "sleep",
        "usleep", "nanosleep", "clock_nanosleep", "ompt_start_tool", "start_pes", "globalexit", "shmalloc",
        "shmemalign", "shrealloc", "shfree", "GLIBC_2.3.2", "OMP_3.0", "STALLWATCH_NONE", "stallwatch_annotate_1",
        "stallwatch_probe_1", "chroot", "setuid", "seteuid", "setreuid", "setresuid"}
