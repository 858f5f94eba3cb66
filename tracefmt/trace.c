/* A trace directory: its processes in order, and the symbols of all its files. */
#include <dirent.h>
#include <errno.h>

#include "stallwatch/writer.h"
#include "trace.h"

struct symbol_key {
    uint64_t module, address;
};

static const char *module_key(const struct sw_module_def *module)
{
    const char *key = module->build_id && *module->build_id ? module->build_id : module->path;
    return key ? key : "";
}

/* The first file to name an address decides. */
void sw_trace_add_symbols(struct sw_trace *trace, const struct sw_process *file)
{
    size_t fresh = trace->ranges.count;
    for (uint32_t id = 1; id <= sw_process_def_count(file, SW_DEF_SYMBOL); id++) {
        const struct sw_symbol_def *symbol = sw_process_def(file, SW_DEF_SYMBOL, id);
        const struct sw_module_def *module = symbol ? sw_process_def(file, SW_DEF_MODULE, symbol->module) : NULL;
        if (!module)
            continue;
        const char *name = module_key(module);
        struct symbol_key key = {sw_intern(&trace->modules, name, strlen(name)), symbol->address};
        uint32_t number = sw_intern(&trace->addresses, &key, sizeof key);
        if (number == trace->ranges.count)
            *SW_PUSH(trace->ranges) = (struct sw_symbol_range){trace->symbols.count, 0};
        if (number >= fresh && number + 1 == trace->ranges.count) {
            *SW_PUSH(trace->symbols) = *symbol;
            trace->ranges.at[number].count++;
        }
    }
}

size_t sw_trace_symbols(const struct sw_trace *trace, const struct sw_module_def *module, uint64_t address,
                        const struct sw_symbol_def **out)
{
    const char *name = module_key(module);
    struct symbol_key key = {sw_intern_find(&trace->modules, name, strlen(name)), address};
    uint32_t number = sw_intern_find(&trace->addresses, &key, sizeof key);
    *out = number == SW_NONE ? NULL : &trace->symbols.at[trace->ranges.at[number].first];
    return number == SW_NONE ? 0 : trace->ranges.at[number].count;
}

void sw_trace_adopt(struct sw_trace *trace, struct sw_process *file)
{
    sw_trace_add_symbols(trace, file);
    if (file->info.def.ticks_per_second) {
        *SW_PUSH(trace->processes) = file;
        return;
    }
    if (!sw_has_suffix(file->info.path, SW_SYMBOLS_SUFFIX))
        *SW_PUSH(trace->unreadable) = file->info.path;
    sw_process_release(file);
    free(file);
}

static struct sw_error *add_file(void *context, const char *path)
{
    struct sw_trace *trace = context;
    struct sw_process *file = SW_NEW(struct sw_process);
    struct sw_error *error = sw_process_load(file, path, &trace->shared);
    sw_trace_adopt(trace, file);
    return error;
}

static long double start_ns(const struct sw_process *process)
{
    return process->info.epoch_ns + (long double)process->first_time * 1e9L / process->info.def.ticks_per_second;
}

static int by_start(const void *left, const void *right)
{
    const struct sw_process *a = *(struct sw_process *const *)left, *b = *(struct sw_process *const *)right;
    long double a_ns = start_ns(a), b_ns = start_ns(b);
    return a_ns != b_ns ? SW_ORDER(a_ns, b_ns) : strcmp(a->info.path, b->info.path);
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct sw_process_info *a = &(*(struct sw_process *const *)left)->info,
                                 *b = &(*(struct sw_process *const *)right)->info;
    if ((a->def.rank < 0) != (b->def.rank < 0))
        return a->def.rank < 0 ? 1 : -1;
    if (a->job != b->job)
        return SW_ORDER(a->job, b->job);
    return a->def.rank != b->def.rank ? SW_ORDER(a->def.rank, b->def.rank) : by_start(left, right);
}

