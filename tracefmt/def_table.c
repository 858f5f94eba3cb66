/* A process's definitions: from their records into tables by id. */
#include "def_fields.h"
#include "process.h"

/* Ids skip only where a block was lost. */
enum { LARGEST_ID_JUMP = 1 << 20 };

/* Expands the runs if `ranks` is not NULL. */
static void get_runs(struct sw_cursor *in, uint64_t size, int32_t *ranks)
{
    for (uint64_t done = 0; done < size && !in->failed;) {
        uint64_t length = sw_get_uint(in), first = (uint64_t)sw_get_int(in), step = (uint64_t)sw_get_int(in);
        in->failed |= !length || length > size - done;
        for (uint64_t i = 0; ranks && !in->failed && i < length; i++)
            ranks[done + i] = (int32_t)(first + i * step);
        done += length;
    }
}

static void get_group(struct sw_cursor *in, struct sw_shared *shared, struct sw_group_def *out)
{
    const uint8_t *start = in->at;
    uint64_t size = sw_get_uint(in);
    struct sw_cursor runs = *in;
    in->failed |= size > SW_MOST_RANKS && !sw_shared_refuse(shared, SW_TOO_LARGE_GROUP);
    get_runs(in, size, NULL);
    if (in->failed)
        return;
    uint32_t code = sw_intern_find(&shared->group_codes, start, (size_t)(in->at - start));
    if (code == SW_NONE) {
        if ((in->failed = !sw_shared_spend(shared, size * SW_BYTES_PER_RANK)))
            return;
        code = sw_intern(&shared->group_codes, start, (size_t)(in->at - start));
        int32_t *ranks = sw_calloc(size, sizeof *ranks);
        get_runs(&runs, size, ranks);
        *SW_PUSH(shared->groups) = (struct sw_group_def){ranks, (uint32_t)size};
    }
    *out = shared->groups.at[code];
}

static const char *get_text(struct sw_cursor *in, struct sw_shared *shared)
{
    size_t length = sw_get_count(in);
    if (length > SW_LONGEST_TEXT) {
        in->failed = !sw_shared_refuse(shared, SW_TOO_LONG);
        return "";
    }
    uint32_t number = sw_intern(&shared->strings, sw_get_bytes(in, length), length);
    return shared->strings.keys.at[number].bytes;
}

static void get_fields(struct sw_cursor *in, struct sw_shared *shared, struct sw_def *def)
{
    for (const struct sw_field *field = sw_def_layouts[def->kind].fields; field->type; field++) {
        void *value = (char *)&def->process + field->offset;
        if (field->type == SW_FIELD_U32)
            *(uint32_t *)value = (uint32_t)sw_get_uint(in);
        else if (field->type == SW_FIELD_I32)
            *(int32_t *)value = (int32_t)sw_get_int(in);
        else if (field->type == SW_FIELD_U64)
            *(uint64_t *)value = sw_get_uint(in);
        else if (field->type == SW_FIELD_TEXT)
            *(const char **)value = get_text(in, shared);
        else
            get_group(in, shared, &def->group);
    }
}

/* Readers walk up parents, so a cycle must not get in. */
static bool is_consistent(const struct sw_def *def)
{
    return (def->kind != SW_DEF_PATH || def->path.parent < def->id) &&
           (def->kind != SW_DEF_COMM || def->comm.parent < def->id) &&
           (def->kind != SW_DEF_PROCESS || def->process.ticks_per_second);
}

/* Readers keep a little for each rank of a world, traced or not. */
static bool count_ranks(struct sw_shared *shared, const struct sw_process_def *def)
{
    uint32_t job = sw_intern(&shared->jobs, &def->job, sizeof def->job);
    uint32_t size = SW_MAX(def->world_size, def->rank < 0 ? 0 : (uint32_t)def->rank + 1);
    SW_EXTEND(shared->job_sizes, job + 1);
    uint64_t more = size - SW_MIN(size, shared->job_sizes.at[job]);
    shared->job_sizes.at[job] += (uint32_t)more;
    shared->ranks += more;
    return sw_shared_refuse(shared, shared->ranks > SW_MOST_RANKS ? SW_TOO_MANY_RANKS : NULL) &&
           sw_shared_spend(shared, more * SW_BYTES_PER_RANK);
}

bool sw_process_add_defs(struct sw_process *process, struct sw_cursor *records, struct sw_shared *shared)
{
    while (sw_cursor_left(records)) {
        uint64_t kind = sw_get_uint(records), id = sw_get_uint(records);
        size_t length = sw_get_count(records);
        struct sw_cursor fields = {records->at, records->at + length};
        sw_get_bytes(records, length);
        if (records->failed)
            return false;
        if (!kind || kind >= SW_DEF_KIND_END)
            continue;
        struct sw_def_table *table = &process->defs[kind];
        struct sw_def def = {.kind = (uint32_t)kind, .id = (uint32_t)id};
        get_fields(&fields, shared, &def);
        if (fields.failed || !id || id > SW_MIN(table->known.count + LARGEST_ID_JUMP, INT32_MAX) ||
            !is_consistent(&def))
            return false;
        size_t size = sw_def_layouts[kind].size, added = id + 1 - SW_MIN(id + 1, table->known.count);
        if (!sw_shared_spend(shared, added * size) || (kind == SW_DEF_PROCESS && !count_ranks(shared, &def.process)))
            return false;
        if (kind == SW_DEF_REGION) { /* a later version's paradigms and roles are plain functions to us */
            def.region.paradigm = def.region.paradigm < SW_PARADIGM_END ? def.region.paradigm : SW_PARADIGM_USER;
            def.region.role = def.region.role < SW_ROLE_END ? def.region.role : SW_ROLE_FUNCTION;
        }
        SW_EXTEND(table->known, id + 1);
        SW_EXTEND(table->items, (id + 1) * size);
        table->known.at[id] = true;
        memcpy(table->items.at + id * size, &def.process, size);
    }
    return true;
}

bool sw_process_is_shallow(const struct sw_process *process)
{
    uint32_t count = sw_process_def_count(process, SW_DEF_PATH);
    if (count <= SW_DEEPEST_CALLS)
        return true;
    SW_AUTOFREE uint32_t *depths = sw_calloc((size_t)count + 1, sizeof *depths);
    for (uint32_t id = 1; id <= count; id++) {
        const struct sw_path_def *path = sw_process_def(process, SW_DEF_PATH, id);
        if (path && (depths[id] = depths[path->parent] + 1) > SW_DEEPEST_CALLS)
            return false;
    }
    return true;
}

uint32_t sw_process_def_count(const struct sw_process *process, enum sw_def_kind kind)
{
    size_t count = kind < SW_DEF_KIND_END ? process->defs[kind].known.count : 0;
    return count ? (uint32_t)count - 1 : 0;
}

const void *sw_process_def(const struct sw_process *process, enum sw_def_kind kind, uint32_t id)
{
    if (!id || id > sw_process_def_count(process, kind) || !process->defs[kind].known.at[id])
        return NULL;
    return process->defs[kind].items.at + id * sw_def_layouts[kind].size;
}

const char *sw_process_fact(const struct sw_process *process, const char *key)
{
    for (uint32_t id = sw_process_def_count(process, SW_DEF_FACT); id > 0; id--) {
        const struct sw_fact_def *fact = sw_process_def(process, SW_DEF_FACT, id);
        if (fact && strcmp(fact->key, key) == 0)
            return fact->value;
    }
    return "";
}
