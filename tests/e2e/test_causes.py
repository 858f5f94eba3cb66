"""Delay costs, the critical path and the lengths of waits, on scripted traces."""
import os
import random
import statistics

import pytest

from analysis import analyze, script, write_script
from harness import stallwatch


def run_of(*ranks):
    """Puts each rank's calls between an MPI_Init that ends at 10 and an MPI_Finalize at 100."""
    return script(*(f"0..10 MPI_Init: collective op=init | {calls} | 100..101 MPI_Finalize: collective op=finalize"
                    for calls in ranks))


@pytest.fixture
def chain():
    """Rank 0 takes 30 longer in foo and sends to rank 1, which passes that on to rank 2."""
    return run_of("10..60 foo | 60..60 MPI_Send: send to=1",
                  "10..30 foo | 30..60 MPI_Recv: recv from=0 | 60..60 MPI_Send: send to=2",
                  "10..30 foo | 30..60 MPI_Recv: recv from=1 | 60..100 tail")


def test_a_delay_costs_the_wait_it_causes_and_those_that_follow(chain):
    assert chain.by_place("delay_latesender") == chain.by_place("delay_latesender_longterm") == {("foo", 0): 30}
    assert chain.total("delay") == chain.total("mpi_latesender") == 60


def test_waits_are_direct_or_indirect_and_propagating_or_terminal(chain):
    assert chain.by_rank("mpi_wait_direct_latesender") == chain.by_rank("mpi_wait_propagating_ls") == {1: 30}
    assert chain.by_rank("mpi_wait_indirect_latesender") == chain.by_rank("mpi_wait_terminal_ls") == {2: 30}


def test_a_finding_names_the_root_cause_not_the_rank_that_passed_it_on(chain):
    finding = chain.findings[0]
    assert (finding["id"], finding["ranks"], finding["cause"]) == (
        "mpi_latesender", [1, 2], {"callpath": ["foo"], "ranks": [0]})
    assert finding["text"].startswith("ranks 1 and 2 wait") and finding["text"].endswith(
        "because rank 0 spends longer in foo")


def test_the_critical_path_follows_the_causes_back_to_the_start():
    result = script("0..10 MPI_Init: collective op=init | 10..60 foo | 60..62 MPI_Send: send to=1"
                    "| 62..100 MPI_Finalize: collective op=finalize",
                    "0..10 MPI_Init: collective op=init | 10..30 foo | 30..65 MPI_Recv: recv from=0 | 65..95 bar"
                    "| 95..100 MPI_Finalize: collective op=finalize")
    assert result.by_place("critical_path") == {("MPI_Init", 0): 10, ("foo", 0): 50, ("MPI_Recv", 1): 5, ("bar", 1): 30}
    assert result.by_place("critical_path_imbalance") == {("foo", 0): 15, ("MPI_Recv", 1): 2.5, ("bar", 1): 15}
    assert result.by_place("critical_path_activities")["foo", 1] == 20
    assert result.by_place("delay_finalize") == {("bar", 1): 30, ("MPI_Recv", 1): 3}


def test_idle_time_is_charged_to_the_critical_activities_that_a_rank_lacks():
    end = "MPI_Finalize: collective op=finalize"
    result = script(f"0..60 both | 60..100 alone | 100..100 {end}", f"0..40 both | 40..100 {end}")
    assert result.by_place("critical_imbalance_impact") == {("both", 0): 20, ("alone", 0): 40}
    assert result.total("inter_partition_imbalance") == 40 and result.total("performance_impact") == 200


def test_a_barrier_wait_is_split_among_the_delays_since_the_last_barrier():
    barrier = "MPI_Barrier: collective op=barrier"
    result = run_of(f"10..20 old | 20..20 {barrier} | 20..50 a | 50..60 b | 60..70 c | 70..70 {barrier}",
                    f"10..20 {barrier} | 20..30 c | 30..70 {barrier}",
                    f"10..20 {barrier} | 20..50 a | 50..70 {barrier}")
    assert result.by_place("delay_barrier") == {("old", 0): 20, ("a", 0): 30, ("b", 0): 20, ("c", 0): 10}


