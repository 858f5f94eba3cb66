"""Builds stallwatch anew in each way that it promises, with warnings as errors. Run by `make test-install`."""
import glob
import os
import shutil
import sys
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run
from installed import UNPRIVILEGED, User, make, public_folder
from mpi import MPICH, OPENMPI, need

JOBS = f"-j{os.cpu_count()}"
OPTIONAL = {  # the files that a build would find of each
    "otf2": "include/otf2 lib/*/pkgconfig/otf2*.pc lib/*/libotf2.so lib/*/libopen-trace-format2.[as]*[ao]",
    "hwloc": "include/hwloc.h lib/*/pkgconfig/hwloc.pc lib/*/libhwloc.so lib/*/libhwloc.a",
    "microhttpd": "include/microhttpd.h lib/*/pkgconfig/libmicrohttpd.pc lib/*/libmicrohttpd.so lib/*/libmicrohttpd.a",
    "capstone": "include/capstone lib/*/pkgconfig/capstone.pc lib/*/libcapstone.so lib/*/libcapstone.a",
    "pfm": "include/perfmon lib/*/libpfm.so lib/*/libpfm.a",
    "ompt": "include/omp-tools.h lib/llvm-*/lib/clang/*/include/omp-tools.h",
    "esbuild": "bin/esbuild local/bin/esbuild",
    "openmpi": "bin/mpicc.openmpi lib/*/openmpi/include",
    "mpich": "bin/mpicc.mpich include/*/mpich",
    "static_zstd": "lib/*/libzstd.a",
}
NOTES = {
    "otf2": "OTF2 import and export are left out", "hwloc": "hwloc is left out", "microhttpd": "HTTP server of",
    "capstone": "Without x86-64 and Capstone", "pfm": "libpfm4 was not found", "ompt": "omp-tools.h was not found",
    "esbuild": "The viewer is left out", "openmpi": "Open MPI was not found", "mpich": "MPICH was not found",
    "static_zstd": "No usable libzstd.a",
}


def without(*patterns):
    """A command that runs another one as if these files below /usr were not installed."""
    paths = {Path(path).parent.resolve() / Path(path).name
             for pattern in " ".join(patterns).split() for path in glob.glob(f"/usr/{pattern}")}
    command = ["bash", ROOT / "tests/install/without.sh", *paths, "--"]
    tried = run(*command, "true", status=None)
    return command if tried.returncode == 0 else pytest.skip(f"cannot lay an overlay over /usr: {tried.stderr}")


def compiler(name):
    """Settings for make. The compilers of MPI take theirs from the environment."""
    need(name)
    cached = f"ccache {name}" if shutil.which("ccache") else name
    return f"CC={cached}", f"OMPI_CC={cached}", f"MPICH_CC={cached}", "WERROR=-Werror", JOBS


def passes(build, *tests):
    """Runs some of the end-to-end tests on another build."""
    run(sys.executable, "-m", "pytest", "-m", "not long and not tsan", *tests, cwd=ROOT / "tests/e2e",
        env={**os.environ, "BUILD": str(build)}, timeout=1800)


@pytest.fixture
def folder():
    with public_folder() as path:
        yield path


def uses_all_parts(user):
    assert user.mpis() == [OPENMPI, MPICH]
    for mpi in MPICH, OPENMPI:
        assert "mpi_latesender" in [finding["id"] for finding in user.records_and_analyzes(mpi)["findings"]]
        assert "latency" in user.run(f"mpirun.{mpi.name}", "-n", 2, "stallwatch", "host", "--benchmark").stdout
    user.run("mpirun", "-n", 2, "stallwatch-mpi", "analyze", "run.sw", "-o", "spread.cube")
    user.run("cmp", "run.cube", "spread.cube")
    user.run("stallwatch", "view", "run.sw", "-o", "run.html")
    assert (user.home / "run.html").stat().st_size > 100_000
    user.run("stallwatch", "convert", "run.sw", "run.otf2")
    user.run("stallwatch", "record", "-o", "all.sw", "--io", "--functions", "--", *user.heat(MPICH))
    assert "relax" in user.run("stallwatch", "events", "all.sw", "--region", "relax", "--limit", 1).stdout
    assert "--forward-only" in user.run("man", "stallwatch-analyze").stdout


