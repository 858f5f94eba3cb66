"""Cube files of every format and producer, in both directions."""
import gzip
import importlib.util
import os
import random
import re
import tarfile
import xml.etree.ElementTree as ET
from pathlib import Path

import pytest

from cubefiles import anchor, archive, dump, metric, report, scripted, series, values
from harness import SHARED, STALLWATCH, refusal, run, stallwatch

LATE = ("0..70 work | 70..75 MPI_Send: send to=1 bytes=8", "0..20 work | 20..80 MPI_Recv: recv from=0 bytes=8")
FORMATS = ["cube", "cube.gz", "cubex"]
SAMPLES = SHARED / "samples" / "cube"
TOTALS = {
    "kripke.cubex": {"time": 148.63151, "visits": 401106},
    "call_tree_test.cubex": {"time": 74.050535, "visits": 72},
    "cube4.8_with_checksum_bug.cubex": {"time": 400.53239, "visits": 2565089},
    "cube-values_example.cubex": {},
    "ctest-pomp.cube": {"0Time": 9.609755},
    "scalasca-halo.cubex": {"time": 2.105515},
    "scalasca-hybrid.cubex": {"time": 2.079374},
    "../otf2/sst-macro/profile.cubex": {"visits": 7010},
}
with_samples = pytest.mark.skipif(not SAMPLES.exists(), reason="the cubes of other tools are not here")


