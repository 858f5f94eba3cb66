"""Exact answers for the patterns of collectives, one-sided communication, files and time, each with a near miss."""
import pytest

from analysis import script


def collective(call, spans, fields, head=""):
    """One collective; `fields` is the same for all ranks, or a list."""
    fields = [fields] * len(spans) if isinstance(fields, str) else fields
    return script(*(f"{begin}..{end} {call}: collective {own}" for (begin, end), own in zip(spans, fields)), head=head)


STAGGERED, TOGETHER = [(10, 60), (40, 50), (20, 70)], [(40, 50)] * 3
WINDOW = "comm win ranks=0-2 kind=window"


@pytest.mark.parametrize("call, fields, wait, completion", [
    ("MPI_Barrier", "op=barrier", "mpi_barrier_wait", "mpi_barrier_completion"),
    ("MPI_Allreduce", "op=allreduce sent=8 received=8", "mpi_wait_nxn", "mpi_nxn_completion"),
    ("MPI_Alltoallv", "op=alltoallv sent=8 received=8", "mpi_alltoallv_wait", None),
    ("MPI_Finalize", "op=finalize", "mpi_finalize_wait", None),
    ("MPI_Init", "op=init", None, "mpi_init_completion"),
    ("MPI_Comm_split", "op=comm_create", "mpi_comm_create_wait", None),
    ("MPI_Win_create", "op=win_create comm=win", "mpi_rma_wait_at_create", None),
    ("MPI_Win_free", "op=win_free comm=win", "mpi_rma_wait_at_free", None),
    ("MPI_Win_fence", "op=win_fence comm=win", "mpi_rma_wait_at_fence", None),
    ("MPI_File_write_all", "op=file", "mpi_file_wait", None)])
def test_all_wait_for_the_last_and_complete_after_the_first(call, fields, wait, completion):
    result, balanced = collective(call, STAGGERED, fields, WINDOW), collective(call, TOGETHER, fields, WINDOW)
    assert result.by_rank("waiting") == ({0: 30, 2: 20} if wait else {})
    for metric, expected in ((wait, {0: 30, 2: 20}), (completion, {0: 10, 2: 20})):
        if metric:
            assert result.by_rank(metric) == expected and balanced.by_rank(metric) == {}


def test_an_exchange_without_data_is_no_wait():
    result = collective("MPI_Allreduce", STAGGERED, "op=allreduce")
    assert result.total("mpi_wait_nxn") == 0 and result.total("syncs_coll") == 3


def test_if_a_rank_leaves_early_only_receivers_wait_and_only_for_the_last_sender():
    result = collective("MPI_Allgatherv", [(10, 45), (30, 40), (90, 95)],
                        ["op=allgatherv received=8", "op=allgatherv sent=8 received=8", "op=allgatherv received=8"])
    assert result.by_rank("mpi_wait_nxn") == {0: 20} and result.by_rank("mpi_nxn_completion") == {0: 5}


def test_a_fence_that_let_a_rank_pass_is_no_wait():
    assert collective("MPI_Win_fence", [(10, 20), (40, 50), (20, 70)], "op=win_fence comm=win",
                      WINDOW).total("waiting") == 0


@pytest.mark.parametrize("root, expected", [(1, {0: 30, 2: 20}), (2, {0: 10}), (0, {})])
def test_receivers_of_a_broadcast_wait_for_the_root_alone(root, expected):
    fields = [f"op=bcast root={root} received=8 sent={24 * (rank == root)}" for rank in range(3)]
    result = collective("MPI_Bcast", STAGGERED, fields)
    assert result.by_rank("mpi_latebroadcast") == expected
    assert [result.total(name) for name in ("comms_cxch", "comms_cdst", "bytes_cout", "bytes_cin")] == [1, 2, 24, 24]


@pytest.mark.parametrize("root, expected", [(0, {0: 30}), (2, {2: 20}), (1, {})])
def test_only_the_root_of_a_reduction_waits(root, expected):
    fields = [f"op=reduce root={root} sent=8 received={24 * (rank == root)}" for rank in range(3)]
    result = collective("MPI_Reduce", STAGGERED, fields)
    assert result.by_rank("mpi_earlyreduce") == expected and result.total("comms_csrc") == 2


@pytest.mark.parametrize("ranks, expected", [("0,1,2", {2: 20}), ("1,2,0", {0: 30, 2: 20}), ("0,2,1", {})])
def test_a_scan_waits_for_lower_ranks_of_its_communicator(ranks, expected):
    result = collective("MPI_Scan", STAGGERED, "op=scan sent=8 received=8 comm=order", f"comm order ranks={ranks}")
    assert result.by_rank("mpi_earlyscan") == expected


