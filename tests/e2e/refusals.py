"""Runs programs while the collector's requests for memory, files and threads fail; see programs/refusals/refuse.c."""
import json
import os
import re
import shutil
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from harness import BUILD, ROOT, run, stallwatch
from mpi import compile_with
from traces import summary

# A task's path says where it ran, a flush comes when it must, and samples and counters follow the clock.
STEADY = re.compile(r"^  \d+ (?:enter (?!\"TRACE BUFFER FLUSH)(.*?)(?: \w+=\S+)*$|"
                    r"(send|recv|coll_|rma_|io|mark|fork|team_|thread_|task_[ce])(\w*))", re.MULTILINE)
REQUEST = re.compile(r"\b(malloc|calloc|realloc|reallocarray|aligned_alloc|posix_memalign|strn?dup|v?asprintf|realpath|"
                     r"mmap|mremap|dlopen|on_exit|at_quick_exit|pthread_atfork|pthread_key_create|pthread_setspecific|"
                     r"pthread_create|mkdir|fopen|swc_pages_new|swc_arena_take|swc_map_set|"
                     r"swc_file_open|cs_open|cs_malloc)\(|"
                     r"SYS_(mmap|openat|write|symlinkat|timer_create|perf_event_open)\b|F_DUPFD_CLOEXEC")
FILE_REQUESTS = {"openat", "dup", "write", "symlinkat", "mkdir"}
# These libraries would take the calls of mmap for themselves.
UNHOOKED = {"OMPI_MCA_memory": "^patcher", "UCX_MEM_EVENTS": "no", "UCX_MEM_MMAP_HOOK_MODE": "none"}


def refusing():
    """The flags that link a program to the library."""
    if "_dl_find_object" not in run("cc", "-D_GNU_SOURCE", "-E", "-include", "dlfcn.h", "-xc", "/dev/null").stdout:
        pytest.skip("the C library is older than 2.35")
    return "-Wl,--no-as-needed", compile_with("cc", "refusals/refuse.c", "-shared", "-fPIC", "-static-libgcc")


@dataclass
class Outcome:
    output: tuple  # what the program gave: status, stdout and stderr
    warnings: list  # of `record`
    text: str  # of the trace; empty if it has no process
    partial: bool
    log: list

    @property
    def calls(self):
        return Counter(STEADY.findall(self.text)), "sample " in self.text, "page-faults value" in self.text

    @property
    def remarks(self):
        return set(re.findall(r"^  fact (?:warning|untraceable)\S* .*value=(.*)$", self.text, re.MULTILINE))


