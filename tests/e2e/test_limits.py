"""Each limit of docs/limits.md is refused just past it, and large inputs within the limits work."""
import csv
import gzip
import io
import random
import resource
import struct
import zlib
from pathlib import Path

import pytest

from harness import refusal, stallwatch
from traces import script, summary

xxhash, zstandard = pytest.importorskip("xxhash"), pytest.importorskip("zstandard")
MIB = 1 << 20
DEEPEST = 1 << 21
UNPACKS = "unpacks to more than 64 MiB and 1024 times its size, which is the limit"
PROCESS, REGION, PATH, GROUP = 1, 3, 5, 6


def within_a_gigabyte():
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))


def refused(*arguments):
    return refusal(*arguments, timeout=60, preexec_fn=within_a_gigabyte)


def uints(*numbers):
    out = bytearray()
    for number in numbers:
        while number >= 128:
            out.append(number & 127 | 128)
            number >>= 7
        out.append(number)
    return bytes(out)


def record(kind, number, fields):
    return uints(kind, number, len(fields)) + fields


def region(name, number=1):
    return record(REGION, number, uints(len(name)) + name + bytes(5))


def process(world=1, job=b"", rate=10**9):
    return record(PROCESS, 1, bytes(3) + uints(len(job)) + job + uints(0, world, 0, rate))


def world(size, number=1):
    return record(GROUP, number, uints(size, size, 2 * number, 2))


def chunk(count=1, time=0, open_regions=0):
    """`count` entries of path 1, at one time."""
    payload = uints(1, 1, 1, 1, 0, open_regions) + uints(1, 0, 0) * open_regions + bytes(3 + count)
    return 2, payload, count, time


def write_trace(*blocks, padding=0, name="0.swp"):
    """A block is the payload of definitions, or type, payload, count and time. The padding is a block of no type."""
    data = bytearray.fromhex("89535754 0d0a1a0a 01000000 00000000")
    for sequence, block in enumerate([(99, random.Random(1).randbytes(padding), 0, 0), *blocks, (3, b"", 0, 0)]):
        kind, raw, count, time = block if isinstance(block, tuple) else (1, block, 0, 0)
        stored = zstandard.compress(raw, 1)
        head = struct.pack("<HH7IQQq", kind, 0, sequence, 1, count, 0, len(stored), len(raw),
                           xxhash.xxh64_intdigest(stored) & 0xffffffff, time, time, 0)
        data += b"SWBK" + struct.pack("<I", xxhash.xxh64_intdigest(head) & 0xffffffff) + head + stored
    Path("run.sw").mkdir(exist_ok=True)
    Path("run.sw", name).write_bytes(data)
    return "run.sw"


def chain(depth):
    return b"".join(record(PATH, number, uints(number - 1, 1, 0, 0)) for number in range(1, depth + 1))


