"""Installs stallwatch, and uses an installation as someone who has no privileges and no checkout."""
import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from harness import run
from mpi import MPICH, OPENMPI, need

NOBODY = 65534
IS_ROOT = os.geteuid() == 0
UNPRIVILEGED = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--no-new-privs"] * IS_ROOT


def make(source, *words, before=(), **options):
    """`before` is a command that runs make."""
    return run(*before, "env", "MAKEFLAGS=", "DESTDIR=", "make", "--silent", "-C", source, *words,
               timeout=3000, **options)


@contextmanager
def public_folder():
    """pytest's own folders are closed to other users."""
    with tempfile.TemporaryDirectory(prefix="stallwatch-install-") as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


class User:
    """Has a home folder, and of stallwatch only the prefix's bin folder on the PATH."""

    def __init__(self, home, prefix):
        self.home, self.prefix = home, prefix
        self.examples = prefix / "share/doc/stallwatch/examples"
        home.mkdir()
        if IS_ROOT:
            shutil.chown(home, NOBODY, NOBODY)

    def run(self, *command, status=0, **variables):
        env = {name: value for name, value in os.environ.items() if name.startswith(("OMPI_MCA", "UCX"))}
        env.update(HOME=self.home, TMPDIR=self.home, PATH=f"{self.prefix}/bin:/usr/bin:/bin", **variables)
        return run(*UNPRIVILEGED, *command, status=status, cwd=self.home, env=env)

    def heat(self, mpi):
        """Compiles the example, and returns the command that runs it."""
        self.run(need(f"mpicc.{mpi.name}"), "-O2", "-g", self.examples / "heat.c", "-o", "heat")
        return need(f"mpirun.{mpi.name}"), "-n", 2, "./heat"

    def analyze(self, trace="run.sw"):
        return json.loads(self.run("stallwatch", "analyze", trace, "-o", "run.cube", "--format", "json").stdout)

    def records_and_analyzes(self, mpi):
        done = self.run("stallwatch", "record", "-f", "-o", "run.sw", "--", *self.heat(mpi))
        report = self.analyze()
        assert report["run"]["processes"] == 2 and report["run"]["unmatched_sends"] == 0, done.stderr
        assert "exchange_borders" in (self.home / "run.cube").read_text()
        return report

    def mpis(self):
        return [mpi for mpi in (OPENMPI, MPICH) if (self.prefix / f"lib/stallwatch/mpi-{mpi.name}.so").exists()]
