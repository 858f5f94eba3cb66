"""What keeps a long recording within bounds, and what is left of it when it is stopped or killed."""
import os
import random
import re
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import recorded
from analysis import analyze
from harness import BUILD, STALLWATCH, refusal, run, stallwatch, timed
from mpi import MPICH, OPENMPI, compile_with
from refusals import refusing
from test_collector_guest import need_namespaces
from traced import facts
from traces import summary

INCLUDE = f"-I{BUILD / 'include'}"
CAPPED = "Recording stopped at the size that --max-size allows."


def serial(*flags):
    return compile_with("cc", "refusals/limits.c", INCLUDE, *flags)


def parallel(mpi, *flags):
    return mpi.build("refusals/limits.c", INCLUDE, "-DWITH_MPI", *flags)


def size_of(trace="run.sw"):
    return sum(path.lstat().st_size for path in Path(trace).iterdir())


def marks():
    """Of a trace that must be whole."""
    info = summary("run.sw")
    assert not info["partial"]
    return info["events_by_kind"]["mark"]


def expect_stopped(done, sentence, word):
    """One warning, and the report gives the same reason. Returns the analysis."""
    assert done.stderr == f"stallwatch: warning: run.sw: {sentence}\n"
    assert set(facts("stopped")) == {word}
    result = analyze("run.sw")
    assert result.run["partial"] and result.run["damaged_blocks"] == 0 and not result.report.get("hang")
    assert sentence in " ".join(stallwatch("report", "out.cube").stdout.split())
    return result


