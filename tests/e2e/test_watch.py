"""The measurements of `watch`, its output and its HTTP interface, on scripted traces."""
import contextlib
import csv
import json
import shutil
from pathlib import Path

import pytest

from analysis import write_script
from harness import refusal, stallwatch
from traces import script
from watched import Copy, Watcher, binary, by_name, lines_of, measuring, totals, until

RUN = """
counter user_time unit=ns
counter system_time unit=ns
region app role=artificial
region read paradigm=io role=file_io
region write paradigm=io role=file_io
fact clock value=synchronised
rank 0 host=east
  0 enter app
  0..1s main@app.c:1/halo@halo.c:2/MPI_Recv: recv from=1 bytes=100; counter user_time value=600000000
  1s..3s main@app.c:3/gather@app.c:4/MPI_Recv: recv from=2 bytes=20; counter system_time value=500000000
  3s..3.5s main@app.c:5/write: io op=write file=/data/out.dat bytes=4000
  3.5s..3.75s main@app.c:6/read: io op=read file=/data/in.dat bytes=300
  3.75s..4s main@app.c:7/MPI_Barrier: collective op=barrier
  4s leave
  usage process from=0 to=4s cpu=2s memory=1000
  usage host from=0 to=2s cpu=1s available=5000 received=10 sent=20 cpu_limit=2000
  usage host from=2s to=4s cpu=3s available=7000 received=30 sent=40 cpu_limit=2000
rank 1 host=east
  0 enter app
  0.5s sample main@app.c:8/solve@solve.c:9/sample period=250ms; counter user_time value=250000000
  0.75s..1s main@app.c:1/halo@halo.c:3/MPI_Send: send to=0 bytes=100
  1s..4s main@app.c:7/MPI_Barrier: collective op=barrier
  4s leave
rank 2 host=west
  0 enter app
  2.5s..3s main@app.c:3/gather@app.c:5/MPI_Send: send to=0 bytes=20
  3s..4s main@app.c:7/MPI_Barrier: collective op=barrier
  4s leave
  usage host from=0 to=4s cpu=1s available=1000 received=0 sent=400 cpu_limit=1000
""".replace("region app", "region sample role=sample\nregion app")


@pytest.fixture
def run():
    return binary(script(RUN))


def check(trace, expected, field="integral", flags=()):
    assert dict(zip(expected, totals(trace, *expected, field=field, flags=flags))) == pytest.approx(expected)


def test_time_calls_and_bytes_by_kind(run):
    check(run, {"time": 12, "send_time": 0.75, "receive_time": 3, "barrier_time": 4.25, "read_time": 0.25,
                "write_time": 0.5, "collective_time": 0, "send_calls": 2, "barrier_calls": 3, "write_calls": 1,
                "bytes": 240, "file_bytes": 4300, "mpi_latesender": 2.25, "mpi_barrier_wait": 3.5, "waits": 5.75,
                "cpu_time": 1.35, "receive_time,clock=cpu": 1.1, "comp,clock=cpu": 0.25})


def test_restrictions(run):
    check(run, {"mpi,host=west": 1.5, "mpi,host=e*": 6.5, "mpi,process=0,2": 4.75, "mpi,process=1-2,host=east": 3.25,
                "mpi_latesender,partner=1": 0.75, "mpi_latesender,partner=2": 1.5, "bytes_sent,partner=0,process=2": 20,
                "receive_time,partner=2": 2, "receive_calls,partner=1-2": 2, "send_time,partner=1": 0,
                "receive_time,partner=2,clock=cpu": 0.5,
                "file_bytes,file=out.dat": 4000, "file_bytes,file=/data/*": 4300, "time,file=in.*": 0.25,
                "write_time,file=in.dat": 0, "write_calls,file=*.dat": 1,
                "mpi,function=halo": 1.25, "waits,function=gath*": 1.5, "time,function=MPI_Send": 0.75,
                "mpi,module=halo.c": 1.25, "mpi,module=halo.c,function=gather": 0, "cpu_time,function=solve": 0.25})


