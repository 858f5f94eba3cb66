/* Turns call paths into ENTER and LEAVE records. A frame is entered with the first call below it and left with the
 * last, so the time between two calls goes to the frames that they share. */
#include "otf2/exporter.h"

static const struct sw_region_def unknown = {"(unknown)"};

static void add_region(struct sw_otf2_exporter *out, const struct sw_region_def *region)
{
    *SW_PUSH(out->step_regions) = sw_catalog_region(&out->catalog, region);
}

static const struct sw_region_def *region_of(const struct sw_otf2_exporter *out, const struct sw_path_def *step)
{
    const struct sw_region_def *region = step ? sw_process_def(out->process, SW_DEF_REGION, step->region) : NULL;
    return region ? region : &unknown;
}

static void want_step(struct sw_otf2_exporter *out, uint32_t path, const struct sw_path_def *def)
{
    struct sw_otf2_step *step = &out->steps.at[def ? path : 0];
    if (!step->count) {
        step->first = (uint32_t)out->step_regions.count;
        add_region(out, region_of(out, def));
        const struct sw_region_def *functions;
        size_t count =
            def && def->region ? out->namer.functions(out->namer.context, out->process_index, path, &functions) : 0;
        for (size_t i = 0; i < count; i++)
            add_region(out, &functions[i]);
        step->count = (uint32_t)out->step_regions.count - step->first;
    }
    for (uint32_t i = 0; i < step->count; i++)
        *SW_PUSH(out->wanted) = out->step_regions.at[step->first + i];
}

static void leave_down_to(struct sw_otf2_exporter *out, size_t depth)
{
    while (out->open.count > depth) {
        uint32_t region = out->open.at[--out->open.count];
        if (region == SW_OTF2_WHOLE_PROGRAM)
            SW_WRITE(ProgramEnd, OTF2_UNDEFINED_INT64);
        else
            SW_WRITE(Leave, region);
    }
}

static size_t call_depth(const struct sw_otf2_exporter *out)
{
    return out->depths.count ? out->depths.at[out->depths.count - 1] : 0;
}

void sw_otf2_close_frames(struct sw_otf2_exporter *out) { leave_down_to(out, call_depth(out)); }

/* Opens all of the path but its last region, which it returns. A path that does not continue the innermost open
 * call is put below it from where the two part. */
static uint32_t open_frames(struct sw_otf2_exporter *out, uint64_t time, uint32_t path)
{
    uint32_t within = sw_walk_top(&out->walk);
    out->wanted.count = 0;
    do {
        const struct sw_path_def *def = sw_process_def(out->process, SW_DEF_PATH, path);
        if (!def || def->region || !out->wanted.count)
            want_step(out, path, def);
        path = def ? def->parent : 0;
        for (const struct sw_path_def *outer; within > path;)
            within = (outer = sw_process_def(out->process, SW_DEF_PATH, within)) ? outer->parent : 0;
    } while (path != within);
    size_t depth = call_depth(out), left = out->wanted.count;
    for (; left > 1 && depth < out->open.count && out->open.at[depth] == out->wanted.at[left - 1]; left--)
        depth++;
    leave_down_to(out, depth);
    out->time = SW_MAX(out->time, time);
    for (; left > 1; left--) {
        *SW_PUSH(out->open) = out->wanted.at[left - 1];
        SW_WRITE(Enter, out->wanted.at[left - 1]);
    }
    return out->wanted.at[0];
}

static const char *program_name(const struct sw_otf2_exporter *out, uint32_t path)
{
    const struct sw_path_def *def = sw_process_def(out->process, SW_DEF_PATH, path);
    const struct sw_region_def *region = region_of(out, def);
    bool whole = def && !def->parent && region->paradigm == SW_PARADIGM_USER && region->role == SW_ROLE_ARTIFICIAL;
    return whole && strcmp(region->name, sw_process_info(out->process)->def.program) == 0 ? region->name : NULL;
}

void sw_otf2_write_enter(struct sw_otf2_exporter *out, uint64_t time, uint32_t path)
{
    const char *program = out->may_begin_program ? program_name(out, path) : NULL;
    uint32_t region = program ? SW_OTF2_WHOLE_PROGRAM : open_frames(out, time, path);
    out->may_begin_program = false;
    out->time = SW_MAX(out->time, time);
    if (program)
        SW_WRITE(ProgramBegin, sw_catalog_string(&out->catalog, program), 0, NULL);
    else
        SW_WRITE(Enter, region);
    *SW_PUSH(out->open) = region;
    *SW_PUSH(out->depths) = out->open.count;
}

void sw_otf2_write_leave(struct sw_otf2_exporter *out, uint64_t time)
{
    sw_otf2_close_frames(out);
    out->time = SW_MAX(out->time, time);
    leave_down_to(out, out->depths.at[--out->depths.count] - 1);
}

/* Each call path of the run gets one visit that lasts as long as all its polls together. */
void sw_otf2_write_polls(struct sw_otf2_exporter *out)
{
    SW_EACH (polls, out->polls) {
        uint32_t region = open_frames(out, out->poll_begin, polls->id);
        sw_otf2_attach(out, SW_ATTRIBUTE_POLLS, polls->size);
        if (polls == &out->polls.at[out->polls.count - 1])
            sw_otf2_attach(out, SW_ATTRIBUTE_POLLS_END, out->poll_end);
        SW_WRITE(Enter, region);
        uint64_t end = out->time + sw_otf2_ticks(out, polls->aux);
        out->time = SW_MAX(out->time, SW_MIN(end, out->poll_end));
        SW_WRITE(Leave, region);
    }
    out->time = SW_MAX(out->time, out->poll_end);
    out->polls.count = 0;
}