def test_a_broadcast_across_an_intercommunicator_holds_up_the_other_group_alone():
    result = collective(
        "MPI_Bcast", STAGGERED,
        ["op=bcast comm=bridge root=0 received=8", "op=bcast comm=bridge root=self sent=8", "op=bcast comm=bridge"],
        "comm bridge ranks=0 remote=1,2")
    assert result.by_rank("mpi_latebroadcast") == {0: 30} and result.unmatched() == [0, 0, 0]


def test_a_neighbourhood_collective_waits_for_its_sources_alone():
    result = script(*(f"comm grid ranks=0-2 sources={source} | {begin}..{end} MPI_Neighbor_alltoall: "
                      "collective op=neighbor comm=grid sent=8 received=8"
                      for (begin, end), source in zip(STAGGERED, (2, 0, 0))))
    assert result.by_rank("mpi_neighbor_wait") == {0: 10}


def test_different_collectives_are_not_matched():
    result = collective("MPI_Barrier", STAGGERED, ["op=barrier", "op=barrier", "op=allreduce sent=8 received=8"])
    assert result.total("waiting") == 0 and result.unmatched() == [0, 0, 3]


START = "MPI_Iallreduce: coll_begin op=allreduce sent=8 received=8"


@pytest.mark.parametrize("wait_from, expected", [(20, {0: 50}), (70, {})])
def test_a_nonblocking_collective_is_charged_in_its_wait(wait_from, expected):
    result = script(f"0..1 {START} request=1 | {wait_from}..80 MPI_Wait: coll_end request=1",
                    f"70..71 {START} request=1 | 72..80 MPI_Wait: coll_end request=1")
    assert result.by_rank("mpi_nbc_wait") == expected and result.total("mpi_wait_nxn") == 0


def test_waits_that_overlap_in_one_waitall_are_charged_once():
    result = script(f"0..1 {START} request=1 | 1..2 {START} request=2 | 2..3 MPI_Irecv: recv_post from=1 request=3"
                    "| 20..80 MPI_Waitall: coll_end request=1; coll_end request=2; recv from=1 request=3",
                    f"30..31 MPI_Send: send to=0 | 50..51 {START} request=1 | 70..71 {START} request=2"
                    "| 72..80 MPI_Waitall: coll_end request=1; coll_end request=2")
    assert (result.total("mpi_latesender"), result.total("mpi_nbc_wait"), result.total("waiting")) == (10, 40, 50)


FENCE, PUT = "MPI_Win_fence: collective op=win_fence comm=win", "MPI_Put: rma_access op=put comm=win sent=4"


@pytest.mark.parametrize("put, expected", [("30..35", {0: 25}), ("5..8", {})])
def test_early_fence_lasts_until_the_last_access_to_the_rank(put, expected):
    result = script(f"10..60 {FENCE}", f"{put} {PUT} to=0 | 40..50 {FENCE}", f"20..70 {FENCE}", head=WINDOW)
    assert result.by_rank("mpi_rma_early_fence") == expected
    assert [result.total(name) for name in ("bytes_put", "comms_rma_puts", "syncs_rma_active")] == [4, 1, 3]
    assert (result.total("mpi_rma_pairsync_count"), result.total("mpi_rma_pairsync_unneeded_count")) == (9, 8)


def epoch(post, wait, start, put, complete):
    """Rank 0 is the target of rank 1."""
    def sync(op, partner):
        return f"MPI_Win_{op}: rma_sync op={op} comm=win ranks={partner}"
    return script(f"{post} {sync('post', 1)} | {wait} {sync('wait', 1)}",
                  f"{start} {sync('start', 0)} | {put} {PUT} to=0 | {complete} {sync('complete', 0)}", "0..1 idle",
                  head=WINDOW)


@pytest.mark.parametrize("calls, metric, expected", [
    (("10..52", "52..53", "53..54"), "mpi_rma_sync_late_post", {("MPI_Win_start", 1): 40}),
    (("10..11", "20..53", "53..54"), "mpi_rma_comm_late_post", {("MPI_Put", 1): 30}),
    (("10..11", "20..21", "30..54"), "mpi_rma_sync_late_post", {("MPI_Win_complete", 1): 20}),
    (("10..11", "20..21", "53..54"), "waiting", {})])
def test_late_post_is_charged_to_the_call_that_blocked(calls, metric, expected):
    result = epoch("50..51", "60..61", *calls)
    assert result.by_place(metric) == result.by_place("waiting") == expected