@pytest.mark.parametrize("where", ["alone", "around", "inside"])
def test_max_size_caps_the_whole_trace_and_the_result_says_why_it_is_partial(where):
    ranks, record = 1 if where == "alone" else 4, [STALLWATCH, "record", "-o", "run.sw", "--max-size", "2MB", "--"]
    command = {"alone": lambda: [*record, serial()],
               "around": lambda: [*record, *OPENMPI.command(4, parallel(OPENMPI))],
               "inside": lambda: OPENMPI.command(4, *record, parallel(OPENMPI))}[where]()
    done = run(*command, "flood", 300_000 // ranks)
    assert done.stdout == "done\n" * ranks and 1.6e6 < size_of() <= 2e6
    assert len(list(Path("run.sw").glob("*.sym"))) == (4 if where == "inside" else 1)
    assert expect_stopped(done, CAPPED, "max-size").run["processes"] == ranks
    stallwatch("check", "out.cube", "--budget", "time < 1000s", status=1)


def test_max_size_holds_for_many_processes_and_for_those_that_start_too_late():
    script = 'for i in $(seq 60); do "$0" flood 1000 & done; wait; "$0" flood 0'
    done = stallwatch("record", "-o", "run.sw", "--max-size", "200kB", "sh", "-c", script, serial())
    assert done.stdout == "done\n" * 61 and size_of() <= 200e3
    assert expect_stopped(done, CAPPED, "max-size").run["events"] > 5000


def test_a_trace_below_max_size_is_whole_and_force_gives_the_room_anew():
    for _ in range(2):
        assert stallwatch("record", "-fo", "run.sw", "--max-size", "1M", serial(), "flood", 60_000).stderr == ""
        assert marks() == 60_000 and size_of() > 500e3


def test_bad_limits_get_one_line():
    for flag, text in [("--max-size", "500"), ("--max-size", "big"), ("--max-size", "-1G"), ("--max-size", ""),
                       ("--flush-interval", "0"), ("--flush-interval", "50%"), ("--flush-interval", "1e9")]:
        assert f"{flag} needs a " in refusal("record", flag, text, "true")
    assert "--max-size needs a command" in refusal("record", "--max-size", "1G", "--pid", os.getpid())
    assert "--flush-interval needs a command" in refusal("record", "--flush-interval", 9, "--resources-only", "true")
    assert os.listdir() == []


@pytest.mark.parametrize("inside", [False, pytest.param(True, marks=pytest.mark.long)])
def test_a_fast_growing_trace_draws_one_warning_while_the_program_runs(inside):
    command = [STALLWATCH, "record", "-o", "run.sw", serial(), "flood_and_wait", 6_000_000 // (1 + inside)]
    command = MPICH.command(2, *command) if inside else command
    with subprocess.Popen(["timeout", "60", *map(str, command)], stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True) as process:
        warning = process.stderr.readline()
        assert process.poll() is None and re.search(r"run.sw: grows by \d+ GB an hour.*--max-size", warning)
        Path("go").touch()
        rest = process.stderr.read()
    assert process.returncode == 0 and "grows" not in rest


def count_writes(trace, flags, program):
    log = Path(f"{trace}.log").resolve()
    done = stallwatch("record", "-o", trace, *flags, program, "trickle", 3300,
                      env={**os.environ, "REFUSE_LOG": str(log)})
    assert done.stderr == "" and not analyze(trace, output=f"{trace}.cube").run["partial"]
    return sum(line.startswith("write ") for line in log.read_text().splitlines())


@timed
def test_the_flush_interval_sets_the_number_of_writes():
    programs = {"serial": serial(*refusing()), "mpi": parallel(MPICH, *refusing())}
    with ThreadPoolExecutor(6) as pool:
        writes = {(name, interval): pool.submit(count_writes, f"{name}{interval}.sw",
                                                ["--flush-interval", interval] if interval else [], program)
                  for name, program in programs.items() for interval in ("200ms", "", "1min")}
    writes = {key: count.result() for key, count in writes.items()}
    # The first flush and the end; MPI_Init and MPI_Finalize add one each.
    assert writes["serial", "1min"] == 2 and writes["mpi", "1min"] <= 4, writes
    for name in programs:
        assert writes[name, "1min"] + 3 <= writes[name, ""] < writes[name, "200ms"] - 5, writes


def test_with_a_long_flush_interval_a_busy_program_writes_in_large_pieces():
    counts = []
    for flags in ([], ["--flush-interval", 60]):
        log = Path(f"{len(flags)}.log").resolve()
        stallwatch("record", "-fo", "run.sw", *flags, serial(*refusing()), "flood", 600_000,
                   env={**os.environ, "REFUSE_LOG": str(log)})
        counts.append(log.read_text().count("write "))
    assert size_of() > 5e6 and counts[0] > 50 and counts[1] <= 4


@pytest.mark.long
def test_a_long_flush_interval_delays_neither_the_duration_nor_a_fatal_signal():
    done = stallwatch("record", "-o", "run.sw", "--flush-interval", 60, "timeout", "0.5", serial(), "tick_asleep", 20,
                      status=124)
    assert len(recorded.read()[0].of("mark")) >= len(done.stdout.splitlines()) > 0
    stallwatch("record", "-fo", "run.sw", "--flush-interval", 60, "--duration", "0.2", "timeout", "--signal=KILL",
               "1.5", serial(), "tick_asleep", 20, status=None)
    assert "partial" not in recorded.read()[0].info


def kill_at(number, command, after_s, flags=()):
    """Kills the program that long after its first tick. Returns how many seconds before that moment the oldest tick was
    that the trace lacks."""
    trace = f"{number}.sw"
    with subprocess.Popen([str(word) for word in (STALLWATCH, "record", "-o", trace, *flags, *command)],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        first = process.stdout.readline()
        time.sleep(after_s)
        killed_ns = time.monotonic_ns()
        os.kill(int(first.split()[0]), signal.SIGKILL)
        lines, warnings = [first, *process.stdout], process.stderr.read()
    assert process.returncode == -signal.SIGKILL
    ticks = [int(line.split()[2]) for line in lines]
    shown = stallwatch("convert", trace, "-", status=None)
    if shown.returncode:  # it had not lived to its first write
        assert after_s < 0.5 and not any(file.stat().st_size for file in Path(trace).glob("*.swp")) and warnings
        return (killed_ns - ticks[0]) / 1e9
    kept = [int(value) for value in re.findall(r" mark tick\b.* value=(\d+)$", shown.stdout, re.MULTILINE)]
    assert "partial=yes" in shown.stdout and kept == list(range(1, len(kept) + 1))
    if number % 8 == 0 and kept:
        assert analyze(trace, output=f"{number}.cube").run["partial"]
    return (killed_ns - ticks[len(kept)]) / 1e9 if len(kept) < len(ticks) else 0


def kill_at_random(count, at_once, latest_s):
    kinds = [[serial(), "tick_asleep", 30], [serial(), "tick_threaded", 30], [parallel(MPICH), "tick_asleep", 30],
             [serial(), "tick_asleep", 700], [serial(), "tick_threaded", 400]]
    generator = random.Random(count)
    with ThreadPoolExecutor(at_once) as pool:
        runs = [pool.submit(kill_at, number, kinds[number % 5] if number % 40 != 5 else [serial(), "tick_busy", 20],
                            generator.uniform(0, latest_s)) for number in range(count)]
    lost = [each.result() for each in runs]
    assert 0 < max(lost) <= 2, lost
    return lost


@timed
def test_sigkill_loses_at_most_two_seconds():
    kill_at_random(6, 6, 3.5)


@pytest.mark.long
@timed
def test_sigkill_at_200_random_moments_loses_at_most_two_seconds(capsys):
    lost = kill_at_random(200, 40, 5)
    with capsys.disabled():
        print(f"\nthe most that was lost: {max(lost):.2f} s; {len(list(Path().glob('*.sw/*.swp')))} runs left a file")


@pytest.mark.long
@pytest.mark.parametrize("scenario", ["tick_asleep", "tick_threaded"])
def test_sigkill_loses_at_most_the_flush_interval_and_a_second(scenario):
    with ThreadPoolExecutor(8) as pool:
        lost = list(pool.map(lambda number: kill_at(number, [serial(), scenario, 30], 1.5 + number * 0.6,
                                                    ["--flush-interval", 3]), range(8)))
    assert 1.5 < max(lost) <= 4


@pytest.mark.long
def test_memory_does_not_grow_with_the_threads_that_have_ended():
    assert int(stallwatch("record", "-o", "run.sw", "--sample", 0, serial(), "many_threads", 10_000).stdout) < 300


@pytest.mark.parametrize("flags", [[], ["--max-size", "10M"]])
@pytest.mark.parametrize("scenario", ["change_root", "change_user"])
def test_a_program_may_shut_itself_in_at_once(scenario, flags):
    if scenario == "change_user" and os.getuid() != 0:
        pytest.skip("only root can change its user")
    os.mkdir("jail")
    before = need_namespaces() if scenario == "change_root" else []
    done = stallwatch("record", "-o", "run.sw", *flags, "--", *before, serial(), scenario, 20_000)
    assert (done.stdout, done.stderr) == ("done\n", "")
    assert marks() == 20_000 and any("shut_in/work/nanosleep" in path for path in analyze("run.sw").paths.values())


def test_a_program_that_leaves_no_descriptor_gets_the_true_reason():
    done = run("sh", "-c", 'ulimit -n 64 && exec "$@"', "sh", STALLWATCH, "record", serial(), "use_all_descriptors", 0)
    assert done.stdout == "done\n" and done.stderr.count("\n") == 1 and "no file descriptor to spare" in done.stderr


@pytest.mark.parametrize("blocks, flags", [(0, []), (0, ["--max-size", "1M"]), (1, []), (400, [])])
def test_a_file_size_limit_ends_neither_the_program_nor_record(blocks, flags):
    done = run("sh", "-c", f'ulimit -f {blocks} && exec "$@"', "sh", STALLWATCH, "record", "-o", "run.sw", *flags,
               serial(), "flood", 50_000)
    assert done.stdout == "done\n" and done.stderr.count("\n") == 1 and "file size limit" in done.stderr
    if blocks > 1:
        expect_stopped(done, "Recording stopped at the file size limit ('ulimit -f').", "file-size-limit")


@pytest.mark.long
def test_a_warning_into_a_closed_pipe_ends_neither_the_program_nor_record():
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([STALLWATCH, "record", "--max-size", "64K", serial(), "trickle", "2200"], stderr=writing)
    os.close(writing)
    assert done.returncode == 0 and facts("stopped") == ["max-size"]
