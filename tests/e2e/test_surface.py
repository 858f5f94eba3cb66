"""What docs/compatibility.md promises is there, and nothing is promised by accident."""
import re
from pathlib import Path

import pytest

import surface
from frozen import FOLDER, V1
from harness import BUILD, ROOT, STALLWATCH, run, stallwatch

# The record of each handler.
RECORDS = {"event": "Event", "call": "Site", "send": "Message", "receive": "Message", "probe": "Message",
           "completion": "Completion", "polls": "Visits", "collective": "Collective", "rma": "Rma", "io": "FileAccess",
           "sync": "Sync", "profile": "Profile", "mark": "Probe"}


def promised(part):
    return (FOLDER / f"{part}.txt").read_text().splitlines()


@pytest.mark.parametrize("part", surface.PARTS)
def test_the_surface_is_the_listed_one(part):
    listed, present = set(promised(part)), set(surface.PARTS[part]())
    assert not listed - present, "These were released, and must stay:\n" + "\n".join(sorted(listed - present))
    assert not present - listed, (f"To promise these for good, add them to tests/compatibility/{part}.txt:\n"
                                  + "\n".join(sorted(present - listed)))


def test_each_listed_option_is_taken():
    """The list comes from the help, which could name an option that is gone."""
    listed = "\n".join(promised("commands"))
    for command, option, equals, choice in re.findall(r"^(\w+) (-[\w-]+)(=?)(\w*)$", listed, re.M):
        done = stallwatch(command, option, *[choice or "1"] * len(equals), "--help", status=None)
        assert "unknown option" not in done.stderr and (done.returncode == 0 or equals and not choice), done.stderr


def test_each_listed_variable_is_read():
    code = b"".join(file.read_bytes() for file in (STALLWATCH, BUILD / "lib/stallwatch/collector.so",
                                                   ROOT / "python/stallwatch/_library.py"))
    assert [name for name in promised("variables") if name.encode() not in code] == []


def test_each_listed_field_is_in_the_manual():
    manual = set(re.findall(r"\w+", " ".join(re.findall("`[^`\n]+`", "".join(
        page.read_text() for page in (ROOT / "docs").glob("*.md"))))))
    names = {name for line in promised("outputs") + promised("routes") for name in re.findall(r"\.([a-z]\w+)", line)}
    assert {re.sub("^(mpi|openmp)_", "", name) for name in names} - manual == set()


def members_of(name):
    """As a Lua list, with those of its base."""
    names = []
    for line in promised("lua"):
        names += [f'"{line.split(".")[1]}",'] if line.startswith(name + ".") else []
        names += [members_of(line.split()[2])[1:-1]] if line.startswith(name + " is ") else []
    return "{" + "".join(names) + "}"


# A record refuses a field that it lacks, and a plain table gives nil.
TOUCH = """local function touch(what, object, names, may_be_nil)
  for _, name in ipairs(names) do assert(object[name] ~= nil or may_be_nil, what .. " lacks " .. name) end
  print("touched " .. what)
end
"""


def test_a_pattern_gets_each_listed_field():
    assert {f"Pattern.on_{handler}" for handler in RECORDS} == {line for line in promised("lua") if ".on_" in line}
    handlers = "".join(f'on_{handler} = function(record, report) touch("{handler}", record, {members_of(name)}, true) '
                       f'touch("Report", report, {members_of("Report")}) end,\n' for handler, name in RECORDS.items())
    names = ", ".join(line.split()[1] for line in promised("lua") if line.startswith("global "))
    Path("all.lua").write_text(f"""{TOUCH}
        for _, global in ipairs({{ {names} }}) do assert(global) end
        return {{ {handlers} findings = function(results, report)
          local row = results:rows("mpi_latesender")[1]
          touch("Results", results, {members_of("Results")})
          touch("Verdict", report, {members_of("Verdict")})
          touch("Row", row, {members_of("Row")})
          touch("Region", results:region(row.node), {members_of("Region")})
        end }}""")
    touched = re.findall(r"touched (\w+)", stallwatch("analyze", V1 / "scripted.sw", "-j", 1, "-p", "all.lua").stderr)
    assert set(touched) == {*RECORDS, "Report", "Results", "Verdict", "Row", "Region"}


def test_a_query_gets_each_listed_field():
    Path("all.lua").write_text(f"""{TOUCH}
        local message = trace:messages()()
        touch("Trace", trace, {members_of("Trace")})
        touch("Location", trace.locations[1], {members_of("Location")})
        touch("TraceMessage", message, {members_of("TraceMessage")})
        touch("TraceEvent", message.send, {members_of("TraceEvent")}, true)
        touch("StackFrame", message.send:stack()[1], {members_of("StackFrame")})
        for _, key in ipairs({members_of("Conditions")}) do
          trace:events {{ [key] = key == "kind" and "send" or 1 }}
        end""")
    assert stallwatch("query", "all.lua", V1 / "scripted.sw").stdout.count("touched") == 5


def test_the_exit_statuses():
    stallwatch("check", V1 / "run.cube", "-b", "time > 0", status=0)
    stallwatch("check", V1 / "run.cube", "-b", "time == 0", status=1)
    stallwatch("check", "absent.cube", "-b", "time > 0", status=2)
    stallwatch("check", "--absent", status=2)
    stallwatch("record", "--", "sh", "-c", "exit 7", status=7)


@pytest.mark.parametrize("compiler", [["cc", "-xc", "-std=c11"], ["c++", "-xc++", "-std=c++11"]], ids=["C", "C++"])
def test_each_header_compiles_alone_and_the_library_links(compiler):
    flags = ["-Wall", "-Wextra", "-Werror", f"-I{BUILD}/include"]
    run(*compiler, *flags, "-fsyntax-only", *surface.HEADERS)
    Path("main.c").write_text("#include <stallwatch/event.h>\n"
                              "int main(void) { return *sw_kind_name(SW_SEND) != 's'; }\n")
    run(*compiler, *flags, "main.c", f"-L{BUILD}/lib", "-lstallwatch", f"-Wl,-rpath,{BUILD}/lib", "-o", "main")
    run("./main")
