/* The writer and the reader against each other, on intact and on damaged files. */
#include <criterion/criterion.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "stallwatch/reader.h"
#include "stallwatch/writer.h"
#include "util/base.h"

static char directory[] = "/tmp/stallwatch-test-XXXXXX";
static char file[64];
static struct sw_trace *trace;
static struct sw_decoder *decoder;
static struct sw_chunk chunk;

static void set_up(void)
{
    cr_assert(mkdtemp(directory));
    snprintf(file, sizeof file, "%s/a" SW_PROCESS_SUFFIX, directory);
    decoder = sw_decoder_new(1);
}

static void tear_down(void)
{
    sw_chunk_release(&chunk);
    sw_decoder_free(decoder);
    sw_trace_close(trace);
    unlink(file);
    rmdir(directory);
}

TestSuite(tracefmt, .init = set_up, .fini = tear_down);

static struct sw_writer *begin(uint32_t chunk_events)
{
    struct sw_writer *writer;
    cr_assert_eq(sw_writer_create(file, &(struct sw_writer_opts){chunk_events}, &writer), 0);
    struct sw_def def = {SW_DEF_PROCESS, 1, .process = {.program = "app", .ticks_per_second = 1000000000}};
    cr_assert_eq(sw_writer_define(writer, &def), 0);
    return writer;
}

static const struct sw_process *reopen(void)
{
    sw_trace_close(trace);
    struct sw_error *error = sw_trace_open(directory, &trace);
    cr_assert_null(error, "%s", sw_error_message(error));
    return sw_trace_process(trace, 0);
}

static const struct sw_process *end(struct sw_writer *writer)
{
    cr_assert_eq(sw_writer_finish(writer), 0);
    sw_writer_free(writer);
    return reopen();
}

static void add(struct sw_writer *writer, uint64_t time, struct sw_shape shape)
{
    cr_assert_eq(sw_writer_append(writer, 1, &(struct sw_event){time, shape}, 1), 0);
}

static bool read_chunk(const struct sw_process *process, size_t index)
{
    struct sw_error *error =
        sw_decoder_read(decoder, process, &sw_process_info(process)->threads[0].chunks[index], &chunk);
    sw_error_free(error);
    return !error;
}

static uint64_t next_random(uint64_t *state)
{
    *state = *state * 6364136223846793005 + 1442695040888963407;
    return *state >> 20;
}

static void round_trip(uint32_t chunk_events, uint64_t variety, unsigned longest_pause_bits)
{
    enum { COUNT = 150000 };
    SW_AUTOFREE struct sw_event *events = sw_calloc(COUNT, sizeof *events);
    uint64_t state = variety, time = 0;
    for (size_t i = 0; i < COUNT; i++) {
        uint64_t n = next_random(&state) % variety;
        time += n % 3 ? next_random(&state) & ((1ULL << next_random(&state) % longest_pause_bits) - 1) : 0;
        events[i] = (struct sw_event){time,
                                      {(uint16_t)(1 + n % 40), (uint16_t)(n % 5), (uint32_t)(n % 2), (uint32_t)(n % 7),
                                       (uint32_t)(n % 3), (int32_t)(n % 4) - 2, -(int32_t)n, n << 40, ~n}};
    }
    struct sw_writer *writer = begin(chunk_events);
    cr_assert_eq(sw_writer_append(writer, 1, events, COUNT), 0);
    const struct sw_process *process = end(writer);
    size_t seen = 0, wrong = 0;
    for (size_t c = 0; c < sw_process_info(process)->threads[0].chunk_count; c++) {
        cr_assert(read_chunk(process, c));
        for (size_t i = 0; i < chunk.count; i++, seen++)
            wrong += chunk.times[i] != events[seen].time ||
                     memcmp(&chunk.shapes[chunk.codes[i]], &events[seen].shape, sizeof *chunk.shapes) != 0;
    }
    cr_expect_eq(seen, COUNT);
    cr_expect_eq(wrong, 0);
    cr_expect(sw_process_info(process)->complete);
}