def test_hosts_and_processes_readings(run):
    check(run, {"process_cpu_time": 2, "host_network": 500, "host_network_sent,host=east": 60,
                "host_network_received,process=1": 40})
    check(run, {"host_cpu_load,host=east": 0.5, "host_cpu_load": 0.375, "host_available_memory": 7000,
                "process_memory": 1000, "host_network,host=west": 100}, "mean")
    check(run, {"host_cpu_load,host=east": 0.75, "host_available_memory": 8000}, "current")


def test_time_falls_into_the_samples_in_which_it_passed(run):
    lines = lines_of(run, "--interval", "1s", *measuring(
        "barrier_time,name=now", "barrier_time,show=mean,name=mean", "barrier_time,show=integral,name=sum",
        "time,function=solve,name=solve", "samples", "sampled_time"))
    assert [(line["time"], line["state"]) for line in lines][-2:] == [(3, "running"), (4, "ended")]
    assert [list(by_name(line, "value").values())[:3] for line in lines] == [
        [0, 0, 0], [1, 0.5, 1], [1, pytest.approx(2 / 3), 2], [2.25, 1.0625, 4.25]]
    assert [by_name(lines[0])[name] for name in ("solve", "samples", "sampled_time")] == [0.25, 1, 0.25]
    assert list(by_name(lines[0], "unit").values()) == ["s/s", "s/s", "s", "s/s", "/s", "s/s"]


def test_virtual_time():
    steps = "|".join(f"{2 * step}s mark step value={100 + 10 * step}|{2 * step}s..{2 * step + 1}s MPI_Send: send to=1 "
                     f"bytes={30 * (step + 1)}" for step in range(4))
    trace = binary(write_script(f"0 enter main|{steps}|8s leave", "0 enter main|8s leave"))
    flags = measuring("bytes_sent,against=step", "bytes_sent,against=step:0", "time,against=step:0,process=1",
                      "time,against=absent")
    lines = lines_of(trace, "--interval", "2s", *flags)
    assert [[measurement[field] for field in ("virtual", "span", "current", "mean", "unit")]
            for measurement in lines[-1]["measurements"]] == [
        [130, 40, 12, 7.5, "bytes/step"], [4, 4, 120, 75, "bytes/step"], [4, 4, 2, 2, "s/step"],
        [None, 0, None, None, "s/absent"]]


def test_csv_and_the_table(run):
    flags = "--interval", "2s", "--by-process", "-m", 'send_time,process=1-2,name==a,"b"'
    rows = list(csv.DictReader(stallwatch("watch", run, "--format", "csv", *flags).stdout.splitlines()))
    assert [(row["time"], row["part"], row["integral"]) for row in rows] == [
        ("2", "", "0.25"), ("2", "rank 1", "0.25"), ("2", "rank 2", "0"),
        ("4", "", "0.75"), ("4", "rank 1", "0.25"), ("4", "rank 2", "0.5")]
    assert {row["name"] for row in rows} == {"'=a,\"b\""}
    table = [" ".join(line.split()) for line in stallwatch("watch", run, "--interval", "2s").stdout.splitlines()]
    assert table[0] == "whole.sw: ended, 3 processes, at 0:04"
    assert "send_time 250 ms/s 188 ms/s 750 ms rank 2: 250 ms/s" in table
    assert "mpi_barrier_wait" in str(table) and "mpi_wait_nxn" not in str(table)


def test_a_folder_lists_its_jobs(run):
    Path("runs/b").mkdir(parents=True)
    shutil.copytree(run, "runs/a.sw")
    Path(binary(script("rank 0 partial=yes program=solver\n0 enter main\n0..70s work"), "b.sw")).rename("runs/b/trace")
    Path("runs/c.sw").mkdir()
    assert [line.split() for line in stallwatch("watch", "runs").stdout.splitlines()][1:] == [
        ["runs/a.sw", "ended", "program", "3", "2", "0:04"], ["runs/b/trace", "killed", "solver", "1", "1", "1:10"],
        ["runs/c.sw", "waiting", "0", "0", "0:00"]]


def test_a_replaced_trace_is_followed_from_its_start(run):
    other = binary(write_script("0 enter main|0..1s MPI_Barrier|chunk|2s leave"), "other.sw")
    Copy(other).chunks(1)
    with Watcher("live.sw", "-m", "barrier_time") as watcher:
        watcher.first(lambda line: line["time"] == 1)
        shutil.rmtree("live.sw")
        Copy(run).finish()
        assert by_name(watcher.end()) == {"barrier_time": 4.25}


