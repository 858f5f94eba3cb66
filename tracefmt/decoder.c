/* Reads one chunk and turns its columns back into events. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>
#include <zstd.h>

#include "process.h"

struct open_file {
    size_t serial; /* of the process; 0 if none is open */
    int descriptor;
};

struct sw_decoder {
    ZSTD_DCtx *zstd;
    SW_VEC(struct open_file) files;
    SW_VEC(uint8_t) stored, raw;
    SW_VEC(uint8_t) timed;
    SW_VEC(uint32_t) deltas;
    SW_VEC(uint64_t) sums;
    SW_VEC(struct sw_shape) shapes;
    SW_VEC(struct sw_event) earlier; /* the stack, then the requests */
    SW_VEC(struct sw_channel) channels;
};

struct sw_decoder *sw_decoder_new(unsigned open_files)
{
    struct sw_decoder *decoder = SW_NEW(struct sw_decoder);
    decoder->zstd = ZSTD_createDCtx();
    SW_EXTEND(decoder->files, SW_MAX(open_files, 1));
    return decoder;
}

void sw_decoder_free(struct sw_decoder *decoder)
{
    if (!decoder)
        return;
    SW_EACH (file, decoder->files)
        if (file->serial)
            close(file->descriptor);
    ZSTD_freeDCtx(decoder->zstd);
    SW_FREE(decoder->files.at, decoder->stored.at, decoder->raw.at, decoder->deltas.at, decoder->sums.at,
            decoder->timed.at, decoder->shapes.at, decoder->earlier.at, decoder->channels.at, decoder);
}

bool sw_decoder_inflate(struct sw_decoder *decoder, const struct sw_block *block, const uint8_t *bytes,
                        struct sw_cursor *out)
{
    if (!decoder->zstd || !sw_block_payload_is_intact(block, bytes))
        return false;
    SW_RESERVE(decoder->raw, (size_t)block->raw_size + 1);
    *out = (struct sw_cursor){decoder->raw.at, decoder->raw.at + block->raw_size};
    return ZSTD_decompressDCtx(decoder->zstd, decoder->raw.at, block->raw_size,
                               bytes + sizeof *block + block->side_size, block->stored_size) == block->raw_size;
}

static size_t get_earlier(struct sw_decoder *decoder, struct sw_cursor *in, uint64_t first_time)
{
    size_t count = sw_get_count(in);
    for (size_t i = 0; i < count && !in->failed; i++) {
        struct sw_event *event = SW_PUSH(decoder->earlier);
        sw_get_shape(in, &event->shape);
        uint64_t age = sw_get_uint(in);
        event->time = first_time - SW_MIN(age, first_time);
    }
    return count;
}

static void get_channels(struct sw_decoder *decoder, struct sw_cursor *in)
{
    for (uint64_t kind; (kind = sw_get_uint(in)) != 0;) {
        struct sw_channel *channel = SW_PUSH(decoder->channels);
        channel->kind = (uint32_t)kind;
        channel->scope = (uint32_t)sw_get_uint(in);
        channel->peer = (int32_t)sw_get_int(in);
        channel->tag = (int32_t)sw_get_int(in);
        channel->count = sw_get_uint(in);
    }
}

/* Hands out the next part of the chunk's memory, filled from `bytes` unless that is NULL. */
static void *place(char **next, const void *bytes, size_t size)
{
    void *part = *next;
    if (bytes)
        memcpy(part, bytes, size);
    *next += size;
    return part;
}

static bool get_codes(struct sw_cursor *in, size_t count, size_t shape_count, uint16_t *restrict codes)
{
    const uint8_t *restrict low = sw_get_bytes(in, count);
    const uint8_t *restrict high = shape_count > 256 ? sw_get_bytes(in, count) : NULL;
    if (in->failed)
        return false;
    uint16_t largest = 0;
    for (size_t i = 0; i < count; i++)
        codes[i] = low[i];
    if (high)
        for (size_t i = 0; i < count; i++)
            codes[i] |= (uint16_t)(high[i] << 8);
    for (size_t i = 0; i < count; i++)
        largest = SW_MAX(largest, codes[i]);
    return largest < shape_count;
}

/* Joins three byte planes, or as many as there are. */
static void join_planes(const uint8_t *restrict bytes, size_t planes, size_t count, uint32_t *restrict deltas)
{
    if (planes >= 3)
        for (size_t i = 0; i < count; i++)
            deltas[i] = bytes[i] | (uint32_t)bytes[count + i] << 8 | (uint32_t)bytes[2 * count + i] << 16;
    else
        for (size_t i = 0; i < count; i++)
            deltas[i] = bytes[i] | (planes > 1 ? (uint32_t)bytes[(planes - 1) * count + i] << 8 : 0);
}

/* The times after 0 to `count` deltas. False if they wrap around. */
static bool add_up(struct sw_decoder *decoder, const uint8_t *bytes, size_t planes, size_t count, uint64_t time,
                   uint64_t *restrict sums)
{
    SW_RESERVE(decoder->deltas, count + 1);
    uint32_t *restrict low = decoder->deltas.at;
    bool wrapped = false;
    join_planes(bytes, planes, count, low);
    for (size_t i = 0; planes > 3 && i < count; i++)
        low[i] |= (uint32_t)bytes[3 * count + i] << 24;
    sums[0] = time;
    if (planes <= 4) {
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++)
            sums[i + 1] = time += low[i];
        return time >= sums[0];
    }
    for (size_t i = 0; i < count; i++) {
        uint64_t delta = low[i];
        for (size_t plane = 4; plane < planes; plane++)
            delta |= (uint64_t)bytes[plane * count + i] << (8 * plane);
        wrapped |= __builtin_add_overflow(sums[i], delta, &sums[i + 1]);
    }
    return !wrapped;
}

