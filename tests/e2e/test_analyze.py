"""The analyze, report and patterns commands: users' patterns, workers, memory, damage and bad input."""
import json
import os
import pty
import random
import re
import subprocess
from pathlib import Path

import pytest

from analysis import analyze, generate, measure, script, write_script
from harness import ROOT, STALLWATCH, refusal, run, stallwatch

LATE = ("0..70 work | 70..75 MPI_Send: send to=1 tag=7 bytes=8",
        "0..20 work | 20..80 MPI_Recv: recv from=0 tag=7 bytes=8")

STATEFUL = """
local previous, seen = nil, 0
return {
  metrics = { { id = "spacing" }, { id = "every_third", unit = "occ" } },
  on_receive = function(message, report)
    if previous then
      report:add("spacing", message.path, math.abs(message.send.enter_ns - previous.send.enter_ns) / 3)
    end
    previous = message
  end,
  on_event = function(event, report)
    seen = seen + 1
    if seen % 3 == 0 then report:add("every_third", event.path, 1) end
  end,
}"""


def pattern(text, name="my.lua"):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text(text)
    return name


def test_the_manuals_pattern_runs_as_printed_and_gets_causes_and_a_finding():
    example = re.search(r"```lua\n(.*?)```", (ROOT / "docs" / "writing-patterns.md").read_text(), re.S)[1]
    pattern(example, "mine/my.lua")
    result = script(*LATE, flags=["-p", "mine"])
    assert result.by_place("small_message_wait") == {("MPI_Recv", 1): 50}
    assert result.by_place("delay_small_message_wait") == result.by_place("delay_latesender") == {("work", 0): 50}
    assert result.total("waiting") == result.total("delay") == result.total("mpi_wait_direct") == 50
    finding, = [finding for finding in result.findings if finding["id"] == "small_message_wait"]
    assert finding["cause"] == {"callpath": ["work"], "ranks": [0]} and finding["advice"]
    assert "small_message_wait" in stallwatch("report", "out.cube").stdout
    assert "small_message_wait" in stallwatch("patterns", "-p", "mine", "my").stdout


def test_a_pattern_sees_raw_events_and_situations_in_the_locations_order():
    pattern("""return {
      on_event = function(e) if e.rank == 1 then print(e.kind, e.time_ns, e.name, e.tag, e.size) end end,
      on_receive = function(m) print("receive", m.callpath, m.peer_rank, m.send.name, m.send.rank, m.send.enter_ns) end,
      on_call = function(c) if c.rank == 1 then print("call", c.name, c.enter_ns, c.leave_ns, c.paradigm) end end }""")
    lines = stallwatch("analyze", write_script(*LATE), "-p", "my.lua").stderr.replace("\t", " ").splitlines()
    assert lines == ["enter 0 work 0 0", "leave 20 work 0 0", "call work 0 20 user", "enter 20 MPI_Recv 0 0",
                     "recv 80 MPI_Recv 7 8", "leave 80 MPI_Recv 0 0", "receive MPI_Recv 0 MPI_Send 0 70",
                     "call MPI_Recv 20 80 mpi"]


def test_a_users_wait_of_its_own_is_followed_by_the_critical_path():
    pattern("""return { metrics = { { id = "in_bsend", wait = true } }, on_completion = function(call, report)
      local receive = call.last_receive
      if receive then report:wait("in_bsend", call, receive.enter_ns - call.enter_ns, receive) end
    end }""")
    ranks = ("0..50 MPI_Bsend: send to=1 | 50..60 tail", "0..40 slow | 40..50 MPI_Recv: recv from=0")
    result = script(*ranks, flags=["-p", "my.lua"])
    assert result.by_place("critical_path") == {("slow", 1): 40, ("MPI_Bsend", 0): 10, ("tail", 0): 10}
    assert result.by_place("delay") == {("slow", 1): 40}


def test_a_users_wait_on_a_function_leaves_the_waits_inside_it_alone():
    pattern("""return { metrics = { { id = "whole", wait = true } },
      on_call = function(call, report) if call.name == "main" then report:wait("whole", call, 1) end end }""")
    ranks = [f"0 enter main | {calls} | 80 leave" for calls in LATE]
    plain, mine = script(*ranks), script(*ranks, flags=["-p", "my.lua"])
    assert mine.total("whole") == 2
    assert all(mine.cells[metric] == plain.cells[metric] != {} for metric in ("delay_latesender", "critical_path"))


