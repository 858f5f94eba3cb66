/* Prints a trace directory in the form of loose.h, as a seed for the fuzzer. Large numbers in events are cut down. */
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "loose.h"
#include "process.h"

static struct sw_buffer out;

static void put_byte(int64_t value) { sw_put_bytes(&out, &(uint8_t){(uint8_t)SW_MIN(value, LOOSE_EXTREME - 1)}, 1); }

static void begin_piece(enum loose_piece kind)
{
    sw_put_bytes(&out, LOOSE_SEPARATOR, strlen(LOOSE_SEPARATOR));
    put_byte(kind);
}

static void put_row(unsigned place, uint64_t time, const struct sw_shape *shape)
{
    const int64_t fields[ROW_BYTES] = {
        place | shape->kind, (int64_t)time,        shape->id,           shape->scope, shape->peer,
        shape->tag,          (int64_t)shape->size, (int64_t)shape->aux, shape->op,    shape->flags};
    for (size_t i = 0; i < ROW_BYTES; i++)
        put_byte(fields[i]);
}

static void put_chunk(const struct sw_block *block, const struct sw_chunk *chunk, struct sw_cursor side, uint64_t *now)
{
    begin_piece(LOOSE_EVENTS);
    put_byte(block->thread);
    put_byte(block->flags);
    for (size_t i = 0; i < chunk->depth; i++)
        put_row(ROW_OPEN_REGION, block->first_time - chunk->stack[i].time, &chunk->stack[i].shape);
    for (size_t i = 0; i < chunk->request_count; i++)
        put_row(ROW_OPEN_REQUEST, block->first_time - chunk->requests[i].time, &chunk->requests[i].shape);
    for (const struct sw_channel *at = chunk->channels; at < chunk->channels + chunk->channel_count; at++)
        put_row(ROW_OPEN_REQUEST, 0,
                &(struct sw_shape){0, (uint16_t)at->kind, 0, 0, at->scope, at->peer, at->tag, at->count});
    for (struct sw_shape shape; sw_cursor_left(&side) && !side.failed;) {
        sw_get_shape(&side, &shape);
        put_row(ROW_OUTCOME, sw_get_uint(&side), &shape);
    }
    for (size_t i = 0; i < chunk->count; *now = chunk->times[i++])
        put_row(ROW_EVENT, chunk->times[i] - *now, &chunk->shapes[chunk->codes[i]]);
}

static void put_block(const struct sw_block *block, struct sw_cursor side, struct sw_cursor payload)
{
    const uint64_t numbers[] = {block->type,
                                block->flags,
                                block->thread,
                                block->count,
                                block->first_time,
                                block->last_time - block->first_time,
                                (uint64_t)block->epoch_ns,
                                block->side_size};
    begin_piece(LOOSE_BLOCK);
    for (size_t i = 0; i < SW_COUNT(numbers); i++)
        sw_put_uint(&out, numbers[i]);
    sw_put_bytes(&out, side.at, sw_cursor_left(&side));
    sw_put_bytes(&out, payload.at, sw_cursor_left(&payload));
}

static struct sw_error *put_file(struct sw_decoder *decoder, const struct sw_process *process, bool as_rows)
{
    static uint8_t bytes[1 << 16];
    static struct sw_chunk chunk;
    uint64_t times[UINT8_MAX + 1] = {0};
    int file = open(process->info.path, O_RDONLY | O_CLOEXEC);
    bool fits = process->info.file_size <= sizeof bytes && sw_read_at(file, bytes, process->info.file_size, 0);
    close(file);
    if (!fits || process->info.damaged_blocks)
        return sw_error_new("%s: a seed must be intact, and at most 64 KiB", process->info.path);
    begin_piece(LOOSE_FILE);
    struct sw_block block;
    for (size_t at = sizeof(struct sw_file_header); at < process->index.end; at += sw_block_size(&block)) {
        memcpy(&block, bytes + at, sizeof block);
        struct sw_cursor side = {bytes + at + sizeof block, bytes + at + sizeof block + block.side_size}, payload = {0};
        if (as_rows && block.type == SW_BLOCK_EVENTS && block.count) {
            struct sw_chunk_info info = {at, .size = (uint32_t)sw_block_size(&block), .count = block.count};
            SW_TRY(sw_decoder_read(decoder, process, &info, &chunk));
            put_chunk(&block, &chunk, side, &times[block.thread & UINT8_MAX]);
        } else if (sw_decoder_inflate(decoder, &block, bytes + at, &payload)) {
            put_block(&block, side, payload);
        }
    }
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != 3 || (strcmp(argv[1], "rows") != 0 && strcmp(argv[1], "blocks") != 0)) {
        fputs("Usage: loosen rows|blocks TRACE >SEED\n", stderr);
        return 2;
    }
    struct sw_trace *trace = NULL;
    struct sw_decoder *decoder = sw_decoder_new(1);
    struct sw_error *error = sw_trace_open(argv[2], &trace);
    for (size_t i = 0; !error && i < sw_trace_process_count(trace); i++)
        error = put_file(decoder, sw_trace_process(trace, i), *argv[1] == 'r');
    int status = error || fwrite(out.bytes, 1, out.size, stdout) != out.size ? 2 : 0;
    if (error)
        fprintf(stderr, "loosen: %s\n", sw_error_message(error));
    sw_error_free(error);
    sw_decoder_free(decoder);
    sw_trace_close(trace);
    return status;
}
