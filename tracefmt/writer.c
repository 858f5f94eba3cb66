/* Turns definitions and chunks into blocks. */
#include "stallwatch/writer.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "block.h"
#include "def_fields.h"
#include "encoder.h"
#include "ledger.h"
#include "shared_writer.h"
#include "usage.h"
#include "util/search.h"

enum { DEFAULT_CHUNK_EVENTS = 4096, DEFS_BLOCK_BYTES = 1 << 16 };

/* In a traced program whose events are closer than this, time counts for more than a fifth of a byte an event. */
enum { HURRIED_NS = 500 };

struct thread {
    uint32_t id;
    struct sw_builder chunk;
    struct sw_thread_ledger ledger;
};

struct sw_writer {
    struct sw_buffer self;
    sw_write_fn *write;
    void *context;
    int descriptor; /* of sw_writer_create(), or -1 */
    _Atomic int error;
    struct sw_writer_opts opts;
    void (*guard)(bool take);
    struct sw_encoder *encoders; /* those that are not in use; at least one between calls */
    uint32_t sequence;
    int64_t epoch_ns;
    struct sw_buffer threads; /* in the order of their ids */
    struct thread spare;      /* the memory of one that has ended, for the next */
    struct sw_ledger ledger;
    struct sw_buffer defs;
};

static int fail(struct sw_writer *writer, int error)
{
    if (!writer->error)
        writer->error = error;
    return writer->error;
}

static void guard(const struct sw_writer *writer, bool take)
{
    if (writer->guard)
        writer->guard(take);
}

/* The payload is `raw`, if there is one, and for a chunk the encoder's columns; `header.raw_size` has their size. */
static int write_block(struct sw_writer *writer, struct sw_encoder *encoder, struct sw_block header,
                       const struct sw_buffer *raw)
{
    struct sw_buffer *block = &encoder->block;
    block->size = 0;
    sw_buffer_add(block, sizeof header);
    if (header.count)
        sw_put_bytes(block, encoder->side.bytes, header.side_size);
    if (raw && !raw->failed)
        sw_encoder_compress(encoder, raw->bytes, raw->size, block);
    if (header.count)
        sw_put_bytes(block, encoder->columns.bytes, encoder->columns.size);
    if (block->failed || encoder->side.failed || encoder->columns.failed || (raw && raw->failed))
        return fail(writer, ENOMEM);
    size_t raw_size = header.raw_size + (raw ? raw->size : 0);
    if (block->size > SW_MAX_BLOCK_BYTES || raw_size > SW_MAX_BLOCK_BYTES)
        return fail(writer, EOVERFLOW);
    header.sequence = writer->sequence++;
    header.epoch_ns = writer->epoch_ns;
    header.raw_size = (uint32_t)raw_size;
    header.stored_size = (uint32_t)(block->size - sizeof header - header.side_size);
    sw_block_seal(&header, block->bytes);
    return writer->error ? writer->error : fail(writer, writer->write(writer->context, block->bytes, block->size));
}

static int write_defs(struct sw_writer *writer, struct sw_encoder *encoder)
{
    if (writer->defs.size)
        write_block(writer, encoder, (struct sw_block){.type = SW_BLOCK_DEFS}, &writer->defs);
    writer->defs.size = 0;
    return writer->error;
}

/* The ledger's counts are those of the file's earlier chunks, so a chunk passes it and is written under one guard. */
static void append_chunk(struct sw_writer *writer, struct sw_encoder *encoder, struct sw_block header,
                         struct thread *thread, unsigned planes)
{
    encoder->raw.size = encoder->side.size = 0;
    sw_builder_put_shapes(&thread->chunk, &encoder->raw);
    bool communicates;
    if (!sw_ledger_advance(&writer->ledger, &thread->ledger, &thread->chunk, &encoder->raw, &encoder->side,
                           &communicates)) {
        fail(writer, ENOMEM);
        return;
    }
    sw_put_uint(&encoder->raw, planes);
    header.flags = communicates ? SW_BLOCK_COMMUNICATES : 0;
    header.side_size = (uint32_t)encoder->side.size;
    write_block(writer, encoder, header, &encoder->raw);
}

static void write_chunk(struct sw_writer *writer, struct thread *thread)
{
    struct sw_builder *chunk = &thread->chunk;
    if (!chunk->count || writer->error)
        return;
    guard(writer, true);
    struct sw_encoder *encoder = writer->encoders;
    if (encoder)
        writer->encoders = encoder->next;
    else if (!(encoder = sw_encoder_new(writer->opts.level)))
        fail(writer, ENOMEM);
    guard(writer, false);
    if (!encoder)
        return;
    unsigned planes;
    bool hurried = writer->guard && chunk->last_time - chunk->times[0] < (uint64_t)chunk->count * HURRIED_NS;
    struct sw_block header = {.type = SW_BLOCK_EVENTS,
                              .thread = thread->id,
                              .count = chunk->count,
                              .raw_size = (uint32_t)sw_encoder_take_columns(encoder, chunk, hurried, &planes),
                              .first_time = chunk->times[0],
                              .last_time = chunk->last_time};
    guard(writer, true);
    if (!write_defs(writer, encoder))
        append_chunk(writer, encoder, header, thread, planes);
    encoder->next = writer->encoders;
    writer->encoders = encoder;
    guard(writer, false);
    sw_builder_clear(chunk);
}