def test_a_user_builds_the_tarball_with_gcc_and_no_git_npm_or_esbuild(folder):
    make(ROOT, "dist", f"BUILD={BUILD}")
    name = run(BUILD / "bin/stallwatch", "--version").stdout.strip().replace(" ", "-")
    user = User(folder / "home", folder / "home/.local")
    tarball = shutil.copy(BUILD / f"{name}.tar.gz", folder)
    user.run("tar", "xf", tarball)
    source = user.home / name
    bare = [*without("bin/git bin/npm bin/node bin/nodejs", OPTIONAL["esbuild"]), *UNPRIVILEGED,
            "env", f"HOME={user.home}", "PATH=/usr/bin:/bin"]
    done = make(source, "install", "dist", "PREFIX=~/.local", "CC=gcc", "CFLAGS=-O0", "WERROR=-Werror", JOBS,
                before=bare)
    assert done.stderr == "" and "left out" not in done.stdout
    assert (source / f"build/{name}.tar.gz").read_bytes() == Path(tarball).read_bytes()
    shutil.rmtree(source)
    uses_all_parts(user)


def test_a_clone_builds_with_clang(folder):
    """Optimised as usual, since the collector depends on what becomes of its frames and calls."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    source = folder / "a clone"
    run(need("git"), "clone", f"file://{ROOT}", source)
    done = make(source, "install", f"PREFIX={folder}/prefix", *compiler("clang"))
    assert done.stderr == "" and "left out" not in done.stdout
    assert run("git", "status", "--short", cwd=source).stdout == ""
    shutil.rmtree(source)
    assert "clang version" in run("readelf", "-p.comment", folder / "prefix/lib/stallwatch/mpi-mpich.so").stdout
    uses_all_parts(User(folder / "home", folder / "prefix"))
    passes(folder / "prefix", "test_collector_stacks.py", "test_collector_pthreads.py", "test_collector_openmp.py",
           "test_functions.py", "test_patterns_messages.py")


def test_the_portable_path_records_and_analyzes(folder):
    make(ROOT, f"BUILD={folder}/build", "CPPFLAGS=-DSW_PORTABLE", "CFLAGS=-O1", *compiler("cc"))
    for binary in [*folder.glob("build/lib/stallwatch/*.so"), folder / "build/bin/stallwatch"]:
        code = run("objdump", "-d", "--no-show-raw-insn", binary).stdout
        assert not [word for word in ("\trdtsc", "\txgetbv", "%ymm", "<swc_call_on_stack>") if word in code], binary
    user = User(folder / "home", folder / "prefix")
    make(ROOT, "install", "--old-file=all", f"BUILD={folder}/build", f"PREFIX={user.prefix}")
    for mpi in OPENMPI, MPICH:
        assert "mpi_latesender" in [finding["id"] for finding in user.records_and_analyzes(mpi)["findings"]]
    passes(folder / "build", "test_collector_messages.py", "test_collector_stacks.py", "test_collector_pthreads.py",
           "test_collector_openmp.py", "test_functions.py", "test_patterns_messages.py")


def test_the_sources_compile_for_aarch64(folder):
    """With this machine's headers of the libraries, so nothing is linked."""
    goal = "objects: $(ANALYZER_OBJECTS) $(COLLECTOR_OBJECTS) $(FUNCTIONS_OBJECTS) $(TRACEFMT) " \
           "$(call objects_of,$(wildcard collector/io/*.c))"
    multiarch = run("cc", "-print-multiarch").stdout.strip()
    make(ROOT, "-f", "Makefile", "-f", "-", "objects", f"BUILD={folder}", "CFLAGS=-O0",
         *compiler("aarch64-linux-gnu-gcc"), f"CPPFLAGS=-idirafter /usr/include -idirafter /usr/include/{multiarch}",
         input=goal)
    assert "AArch64" in run("readelf", "-h", folder / "obj/collector/core/clock.o").stdout


