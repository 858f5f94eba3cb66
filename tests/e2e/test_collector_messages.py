"""Point-to-point calls, on real runs."""
import os
from collections import Counter

import recorded
from harness import run, timed
from mpi import OPENMPI, each_mpi
from portable import IS_PORTABLE
from recorded import messages, record


@each_mpi
def test_requests_that_share_a_handle_are_all_completed(mpi):
    assert messages(record(mpi, 2, "messages.c", "shared_handles")) == {(0, 1, 7, 1): 100}


@each_mpi
@timed
def test_wildcard_receives_learn_sender_and_tag_although_the_status_is_ignored(mpi):
    ranks = record(mpi, 4, "messages.c", "wildcards")
    assert messages(ranks) == {(1, 0, 11, 4): 1, (2, 0, 12, 8): 1, (3, 0, 13, 12): 1}
    assert [(call["from"], call["tag"]) for call in ranks[0].visits("MPI_Recv")] == [("any", "any")] * 3
    assert 0.2 < recorded.report()["waits"]["mpi_latesender"]["seconds"] <= ranks[0].seconds_in("MPI_Recv") < 1


@each_mpi
def test_every_way_to_send_and_receive_gives_one_message(mpi):
    sender, receiver = ranks = record(mpi, 2, "messages.c", "every_form")
    assert messages(ranks) == Counter([(0, 1, tag, 4 * tag) for tag in range(1, 14)] + [(1, 0, 13, 52)])
    assert [event.call[4:] for event in receiver.of("recv")] == (
        "Wait Waitany Waitsome Test Testany Testsome Testall Testall Recv Recv Mrecv Wait Sendrecv_replace".split())
    assert [(event.call, event["tag"], event["bytes"]) for event in receiver.of("probe")] == [
        ("MPI_Probe", 9, 36), ("MPI_Iprobe", 10, 40), ("MPI_Mprobe", 11, 44), ("MPI_Improbe", 12, 48)]
    assert len(receiver.of("cancelled")) == len(sender.of("freed")) == 1


@each_mpi
def test_a_persistent_pair_gives_a_message_at_each_start(mpi):
    ranks = record(mpi, 2, "messages.c", "persistent")
    assert messages(ranks) == {(0, 1, 5, 12): 50, (1, 0, 5, 12): 50}
    assert {event["request"] for event in ranks[0].of("send", "recv_post")} == {1, 2}


@each_mpi
def test_failed_polls_are_counted_in_one_run_a_second(mpi):
    failures = int(mpi.record(2, mpi.build("messages.c"), "polls", flags=["--sample", 0]).stdout)
    poller = recorded.read()[0]
    counts = Counter()
    for event in poller.of("poll_end"):
        counts[event.call] += event["count"]
    assert failures > 1000 and counts == {"MPI_Test": failures, "MPI_Iprobe": failures + 1}
    runs = poller.of("poll_begin")
    span = poller.of("poll_end")[-1].time - runs[0].time
    assert 2 <= len(runs) <= span / 1e9 + 1 and len(poller.events) < 60
    least = span / (1000 if IS_PORTABLE else 10)  # there, unwinding takes most of the time
    assert least < sum(event["inside"] for event in poller.of("poll_end")) < span


@each_mpi
def test_calls_that_fail_leave_no_message_and_raise_no_other_error(mpi):
    ranks = record(mpi, 2, "messages.c", "errors")
    assert [[event["tag"] for event in process.of("send", "recv")] for process in ranks] == [[1], [1]]
    for process in ranks:
        process.check()
        assert len(process.visits("MPI_Barrier")) == 1  # after a handler jumped out of a call


@each_mpi
def test_threads_may_complete_each_others_requests(mpi):
    ranks = record(mpi, 2, "threads.c", "crossed")
    assert messages(ranks) == {(0, 1, tag, 4): 1 for tag in range(1000)}
    poster = {event["tag"]: event.thread for event in ranks[1].of("recv_post")}
    assert len(set(poster.values())) == 4
    assert all(poster[event["tag"]] != event.thread for event in ranks[1].of("recv"))
    assert len({(event["request"], event.thread) for event in ranks[1].of("recv_post")}) == len(
        {event["request"] for event in ranks[1].of("recv_post")})


@timed
def test_memory_stays_under_8_mb_for_millions_of_events():
    program = OPENMPI.build("messages.c")
    untraced = int(run(*OPENMPI.command(1, program, "flood")).stdout)
    traced = int(OPENMPI.record(1, program, "flood").stdout)
    assert sum(entry.stat().st_size for entry in os.scandir("run.sw")) > 1e6
    assert traced - untraced < 8 * 1024
