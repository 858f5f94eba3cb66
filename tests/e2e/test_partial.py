"""With a part of a trace gone, the rest is analyzed, and everything that comes of it says that it is partial."""
import json
import re
import shutil
import xml.etree.ElementTree as ET
from collections import Counter
from pathlib import Path

import pytest

import naive
from analysis import analyze, write_script
from harness import BUILD, refusal, run, stallwatch
from mpi import OPENMPI, need
from random_runs import FEATURES, Run

DEFINITIONS, EVENTS = 1, 2
ROUNDS = 6
BUDGET = "-b", "time < 1h"


def blocks(file, kind):
    """The offset and size of each block of that type, without heartbeats."""
    data, offset, found = file.read_bytes(), 16, []
    while offset < len(data):
        events, side, payload = (int.from_bytes(data[offset + at:offset + at + 4], "little") for at in (20, 24, 28))
        found += [(offset, 64 + side + payload)] * (data[offset + 8] == kind and (kind != EVENTS or events > 0))
        offset += 64 + side + payload
    return found


def spoil(file, which, part, kind=EVENTS):
    found, data = blocks(file, kind), bytearray(file.read_bytes())
    offset, size = found[{"first": 0, "middle": len(found) // 2, "last": -1}.get(which, which)]
    data[offset + (20 if part == "header" else size - 1)] ^= 0xff
    file.write_bytes(data)


def file_of(rank, trace="run.sw"):
    for file in Path(trace).glob("*.swp"):
        if stallwatch("convert", file, "-").stdout.startswith(f"rank {rank} "):
            return file


def three_pairs():
    """Ranks 0, 2 and 5 make the next wait 10 ns in each round, which is a chunk. No one names rank 4."""
    def rounds(line):
        return "|chunk|".join(line.format(*(100 * i + time for time in (0, 10, 20))) for i in range(ROUNDS))

    def pair(sender):
        return (rounds(f"{{0}}..{{1}} work|{{1}}..{{2}} MPI_Send: send to={sender + 1}"),
                rounds(f"{{0}}..{{2}} MPI_Recv: recv from={sender}"))

    stallwatch("convert", write_script(*pair(0), *pair(2), rounds("{0}..{2} work"), *pair(5)), "run.sw")
    return {1: 10 * ROUNDS, 3: 10 * ROUNDS, 6: 10 * ROUNDS}


def first_metric(cube):
    return ET.parse(cube).getroot().find("metrics/metric/disp_name").text


def partial_result(*flags):
    """Analyzes run.sw, which report, cube and check must all call partial."""
    result = analyze("run.sw", *flags)
    assert result.run["partial"] and not result.report["healthy"]
    assert any(note.startswith("The trace is partial") for note in result.report["notes"])
    assert first_metric("out.cube") == "Time (partial result)"
    assert "FAIL  complete trace: the result is partial" in stallwatch("check", "out.cube", *BUDGET, status=1).stdout
    return result


def test_a_whole_trace_is_called_partial_nowhere():
    assert three_pairs() == analyze("run.sw").by_rank("mpi_latesender") and first_metric("out.cube") == "Time"
    stallwatch("cube", "mean", "out.cube", "out.cube", "-o", "mean.cube")
    for command in (("report", "out.cube"), ("report", "mean.cube"), ("check", "out.cube", *BUDGET, "--allow-partial")):
        done = stallwatch(*command)
        assert "partial" not in (done.stdout + done.stderr).lower()


@pytest.mark.parametrize("rank", [0, 6])
@pytest.mark.parametrize("part", ["header", "body"])
@pytest.mark.parametrize("which", ["first", "middle", "last"])
def test_a_damaged_chunk_costs_its_own_wait_and_no_other(which, part, rank):
    waits = three_pairs()
    spoil(file_of(rank), which, part)
    result = partial_result()
    waits[max(rank, 1)] -= 10
    assert result.by_rank("mpi_latesender") == waits and result.run["damaged_blocks"] == 1


@pytest.mark.parametrize("part", ["header", "body"])
def test_damaged_definitions_cost_their_process_and_no_other(part):
    waits = three_pairs()
    spoil(file_of(2), "first", part, DEFINITIONS)
    del waits[3]
    assert partial_result().by_rank("mpi_latesender") == waits


@pytest.mark.parametrize("rank, waiter", [(0, 1), (3, 3), (6, 6), (4, None)])
@pytest.mark.parametrize("loss", [Path.unlink, pytest.param(lambda file: file.write_bytes(b""), id="emptied")])
def test_a_missing_rank_is_noticed_also_the_last_and_one_that_nobody_names(loss, rank, waiter):
    waits = three_pairs()
    loss(file_of(rank))
    result = partial_result()
    waits.pop(waiter, None)
    assert result.by_rank("mpi_latesender") == waits
    assert (result.run["missing_ranks"], result.run["processes"]) == (1, 6)


def whole_and_partial():
    three_pairs()
    stallwatch("analyze", "run.sw", "-o", "whole.cube")
    file_of(4).unlink()
    return stallwatch("analyze", "run.sw", "-o", "part.cube")


def test_each_form_of_the_report_says_so_at_its_top():
    assert whole_and_partial().stdout.splitlines()[1].startswith("Partial result: ")
    assert stallwatch("report", "part.cube", "--format", "markdown").stdout.splitlines()[2].startswith("**Partial res")
    assert "these results are partial: part.cube" in stallwatch("report", "whole.cube", "part.cube").stdout
    assert "is partial" in stallwatch("report", "part.cube", "--group-by", "process").stderr


@pytest.mark.parametrize("command", [
    "merge part.cube whole.cube", "mean whole.cube part.cube", "diff whole.cube part.cube", "diff part.cube whole.cube",
    "diff part.cube part.cube", "cut part.cube -r MPI_Recv", "convert part.cube"])
def test_what_a_cube_tool_makes_of_it_stays_partial(command):
    whole_and_partial()
    assert "part.cube: is partial" in stallwatch("cube", *command.split(), "-o", "made.cubex").stderr
    stallwatch("cube", "convert", "made.cubex", "-o", "made.cube")
    assert first_metric("made.cube") == "Time (partial result)"
    assert stallwatch("report", "made.cube").stdout.splitlines()[1].startswith("Partial result: ")
    assert "the result is partial" in stallwatch("check", "made.cubex", *BUDGET, status=1).stdout


def test_it_stays_partial_when_another_tool_drops_the_attributes():
    whole_and_partial()
    text, count = re.subn(r'<attr key="stallwatch[^>]*>', "", Path("part.cube").read_text())
    Path("bare.cube").write_text(text)
    assert count and "the result is partial" in stallwatch("check", "bare.cube", *BUDGET, status=1).stdout


@pytest.mark.parametrize("inputs, status, words", [
    (["part.cube"], 1, "the result is partial"), (["run.sw"], 1, "the result is partial"),
    (["part.cube", "--allow-partial"], 0, "the result is partial"),
    (["whole.cube", "--baseline", "part.cube"], 2, "the baseline is partial"),
    (["whole.cube", "--baseline", "part.cube", "--tolerance", "90%", "--allow-partial"], 0, "part.cube is partial")])
def test_each_output_of_check_says_so_also_when_it_is_allowed(inputs, status, words):
    whole_and_partial()
    command = "check", *inputs, *BUDGET
    done = stallwatch(*command, "--junit", "junit.xml", "--markdown", "summary.md", status=status)
    suites = ET.parse("junit.xml").getroot()
    assert words in done.stdout + done.stderr and words in Path("summary.md").read_text()
    assert words in "".join(suites.itertext())
    assert (suites.get("failures"), suites.get("errors")) == (str(int(status == 1)), str(int(status == 2)))
    if status < 2:
        document = json.loads(stallwatch(*command, "--format", "json", status=status).stdout)
        assert (document["passed"], document["inputs"][0]["partial"]) == (status == 0, inputs[0] != "whole.cube")


def test_allowing_a_partial_result_lets_no_broken_budget_pass():
    whole_and_partial()
    stallwatch("check", "part.cube", "-b", "mpi_latesender < 1ns", "--allow-partial", status=1)
    assert "the baseline is partial" in refusal("check", "whole.cube", "--baseline", "run.sw")


LOSSES = {"header": lambda: spoil(file_of(1), "middle", "header"), "body": lambda: spoil(file_of(1), "middle", "body"),
          "last header": lambda: spoil(file_of(1), "last", "header"), "last rank": lambda: file_of(6).unlink(),
          "definitions": lambda: spoil(file_of(1), "first", "body", DEFINITIONS)}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_window_or_a_copy_of_a_partial_trace_is_partial(loss):
    three_pairs()
    LOSSES[loss]()
    assert analyze("run.sw", "--from", "5%").run["partial"]
    for copy in ("copy.sw", "copy.txt"):
        stallwatch("convert", "run.sw", copy)
        assert analyze(copy).run["partial"], copy


def stopped_run():
    """Two ranks seem deadlocked where their recording ends, and a third process never got to record."""
    others = "|".join(f"fact w{i} key=warning value=w{i}" for i in range(9))
    stopped = 'fact stopped value=max-size|fact warning value="{} is full."'
    return write_script(head="|".join(
        [f"rank {rank} partial=yes|{others}|0..5s work|5s enter MPI_Recv from={1 - rank}|{stopped.format('One')}"
         for rank in range(2)] + ["rank none job=other partial=yes", stopped.format("Two")]))


def test_a_recording_that_had_to_stop_says_why_and_is_no_hang():
    stallwatch("convert", stopped_run(), "run.sw")
    result = partial_result()
    assert (result.run["stopped_processes"], result.run["unfinished_processes"]) == (3, 0)
    assert result.run["warnings"][:2] == ["One is full.", "Two is full."] and "hang" not in result.report
    assert "3 processes whose recording stopped early" in result.report["notes"][0]


def assert_spread_agrees():
    alone = stallwatch("analyze", "run.sw", "-o", "alone.cube")
    spread = run(need("mpirun"), "-n", 2, need(BUILD / "bin" / "stallwatch-mpi"), "analyze", "run.sw", "-o", "mpi.cube")
    assert spread.stdout == alone.stdout and "Partial result" in spread.stdout
    assert Path("mpi.cube").read_bytes() == Path("alone.cube").read_bytes()


@pytest.mark.parametrize("loss", [pytest.param(loss, marks=[pytest.mark.long] * (loss != "last rank"))
                                  for loss in [*LOSSES, "stopped"]])
def test_stallwatch_mpi_says_the_same(loss):
    if loss == "stopped":
        stallwatch("convert", stopped_run(), "run.sw")
    else:
        three_pairs()
        LOSSES[loss]()
    assert_spread_agrees()


@pytest.mark.long
def test_each_block_of_a_real_run_may_be_damaged_and_each_rank_missing():
    OPENMPI.record(4, OPENMPI.build("delays.c", "-O0"), "messages", output="whole.sw")
    whole = analyze("whole.sw")
    assert not whole.run["partial"]
    for rank in (0, 3):
        file = Path("run.sw") / file_of(rank, "whole.sw").name
        cases = [(which, part, kind) for kind in (DEFINITIONS, EVENTS) for part in ("header", "body")
                 for which in range(len(blocks("whole.sw" / Path(file.name), kind)))]
        for case in [*cases, None]:
            shutil.rmtree("run.sw", ignore_errors=True)
            shutil.copytree("whole.sw", "run.sw")
            spoil(file, *case) if case else file.unlink()
            found, expected = partial_result().by_rank("mpi"), whole.by_rank("mpi")
            assert all(found[other] == pytest.approx(expected[other]) for other in expected if other != rank), case
    assert_spread_agrees()


PAIRS = """return { on_receive = function(message)
  if message.send then print(message.rank, message.send.rank, message.time_ns - message.send.time_ns) end
end }"""


@pytest.mark.parametrize("seed", [1, 2, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(3, 13))])
def test_after_random_damage_a_message_has_its_true_partner_or_none(seed):
    """Without cancellations: a send whose cancellation is lost passes for a message. A process in which several threads
    communicate has no counts to go on with."""
    execution = Run(seed, steps=300, features=set(FEATURES) - {"cancels", "multiple" if seed % 3 else ""})
    stallwatch("convert", execution.write("run.txt", 60), "run.sw")
    for file in execution.random.sample(sorted(Path("run.sw").glob("*.swp")), 2):
        spoil(file, execution.random.randrange(len(blocks(file, EVENTS))), execution.random.choice(["header", "body"]))
    Path("pairs.lua").write_text(PAIRS)
    lines = stallwatch("analyze", "run.sw", "-j", 1, "-p", "pairs.lua").stderr.splitlines()
    found = Counter(tuple(map(int, line.split())) for line in lines)
    pairs = naive.Analysis(execution).pairs
    true = Counter((to, source, received - sent) for to, _, received, source, _, sent in pairs)
    assert not found - true and (found.total() > true.total() / 2 or seed % 3 == 0)
    assert all(value >= 0 for cells in partial_result().cells.values() for value in cells.values())
