/* Writes an archive as Score-P lays it out: a location group for each rank, and location ids of thread * 2^32 + rank.
 */
#include "otf2/exporter.h"

enum { EVENT_CHUNK_BYTES = 1 << 20 };
/* A rank without a trace still takes two files. */
enum { MOST_RANKS = 16384, MOST_RANKS_A_PROCESS = 1024 };

#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-parameter"
// NOLINTBEGIN(misc-unused-parameters)
static OTF2_FlushType always_flush(void *context, OTF2_FileType type, uint64_t location, void *caller, bool final)
{
    return OTF2_FLUSH;
}

/* Refusing a second chunk makes libotf2 write the first; by itself it would keep 128 MB for a location. */
static void *one_chunk(void *context, OTF2_FileType type, uint64_t location, void **chunk, uint64_t size)
{
    return *chunk ? NULL : (*chunk = sw_realloc(NULL, size, 1));
}

static void free_chunk(void *context, OTF2_FileType type, uint64_t location, void **chunk, bool final)
{
    free(*chunk);
    *chunk = NULL;
}
// NOLINTEND(misc-unused-parameters)
#pragma GCC diagnostic pop

/* `thread` is NULL for a location without events. */
static void write_location(struct sw_otf2_exporter *out, OTF2_Archive *archive, uint32_t process, uint64_t number,
                           const struct sw_thread *thread)
{
    const struct sw_thread_def *def = thread ? sw_process_def(out->process, SW_DEF_THREAD, thread->id) : NULL;
    SW_AUTOFREE char *name = number ? sw_format("Thread %u", (unsigned)number) : sw_strdup("Master thread");
    struct sw_catalog_location location = {number * ((uint64_t)UINT32_MAX + 1) + process, 0,
                                           sw_catalog_string(&out->catalog, def && *def->name ? def->name : name),
                                           process};
    if (sw_otf2_has_error() || !(out->writer = OTF2_Archive_GetEvtWriter(archive, location.id)))
        return;
    out->time = out->poll_begin = out->poll_end = out->totals.count = 0;
    out->collective = (struct sw_shape){0};
    out->may_begin_program = number == 0;
    out->next_note = out->teams.count = out->forks.count = 0;
    out->unrecorded = out->inherits_path = out->joining = false;
    if (thread) {
        out->location =
            out->first_locations.at[out->process_index] + (size_t)(thread - sw_process_info(out->process)->threads);
        out->catalog.threads.at[out->location] = location.id;
        sw_walk_thread(&out->walk, out->process, thread, sw_otf2_write_event, out);
        sw_otf2_catch_up(out);
        uint64_t end = sw_otf2_ticks(out, thread->last_time) + out->time_offset;
        out->catalog.last_time = SW_MAX(out->catalog.last_time, end);
        while (out->depths.count)
            sw_otf2_write_leave(out, end);
        sw_otf2_close_frames(out);
    }
    OTF2_EvtWriter_GetNumberOfEvents(out->writer, &location.events);
    OTF2_Archive_CloseEvtWriter(archive, out->writer);
    OTF2_Archive_CloseDefWriter(archive, OTF2_Archive_GetDefWriter(archive, location.id));
    *SW_PUSH(out->catalog.locations) = location;
}

static void begin_process(struct sw_otf2_exporter *out, size_t index)
{
    const struct sw_process *process = out->process = sw_trace_process(out->trace, index);
    out->process_index = index;
    out->contingent = OTF2_UNDEFINED_COMM;
    out->ticks_per_second = sw_process_info(process)->def.ticks_per_second;
    out->steps.count = out->step_regions.count = out->comms.count = out->requests.count = 0;
    SW_EXTEND(out->steps, sw_process_def_count(process, SW_DEF_PATH) + 1);
    for (uint32_t id = 0; id <= sw_process_def_count(process, SW_DEF_COMM); id++) {
        const struct sw_comm_def *def = sw_process_def(process, SW_DEF_COMM, id);
        uint32_t comm =
            def && id ? sw_catalog_comm(&out->catalog, process, def, out->comms.at[def->parent]) : OTF2_UNDEFINED_COMM;
        *SW_PUSH(out->comms) = comm;
    }
}

