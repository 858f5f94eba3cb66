#include "convert/sink.h"

#include <strings.h>

static int discard(void *context, const void *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return 0;
}

static struct sw_error *release(struct sw_sink *sink, int failure)
{
    struct sw_error *error = failure ? sw_error_new("%s: %s", sink->file, strerror(failure)) : NULL;
    sw_writer_free(sink->writer);
    sw_intern_release(&sink->paths);
    sw_intern_release(&sink->groups);
    free(sink->file);
    *sink = (struct sw_sink){0};
    return error;
}

struct sw_error *sw_sink_open(struct sw_sink *sink, const char *directory, size_t number,
                              const struct sw_writer_opts *opts)
{
    *sink = (struct sw_sink){.file = sw_format("%s/%07zu" SW_PROCESS_SUFFIX, directory ? directory : "", number)};
    int failure = directory ? sw_writer_create(sink->file, opts, &sink->writer)
                            : sw_writer_open(discard, NULL, opts, &sink->writer);
    return failure ? release(sink, failure) : NULL;
}

struct sw_error *sw_sink_close(struct sw_sink *sink, bool complete)
{
    return release(sink, complete ? sw_writer_finish(sink->writer) : sw_writer_flush(sink->writer, 0));
}

uint32_t sw_sink_define(struct sw_sink *sink, struct sw_def def)
{
    if (!def.id)
        def.id = ++sink->counts[def.kind];
    sw_writer_define(sink->writer, &def);
    return def.id;
}

uint32_t sw_intern_path(struct sw_intern *table, struct sw_path_def path)
{
    const uint64_t key[] = {(uint64_t)path.parent << 32 | path.region, path.module, path.address};
    return sw_intern(table, key, sizeof key);
}

uint32_t sw_sink_path(struct sw_sink *sink, struct sw_path_def path)
{
    uint32_t id = sw_intern_path(&sink->paths, path) + 1;
    return id > sink->counts[SW_DEF_PATH] ? sw_sink_define(sink, (struct sw_def){SW_DEF_PATH, .path = path}) : id;
}

uint32_t sw_sink_group(struct sw_sink *sink, const int32_t *ranks, size_t size)
{
    uint32_t id = sw_intern(&sink->groups, ranks, size * sizeof *ranks) + 1;
    if (id > sink->counts[SW_DEF_GROUP])
        sw_sink_define(sink, (struct sw_def){SW_DEF_GROUP, .group = {ranks, (uint32_t)size}});
    return id;
}

uint32_t sw_sink_world(struct sw_sink *sink, uint32_t size)
{
    SW_AUTOFREE int32_t *ranks = sw_calloc(size, sizeof *ranks);
    for (uint32_t rank = 0; rank < size; rank++)
        ranks[rank] = (int32_t)rank;
    return sw_sink_group(sink, ranks, size);
}

struct sw_group_def sw_sink_group_def(const struct sw_sink *sink, uint32_t id)
{
    if (!id)
        return (struct sw_group_def){0};
    const struct sw_intern_key *key = &sink->groups.keys.at[id - 1];
    return (struct sw_group_def){key->bytes, key->size / (uint32_t)sizeof(int32_t)};
}

int32_t sw_group_find(const struct sw_group_def *group, int32_t rank)
{
    if ((uint32_t)rank < group->size && group->ranks[rank] == rank)
        return rank;
    for (uint32_t i = 0; i < group->size; i++)
        if (group->ranks[i] == rank)
            return (int32_t)i;
    return -1;
}

struct sw_region_def sw_region_named(const char *name)
{
    if (strncasecmp(name, "MPI_", 4) == 0)
        return (struct sw_region_def){name, "MPI", .paradigm = SW_PARADIGM_MPI, .role = sw_mpi_role(name)};
    if (strcmp(name, SW_FLUSH_REGION) == 0)
        return (struct sw_region_def){name, "", .paradigm = SW_PARADIGM_MEASUREMENT, .role = SW_ROLE_ARTIFICIAL};
    return (struct sw_region_def){name, ""};
}
