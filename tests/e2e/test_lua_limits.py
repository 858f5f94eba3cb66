"""A user's pattern that never returns or keeps too much is stopped, and any other runs as it was written."""
import json
import os
import pty
import subprocess
import termios
from pathlib import Path

import pytest

from analysis import write_script
from harness import BUILD, STALLWATCH, refusal, run, stallwatch
from mpi import need
from watched import binary, by_name, measuring

LIMITS = {**os.environ, "STALLWATCH_LUA_SECONDS": "0.02", "STALLWATCH_LUA_MEGABYTES": "20"}
PATIENT = {**LIMITS, "STALLWATCH_LUA_SECONDS": "60"}


def arguments(*texts, calls=1, ranks=2):
    for i, text in enumerate(texts):
        Path(f"{i}.lua").write_text(text)
    trace = write_script(*["|".join(f"{t}..{t + 1} work" for t in range(calls))] * ranks)
    return ["analyze", trace, *(f"-p{i}.lua" for i in range(len(texts)))]


def handler(body, name="on_call", metrics=""):
    return f"local kept = {{}}\nreturn {{ metrics = {{ {metrics} }}, {name} = function(call, report)\n{body}\nend }}"


@pytest.mark.parametrize("body", [
    "while true do end", "local x = 0 repeat x = x + 1 until x < 0", "for _ = 1, math.huge do end",
    "::again:: goto again", "local function f(n) return f(n + 1) end f(0)",
    "local function f(n) return n < 2 and 1 or f(n - 1) + f(n - 2) end f(200)",
    "for _ in function() return 1 end do end", "while true do pcall(function() while true do end end) end",
    "pcall(pcall, function() while true do end end)", "('xxxx'):gsub('x', function() while true do end end)",
    "table.sort({ 1, 2 }, function() while true do end end)",
    "local _ = setmetatable({}, { __index = function() while true do end end }).x",
    "require('lib.shares').inclusive({ nodes = 1e18, region = type }, {})",
    "while true do report:add('visits', call.path, 1) end"])
def test_an_endless_handler_is_stopped_at_its_line(body):
    assert "0.lua:3: stopped after 0.02 s, since it seems to loop" in refusal(*arguments(handler(body)), env=LIMITS)
    assert not Path("script.cube").exists()


def test_loading_and_findings_are_stopped_too():
    assert "0.lua:2: stopped after 0.02 s" in refusal(*arguments("\nwhile true do end"), env=LIMITS)
    assert "0.lua:3: stopped after 0.2 s" in refusal(*arguments(handler("while true do end", "findings")), env=LIMITS)


@pytest.mark.parametrize("body, place", [
    ("while true do kept[#kept + 1] = { 1, 2, 3, 4 } end", "0.lua:3"),
    ("local s = 'x' while true do s = s .. s end", "0.lua"),
    ("kept[1] = ('x'):rep(1e9)", "0.lua"), ("local i = 0 while true do i = i + 1 kept[i] = i end", "0.lua"),
    ("pcall(string.rep, 'x', 1e9)", "0.lua:3"), ("local _ = ('x'):rep(1e5):gsub('x', ('y'):rep(1e4))", "0.lua"),
    ("local s = ('x'):rep(1e6) for i = 1, 1000 do kept[i] = s end table.concat(kept)", "0.lua"),
    ("for i = 1, math.huge do report:add('mine', call.path, 1, i) end", "0.lua:3"),
    ("while true do report:wait('mine', call, 1) end", "0.lua:3")])
def test_a_handler_that_eats_memory_is_stopped(body, place):
    message = refusal(*arguments(handler(body, metrics="{ id = 'mine', wait = true }")), env=PATIENT)
    assert place in message and "stopped, since it keeps more than 20 MB" in message


