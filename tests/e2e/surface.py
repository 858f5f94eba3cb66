"""Lists what today's build offers to other programs, a line for each thing, as tests/compatibility has it."""
import inspect
import json
import re
import sys
from pathlib import Path

from analysis import write_script
from frozen import V1, printed
from harness import BUILD, ROOT, run, stallwatch
from watched import Watcher, lines_of

HEADERS = sorted((ROOT / "tracefmt/include/stallwatch").glob("*.h"))
ANNOTATE = ROOT / "collector/include/stallwatch"
GROWING = re.compile("SW_(KIND|COLL_OP|DEF_KIND|PARADIGM|ROLE)_END")
SCRIPTED = V1 / "scripted.sw"


def commands():
    """A `=` stands for a value that must be given."""
    for command in re.findall(r"^  (\w+)  ", stallwatch("--help").stdout, re.M):
        yield command
        text = stallwatch(command, "--help").stdout
        yield from (f"cube {tool}" for tool in re.findall(r"^  (\w+) [A-Z]", text, re.M) if command == "cube")
        for head in re.findall(r"^ {2,8}(-.*?)(?:  |$)", text, re.M):
            for short, name, value in re.findall(r"(?:(-\w), )?(--[\w-]+)( [A-Z]| \w+\|[\w|]+)?", head):
                yield from (f"{command} {option}{'=' * bool(value)}" for option in (short, name) if option)
                yield from (f"{command} {name}={word}" for word in value.strip().split("|") if "|" in value)


def variables():
    """Those that the manual names."""
    for page in (ROOT / "docs").glob("*.md"):
        yield from set(re.findall(r"\bSTALLWATCH_[A-Z_]*[A-Z]\b", page.read_text())) - {"STALLWATCH_DISABLE"}


def metrics():
    reference = stallwatch("patterns", "--format", "markdown").stdout
    units = dict(re.findall(r"^\| `(\w+)` \|[^|]*\| (\w+) \|", reference, re.M))
    yield from (f"metric {name} {unit}" for name, unit in units.items())
    yield from (f"live {metric['id']} {metric['unit']}" for metric in printed("watch", "--list")
                if metric["id"] not in units)
    rules = "".join(file.read_text() for file in (ROOT / "patterns").rglob("*.lua"))
    for kind, page, start, end in (("finding", "findings.md", "## Others", "## Counters"),
                                   ("counter", "findings.md", "## Counters", "## Examples"),
                                   ("machine", "machine.md", "| `id` |", "## Who is blamed")):
        section = (ROOT / "docs" / page).read_text().split(start)[1].split(end)[0]
        for name in set(re.findall(r"`([a-z]\w+)`", section)) - {"id", "counters", "counter_NAME"}:
            assert re.search(rf'"{name}"|\b{name} =', rules), f"docs/{page} has {name}, and no pattern has"
            yield f"{kind} {name}"


MAPS = {"waits", "labels", "selector", "facts", "events_by_kind"}  # objects whose keys are data
TREES = re.compile(r"(\.(?:callers|groups)\[\])\1")
TYPES = {bool: "boolean", int: "number", float: "number", str: "text"}


def fields(value, path):
    if isinstance(value, dict):
        for key, member in value.items():
            yield from fields(member, f"{path}.{'*' if path.rsplit('.')[-1] in MAPS else key}")
    elif isinstance(value, list):
        for item in value:
            yield from fields(item, TREES.sub(r"\1", path + "[]"))
    elif value is not None:
        yield f"{path} {TYPES[type(value)]}"


def deadlock():
    return write_script(*(f"rank {rank} partial=yes|0 enter main|1s enter solve@a.c:10/MPI_Recv from={1 - rank} tag=0|"
                          "9s sample main period=1" for rank in (0, 1)))