def test_pairs_has_one_order():
    pattern("""return { findings = function(_, report)
      local keys = {}
      for key in pairs({ d = 1, b = 1, [2] = 1, c = 1, a = 1, [-1] = 1, e = 1 }) do keys[#keys + 1] = key end
      report:note(table.concat(keys, " "))
    end }""")
    assert "-1 2 a b c d e" in script(*LATE, flags=["-p", "my.lua"]).report["notes"]


def test_a_call_that_never_returns_is_no_slow_transfer():
    result = script("0..1 work | 1 enter MPI_Recv | 900 recording on=yes", "0..9 work")
    assert result.findings == [] and not result.report["healthy"]
    assert any(note.startswith("1 call never returned") for note in result.report["notes"])


def test_memory_stays_flat_after_a_ranks_trace_has_ended():
    peaks = []
    for steps in (4000, 20000):
        os.truncate(Path(generate(f"{steps}.sw", "halo", 16, steps)) / "3.swp", 10000)
        peaks.append(measure(f"{steps}.sw"))
    assert peaks[1].report["run"]["unmatched_sends"] > 70000 and peaks[1].megabytes < 1.2 * peaks[0].megabytes


def test_a_pattern_can_state_its_own_findings_and_notes():
    pattern("""return { findings = function(results, report)
      local row = results:rows("comp", 1)[1]
      report:finding({ id = "busy", seconds = row.value, row = row, text = results:region(row.node).name })
      report:note("bytes: " .. results:total("bytes_sent"))
    end }""")
    result = script(*LATE, flags=["-p", "my.lua"])
    assert [result.findings[0][key]
            for key in ("id", "text", "callpath", "ranks")] == ["busy", "work", ["work"], [0, 1]]
    assert result.findings[0]["share"] == pytest.approx(90 / 155) and "bytes: 8" in result.report["notes"]


@pytest.mark.parametrize("workload, ranks, steps", [("wildcard", 16, 600), ("master", 9, 3000)])
def test_any_number_of_workers_writes_the_same_cube(workload, ranks, steps):
    generate("run.sw", workload, ranks, steps)
    for workers in (1, 3, 4):
        result = analyze("run.sw", "-j", workers, "-p", pattern(STATEFUL), output=f"{workers}.cube")
    assert Path("1.cube").read_bytes() == Path("3.cube").read_bytes() == Path("4.cube").read_bytes()
    assert result.total("spacing") > 0 and result.unmatched() == [0, 0, 0]
    assert result.total("every_third") == pytest.approx(result.run["events"] / 3, abs=ranks)


def test_a_long_run_keeps_the_sums_that_must_hold():
    result = analyze(generate("run.sw", "halo", 16, 2000))
    for metric, children in result.children.items():
        for place in {place
                      for child in children for place in result.cells[child]} if result.units[metric] == "sec" else ():
            assert sum(result.cells[child].get(place, 0)
                       for child in children) <= result.cells[metric][place] * (1 + 1e-9)
    assert result.total("critical_path") == pytest.approx(result.run["seconds"] * 1e9, rel=1e-4)
    assert result.total("delay_n2n_aggregate") == pytest.approx(result.total("mpi_wait_nxn"), rel=0.02)
    assert result.total("mpi_wait_direct") + result.total("mpi_wait_indirect") == pytest.approx(
        result.total("mpi_latesender") + result.total("mpi_latereceiver") + result.total("mpi_exchange_latereceiver"))


@pytest.mark.parametrize("workload, metrics", [("halo", ["mpi_latesender", "mpi_wait_nxn", "mpi_nxn_completion"]),
                                               ("master", ["mpi_latesender", "mpi_lswo_different"])])
def test_the_built_in_patterns_give_the_same_values_as_a_users_copies(workload, metrics):
    generate("run.sw", workload, 4, 300)
    for name in ("late_sender", "wrong_order", "all_to_all"):
        text = (ROOT / "patterns" / f"{name}.lua").read_text()
        own = "|".join(re.findall(r'\bid = "(\w+)"', text))
        pattern(re.sub(r'delay = "\w+",', "", re.sub(f'"({own})"', r'"my_\1"', text)), f"copies/{name}.lua")
    result = analyze("run.sw", "--forward-only", "-p", "copies")
    for metric in metrics:
        assert result.cells["my_" + metric] == result.cells[metric] != {}


