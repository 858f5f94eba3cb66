"""OTF2 import and export."""
import os
import re
import resource
import runpy
from collections import Counter
from pathlib import Path

import pytest

import analysis
from executions import HYBRID
from harness import ROOT, SHARED, STALLWATCH, refusal, run, stallwatch
from mpi import OPENMPI
from traces import EVERYTHING, dump, events, needs_otf2, script, summary

pytestmark = needs_otf2
ARCHIVES = sorted([*SHARED.glob("samples/otf2/*/*.otf2"), *SHARED.glob("conformance/cases/*/*.otf2")])
each_shared_archive = pytest.mark.parametrize("anchor", ARCHIVES, ids=[path.parent.name for path in ARCHIVES])


@pytest.fixture(scope="module")
def odd_archive(tmp_path_factory):
    program = tmp_path_factory.mktemp("otf2") / "odd_archive"
    run("cc", ROOT / "tests" / "otf2" / "odd_archive.c", "-o", program,
        *run("pkg-config", "--cflags", "--libs", "otf2").stdout.split())

    def write(steps=0):
        run(program, "archive", steps)
        return Path("archive/odd.otf2")
    return write


def export(trace):
    stallwatch("convert", trace, "out.otf2")
    assert run("otf2-print", "-Werror", "--silent", "out.otf2").stderr == ""
    return "out.otf2"


def numbered_anew(lines):
    """Ids of requests, teams, tasks, threads and locks are arbitrary."""
    numbers = {}
    return [re.sub(r"\b(team|task|thread|lock)=[1-9]\d*",
                   lambda id: f"{id[1]}#{numbers.setdefault(id[0], len(numbers))}",
                   re.sub(r"request=\d+", "request", line)) for line in lines]


def by_process(trace):
    """The event lines, with ids that count within their process."""
    sections = re.split(r"^rank (?!.*thread=)", dump(trace), flags=re.MULTILINE)
    return [line for text in sections for line in numbered_anew(re.findall(r"^  (\d.*)$", text, re.MULTILINE))]


def visits_in(anchor):
    return len(re.findall("^(?:ENTER|PROGRAM_BEGIN|BUFFER_FLUSH|MEASUREMENT_ON_OFF.*Mode: OFF)",
                          run("otf2-print", anchor).stdout, re.MULTILINE))


@pytest.mark.parametrize("given", ["archive/odd.otf2", "archive", "archive/odd/"])
def test_an_odd_archive_is_read_by_its_anchor_or_folder(odd_archive, given):
    anchor = odd_archive()
    assert events(given) == [
        "0 enter app", "1 counter cycles value=100", "1 enter main", "10 enter MPI_Send",
        '10 enter "TRACE BUFFER FLUSH"', "15 leave", "20 send to=0 tag=3 bytes=8 comm=comm", "21 leave",
        '30 enter "MEASUREMENT OFF"', "40 leave", "41 counter cycles value=30",
        "50 enter MPI_Iallreduce", "50 coll_begin op=allreduce sent=16 received=24 request=1", "51 leave",
        "52 enter MPI_Wait", "53 coll_end request=1", "53 leave",
        "1001 enter main", "1002 enter MPI_Recv", "1003 recv from=1 tag=3 bytes=8 comm=comm", "1004 leave",
        "1050 enter MPI_Iallreduce", "1050 coll_begin op=allreduce sent=16 received=24 request=1", "1051 leave",
        "1052 enter MPI_Wait", "1053 coll_end request=1", "1053 leave"]
    text = dump(given)
    assert "rank 0 host=n1 program=app command=\"/opt/app\" size=2 ticks_per_second=2500000000\n" in text
    assert "comm comm name=\"\" number=900 ranks=1,0\n" in text and "region MPI_Send\n" in text
    facts = summary(given)
    os.link("archive/odd/5.def", f"archive/odd/{0xfffffffff0000001}.def")  # otf2-print cannot do without it
    assert facts["events_by_kind"]["enter"] == visits_in(anchor)
    assert ["invalid rank" in facts["warnings"][0], "do not pair up" in facts["warnings"][1]] == [True, True]


def test_a_collective_open_for_the_whole_run_is_known_at_its_start_and_costs_no_memory(odd_archive):
    anchor = odd_archive(steps=1000000)
    done = run("/usr/bin/time", "-f", "%M", STALLWATCH, "convert", anchor, "run.sw")
    assert int(done.stderr) < 50000  # holding one rank's events back would take 96 MB
    assert summary("run.sw")["events_by_kind"]["coll_begin"] == 2