def reports():
    """Runs that between them have every part of a report."""
    Path("ratio.lua").write_text('return { metrics = { { id = "rate", ratio = { "bytes_sent", "runtime" }, '
                                 'better = "higher" } } }')
    for name in "openmp", "attached", "functions", "sampled":
        yield printed("analyze", V1 / f"{name}.sw")
    yield printed("analyze", SCRIPTED, "-p", "ratio.lua", "--clock-correction", "on")
    yield printed("analyze", SCRIPTED, "--from", "1ms", "--to", "99ms", "--ranks", "0", "--region", "steps",
                  "-o", "part.cube")
    yield printed("analyze", deadlock())
    yield printed("analyze", write_script(
        "fact cgroup value=/a|fact pod value=b|fact pod_name value=c|fact container value=d|"
        "fact container_name value=e|"
        "fact attached value=system|fact cpu_quota value=0.5|fact cpu_quota_cgroup value=/a|fact throttled value=f|"
        "fact processors value=1|fact labels value=example.org/disk=hdd|"
        "usage process from=0 to=1s cpu=100ms queued=300ms throttled=300ms periods=9 throttled_periods=5|"
        "0 enter main|1s sample main period=1s|1s leave", "0..1s main"))
    stallwatch("cube", "diff", "openmp.cube", "sampled.cube", "-o", "difference.cube")
    difference = printed("report", "difference.cube")
    del difference["difference"]["operands"]  # for the text form and the viewer
    yield difference


def outputs():
    for report in reports():
        yield from fields(report, "report")
    yield from fields(printed("report", "scripted.cube", "openmp.cube", "sampled.cube"), "scaling")
    yield from fields(printed("report", "openmp.cube", "--group-by", "host,function,stack"), "groups")
    yield from fields(printed("check", "openmp.cube", "absent.cube", "-b", "mpi_latesender < 1ns", "--baseline",
                              "sampled.cube", status=2), "check")
    yield from fields(printed("info", SCRIPTED), "info")
    yield from fields(printed("host"), "host")
    yield from fields(printed("watch", "--list"), "watch-list")
    yield from fields(lines_of(SCRIPTED, "--by-process", "-m", "time,against=residual", "--interval", "50ms"), "watch")
    for trace in SCRIPTED, V1 / "attached.sw":
        yield from fields(printed("capacity", trace), "capacity")
    for name, *command in (("dump", "cube", "dump", "openmp.cube"), ("events", "events", SCRIPTED),
                           ("messages", "events", SCRIPTED, "--messages"), ("jobs", "watch", V1),
                           ("watch", "watch", SCRIPTED)):
        yield from fields(printed(*command), name) if name != "watch" else ()
        columns = stallwatch(*command, "--format", "csv").stdout.splitlines()[0].split(",")
        yield from (f"{name}.csv column {number} {column}" for number, column in enumerate(columns, 1))


def routes():
    definition = {"metric": "time", "name": "a", "show": "mean", "clock": "wall", "against": "residual", "host": "*",
                  "process": "0", "function": "*", "module": "*"}
    with Watcher(SCRIPTED, "--serve", "-m", "time,against=residual") as watcher:
        watcher.first(lambda line: line["state"] == "ended")
        for method, route, body, status in (
                ("GET", "", None, 200), ("GET", "/metrics", None, 200), ("GET", "/measurements", None, 200),
                ("GET", "/measurements/1?since=0", None, 200), ("POST", "/measurements", definition, 201),
                ("PUT", "/measurements/1", {"metric": "mpi", "partner": "1", "file": "*"}, 200),
                ("DELETE", "/measurements/1", None, 200), ("GET", "/measurements/1", None, 404),
                ("POST", "/measurements", {}, 400), ("POST", "/release", {}, 200)):
            name = f"{method} /api/live{route.replace('/1', '/ID')} {status}"
            yield name
            yield from fields(watcher.ask(route, method, body, status), name + " ")
        with watcher.open("/events?every=0.1") as stream:
            event = json.loads(next(line for line in stream if line.startswith(b"data:"))[5:])
        yield from (f"GET /api/live/events?every=0.1 200 .{key}" for key in event)


def lua():
    """The types in patterns/meta, but for what only the built-in patterns may rely on."""
    for file in (ROOT / "patterns/meta").glob("*.lua"):
        for head, body in re.findall(r"^---@class sw\.(.*)\n((?:---@field .*\n)*)", file.read_text(), re.M):
            name, _, base = head.partition(": sw.")
            for field, rest in re.findall(r"^---@field (\w+)\?? (.*)", body, re.M):
                if not re.search("built-in|set by the host", head + rest):
                    yield f"{name}.{field}"
            yield from [f"{name} is {base}"] if base else []
    rules = (ROOT / "docs/writing-patterns.md").read_text().split("The language is")[1].split("no other globals")[0]
    yield from (f"global {name}" for name in re.findall(r"`(\w+)`", rules) if name != "random")