Test(tracefmt, repeating_events_come_back_as_written) { round_trip(0, 50, 16); }
Test(tracefmt, events_that_never_repeat_come_back_as_written) { round_trip(32768, 1 << 30, 44); }
Test(tracefmt, events_at_one_instant_come_back_as_written) { round_trip(100, 300, 1); }

Test(tracefmt, definitions_come_back_and_later_ones_replace_earlier_ones)
{
    const int32_t ranks[] = {0, 2, 4, 6, 5, -1, 9};
    struct sw_def defs[] = {{SW_DEF_GROUP, 1, .group = {ranks, SW_COUNT(ranks)}},
                            {SW_DEF_REGION, 1, .region = {"old"}},
                            {SW_DEF_REGION, 1, .region = {"a\n<\xff", NULL, 3, 9, SW_PARADIGM_MPI, SW_ROLE_BARRIER}},
                            {SW_DEF_MODULE, 1, .module = {"/lib/a.so", "beef"}},
                            {SW_DEF_SYMBOL, 1, .symbol = {1, 0x40, "outer"}},
                            {SW_DEF_SYMBOL, 2, .symbol = {1, 0x40, "inlined", .call_line = 7}}};
    struct sw_writer *writer = begin(0);
    for (size_t i = 0; i < SW_COUNT(defs); i++)
        cr_assert_eq(sw_writer_define(writer, &defs[i]), 0);
    const struct sw_process *process = end(writer);
    const struct sw_group_def *group = sw_process_def(process, SW_DEF_GROUP, 1);
    cr_assert_eq(group->size, SW_COUNT(ranks));
    cr_expect_arr_eq(group->ranks, ranks, sizeof ranks);
    const struct sw_region_def *region = sw_process_def(process, SW_DEF_REGION, 1);
    cr_expect_str_eq(region->name, "a\n<\xff");
    cr_expect_str_eq(region->file, "");
    cr_expect_eq(region->role, SW_ROLE_BARRIER);
    cr_expect_null(sw_process_def(process, SW_DEF_REGION, 2));
    const struct sw_symbol_def *symbols;
    cr_assert_eq(sw_trace_symbols(trace, &(struct sw_module_def){"/moved/a.so", "beef"}, 0x40, &symbols), 2);
    cr_expect_eq(symbols[1].call_line, 7);
    cr_expect_eq(sw_trace_symbols(trace, &(struct sw_module_def){"/lib/a.so", "f00d"}, 0x40, &symbols), 0);
}

/* A wildcard receive stays open over ten chunks of three sends each. */
static const struct sw_process *write_open_receive(void)
{
    struct sw_writer *writer = begin(0);
    add(writer, 1, (struct sw_shape){SW_ENTER, .id = 4});
    add(writer, 2, (struct sw_shape){SW_RECV_POST, .id = 1, .scope = 1, .peer = SW_ANY, .tag = SW_ANY});
    for (uint64_t i = 0; i < 30; i++) {
        add(writer, 10 + i, (struct sw_shape){SW_SEND, .scope = 1, .peer = 3, .tag = 5, .size = i});
        if (i % 3 == 2)
            sw_writer_flush(writer, 0);
    }
    add(writer, 50, (struct sw_shape){SW_RECV, .id = 1, .scope = 1, .peer = 2, .tag = 8});
    return end(writer);
}

Test(tracefmt, a_chunk_tells_the_state_before_it)
{
    cr_assert(read_chunk(write_open_receive(), 7));
    cr_assert(chunk.depth == 1 && chunk.request_count == 1 && chunk.channel_count == 1);
    cr_expect(chunk.stack[0].time == 1 && chunk.stack[0].shape.id == 4);
    cr_expect(chunk.requests[0].time == 2 && chunk.requests[0].shape.peer == SW_ANY);
    cr_expect(chunk.channels[0].peer == 3 && chunk.channels[0].tag == 5 && chunk.channels[0].count == 21);
}

