/* Builds a file's index by hopping from one block header to the next, and finds the next intact block after damage. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/stat.h>
#include <unistd.h>

#include "process.h"
#include "usage.h"

struct scan {
    struct sw_process *process;
    struct sw_shared *shared;
    int descriptor;
    SW_VEC(uint8_t) bytes; /* of the current block, as far as read */
    struct sw_index *index;
    bool has_defs; /* since it began */
};

bool sw_read_at(int descriptor, void *bytes, size_t size, uint64_t offset)
{
    for (size_t done = 0; done < size;) {
        errno = 0;
        ssize_t got = pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done));
        if (got <= 0 && errno != EINTR)
            return false;
        done += (size_t)SW_MAX(got, 0);
    }
    return true;
}

/* Makes `bytes` hold the first `size` bytes of the block at the offset. */
static bool fetch(struct scan *scan, uint64_t offset, size_t size)
{
    size_t have = scan->bytes.count;
    if (size > scan->process->info.file_size - offset)
        return false;
    if (size <= have)
        return true;
    SW_RESERVE(scan->bytes, size);
    scan->bytes.count = size;
    return sw_read_at(scan->descriptor, scan->bytes.at + have, size - have, offset + have);
}

static bool read_header(struct scan *scan, uint64_t offset, struct sw_block *block)
{
    enum { USUAL_SIDE = 256 }; /* read along, which saves a system call */
    uint64_t left = scan->process->info.file_size - offset;
    scan->bytes.count = 0;
    if (left < sizeof *block || !fetch(scan, offset, SW_MIN(sizeof *block + USUAL_SIDE, left)))
        return false;
    memcpy(block, scan->bytes.at, sizeof *block);
    return sw_block_is_plausible(block) && sw_block_size(block) <= left &&
           fetch(scan, offset, sizeof *block + block->side_size) && sw_block_header_is_intact(block, scan->bytes.at);
}

/* Moves to the first intact header at or after the offset. */
static bool find_header(struct scan *scan, uint64_t *offset, struct sw_block *block)
{
    char window[1 << 14];
    const size_t magic = sizeof block->magic;
    while (!read_header(scan, *offset, block)) {
        const char *found = NULL;
        for (++*offset; !found;) {
            if (*offset + sizeof *block > scan->process->info.file_size)
                return false;
            size_t size = SW_MIN(sizeof window, scan->process->info.file_size - *offset);
            if (!sw_read_at(scan->descriptor, window, size, *offset))
                return false;
            found = memmem(window, size, SW_BLOCK_MAGIC, magic);
            *offset += found ? (size_t)(found - window) : size - magic + 1;
        }
    }
    return true;
}

static void add_outcomes(struct scan *scan, const struct sw_block *block, uint64_t offset)
{
    struct sw_cursor side = {scan->bytes.at + sizeof *block, scan->bytes.at + sizeof *block + block->side_size};
    while (sw_cursor_left(&side) && !side.failed) {
        struct sw_shape end;
        sw_get_shape(&side, &end);
        uint64_t time = block->first_time + sw_get_uint(&side);
        if (!side.failed && sw_ends_request(&end) && end.id < SW_MAX_REQUESTS)
            *SW_PUSH(scan->process->outcomes) =
                (struct sw_outcome){time, offset, end.id, end.kind, end.scope, end.peer, end.tag};
    }
}

/* Codes and times are bounded by the number of events. The rest is unpacked for each chunk, and grows in memory, where
 * each thread has one chunk at a time. */
static bool pay_for_state(struct scan *scan, struct sw_thread_index *index, const struct sw_block *block)
{
    enum { COLUMN_BYTES = sizeof(uint16_t) + sizeof(uint64_t), GROWTH = 16 };
    uint32_t state = block->raw_size - SW_MIN(block->raw_size, COLUMN_BYTES * block->count);
    uint64_t more = state - SW_MIN(state, index->largest_state);
    index->largest_state += (uint32_t)more;
    return sw_shared_spend(scan->shared, state + GROWTH * more);
}