/* The planes fill the rest of the payload. `timed` is by code, and 0 or 1. */
static bool get_times(struct sw_decoder *decoder, struct sw_cursor *in, const struct sw_block *block, size_t planes,
                      const uint8_t *timed, const uint16_t *codes, uint64_t *restrict times)
{
    size_t count = block->count, stored = planes ? sw_cursor_left(in) / planes : 0, used = 0;
    if (planes > 8 || stored > count || stored * planes != sw_cursor_left(in))
        return false;
    SW_EXTEND(decoder->sums, count + 1);
    const uint64_t *sums = decoder->sums.at;
    if (!add_up(decoder, in->at, planes, stored, block->first_time, decoder->sums.at))
        return false;
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++)
        times[i] = sums[used += timed[codes[i]]];
    return used == stored && sums[used] == block->last_time;
}

static bool decode(struct sw_decoder *decoder, struct sw_cursor *in, const struct sw_block *block,
                   struct sw_chunk *chunk)
{
    decoder->shapes.count = decoder->earlier.count = decoder->channels.count = 0;
    size_t count = block->count, shape_count = sw_get_count(in);
    if (shape_count > count)
        return false;
    for (size_t code = 0; code < shape_count; code++)
        sw_get_shape(in, SW_PUSH(decoder->shapes));
    const uint8_t *timed = sw_get_bytes(in, shape_count);
    chunk->depth = get_earlier(decoder, in, block->first_time);
    chunk->request_count = get_earlier(decoder, in, block->first_time);
    get_channels(decoder, in);
    size_t planes = sw_get_uint(in);
    if (in->failed)
        return false;
    SW_RESERVE(decoder->timed, shape_count + 1);
    for (size_t code = 0; code < shape_count; code++)
        decoder->timed.at[code] = planes && timed[code] & 1;

    size_t shapes = shape_count * sizeof(struct sw_shape), earlier = decoder->earlier.count * sizeof(struct sw_event);
    size_t channels = decoder->channels.count * sizeof(struct sw_channel);
    size_t size = shapes + earlier + channels + count * (sizeof(uint64_t) + sizeof(uint16_t));
    if (size > chunk->memory_size) {
        free(chunk->memory);
        chunk->memory_size = size + size / 8;
        chunk->memory = sw_realloc(NULL, chunk->memory_size, 1);
    }
    char *next = chunk->memory;
    chunk->shape_count = shape_count;
    chunk->shapes = place(&next, decoder->shapes.at, shapes);
    chunk->stack = place(&next, decoder->earlier.at, earlier);
    chunk->requests = chunk->stack + chunk->depth;
    chunk->channel_count = decoder->channels.count;
    chunk->channels = place(&next, decoder->channels.at, channels);
    uint64_t *times = place(&next, NULL, count * sizeof *times);
    uint16_t *codes = place(&next, NULL, count * sizeof *codes);
    chunk->times = times;
    chunk->codes = codes;
    return get_codes(in, count, shape_count, codes) &&
           get_times(decoder, in, block, planes, decoder->timed.at, codes, times);
}

static int descriptor_of(struct sw_decoder *decoder, const struct sw_process *process)
{
    struct open_file *file = &decoder->files.at[process->serial % decoder->files.count];
    if (file->serial != process->serial) {
        if (file->serial)
            close(file->descriptor);
        file->descriptor = open(process->info.path, O_RDONLY | O_CLOEXEC);
        file->serial = file->descriptor < 0 ? 0 : process->serial;
    }
    return file->descriptor;
}

struct sw_error *sw_decoder_read(struct sw_decoder *decoder, const struct sw_process *process,
                                 const struct sw_chunk_info *info, struct sw_chunk *chunk)
{
    const char *path = process->info.path;
    chunk->count = 0;
    SW_RESERVE(decoder->stored, info->size);
    const uint8_t *bytes = decoder->stored.at;
    int descriptor = descriptor_of(decoder, process);
    if (descriptor < 0 || !sw_read_at(descriptor, decoder->stored.at, info->size, info->offset))
        return sw_error_new("%s: %s", path, errno ? strerror(errno) : "was cut short while it was read");
    struct sw_block block;
    struct sw_cursor payload;
    memcpy(&block, bytes, sizeof block);
    if (!sw_block_is_plausible(&block) || sw_block_size(&block) != info->size || block.count != info->count ||
        !sw_decoder_inflate(decoder, &block, bytes, &payload) || !decode(decoder, &payload, &block, chunk))
        return sw_error_new("%s: the chunk at byte %" PRIu64 " is damaged", path, info->offset);
    chunk->count = block.count;
    return NULL;
}

void sw_chunk_release(struct sw_chunk *chunk)
{
    free(chunk->memory);
    *chunk = (struct sw_chunk){0};
}