void sw_trace_order(struct sw_trace *trace)
{
    struct sw_intern jobs = {0};
    SW_SORT(trace->processes, by_start);
    for (int ranked = 1; ranked >= 0; ranked--)
        SW_EACH (process, trace->processes) {
            struct sw_process_info *info = &(*process)->info;
            if ((info->def.rank >= 0) == ranked)
                info->job = sw_intern(&jobs, info->def.job, strlen(info->def.job));
        }
    SW_SORT(trace->processes, by_job_and_rank);
    sw_intern_release(&jobs);
}

static int is_trace_file(const struct dirent *entry)
{
    return entry->d_name[0] != '.' &&
           (sw_has_suffix(entry->d_name, SW_PROCESS_SUFFIX) || sw_has_suffix(entry->d_name, SW_SYMBOLS_SUFFIX));
}

static int by_name(const struct dirent **a, const struct dirent **b) { return strcmp((*a)->d_name, (*b)->d_name); }

struct sw_error *sw_trace_each_file(const char *path, sw_trace_file_fn *add, void *context)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_trace_file, by_name);
    if (count < 0)
        return sw_error_new("%s: %s", path, strerror(errno));
    struct sw_error *error = NULL;
    for (int i = 0; i < count; i++) {
        SW_AUTOFREE char *file = sw_format("%s%s%s", path, sw_has_suffix(path, "/") ? "" : "/", entries[i]->d_name);
        if (!error)
            error = add(context, file);
        free(entries[i]);
    }
    free(entries);
    return error;
}

static struct sw_error *add_directory(void *trace, const char *path)
{
    return sw_trace_each_file(path, add_file, trace);
}

struct sw_trace *sw_trace_begin(void)
{
    struct sw_trace *trace = SW_NEW(struct sw_trace);
    trace->shared.decoder = sw_decoder_new(1);
    return trace;
}

struct sw_error *sw_trace_finish(struct sw_trace *trace, const char *path, struct sw_error *error,
                                 struct sw_trace **out)
{
    sw_decoder_free(trace->shared.decoder);
    if (!error && !trace->processes.count)
        error = trace->unreadable.count
                    ? sw_error_new("%s: is empty, damaged or no stallwatch trace file", trace->unreadable.at[0])
                    : sw_error_new("%s: holds no recorded process (no *" SW_PROCESS_SUFFIX " file)", path);
    if (error)
        sw_trace_close(trace);
    else
        sw_trace_order(trace);
    *out = error ? NULL : trace;
    return error;
}

static struct sw_error *open_with(sw_trace_file_fn *add, const char *path, struct sw_trace **out)
{
    struct sw_trace *trace = sw_trace_begin();
    return sw_trace_finish(trace, path, add(trace, path), out);
}

struct sw_error *sw_trace_open(const char *path, struct sw_trace **out) { return open_with(add_directory, path, out); }

struct sw_error *sw_trace_open_process(const char *path, struct sw_trace **out)
{
    return open_with(add_file, path, out);
}

void sw_trace_close(struct sw_trace *trace)
{
    if (!trace)
        return;
    SW_EACH (process, trace->processes) {
        sw_process_release(*process);
        free(*process);
    }
    SW_EACH (group, trace->shared.groups)
        free((void *)group->ranks);
    sw_intern_release(&trace->shared.strings);
    sw_intern_release(&trace->shared.group_codes);
    sw_intern_release(&trace->modules);
    sw_intern_release(&trace->addresses);
    sw_intern_release(&trace->shared.jobs);
    SW_FREE(trace->shared.groups.at, trace->shared.job_sizes.at);
    free(trace->processes.at);
    free(trace->unreadable.at);
    free(trace->ranges.at);
    free(trace->symbols.at);
    free(trace);
}

size_t sw_trace_process_count(const struct sw_trace *trace) { return trace->processes.count; }

const struct sw_process *sw_trace_process(const struct sw_trace *trace, size_t index)
{
    return index < trace->processes.count ? trace->processes.at[index] : NULL;
}

const char *sw_trace_unreadable(const struct sw_trace *trace, size_t index)
{
    return index < trace->unreadable.count ? trace->unreadable.at[index] : NULL;
}
