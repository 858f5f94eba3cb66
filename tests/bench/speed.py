"""The analyzer's speed and memory on generated traces. Exits 1 on a missed target."""
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "e2e"))
from analysis import generate, measure  # noqa: E402
from harness import BUILD, run, stallwatch  # noqa: E402

RUNS = 5


def best(trace, *flags):
    """The report, and the least seconds and most megabytes of several runs."""
    results = [measure(trace, *flags) for _ in range(RUNS)]
    return results[0].report, min(r.seconds for r in results), max(r.megabytes for r in results)


def judge(text, met):
    print(f"{text}: {'met' if met else 'MISSED'}")
    return met


def halo(folder):
    trace = generate(folder / "halo.sw", "halo", 64, 4550)
    stallwatch("convert", trace, folder / "halo.otf2", timeout=600)
    bare = min(float(run(BUILD / "bench" / "bare_read", folder / "halo.otf2").stdout) for _ in range(RUNS))
    rows = {"waits only": best(trace, "--forward-only", "-j", 2),
            "waits only, -j 1": best(trace, "--forward-only", "-j", 1),
            "with causes": best(trace, "-j", 2)}
    events = rows["waits only"][0]["run"]["events"]
    size = sum(file.stat().st_size for file in trace.iterdir())
    print(f"halo exchange, 64 ranks, {events / 1e6:.1f} M events, {size / events:.2f} bytes an event")
    print(f"{'libotf2 bare read':<20}{bare:>6.3f} s")
    for name, (_, seconds, megabytes) in rows.items():
        print(f"{name:<20}{seconds:>6.3f} s{events / seconds / 1e6:>7.1f} M events/s{seconds / bare:>6.2f} x bare read"
              f"{megabytes:>6.0f} MB")
    _, seconds, megabytes = rows["waits only"]
    return judge("waits only at 20 M events a second or more, in under 100 MB",
                 events / seconds >= 20e6 and megabytes < 100)


def master(folder):
    """The same number of events throughout, so work that grew with the workers would show 16-fold."""
    print("one master, with causes")
    cost = {}
    for workers in (64, 256, 1024):
        report, seconds, _ = best(generate(folder / f"{workers}.sw", "master", workers + 1, 400_000 // workers), "-j",
                                  2)
        cost[workers] = seconds / report["run"]["events"]
        print(f"{workers:>6} workers{cost[workers] * 1e9:>7.0f} ns an event")
    return judge("linear: at most twice the time an event with 16 times the workers", cost[1024] <= 2 * cost[64])


with tempfile.TemporaryDirectory() as scratch:
    sys.exit(not all([halo(Path(scratch)), master(Path(scratch))]))
