/* Trace directories. An input is in the form of loose.h. */
#include <zstd.h>

#include "block.h"
#include "bytes.h"
#include "fuzz.h"
#include "loose.h"

#define INPUT "input.sw"

enum { MOST_FILES = 8 };

struct file {
    char *path;
    fuzz_bytes bytes;
    uint32_t sequence;
    uint64_t times[UINT8_MAX + 1]; /* by thread */
};

/* They keep their memory from one input to the next. */
static struct sw_buffer side, payload, shapes, regions, requests, channels;

static void add_block(struct file *file, struct sw_block block, struct fuzz_span table, struct fuzz_span raw)
{
    static ZSTD_CCtx *zstd;
    zstd = zstd ?: ZSTD_createCCtx();
    size_t start = file->bytes.count, room = ZSTD_compressBound(raw.size);
    fuzz_append(&file->bytes, &block, sizeof block);
    fuzz_append(&file->bytes, table.at, table.size);
    SW_RESERVE(file->bytes, file->bytes.count + room);
    block.stored_size =
        (uint32_t)ZSTD_compressCCtx(zstd, file->bytes.at + file->bytes.count, room, raw.at, raw.size, -1);
    block.side_size = (uint32_t)table.size;
    block.raw_size = (uint32_t)raw.size;
    block.sequence = file->sequence++;
    file->bytes.count += block.stored_size;
    sw_block_seal(&block, file->bytes.at + start);
}

static void add_any_block(struct file *file, struct sw_cursor in)
{
    uint64_t numbers[7];
    for (size_t i = 0; i < SW_COUNT(numbers); i++)
        numbers[i] = sw_get_uint(&in);
    struct fuzz_span table = {.size = sw_get_count(&in)};
    table.at = sw_get_bytes(&in, table.size);
    struct sw_block block = {.type = (uint16_t)numbers[0],
                             .flags = (uint16_t)numbers[1],
                             .thread = (uint32_t)numbers[2],
                             .count = (uint32_t)numbers[3],
                             .first_time = numbers[4],
                             .last_time = numbers[4] + numbers[5],
                             .epoch_ns = (int64_t)numbers[6]};
    file->sequence += block.flags >> 6 & 1; /* a lost block */
    add_block(file, block, table, (struct fuzz_span){in.at, sw_cursor_left(&in)});
}

static uint64_t widen(uint8_t byte)
{
    static const int64_t extremes[UINT8_MAX + 1 - LOOSE_EXTREME] = {
        1000,       65535,      1000000,          SW_MAX_REQUESTS - 1, SW_MAX_REQUESTS, INT32_MAX, INT32_MIN,
        UINT32_MAX, 1000000000, INT64_C(1) << 53, INT64_C(1) << 62,    INT64_MAX,       INT64_MIN, -3,
        -2,         -1};
    return byte < LOOSE_EXTREME ? byte : (uint64_t)extremes[byte - LOOSE_EXTREME];
}

static struct sw_shape shape_of(const uint8_t *row)
{
    return (struct sw_shape){row[ROW_KIND] & ~ROW_PLACE,
                             (uint16_t)widen(row[ROW_OP]),
                             (uint32_t)widen(row[ROW_FLAGS]),
                             (uint32_t)widen(row[ROW_ID]),
                             (uint32_t)widen(row[ROW_SCOPE]),
                             (int32_t)widen(row[ROW_PEER]),
                             (int32_t)widen(row[ROW_TAG]),
                             widen(row[ROW_SIZE]),
                             widen(row[ROW_AUX])};
}

static void put_channel(const struct sw_shape *shape)
{
    sw_put_uint(&channels, shape->op ?: 1);
    sw_put_uint(&channels, shape->scope);
    sw_put_int(&channels, shape->peer);
    sw_put_int(&channels, shape->tag);
    sw_put_uint(&channels, shape->size);
}

static void put_list(size_t count, const struct sw_buffer *items)
{
    sw_put_uint(&payload, count);
    sw_put_bytes(&payload, items->bytes, items->size);
}

/* Every event has a shape of its own, which is timed. */
static void put_columns(const uint64_t *deltas, size_t count)
{
    sw_put_uint(&payload, sizeof *deltas);
    for (unsigned shift = 0; shift <= (count > 256 ? 8U : 0U); shift += 8)
        for (size_t i = 0; i < count; i++)
            sw_put_bytes(&payload, &(uint8_t){(uint8_t)(i >> shift)}, 1);
    uint8_t *planes = sw_buffer_add(&payload, count * sizeof *deltas);
    for (size_t i = 0; i < count * sizeof *deltas; i++)
        planes[i] = (uint8_t)(deltas[i % count] >> i / count * 8);
}

