"""A second reader, written from docs/trace-format.md, agrees with the library."""
import io
import re
import struct
from pathlib import Path

import pytest

from analysis import generate, write_script
from harness import ROOT, stallwatch

xxhash, zstandard = pytest.importorskip("xxhash"), pytest.importorskip("zstandard")
FIELDS = ["id", "scope", "peer", "tag", "size", "aux", "op", "flags"]
PAGE = (ROOT / "docs" / "trace-format.md").read_text()
KINDS = {int(number): name for number, name in re.findall(r"\b(\d+) `(\w+)`", PAGE.split("## Events")[1])}


class Cursor(io.BytesIO):
    def uint(self):
        byte = self.read(1)[0]
        return byte if byte < 128 else byte - 128 + (self.uint() << 7)

    def int(self):
        value = self.uint()
        return -(value + 1) // 2 if value % 2 else value // 2

    def shape(self):
        kind, mask = self.uint(), self.uint()
        return {
            "kind": KINDS[kind]
        } | {
            name: (self.int() if name in ("peer", "tag") else self.uint()) if mask >> bit & 1 else 0
            for bit, name in enumerate(FIELDS)
        }


def blocks(file):
    data, at = file.read_bytes(), 16
    assert data[:16] == bytes.fromhex("89535754 0d0a1a0a 01000000 00000000")
    while at < len(data):
        magic, checksum, kind, _, _, _, count, side, stored, raw, payload_checksum, first, last, _ = struct.unpack_from(
            "<4sIHH7IQQq", data, at)
        payload = data[at + 64 + side:at + 64 + side + stored]
        assert magic == b"SWBK" and checksum == xxhash.xxh64_intdigest(data[at + 8:at + 64 + side]) & 0xffffffff
        assert payload_checksum == xxhash.xxh64_intdigest(payload) & 0xffffffff
        payload = zstandard.ZstdDecompressor().stream_reader(payload, read_across_frames=True).read()
        assert len(payload) == raw
        yield kind, data[at:at + 64], payload, count, first, last
        at += 64 + side + stored


def events(payload, count, time, last):
    cursor = Cursor(payload)
    shapes = [cursor.shape() for _ in range(cursor.uint())]
    timed = cursor.read(len(shapes))
    for _ in ("regions", "requests"):
        for _ in range(cursor.uint()):
            cursor.shape(), cursor.uint()
    while cursor.uint():
        cursor.uint(), cursor.int(), cursor.int(), cursor.uint()
    planes, codes = cursor.uint(), list(cursor.read(count))
    if len(shapes) > 256:
        codes = [low + 256 * high for low, high in zip(codes, cursor.read(count))]
    deltas = zip(*[cursor.read(sum(timed[code] for code in codes)) for _ in range(planes)])
    for code in codes:
        time += int.from_bytes(bytes(next(deltas)), "little") if timed[code] and planes else 0
        yield time, shapes[code]
    assert time == last and not cursor.read()


def read(file):
    return [event for kind, _, *chunk in blocks(file) if kind == 2 for event in events(*chunk)]


def test_a_long_trace_reads_as_the_library_prints_it():
    generate("run.sw", "wildcard", 2, 400)
    printed = stallwatch("convert", "run.sw", "-").stdout.split("\nrank 1")[0]
    assert [(time, shape["kind"]) for time, shape in read(Path("run.sw/0.swp"))] == [
        (int(time), kind) for time, kind in re.findall(r"^ *(\d+) (\w+)", printed, re.M)]


def test_a_chunk_with_many_shapes_keeps_its_fields():
    sent = [(i * i * 1000, i, 2**40 + i) for i in range(300)]
    stallwatch("convert",
               write_script("|".join(f"{t}..{t} MPI_Send: send to=0 tag={tag} bytes={size}" for t, tag, size in sent)),
               "run.sw")
    file, = Path("run.sw").glob("*.swp")
    assert [(time, shape["tag"], shape["size"]) for time, shape in read(file) if shape["kind"] == "send"] == sent


def test_the_example_is_what_the_writer_writes():
    stallwatch("convert", write_script(re.search(r"The chunk for `(.*)`", PAGE)[1]), "run.sw")
    header, payload = (bytes.fromhex("".join(line[:28] for line in dump.splitlines()))
                       for dump in re.findall(r"```\n(.*?)```", PAGE, re.S))
    _, own_header, own_payload, *_ = list(blocks(*Path("run.sw").glob("*.swp")))[1]
    assert own_payload == payload
    assert own_header[8:28] + own_header[40:] == header[8:28] + header[40:]  # the rest depends on zstd's version
