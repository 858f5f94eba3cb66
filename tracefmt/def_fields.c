#include "def_fields.h"

#include "bounds.h"

// clang-format off
#define F(kind, type, name) {SW_FIELD_##type, offsetof(struct sw_##kind##_def, name)}
#define LAYOUT(kind, ...) {sizeof(struct sw_##kind##_def), {__VA_ARGS__}}

const struct sw_def_layout sw_def_layouts[SW_DEF_KIND_END] = {
    [SW_DEF_PROCESS] = LAYOUT(process, F(process, TEXT, program), F(process, TEXT, command), F(process, TEXT, host),
                              F(process, TEXT, job), F(process, I32, rank), F(process, U32, world_size),
                              F(process, U32, pid), F(process, U64, ticks_per_second)),
    [SW_DEF_THREAD]  = LAYOUT(thread, F(thread, TEXT, name)),
    [SW_DEF_REGION]  = LAYOUT(region, F(region, TEXT, name), F(region, TEXT, file), F(region, U32, begin_line),
                              F(region, U32, end_line), F(region, U32, paradigm), F(region, U32, role)),
    [SW_DEF_MODULE]  = LAYOUT(module, F(module, TEXT, path), F(module, TEXT, build_id)),
    [SW_DEF_PATH]    = LAYOUT(path, F(path, U32, parent), F(path, U32, region), F(path, U32, module),
                              F(path, U64, address)),
    [SW_DEF_GROUP]   = LAYOUT(group, F(group, GROUP, ranks)),
    [SW_DEF_COMM]    = LAYOUT(comm, F(comm, TEXT, name), F(comm, U32, kind), F(comm, U32, parent),
                              F(comm, U64, number), F(comm, U32, group), F(comm, U32, remote_group),
                              F(comm, U32, sources)),
    [SW_DEF_FILE]    = LAYOUT(file, F(file, TEXT, name)),
    [SW_DEF_COUNTER] = LAYOUT(counter, F(counter, TEXT, name), F(counter, TEXT, unit), F(counter, U32, gauge)),
    [SW_DEF_FACT]    = LAYOUT(fact, F(fact, TEXT, key), F(fact, TEXT, value)),
    [SW_DEF_SYMBOL]  = LAYOUT(symbol, F(symbol, U32, module), F(symbol, U64, address), F(symbol, TEXT, name),
                              F(symbol, TEXT, file), F(symbol, U32, begin_line), F(symbol, U32, end_line),
                              F(symbol, TEXT, call_file), F(symbol, U32, call_line)),
};
// clang-format on

/* As runs with a constant step, so that a world of any size takes a few bytes. */
static void put_group(struct sw_buffer *buffer, const struct sw_group_def *group)
{
    const int32_t *ranks = group->ranks;
    sw_put_uint(buffer, group->size);
    for (uint32_t first = 0, end; first < group->size; first = end) {
        int64_t step = first + 1 < group->size ? (int64_t)ranks[first + 1] - ranks[first] : 0;
        for (end = first + 1; end < group->size && (int64_t)ranks[end] - ranks[end - 1] == step;)
            end++;
        sw_put_uint(buffer, end - first);
        sw_put_int(buffer, ranks[first]);
        sw_put_int(buffer, step);
    }
}

/* A reader would refuse a longer one, and with it the whole trace. */
static void put_text(struct sw_buffer *buffer, const char *text)
{
    size_t length = text ? strnlen(text, SW_LONGEST_TEXT) : 0;
    sw_put_uint(buffer, length);
    sw_put_bytes(buffer, text, length);
}

void sw_put_def(struct sw_buffer *buffer, struct sw_buffer *scratch, const struct sw_def *def)
{
    scratch->size = 0;
    for (const struct sw_field *field = sw_def_layouts[def->kind].fields; field->type; field++) {
        const void *value = (const char *)&def->process + field->offset;
        if (field->type == SW_FIELD_U32)
            sw_put_uint(scratch, *(const uint32_t *)value);
        else if (field->type == SW_FIELD_I32)
            sw_put_int(scratch, *(const int32_t *)value);
        else if (field->type == SW_FIELD_U64)
            sw_put_uint(scratch, *(const uint64_t *)value);
        else if (field->type == SW_FIELD_TEXT)
            put_text(scratch, *(const char *const *)value);
        else
            put_group(scratch, &def->group);
    }
    sw_put_uint(buffer, def->kind);
    sw_put_uint(buffer, def->id);
    sw_put_uint(buffer, scratch->size);
    sw_put_bytes(buffer, scratch->bytes, scratch->size);
    buffer->failed |= scratch->failed;
}