@pytest.mark.parametrize("text", [
    "local kept = {} while true do kept = { kept } end", handler("while true do kept = { kept } end", "findings"),
    handler("local s = ('x'):rep(1e6) for _ = 1, 1e5 do report:note(s) end", "findings"),
    "local s, list = ('x'):rep(1e6), {} for i = 1, 400 do list[i] = { id = 'm' .. i, name = s } end "
    "return { metrics = list }",
    handler("for i = 1, 999 do kept[i] = kept end "
            "report:finding({ id = 'a', seconds = 1, text = '', row = { node = 0, ranks = kept } })", "findings")])
def test_memory_counts_while_loading_and_in_findings_also_if_the_host_would_have_to_copy_it(text):
    assert "0.lua" in (message := refusal(*arguments(text), env=PATIENT)) and "keeps more than 20 MB" in message


@pytest.mark.parametrize("workers", [1, 4])
def test_memory_counts_over_all_locations_of_a_worker(workers):
    command = *arguments(handler("kept[1] = ('x'):rep(1e6) .. call.location"), ranks=200), "-j", workers
    assert "0.lua: stopped, since it keeps" in refusal(*command, env=PATIENT)


def test_one_message_tells_of_a_loop_on_all_locations_or_on_the_last_alone():
    for condition in ("true", "call.rank == 63"):
        command = *arguments(handler(f"while {condition} do end"), ranks=64), "-j", 4
        assert "0.lua:3: stopped after 0.02 s" in refusal(*command, env=LIMITS)


BACKTRACKS = "local _ = ('a'):rep(60):find(('a*'):rep(30) .. 'b')"
STUCK = "0.lua: stopped after 1.04 s, since it seems stuck in a library call"


@pytest.mark.parametrize("text, words", [(handler(BACKTRACKS), STUCK), *(
    pytest.param(*case, marks=pytest.mark.long) for case in [
        (BACKTRACKS, STUCK), (handler(BACKTRACKS, "findings"), STUCK.replace("1.04", "1.4")),
        (handler("table.move({}, 1, 1e15, 2)"), STUCK),
        (handler("pcall(string.gsub, ('a'):rep(1e6), '.-b', '')"), STUCK)])])
def test_a_library_call_that_does_not_return_ends_the_analysis_and_leaves_no_file(text, words):
    assert words in refusal(*arguments(text), "-j2", env=LIMITS, timeout=60)
    assert sorted(os.listdir()) == ["0.lua", "script.txt"]


def test_an_error_object_cannot_loop_either():
    body = "error(setmetatable({}, { __tostring = function() while true do end end }))"
    assert "0.lua:3: failed" in refusal(*arguments(handler(body)), env=LIMITS)


@pytest.mark.parametrize("text, words", [
    ("\nwhile true do trace:event(0, 0) end", "0.lua:2: stopped after 0.2 s"),
    ("kept = {} while true do pcall(table.insert, kept, trace:event(0, 0)) end", "keeps more than 20 MB"),
    pytest.param(BACKTRACKS, STUCK.replace("1.04", "1.4"), marks=pytest.mark.long)])
def test_a_query_is_stopped_too(text, words):
    message = refusal("query", "0.lua", arguments(text)[1], env=PATIENT if "MB" in words else LIMITS)
    assert message.startswith("stallwatch: 0.lua:") and words in message


@pytest.mark.long
@pytest.mark.parametrize("body, words", [("while call.rank == 1 do end", "0.lua:3: stopped"), (BACKTRACKS, STUCK)])
def test_the_ranks_of_stallwatch_mpi_end_with_a_pattern_that_was_stopped(body, words):
    done = run(need("mpirun"), "-n", 2, need(BUILD / "bin" / "stallwatch-mpi"), *arguments(handler(body)), status=2,
               env={**os.environ, **LIMITS}, timeout=60)
    assert words in done.stderr and not Path("script.cube").exists()


