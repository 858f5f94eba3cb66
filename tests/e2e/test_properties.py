"""What must hold for every valid run, on random ones. A test's name has its seed; `make test-properties SEEDS=7` runs
that one again, and SEEDS=100-200 others."""
import json
import math
import os
import xml.etree.ElementTree as ET
from collections import Counter, defaultdict
from pathlib import Path

import pytest

import naive
import recorded
from harness import BUILD, ROOT, run, stallwatch
from mpi import need
from random_runs import FEATURES, Run

NOISE = 1e-3  # nanoseconds
PARTNERS = """return { on_receive = function(message)
  print(("%d %d %d %d"):format(message.location, message.time_ns, message.send.location, message.send.time_ns))
end }"""


class Cube:
    """`cells` has nanoseconds or counts by metric, and then by (call path, rank, thread)."""

    def __init__(self, path):
        root = ET.parse(path).getroot()
        self.report = json.loads(root.find("attr[@key='stallwatch.report']").get("value"))
        names = {region.get("id"): region.findtext("name") for region in root.iter("region")}
        paths = {node.get("id"): (names[node.get("calleeId")],) for node in root.find("program").findall("cnode")}
        for node in root.iter("cnode"):
            paths.update({child.get("id"): (*paths[node.get("id")], names[child.get("calleeId")])
                          for child in node.findall("cnode")})
        self.threads = {int(thread.get("Id")): (int(process.findtext("rank")), int(thread.findtext("rank")))
                        for process in root.iter("process") for thread in process.findall("thread")}
        ids = {metric.get("id"): metric.findtext("uniq_name") for metric in root.iter("metric")}
        self.parts = {ids[metric.get("id")]: [ids[child.get("id")] for child in metric.findall("metric")]
                      for metric in root.iter("metric") if metric.findtext("uom") == "sec"}
        self.cells = {name: Counter() for name in ids.values()}
        for matrix in root.iter("matrix"):
            name = ids[matrix.get("metricId")]
            for row in matrix:
                for location, word in enumerate(row.text.split()):
                    if word != "0":
                        key = paths[row.get("cnodeId")], *self.threads[location]
                        self.cells[name][key] += float(word) * (1e9 if name in self.parts else 1)

    def beyond(self, parts, whole):
        """The cells in which the parts exceed the whole."""
        sums = sum((self.cells[part] for part in parts), Counter())
        return {key: (value, self.cells[whole][key]) for key, value in sums.items()
                if value > self.cells[whole][key] * (1 + 1e-9) + NOISE}


def check_identity(execution, trace):
    """The trace gives back each event that went in, with its time, path and fields."""
    read = defaultdict(list)
    for process in recorded.read(trace):
        for label, comm in execution.comms.items():
            if label in process.comms:
                groups = {recorded.ranks_of(process.comms[label].get(key, "")) for key in ("ranks", "remote")}
                assert groups == set(map(tuple, comm)), label
        for item in process.events:
            read[process.rank, item.thread].append(item)
    assert len(read) == len(execution.threads)
    for thread in execution.threads:
        items = read[thread.rank, thread.number]
        assert len(items) == len(thread.events)
        for got, (time, kind, path, fields) in zip(items, thread.events):
            found = {"comm": "world", "op": "exclusive", **got.fields}
            found["ranks"] = recorded.ranks_of(found.get("ranks", ""))
            assert (got.time, got.kind) == (time, kind) and set(got.fields) <= set(fields), got
            assert {key: found.get(key, 0) for key in fields} == fields, got
            names = [step.split("@")[0] for step in (path or "").split("/") if step not in ("", "pc")]
            steps = [step for step in got.path if step != "region"]
            assert all(a == b for a, b in zip(names[::-1], steps[::-1])), got


def check_signs(cube):
    for name, cells in cube.cells.items():
        assert not {key: value for key, value in cells.items() if not 0 <= value < math.inf}, name


def check_parts(cube):
    for name, parts in cube.parts.items():
        assert not cube.beyond(parts, name), f"the parts of {name} exceed it"


def check_waits_fit(cube):
    waits = set(cube.report["waits"]) - {part for name in cube.report["waits"] for part in cube.parts[name]}
    assert not cube.beyond(waits, "execution"), "waits exceed their calls"
    assert not cube.beyond(["waiting"], "execution"), "all waiting exceeds the calls"


def check_critical_path(cube):
    assert 0 < sum(cube.cells["critical_path"].values()) <= cube.report["run"]["seconds"] * 1e9 * (1 + 1e-9)
    # A new thread's root also has the time that it took to start.
    assert not [(path, thread) for path, _, thread in cube.beyond(["critical_path"], "time")
                if len(path) > 1 or thread == 0], "the critical path exceeds the time of a call path"