def test_a_late_receiver_is_the_cause_of_its_sender_waiting():
    result = run_of("10..50 MPI_Ssend: send to=1", "10..40 slow | 40..50 MPI_Recv: recv from=0")
    assert result.by_place("delay_latereceiver") == {("slow", 1): 30}


def test_a_wait_that_scalasca_lacks_gets_its_cause_and_leaves_the_critical_path_alone():
    result = run_of("10..50 MPI_Sendrecv: send to=1; recv from=2 | 50..100 work",
                    "10..40 slow | 40..50 MPI_Recv: recv from=0", "10..10 MPI_Send: send to=0")
    assert result.by_place("delay_exchange") == {("slow", 1): 30}
    assert result.by_rank("critical_path") == {0: 100}


def test_a_helper_is_blamed_through_its_caller():
    def rank(refine):
        return (f"0 enter main | 0 enter compute | 0..20 work | 20 leave | 20 enter refine | 20..{20 + refine} work"
                f"| {20 + refine} leave | {20 + refine}..90 MPI_Barrier: collective op=barrier | 90 leave")
    assert script(rank(70), rank(0)).findings[0]["cause"] == {"callpath": ["main", "refine"], "ranks": [0]}


def test_a_gap_is_named_where_the_trace_has_no_functions():
    def rank(end):
        return (f"0 enter app | 0..1 main@a.c:5/MPI_Comm_rank | {end}..90 main@a.c:9/MPI_Barrier: collective op=barrier"
                "| 90 leave")
    assert script(rank(80), rank(10)).findings[0]["text"].endswith(
        "in MPI_Barrier (a.c:9) because rank 0 spends longer in the code between a.c:5 and a.c:9")


def test_forward_only_finds_the_same_waits_and_no_causes():
    result = script("70..75 MPI_Send: send to=1", "20..80 MPI_Recv: recv from=0", flags=["--forward-only"])
    assert result.by_rank("mpi_latesender") == {1: 50} and "cause" not in result.findings[0]
    assert "delay" not in result.cells and "critical_path" not in result.cells


def test_a_thousand_skewed_waits_have_ordered_quartiles_and_the_cubes_total():
    generator = random.Random(4)
    lengths = [1 + int(generator.lognormvariate(8, 2)) for _ in range(1000)]
    step = max(lengths) + 10
    result = script("|".join(f"{i * step + n}..{i * step + n + 1} MPI_Send: send to=1" for i, n in enumerate(lengths)),
                    "|".join(f"{i * step}..{i * step + n + 2} MPI_Recv: recv from=0" for i, n in enumerate(lengths)))
    waits = result.report["waits"]["mpi_latesender"]
    five = [waits["min_seconds"], *waits["quartiles_seconds"], waits["max_seconds"]]
    assert five == sorted(five) and [round(five[0] * 1e9), round(five[4] * 1e9)] == [min(lengths), max(lengths)]
    assert [q * 1e9 for q in five[1:4]] == pytest.approx(statistics.quantiles(lengths), rel=1 / 16)
    assert round(waits["seconds"] * 1e9) == result.total("mpi_latesender") == sum(lengths)
    for bucket in waits["histogram"]:
        assert bucket["count"] == sum(bucket["from_seconds"] <= (n + 0.5) / 1e9 < bucket["to_seconds"] for n in lengths)
    assert sum(bucket["count"] for bucket in waits["histogram"]) == waits["count"] == 1000
    assert [round(worst["seconds"] * 1e9) for worst in waits["worst"]] == sorted(lengths, reverse=True)[:10]
    assert {(worst["rank"], worst["cause_rank"]) for worst in waits["worst"]} == {(1, 0)}