@pytest.mark.parametrize("flags, message", [
    (["-m", "mpi_late"], "no metric 'mpi_late'"), (["-m", "mpi,rank=1"], "no key 'rank'"),
    (["-m", "mpi,comp"], "'comp' is no KEY=VALUE"), (["-m", "mpi,process=a"], "process: "),
    (["-m", "mpi,host="], "host has no value"), (["-m", "mpi,host=a,host=b"], "host is given twice"),
    (["-m", "mpi,show=max"], "show must be"), (["-m", "bytes,clock=cpu"], "has no CPU time"),
    (["-m", "cpu_time,clock=wall"], "has no wall time"),
    (["-m", "host_cpu_load,file=a"], "not by file"), (["-m", "mpi,against=a:9"], "at most 8"),
    (["--interval", "0"], "from 1ms"), (["--format", "xml"], "text, json or csv"), (["--port", "70000"], "65535"),
    (["-p", "absent.lua"], "absent.lua"), (["other.sw"], "one trace")])
def test_mistakes_are_refused_before_any_waiting(flags, message):
    assert message in refusal("watch", "later.sw", *flags)


def test_a_restriction_that_matches_nothing_is_pointed_out(run):
    wrong = {"time,host=x": "host", "host_cpu_load,process=9": "process", "time,function=typo": "function",
             "time,module=x,function=main": "function and module", "bytes_sent,partner=9": "partner",
             "file_bytes,file=x": "file", "time,against=stpe": "probe"}
    flags = measuring(*wrong, "time,process=1", "mpi_earlyscan,function=main", "bytes_sent,partner=0")
    expected = [f"{name}: nothing so far matches its {keys}" for name, keys in wrong.items()]
    assert lines_of(run, *flags)[-1]["problems"] == expected
    assert f"Warning: {expected[0]}\n" in stallwatch("watch", run, *flags).stdout
    assert stallwatch("watch", run, "--format", "csv", *flags).stderr.splitlines() == [
        f"stallwatch: warning: {text}" for text in expected]


def test_damage_and_lost_events_are_pointed_out(run):
    assert lines_of(run)[-1]["problems"] == []
    copy = Copy(run)
    name = next(iter(copy.files))
    data = bytearray(copy.files[name])
    data[copy.chunk_ends(name)[0] - 2] ^= 0xff
    copy.files[name] = bytes(data)
    copy.finish()
    for trace in "live.sw", binary(write_script("0 enter main|1s lost count=7|2s leave"), "lost.sw"):
        problem, = lines_of(trace)[-1]["problems"]
        assert problem.startswith(trace) and "values are partial" in problem
    Path("junk.sw").mkdir()
    Path("junk.sw/a.swp").write_bytes(b"junk" * 100)
    with Watcher("junk.sw", "--format", "text") as watcher:
        until(lambda: "junk.sw/a.swp: is damaged" in watcher.errors.read_text())


def test_a_file_is_no_job():
    assert "trace.txt: is no trace directory" in refusal("watch", script(RUN))


@pytest.mark.parametrize("body, message", [
    ("error('out of luck')", "out of luck"), pytest.param("while true do end", "bad.lua", marks=pytest.mark.long)])
def test_a_bad_custom_metric_is_reported_and_the_others_go_on(run, body, message):
    for name, code in ("bad", f"if message.rank == 2 then {body} end"), ("good", ""):
        Path(f"{name}.lua").write_text(f"""return {{ metrics = {{ {{ id = "{name}", unit = "occ" }} }},
            on_send = function(message, report) {code} report:add("{name}", message.path, 1) end }}""")
    done = stallwatch("watch", run, "--format", "json", "-p", "bad.lua", "-p", "good.lua")
    last = json.loads(done.stdout.splitlines()[-1])
    assert [by_name(last)[name] for name in ("bad", "good", "bytes_sent")] == [1, 2, 120]
    assert message in by_name(last, "error")["bad"] and by_name(last, "error")["good"] is None
    assert len(last["problems"]) == 1 and done.stderr.count(message) == 1


