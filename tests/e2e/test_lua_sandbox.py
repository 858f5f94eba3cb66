"""A pattern reaches no file, command or foreign function unless STALLWATCH_LUA_TRUSTED names it."""
import json
import os
from pathlib import Path

import pytest

from analysis import analyze, write_script
from harness import refusal, stallwatch
from watched import binary

LATE = "0..70 work | 70..75 MPI_Send: send to=1", "20..80 MPI_Recv: recv from=0"
# Each makes the file "made" if it can.
PROBES = {"io": "io.open('made', 'w'):close()", "os": "os.execute('touch made')",
          "ffi": "local ffi = require('ffi') ffi.cdef('int creat(const char *, int);') ffi.C.creat('made', 384)"}


def pattern(text, name="my.lua"):
    Path(name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return name


def trusting(*names):
    return {**os.environ, "STALLWATCH_LUA_TRUSTED": ":".join(map(str, names))}


def printed(text, **options):
    return stallwatch("analyze", write_script(*LATE), "-j", 1, "-p", pattern(text), **options).stderr.splitlines()


def test_of_luajits_globals_and_modules_a_pattern_has_only_the_documented_ones():
    listing = pattern("""for name in pairs(_G) do print(name) end
        for _, list in ipairs({ package.loaded, package.preload }) do for name in pairs(list) do print(name) end end
        return {}""", "all.lua")
    done = stallwatch("analyze", write_script(*LATE), "-p", listing, env=trusting(listing))
    names = set(done.stderr.split())
    assert {"io", "os", "ffi", "debug", "coroutine", "loadstring", "getfenv", "getmetatable", "leash"} <= names
    attempts = [f"if pcall(function() return {name} end) then print('{name}') end" for name in names if "." not in name]
    attempts += [f"if pcall(require, '{name}') then print('module {name}') end" for name in names]
    assert set(printed("\n".join(attempts) + " return {}")) == set(
        "assert error ipairs math pairs pcall print require select setmetatable string table tonumber tostring type "
        "unpack".split())


def test_no_table_that_a_pattern_is_given_holds_a_pointer_and_no_function_gives_bytecode():
    assert set(printed("""local function look(value, seen)
          if type(value) == "table" and not seen[value] then
            seen[value] = true
            for key, item in pairs(value) do look(key, seen) look(item, seen) end
          end
          print(type(value))
        end
        local function handler(...) look({ ... }, {}) end
        assert(not string.dump and not ("").dump and not pcall(setmetatable, string, {}))
        return { on_event = handler, on_call = handler, on_send = handler, on_completion = handler,
          on_profile = handler, borrows = true, stateless = true,
          on_receive = function(message, report)
            handler(message.send, pcall(setmetatable, message, {}) or pcall(setmetatable, report, {}) or "protected")
          end,
          findings = function(results)
            assert(not (results.metrics or results.counters or results.add or results.define))
            handler(results.run, results:rows("time"), results:region(0), results:callpath(0), results:labels("time"))
          end }""")) == {"table", "string", "number", "boolean"}


@pytest.mark.parametrize("prefix", [b"", b"\xef\xbb\xbf", b"#!x\n"])
def test_bytecode_is_refused_also_after_what_lua_skips(prefix):
    maker = pattern(f"io.open('code', 'w'):write(string.dump(load([[{PROBES['io']}]])))", "maker.lua")
    stallwatch("query", maker, write_script(*LATE), env=trusting(maker))
    code = Path("code").read_bytes()
    assert code.startswith(b"\x1bLJ")
    for text in (code, code.replace(b"\0", b"\1")):  # the second gets past the test for NUL bytes
        assert "my.lua" in refusal("analyze", "script.txt", "-p", pattern(prefix + text))
    assert "my.lua" in refusal("query", "my.lua", "script.txt") and not Path("made").exists()


@pytest.mark.parametrize("text", [
    "return { derive = print }", "return { summary = print }", "return { verdict = print }",
    "return { metrics = function(all) all[1].number = 1e9 return {} end }",
    "return { metrics = { { id = 'a', part = 'critical_path' } } }",
    "return { findings = function(_, r) r:finding({ id = 'a', seconds = 1, text = '', supersedes = print }) end }"])
def test_the_hooks_of_the_built_in_patterns_are_refused(text):
    assert refusal("analyze", write_script(*LATE), "-p", pattern(text)).startswith("stallwatch: my.lua:")


def test_what_a_pattern_changes_in_its_modules_records_and_results_changes_nothing_else():
    expected = analyze(write_script(*LATE))
    result = analyze("script.txt", "-p", pattern("""
        require("lib.mpi").blocking.MPI_Recv = "never"
        require("lib.shares").OUTSIDE[1][1] = "time"
        return { on_completion = function(call) call.enter_ns, call.path, call._node = 1e9, 1e9, 1e9 end,
          findings = function(results) results.run.partial, results.run.processes = true, 9 end }"""))
    assert (result.report, result.cells) == (expected.report, expected.cells)


def test_a_record_that_changes_while_it_is_read_cannot_point_outside_the_cube():
    result = analyze(write_script(*LATE), "-p", pattern("""
        return { metrics = { { id = "mine", wait = true } }, on_receive = function(message, report)
          local reads = 0
          local shifty = setmetatable({}, { __index = function(_, key)
            reads = reads + (key == "path" and 1 or 0)
            return key == "path" and reads > 1 and 2e9 or message[key]
          end })
          report:wait("mine", shifty, 5, { enter_ns = 0, leave_ns = 0, time_ns = 0, location = 0, path = 2e9 })
        end }"""))
    assert result.by_place("mine") == {("MPI_Recv", 1): 5}


@pytest.mark.parametrize("probe", PROBES)
def test_only_a_file_that_the_variable_names_has_files_commands_and_ffi(probe):
    command = "analyze", write_script(*LATE), "-p", pattern("return {}", "other.lua"), "-p", pattern(
        f"return {{ on_receive = function()\n{PROBES[probe]} end }}")
    for environment in (os.environ, trusting("other.lua", ".", "1", "")):
        message = refusal(*command, env=environment)
        assert "my.lua:2: " in message and f"'{probe}'" in message and "STALLWATCH_LUA_TRUSTED" in message
    assert not Path("made").exists()
    stallwatch(*command, env=trusting("absent.lua", Path("my.lua").resolve()))
    assert Path("made").exists()


def test_the_same_holds_in_queries_and_in_watch():
    trace, script = binary(write_script(*LATE)), pattern(PROBES["io"] + " return {}")
    assert "STALLWATCH_LUA_TRUSTED" in refusal("query", script, trace)
    line = json.loads(stallwatch("watch", trace, "--once", "--format", "json", "-p", script).stdout)
    assert "STALLWATCH_LUA_TRUSTED" in line["problems"][0] and not Path("made").exists()
    for command in (("query", script, trace), ("watch", trace, "--once", "-p", script)):
        stallwatch(*command, env=trusting(script))
        Path("made").unlink()


def test_a_trusted_file_keeps_its_limits_also_in_a_coroutine():
    pattern("while true do\ncoroutine.resume(coroutine.create(function() while true do end end)) end")
    assert "my.lua:1: stopped after 0.02 s" in refusal("analyze", write_script(*LATE), "-p", "my.lua",
                                                       env={**trusting("my.lua"), "STALLWATCH_LUA_SECONDS": "0.02"})
