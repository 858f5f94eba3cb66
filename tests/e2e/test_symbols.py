"""Names and source positions in the cube, for real binaries in every state of stripping."""
import os
import re
import shutil
import xml.etree.ElementTree as ET
from collections import namedtuple
from pathlib import Path

import pytest

from analysis import script
from harness import ROOT, run, stallwatch

SOURCES = ROOT / "tests" / "symbols"
Frame = namedtuple("Frame", "name file begin call_file call_line")

pytestmark = pytest.mark.skipif(not shutil.which("mpicc.mpich"), reason="needs MPICH")


def line_of(source, comment):
    lines = (SOURCES / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


def build(*flags, compiler="gcc"):
    """Makes ./app and ./libpart.so."""
    mpicc = ("mpicc.mpich", f"-cc={compiler}", "-O2", *flags)
    run(*mpicc, "-shared", "-fPIC", SOURCES / "library.c", "-o", "libpart.so")
    run(*mpicc, SOURCES / "app.c", "-L.", "-lpart", "-Wl,-rpath,$ORIGIN", "-o", "app")


def record(*command):
    """One rank, which needs no launcher."""
    root = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
    stallwatch("record", "-o", "run.sw", "--", *(command or ["./app"]), env=os.environ | root)


def forget_symbols():
    """As if `record` had been killed before it resolved them."""
    files = list(Path("run.sw").glob("*.sym"))
    assert files
    for file in files:
        file.unlink()


def analyze(*options):
    """Every call path of the cube, as a list of frames without the root."""
    stallwatch("analyze", "run.sw", "-o", "run.cube", *options)
    program = ET.parse("run.cube").find("program")
    regions = {region.get("id"): region for region in program.findall("region")}
    paths, pending = [], [(node, []) for node in program.findall("cnode/cnode")]
    while pending:
        node, above = pending.pop(0)
        region = regions[node.get("calleeId")]
        paths.append(above + [Frame(region.findtext("name"), region.get("mod"), int(region.get("begin")),
                                    node.get("mod"), int(node.get("line", 0)))])
        pending += [(child, paths[-1]) for child in node]
    return paths


def calls_of(paths, name):
    return [path for path in paths if path[-1].name == name]


def names(path):
    return [frame.name for frame in path]


def assert_complete(paths):
    """All that app.c and library.c show with debug information."""
    app, library = str(SOURCES / "app.c"), str(SOURCES / "library.c")
    [(main, inlined, bcast)] = calls_of(paths, "MPI_Bcast")
    assert main.name == "main"
    assert inlined == ("inlined", app, line_of("app.c", "inlined begins"), app, line_of("app.c", "main calls inlined"))
    assert bcast[3:] == (app, line_of("app.c", "inlined calls"))

    twice = ("twice", app, line_of("app.c", "twice begins"), app, line_of("app.c", "main calls twice"))
    assert [(path[:2], path[2].call_line) for path in calls_of(paths, "MPI_Barrier")] == [
        ([main, twice], line_of("app.c", comment)) for comment in ("first barrier", "second barrier")]

    [path] = calls_of(paths, "MPI_Allreduce")
    assert names(path) == ["main", "library_entry", "hidden", "MPI_Allreduce"]
    assert [frame[3:] for frame in path[2:]] == [
        (library, line_of("library.c", comment)) for comment in ("entry calls hidden", "hidden calls")]


def assert_nameless(paths):
    frames = [frame for path in calls_of(paths, "MPI_Barrier") for frame in path[:-1]]
    assert frames and all(re.fullmatch(r"app\+0x[0-9a-f]+", frame.name) and not frame.call_line for frame in frames)


def split_debug(place, link=False):
    """Moves both binaries' symbols to the files that `place` gives for their names."""
    for name in ("app", "libpart.so"):
        debug = Path(place(name))
        debug.parent.mkdir(parents=True, exist_ok=True)
        run("objcopy", "--only-keep-debug", "--compress-debug-sections", name, debug)
        run("objcopy", "--strip-all", *([f"--add-gnu-debuglink={debug}"] if link else []), name)


def by_build_id(name):
    digits = re.search(r"Build ID: (\w+)", run("readelf", "-n", name).stdout)[1]
    return f"debug/.build-id/{digits[:2]}/{digits[2:]}.debug"


@pytest.mark.parametrize("compiler, flags", [("gcc", "-g"), ("gcc", "-no-pie -gdwarf-4"), ("gcc", "-g -flto"),
                                             ("gcc", "-g -gsplit-dwarf"), ("clang", "-g")])
def test_debug_information_gives_lines_and_inlined_frames(compiler, flags):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    build(*flags.split(), compiler=compiler)
    record()
    assert_complete(analyze())


def test_without_lines_calls_from_one_function_merge():
    build()
    record()
    [path] = calls_of(analyze(), "MPI_Barrier")
    assert path[:2] == [("main", "app", -1, None, 0), ("twice", "app", -1, None, 0)]


def test_a_stripped_function_is_one_node_named_for_its_start():
    build("-fno-toplevel-reorder")
    starts = {words[2]: int(words[0], 16) for name in ("app", "libpart.so")
              for words in map(str.split, run("nm", "--defined-only", name).stdout.splitlines())}
    assert starts["library_entry"] < starts["hidden"]
    run("strip", "app", "libpart.so")
    record()
    os.remove("app")
    paths = analyze()
    main = f"app+{starts['main']:#x}"
    assert [names(path) for path in calls_of(paths, "MPI_Barrier") + calls_of(paths, "MPI_Allreduce")] == [
        [main, f"app+{starts['twice']:#x}", "MPI_Barrier"],
        [main, "library_entry", f"libpart.so+{starts['hidden']:#x}", "MPI_Allreduce"]]


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_link_is_followed_and_a_rebuilt_binary_never_used(build_id):
    flags = ("-g", f"-Wl,--build-id={build_id}")
    build(*flags)
    split_debug(lambda name: f".debug/symbols-of-{name}", link=True)
    record()
    shutil.rmtree(".debug")
    build(*flags, "-DTWICE=renamed")
    assert_complete(analyze())
    forget_symbols()
    assert_nameless(analyze("--symbol-path", "."))


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_linked_debug_file_of_another_build_is_ignored(build_id):
    flags = ("-g", f"-Wl,--build-id={build_id}")
    build(*flags, "-DTWICE=renamed")
    os.rename("app", "other")
    build(*flags)
    split_debug(lambda name: f"{name}.debug", link=True)
    os.rename("other", "app.debug")
    record()
    assert_nameless(analyze())


@pytest.mark.parametrize("place", [by_build_id, lambda name: f"debug/{name}.dbg"], ids=["build-id", "name"])
def test_symbol_path_improves_a_trace_without_changing_it(place):
    build("-g")
    split_debug(place)
    record()
    os.remove("app")
    os.remove("libpart.so")
    before = {file: file.read_bytes() for file in Path("run.sw").iterdir()}
    assert_nameless(analyze())
    assert_complete(analyze("--symbol-path", ".:debug"))
    assert {file: file.read_bytes() for file in Path("run.sw").iterdir()} == before


def test_cut_off_copies_and_other_clutter_do_not_hide_the_right_file():
    build("-g")
    split_debug(lambda name: f"debug/{name}.whole")
    record()
    whole = Path("debug/app.whole").read_bytes()
    for size in range(0, len(whole), 211):
        Path(f"debug/app.cut{size}").write_bytes(whole[:size])
    os.mkfifo("debug/app.fifo")
    os.mkdir("debug/app.folder")
    assert_complete(analyze("--symbol-path", "debug"))


@pytest.mark.skipif(not shutil.which("dwz"), reason="needs dwz")
def test_debug_information_shared_by_dwz_is_found():
    build("-gdwarf-4")
    shutil.copy("app", "twin")
    run("dwz", "-m", "common.debug", "-r", "app", "twin", "libpart.so")
    record()
    assert_complete(analyze())


@pytest.mark.parametrize("compiler, flags", [("gcc", "-g"), ("gcc", "-gdwarf-4"), ("gcc", "-g0"), ("clang", "-g")])
def test_a_function_that_ends_in_a_jump_keeps_its_place(compiler, flags):
    if not shutil.which(compiler) or os.uname().machine != "x86_64":
        pytest.skip(f"needs {compiler} on x86-64")
    run("mpicc.mpich", f"-cc={compiler}", "-O2", flags, SOURCES / "jumps.c", "-o", "app")
    assert re.search(r"jmp .*<MPI_Barrier@plt>", run("objdump", "-d", "app").stdout)
    record()
    os.remove("app")
    paths = analyze()

    def line(comment):
        return 0 if flags == "-g0" else line_of("jumps.c", comment)

    assert [[(frame.name, frame.call_line) for frame in path[1:]]
            for name in ("MPI_Barrier", "MPI_Bcast", "MPI_Allreduce") for path in calls_of(paths, name)] == [
        [("either", line("first")), ("MPI_Barrier", line("barrier"))],
        [("either", line("second")), ("MPI_Bcast", line("broadcast"))],
        [("forward", line("third")), ("reduce", line("forwards")), ("MPI_Allreduce", line("reduces"))]]


@pytest.mark.parametrize("flags", ["-g", "-g0"])
def test_cxx_functions_have_their_full_signature(flags):
    run("mpicxx.mpich", "-O2", flags, "-pthread", SOURCES / "grid.cpp", "-o", "app")
    record()
    paths = analyze()
    [path] = calls_of(paths, "MPI_Barrier")
    assert names(path) == ["main", "sim::step(int)", "sim::Grid<double>::exchange(double) const", "MPI_Barrier"]
    assert path[-1].call_line == (line_of("grid.cpp", "exchange calls") if flags == "-g" else 0)
    [path] = calls_of(paths, "MPI_Bcast")
    assert path[-2].name == "worker()" and not re.search("clone|start_thread|libc.so", " ".join(names(path)))


@pytest.mark.parametrize("mpi, flags, program", [("mpich", "-g0", "main program"), ("openmpi", "-g", "program solver")])
def test_fortran_calls_come_from_the_users_procedure(mpi, flags, program):
    if not shutil.which(f"mpif90.{mpi}") or not shutil.which("gfortran"):
        pytest.skip(f"needs gfortran and {mpi}")
    run(f"mpif90.{mpi}", "-O0", flags, SOURCES / "halo.f90", "-o", "app")
    record(f"mpirun.{mpi}", "-n", "1", "./app")
    [path] = calls_of(analyze(), "MPI_Barrier")
    assert names(path) == ["main", program, "halo::exchange", "MPI_Barrier"]
    assert path[-1].call_line == (line_of("halo.f90", "exchange calls") if flags == "-g" else 0)


def test_a_gap_between_two_calls_of_a_wrapper_is_named_after_its_callers():
    first, second = (f"main@a.c:{line}/sum@comm.c:9/MPI_Wait" for line in (3, 7))
    result = script(f"0 enter app | 0..1 {first} | 11..12 {second} | 32..33 {first} | 38..40 {first} | 40 leave")
    assert {place: value for (place, _), value in result.by_place("comp").items()} == {
        "code between a.c:3 and a.c:7": 10, "code between a.c:7 and a.c:3": 20,
        "code between comm.c:9 and comm.c:9": 5}