def test_a_missing_required_library_is_named(folder):
    done = make(ROOT, f"BUILD={folder}", f"{folder}/obj/analyzer/cli/cli.o", status=2,
                before=without("lib/*/pkgconfig/libdw.pc"))
    assert "stallwatch needs the library 'libdw'" in done.stderr


class Lacks:
    """What a user sees of each missing library. run.sw is a trace."""

    def __init__(self, user):
        self.user = user

    def refusal(self, *words):
        done = self.user.run("stallwatch", *words, status=2)
        assert done.stderr.count("\n") == 1
        return done.stderr

    def warning(self, *words):
        return self.user.run("stallwatch", "record", "-f", "-o", "lacking.sw", *words).stderr

    def otf2(self):
        assert "built without libotf2" in self.refusal("convert", "run.sw", "run.otf2")
        assert not (self.user.home / "run.otf2").exists()

    def hwloc(self):
        assert "topology.cores=" in self.user.run("stallwatch", "host").stdout

    def microhttpd(self):
        assert "built without its HTTP server" in self.refusal("watch", "run.sw", "--serve")
        assert "built without" in self.refusal("view", "run.sw")

    def esbuild(self):
        assert "built without the viewer" in self.refusal("view", "run.sw", "-o", "run.html")

    def capstone(self):
        self.warning("--functions", "./threads")
        assert "takes x86-64 and Capstone" in " ".join(self.user.analyze("lacking.sw")["notes"])

    def pfm(self):
        assert "without libpfm4" in self.refusal("record", "--counters", "UOPS_RETIRED:ALL", "./threads")

    def ompt(self):
        self.user.run(need("clang"), "-fopenmp", "threads.c", "-o", "by_clang")
        assert "built without omp-tools.h" in self.warning("./by_clang")

    def openmpi(self):
        assert "no adapter for the MPI library" in self.warning(*self.user.heat(OPENMPI))

    def mpich(self):
        assert "no adapter for the MPI library" in self.warning(*self.user.heat(MPICH))

    def static_zstd(self):
        assert "libzstd.so" in self.user.run("ldd", self.user.prefix / "lib/stallwatch/collector.so").stdout


@pytest.fixture(scope="module")
def shared_build(tmp_path_factory):
    """One folder for all of them: make must notice each library that comes or goes."""
    return tmp_path_factory.mktemp("build")


@pytest.mark.parametrize("missing", [*([name] for name in OPTIONAL), list(OPTIONAL)],
                         ids=lambda names: names[0] if len(names) == 1 else "all")
def test_a_build_without_an_optional_library_says_so_and_does_the_rest(missing, shared_build, folder):
    user = User(folder / "home", folder / "prefix")
    said = make(ROOT, "install", f"BUILD={shared_build}", f"PREFIX={user.prefix}", "CFLAGS=-O0", *compiler("cc"),
                before=without(*(OPTIONAL[name] for name in missing)))
    assert said.stderr == "" and [name for name in OPTIONAL if NOTES[name] in said.stdout] == missing
    assert (user.prefix / "bin/stallwatch-mpi").exists() == bool(user.mpis())
    assert ("stallwatch-mpi is left out" in said.stdout) == (not user.mpis())
    for mpi in user.mpis()[-1:]:
        user.records_and_analyzes(mpi)

    (user.home / "threads.c").write_text("int usleep(unsigned);\nint main(void) {\n"
                                         "#pragma omp parallel num_threads(2)\nusleep(1000);\n}\n")
    user.run("gcc", "-fopenmp", "threads.c", "-o", "threads")
    user.run("stallwatch", "record", "-f", "-o", "run.sw", "./threads")
    assert user.analyze()["run"]["threads"] == 2
    for name in missing:
        getattr(Lacks(user), name)()