def independent_read(path):
    spec = importlib.util.spec_from_file_location("cubefile", SHARED / "conformance" / "cubefile.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.read(path)


@with_samples
@pytest.mark.parametrize("name", TOTALS)
def test_a_sample_has_its_known_totals_survives_each_format_and_equals_itself(name):
    totals = {row["metric"]: float(row["value"])
              for row in dump(SAMPLES / name, "--sum", "threads", "--sum", "callpaths")}
    assert {key: totals[key] for key in TOTALS[name]} == pytest.approx(TOTALS[name], rel=3e-7)
    original = independent_read(SAMPLES / name)
    assert any(original.values())
    for suffix in FORMATS:
        stallwatch("cube", "convert", SAMPLES / name, "-o", f"out.{suffix}")
        converted = independent_read(f"out.{suffix}")
        assert converted.keys() == original.keys()
        for key, cells in original.items():
            assert not cells or converted[key] == pytest.approx(cells, rel=1e-12, abs=1e-12), key
    stallwatch("cube", "diff", SAMPLES / name, "out.cube", "-o", "zero.cubex")
    assert dump("zero.cubex") == [] and not any(independent_read("zero.cubex").values())
    stallwatch("cube", "mean", SAMPLES / name, SAMPLES / name, "-o", "mean.cube")
    assert independent_read("mean.cube") == independent_read("out.cube")


@with_samples
def test_scalascas_delay_costs_are_the_causes_and_other_tools_cubes_get_findings():
    late = report(SAMPLES / "scalasca-halo.cubex")["findings"][0]
    assert (late["id"], late["callpath"][-1], late["cause"]["callpath"][-1]) == (
        "mpi_latesender", "MPI_Waitall", "refine")
    kojak = report(SAMPLES / "ctest-pomp.cube")
    assert {"omp_idle_threads", "mpi_barrier_wait"} <= {finding["id"] for finding in kojak["findings"]}
    profile = report(SAMPLES / "cube4.8_with_checksum_bug.cubex")
    assert "implicit barrier" in profile["findings"][0]["text"] and "transfer_efficiency" not in profile["efficiency"]
    assert not report(SAMPLES / "cube-values_example.cubex")["healthy"]


def test_analyze_writes_the_format_that_the_name_asks_for():
    cubes = [scripted(f"run.{suffix}", *LATE) for suffix in FORMATS]
    assert gzip.decompress(Path("run.cube.gz").read_bytes()) == Path("run.cube").read_bytes()
    assert dump("run.cubex") == dump("run.cube") and values("run.cubex", "mpi_latesender", scale=1e9) == {
        ("MPI_Recv", 1): 50}
    assert report(cubes[0]) == report(cubes[1]) == report(cubes[2])
    stallwatch("cube", "convert", "run.cubex", "back.cube")
    assert Path("back.cube").read_bytes() == Path("run.cube").read_bytes()


def test_a_written_archive_keeps_the_rules_of_cubelib():
    with tarfile.open(scripted("run.cubex", *LATE), "r:") as tar:  # which verifies the checksums
        members = {member.name: tar.extractfile(member).read() for member in tar}
    assert Path("run.cubex").read_bytes()[257:263] == b"ustar\0" and list(members)[-1] == "anchor.xml"
    text = members.pop("anchor.xml").decode()
    assert text.startswith('<?xml version="1.0" encoding="UTF-8"?>\n<cube version="4.4">')
    assert set(re.findall(r"<(\w+)[^<>]*/>", text)) == {"attr"} and not re.search(r"<!|&#|\r|<severity", text)
    root = ET.fromstring(text)
    for tag, children in [("metric", "disp_name uniq_name dtype uom url descr"), ("location", "name rank type"),
                          ("region", "name mangled_name paradigm role url descr")]:
        assert {" ".join(c.tag for c in item if c.tag != tag) for item in root.iter(tag)} == {children}
    for tag, key in [("metric", "id"), ("region", "id"), ("cnode", "id"), ("location", "Id")]:
        assert [int(item.get(key)) for item in root.iter(tag)] == list(range(len(list(root.iter(tag)))))
    assert all(list(item.items())[1:] == [("type", "EXCLUSIVE")] for item in root.iter("metric"))
    assert [node.findtext("class") for node in root.iter("systemtreenode")] == ["machine", "node"]
    for name, data in members.items():
        rows = (len(members[name.replace("data", "index")]) - 22) // 4
        assert (data[:10], len(data)) in ((b"CUBEX.DATA", 10 + rows * 2 * 8), (b"CUBEX.INDE", 22 + rows * 4))


def test_an_anchor_never_fills_its_last_block():
    def size_with(name):
        archive({"anchor.xml": anchor(metric(0, "m", inner=f"<descr>{name}</descr>"))})
        stallwatch("cube", "convert", "in.cubex", "-o", "out.cubex")
        with tarfile.open("out.cubex") as tar:
            return tar.getmember("anchor.xml").size
    assert size_with("x" * (512 - size_with("") % 512)) % 512 == 1


@pytest.mark.parametrize("options", [{}, {"order": ">"}, {"dense": True}, {"compressed": True},
                                     {"order": ">", "compressed": True}], ids=str)
def test_rows_are_found_in_every_encoding_and_in_both_orders_of_the_tree(options):
    own = dict(zip("ABDFCE", (1, 2, 4, 8, 16, 32)))
    inclusive = dict(zip("ABCDFE", (63, 14, 48, 12, 8, 32)))
    rows = [{k: (value, 100 * value) for k, value in enumerate(table.values())} for table in (own, inclusive)]
    text = anchor(metric(7, "own") + metric(3, "all", kind="INCLUSIVE") + metric(1, "empty"), ranks=(1, 0))
    archive({"filler": bytes(512), **series(7, rows[0], **options), "anchor.xml": gzip.compress(text),
             **series(3, rows[1], **options)}, checksum_error=-32)
    expected = {(name, rank): value * (1 if rank else 100) for name, value in own.items() for rank in (0, 1)}
    assert values("in.cubex", "own") == values("in.cubex", "all") == expected
    assert values("in.cubex", "empty") == {}
    assert values("in.cubex", "own", "--inclusive", "--sum", "threads", key=["region"]) == {
        name: 101 * value for name, value in inclusive.items()}


@pytest.mark.parametrize("order", "<>")
def test_every_type_of_value_is_read_or_named_as_left_out(order):
    types = {"INT8": ("b", -3), "UINT8": ("B", 200), "INT16": ("h", -300), "UINT16": ("H", 60000),
             "INT32": ("i", -70000), "UINT32": ("I", 4e9), "INT64": ("q", -2**40), "INTEGER": ("q", -1),
             "UINT64": ("q", -5), "FLOAT": ("d", 0.5), "NEW": ("d", 0.25)}
    members, metrics = {}, ""
    for number, (name, (code, value)) in enumerate(types.items()):
        members |= series(number, {4: (0, value if code == "d" else int(value))}, code, order)
        metrics += metric(number, name, name)
    members |= series(20, {4: (0, 0, 0, 0, 0, 3, 1, 4, 7, 21)}, "Idddd", order) | series(21, {0: (1, 2, 3, 4)})
    members |= series("ghost_0", {4: (0, 9)}, "d", order)
    metrics += (metric(20, "tau", "TAU_ATOMIC") + metric(21, "rate", "RATE") + metric(22, "sum", kind="POSTDERIVED")
                + metric(0, "ghost", attributes=' viztype="GHOST"'))
    done = stallwatch("cube", "convert", archive({**members, "anchor.xml": anchor(metrics)}), "-o", "out.cube")
    assert re.findall(r"metric '(\w+)' are left out", done.stderr) == ["rate", "sum"]
    assert {row["metric"]: float(row["value"]) for row in dump("out.cube") if (row["region"], row["rank"]) == (
        "C", "1")} == {**{name: value for name, (_, value) in types.items()}, "tau": 7, "ghost": 9}
    assert "has no values for the metric rate" in refusal("check", "out.cube", "-b", "rate < 1")


def test_topologies_are_named_as_left_out_where_a_cube_is_written():
    cart = b'<topologies><cart ndims="1"><dim size="2" periodic="false"/></cart></topologies></system>'
    archive({**series(0, {0: (1, 2)}), "anchor.xml": anchor(metric(0, "time")).replace(b"</system>", cart)})
    for tool in ("convert", "mean"):
        assert "in.cubex: its topologies are left out" in stallwatch("cube", tool, "in.cubex", "-o", "out.cube").stderr
    done = stallwatch("cube", "dump", "in.cubex", "-o", "-")
    assert done.stdout.startswith("metric,") and not done.stderr
    assert "needs a file's name" in refusal("cube", "convert", "in.cubex", "-o", "-")


@pytest.mark.parametrize("suffix", FORMATS)
def test_minima_and_maxima_are_never_summed(suffix):
    rows = {1: (5, 7), 2: (3, 0)}
    archive({**series(0, {**rows, 3: (1.7976931348623157e308, 9)}), **series(1, rows),
             "anchor.xml": anchor(metric(0, "least", "MINDOUBLE") + metric(1, "most", "MAXDOUBLE"))})
    stallwatch("cube", "cut", "in.cubex", "-p", "B", "-o", f"out.{suffix}")
    assert values(f"out.{suffix}", "least") == {("A", 0): 3, ("A", 1): 7}
    assert values(f"out.{suffix}", "most", "--sum", "threads", key=["region"]) == {"A": 7}


def shout(text):
    return re.sub(rb"</?\w+|\w+=", lambda found: found[0].upper(), text.split(b"\n", 1)[1])


@pytest.mark.parametrize("change", [
    lambda text: b"\xef\xbb\xbf" + text, lambda text: text.replace(b"\n", b"\r\n"), gzip.compress,
    lambda text: b"\r\n\n" + text.replace(b"\n", b"\n\n  ") + b"\n\n",
    lambda text: re.sub(rb'(<attr key="stallwatch)[^>]*>', b"", text).replace(b"<uom>sec", b"<uom> SEC\n"),
    lambda text: shout(re.sub(rb"<attr [^>]*>", b"", text))])
def test_a_cube_that_went_through_an_editor_reads_like_the_clean_one(change):
    Path("OTHER.CUBE").write_bytes(change(Path(scripted("run.cube", *LATE)).read_bytes()))
    assert dump("OTHER.CUBE") == dump("run.cube")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_cube_can_come_through_a_pipe(suffix):
    scripted(f"run.{suffix}", *LATE)
    piped = run("sh", "-c", f'cat run.{suffix} | "$0" cube dump /dev/stdin', STALLWATCH).stdout
    assert piped == stallwatch("cube", "dump", f"run.{suffix}").stdout


def test_no_entity_is_resolved():
    Path("secret.txt").write_text("SECRET")
    text = anchor(metric(0, "&e;")).replace(b"<cube", b'<!DOCTYPE cube [<!ENTITY e SYSTEM "secret.txt">]><cube')
    message = refusal("cube", "dump", archive({"anchor.xml": text}))
    assert "DOCTYPE" in message and "SECRET" not in message


@pytest.mark.parametrize("changes, message", [
    ({"anchor.xml": None}, "has no anchor.xml"),
    ({"0.data": None}, "member 0.data is missing"),
    ({"0.data": b"CUBEX.DATA123"}, "0.data ends in a row"),
    ({"0.index": b"CUBEX.INDEX"}, "0.index is too short"),
    (series(0, {6: (1, 2)}), "one that does not exist"),
    (series(0, {0: (1, float("nan"))}), "not a finite number"),
    (series(0, {0: (1, 2, 3)}, compressed=True), "does not unpack"),
    ({"anchor.xml": anchor(metric(0, "a") + metric(0, "b"))}, "two metrics have the id 0"),
    ({"anchor.xml": anchor(metric(0, "a"), names="AB")}, "which is not defined"),
    ({"anchor.xml": anchor(metric(0, "a"), ranks=())}, "has no location"),
    ({"anchor.xml": anchor(metric(0, "a")).replace(b"4.4", b"2.0")}, "has version 2.0")])
def test_a_damaged_archive_is_one_message_and_no_output(changes, message):
    members = {**series(0, {0: (1, 2)}), "anchor.xml": anchor(metric(0, "time")), **changes}
    archive({name: data for name, data in members.items() if data})
    said = refusal("cube", "convert", "in.cubex", "-o", "out.cube")
    assert said.startswith("stallwatch: in.cubex: ") and message in said and os.listdir() == ["in.cubex"]


@pytest.mark.parametrize("old, new, message", [('cnodeId="0">', 'cnodeId="0">1 2 3 ', "more values than there are"),
                                               ('cnodeId="0">', 'cnodeId="0">0,5 ', "no number: 0,5"),
                                               ('cnodeId="0"', 'cnodeId="99"', "unknown cnode 99")])
def test_a_damaged_row_is_named_with_its_line(old, new, message):
    Path("bad.cube").write_text(Path(scripted("run.cube", *LATE)).read_text().replace(old, new))
    assert re.match(rf"stallwatch: bad.cube:\d+: .*{message}", refusal("cube", "dump", "bad.cube"))


@pytest.mark.parametrize("suffix", FORMATS)
def test_random_damage_gives_values_or_one_message(suffix):
    archive({**series(0, {0: (9, 8), 2: (1, 2)}, compressed=True), "anchor.xml": anchor(metric(0, "time"))}, "a.cubex")
    if suffix != "cubex":
        stallwatch("cube", "convert", "a.cubex", "-o", f"a.{suffix}")
    clean, generator = Path(f"a.{suffix}").read_bytes(), random.Random(1)
    places = [i for i, byte in enumerate(clean) if byte]
    for turn in range(60):
        data, at = bytearray(clean), generator.choice(places)
        data[at] ^= 1 << generator.randrange(8)
        Path("bad").write_bytes(data if turn % 4 else clean[:at])
        done = stallwatch("cube", "dump", "bad", status=None)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1) or (done.returncode == 0 and turn % 4), turn