Test(tracefmt, the_outcome_of_a_long_request_is_known_without_reading_chunks)
{
    struct sw_shape outcome;
    const struct sw_process *process = write_open_receive();
    const struct sw_chunk_info *first = sw_process_info(process)->threads[0].chunks;
    cr_assert(sw_process_outcome(process, first, 1, 2, &outcome));
    cr_expect(outcome.kind == SW_RECV && outcome.peer == 2 && outcome.tag == 8);
    cr_expect_not(sw_process_outcome(process, first, 1, 51, &outcome));
    cr_expect_not(sw_process_outcome(process, first, 2, 2, &outcome));
}

static void flip(uint64_t offset)
{
    uint8_t byte;
    int descriptor = open(file, O_RDWR);
    cr_assert_eq(pread(descriptor, &byte, 1, (off_t)offset), 1);
    byte ^= 0x10;
    cr_assert_eq(pwrite(descriptor, &byte, 1, (off_t)offset), 1);
    close(descriptor);
}

Test(tracefmt, any_damaged_byte_of_a_chunk_loses_that_chunk_alone)
{
    struct sw_chunk_info victim = sw_process_info(write_open_receive())->threads[0].chunks[4];
    for (uint64_t offset = victim.offset; offset < victim.offset + victim.size; offset++) {
        flip(offset);
        const struct sw_process *process = reopen();
        const struct sw_thread *thread = sw_process_info(process)->threads;
        size_t readable = 0;
        for (size_t c = 0; c < thread->chunk_count; c++)
            readable += read_chunk(process, c);
        cr_assert_eq(readable, 10);
        cr_assert(thread->chunk_count == 11 || (thread->chunks[4].after_loss && !thread->chunks[5].after_loss));
        flip(offset);
    }
}

Test(tracefmt, a_file_cut_at_any_length_gives_its_whole_chunks_and_is_incomplete)
{
    const struct sw_process_info *info = sw_process_info(write_open_receive());
    uint64_t ends[11], size = info->file_size, start = info->threads[0].chunks[0].offset;
    for (size_t c = 0; c < SW_COUNT(ends); c++)
        ends[c] = info->threads[0].chunks[c].offset + info->threads[0].chunks[c].size;
    for (size_t whole = SW_COUNT(ends); size-- > start;) {
        cr_assert_eq(truncate(file, (off_t)size), 0);
        whole -= whole && ends[whole - 1] > size;
        info = sw_process_info(reopen());
        cr_assert_not(info->complete);
        cr_assert_eq(info->thread_count ? info->threads[0].chunk_count : 0, whole);
    }
}

Test(tracefmt, another_version_is_refused_by_name)
{
    write_open_receive();
    flip(8);
    struct sw_trace *other;
    struct sw_error *error = sw_trace_open(directory, &other);
    cr_assert(error && strstr(sw_error_message(error), "a.swp: has trace format version 17"));
    sw_error_free(error);
}

Test(tracefmt, a_clock_that_steps_back_stands_still)
{
    struct sw_writer *writer = begin(0);
    add(writer, 100, (struct sw_shape){SW_ENTER, .id = 1});
    add(writer, 40, (struct sw_shape){SW_LEAVE});
    cr_assert(read_chunk(end(writer), 0));
    cr_expect_eq(chunk.times[1], 100);
}

Test(tracefmt, mpi_functions_get_their_role_by_name)
{
    cr_expect_eq(sw_mpi_role("MPI_Issend"), SW_ROLE_POINT2POINT);
    cr_expect_eq(sw_mpi_role("MPI_RECV_INIT_C"), SW_ROLE_POINT2POINT);
    cr_expect_eq(sw_mpi_role("MPI_Reduce_scatter_block"), SW_ROLE_ALL2ALL);
    cr_expect_eq(sw_mpi_role("MPI_Ireduce"), SW_ROLE_ALL2ONE);
    cr_expect_eq(sw_mpi_role("MPI_Reduce_local"), SW_ROLE_FUNCTION);
    cr_expect_eq(sw_mpi_role("MPI_Get_count"), SW_ROLE_FUNCTION);
    cr_expect_eq(sw_mpi_role("send"), SW_ROLE_FUNCTION);
}