static bool add_chunk(struct scan *scan, const struct sw_block *block, uint64_t offset)
{
    if (block->count > SW_MAX_CHUNK_EVENTS || block->first_time > block->last_time || block->last_time > INT64_MAX)
        return false;
    uint32_t number = sw_intern(&scan->index->thread_ids, &block->thread, sizeof block->thread);
    SW_EXTEND(scan->index->threads, number + 1);
    struct sw_thread_index *index = &scan->index->threads.at[number];
    if (block->count && index->chunks.count && block->first_time < index->chunks.at[index->chunks.count - 1].last_time)
        return false;
    if (!pay_for_state(scan, index, block))
        return false;
    index->thread.id = block->thread;
    index->thread.last_time = SW_MAX(index->thread.last_time, block->last_time);
    if (!block->count) {
        scan->process->heartbeat = SW_MAX(scan->process->heartbeat, block->last_time);
        return true;
    }
    bool after_loss = index->losses_seen != scan->index->losses;
    if (after_loss)
        *SW_PUSH(scan->process->loss_times) = block->first_time;
    index->losses_seen = scan->index->losses;
    index->communicates |= block->flags & SW_BLOCK_COMMUNICATES;
    index->thread.event_count += block->count;
    *SW_PUSH(index->chunks) = (struct sw_chunk_info){
        offset, block->first_time, block->last_time, (uint32_t)sw_block_size(block), block->count, after_loss};
    add_outcomes(scan, block, offset);
    return true;
}

static bool add_block(struct scan *scan, const struct sw_block *block, uint64_t offset)
{
    struct sw_cursor records;
    scan->has_defs |= block->type == SW_BLOCK_DEFS;
    if (block->type == SW_BLOCK_DEFS)
        return sw_shared_spend(scan->shared, block->raw_size) && fetch(scan, offset, sw_block_size(block)) &&
               sw_decoder_inflate(scan->shared->decoder, block, scan->bytes.at, &records) &&
               sw_process_add_defs(scan->process, &records, scan->shared);
    return block->type != SW_BLOCK_EVENTS || add_chunk(scan, block, offset);
}

static void scan_blocks(struct scan *scan)
{
    struct sw_process_info *info = &scan->process->info;
    struct sw_index *index = scan->index;
    struct sw_block block;
    /* A network file system may show a later write before an earlier one, so a new hole gets a second look. */
    bool patient = index->sequence > 0 && index->doubted != index->end;
    index->doubted = 0;
    for (uint64_t offset = index->end; !scan->shared->excess && find_header(scan, &offset, &block);
         offset = index->end) {
        if (patient && offset != index->end) {
            index->doubted = index->end;
            break;
        }
        if (block.sequence != index->sequence) {
            index->losses++;
            info->damaged_blocks++;
        }
        if (!add_block(scan, &block, offset)) {
            index->losses += block.type == SW_BLOCK_EVENTS;
            info->damaged_blocks++;
        }
        if (!info->epoch_ns)
            info->epoch_ns = block.epoch_ns;
        index->closed = block.type == SW_BLOCK_END;
        index->has_usage |= block.type == SW_BLOCK_USAGE;
        index->sequence = block.sequence + 1;
        index->end = offset + sw_block_size(&block);
    }
    info->complete = index->closed && index->end == info->file_size;
}

static int by_id(const void *a, const void *b)
{
    return SW_ORDER(((const struct sw_thread *)a)->id, ((const struct sw_thread *)b)->id);
}

static int by_request_and_time(const void *left, const void *right)
{
    const struct sw_outcome *a = left, *b = right;
    if (a->request != b->request)
        return SW_ORDER(a->request, b->request);
    return a->time != b->time ? SW_ORDER(a->time, b->time) : SW_ORDER(a->offset, b->offset);
}

static void publish(struct scan *scan)
{
    struct sw_process *process = scan->process;
    bool first = !process->threads.count;
    process->threads.count = process->info.communicating_threads = 0;
    SW_EACH (index, scan->index->threads) {
        if (!index->chunks.count)
            continue;
        index->chunks.capacity = index->chunks.count;
        index->thread.chunks = index->chunks.at =
            sw_realloc(index->chunks.at, index->chunks.count, sizeof *index->chunks.at);
        index->thread.chunk_count = index->chunks.count;
        *SW_PUSH(process->threads) = index->thread;
        process->info.communicating_threads += index->communicates;
    }
    SW_EACH (outcome, process->outcomes)
        process->info.cancels_late |= outcome->kind == SW_CANCELLED;
    SW_SORT(process->threads, by_id);
    SW_SORT(process->outcomes, by_request_and_time);
    if (first && process->threads.count)
        process->first_time = process->threads.at[0].chunks[0].first_time;
    process->info.threads = process->threads.at;
    process->info.thread_count = process->threads.count;
    const struct sw_process_def *def = sw_process_def(process, SW_DEF_PROCESS, 1);
    if (def)
        process->info.def = *def;
}

