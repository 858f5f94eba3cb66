"""Exact answers for the point-to-point patterns, each with a near miss."""
import pytest

from analysis import script

SEND = "70..75 MPI_Send: send to=1 bytes=8"


def test_late_sender_is_charged_until_the_send_begins():
    result = script(SEND, "20..80 MPI_Recv: recv from=0 bytes=8")
    assert result.by_place("mpi_latesender") == {("MPI_Recv", 1): 50}
    assert result.by_rank("mpi_cls_count") == {1: 1}


@pytest.mark.parametrize("receiver", [
    "70..80 MPI_Recv: recv from=0 bytes=8",
    "10..11 MPI_Irecv: recv_post from=0 request=1 | 20..80 MPI_Test: recv from=0 bytes=8 request=1",
    "10..11 MPI_Irecv: recv_post from=0 request=1 | 71..80 MPI_Wait: recv from=0 bytes=8 request=1"])
def test_no_late_sender_unless_a_blocking_call_came_first(receiver):
    result = script(SEND, receiver)
    assert result.total("mpi_latesender") == 0 and result.run["messages"] == 1


def test_a_wait_never_exceeds_its_call():
    assert script(SEND, "20..60 MPI_Recv: recv from=0 bytes=8").by_rank("mpi_latesender") == {1: 40}


def test_waitall_waits_for_the_last_send_not_for_the_sum():
    result = script("1..2 MPI_Irecv: recv_post from=1 request=1 | 2..3 MPI_Irecv: recv_post from=2 request=2"
                    "| 10..99 MPI_Waitall: recv from=1 request=1; recv from=2 request=2",
                    "60..61 MPI_Send: send to=0", "40..41 MPI_Send: send to=0")
    assert result.by_rank("mpi_latesender") == {0: 50} and result.by_rank("mpi_sls_count") == {0: 1}


@pytest.mark.parametrize("posted", ["from=0", "from=any tag=any"])
@pytest.mark.parametrize("cut", ["", "chunk"])
def test_receives_match_in_posting_order(posted, cut):
    result = script("15..16 MPI_Send: send to=1 | 40..41 MPI_Send: send to=1",
                    f"0..1 MPI_Irecv: recv_post {posted} request=1 | 1..2 MPI_Irecv: recv_post from=0 request=2 | {cut}"
                    f"| 2..42 MPI_Wait: recv from=0 request=2 | {cut} | 42..43 MPI_Wait: recv from=0 request=1")
    assert result.by_rank("mpi_latesender") == {1: 38}


@pytest.mark.parametrize("cut", ["", "chunk"])
def test_cancelled_requests_take_no_part(cut):
    result = script(f"5..6 MPI_Isend: send to=1 request=1 | {cut} | 7..8 MPI_Wait: cancelled request=1 | {SEND}",
                    f"1..2 MPI_Irecv: recv_post from=0 request=1 | {cut} | 3..4 MPI_Wait: cancelled request=1"
                    "| 20..80 MPI_Recv: recv from=0 bytes=8")
    assert result.by_rank("mpi_latesender") == {1: 50} and result.unmatched() == [0, 0, 0]


def test_a_freed_receive_still_takes_its_message():
    result = script(f"5..6 MPI_Send: send to=1 | {SEND}",
                    "1..2 MPI_Irecv: recv_post from=0 request=1 | 3..4 MPI_Request_free: freed request=1"
                    "| 20..80 MPI_Recv: recv from=0 bytes=8")
    assert result.by_rank("mpi_latesender") == {1: 50} and result.unmatched() == [0, 0, 0]


def test_tags_and_communicators_keep_messages_apart():
    result = script(
        "10..11 MPI_Send: send to=1 tag=1 | 30..31 MPI_Send: send to=0 comm=back | 70..71 MPI_Send: send to=1",
        "0..72 MPI_Recv: recv from=0 | 80..81 MPI_Recv: recv from=1 comm=back | 82..83 MPI_Recv: recv from=0 tag=1",
        head="comm back ranks=1,0")
    assert result.by_rank("mpi_latesender") == {1: 70} and result.unmatched() == [0, 0, 0]


def test_an_intercommunicator_addresses_the_other_group():
    result = script("70..71 MPI_Send: send to=1 comm=bridge", "0..1 idle", "20..80 MPI_Recv: recv from=0 comm=bridge",
                    head="comm bridge ranks=0 remote=1,2")
    assert result.by_rank("mpi_latesender") == {2: 50}


def test_the_thread_that_waits_is_charged_for_a_request_of_another():
    result = script(SEND, "0..1 MPI_Irecv: recv_post from=any request=1 | rank 1 thread=1"
                          "| 20..80 MPI_Wait: recv from=0 bytes=8 request=1")
    assert result.by_place("mpi_latesender") == {("MPI_Wait", 1): 50}