struct plan {
    SW_VEC(size_t) processes; /* by location group: one more than the index, or 0 for a rank that was not traced */
    SW_VEC(int64_t) host_epochs;
    bool raw_clocks;
};

static struct sw_error *place_processes(struct sw_otf2_exporter *out, struct plan *plan, const char *name)
{
    struct sw_catalog *catalog = &out->catalog;
    const struct sw_process *process;
    const struct sw_process_info *first = sw_process_info(sw_trace_process(out->trace, 0));
    catalog->ticks_per_second = first->def.ticks_per_second;
    for (size_t i = 0; (process = sw_trace_process(out->trace, i)); i++) {
        const struct sw_process_info *info = sw_process_info(process);
        if (info->def.rank >= 0 && info->job != first->job)
            return sw_error_new("%s" SW_OTF2_SUFFIX ": an OTF2 archive holds one MPI job, and the trace has several; "
                                "record them one by one",
                                name);
        if (info->def.rank >= 0)
            catalog->world_size = SW_MAX(catalog->world_size, SW_MAX(info->def.world_size, info->def.rank + 1U));
        if (info->def.ticks_per_second != first->def.ticks_per_second)
            catalog->ticks_per_second = 1000000000;
    }
    size_t count = sw_trace_process_count(out->trace);
    if (catalog->world_size > MOST_RANKS + MOST_RANKS_A_PROCESS * count)
        return sw_error_new("%s" SW_OTF2_SUFFIX ": OTF2 needs files for all %u ranks, and the trace has only %zu; the "
                            "limit is 16,384 ranks and 1,024 for each that it has",
                            name, (unsigned)catalog->world_size, count);
    SW_EXTEND(plan->processes, catalog->world_size);
    for (size_t i = 0; (process = sw_trace_process(out->trace, i)); i++) {
        int32_t rank = sw_process_info(process)->def.rank;
        if (rank >= 0 && (size_t)rank < plan->processes.count && !plan->processes.at[rank])
            plan->processes.at[rank] = i + 1;
        else
            *SW_PUSH(plan->processes) = i + 1;
    }
    return NULL;
}

/* The processes of a host share a clock. Hosts are lined up by their wall clocks. */
static void place_hosts(const struct sw_trace *trace, struct sw_catalog *catalog, struct plan *plan)
{
    catalog->epoch_ns = INT64_MAX;
    SW_EACH (place, plan->processes) {
        const struct sw_process *process = sw_trace_process(trace, *place ? *place - 1 : 0);
        const struct sw_process_info *info = sw_process_info(process);
        uint32_t host = sw_intern(&catalog->hosts, info->def.host, strlen(info->def.host));
        *SW_PUSH(catalog->process_hosts) = host;
        if (host < plan->host_epochs.count)
            continue;
        *SW_PUSH(plan->host_epochs) = info->epoch_ns;
        catalog->epoch_ns = SW_MIN(catalog->epoch_ns, info->epoch_ns);
        plan->raw_clocks |= host > 0 && strcmp(sw_process_fact(process, "clock"), "synchronised") != 0;
    }
}