def test_measurements_are_defined_read_edited_and_deleted_over_http():
    sends = "|".join(f"{second}s..{second}.5s MPI_Send: send to={1 + second % 2} bytes={10 ** second}|{second + 1}s "
                     "counter ticks value=1|chunk" for second in range(4))
    copy = Copy(binary(write_script(f"0 enter main|{sends}|4s leave", *["0 enter main|4s leave"] * 2)))
    with Watcher("live.sw", "--serve", "--interval", "1s", "-m", "bytes_sent") as watcher:
        assert watcher.ask("")["state"] == "waiting"
        assert "mpi_latesender" in [metric["id"] for metric in watcher.ask("/metrics")["metrics"]]
        copy.chunks(2, 1, 1)
        until(lambda: watcher.ask("")["time"] == 2)

        late = watcher.ask("/measurements", "POST", {"metric": "bytes_sent", "partner": "2"}, 201)
        timed = watcher.ask("/measurements", "POST", {"metric": "send_time", "host": ""}, 201)
        gone = watcher.ask("/measurements", "POST", {"metric": "mpi"}, 201)
        assert (late["id"], late["start"], late["last"], late["unit"]) == (2, 2, None, "bytes/s")
        assert watcher.ask(f"/measurements/{gone['id']}", "DELETE") == {}
        renamed = watcher.ask("/measurements/1", "PUT", {"metric": "bytes_sent", "name": "<b>", "show": "integral"})
        assert (renamed["definition"]["name"], renamed["last"]["value"]) == ("<b>", 11)
        for path, method, body, status in [
                ("/measurements/4", "GET", None, 404), ("/measurements/x", "DELETE", None, 404),
                ("/measurements", "POST", {"metric": "nothing"}, 400), ("/measurements", "POST", {"metric": 3}, 400),
                ("/measurements", "POST", [], 400), ("/measurements/1", "PUT", {}, 400),
                ("/measurements/1?since=a", "GET", None, 400), ("/events?every=0", "GET", None, 400)]:
            assert watcher.ask(path, method, body, status)["error"]

        with contextlib.closing(watcher.open("/events?every=0.05")) as stream:
            events, points = (json.loads(line[5:]) for line in stream if line.startswith(b"data:")), []
            for event in events:
                points += event["measurements"][0]["points"]
                copy.finish()
                if event["status"]["state"] == "ended":
                    break
        assert [(point["time"], point["value"]) for point in points] == [(1, 1), (2, 11), (3, 111), (4, 1111)]
        assert [point["time"] for point in watcher.ask("/measurements/1?since=2")["points"]] == [3, 4]
        values = {each["id"]: each["last"] for each in watcher.ask("/measurements")["measurements"]}
        assert {id: (last["integral"], last["mean"]) for id, last in values.items()} == {
            1: (1111, 277.75), late["id"]: (1000, 500), timed["id"]: (1, 0.5)}
        assert watcher.ask("/measurements/1", "PUT", {"metric": "mpi"})["last"] is None
        watcher.process.terminate()
        assert watcher.process.wait(10) == 0


def test_a_long_history_is_thinned_and_keeps_its_sums():
    trace = binary(write_script("0 enter main|0..1000s MPI_Barrier|3000s leave"))
    with Watcher(trace, "--serve", "--interval", "0.1s", "-m", "barrier_time") as watcher:
        watcher.first(lambda line: line["state"] == "ended")
        points = watcher.ask("/measurements/1")["points"]
    assert 1024 < len(points) <= 2048 < len(watcher.lines)
    assert all(point["integral"] == pytest.approx(min(point["time"], 1000)) for point in points)
    assert [point["time"] for point in points] == sorted({point["time"] for point in points})


def test_hosts_are_aligned_by_their_wall_clocks():
    trace = binary(script("""
        rank 0 host=a epoch_ns=1000000000000
          500s enter main
          503s..504s MPI_Send: send to=1
          505s leave
        rank 1 host=b epoch_ns=1490000000000
          10s enter main
          11s..14s MPI_Recv: recv from=0
          15s leave
        """))
    last, = lines_of(trace, "--once", "-m", "mpi_latesender")
    assert (last["time"], by_name(last)) == (5, {"mpi_latesender": 2})