def python():
    sys.path.insert(0, str(BUILD / "lib" / "python"))
    import stallwatch as module
    with module.Trace(SCRIPTED) as trace:
        event = trace.event(0, 0)
        yield from module.__all__
        for instance in trace, trace.locations[0], event, event.stack()[0], next(trace.messages()):
            for name in dir(instance):
                member = getattr(instance, name)
                if not name.startswith("_"):
                    parameters = f"({', '.join(inspect.signature(member).parameters)})" if callable(member) else ""
                    yield f"{type(instance).__name__}.{name}{parameters}"
        yield from (f"event_columns {name}" for name in trace.event_columns())
        yield from (f"message_columns {name}" for name in trace.message_columns())


def without_comments(file):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", file.read_text(), flags=re.S)


def c_layouts(source):
    """Each enumerator's number, each structure's size, and each field's type and place, as a compiler sees them."""
    numbers = [(name, name) for body in re.findall(r"enum (?:\w+ )?{(.*?)}", source, re.S)
               for name in re.findall(r"(?:^|,)\s*(SW_\w+)", body) if not GROWING.fullmatch(name)]
    for name, body in re.findall(r"^struct (\w+) {(.*?)^};", source, re.S | re.M):
        if name not in ("sw_def", "sw_process_info"):  # their comments say that they grow
            numbers.append((f"struct {name} has the size", f"sizeof(struct {name})"))
        for declaration in re.sub(r"union {|};", "", body).split(";")[:-1]:
            kind, members = re.fullmatch(r"\s*((?:const )?(?:struct )?\w+) (.*)", declaration, re.S).groups()
            for member in members.split(", "):
                field = re.search(r"\w+", member)[0]
                if field not in ("reserved", "memory", "memory_size"):
                    numbers.append((f"struct {name} has {kind} {member} at", f"offsetof(struct {name}, {field})")
                                   if ":" not in member else (f"struct {name} has {kind} {field} of bits", member[-2:]))
    includes = "".join(f"#include <stallwatch/{header.name}>\n" for header in HEADERS)
    prints = "".join(f'printf("{text} %ld\\n", (long)({number}));\n' for text, number in numbers)
    Path("layouts.c").write_text(f"{includes}int main(void) {{\n{prints}}}\n")
    run("cc", "layouts.c", f"-I{BUILD}/include", "-o", "layouts")
    return run("./layouts").stdout.splitlines()


def c():
    source = "".join(map(without_comments, HEADERS))
    yield from (f"#include <stallwatch/{header.name}>" for header in HEADERS + sorted(ANNOTATE.iterdir()))
    yield from re.findall(r'^#define SW_\w+ ".*"', source, re.M)
    yield from c_layouts(source)
    annotations = without_comments(ANNOTATE / "annotate.h")
    function = r"^(?:SW_API|static inline|typedef|static STALLWATCH_FUNCTION_) ([^(;]*[a-z\d])\((.*?)\)"
    for start, parameters in re.findall(function, source + annotations, re.M | re.S):
        types = [re.sub(r"(?<=[ *])\w+$", "", " ".join(words.split())).strip() for words in parameters.split(",")]
        yield f"{start}({', '.join(types)})"
    yield from (f"macro {name}" for name in re.findall(r"#define (stallwatch_\w*[a-z])\(", annotations))
    yield from (f"C++ stallwatch::{name}" for name in re.findall(r"^STALLWATCH_GUARD_\((\w+)\)", annotations, re.M))
    for names in re.findall(r"public :: (.*)", (ANNOTATE / "annotate.f90").read_text()):
        yield from (f"Fortran {name}" for name in names.split(", "))
    # Programs that were built with the header have these inside them.
    for name, number in re.findall(r"(stallwatch_\w+)\([^)]*\) { stallwatch_call_\((\d+)", annotations):
        yield f"{name} is operation {number}"
    exports = run("nm", "-D", "--defined-only", BUILD / "lib/stallwatch/collector.so").stdout
    yield from (f"the collector exports {name}" for name in re.findall(r" (stallwatch_\w+)", exports))


PARTS = {part.__name__: part for part in (commands, variables, metrics, outputs, routes, lua, python, c)}