def check_against_naive(execution, expected, cube):
    for name, values in expected.values.items():
        found = Counter()
        for (path, *thread), value in cube.cells[name].items():
            found[(*naive.place_of(path), *thread)] += value
        assert not {key: (found[key], values[key]) for key in {*found, *values}
                    if abs(found[key] - values[key]) > NOISE}, f"{name}, as (found, expected)"
    counts = cube.report["run"]
    assert (counts["messages"], counts["collectives"]) == (len(expected.pairs), expected.collectives)
    assert not any(value for key, value in counts.items() if key.startswith(("unmatched", "open_", "partial")))
    assert sum(cube.cells.get("samples", {}).values()) == len(expected.of("sample"))
    for master in execution.masters:  # samples and gaps move time, and lose none
        spent = sum(value for (_, *thread), value in cube.cells["time"].items() if thread == [master.rank, 0])
        assert spent == pytest.approx(master.events[-1].time - master.events[0].time, rel=1e-9)


def check_partners(execution, expected, trace, cube):
    """Also the messages that nobody waited for have the right send."""
    Path("partners.lua").write_text(PARTNERS)
    lines = stallwatch("analyze", trace, "-o", "other.cube", "-j", 1, "-p", "partners.lua").stderr.splitlines()
    start = min(thread.events[0].time for thread in execution.threads)
    numbers = [[int(word) for word in line.split()] for line in lines]
    assert sorted((*cube.threads[to], received + start, *cube.threads[source], sent + start)
                  for to, received, source, sent in numbers) == sorted(expected.pairs)


def differences(one, other, where=()):
    """Sums over call paths are taken in the order in which the rounds met those, so their last digits may differ."""
    if isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        one, other = dict(enumerate(one)), dict(enumerate(other))
    if isinstance(one, dict) and isinstance(other, dict):
        return [found for key in {*one, *other} for found in differences(one.get(key), other.get(key), (*where, key))]
    one, other = (0 if value is None else value for value in (one, other))
    are_numbers = all(isinstance(value, (int, float)) for value in (one, other))
    noise = NOISE if where[0] == "cells" else 0
    same = one == other or (are_numbers and math.isclose(one, other, rel_tol=1e-12, abs_tol=noise))
    return [] if same else [(where, one, other)]


def check_same(cube, how):
    if Path("other.cube").read_bytes() != Path("run.cube").read_bytes():
        assert not differences(vars(cube), vars(Cube("other.cube")))[:5], how


def analyze_in_rounds(trace, workers, events):
    run(BUILD / "tests" / "in_rounds", trace, ROOT / "patterns", workers, events, "other.cube")
    return Path("other.cube").read_bytes()


def stored(execution, chunk_events):
    stallwatch("convert", execution.write("run.txt", chunk_events), f"{chunk_events}.sw")
    return f"{chunk_events}.sw"


def check_run(seed, **shape):
    execution = Run(seed, **shape)
    print(f"seed {seed}: {execution}")
    expected, rng = naive.Analysis(execution), execution.random
    events = sum(len(thread.events) for thread in execution.threads)
    whole, fine, coarse = (stored(execution, size) for size in (None, 3 + events // 2000, 60))
    check_identity(execution, rng.choice([whole, fine]))
    stallwatch("analyze", whole, "-o", "run.cube", "-j", 1)
    cube = Cube("run.cube")
    check_against_naive(execution, expected, cube)
    for check in (check_signs, check_parts, check_waits_fit, check_critical_path):
        check(cube)
    check_partners(execution, expected, coarse, cube)
    check_same(cube, f"on {coarse}, with a pattern that sees every message")

    workers, small = rng.randint(2, execution.size), events // rng.choice([12, 60, 200]) + 8
    stallwatch("analyze", fine, "-o", "other.cube", "-j", workers)
    check_same(cube, f"with {workers} workers on {fine}")
    trace = rng.choice([whole, fine, coarse])
    alone = analyze_in_rounds(trace, 1, small)
    check_same(cube, f"on {trace}, in rounds of {small} events")
    is_identical = analyze_in_rounds(trace, workers, small) == alone
    assert is_identical, f"{workers} workers give other bytes than one on {trace}, in rounds of {small} events"
    return cube, coarse


def seeds():
    if "SEEDS" in os.environ:
        ends = [int(end) for end in os.environ["SEEDS"].split("-")]
        return range(ends[0], ends[-1] + 1)
    return [*range(1, 5), *(pytest.param(seed, marks=pytest.mark.long) for seed in range(5, 35))]


@pytest.mark.parametrize("seed", seeds())
def test_seed(seed):
    check_run(seed)


def test_a_run_with_every_feature_has_every_wait_that_the_naive_analyzer_knows():
    cube, _ = check_run(0, steps=600, ranks=4, features=FEATURES)
    assert [name for name in naive.METRICS if not cube.cells[name]] == ["mpi_rma_comm_lock_competition"]


@pytest.mark.long
@pytest.mark.parametrize("seed, features", [(1, ["requests", "wildcards"]), (2, FEATURES)])
def test_a_run_that_takes_several_of_the_commands_own_rounds_and_chunks(seed, features):
    check_run(seed, steps=15000 if len(features) < 5 else 6000, ranks=4, features=features)


@pytest.mark.long
@pytest.mark.parametrize("seed", range(1, 4))
def test_workers_that_are_processes_change_nothing(seed):
    cube, trace = check_run(seed, steps=200, ranks=5, features=FEATURES)
    run(need("mpirun"), "-n", 2, need(BUILD / "bin" / "stallwatch-mpi"), "analyze", trace, "-o", "other.cube")
    check_same(cube, "with two processes")
