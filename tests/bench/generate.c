/* Writes large traces of simulated runs, the same each time.
 *
 *   generate DIR halo|wildcard RANKS STEPS   a ring of rings: four neighbours, jittered work, and an allreduce every
 *                                            tenth step; `wildcard` also keeps one wildcard receive open throughout
 *   generate DIR master RANKS STEPS          rank 0 collects a result from each worker in turn and hands out work */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "stallwatch/writer.h"
#include "util/base.h"

enum call { INIT, IRECV, ISEND, WAITALL, ALLREDUCE, SEND, RECV, WAIT, FINALIZE, CALLS };
enum { WORLD = 1, NEIGHBOURS = 4, HALO_BYTES = 1024, LATENCY_NS = 900, WILDCARD_REQUEST = 2 * NEIGHBOURS + 1 };

static const char *const call_names[CALLS] = {"MPI_Init", "MPI_Irecv", "MPI_Isend", "MPI_Waitall", "MPI_Allreduce",
                                              "MPI_Send", "MPI_Recv",  "MPI_Wait",  "MPI_Finalize"};

struct rank {
    char *path;
    struct sw_writer *writer;
    uint64_t now, sent[NEIGHBOURS];
};

static struct rank *ranks;
static int size;

static void check(int error)
{
    if (error) {
        fprintf(stderr, "generate: %s\n", strerror(error));
        exit(2);
    }
}

static uint64_t jitter(uint64_t least, uint64_t spread)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    return least + (state >> 33) % spread;
}