@pytest.mark.long
def test_watch_gives_the_terminal_back_before_it_ends_for_a_stuck_library_call():
    _, trace, pattern = arguments(handler(f"if call.enter_ns > 5 then {BACKTRACKS} end"), calls=10)
    ours, theirs = pty.openpty()
    before = termios.tcgetattr(theirs)
    watch = subprocess.Popen(["setsid", "--wait", "--ctty", "timeout", "--foreground", "60", STALLWATCH, "watch",
                              binary(trace), pattern], stdin=theirs, stdout=theirs, stderr=theirs,
                             env={**LIMITS, "TERM": "xterm"})
    assert watch.wait() == 2 and termios.tcgetattr(theirs) == before
    os.set_blocking(ours, False)
    shown = os.read(ours, 1 << 16).decode()
    assert shown.index("\033[?1049h") < shown.index("\033[?1049l") < shown.index(STUCK)


def test_the_pattern_that_keeps_the_memory_is_blamed_and_not_the_one_that_runs():
    hoarder = handler("kept[1] = kept[1] or ('x'):rep(6e6) .. call.location kept[2] = kept[2] or kept[1] .. 'y'")
    busy = handler("for _ = 1, 5000 do kept[1] = {} end")
    assert "0.lua: stopped, since it keeps" in refusal(*arguments(hoarder, busy), "-j1", env=PATIENT)


def test_garbage_does_not_count():
    stallwatch(*arguments(handler("for i = 1, 300 do kept[1] = ('x'):rep(1e4) .. i end"), calls=20), env=PATIENT)


def test_the_guard_changes_no_string_comment_or_name():
    text = """\ufeff#!/usr/bin/env stallwatch do 'x
        --[==[ function ( ]] " do ]==] -- it's a repeat
        local t = { goto_ = "do", [ [[do]] ] = 'function() \\' repeat \\\\', done = [=[ do ]] do]=], goto = 1 }
        local n, undo = t.goto and 0, "do"
        for i = 1, 3 do if i == 2 then goto --[[ do ]] continue end local _ = i n = n + i ::continue:: end
        local function f(a --[[ ) ]], ...) (print)(a, ...) return end
        return { findings = function() f(t.goto_, t["do"], t.done, n, undo) end }"""
    assert stallwatch(*arguments(text)).stderr == "do\tfunction() ' repeat \\\t do ]] do\t4\tdo\n"


def test_a_limit_must_be_a_number():
    assert "STALLWATCH_LUA_SECONDS needs a number above 0, not 'soon'" in refusal(
        *arguments("return {}"), env={**LIMITS, "STALLWATCH_LUA_SECONDS": "soon"})


def counter(name, body=""):
    return (f'local kept, n = {{}}, 0\nreturn {{ metrics = {{ {{ id = "{name}", unit = "occ" }} }},'
            f'on_call = function(call, report)\n'
            f'n = n + 1 if n == 3 then {body} end report:add("{name}", call.path, n) end }}')


@pytest.mark.parametrize("body, words", [
    ("error('broken')", "0.lua:3: broken"), ("while true do end", "0.lua:3: stopped after"),
    ("pcall(function() while true do end end)", "0.lua:3: stopped after"),
    ("kept[1] = ('x'):rep(1e9)", "0.lua: stopped, since it keeps")])
def test_watch_reports_a_bad_metric_and_the_others_go_on_with_their_state(body, words):
    _, trace, *patterns = arguments(counter("bad", body), counter("good"), "return {", calls=10)
    done = stallwatch("watch", binary(trace), "--format", "json", *patterns, *measuring("bad", "good", "visits"),
                      env=LIMITS)
    last = json.loads(done.stdout.splitlines()[-1])
    assert by_name(last) == {"bad": 1 + 2, "good": 2 * sum(range(1, 11)), "visits": 20}
    assert [problem[:7] for problem in last["problems"]] == ["2.lua:1", words[:7]] and words in last["problems"][1]
    assert by_name(last, "error") == {"bad": last["problems"][1], "good": None, "visits": None}
