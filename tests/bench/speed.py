"""The analyzer's speed and memory on generated traces. Exits 1 on a missed target."""
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from analysis import generate, measure  # noqa: E402
from harness import BUILD, run, stallwatch  # noqa: E402

RUNS = 9


def alternate(tasks):
    """Runs each task several times, in turns, so that a slow spell of the machine falls on all alike."""
    os.sync()  # or writing the traces back would compete for the cores
    turns = [{name: task() for name, task in tasks.items()} for _ in range(RUNS)]
    return {name: [turn[name] for turn in turns] for name in tasks}


def judge(text, met):
    print(f"{text}: {'met' if met else 'MISSED'}")
    return met


def halo(folder):
    trace = generate(folder / "halo.sw", "halo", 64, 4550)
    stallwatch("convert", trace, folder / "halo.otf2", timeout=600)
    rows = alternate({"bare": lambda: float(run(BUILD / "bench" / "bare_read", folder / "halo.otf2").stdout),
                      "waits only": partial(measure, trace, "--forward-only", "-j", 2),
                      "waits only, -j 1": partial(measure, trace, "--forward-only", "-j", 1),
                      "with causes": partial(measure, trace, "-j", 2)})
    bare, events = min(rows.pop("bare")), rows["waits only"][0].report["run"]["events"]
    rows = {name: (min(r.seconds for r in runs), max(r.megabytes for r in runs)) for name, runs in rows.items()}
    size = sum(file.stat().st_size for file in trace.iterdir())
    print(f"halo exchange, 64 ranks, {events / 1e6:.1f} M events, {size / events:.2f} bytes an event")
    print(f"{'libotf2 bare read':<20}{bare:>6.3f} s")
    for name, (seconds, megabytes) in rows.items():
        print(f"{name:<20}{seconds:>6.3f} s{events / seconds / 1e6:>7.1f} M events/s{seconds / bare:>6.2f} x bare read"
              f"{megabytes:>6.0f} MB")
    seconds, megabytes = rows["waits only"]
    return judge("waits only at 20 M events a second or more, in under 100 MB",
                 events / seconds >= 20e6 and megabytes < 100)


def master(folder):
    """The same number of events throughout, so work that grew with the workers would show 16-fold."""
    print("one master, with causes")
    traces = {n: generate(folder / f"{n}.sw", "master", n + 1, 400_000 // n) for n in (64, 256, 1024)}
    cost = {}
    for workers, runs in alternate({n: partial(measure, trace, "-j", 2) for n, trace in traces.items()}).items():
        cost[workers] = min(r.seconds for r in runs) / runs[0].report["run"]["events"]
        print(f"{workers:>6} workers{cost[workers] * 1e9:>7.0f} ns an event")
    return judge("linear: at most twice the time an event with 16 times the workers", cost[1024] <= 2 * cost[64])


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(not all([halo(Path(scratch)), master(Path(scratch))]))
