"""Files of released formats read as they did then, and files of later formats are read or refused as promised."""
import json
import re
import shutil
import struct
from pathlib import Path

import pytest

from frozen import V1, answer_for, check_holds, printed, read_cube, read_trace
from harness import refusal, stallwatch
from test_format import KINDS, Cursor, xxhash, zstandard

TRACES = ["attached", "damaged", "functions", "mpi", "openmp", "sampled", "scripted", "shmem", "threads"]
DEFINITIONS, CHUNK, USAGE = 1, 2, 4
HEADER = struct.Struct("<4sIHH7IQQq")


@pytest.mark.parametrize("name", TRACES)
def test_a_trace_of_version_1_has_the_same_events_and_values(name):
    check_holds(answer_for(V1 / f"{name}.sw"), read_trace(V1 / f"{name}.sw"))


def test_the_text_form_of_version_1_means_the_same():
    answer = answer_for(V1 / "scripted.txt")
    assert answer["info"]["events_by_kind"].keys() == set(KINDS[kind] for kind in range(1, 37))
    del answer["info"]  # its size depends on zstd's version
    check_holds(answer, read_trace(V1 / "scripted.txt"))


@pytest.mark.parametrize("name", ["run.cube", "run.cube.gz", "run.cubex", "difference.cube.gz"])
def test_a_cube_of_version_1_has_the_same_values_and_report(name):
    check_holds(answer_for(V1 / name), read_cube(V1 / name))


@pytest.mark.parametrize("command, suffix", [
    ("info", ".swp"), ("analyze", ".swp"), ("events", ".sym"), ("capacity", ".swp"), ("capacity", ".swr")])
def test_a_trace_of_a_later_version_is_refused(command, suffix):
    shutil.copytree(V1 / ("attached.sw" if suffix == ".swr" else "threads.sw"), "later.sw")
    file, = Path("later.sw").glob("*" + suffix)
    file.write_bytes(file.read_bytes()[:8] + struct.pack("<I", 2) + file.read_bytes()[12:])
    assert f"{file}: has trace format version 2, and this stallwatch reads version 1" in refusal(command, "later.sw")


def uint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + uint(number >> 7)


def with_longer_records(payload, numbers, grows):
    """Adds a record of an unknown kind, and a field to each that `grows`. A record begins with `numbers` uints."""
    cursor, result = Cursor(payload), uint(900) * numbers + uint(3) + b"new"
    while cursor.tell() < len(payload):
        head = [cursor.uint() for _ in range(numbers)]
        fields = cursor.read(cursor.uint()) + (uint(12345) if grows(head[0]) else b"")
        result += b"".join(map(uint, head)) + uint(len(fields)) + fields
    return result


def with_longer_shapes(payload, new_kinds):
    cursor = Cursor(payload)
    result = uint(count := cursor.uint())
    for _ in range(count):
        kind, mask = cursor.uint(), cursor.uint()
        fields = [cursor.uint() for _ in range(bin(mask).count("1"))]
        result += b"".join(map(uint, [900 if KINDS[kind] in new_kinds else kind, mask | 1 << 12, *fields, 12345]))
    return result + cursor.read()


def sealed(fields, sequence, side, payload):
    stored = zstandard.compress(payload)
    _, _, kind, flags, _, thread, count, _, _, _, _, *times = fields
    rest = HEADER.pack(b"SWBK", 0, kind, flags | 0x8000, sequence, thread, count, len(side), len(stored), len(payload),
                       xxhash.xxh64_intdigest(stored) & 0xffffffff, *times)[8:] + side
    return b"SWBK" + struct.pack("<I", xxhash.xxh64_intdigest(rest) & 0xffffffff) + rest + stored


def grown(trace, new_kinds=()):
    """A copy as a later writer of version 1 may make it: with an unknown file, blocks, flags, records and fields."""
    shutil.copytree(trace, "grown.sw")
    for file in Path("grown.sw").iterdir():
        data, at, blocks = file.read_bytes(), 16, []
        while at < len(data):
            fields = HEADER.unpack_from(data, at)
            kind, count, start = fields[2], fields[6], at + HEADER.size + fields[7]
            side, at = data[at + HEADER.size:start], start + fields[8]
            payload = zstandard.ZstdDecompressor().stream_reader(data[start:at], read_across_frames=True).read()
            if kind == DEFINITIONS:
                payload = with_longer_records(payload, 2, lambda kind: True)
            elif kind == USAGE:
                payload = with_longer_records(payload, 1, lambda kind: kind != 2)
            elif kind == CHUNK and count:
                payload = with_longer_shapes(payload, new_kinds)
            blocks += [((*fields[:2], 900, *fields[3:]), b"side", b"payload"), (fields, side, payload)]
        file.write_bytes(data[:16] + b"".join(sealed(fields, i, *rest) for i, (fields, *rest) in enumerate(blocks)))
    Path("grown.sw/notes.new").write_text("a file of another kind")
    return "grown.sw"


@pytest.mark.parametrize("name", ["attached", "mpi", "scripted"])
def test_unknown_blocks_records_and_fields_are_skipped(name):
    answer = answer_for(V1 / f"{name}.sw")
    del answer["info"]["bytes"], answer["info"]["bytes_per_event"]
    check_holds(answer, read_trace(grown(V1 / f"{name}.sw")))


def test_events_of_an_unknown_kind_are_skipped():
    answer, now = answer_for(V1 / "mpi.sw"), read_trace(grown(V1 / "mpi.sw", new_kinds=["counter"]))
    check_holds([event for event in answer["events"] if event["kind"] != "counter"], now["events"])
    assert now["info"]["events_by_kind"]["unknown"] == answer["info"]["events_by_kind"]["counter"]
    for metric in "time", "mpi_latesender", "mpi_barrier_wait", "critical_path":
        check_holds(answer["values"][metric], now["values"][metric])
    assert not now["partial"] and stallwatch("convert", "grown.sw", "-").stderr == ""


def edited_cube(old, new):
    text, count = re.subn(old, new, (V1 / "run.cube").read_text())
    assert count == 1
    Path("later.cube").write_text(text)
    return "later.cube"


def test_a_cube_may_gain_attributes_and_its_report_fields():
    cube = edited_cube('(<attr key="stallwatch.report" value="){', r'<attr key="stallwatch.new" value="1"/>'
                       r'\1{&quot;new&quot;:[{}],')
    check_holds(answer_for(V1 / "run.cube"), read_cube(cube))
    assert stallwatch("report", cube).stdout == stallwatch("report", V1 / "run.cube").stdout


def test_a_report_of_a_later_version_is_refused_and_its_cube_still_has_values():
    cube = edited_cube("(&quot;version&quot;):1", r"\1:2")
    assert "later.cube: its report has version 2, and this stallwatch reads version 1" in refusal("report", cube)
    check_holds(answer_for(V1 / "run.cube")["cells"], printed("cube", "dump", cube))


def test_a_changed_value_or_a_lost_event_would_show():
    answer = answer_for(V1 / "mpi.sw")
    for change in (lambda copy: copy["events"].pop(), lambda copy: copy["events"][9].update(time_ns=1),
                   lambda copy: copy["values"]["time"][0].__setitem__(1, 0.001),
                   lambda copy: copy["values"].pop("mpi")):
        copy = json.loads(json.dumps(answer))
        change(copy)
        with pytest.raises(AssertionError):
            check_holds(answer, copy)