def test_a_cut_event_file_gives_a_partial_trace(odd_archive):
    anchor = odd_archive(steps=50000)
    os.truncate("archive/odd/5.evt", 700000)
    facts = summary(anchor)
    assert [process["finished"] for process in facts["processes"]] == [True, False]
    assert 50000 + 20000 < facts["events_by_kind"]["enter"] < 2 * 50000
    assert any("could not be read" in warning for warning in facts["warnings"])


@pytest.mark.parametrize("files, cause", [("odd.otf2", "no OTF2 anchor"), ("odd.def", "definitions"),
                                          ("odd/*.evt", "event files cannot be read")])
def test_a_broken_archive_gets_one_message(odd_archive, files, cause):
    anchor = odd_archive()
    for file in anchor.parent.glob(files):
        file.write_text("garbage " * 20)
    message = refusal("info", anchor)
    assert message.startswith(f"stallwatch: {anchor}: ") and cause in message


def test_an_export_that_would_be_nearly_all_empty_files_is_refused():
    assert "files for all 17409 ranks, and the trace has only 1" in refusal(
        "convert", script("rank 17408\n0..1 main"), "out.otf2")
    assert os.listdir() == ["trace.txt"]


def test_events_come_back_from_an_export():
    assert numbered_anew(events(export(script(EVERYTHING)))) == numbered_anew(events("trace.txt"))
    assert "sources=3,1" in dump("out.otf2") and "ranks=0,2 remote=1,3" in dump("out.otf2")
    assert summary("out.otf2")["missing_ranks"] == 2
    records = run("otf2-print", "out.otf2").stdout
    assert re.search(r"^PROGRAM_BEGIN +0 +0 +Name: \"app\"", records, re.MULTILINE)
    assert re.search(r"^PARAMETER_UINT64 +4294967296 ", records, re.MULTILINE)


def test_frames_stay_open_while_calls_share_them():
    assert events(export(script("""
        module /lib/libx.so
        rank 0
          1..2 main@a.c:1/solve@a.c:7/MPI_Wait
          4..5 main@a.c:1/solve@a.c:8/MPI_Wait
          7..8 main@a.c:2/@"/lib/libx.so"+0x1f/MPI_Wait
        """))) == [
        "1 enter main", "1 enter solve", "1 enter MPI_Wait", "2 leave", "4 enter MPI_Wait", "5 leave", "5 leave",
        "7 enter libx.so+0x1f", "7 enter MPI_Wait", "8 leave", "8 leave", "8 leave"]


def test_polls_on_several_paths_keep_their_counts_and_times():
    assert events(export(script("""
        rank 0
          10 poll_begin MPI_Test
          90 poll_end MPI_Test count=1000000 inside=30; poll_end MPI_Iprobe count=2 inside=5
        """))) == ["10 poll_begin MPI_Test", "40 poll_end MPI_Test count=1000000 inside=30",
                   "40 poll_begin MPI_Iprobe", "90 poll_end MPI_Iprobe count=2 inside=5"]


def test_hosts_are_lined_up_and_not_passed_off_as_synchronised():
    export(script("rank 0 host=a epoch_ns=100\n1..2 x\nrank 1 host=b epoch_ns=150 ticks_per_second=1000\n1..2 x"))
    assert events("out.otf2") == ["1 enter x", "2 leave", "1000050 enter x", "2000050 leave"]
    assert "synchronised" not in dump("out.otf2")


def test_several_jobs_are_refused():
    assert "one MPI job" in refusal("convert", script("rank 0 job=a\n1..2 x\nrank 0 job=b\n1..2 x"), "out.otf2")
    assert os.listdir() == ["trace.txt"]


def test_a_thousand_locations_need_few_descriptors():
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))

    script("".join(f"rank {rank}\n1..2 MPI_Barrier: collective op=barrier\n" for rank in range(1000)))
    stallwatch("convert", "trace.txt", "out.otf2", preexec_fn=few_descriptors)
    facts = summary("out.otf2", preexec_fn=few_descriptors)
    assert (facts["ranks"], facts["events"], facts["partial"]) == (1000, 4000, False)


@each_shared_archive
def test_other_tools_archives_keep_every_visit_through_import_and_export(anchor):
    facts = summary(anchor)["events_by_kind"]
    assert facts["enter"] == visits_in(anchor)
    original, again = (by_process(trace) for trace in (anchor, export(anchor)))
    added = list((Counter(again) - Counter(original)).elements())  # the export closes calls that were left open
    assert len(added) == facts["enter"] - facts["leave"] and all(line.endswith(" leave") for line in added)
    assert [line for line in again if line not in added] == [line for line in original if line not in added]


def test_a_recording_keeps_its_messages_and_collectives():
    def communication(trace):
        return [re.sub(r" request=\d+| comm=\S+", "", line) for line in events(trace)
                if line.split()[1] in ("send", "recv", "send_done", "coll_begin", "coll_end")]

    OPENMPI.record(3, OPENMPI.build(ROOT / "examples" / "heat.c"))
    recorded = communication("run.sw")
    assert len(recorded) > 100 and communication(export("run.sw")) == recorded
    assert dump(script(dump("run.sw"))) == dump("run.sw")