def test_early_wait_lasts_until_the_complete_and_late_complete_from_the_last_access():
    result = epoch("0..1", "10..90", "2..3", "30..35", "80..81")
    assert (result.by_rank("mpi_rma_early_wait"), result.by_rank("mpi_rma_late_complete")) == ({0: 70}, {0: 45})
    assert epoch("0..1", "80..90", "2..3", "30..35", "80..81").total("mpi_rma_early_wait") == 0


def locked(lock, put, unlock, kind="exclusive", target=0):
    return (f"{lock} MPI_Win_lock: lock_acquire op={kind} comm=win to={target} | {put} {PUT} to=0"
            f"| {unlock} MPI_Win_unlock: lock_release op={kind} comm=win to={target}")


@pytest.mark.parametrize("holder, second, metric, expected",
                         [("exclusive", ("10..52", "52..53", "53..54"), "mpi_rma_sync_lock_competition", {
                             ("MPI_Win_lock", 2): 40
                         }),
                          ("shared", ("10..11", "20..53", "53..54"), "mpi_rma_comm_lock_competition", {
                              ("MPI_Put", 2): 30
                          }),
                          ("exclusive",
                           ("10..52", "52..53", "53..54", "shared", "any"), "mpi_rma_sync_lock_competition", {
                               ("MPI_Win_lock", 2): 40
                           }), ("shared", ("10..52", "52..53", "53..54", "shared"), "waiting", {}),
                          ("exclusive", ("10..52", "52..53", "53..54", "exclusive", 1), "waiting", {})])
def test_lock_contention_lasts_until_a_conflicting_release(holder, second, metric, expected):
    result = script("0..1 idle", locked("0..1", "2..3", "50..51", holder), locked(*second), head=WINDOW)
    assert result.by_place(metric) == result.by_place("waiting") == expected


def test_file_calls_are_summed_by_file():
    result = script(
        "0..10 MPI_File_write_all: io op=write file=a bytes=100 | 10..15 MPI_File_read_at: io op=read file=a bytes=7",
        "0..40 write: io op=write file=b bytes=5 | 40..41 close: io op=close file=b",
        head="region write paradigm=io role=file_io | region close paradigm=io role=file_io")
    assert [(file["name"], round(file["seconds"] * 1e9), file["calls"], file["bytes_read"], file["bytes_written"])
            for file in result.report["files"]] == [("b", 41, 2, 0, 5), ("a", 15, 2, 7, 100)]
    assert [result.total(name)
            for name in ("posix_io", "mpi_io_collective", "mpi_io_individual", "file_bytes")] == [41, 10, 5, 112]
    assert [result.total(name) for name in ("mpi_file_ops", "mpi_file_cwops", "mpi_file_irops")] == [2, 1, 1]


@pytest.mark.parametrize("call, kind", [
    ("MPI_Init", "mpi_init_exit"), ("MPI_Comm_rank", "mpi_mgmt_comm"), ("MPI_Comm_set_errhandler", "mpi"),
    ("MPI_File_open", "mpi_mgmt_file"), ("MPI_Win_allocate", "mpi_mgmt_win"), ("MPI_Barrier", "mpi_sync_collective"),
    ("MPI_Win_test", "mpi_rma_sync_active"), ("MPI_Win_flush_all", "mpi_rma_sync_passive"),
    ("MPI_Request_get_status", "mpi_point2point"),
    ("MPI_Waitsome", "mpi_point2point"), ("MPI_Iexscan", "mpi_collective"), ("MPI_Get", "mpi_rma_communication"),
    ("MPI_File_iwrite_at", "mpi_io_individual"), ("MPI_File_read_at_all_begin", "mpi_io_collective"),
    ("MPI_Type_commit", "mpi"), ("solve", "comp"), ('"TRACE BUFFER FLUSH"', "overhead")])
def test_time_is_filed_under_the_kind_of_its_region(call, kind):
    result = script(f"0..7 {call} | 7..10 {call}")
    assert (result.total("time"), result.total(kind), result.total("visits")) == (10, 10, 2)
    assert all(result.total(child) == 0 for child in result.children[kind])
    assert result.total("execution") + result.total("overhead") == 10
    assert result.total("mpi") == (10 if call.startswith("MPI") else 0)


def test_time_between_unwound_calls_is_a_gap_that_a_flush_does_not_cut():
    result = script("0 enter app | 10..12 main@a.c:3/MPI_Send | 20..25 \"TRACE BUFFER FLUSH\""
                    "| 42..45 main@a.c:4/f@b.c:9/MPI_Recv | 50 leave")
    assert {place: value for (place, _), value in result.by_place("comp").items()} == {
        "code before a.c:3": 10, "code between a.c:3 and b.c:9": 25, "code after b.c:9": 5}
    assert result.total("overhead") == 5 and result.by_rank("time", "app/main/f/MPI_Recv") == {0: 3}