def test_memory_stays_flat_with_a_wildcard_receive_open_for_the_whole_run():
    short, long = (measure(generate(f"{steps}.sw", "wildcard", 16, steps)) for steps in (2000, 20000))
    assert long.report["run"]["messages"] == 16 * (4 * 20000 + 1) and long.report["run"]["unmatched_receives"] == 0
    assert long.megabytes < 1.2 * short.megabytes


@pytest.mark.parametrize("victim", [0, 1])
@pytest.mark.parametrize("part", ["header", "payload"])
def test_a_lost_chunk_mispairs_nothing_after_it(victim, part):
    """Round i has a late sender of i + 1 and then a barrier wait of 100 (i + 1). Round 4 is lost on one rank."""
    def rounds(calls):
        return "0 enter main |" + "| chunk |".join(calls(10000 * i, i + 1) for i in range(10)) + "| 100000 leave"
    write_script(
        rounds(lambda t, n: f"{t + n}..{t + 20} MPI_Send: send to=1"
               f"| {t + 30}..{t + 2000} MPI_Barrier: collective op=barrier"),
        rounds(lambda t, n:
               f"{t}..{t} MPI_Irecv: recv_post from=any request=1 | {t}..{t + 20} MPI_Wait: recv from=0 request=1"
               f"| {t + 30 + 100 * n}..{t + 2000} MPI_Barrier: collective op=barrier"))
    stallwatch("convert", "script.txt", "run.sw")
    file = sorted(Path("run.sw").glob("*.swp"))[victim]
    data = bytearray(file.read_bytes())
    chunks = [found.start() for found in re.finditer(b"SWBK", data) if data[found.start() + 8] == 2]
    data[chunks[4] + 20 if part == "header" else chunks[5] - 3] ^= 0xff
    file.write_bytes(data)
    result = analyze("run.sw")
    assert (result.total("mpi_latesender"), result.total("mpi_barrier_wait")) == (55 - 5, 5500 - 500)
    assert result.unmatched() == [victim, 1 - victim, 1] and result.run["partial"] and result.run["damaged_blocks"] == 1
    assert any(note.startswith("The trace is partial") for note in result.report["notes"])


def test_random_damage_never_breaks_the_analysis():
    generate("run.sw", "wildcard", 4, 800)
    generator, files = random.Random(1), sorted(Path("run.sw").iterdir())
    for _ in range(15):
        file = generator.choice(files)
        data = bytearray(file.read_bytes())
        data[generator.randrange(16, len(data))] ^= 0x55
        file.write_bytes(data)
        result = analyze("run.sw")
        assert result.run["partial"] and all(value >= 0 for cells in result.cells.values() for value in cells.values())


def test_report_prints_what_analyze_did():
    write_script(*LATE)
    for form in ("text", "json", "markdown"):
        assert stallwatch("analyze", "script.txt", "--format", form).stdout == stallwatch(
            "report", "script.cube", "--format", form).stdout
    finding = json.loads(stallwatch("report", "script.cube", "--format", "json").stdout)["findings"][0]
    assert (finding["id"], finding["callpath"]) == ("mpi_latesender",
                                                    ["MPI_Recv"]) and finding["share"] == pytest.approx(50 / 155)


def test_many_small_waits_add_up_to_a_finding():
    result = script(
        "|".join(f"{100 * i}..{100 * i + 90} work | {100 * i + 90}..{100 * i + 91} MPI_Send: send to=1"
                 for i in range(40)),
        "|".join(f"{100 * i}..{100 * i + 92} f{i}@a.c:1/MPI_Recv: recv from=0" for i in range(40)))
    assert [finding["id"] for finding in result.findings] == ["mpi_latesender"]
    assert "and at 39 other call paths" in result.findings[0]["text"] and result.findings[0][
        "seconds"] == pytest.approx(3600e-9)


@pytest.mark.parametrize("end, findings", [(150, ["mpi_transfer"]), (110, [])])
def test_slow_transfers_are_a_finding_although_nobody_waits(end, findings):
    result = script(f"0..100 work | 100..{end} MPI_Send: send to=1", f"0..100 work | 100..{end} MPI_Recv: recv from=0")
    assert [finding["id"] for finding in result.findings] == findings and result.report["healthy"] == (not findings)