static int write_to_descriptor(void *context, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(*(int *)context, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += (size_t)SW_MAX(written, 0);
    }
    return 0;
}

static int new_writer(const struct sw_writer_opts *opts, struct sw_writer **out)
{
    struct sw_buffer self = {0};
    struct sw_writer *writer = *out = sw_buffer_add(&self, sizeof *writer);
    if (!writer)
        return ENOMEM;
    writer->self = self;
    writer->descriptor = -1;
    writer->opts.chunk_events = opts && opts->chunk_events ? opts->chunk_events : DEFAULT_CHUNK_EVENTS;
    writer->opts.level = opts && opts->level ? opts->level : 1;
    if (writer->opts.chunk_events > SW_MAX_CHUNK_EVENTS / 2)
        return EINVAL;
    writer->encoders = sw_encoder_new(writer->opts.level);
    return writer->encoders ? 0 : ENOMEM;
}

/* Writes the file header, or after an error so far releases the writer. */
static int start(int error, sw_write_fn *write, void *context, struct sw_writer **writer)
{
    struct sw_file_header header = sw_file_header();
    if (!error) {
        (*writer)->write = write;
        (*writer)->context = context;
        error = write(context, &header, sizeof header);
    }
    if (error) {
        sw_writer_free(*writer);
        *writer = NULL;
    }
    return error;
}

int sw_writer_open(sw_write_fn *write, void *context, const struct sw_writer_opts *opts, struct sw_writer **out)
{
    return start(new_writer(opts, out), write, context, out);
}

int sw_writer_create(const char *path, const struct sw_writer_opts *opts, struct sw_writer **out)
{
    int error = new_writer(opts, out);
    if (error)
        return start(error, NULL, NULL, out);
    (*out)->descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    return start((*out)->descriptor < 0 ? errno : 0, write_to_descriptor, &(*out)->descriptor, out);
}

int sw_writer_define(struct sw_writer *writer, const struct sw_def *def)
{
    if (writer->error || !def->kind || def->kind >= SW_DEF_KIND_END || !def->id)
        return fail(writer, EINVAL);
    sw_put_def(&writer->defs, &writer->encoders->raw, def);
    if (writer->defs.failed)
        return fail(writer, ENOMEM);
    return writer->defs.size >= DEFS_BLOCK_BYTES ? write_defs(writer, writer->encoders) : 0;
}

static struct thread *threads_of(const struct sw_writer *writer) { return (struct thread *)writer->threads.bytes; }

static size_t thread_count(const struct sw_writer *writer) { return writer->threads.size / sizeof(struct thread); }

static size_t place_of(const struct sw_writer *writer, uint32_t id)
{
    return SW_FIRST(i, 0, thread_count(writer), threads_of(writer)[i].id >= id);
}

/* NULL without memory. */
static struct thread *find_or_add_thread(struct sw_writer *writer, uint32_t id)
{
    size_t place = place_of(writer, id), later = thread_count(writer) - place;
    if (later && threads_of(writer)[place].id == id)
        return &threads_of(writer)[place];
    if (!sw_buffer_add(&writer->threads, sizeof(struct thread)))
        return NULL;
    struct thread *thread = &threads_of(writer)[place];
    memmove(thread + 1, thread, later * sizeof *thread);
    *thread = (struct thread){id};
    return thread;
}

int sw_writer_append(struct sw_writer *writer, uint32_t id, const struct sw_event *events, size_t count)
{
    return sw_writer_append_scaled(writer, id, events, count, &SW_SAME_SCALE);
}

int sw_writer_append_scaled(struct sw_writer *writer, uint32_t id, const struct sw_event *events, size_t count,
                            const struct sw_scale *scale)
{
    if (writer->error || !id)
        return fail(writer, EINVAL);
    struct thread *thread = find_or_add_thread(writer, id);
    if (thread && !thread->chunk.target && writer->spare.chunk.target) {
        writer->spare.id = id;
        writer->spare.chunk.last_time = thread->chunk.last_time;
        *thread = writer->spare;
        writer->spare = (struct thread){0};
    }
    if (!thread || (!thread->chunk.target && !sw_builder_init(&thread->chunk, writer->opts.chunk_events)))
        return fail(writer, ENOMEM);
    for (size_t done = 0; done < count && !writer->error;) {
        done += sw_builder_add(&thread->chunk, events + done, count - done, scale);
        if (thread->chunk.dictionary.failed)
            fail(writer, ENOMEM);
        else if (thread->chunk.full)
            write_chunk(writer, thread);
    }
    return writer->error;
}