@pytest.mark.parametrize("make, limit, message", [
    (lambda n: write_trace(process() + region(b"n" * n)), 4 * MIB, "a name is longer than 4 MiB"),
    (lambda n: write_trace(process(world=n), padding=MIB // 4), 1 << 24, "the trace has more than 16,777,216 ranks"),
    (lambda n: write_trace(process() + world(n), padding=MIB // 4), 1 << 24, "a group has more than 16,777,216 ranks"),
    (lambda n: write_trace(process(rate=1), chunk(time=n)), 4_500_000_000,
     "a time is later than 4,500,000,000 seconds"),
    pytest.param(lambda n: write_trace(process() + region(b"f") + chain(n)), DEEPEST,
                 "a call path is more than 2,097,152 calls deep", marks=pytest.mark.long)],
    ids=["name", "ranks", "group", "time", "depth"])
def test_a_trace_opens_at_a_limit_and_not_past_it(make, limit, message):
    assert summary(make(limit))["damaged_blocks"] == 0
    assert refused("info", make(limit + 1)) == f"stallwatch: run.sw/0.swp: {message}, which is the limit\n"


def test_the_ranks_of_all_jobs_count_together():
    write_trace(process(1 << 23, b"a"), padding=MIB // 4)
    assert len(summary(write_trace(process(1 << 23, b"b"), name="1.swp"))["processes"]) == 2
    assert "2.swp: the trace has more than 16,777,216 ranks" in refused("info", write_trace(process(1), name="2.swp"))


@pytest.mark.parametrize("blocks", [
    lambda: [process(world=5_000_000)],
    lambda: [process() + b"".join(world(MIB, number) for number in range(1, 1000))],
    lambda: [process() + b"".join(region(b"", number * MIB) for number in range(1, 1000))],
    lambda: [process()] + [record(99, 1, bytes(30 * MIB))] * 3,
    lambda: [process(), chunk(open_regions=DEEPEST)],
    lambda: [process()] + [chunk(open_regions=100_000)] * 400],
    ids=["world", "groups", "ids", "definitions", "one stack", "many stacks"])
def test_a_small_trace_cannot_ask_for_much(blocks):
    assert refused("info", write_trace(*blocks())) == f"stallwatch: run.sw/0.swp: the trace {UNPACKS}\n"


def test_the_allowance_grows_with_the_trace():
    """A rank counts as 16 bytes, so each byte of the trace allows 64 more."""
    size = Path(write_trace(process(world=5_000_000), padding=10_000), "0.swp").stat().st_size
    most = 4 * MIB + 64 * size
    assert summary(write_trace(process(world=most - 1000), padding=10_000))["damaged_blocks"] == 0
    assert UNPACKS in refused("info", write_trace(process(world=most + 1000), padding=10_000))


def test_readings_of_resource_use_cannot_ask_for_much():
    write_trace((4, uints(99, 20 * MIB) + bytes(20 * MIB), 0, 0), name="host.swr")
    assert refused("capacity", "run.sw") == f"stallwatch: run.sw/host.swr: the trace {UNPACKS}\n"


def test_a_chunk_of_too_many_events_is_damage():
    definitions = process() + region(b"f") + chain(1)
    assert summary(write_trace(definitions, chunk(65536)))["events"] == 65536
    assert summary(write_trace(definitions, chunk(65537)))["damaged_blocks"] == 1


def test_a_block_of_more_than_64_mib_is_damage():
    for size, damage in (64 * MIB, 0), (64 * MIB + 1, 1):
        trace = write_trace(process(), record(99, 1, bytes(size - 6)), padding=10_000)
        assert summary(trace)["damaged_blocks"] == damage


def test_calls_that_never_end_cannot_fill_the_memory():
    trace = write_trace(process() + region(b"f") + chain(1), *[chunk(65536)] * 1000)
    assert refusal("analyze", trace, "-j", 1) == (
        "stallwatch: run.sw/0.swp: more than 2,097,152 calls are open, which is the limit\n")


def comms(depth):
    return "".join(f"comm c{i} ranks=0 parent={f'c{i + 1}' if i + 1 < depth else 'world'}\n" for i in range(depth))


@pytest.mark.parametrize("text, line, message", [
    (lambda: f"rank 0\n0 enter {'n' * (4 * MIB + 1)}", 2, "a name is longer than 4 MiB, which is the limit"),
    (lambda: "rank 0\n4500000001s enter f", 2, "a time is later than 4,500,000,000 seconds, which is the limit"),
    (lambda: "rank 16777216", 1, "rank must be a whole number from 0 to 16777215, not '16777216'"),
    (lambda: "world size=16777217\nrank 0", 1, "size must be from 1 to 16777216"),
    (lambda: "rank 0 thread=1048576", 1, "thread must be below 1048576"),
    (lambda: "rank 0\n0 send to=0 request=16777216", 2,
     "request must be a whole number from 0 to 16777215, not '16777216'"),
    (lambda: f"#{' ' * 200_000}\ncomm c ranks=0,0-16777215\nrank 0 size=16777216", 2,
     "a group has more than 16,777,216 ranks, which is the limit"),
    (lambda: comms(1001) + "rank 0", 1001, "communicators are nested more than 1000 deep"),
    (lambda: "rank 0 thread=1000000", 1, "the trace " + UNPACKS),
    (lambda: "rank 0 size=5000000\n0 send to=0", 1, "the trace " + UNPACKS),
    (lambda: "rank 16000000", 1, "the trace " + UNPACKS),
    (lambda: f"comm c ranks={'0-999999,' * 1000}\nrank 999999", 1, "the trace " + UNPACKS),
    pytest.param(lambda: "rank 0\n" + "0 enter /f\n" * (DEEPEST + 1), DEEPEST + 2,
                 "more than 2,097,152 calls are open, which is the limit", marks=pytest.mark.long)],
    ids=["name", "time", "rank", "world", "thread", "request", "group", "communicators", "many threads",
         "large world", "high rank", "many ranges", "depth"])
def test_a_text_trace_past_a_limit_is_refused(text, line, message):
    assert refused("info", script(text())) == f"stallwatch: trace.txt:{line}: {message}\n"


def write_cube(*pieces, packed=False):
    data = b"".join([b'<cube version="3.0">', *pieces])
    Path("big.cube").write_bytes(gzip.compress(data, 6) if packed else data)
    return "big.cube"


def dimensions(threads):
    return (b'<metrics><metric id="0"/></metrics><program><region id="0"/><cnode id="0" calleeId="0"/></program>'
            b"<system><node><process>" + b"".join(b'<thread id="%d"/>' % i for i in range(threads)) +
            b"</process></node></system>")


def write_archive_of_shared_rows(rows=1000, threads=1000):
    """Each of its rows points at the same compressed zeros."""
    cnodes = b"".join(b'<cnode id="%d" calleeId="0"/>' % i for i in range(rows))
    anchor = b'<cube version="4.4">' + dimensions(threads).replace(b'<cnode id="0" calleeId="0"/>', cnodes) + b"</cube>"
    row = zlib.compress(bytes(8 * threads))
    members = {b"anchor.xml": gzip.compress(anchor), b"0.index": b"CUBEX.INDEX" + struct.pack("<IHB", 1, 0, 3),
               b"0.data": b"ZCUBEX.DATA" + struct.pack("<Q", rows) + struct.pack("<3Q", 0, 0, len(row)) * rows + row}
    Path("big.cube").write_bytes(b"".join(
        (name.ljust(124, b"\0") + b"%o" % len(data)).ljust(257, b"\0") + b"ustar".ljust(255, b"\0") + data +
        bytes(-len(data) % 512) for name, data in members.items()))
    return "big.cube"


@pytest.mark.parametrize("make, message", [
    (lambda: write_cube(b" " * (64 * MIB + 8192), packed=True), "has a text or row of more than 64 MiB"),
    pytest.param(lambda: write_cube(b"<a>" * 4_000_000), "nests more than 4000000 levels deep", marks=pytest.mark.long),
    (lambda: write_cube(b"<metrics>", b"<metric/>" * 65537), "has more than 65536 metrics"),
    (lambda: write_cube(b"<attr/>" * 10001), "has more than 10000 attrs"),
    (lambda: write_cube(b"<a", *(b' a%d=""' % i for i in range(1001)), b"/>"), "with more than 1000 attributes"),
    (lambda: write_cube(b"<a", *(b' a%d=""' % i for i in range(500_000)), b"/>"), "with more than 1000 attributes"),
    (lambda: write_cube(b"<program>", b"<cnode/>" * MIB, packed=True), UNPACKS),
    (lambda: write_cube(dimensions(1000), b'<severity><matrix metricId="0">',
                        (b'<row cnodeId="0">' + b"1 " * 1000 + b"</row>") * 10_000, packed=True), UNPACKS),
    (write_archive_of_shared_rows, "0.data is too short for its rows"),
    pytest.param(lambda: gigabyte_of(b'<cube version="3.0">', b"<a/>".ljust(MIB)), "has more than 1 GiB of definitions",
                 marks=pytest.mark.long),
    pytest.param(lambda: gigabyte_of(Path(write_archive_of_shared_rows(1, 1)).read_bytes(), bytes(MIB)),
                 "from a pipe is limited to 1 GiB", marks=pytest.mark.long)],
    ids=["text", "depth", "metrics", "attrs", "attributes", "very many attributes", "elements", "values", "shared rows",
         "definitions", "archive"])
def test_a_cube_past_a_limit_is_refused(make, message):
    said = refused("cube", "dump", make())
    assert said.startswith("stallwatch: big.cube: ") and message in said


def gigabyte_of(start, mebibyte):
    Path("big.cube").write_bytes(gzip.compress(start) + gzip.compress(mebibyte) * 1025)
    return "big.cube"


def test_json_that_nests_too_deep_is_refused():
    report = b'{"version":1,"findings":[],"x":%s}' % (b"[" * 2048 + b"]" * 2048)
    cube = write_cube(b"<attr key='stallwatch.report' value='%s'/>" % report, dimensions(1), b"</cube>")
    assert refused("report", cube) == "stallwatch: big.cube: the report in it is damaged\n"
    Path("pods.json").write_text("[" * 2049 + "]" * 2049)
    trace = script("rank 0\nusage host from=0 to=1s cpu=1s")
    assert "pods.json:1: maximum parsing depth" in refused("capacity", trace, "--pods", "pods.json")


def test_budgets_and_measurements_have_their_limits():
    trace = script("rank 0\n0..1s f")
    Path("budgets").write_text("time < 2s #".ljust(MIB))
    stallwatch("check", trace, "--budget-file", "budgets")
    Path("budgets").write_text("time < 2s #".ljust(MIB + 1))
    assert "budgets: a file of budgets can have at most 1 MiB" in refusal("check", trace, "--budget-file", "budgets")
    stallwatch("check", trace, "-b", f"time in {'**/' * 62}f < 2s")
    assert "from 1 to 63 names" in refusal("check", trace, "-b", f"time in {'**/' * 63}f < 2s")
    stallwatch("convert", trace, "run.sw")
    stallwatch("watch", "run.sw", "--once", "-m", "time,name=" + "n" * 1024)
    assert "at most 1024 bytes" in refusal("watch", "run.sw", "--once", "-m", "time,name=" + "n" * 1025)
    stallwatch("watch", "run.sw", "--once", *["-m", "time"] * 256)
    assert "256" in refusal("watch", "run.sw", "--once", *["-m", "time"] * 257)


def visits(cube, *sums):
    """The visits in a cube, after these sums."""
    done = stallwatch("cube", "dump", cube, "-m", "visits", *(word for each in sums for word in ("--sum", each)))
    return [float(row["value"]) for row in csv.DictReader(io.StringIO(done.stdout))]


@pytest.mark.parametrize("text, count", [
    (lambda: f"rank 0\n0..9 {'n' * 4 * MIB}", 1),
    (lambda: "rank 0\n" + "".join(f"{i} enter f\n" for i in range(100_000)) + "100000 leave\n" * 100_000, 100_000),
    pytest.param(lambda: "rank 0\n" + "".join(f"{i}..{i + 1} f{i // 1000}/g{i % 1000}\n" for i in range(10**6)), 10**6,
                 marks=pytest.mark.long),
    pytest.param(lambda: "".join(f"rank {i}\n{i % 7}..9 MPI_Barrier: collective op=barrier\n" for i in range(1 << 17)),
                 1 << 17, marks=pytest.mark.long)],
    ids=["long name", "deep recursion", "million call paths", "many ranks"])
def test_a_large_run_within_the_limits_is_analyzed_and_read_back(text, count):
    stallwatch("analyze", script(text()), "-o", "run.cube.gz", timeout=600)
    assert visits("run.cube.gz", "threads", "callpaths") == [count]
    assert stallwatch("report", "run.cube.gz").stdout