def test_start_up_is_outside_the_shares():
    result = script(
        *(f"0..9000 MPI_Init: collective op=init | 9000..{end} work | {end}..9100 MPI_Barrier: collective op=barrier"
          for end in (9100, 9050)))
    assert result.findings[0]["share"] == pytest.approx(0.25) and any("start-up" in note
                                                                      for note in result.report["notes"])


def test_ranks_that_each_ran_alone_are_not_called_healthy():
    result = script(head="rank 0 job=a | 0..9 work | rank 0 job=b | 0..9 work")
    assert not result.report["healthy"] and any("belongs to another MPI" in note for note in result.report["notes"])


def test_a_wait_that_start_up_caused_is_called_that():
    result = script(*(f"0..{end} MPI_Init: collective op=init | {end}..90 MPI_Barrier: collective op=barrier"
                      for end in (10, 80)))
    assert result.findings[0]["cause"]["callpath"] == ["MPI_Init"] and "longer run" in result.findings[0]["advice"]


def test_names_stay_text_in_every_format():
    name = r'"<b>*a*</b> \x1b[2J\xff\n]]>&"'
    write_script(f"0..70 {name} | 70..75 MPI_Send: send to=1", "20..80 MPI_Recv: recv from=0")
    assert "<b>*a*</b>" in analyze("script.txt").findings[0]["cause"]["callpath"][0]
    text = stallwatch("report", "out.cube").stdout
    assert "\x1b" not in text and r"\x1b[2J\xff" in text and r"\x5c" not in text
    assert r"\<b\>\*a\*\</b\>" in stallwatch("report", "out.cube", "--format", "markdown").stdout


HANDLER = "return {\n  metrics = { { id = 'mine' } },\n  on_receive = function(m, report)\n    %s\n  end,\n}"


@pytest.mark.parametrize("text, message", [
    ("return {\n  on_send = function(\n}", "my.lua:3: "),
    (HANDLER % "local x = m.byts", "my.lua:4: this record has no field 'byts'"),
    (HANDLER % "report:add('nope', m.path, 1)", "my.lua:4: there is no metric 'nope'"),
    (HANDLER % "report:add('mine', 99, 1)", "my.lua:4: the call path must be"),
    (HANDLER % "report:add('mine', m.path, 0 / 0)", "my.lua:4: the value must be a finite number"),
    (HANDLER % "report:wait('mine', m, 1, m.send)", "my.lua:4: mine must be declared with wait = true"),
    (HANDLER % "count = 1", "my.lua:4: 'count' would be a global"),
    (HANDLER % "io.open('x', 'w')", "my.lua:4: 'io' is not defined"),
    (HANDLER % "require('ffi')", "my.lua:4: there is no module 'ffi'"),
    (HANDLER % "math.pi = 3", "my.lua:4: math.pi cannot be changed"),
    (HANDLER % "error('two\\nlines', 0)", "my.lua:4: two lines"),
    (HANDLER % "local function f() return 1 + f() end f()", "stack overflow"),
    ("return { findings = function(results)\n  results:total('nope') end }", "my.lua:2: there is no metric 'nope'"),
    ("return { on_recieve = print }", "my.lua: the pattern has the unknown field 'on_recieve'"),
    ("return { metrics = { { id = 'time' } } }", "my.lua: metric time is already defined in"),
    ("return { metrics = { { id = 'a', parent = 'b' } } }", "my.lua: metric a: there is no parent 'b'"),
    ("return { metrics = { { id = 'a', parent = 'a' } } }", "my.lua: metric a is its own ancestor"),
    ("return { metrics = { { id = 'a', parent = 'mpi_io' } } }", "my.lua: metric a: mpi_io is the sum"),
    ("return { metrics = { { id = 'barrier', wait = true } } }", "my.lua: the id delay_barrier_aggregate is needed"),
    ("\x1bLJ", "my.lua: is not Lua source"),
    ("local x = 1", "my.lua: a pattern file must end with")])