int sw_writer_usage(struct sw_writer *writer, const struct sw_buffer *payload, uint64_t from_ns, uint64_t to_ns)
{
    struct sw_block header = {.type = SW_BLOCK_USAGE, .first_time = from_ns, .last_time = to_ns};
    return write_defs(writer, writer->encoders) ?: write_block(writer, writer->encoders, header, payload);
}

void sw_writer_anchor(struct sw_writer *writer, int64_t epoch_ns) { writer->epoch_ns = epoch_ns; }

/* NULL if the thread has not begun or has ended. */
static struct thread *live_thread(const struct sw_writer *writer, uint32_t id)
{
    size_t place = place_of(writer, id);
    struct thread *thread = place < thread_count(writer) ? &threads_of(writer)[place] : NULL;
    return thread && thread->id == id && thread->chunk.target ? thread : NULL;
}

void sw_writer_share(struct sw_writer *writer, void (*lock)(bool take)) { writer->guard = lock; }

bool sw_writer_has_thread(const struct sw_writer *writer, uint32_t id) { return live_thread(writer, id); }

uint32_t sw_writer_depth(const struct sw_writer *writer, uint32_t id)
{
    const struct thread *thread = live_thread(writer, id);
    int64_t depth = thread ? (int64_t)(thread->ledger.stack.size / sizeof(struct sw_event)) : 0;
    for (size_t i = 0; thread && i < thread->chunk.count; i++)
        depth = SW_MAX(depth + sw_builder_entries(&thread->chunk)[thread->chunk.codes[i]].nests, 0);
    return (uint32_t)depth;
}

void sw_writer_hold_chunk(struct sw_writer *writer, uint32_t id) { live_thread(writer, id)->chunk.held = true; }

void sw_writer_cut_chunk(struct sw_writer *writer, uint32_t id)
{
    struct thread *thread = live_thread(writer, id);
    thread->chunk.held = false;
    if (thread->chunk.count >= thread->chunk.target / 2)
        write_chunk(writer, thread);
}

int sw_writer_flush(struct sw_writer *writer, uint64_t now)
{
    write_defs(writer, writer->encoders);
    struct thread *threads = threads_of(writer);
    for (size_t i = 0; i < thread_count(writer); i++)
        write_chunk(writer, &threads[i]);
    /* They come last, so that each tells a reader that the file holds all threads' events up to its time. */
    struct sw_block heartbeat = {.type = SW_BLOCK_EVENTS, .first_time = now, .last_time = now};
    for (size_t i = 0; now && i < thread_count(writer) && !writer->error; i++) {
        heartbeat.thread = threads[i].id;
        if (threads[i].chunk.target)
            write_block(writer, writer->encoders, heartbeat, NULL);
    }
    return writer->error;
}

static void release_thread(struct thread *thread)
{
    sw_builder_release(&thread->chunk);
    sw_thread_ledger_release(&thread->ledger);
}

int sw_writer_end_thread(struct sw_writer *writer, uint32_t id)
{
    struct thread *thread = live_thread(writer, id);
    if (thread) {
        write_chunk(writer, thread);
        release_thread(&writer->spare);
        writer->spare = *thread;
        writer->spare.ledger.stack.size = writer->spare.ledger.requests.size = 0;
        *thread = (struct thread){id, .chunk.last_time = thread->chunk.last_time};
        if (writer->guard) {
            writer->threads.size -= sizeof *thread;
            memmove(thread, thread + 1,
                    (thread_count(writer) - (size_t)(thread - threads_of(writer))) * sizeof *thread);
        }
    }
    return writer->error;
}

int sw_writer_finish(struct sw_writer *writer)
{
    if (sw_writer_flush(writer, 0))
        return writer->error;
    return write_block(writer, writer->encoders, (struct sw_block){.type = SW_BLOCK_END}, NULL);
}

void sw_writer_free(struct sw_writer *writer)
{
    if (!writer)
        return;
    for (size_t i = 0; i < thread_count(writer); i++)
        release_thread(&threads_of(writer)[i]);
    release_thread(&writer->spare);
    if (writer->descriptor >= 0)
        close(writer->descriptor);
    sw_ledger_release(&writer->ledger);
    for (struct sw_encoder *encoder; (encoder = writer->encoders); sw_encoder_free(encoder))
        writer->encoders = encoder->next;
    struct sw_buffer buffers[] = {writer->threads, writer->defs, writer->self};
    for (size_t i = 0; i < SW_COUNT(buffers); i++)
        sw_buffer_release(&buffers[i]);
}
