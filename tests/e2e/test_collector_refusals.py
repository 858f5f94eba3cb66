"""Each request of the collector for memory, a file or a thread fails in turn, once and for good. The program's output
and status never change, and a trace that lacks something says so."""
import random
from collections import Counter

import pytest

from harness import BUILD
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
    return Workload([need("oshrun"), "-n", 2, program], ["--sample", 0])


def openmp(compiler):
    return Workload(local("openmp", "-fopenmp", compiler=compiler), ["--sample", 0],
                    {"OMP_WAIT_POLICY": "passive", "OMP_TOOL_LIBRARIES": "libm.so.6"})


WORKLOADS = {
    "serial": lambda: Workload(local("serial"), ["--sample", 0]),
    "limits": lambda: Workload(ELSEWHERE + local("serial"), ["--sample", 0, "--max-size", "1M", "--flush-interval", 9]),
    "sampling": lambda: Workload(local("sampled"), ["--sample", 5000, "--counters", "page-faults,PAPI_L2_TCM", "--io"]),
    "pthread": lambda: Workload(local("threads"), ["--sample", 0]),
    "crowd": lambda: Workload(local("crowd"), ["--sample", 0]),
    "gomp": lambda: openmp("gcc"),
    "ompt": lambda: openmp("clang"),
    "patched": patched,
    "hooks": lambda: Workload(local("functions", HOOKS), PATTERNS),
    "mpi": lambda: Workload([MPICH.build("refusals/parallel.c", *refusing())], ["--sample", 0]),
    "ranks": lambda: Workload(OPENMPI.command(2, OPENMPI.build("refusals/parallel.c", *refusing())), ["--sample", 0]),
    "shmem": shmem,
}
MOST_POINTS = {"ranks": 4}  # its runs take long, and its adapter has the sources of that of "mpi"

# The requests that no workload brings about.
OUT_OF_REACH = [
    # These only replace or remove an entry, which takes no memory.
    "collector/mpi/requests.c finish", "collector/mpi/requests.c swm_message_take",
    "collector/pthread/threads.c number_of",
    # The second attempt, after the first has failed and the request between them has not.
    "collector/shim/bind.c open_adapter",
    # The ways to a runtime that a plugin has loaded, or to the 17th; docs/recording.md states the limit.
    "collector/shim/bind.c find_library", "collector/shmem/library.c sws_library_find",
    "collector/openmp/runtimes.c find_named", "collector/openmp/runtimes.c bind_runtime",
]


@pytest.mark.parametrize("name", ["serial", "sampling", "pthread", "gomp", "patched", "mpi"])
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
    failed, refused, results = set(), set(), Counter()
    for name, build in WORKLOADS.items():
        workload = build()
        counts = workload.survey()
        fresh = sorted(set(counts) - failed)
        fresh = random.Random(name).sample(fresh, min(len(fresh), MOST_POINTS.get(name, len(fresh))))
        trials = [(point, 1, lasting) for point in fresh for lasting in (False, True)]
        # A later request finds other state, and so does a known one in another kind of program.
        trials += [(point, counts[point] // 2 + 1, False) for point in fresh if counts[point] > 2]
        known = sorted(failed & set(counts))
        trials += [(point, 1, True) for point in random.Random(name).sample(known, min(len(known), 6))]
        points, outcomes = workload.sweep(trials, analyzes=True)
        failed |= points
        refused |= workload.refused
        results += outcomes
    missed = missed_sites(refused)
    with capsys.disabled():
        print(f"\n{len(requests_in_source())} sites, {len(missed)} out of reach; {len(failed)} points: {dict(results)}")
    assert sorted(missed) == sorted(OUT_OF_REACH)