def test_a_lua_error_is_one_message_with_file_and_line_and_leaves_the_old_cube(text, message):
    Path("old.cube").write_text("old")
    assert message in refusal("analyze", write_script(*LATE), "-o", "old.cube", "-j", 2, "-p", pattern(text))
    assert Path("old.cube").read_text() == "old" and sorted(os.listdir()) == ["my.lua", "old.cube", "script.txt"]


def test_an_error_late_in_a_parallel_replay_stops_all_workers():
    pattern(HANDLER % "assert(m.rank < 15 or m.enter_ns < 1e7)")
    assert "my.lua:4: assertion failed" in refusal("analyze", generate("run.sw", "halo", 16, 1000), "-j", 4, "-p",
                                                   "my.lua")


@pytest.mark.parametrize("arguments, message", [
    ("analyze missing.sw", "missing.sw: No such file"),
    ("analyze empty", "empty: "),
    ("analyze script.txt -o nowhere/a.cube", "nowhere/a.cube: "),
    ("analyze script.txt -o empty", "empty: "),
    ("analyze script.txt -o /dev/full", "No space left"),
    ("analyze script.txt -o script.txt", "script.txt: is the trace"),
    ("analyze script.txt -p missing.lua", "missing.lua: No such file"),
    ("analyze script.txt -p empty", "holds no .lua"),
    ("analyze script.txt -j 0", "-j needs a number"),
    ("analyze script.txt --format xml", "--format is text, json or markdown, not 'xml'"),
    ("analyze", "needs one trace"),
    ("report missing.cube", "missing.cube: cannot open: No such file"),
    ("report empty", "empty: is a directory, not a cube"),
    ("report script.txt", "script.txt"),
    ("patterns nope", "no pattern or metric 'nope'")])
def test_bad_input_is_one_message_and_no_output(arguments, message):
    write_script(*LATE)
    os.mkdir("empty")
    assert message in refusal(*arguments.split())
    assert sorted(os.listdir()) == ["empty", "script.txt"]


def test_a_spill_that_cannot_be_written_is_named():
    message = refusal("analyze", generate("run.sw", "halo", 16, 1000), env={**os.environ, "TMPDIR": "nowhere"})
    assert "nowhere: cannot keep the search for causes there" in message and os.listdir() == ["run.sw"]


def test_long_work_shows_progress_on_a_terminal():
    pattern("return { on_collective = function(c) if c.op == 'init' then os.execute('sleep 0.05') end end }")
    ours, theirs = pty.openpty()
    subprocess.run([STALLWATCH, "analyze", generate("run.sw", "halo", 16, "300"), "-j", "1", "-p", "my.lua"],
                   stdout=subprocess.DEVNULL, stderr=theirs, check=True,
                   env={**os.environ, "STALLWATCH_LUA_TRUSTED": "my.lua"})
    os.set_blocking(ours, False)
    assert b"replaying:" in os.read(ours, 4096)


def test_every_command_has_help():
    commands = re.findall(r"^  (\w+) ", stallwatch("--help").stdout, re.M)
    assert {"record", "analyze", "report", "patterns", "info", "convert"} <= set(commands)
    for command in commands:
        assert stallwatch(command, "--help").stdout.startswith(f"Usage: stallwatch {command}")


def test_patterns_are_listed_and_explained_and_the_reference_is_current():
    assert re.search(r"^late_sender +How long", stallwatch("patterns").stdout, re.M)
    assert "Try: Even out" in stallwatch("patterns", "mpi_latesender").stdout
    assert stallwatch("patterns", "--format",
                      "markdown").stdout == (ROOT / "docs" / "patterns.md").read_text(), "make docs"


@pytest.mark.long
def test_thousands_of_ranks_need_few_descriptors():
    generate("run.sw", "halo", 4096, 20)
    done = run("sh", "-c", 'ulimit -n 64; exec "$@"', "sh", STALLWATCH, "analyze", "run.sw", "--format", "json")
    counts = json.loads(done.stdout)["run"]
    assert (counts["processes"], counts["messages"], counts["partial"]) == (4096, 4096 * 4 * 20, False)


@pytest.mark.long
def test_memory_stays_flat_up_to_a_hundred_million_events():
    short, long = (measure(generate(f"{steps}.sw", "wildcard", 64, steps)) for steps in (4550, 45500))
    assert long.report["run"]["events"] > 1e8 and long.megabytes < 1.2 * short.megabytes
