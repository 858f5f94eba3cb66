/* Random valid executions, whose waits are known from how they were made. */
#include <criterion/criterion.h>
#include <ftw.h>
#include <inttypes.h>
#include <math.h>
#include <sys/stat.h>

#include "analysis/analysis.h"
#include "stallwatch/text.h"

enum { RANKS = 5, STEPS = 1500, REQUESTS = 4 };

struct rank {
    FILE *text;
    char *bytes;
    size_t size;
    uint64_t now;
    uint64_t sent[REQUESTS + 1]; /* by request: when the message that an open receive will get was sent, or 0 */
    int source[REQUESTS + 1];
};

static struct rank ranks[RANKS];
static uint64_t state;
static struct {
    double late_sender, late_receiver, barrier, broadcast, lock;
} expected;
static char directory[] = "/tmp/stallwatch-test-XXXXXX";

static unsigned pick(unsigned count)
{
    state = state * 6364136223846793005 + 1442695040888963407;
    return (unsigned)(state >> 33) % count;
}

/* Writes a call that lasts at least until then, and returns when it began. */
__attribute__((format(printf, 3, 4))) static uint64_t call(int who, uint64_t until, const char *format, ...)
{
    struct rank *rank = &ranks[who];
    uint64_t enter = rank->now;
    rank->now = SW_MAX(enter, until) + 1;
    fprintf(rank->text, "%" PRIu64 "..%" PRIu64 " ", enter, rank->now);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(rank->text, format, arguments);
    va_end(arguments);
    fputs(pick(20) ? "\n" : "\nchunk\n", rank->text);
    return enter;
}

static double early(uint64_t enter, uint64_t partner) { return partner > enter ? (double)(partner - enter) : 0; }

static void finish_receive(int who, int request)
{
    struct rank *rank = &ranks[who];
    if (rank->sent[request])
        expected.late_sender +=
            early(call(who, rank->sent[request], "MPI_Wait: recv from=%d request=%d", rank->source[request], request),
                  rank->sent[request]);
    rank->sent[request] = 0;
}

/* All messages have one tag, so only the order of posting tells them apart. */
static void message(int from, int to)
{
    int request = (int)pick(REQUESTS + 1);
    finish_receive(to, request);
    uint64_t posted = ranks[to].now;
    bool synchronous = pick(4) == 0;
    uint64_t sent = call(from, synchronous ? posted : 0, "%s: send to=%d", synchronous ? "MPI_Ssend" : "MPI_Bsend", to);
    expected.late_receiver += synchronous ? early(sent, posted) : 0;
    if (!request) {
        expected.late_sender += early(call(to, sent, "MPI_Recv: recv from=%d", from), sent);
        return;
    }
    call(to, 0, "MPI_Irecv: recv_post from=any request=%d", request);
    ranks[to].sent[request] = sent;
    ranks[to].source[request] = from;
}

static void barrier(void)
{
    uint64_t last = 0;
    for (int who = 0; who < RANKS; who++)
        last = SW_MAX(last, ranks[who].now);
    for (int who = 0; who < RANKS; who++)
        expected.barrier += early(call(who, last + pick(9), "MPI_Barrier: collective op=barrier"), last);
}

static void broadcast(int root)
{
    uint64_t begun = ranks[root].now;
    for (int who = 0; who < RANKS; who++)
        expected.broadcast += early(
            call(who, begun, "MPI_Bcast: collective op=bcast root=%d received=4 sent=%d", root, who == root), begun);
}

static void lock(int who)
{
    static uint64_t released;
    expected.lock += early(call(who, released, "MPI_Win_lock: lock_acquire op=exclusive comm=win to=0"), released);
    call(who, ranks[who].now + pick(300), "work");
    released = call(who, 0, "MPI_Win_unlock: lock_release op=exclusive comm=win to=0");
}