def test_sends_of_two_threads_match_in_the_order_of_time():
    result = script("50..51 MPI_Send: send to=1 bytes=2 | rank 0 thread=1 | 10..11 MPI_Send: send to=1 bytes=1",
                    "0 enter first | 0..12 MPI_Recv: recv from=0 | 12 leave | 12..52 MPI_Recv: recv from=0")
    assert result.by_rank("mpi_latesender", "first") == {1: 10} and result.by_rank("bytes_rcvd", "first") == {1: 1}


def test_late_receiver_is_charged_until_the_receive_is_posted():
    result = script("10..50 MPI_Ssend: send to=1 bytes=8", "40..50 MPI_Recv: recv from=0 bytes=8")
    assert result.by_place("mpi_latereceiver") == {("MPI_Ssend", 0): 30} and result.by_rank("mpi_clr_count") == {0: 1}
    assert result.total("mpi_latereceiver_wo") == 0


def test_late_receiver_counts_from_the_wait_to_a_posting_that_completes_much_later():
    result = script("0..1 MPI_Isend: send to=1 request=1 | 10..50 MPI_Wait: send_done request=1",
                    "40..41 MPI_Irecv: recv_post from=any request=1 | chunk | 900..901 MPI_Wait: recv from=0 request=1")
    assert result.by_place("mpi_latereceiver") == {("MPI_Wait", 0): 30} and result.by_rank("mpi_slr_count") == {0: 1}


@pytest.mark.parametrize("sender", ["10..40 MPI_Send", "10..50 MPI_Bsend", "40..50 MPI_Send"])
def test_no_late_receiver_unless_the_send_was_held(sender):
    result = script(f"{sender}: send to=1", "40..50 MPI_Recv: recv from=0")
    assert result.total("mpi_latereceiver") == result.total("mpi_exchange_latereceiver") == 0


@pytest.mark.parametrize("first_received, expected", [(60, {0: 30}), (30, {})])
def test_late_receiver_is_in_wrong_order_while_an_older_message_has_no_receive(first_received, expected):
    result = script("0..1 MPI_Send: send to=2 | 10..50 MPI_Ssend: send to=1", "40..50 MPI_Recv: recv from=0",
                    f"{first_received}..70 MPI_Recv: recv from=0")
    assert result.by_rank("mpi_latereceiver") == {0: 30} and result.by_rank("mpi_latereceiver_wo") == expected


@pytest.mark.parametrize("posted, expected", [(60, {0: 30}), (25, {})])
def test_sendrecv_waits_for_its_receiver_only_after_its_sender(posted, expected):
    result = script("10..70 MPI_Sendrecv: send to=1; recv from=2", f"{posted}..70 MPI_Recv: recv from=0",
                    "30..31 MPI_Send: send to=0")
    assert result.by_rank("mpi_latesender") == {0: 20} and result.total("mpi_latereceiver") == 0
    assert result.by_rank("mpi_exchange_latereceiver") == expected


def two_messages(older_from, between=""):
    """Rank 0 waits 40 for a message of rank 1, and then receives one that was sent at 5."""
    older = "5..6 MPI_Send: send to=0 tag=1"
    return script(f"10..55 MPI_Recv: recv from=1 bytes=4 | {between} | 60..61 MPI_Recv: recv from={older_from} tag=1",
                  (older if older_from == 1 else "") + "| 50..51 MPI_Send: send to=0 bytes=4",
                  (older if older_from == 2 else "0..1 idle") + ("| 70..71 MPI_Recv: recv from=0" if between else ""))


@pytest.mark.parametrize("source, metric", [(1, "mpi_lswo_same"), (2, "mpi_lswo_different")])
def test_wrong_order_is_a_late_sender_followed_by_an_older_message(source, metric):
    result = two_messages(source)
    assert result.by_rank(metric) == result.by_rank("mpi_latesender_wo") == result.by_rank("mpi_reorderable") == {0: 40}
    assert result.by_rank("mpi_clswo_count") == {0: 1}
    assert [finding["id"] for finding in result.findings if "late" in finding["id"]] == ["mpi_latesender_wo"]


def test_wrong_order_gets_no_advice_if_the_rank_sent_in_between():
    result = two_messages(1, "56..57 MPI_Send: send to=2")
    assert result.by_rank("mpi_latesender_wo") == {0: 40} and result.total("mpi_reorderable") == 0
    assert [finding["id"] for finding in result.findings if "late" in finding["id"]] == ["mpi_latesender"]