static struct sw_error *check_limits(struct scan *scan, const char *path)
{
    const struct sw_process *process = scan->process;
    if (scan->has_defs && !sw_process_is_shallow(process))
        sw_shared_refuse(scan->shared, SW_TOO_DEEP);
    uint64_t latest = process->heartbeat, rate = process->info.def.ticks_per_second;
    SW_EACH (thread, process->threads)
        latest = SW_MAX(latest, thread->last_time);
    if (rate && latest / rate > SW_LATEST_SECOND)
        sw_shared_refuse(scan->shared, SW_TOO_LATE);
    return scan->shared->excess ? sw_error_new("%s: %s", path, scan->shared->excess) : NULL;
}

/* Leaves the index's `end` at 0 if the header is not all there. */
static struct sw_error *check_file_header(struct scan *scan, const char *path)
{
    struct sw_file_header header;
    if (!sw_read_at(scan->descriptor, &header, sizeof header, 0))
        return errno ? sw_error_new("%s: %s", path, strerror(errno)) : NULL;
    if (memcmp(header.magic, SW_FILE_MAGIC, sizeof header.magic) != 0)
        scan->process->info.damaged_blocks++;
    else if (header.version != SW_FORMAT_VERSION)
        return sw_error_new("%s: has trace format version %u, and this stallwatch reads version %d", path,
                            header.version, SW_FORMAT_VERSION);
    scan->index->end = sizeof header;
    return NULL;
}

static struct sw_error *scan_file(struct scan *scan, const char *path)
{
    struct stat status;
    struct sw_process *process = scan->process;
    if (scan->descriptor < 0 || fstat(scan->descriptor, &status) != 0)
        return sw_error_new("%s: %s", path, strerror(errno));
    if (!S_ISREG(status.st_mode))
        return sw_error_new("%s: not a regular file", path);
    if ((uint64_t)status.st_size < process->info.file_size)
        return sw_error_new("%s: was cut short while it was read", path);
    process->modified_s = status.st_mtime;
    if ((uint64_t)status.st_size == process->info.file_size && !scan->index->doubted)
        return NULL;
    scan->shared->file_bytes += (uint64_t)status.st_size - process->info.file_size;
    process->info.file_size = (uint64_t)status.st_size;
    if (!scan->index->end)
        SW_TRY(check_file_header(scan, path));
    if (scan->index->end) {
        scan_blocks(scan);
        publish(scan);
    }
    return check_limits(scan, path);
}

struct sw_error *sw_process_extend(struct sw_process *process, struct sw_shared *shared)
{
    const char *path = process->info.path;
    struct scan scan = {process, shared, open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .index = &process->index};
    struct sw_error *error = scan_file(&scan, path);
    if (scan.descriptor >= 0)
        close(scan.descriptor);
    free(scan.bytes.at);
    return error;
}

struct sw_error *sw_process_load(struct sw_process *process, const char *path, struct sw_shared *shared)
{
    static atomic_size_t serials;
    process->serial = ++serials;
    process->info.path = sw_intern_text(&shared->strings, path);
    return sw_process_extend(process, shared);
}

void sw_process_release(struct sw_process *process)
{
    for (size_t kind = 0; kind < SW_DEF_KIND_END; kind++) {
        free(process->defs[kind].items.at);
        free(process->defs[kind].known.at);
    }
    SW_EACH (thread, process->index.threads)
        free(thread->chunks.at);
    free(process->index.threads.at);
    sw_intern_release(&process->index.thread_ids);
    free(process->threads.at);
    free(process->outcomes.at);
    free(process->loss_times.at);
}

const struct sw_process_info *sw_process_info(const struct sw_process *process) { return &process->info; }

const struct sw_outcome *sw_find_outcome(const struct sw_process *process, const struct sw_chunk_info *chunk,
                                         uint32_t request, uint64_t time)
{
    /* The id's previous request may have ended in the very tick in which this one started. */
    const struct sw_outcome key = {time, chunk->offset + 1, request};
    size_t low = 0, high = process->outcomes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (by_request_and_time(&process->outcomes.at[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low == process->outcomes.count || process->outcomes.at[low].request != request)
        return NULL;
    const struct sw_outcome *end = &process->outcomes.at[low];
    if (process->unsure_from && end->time >= process->unsure_from) /* another thread may yet tell of an earlier end */
        return NULL;
    SW_EACH (loss, process->loss_times) /* the true end may be lost, and this one that of a later request */
        if (time < *loss && *loss <= end->time)
            return NULL;
    return end;
}

bool sw_process_outcome(const struct sw_process *process, const struct sw_chunk_info *chunk, uint32_t request,
                        uint64_t time, struct sw_shape *out)
{
    const struct sw_outcome *end = sw_find_outcome(process, chunk, request, time);
    if (end)
        *out = (struct sw_shape){end->kind, .id = request, .scope = end->scope, .peer = end->peer, .tag = end->tag};
    return end;
}
