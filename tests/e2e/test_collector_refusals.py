"""Each request of the collector for memory, a file or a thread fails in turn, once and for good. The program's output
and status never change, and a trace that lacks something says so."""
import os
import random
from collections import Counter

import pytest

from harness import BUILD, run
from mpi import MPICH, OPENMPI, compile_with, need
from refusals import Workload, missed_sites, refusing, requests_in_source
from traced import HOOKS, need_patching

PATTERNS = ["--functions=app::*", "--functions=solver::*", "--functions=main*", "--functions=step*", "--sample", 0]
# The directory is missing, as on a host that does not share it.
ELSEWHERE = ["sh", "-c", 'rmdir run.sw 2>/dev/null; exec "$@"', "sh"]


def local(scenario, *flags, compiler="cc"):
    return [compile_with(need(compiler), "refusals/local.c", f"-I{BUILD / 'include'}", *flags, *refusing()), scenario]


def patched():
    need_patching()
    return Workload(local("functions"), PATTERNS)


def shmem():
    program = compile_with(need("oshcc"), "refusals/parallel.c", "-DSHMEM", *refusing())
    return Workload([need("oshrun"), "-n", 2, program], ["--sample", 0], {"OMPI_MCA_memory": "^patcher"})


def openmp(compiler):
    return Workload(local("openmp", "-fopenmp", compiler=compiler), ["--sample", 0], {"OMP_WAIT_POLICY": "passive"})


WORKLOADS = {
    "serial": lambda: Workload(local("serial"), ["--sample", 0]),
    "limits": lambda: Workload(ELSEWHERE + local("serial"), ["--sample", 0, "--max-size", "1M", "--flush-interval", 9]),
    "sampling": lambda: Workload(local("sampled"), ["--sample", 5000, "--counters", "page-faults,PAPI_L2_TCM", "--io"]),
    "pthread": lambda: Workload(local("threads"), ["--sample", 0]),
    "gomp": lambda: openmp("gcc"),
    "ompt": lambda: openmp("clang"),
    "patched": patched,
    "hooks": lambda: Workload(local("functions", HOOKS), PATTERNS),
    "mpi": lambda: Workload([MPICH.build("refusals/parallel.c", *refusing())], ["--sample", 0]),
    "ranks": lambda: Workload(OPENMPI.command(2, OPENMPI.build("refusals/parallel.c", *refusing())), ["--sample", 0]),
    "shmem": shmem,
}
LAUNCHED = {"ranks": 4, "shmem": 99}  # how many of their own points are tried, since each run takes long

# The requests that no workload brings about.
OUT_OF_REACH = {
}


@pytest.mark.parametrize("name", ["serial", "sampling", "pthread", "gomp", "mpi"])
def test_some_requests_of_each_kind_fail(name):
    workload = WORKLOADS[name]()
    points = sorted(workload.survey())
    random.Random(name).shuffle(points)
    of_each_function = {point.split()[0]: point for point in points}
    chosen = [of_each_function[function] for function in ("mmap", "write", "pthread_create", "malloc", "timer_create")
              if function in of_each_function]
    failed, results = workload.sweep([(point, 1, lasting) for point in chosen for lasting in (False, True)])
    assert len(failed) >= 2 and results["partial"]


@pytest.mark.long
def test_every_request_fails_once_and_for_good(capsys):
    failed, results = set(), Counter()
    for name in os.environ.get("WORKLOADS", " ".join(WORKLOADS)).split():
        workload = WORKLOADS[name]()
        counts = workload.survey()
        fresh = sorted(set(counts) - failed)
        fresh = random.Random(name).sample(fresh, min(len(fresh), LAUNCHED.get(name, len(fresh))))
        trials = [(point, 1, lasting) for point in fresh for lasting in (False, True)]
        # A later request finds other state, and so does a known one in another kind of program.
        trials += [(point, counts[point] // 2 + 1, False) for point in fresh if counts[point] > 2]
        trials += [(point, 1, True) for point in random.Random(name).sample(sorted(failed & set(counts)), 6 * bool(failed))]
        points, outcomes = workload.sweep(trials, analyzes=True)
        print(name, len(counts), len(trials), outcomes)
        failed |= points
        results += outcomes
    missed = missed_sites(failed)
    with capsys.disabled():
        print(f"\n{len(requests_in_source())} sites in the source, {len(failed)} points, results {dict(results)}")
    assert missed <= set(OUT_OF_REACH)