def analyze(trace):
    """{metric: {(call path, rank, thread): value}}, through a reader that shares no code with the project."""
    reader = SHARED / "conformance" / "cubefile.py"
    if not reader.exists():
        pytest.skip("../shared is absent")
    if not str(trace).endswith(".cubex"):
        stallwatch("analyze", trace, "-o", "result.cube")
        trace = "result.cube"
    return runpy.run_path(reader)["read"](str(trace))


@each_shared_archive
def test_other_tools_archives_analyze_with_a_visit_for_each_entry(anchor):
    assert sum(analyze(anchor)["visits"].values()) == visits_in(anchor)


def test_visits_agree_with_the_profile_of_the_same_run():
    folder = SHARED / "samples" / "otf2" / "sst-macro"
    ours, theirs = ({cell: count for cell, count in analyze(source)["visits"].items() if count}
                    for source in (folder, folder / "profile.cubex"))
    assert ours == theirs


def test_an_exported_recording_has_the_same_waits():
    OPENMPI.record(3, OPENMPI.build(ROOT / "examples" / "heat.c"))
    recorded, exported = analyze("run.sw"), analyze(export("run.sw"))
    assert sum(recorded["mpi_latesender"].values()) > 0
    for metric in ("mpi_latesender", "mpi_latereceiver", "mpi_wait_nxn", "mpi_barrier_wait", "mpi_finalize_wait"):
        assert exported.get(metric, {}) == pytest.approx(recorded.get(metric, {}), abs=1e-9), metric


def assert_same_values(trace, prefixes):
    before, after = analysis.analyze(trace), analysis.analyze(export(trace))
    metrics = [metric for metric in before.cells if metric.startswith(prefixes)]
    assert sum(before.total(metric) > 0 for metric in metrics) >= 3
    for metric in metrics:
        assert after.by_rank(metric) == pytest.approx(before.by_rank(metric), abs=1), metric
    return before, after


def records_in(anchor):
    return Counter(re.findall(r"^[A-Z_0-9]+", run("otf2-print", anchor).stdout, re.MULTILINE))


def test_teams_tasks_and_locks_become_otf2s_own_records():
    with_frames = HYBRID.replace("enter par", "enter main@a.c:3/par").replace("/app/par", "/app/main@a.c:3/par")
    _, after = assert_same_values(script(with_frames), "omp_")
    assert {path.split("/!$omp parallel")[0] for path in after.paths.values() if "!$omp" in path} == {"app/main"}
    records = records_in("out.otf2")
    assert {name[len("THREAD_"):]: count for name, count in records.items() if name.startswith("THREAD_")} == {
        "FORK": 2, "JOIN": 2, "TEAM_BEGIN": 4, "TEAM_END": 4, "TASK_CREATE": 1, "TASK_SWITCH": 2, "TASK_COMPLETE": 1,
        "ACQUIRE_LOCK": 2, "RELEASE_LOCK": 1}
    assert "PARAMETER_UINT64" not in records and re.search("task_create .*path=.*omp task", dump("out.otf2"))


def test_signals_samples_counters_and_symmetric_memory_come_back():
    script("""
        region tick role=sample
        region nap role=sleep
        region shmem_init paradigm=shmem
        comm heap ranks=0 kind=window
        rank 0
          0..1 shmem_init: collective op=init
          2 signal op=barrier object=9 round=1; await op=condition object=8
          3 rma_access op=put comm=heap to=0 sent=8 segment=2 offset=64
          4 await op=value object=8 comm=heap segment=2 offset=64
          5 lock_acquire op=shared lock=1 order=1
          6 sample main@a.c:1/solve@a.c:7/tick period=5 off_cpu=yes; counter cycles value=4
          7..8 nap
        """)
    expected = [re.sub(r"sample \S+", 'sample main/solve/(sample)', line) for line in events("trace.txt")]
    assert numbered_anew(events(export("trace.txt"))) == numbered_anew(expected)
    assert "region nap role=sleep" in dump("out.otf2")
    assert {"CALLING_CONTEXT_SAMPLE", "RMA_WAIT_CHANGE", "METRIC"} < set(records_in("out.otf2"))


def test_time_without_recording_is_one_visit():
    script('region "MEASUREMENT OFF" paradigm=measurement role=artificial\nrank 0\n'
           '1 recording on=no; enter "MEASUREMENT OFF"\n5 leave; recording on=yes')
    assert events(export("trace.txt")) == ['1 enter "MEASUREMENT OFF"', "5 leave"]
