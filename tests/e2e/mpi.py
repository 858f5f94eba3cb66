"""Builds, launches and records MPI programs, with either MPI."""
import atexit
import functools
import os
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run, stallwatch

PROGRAMS = ROOT / "tests" / "programs"
COMPILERS = {".c": "mpicc", ".cpp": "mpicxx", ".f90": "mpif90", ".F90": "mpif90"}

# Open MPI asks for the first three before it runs as root or with more ranks than cores.
# The others keep both libraries on shared memory and loopback.
os.environ.update(OMPI_ALLOW_RUN_AS_ROOT="1", OMPI_ALLOW_RUN_AS_ROOT_CONFIRM="1",
                  OMPI_MCA_rmaps_base_oversubscribe="1", OMPI_MCA_btl="self,vader", OMPI_MCA_pml="ob1",
                  OMPI_MCA_oob_tcp_if_include="lo", UCX_TLS="self,sm")


def need(program):
    """The program's path. Skips the test if it is not installed."""
    return shutil.which(program) or pytest.skip(f"{program} is not installed")


@functools.cache
def _scratch():
    folder = tempfile.mkdtemp(prefix="stallwatch-programs-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


@functools.cache
def compile_with(compiler, source, *flags):
    """Builds a source (a path, or a name in tests/programs) once in a test run, and returns the binary."""
    source = PROGRAMS / source
    folder = Path(tempfile.mkdtemp(dir=_scratch()))
    run(compiler, "-O2", "-g", "-pthread", source, *flags, "-o", folder / source.stem, cwd=folder)
    return folder / source.stem


@dataclass(frozen=True)
class Mpi:
    name: str

    def tool(self, name):
        if not (BUILD / "lib" / "stallwatch" / f"mpi-{self.name}.so").exists():
            pytest.skip(f"the collector was built without {self.name}")
        return need(f"{name}.{self.name}")

    def build(self, source, *flags):
        """Compiles with -O2 -g and then `flags`."""
        return compile_with(self.tool(COMPILERS[Path(source).suffix]), source, *flags)

    def command(self, ranks, *program):
        return [self.tool("mpirun"), "-n", ranks, *program]

    def record(self, ranks, *program, output="run.sw", flags=(), **options):
        """Records around the launcher into `output`, and returns the finished `record` process."""
        return stallwatch("record", "-o", output, *flags, "--", *self.command(ranks, *program), **options)


OPENMPI, MPICH = Mpi("openmpi"), Mpi("mpich")
# Runs a test once for each MPI, which it gets as `mpi`.
each_mpi = pytest.mark.parametrize("mpi", [OPENMPI, MPICH], ids=lambda mpi: mpi.name)