static void write_events(struct sw_otf2_exporter *out, const struct plan *plan, OTF2_Archive *archive)
{
    const struct sw_catalog *catalog = &out->catalog;
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_Archive_OpenDefFiles(archive);
    for (uint32_t id = 0; id < plan->processes.count; id++) {
        const struct sw_process *process = sw_trace_process(out->trace, plan->processes.at[id] - 1);
        const struct sw_process_info *info = process ? sw_process_info(process) : NULL;
        if (!info || !info->thread_count || info->threads[0].id != 1)
            write_location(out, archive, id, 0, NULL);
        if (!info)
            continue;
        uint64_t ahead_ns = (uint64_t)plan->host_epochs.at[catalog->process_hosts.at[id]] - (uint64_t)catalog->epoch_ns;
        out->time_offset = (uint64_t)((unsigned __int128)ahead_ns * catalog->ticks_per_second / 1000000000);
        begin_process(out, plan->processes.at[id] - 1);
        for (size_t i = 0; i < info->thread_count; i++)
            write_location(out, archive, id, info->threads[i].id - 1, &info->threads[i]);
    }
    OTF2_Archive_CloseDefFiles(archive);
    OTF2_Archive_CloseEvtFiles(archive);
}

static struct sw_error *write_archive(struct sw_otf2_exporter *out, const struct plan *plan, const char *directory,
                                      const char *name)
{
    static const OTF2_FlushCallbacks flush = {always_flush};
    static const OTF2_MemoryCallbacks memory = {one_chunk, free_chunk};
    uint64_t def_chunk_bytes =
        OTF2_CHUNK_SIZE_MIN + 10 * SW_MAX(out->catalog.world_size, out->location_count); /* for any group */
    OTF2_Archive *archive =
        OTF2_Archive_Open(directory, name, OTF2_FILEMODE_WRITE, EVENT_CHUNK_BYTES,
                          SW_MIN(def_chunk_bytes, OTF2_CHUNK_SIZE_MAX), OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    if (archive) {
        OTF2_Archive_SetFlushCallbacks(archive, &flush, NULL);
        OTF2_Archive_SetMemoryCallbacks(archive, &memory, NULL);
        OTF2_Archive_SetSerialCollectiveCallbacks(archive);
        OTF2_Archive_SetCreator(archive, "stallwatch " SW_VERSION);
        if (plan->raw_clocks)
            OTF2_Archive_SetBoolProperty(archive, SW_OTF2_RAW_CLOCKS, true, false);
        write_events(out, plan, archive);
        OTF2_GlobalDefWriter *defs = sw_otf2_has_error() ? NULL : OTF2_Archive_GetGlobalDefWriter(archive);
        if (defs)
            sw_catalog_write(&out->catalog, defs);
        OTF2_Archive_Close(archive);
    }
    const char *cause = sw_otf2_take_error();
    if (cause || !archive)
        return sw_error_new("%s" SW_OTF2_SUFFIX ": cannot be written: %s", name, cause ? cause : "libotf2 failed");
    return NULL;
}

struct sw_error *sw_otf2_export(const struct sw_trace *trace, struct sw_frame_namer namer, const char *directory,
                                const char *name, size_t *damaged_chunks)
{
    sw_otf2_capture_errors();
    struct sw_otf2_exporter out = {trace, namer, {.first_time = UINT64_MAX}, .attributes = OTF2_AttributeList_New()};
    struct plan plan = {0};
    struct sw_error *error = place_processes(&out, &plan, name);
    if (!error) {
        place_hosts(trace, &out.catalog, &plan);
        sw_otf2_plan_threads(&out);
        error = write_archive(&out, &plan, directory, name);
    }
    *damaged_chunks = out.walk.damaged_chunks;
    SW_FREE(plan.processes.at, plan.host_epochs.at, out.steps.at, out.step_regions.at, out.comms.at, out.requests.at,
            out.open.at, out.depths.at, out.wanted.at, out.totals.at, out.polls.at);
    for (size_t i = 0; i < out.location_count; i++)
        free(out.notes[i].at);
    SW_FREE(out.notes, out.first_locations.at, out.teams.at, out.forks.at, out.held.at);
    sw_intern_release(&out.request_ids);
    OTF2_AttributeList_Delete(out.attributes);
    sw_walk_release(&out.walk);
    sw_catalog_release(&out.catalog);
    return error;
}