def test_without_stacks_the_gap_is_named_and_its_cost_stays_with_the_program():
    """Rank 0 takes 60 longer in one gap and 10 less in another."""
    def rank(first, second):
        return (
            f"0 enter app | {first}..{first} MPI_Comm_rank | {second}..90 MPI_Barrier: collective op=barrier | 90 leave"
        )
    result = script(rank(10, 80), rank(20, 30), head="region app role=artificial")
    assert result.findings[0]["text"].endswith("rank 0 spends longer in the code between MPI_Comm_rank and MPI_Barrier")
    assert result.by_place("delay_barrier") == {
        ("app", 0): 50
    } and result.by_place("comp") == {
        ("app", 0): 80,
        ("app", 1): 30
    }
    assert sorted(result.paths.values()) == ["app", "app/MPI_Barrier", "app/MPI_Comm_rank"]


def test_a_wait_in_sendrecv_is_passed_on_to_the_rank_that_its_send_released():
    """Rank 1 releases rank 2 at 20, then waits in the same call for rank 0, and so is late for rank 2 again."""
    result = run_of("10..60 slow | 60..60 MPI_Send: send to=1",
                    "10..20 foo | 20..60 MPI_Sendrecv: send to=2; recv from=0 | 60..60 MPI_Send: send to=2",
                    "10..20 MPI_Recv: recv from=1 | 20..60 MPI_Recv: recv from=1")
    assert result.by_place("delay_latesender") == {("slow", 0): 40, ("foo", 1): 10}
    assert result.by_place("delay_latesender_longterm") == {("slow", 0): 40}


@pytest.mark.parametrize("first, last", [(0, 2), (2, 0)])
def test_waits_that_end_at_one_instant_are_taken_in_causal_order(first, last):
    ranks = {first: "10..60 foo | 60..60 MPI_Send: send to=1",
             1: f"10..30 foo | 30..60 MPI_Recv: recv from={first} | 60..60 MPI_Send: send to={last}",
             last: "10..30 foo | 30..60 MPI_Recv: recv from=1"}
    assert run_of(*(ranks[rank] for rank in range(3))).by_place("delay") == {("foo", first): 60}


def test_ranks_that_tie_for_last_have_still_met_at_the_barrier():
    barrier = "MPI_Barrier: collective op=barrier"
    result = run_of(f"10..50 other | 50..50 {barrier} | 50..70 MPI_Recv: recv from=1",
                    f"10..50 setup | 50..50 {barrier} | 50..70 culprit | 70..70 MPI_Send: send to=0")
    assert result.by_place("delay") == {("culprit", 1): 20} and "mpi_barrier_wait" not in result.report["waits"]


POLLS = ("10 enter main | 10..11 MPI_Irecv: recv_post from=1 request=1 | 11..12 MPI_Isend: send to=2 request=2"
         "| 12..90 MPI_Testall: polls count=9 inside=70"
         "| 90..91 MPI_Testall: recv from=1 request=1; send_done request=2 | 101 leave")


@pytest.mark.parametrize("posted, blamed", [(88, {("slow", 2): 70}), (20, {})])
def test_polls_are_blamed_on_the_last_partner_unless_they_went_on_long_after_it(posted, blamed):
    result = script(POLLS, "10..15 quick | 15..16 MPI_Send: send to=0",
                    f"10..{posted} slow | {posted}..91 MPI_Recv: recv from=0")
    assert result.by_place("delay_poll") == blamed and result.total("mpi_poll_wait") == 70
    assert result.total("critical_path") == pytest.approx(91, abs=3)


def test_a_rank_that_never_waits_costs_little_disk_however_many_call_paths_it_has():
    steps = range(3000)
    write_script("|".join(f"{9 * i}..{9 * i + 8} f{i} | {9 * i + 8}..{9 * i + 9} MPI_Send: send to=1" for i in steps),
                 "|".join(f"{9 * i}..{9 * i + 9} MPI_Recv: recv from=0" for i in steps))
    stallwatch("convert", "script.txt", "run.sw")
    result = analyze("run.sw", env={**os.environ, "TMPDIR": "nowhere"})  # so it must stay in the spill's first megabyte
    assert result.total("critical_path") == 9 * len(steps)
