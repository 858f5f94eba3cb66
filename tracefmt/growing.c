#include "growing.h"

#include <errno.h>
#include <math.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "stallwatch/writer.h"
#include "trace.h"
#include "util/search.h"

/* A file's time comes from another host's clock, so only one this old is believed. */
enum { OLD_FILE_S = 15 };
/* A file that has been closed for this long is looked at only once in that time. */
enum { CLOSED_FILE_S = 2 };

struct file {
    struct sw_process *process; /* the trace owns it once it is listed */
    double grown_s, checked_s;
    uint32_t symbols;
    bool listed;
};

struct sw_growing {
    struct sw_trace *trace;
    char *directory;
    struct sw_intern paths;
    SW_VEC(struct file) files; /* by path */
    double now_s;              /* of the last refresh */
};

struct sw_growing *sw_growing_new(const char *directory)
{
    struct sw_growing *growing = SW_NEW(struct sw_growing);
    *growing = (struct sw_growing){SW_NEW(struct sw_trace), sw_strdup(directory)};
    growing->trace->shared.decoder = sw_decoder_new(1);
    return growing;
}

void sw_growing_free(struct sw_growing *growing)
{
    if (!growing)
        return;
    SW_EACH (file, growing->files)
        if (!file->listed) {
            sw_process_release(file->process);
            free(file->process);
        }
    sw_decoder_free(growing->trace->shared.decoder);
    sw_trace_close(growing->trace);
    sw_intern_release(&growing->paths);
    SW_FREE(growing->files.at, growing->directory, growing);
}

const struct sw_trace *sw_growing_trace(const struct sw_growing *growing) { return growing->trace; }

static void note_growth(struct sw_growing *growing, struct file *file)
{
    struct sw_process *process = file->process;
    file->grown_s = growing->now_s;
    process->unsure_from = process->info.complete ? 0 : sw_growing_known_ticks(process, &(bool){0}) + 1;
    if (file->symbols != sw_process_def_count(process, SW_DEF_SYMBOL))
        sw_trace_add_symbols(growing->trace, process);
    file->symbols = sw_process_def_count(process, SW_DEF_SYMBOL);
    if (!file->listed && process->info.def.ticks_per_second) {
        *SW_PUSH(growing->trace->processes) = process;
        file->listed = true;
    }
}

static struct sw_error *add_file(void *context, const char *path)
{
    struct sw_growing *growing = context;
    if (sw_intern(&growing->paths, path, strlen(path)) < growing->files.count)
        return NULL;
    struct file *file = SW_PUSH(growing->files);
    *file = (struct file){SW_NEW(struct sw_process)};
    SW_TRY(sw_process_load(file->process, path, &growing->trace->shared));
    note_growth(growing, file);
    int64_t age_s = time(NULL) - file->process->modified_s;
    file->grown_s -= age_s > OLD_FILE_S ? (double)age_s : 0;
    return NULL;
}

struct sw_error *sw_growing_refresh(struct sw_growing *growing, bool *replaced)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    growing->now_s = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    *replaced = false;
    SW_EACH (file, growing->files) {
        const struct sw_process *process = file->process;
        if (process->info.complete && growing->now_s - file->grown_s > CLOSED_FILE_S &&
            growing->now_s - file->checked_s < CLOSED_FILE_S)
            continue;
        file->checked_s = growing->now_s;
        uint64_t size = process->info.file_size, end = process->index.end;
        struct sw_error *error = sw_process_extend(file->process, &growing->trace->shared);
        struct stat status;
        if (error && (stat(process->info.path, &status) == 0 ? (uint64_t)status.st_size < size : errno == ENOENT)) {
            sw_error_free(error);
            *replaced = true;
            return NULL;
        }
        if (error)
            return error;
        if (process->info.file_size != size || process->index.end != end)
            note_growth(growing, file);
    }
    if (access(growing->directory, F_OK) == 0 || errno != ENOENT)
        SW_TRY(sw_trace_each_file(growing->directory, add_file, growing));
    sw_trace_order(growing->trace);
    return NULL;
}

static struct file *file_of(const struct sw_growing *growing, const struct sw_process *process)
{
    return &growing->files.at[sw_intern_find(&growing->paths, process->info.path, strlen(process->info.path))];
}

double sw_growing_silence_s(const struct sw_growing *growing, const struct sw_process *process)
{
    return growing->now_s - file_of(growing, process)->grown_s;
}

double sw_growing_pause_s(const struct sw_process *process)
{
    return fmax((double)strtoull(sw_process_fact(process, "flush_interval_ns"), NULL, 10) / 1e9 - 1, 0);
}

double sw_growing_quiet_s(const struct sw_growing *growing)
{
    double quiet_s = INFINITY;
    SW_EACH (file, growing->files)
        quiet_s = fmin(quiet_s, growing->now_s - file->grown_s);
    return quiet_s;
}

const char *sw_growing_damaged_file(const struct sw_growing *growing)
{
    SW_EACH (file, growing->files)
        if (file->process->info.damaged_blocks)
            return file->process->info.path;
    return NULL;
}

/* The name of a symbol file is that of the process's file, or its part before a '-', and the suffix. */
bool sw_growing_is_wrapped_up(const struct sw_growing *growing, const struct sw_process *process)
{
    const char *path = process->info.path, *name = path + strlen(growing->directory);
    for (const char *end = name; end == name || end[-1]; end++) {
        if (*end && *end != '-')
            continue;
        SW_AUTOFREE char *symbols = sw_format("%.*s" SW_SYMBOLS_SUFFIX, (int)(end - path), path);
        if (sw_intern_find(&growing->paths, symbols, strlen(symbols)) != SW_NONE)
            return true;
    }
    return false;
}

/* A heartbeat comes after the chunks of all threads. Without one, only the slowest thread tells. */
uint64_t sw_growing_known_ticks(const struct sw_process *process, bool *beats)
{
    bool all_begun = process->threads.count && process->threads.count >= sw_process_def_count(process, SW_DEF_THREAD);
    uint64_t slowest = all_begun ? UINT64_MAX : process->first_time;
    SW_EACH (thread, process->threads)
        slowest = SW_MIN(slowest, all_begun ? thread->last_time : thread->chunks[0].first_time);
    *beats = process->heartbeat;
    return SW_MAX(slowest, process->heartbeat);
}

void sw_growing_forget_chunks(struct sw_growing *growing, const struct sw_process *process, uint32_t thread,
                              size_t count)
{
    struct sw_process *own = file_of(growing, process)->process;
    struct sw_thread_index *index =
        &own->index.threads.at[sw_intern_find(&own->index.thread_ids, &thread, sizeof thread)];
    SW_SHIFT(index->chunks, count);
    size_t place = SW_FIRST(i, 0, own->threads.count, own->threads.at[i].id >= thread);
    own->threads.at[place].chunk_count = index->thread.chunk_count = index->chunks.count;
}

void sw_growing_forget_outcomes(struct sw_growing *growing, const struct sw_process *process, uint64_t ticks)
{
    struct sw_process *own = file_of(growing, process)->process;
    size_t kept = 0;
    SW_EACH (outcome, own->outcomes)
        if (outcome->time >= ticks)
            own->outcomes.at[kept++] = *outcome;
    own->outcomes.count = kept;
}