def test_no_wrong_order_within_one_waitall():
    result = script("1..2 MPI_Irecv: recv_post from=1 request=1 | 2..3 MPI_Irecv: recv_post from=1 tag=1 request=2"
                    "| 10..55 MPI_Waitall: recv from=1 request=1; recv from=1 tag=1 request=2",
                    "5..6 MPI_Send: send to=0 tag=1 | 50..51 MPI_Send: send to=0")
    assert result.by_rank("mpi_latesender") == {0: 40} and result.total("mpi_latesender_wo") == 0


def test_wrong_order_remembers_a_hundred_waits():
    times = range(100, 100 + 150 * 10, 10)
    result = script(
        "|".join(f"{t}..{t + 5} MPI_Recv: recv from=1" for t in times) + "| 9000..9001 MPI_Recv: recv from=1 tag=1",
        "0..1 MPI_Send: send to=0 tag=1 |" + "|".join(f"{t + 3}..{t + 4} MPI_Send: send to=0" for t in times))
    assert (result.total("mpi_latesender"), result.total("mpi_latesender_wo")) == (150 * 3, 100 * 3)


@pytest.mark.parametrize("probe, expected", [("20..76 MPI_Probe", {1: 50}), ("71..76 MPI_Probe", {}),
                                             ("20..76 MPI_Iprobe", {})])
def test_a_blocking_probe_waits_and_leaves_the_message(probe, expected):
    result = script(SEND, f"{probe}: probe from=0 bytes=8 | 77..80 MPI_Recv: recv from=0 bytes=8")
    assert result.by_rank("mpi_probe_wait") == expected
    assert result.total("mpi_latesender") == 0 and result.run["messages"] == 1 and result.unmatched() == [0, 0, 0]


def test_a_matched_probe_takes_its_place_before_later_receives():
    result = script("10..11 MPI_Send: send to=1 | 70..71 MPI_Send: send to=1",
                    "0 enter MPI_Mprobe | 12 probe from=0 | 12 recv_post from=0 request=1 | 12 leave"
                    "| 20..72 MPI_Recv: recv from=0"
                    "| 73..74 MPI_Mrecv: recv from=0 request=1")
    assert result.by_rank("mpi_probe_wait") == {1: 10} and result.by_place("mpi_latesender") == {("MPI_Recv", 1): 50}


def test_failed_polls_are_charged_their_time_inside():
    result = script(
        SEND, "0 enter main | 0..1 MPI_Irecv: recv_post from=0 request=1 | 10..70 MPI_Test: polls count=9 inside=45"
        "| 75..77 MPI_Test: recv from=0 request=1 | 80..90 MPI_Iprobe: polls count=2 inside=3 | 100 leave")
    assert result.by_place("mpi_poll_wait") == {("MPI_Test", 1): 45, ("MPI_Iprobe", 1): 3}
    assert result.by_rank("visits", "MPI_Test") == {1: 10} and result.by_rank("time")[1] == 100
    assert result.report["waits"]["mpi_poll_wait"]["worst"][0]["cause_rank"] == 0


def test_a_poll_that_succeeds_at_once_is_no_wait():
    assert script(SEND, "0..1 MPI_Irecv: recv_post from=0 request=1 | 75..77 MPI_Test: recv from=0 request=1").total(
        "mpi_poll_wait") == 0


def test_messages_are_counted_at_both_ends_and_empty_ones_as_synchronizations():
    result = script("0..1 MPI_Send: send to=1 bytes=100 | 2..3 MPI_Send: send to=1",
                    "4..5 MPI_Recv: recv from=0 bytes=100 | 6..7 MPI_Recv: recv from=0")
    assert [result.by_rank(name) for name in ("comms_send", "syncs_send", "comms_recv", "syncs_recv")] == [
        {0: 1}, {0: 1}, {1: 1}, {1: 1}]
    assert (result.by_rank("bytes_sent"), result.by_rank("bytes_rcvd")) == ({0: 100}, {1: 100})
    assert [result.total(name) for name in ("bytes", "comms", "syncs")] == [200, 2, 2]


def test_unmatched_operations_are_counted_and_named():
    result = script(
        "0..1 MPI_Send: send to=1 tag=1 | 2..3 MPI_Send: send to=2 | 4..9 MPI_Barrier: collective op=barrier",
        "0..5 MPI_Recv: recv from=0 tag=2", None, head="world size=3")
    assert result.unmatched() == [2, 1, 1] and result.run["partial"] and not result.report["healthy"]
    assert any("2 sends, 1 receive and 1 collective call" in note for note in result.report["notes"])
    assert any("1 rank without a trace" in note for note in result.report["notes"])
