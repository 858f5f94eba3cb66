"""stallwatch info, and what every command accepts as a trace."""
import os
from pathlib import Path

import pytest

from harness import refusal, stallwatch
from traces import script, summary

SMALL = """
fact warning value="The disk was slow."
rank 0 host=a command="./app -n 3"
  fact cores value=8
  1s..2s MPI_Send: send to=1
rank 1 host=b
  1.5s..3.5s MPI_Recv: recv from=0
rank 1 thread=1
  2s..3s work
"""


def test_the_summary_counts_what_the_trace_holds():
    facts = summary(script(SMALL))
    assert [facts[key] for key in ("command", "hosts", "jobs", "ranks", "threads", "seconds", "events", "partial")] \
        == ["./app -n 3", ["a", "b"], 1, 2, 3, 2.5, 8, False]
    assert facts["events_by_kind"] == {"enter": 3, "leave": 3, "send": 1, "recv": 1}
    assert [process["facts"] for process in facts["processes"]] == [{"cores": "8"}, {}]
    text = stallwatch("info", "trace.txt").stdout
    assert "Duration   2.5 s\n" in text and "The disk was slow. (2 of 2 processes)\n" in text


def test_losses_make_a_trace_partial():
    facts = summary(script("world size=4\nrank 1 partial=yes\n1 lost count=7"))
    assert [facts[key] for key in ("partial", "missing_ranks", "unfinished_processes", "lost_events")] \
        == [True, 3, 1, 7]


def test_damage_inside_a_chunk_shows_and_conversion_bridges_it():
    stallwatch("convert", script("rank 0\n1 enter a\n2..3 b\nchunk\n4 leave\n5 enter a\n6 enter b\nchunk\n7 leave"),
               "run.sw")
    file, = Path("run.sw").iterdir()
    intact = file.read_bytes()
    frames = [at for at in range(len(intact)) if intact.startswith(b"\x28\xb5\x2f\xfd", at)]
    at = frames[-4] + 1  # the last chunk has at most three zstd frames
    file.write_bytes(intact[:at] + b"\0" + intact[at + 1:])
    facts = summary("run.sw")
    assert [facts[key] for key in ("partial", "damaged_blocks", "lost_events", "events")] == [True, 1, 3, 4]
    done = stallwatch("convert", "run.sw", "-")
    assert done.stdout.endswith("4 lost count=3\n  7 enter b\n  7 leave\n") and "damaged" in done.stderr


def test_odd_bytes_reach_neither_json_nor_the_terminal():
    script(r'rank 0 host="a\xff\x1b[2J" command="x\ny"' + '\nfact "k\\xfe" value=1')
    facts = summary("trace.txt")
    assert facts["command"] == "x\ny" and facts["processes"][0]["facts"] == {r"k\xfe": "1"}
    assert "\x1b" not in stallwatch("info", "trace.txt").stdout


@pytest.mark.parametrize("name, cause", [
    ("missing.sw", "No such file"), ("empty", "holds no recorded process"), ("notes", "is no trace"),
    ("run.cube", "is a cube"), ("blank.txt", "is no text trace"), ("pipe.txt", "neither a file nor a directory")])
def test_what_is_no_trace_is_refused(name, cause):
    os.mkdir("empty")
    os.mkfifo("pipe.txt")
    for file in ("notes", "run.cube", "blank.txt"):
        script("\n", file)
    message = refusal("info", name)
    assert message.startswith(f"stallwatch: {name}: ") and cause in message


def test_the_temporary_copy_is_in_tmpdir_and_goes_away():
    assert "scratch: cannot make" in refusal("info", script(SMALL), env={"TMPDIR": "scratch"})
    os.mkdir("scratch")
    stallwatch("info", "trace.txt", env={"TMPDIR": "scratch"})
    refusal("info", script("rank 0\n1 leave"), env={"TMPDIR": "scratch"})
    assert os.listdir("scratch") == []


def test_usage():
    assert stallwatch("info", "--help").stdout.startswith("Usage: stallwatch info")
    assert "one trace" in refusal("info")
    assert "not 'xml'" in refusal("info", "--format", "xml", "x")