static void add_chunk(struct file *file, struct sw_cursor in)
{
    const uint8_t *head = sw_get_bytes(&in, 2);
    if (!head)
        return;
    uint64_t *now = &file->times[head[0]];
    struct sw_block block = {.type = SW_BLOCK_EVENTS, .flags = head[1], .thread = (uint32_t)widen(head[0])};
    SW_AUTOFREE uint64_t *deltas = sw_calloc(sw_cursor_left(&in), sizeof *deltas);
    size_t depth = 0, open = 0;
    side.size = payload.size = shapes.size = regions.size = requests.size = channels.size = 0;
    block.first_time = *now;
    for (const uint8_t *row; (row = sw_get_bytes(&in, ROW_BYTES));) {
        struct sw_shape shape = shape_of(row);
        unsigned place = row[ROW_KIND] & ROW_PLACE;
        uint64_t time = widen(row[ROW_TIME]);
        if (place == ROW_EVENT) {
            sw_put_shape(&shapes, &shape);
            *now += time;
            block.first_time = block.count ? block.first_time : *now;
            deltas[block.count] = block.count ? time : 0;
            block.count++;
        } else if (place == ROW_OPEN_REQUEST && !shape.kind) {
            put_channel(&shape);
        } else {
            struct sw_buffer *list = place == ROW_OUTCOME ? &side : place == ROW_OPEN_REGION ? &regions : &requests;
            sw_put_shape(list, &shape);
            sw_put_uint(list, time);
            depth += list == &regions;
            open += list == &requests;
        }
    }
    block.last_time = *now;
    put_list(block.count, &shapes);
    memset(sw_buffer_add(&payload, block.count), 1, block.count);
    put_list(depth, &regions);
    put_list(open, &requests);
    sw_put_bytes(&payload, channels.bytes, channels.size);
    sw_put_uint(&payload, 0);
    put_columns(deltas, block.count);
    file->sequence += block.flags >> 6 & 1;
    add_block(file, block, (struct fuzz_span){side.bytes, side.size}, (struct fuzz_span){payload.bytes, payload.size});
}

static void end_file(struct file *file)
{
    if (file->path)
        fuzz_write(file->path, file->bytes.at, file->bytes.count);
    SW_FREE(file->path, file->bytes.at);
    *file = (struct file){0};
}

static void begin_file(struct file *file, unsigned number, int letter)
{
    end_file(file);
    file->path = sw_format(INPUT "/%u.%s", number % MOST_FILES, letter == 's' ? "sym" : letter == 'r' ? "swr" : "swp");
    if (letter != 'x') /* which leaves the header to the input */
        fuzz_append(&file->bytes, &(struct sw_file_header){SW_FILE_MAGIC, SW_FORMAT_VERSION},
                    sizeof(struct sw_file_header));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_begin(data, size);
    fuzz_empty_folder(INPUT);
    struct file file = {0};
    unsigned files = 0;
    for (struct fuzz_span rest = {data, size}, piece; fuzz_split(&rest, LOOSE_SEPARATOR, &piece);) {
        if (!piece.size)
            continue;
        struct sw_cursor in = {piece.at + 1, piece.at + piece.size};
        if (*piece.at == LOOSE_FILE)
            begin_file(&file, files++, piece.size > 1 ? *in.at : 0);
        else if (*piece.at == LOOSE_BYTES)
            fuzz_append(&file.bytes, in.at, sw_cursor_left(&in));
        else if (*piece.at == LOOSE_BLOCK)
            add_any_block(&file, in);
        else if (*piece.at == LOOSE_EVENTS)
            add_chunk(&file, in);
    }
    end_file(&file);
    fuzz_use_trace(INPUT, 1);
    return 0;
}

/* Half of the mutations change a field of a row, or move rows, and so leave the later ones as they are. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    SW_VEC(size_t) rows = {0};
    for (struct fuzz_span rest = {data, size}, piece; fuzz_split(&rest, LOOSE_SEPARATOR, &piece);)
        for (size_t at = 3; at + ROW_BYTES <= piece.size && *piece.at == LOOSE_EVENTS; at += ROW_BYTES)
            *SW_PUSH(rows) = (size_t)(piece.at - data) + at;
    size_t row = rows.count ? rows.at[(size_t)rand_r(&seed) % rows.count] : 0;
    size_t other = rows.count ? rows.at[(size_t)rand_r(&seed) % rows.count] : 0;
    free(rows.at);
    int way = row ? rand_r(&seed) % 12 : -1, value = rand_r(&seed);
    uint8_t *field = data + row + rand_r(&seed) % ROW_BYTES, copy[ROW_BYTES];
    if (way == 0 && size + ROW_BYTES <= room) {
        memcpy(copy, data + other, ROW_BYTES);
        memmove(data + row + ROW_BYTES, data + row, size - row);
        memcpy(data + row, copy, ROW_BYTES);
        return size + ROW_BYTES;
    }
    if (way == 1) {
        memmove(data + row, data + row + ROW_BYTES, size - row - ROW_BYTES);
        return size - ROW_BYTES;
    }
    if (way == 2)
        data[row + ROW_KIND] = (uint8_t)(value % (SW_KIND_END + 1));
    else if (way == 3 || way == 4)
        *field = (uint8_t)(value % 6);
    else if (way == 5)
        *field = (uint8_t)(value | LOOSE_EXTREME);
    else if (way == 6 && size) /* in a definition as a rule, where it is an id or a count */
        data[(size_t)value % size] = (uint8_t)(rand_r(&seed) % 6);
    else
        return LLVMFuzzerMutate(data, size, room);
    return size;
}
