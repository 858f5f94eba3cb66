#include "sketch.h"

#include "def_fields.h"
#include "stallwatch/writer.h"
#include "trace.h"

struct head {
    uint64_t file, defs_size, first_time, file_size;
    int64_t epoch_ns;
    uint32_t threads, communicating_threads, damaged_blocks, complete;
};

struct thread {
    uint64_t id, event_count, first_time, last_time;
};

/* Of files, only whether there are any matters. */
static uint32_t sketched_count(const struct sw_process *process, enum sw_def_kind kind)
{
    uint32_t count = sw_process_def_count(process, kind);
    if (kind == SW_DEF_PATH || kind == SW_DEF_REGION ||
        (kind == SW_DEF_MODULE && !sw_process_def_count(process, SW_DEF_SYMBOL)))
        return 0;
    return kind == SW_DEF_FILE ? SW_MIN(count, 1) : count;
}

static void put_sketch(const struct sw_process *process, size_t file, struct sw_buffer scratch[2],
                       struct sw_buffer *out)
{
    const struct sw_process_info *info = &process->info;
    scratch[0].size = 0;
    for (uint32_t kind = SW_DEF_PROCESS; kind < SW_DEF_KIND_END; kind++)
        for (uint32_t id = 1, count = sketched_count(process, kind); id <= count; id++) {
            struct sw_def def = {kind, id};
            const void *fields = sw_process_def(process, kind, id);
            if (fields)
                memcpy(&def.process, fields, sw_def_layouts[kind].size);
            if (fields || kind == SW_DEF_FILE)
                sw_put_def(&scratch[0], &scratch[1], &def);
        }
    struct head head = {file,
                        scratch[0].size,
                        process->first_time,
                        info->file_size,
                        info->epoch_ns,
                        (uint32_t)info->thread_count,
                        info->communicating_threads,
                        info->damaged_blocks,
                        info->complete};
    sw_put_bytes(out, &head, sizeof head);
    sw_put_bytes(out, scratch[0].bytes, scratch[0].size);
    for (const struct sw_thread *thread = info->threads; thread < info->threads + info->thread_count; thread++)
        sw_put_bytes(out,
                     &(struct thread){thread->id, thread->event_count, thread->chunks[0].first_time, thread->last_time},
                     sizeof(struct thread));
    out->failed |= scratch[0].failed;
}

static void take_thread(struct sw_process *process, struct sw_cursor *in)
{
    struct thread sketch;
    memcpy(&sketch, sw_get_bytes(in, sizeof sketch), sizeof sketch);
    struct sw_chunk_info *first = SW_NEW(struct sw_chunk_info);
    first->first_time = first->last_time = sketch.first_time;
    struct sw_thread thread = {(uint32_t)sketch.id, first, 1, sketch.event_count, sketch.last_time};
    *SW_PUSH(process->index.threads) = (struct sw_thread_index){thread, {first, 1, 1}};
    *SW_PUSH(process->threads) = thread;
}

static void take_sketch(struct sw_trace *trace, const struct sw_trace_file *files, struct sw_process **processes,
                        struct sw_cursor *in)
{
    struct head head;
    memcpy(&head, sw_get_bytes(in, sizeof head), sizeof head);
    const uint8_t *defs = sw_get_bytes(in, head.defs_size);
    if (processes[head.file]) {
        sw_get_bytes(in, head.threads * sizeof(struct thread));
        return;
    }
    struct sw_process *process = processes[head.file] = SW_NEW(struct sw_process);
    trace->shared.file_bytes += head.file_size;
    sw_process_add_defs(process, &(struct sw_cursor){defs, defs + head.defs_size}, &trace->shared);
    for (uint32_t i = 0; i < head.threads; i++)
        take_thread(process, in);
    const struct sw_process_def *def = sw_process_def(process, SW_DEF_PROCESS, 1);
    process->first_time = head.first_time;
    process->info = (struct sw_process_info){.path = sw_intern_text(&trace->shared.strings, files[head.file].path),
                                             .def = def ? *def : (struct sw_process_def){0},
                                             .threads = process->threads.at,
                                             .thread_count = process->threads.count,
                                             .communicating_threads = head.communicating_threads,
                                             .epoch_ns = head.epoch_ns,
                                             .file_size = head.file_size,
                                             .damaged_blocks = head.damaged_blocks,
                                             .complete = head.complete};
}

static struct sw_error *load_own(struct sw_trace *trace, const struct sw_trace_file *files, size_t count, uint32_t self,
                                 struct sw_process **processes, struct sw_buffer *sketches)
{
    struct sw_buffer scratch[2] = {0};
    struct sw_error *error = NULL;
    for (size_t i = 0; i < count && !error; i++) {
        bool is_symbols = sw_has_suffix(files[i].path, SW_SYMBOLS_SUFFIX);
        if (!is_symbols && files[i].reader != self)
            continue;
        error = sw_process_load(processes[i] = SW_NEW(struct sw_process), files[i].path, &trace->shared);
        if (!error && !is_symbols)
            put_sketch(processes[i], i, scratch, sketches);
    }
    sw_buffer_release(&scratch[0]);
    sw_buffer_release(&scratch[1]);
    return !error && sketches->failed ? sw_error_new("out of memory") : error;
}

struct sw_error *sw_trace_open_together(const struct sw_trace_file *files, size_t count, uint32_t self,
                                        sw_share_fn *share, void *context, struct sw_trace **out)
{
    struct sw_trace *trace = sw_trace_begin();
    SW_AUTOFREE struct sw_process **processes = sw_calloc(count, sizeof(struct sw_process *));
    struct sw_buffer sketches = {0};
    struct sw_error *error = share(context, load_own(trace, files, count, self, processes, &sketches), &sketches);
    for (struct sw_cursor in = {sketches.bytes, sketches.bytes + sketches.size}; !error && sw_cursor_left(&in);)
        take_sketch(trace, files, processes, &in);
    sw_buffer_release(&sketches);
    if (!error && trace->shared.excess) /* only all files together pass it */
        error = sw_error_new("%s: %s", files->path, trace->shared.excess);
    for (size_t i = 0; i < count; i++)
        if (processes[i]) {
            processes[i]->reader = files[i].reader;
            sw_trace_adopt(trace, processes[i]);
        }
    return sw_trace_finish(trace, files->path, error, out);
}

uint32_t sw_process_reader(const struct sw_process *process) { return process->reader; }