/* There may be more ranks than descriptors. */
static int append(void *context, const void *bytes, size_t length)
{
    int descriptor = open(((struct rank *)context)->path, O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (descriptor < 0)
        return errno;
    bool whole = write(descriptor, bytes, length) == (ssize_t)length;
    return close(descriptor) == 0 && whole ? 0 : ENOSPC;
}

static void emit(struct rank *rank, struct sw_shape shape)
{
    check(sw_writer_append(rank->writer, 1, &(struct sw_event){rank->now, shape}, 1));
}

/* The root is path 1; each call has a frame of main and then its region. */
static void enter(struct rank *rank, enum call call)
{
    rank->now += jitter(30, 40);
    emit(rank, (struct sw_shape){SW_ENTER, .id = 3 + 2 * call});
}

static void leave(struct rank *rank) { emit(rank, (struct sw_shape){SW_LEAVE}); }

static void define(const struct rank *rank, struct sw_def def) { check(sw_writer_define(rank->writer, &def)); }

static void begin(struct rank *rank, const char *directory, const int32_t *world)
{
    rank->path = sw_format("%s/%d" SW_PROCESS_SUFFIX, directory, (int)(rank - ranks));
    check(sw_writer_open(append, rank, NULL, &rank->writer));
    define(rank, (struct sw_def){SW_DEF_PROCESS, 1,
                                 .process = {"simulated", "", "host", "job", (int32_t)(rank - ranks), (uint32_t)size, 1,
                                             1000000000}});
    define(rank, (struct sw_def){SW_DEF_GROUP, 1, .group = {world, (uint32_t)size}});
    define(rank, (struct sw_def){SW_DEF_COMM, WORLD, .comm = {.kind = SW_COMM_WORLD, .group = 1}});
    define(rank, (struct sw_def){SW_DEF_MODULE, 1, .module = {"simulated"}});
    define(rank, (struct sw_def){SW_DEF_REGION, 1, .region = {"simulated", .role = SW_ROLE_ARTIFICIAL}});
    define(rank, (struct sw_def){SW_DEF_PATH, 1, .path = {.region = 1}});
    for (uint32_t call = 0; call < CALLS; call++) {
        const char *name = call_names[call];
        define(rank, (struct sw_def){SW_DEF_REGION, 2 + call,
                                     .region = {name, "MPI", 0, 0, SW_PARADIGM_MPI, sw_mpi_role(name)}});
        define(rank, (struct sw_def){SW_DEF_SYMBOL, 1 + call,
                                     .symbol = {1, call, "main", "main.c", 1, 0, "main.c", 10 + call}});
        define(rank, (struct sw_def){SW_DEF_PATH, 2 + 2 * call, .path = {1, 0, 1, call}});
        define(rank, (struct sw_def){SW_DEF_PATH, 3 + 2 * call, .path = {2 + 2 * call, 2 + call}});
    }
    emit(rank, (struct sw_shape){SW_ENTER, .id = 1});
}

static void collective(enum call call, enum sw_collective op, uint64_t bytes)
{
    uint64_t last = 0;
    for (struct rank *rank = ranks; rank < ranks + size; rank++) {
        enter(rank, call);
        emit(rank, (struct sw_shape){SW_COLL_BEGIN, op, .scope = WORLD, .peer = SW_ANY, .size = bytes, .aux = bytes});
        last = SW_MAX(last, rank->now);
    }
    for (struct rank *rank = ranks; rank < ranks + size; rank++) {
        rank->now = last + jitter(3000, 800);
        emit(rank, (struct sw_shape){SW_COLL_END});
        leave(rank);
    }
}

/* Sides come in opposite pairs, and a message's tag is its sender's side. */
static int neighbour(const struct rank *rank, int side)
{
    int step = side < 2 ? 1 : (int)sqrt(size);
    return ((int)(rank - ranks) + (side % 2 ? step : size - step)) % size;
}

static struct sw_shape halo_message(const struct rank *rank, enum sw_kind kind, int side)
{
    bool sends = kind == SW_SEND;
    return (struct sw_shape){kind,
                             .id = (uint32_t)(1 + side + (sends ? NEIGHBOURS : 0)),
                             .scope = WORLD,
                             .peer = neighbour(rank, side),
                             .tag = sends ? side : side ^ 1,
                             .size = kind == SW_RECV_POST ? 0 : HALO_BYTES};
}

static void short_call(struct rank *rank, enum call call, struct sw_shape shape)
{
    enter(rank, call);
    emit(rank, shape);
    rank->now += jitter(150, 200);
    leave(rank);
}

static void receive(struct rank *rank, enum call call, struct sw_shape shape, uint64_t sent)
{
    enter(rank, call);
    rank->now = SW_MAX(rank->now + 100, sent + LATENCY_NS);
    emit(rank, shape);
    leave(rank);
}

static void halo_step(void)
{
    for (struct rank *rank = ranks; rank < ranks + size; rank++) {
        rank->now += jitter(50000, 20000);
        for (int side = 0; side < NEIGHBOURS; side++)
            short_call(rank, IRECV, halo_message(rank, SW_RECV_POST, side));
        for (int side = 0; side < NEIGHBOURS; side++) {
            short_call(rank, ISEND, halo_message(rank, SW_SEND, side));
            rank->sent[side] = rank->now;
        }
    }
    for (struct rank *rank = ranks; rank < ranks + size; rank++) {
        enter(rank, WAITALL);
        rank->now += jitter(300, 200);
        for (int side = 0; side < NEIGHBOURS; side++)
            rank->now = SW_MAX(rank->now, ranks[neighbour(rank, side)].sent[side ^ 1] + LATENCY_NS);
        for (int side = 0; side < NEIGHBOURS; side++)
            emit(rank, halo_message(rank, SW_RECV, side));
        for (int side = 0; side < NEIGHBOURS; side++)
            emit(rank, (struct sw_shape){SW_SEND_DONE, .id = halo_message(rank, SW_SEND, side).id});
        leave(rank);
    }
}

/* The work takes about as long as a turn of the master, so both sides wait at times. */
static void master_step(void)
{
    for (int32_t peer = 1; peer < size; peer++) {
        struct rank *worker = &ranks[peer];
        worker->now += jitter(1500 * (uint64_t)(size - 1), 8000);
        short_call(worker, SEND, (struct sw_shape){SW_SEND, .scope = WORLD, .size = 8});
        receive(ranks, RECV, (struct sw_shape){SW_RECV, .scope = WORLD, .peer = peer, .size = 8}, worker->now);
        ranks->now += jitter(500, 1000);
        short_call(ranks, SEND, (struct sw_shape){SW_SEND, .scope = WORLD, .peer = peer, .size = 8});
        receive(worker, RECV, (struct sw_shape){SW_RECV, .scope = WORLD, .size = 8}, ranks->now);
    }
}

/* The last message that each rank gets goes to the receive that it posted first. */
static void end_wildcards(void)
{
    for (struct rank *rank = ranks; rank < ranks + size; rank++) {
        short_call(rank, SEND, (struct sw_shape){SW_SEND, .scope = WORLD, .peer = neighbour(rank, 1), .tag = 99});
        rank->sent[1] = rank->now;
    }
    for (struct rank *rank = ranks; rank < ranks + size; rank++)
        receive(
            rank, WAIT,
            (struct sw_shape){SW_RECV, .id = WILDCARD_REQUEST, .scope = WORLD, .peer = neighbour(rank, 0), .tag = 99},
            ranks[neighbour(rank, 0)].sent[1]);
}

int main(int argc, char **argv)
{
    size = argc == 5 ? (int)strtol(argv[3], NULL, 10) : 0;
    if (size < 2) {
        fputs("usage: generate DIR halo|wildcard|master RANKS STEPS\n", stderr);
        return 2;
    }
    bool master = strcmp(argv[2], "master") == 0, wildcard = strcmp(argv[2], "wildcard") == 0;
    check(mkdir(argv[1], 0777) == 0 ? 0 : errno);
    ranks = sw_calloc((size_t)size, sizeof *ranks);
    SW_AUTOFREE int32_t *world = sw_calloc((size_t)size, sizeof *world);
    for (int32_t i = 0; i < size; i++)
        world[i] = i;
    for (struct rank *rank = ranks; rank < ranks + size; rank++)
        begin(rank, argv[1], world);

    collective(INIT, SW_COLL_INIT, 0);
    for (struct rank *rank = ranks; wildcard && rank < ranks + size; rank++)
        short_call(rank, IRECV,
                   (struct sw_shape){SW_RECV_POST, .id = WILDCARD_REQUEST, .scope = WORLD, .peer = SW_ANY, .tag = 99});
    for (long step = 0, steps = strtol(argv[4], NULL, 10); step < steps; step++) {
        (master ? master_step : halo_step)();
        if (!master && step % 10 == 9)
            collective(ALLREDUCE, SW_COLL_ALLREDUCE, 8 * (uint64_t)size);
    }
    if (wildcard)
        end_wildcards();
    collective(FINALIZE, SW_COLL_FINALIZE, 0);
    for (struct rank *rank = ranks; rank < ranks + size; rank++) {
        leave(rank);
        check(sw_writer_finish(rank->writer));
        sw_writer_free(rank->writer);
    }
    return 0;
}