static void write_execution(const char *path)
{
    for (int who = 0; who < RANKS; who++)
        ranks[who] = (struct rank){open_memstream(&ranks[who].bytes, &ranks[who].size), .now = 1};
    for (int step = 0; step < STEPS; step++) {
        int who = (int)pick(RANKS), action = (int)pick(20);
        call(who, ranks[who].now + pick(200), "work%u", pick(3));
        if (action == 0)
            barrier();
        else if (action == 1)
            broadcast(who);
        else if (action == 2)
            lock(who);
        else if (action < 7)
            finish_receive(who, action - 2);
        else
            message(who, (who + 1 + (int)pick(RANKS - 1)) % RANKS);
    }
    FILE *file = fopen(path, "w");
    fprintf(file, "comm win ranks=0-%d kind=window\n", RANKS - 1);
    for (int who = 0; who < RANKS; who++) {
        for (int request = 1; request <= REQUESTS; request++)
            finish_receive(who, request);
        fclose(ranks[who].text);
        fprintf(file, "rank %d\n%s", who, ranks[who].bytes);
        free(ranks[who].bytes);
    }
    fclose(file);
}

static void succeeds(struct sw_error *error) { cr_assert_null(error, "%s", sw_error_message(error)); }

static double total_ns(const struct sw_cube *cube, const char *metric)
{
    double sum = 0;
    SW_EACH (cell, cube->cells.at[sw_cube_find_metric(cube, metric)])
        sum += cell->value;
    return sum * 1e9;
}

static void check_waits(const struct sw_cube *cube, const json_t *report)
{
    cr_expect_float_eq(total_ns(cube, "mpi_latesender"), expected.late_sender, 1e-3);
    cr_expect_float_eq(total_ns(cube, "mpi_latereceiver"), expected.late_receiver, 1e-3);
    cr_expect_float_eq(total_ns(cube, "mpi_barrier_wait"), expected.barrier, 1e-3);
    cr_expect_float_eq(total_ns(cube, "mpi_latebroadcast"), expected.broadcast, 1e-3);
    cr_expect_float_eq(total_ns(cube, "mpi_rma_sync_lock_competition"), expected.lock, 1e-3);
    const json_t *run = json_object_get(report, "run");
    cr_expect_float_eq(total_ns(cube, "critical_path"), json_number_value(json_object_get(run, "seconds")) * 1e9, 1e-3);
    cr_expect_leq(total_ns(cube, "delay"), total_ns(cube, "waiting") + 1e-3);
    cr_expect_gt(total_ns(cube, "delay"), total_ns(cube, "waiting") / 2);
    cr_expect_eq(json_integer_value(json_object_get(run, "unmatched_receives")), 0);
}

static void check_same_cells(const struct sw_cube *cube, const struct sw_cube *other)
{
    for (size_t metric = 0; metric < cube->metrics.count; metric++) {
        const sw_cube_cells *a = &cube->cells.at[metric], *b = &other->cells.at[metric];
        cr_expect(a->count == b->count && (!a->count || memcmp(a->at, b->at, a->count * sizeof *a->at) == 0),
                  "%s differs", cube->metrics.at[metric].id);
    }
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void tear_down(void) { nftw(directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS); }

static void check_execution(uint64_t seed, enum sw_switch clock_correction)
{
    state = seed;
    cr_assert(mkdtemp(directory));
    SW_AUTOFREE char *text = sw_format("%s/run.txt", directory);
    write_execution(text);
    struct sw_trace *trace;
    struct sw_patterns patterns;
    succeeds(sw_text_import(text, directory));
    succeeds(sw_trace_open(directory, &trace));
    succeeds(sw_patterns_load("patterns", NULL, 0, true, &patterns));

    const struct sw_replay_opts ways[] = {{1}, {RANKS}, {1, 150}, {3, 150}, {2, 23}};
    struct sw_cube *cubes[SW_COUNT(ways)];
    for (size_t i = 0; i < SW_COUNT(ways); i++) {
        json_t *report;
        succeeds(sw_analyze(trace, &patterns, &(struct sw_analysis_opts){ways[i], NULL, true, clock_correction},
                            &cubes[i], &report));
        check_waits(cubes[i], report);
        check_same_cells(cubes[0], cubes[i]);
        json_decref(report);
    }
    for (size_t i = 0; i < SW_COUNT(ways); i++)
        sw_cube_free(cubes[i]);
    sw_patterns_release(&patterns);
    sw_trace_close(trace);
}

TestSuite(analysis, .fini = tear_down);

Test(analysis, workers_and_rounds_change_nothing) { check_execution(1, SW_AUTO); }
Test(analysis, nor_in_another_execution) { check_execution(2, SW_AUTO); }
Test(analysis, nor_does_correcting_clocks_that_agree) { check_execution(3, SW_ON); }