@dataclass
class Workload:
    command: list
    flags: list = field(default_factory=list)
    environment: dict = field(default_factory=dict)
    refused: set = field(default_factory=set)  # the points, also those that a lasting failure came to

    def record(self, analyzes=False, **settings):
        folder = Path(tempfile.mkdtemp(dir=".")).resolve()
        environment = {**os.environ, **UNHOOKED, **self.environment, "REFUSE_LOG": str(folder / "log"), **settings}
        (folder / "log").touch()
        # The small recorder leaves addresses as they are, which takes a fraction of the time.
        done = run(BUILD / "bin" / "stallwatch-record", "-o", "run.sw", *self.flags, "--", *self.command, cwd=folder,
                   env=environment, status=None, timeout=60)
        lines = done.stderr.splitlines()
        warnings = [line for line in lines if line.startswith("stallwatch: ")]
        shown = stallwatch("convert", "run.sw", "-", cwd=folder, status=None)
        assert shown.returncode == 0 or warnings, shown.stderr
        partial = "partial=yes" in shown.stdout or bool(shown.stdout) and summary("run.sw", cwd=folder)["partial"]
        if analyzes and partial and STEADY.search(shown.stdout):
            report = stallwatch("analyze", "run.sw", "-o", "run.cube", "--format", "json", cwd=folder).stdout
            assert json.loads(report)["run"]["partial"]
        outcome = Outcome((done.returncode, done.stdout, [line for line in lines if line not in warnings]), warnings,
                          shown.stdout, partial, (folder / "log").read_text().splitlines())
        shutil.rmtree(folder)
        return outcome

    def survey(self):
        """Records it without failures, and returns how often it came to each point."""
        done = run(*self.command, env={**os.environ, **UNHOOKED, **self.environment}, status=None)
        self.clean = self.record()
        assert self.clean.output == (done.returncode, done.stdout, done.stderr.splitlines())
        assert done.returncode in (0, 7) and done.stdout and self.clean.text and not self.clean.partial
        return Counter(self.clean.log)

    def refuse(self, point, nth, lasting, analyzes):
        """What became of the trace; None if this run did not come to the point."""
        settings = {"REFUSE_AT": point, "REFUSE_NTH": str(nth), **({"REFUSE_LASTING": "1"} if lasting else {})}
        outcome = self.record(analyzes, **settings)
        assert outcome.output == self.clean.output, outcome.output
        warnings = [line for line in outcome.warnings if line not in self.clean.warnings]
        assert len(warnings) <= 1 or lasting, warnings
        self.refused.update(outcome.log)
        if not outcome.log:
            return None
        if outcome.partial:
            assert "fact stopped" in outcome.text or lasting and point.split()[0] in FILE_REQUESTS
            return "partial"
        if outcome.calls == self.clean.calls:
            return "whole"
        if outcome.remarks - self.clean.remarks:
            return "remark"
        assert not outcome.text and len(warnings) == 1, "the loss is recorded nowhere"
        assert lasting and point.split()[0] in FILE_REQUESTS, "the trace could have said it"
        return "warning"

    def sweep(self, trials, analyzes=False):
        """Tries each (point, nth, lasting). Returns the points that failed, and how often each result came."""
        def attempt(trial):
            try:
                return self.refuse(*trial, analyzes)
            except Exception as error:
                return AssertionError(f"{trial} at {sorted(lines_of([trial[0]]))}: {str(error)[:600]}")

        with ThreadPoolExecutor(2) as pool:
            results = list(pool.map(attempt, trials))
        faults = [str(result) for result in results if isinstance(result, AssertionError)]
        assert not faults, "\n".join(faults)
        return {trial[0] for trial, result in zip(trials, results) if result}, Counter(results)


def lines_of(points):
    """The (file, line) of each frame of the points, inlined ones included."""
    addresses, lines = {}, set()
    for point in points:
        for library, _, address in (frame.partition("+") for frame in point.split()[1:]):
            addresses.setdefault(library, set()).add(address)
    for library, wanted in addresses.items():
        places = run("addr2line", "-i", "-e", BUILD / "lib" / "stallwatch" / library, *wanted).stdout
        lines |= {(file, int(line)) for file, line in re.findall(r"((?:collector|tracefmt)/[\w/.]+):(\d+)", places)}
    return lines


def requests_in_source():
    """{(file, line): (function, text)} for each line of the collector that asks for memory, a file or a thread."""
    sites = {}
    for path in [*ROOT.glob("collector/**/*.[ch]"), ROOT / "tracefmt" / "bytes.c"]:
        function = None
        for number, line in enumerate(path.read_text().splitlines(), 1):
            if head := re.match(r"\w.*?(\w+)\(", re.sub(r"__attribute__\(\(.*?\)\) ?", "", line)):
                function, line = head[1], line.partition("{")[2]
            if REQUEST.search(line) and not line.lstrip().startswith(("/*", "* ")):
                sites[str(path.relative_to(ROOT)), number] = function, line.strip()
    return sites


def missed_sites(points):
    """The sites that no point has on its stack, as "file function". A call that ends its function leaves no frame, and
    counts if a call of that function is on the stack."""
    lines = lines_of(points)
    reached = "\n".join((ROOT / file).read_text().splitlines()[number - 1] for file, number in lines)
    return [f"{file} {function}" for (file, number), (function, text) in requests_in_source().items()
            if (file, number) not in lines and not (re.match(r"return \w+\(", text) and f"{function}(" in reached)]
