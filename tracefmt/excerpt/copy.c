/* Copies a process's definitions and marked events, with times as nanoseconds from the start of the run. */
#include <inttypes.h>

#include "convert/sink.h"
#include "def_fields.h"
#include "excerpt/marks.h"
#include "excerpt/readings.h"

struct copy {
    struct sw_marks *marks;
    struct sw_sink sink;
    SW_VEC(struct sw_event) events; /* not yet written */
    SW_VEC(struct sw_event) stack;  /* the entries that are written and still open, as the source has them */
    int64_t polls_ns;               /* when the last run of them began */
    struct sw_interval source;      /* the window of the source, which may be an excerpt itself */
};

static void add_fact(struct copy *copy, const char *key, const char *value)
{
    if (value)
        sw_sink_define(&copy->sink, (struct sw_def){SW_DEF_FACT, .fact = {key, value}});
}

static void copy_definitions(struct copy *copy, const struct sw_member *member)
{
    for (uint32_t kind = SW_DEF_PROCESS; kind < SW_DEF_KIND_END; kind++) {
        copy->sink.counts[kind] = sw_process_def_count(member->process, kind);
        for (uint32_t id = 1; id <= copy->sink.counts[kind]; id++) {
            const void *fields = sw_process_def(member->process, kind, id);
            struct sw_def def = {kind, id};
            if (!fields)
                continue;
            memcpy(&def.process, fields, sw_def_layouts[kind].size);
            if (kind == SW_DEF_PROCESS)
                def.process.ticks_per_second = 1000000000;
            sw_sink_define(&copy->sink, def);
        }
    }
    const struct sw_choice *choice = copy->marks->choice;
    SW_AUTOFREE char *from = sw_format("%" PRId64, choice->from_ns), *to = sw_format("%" PRId64, choice->to_ns);
    add_fact(copy, "clock", "synchronised");
    add_fact(copy, SW_FACT_FROM, from);
    add_fact(copy, SW_FACT_TO, to);
    add_fact(copy, SW_FACT_RANKS, choice->ranks);
    add_fact(copy, SW_FACT_REGION, choice->region);
    add_fact(copy, "damaged", member->info->damaged_blocks ? "yes" : NULL);
    add_fact(copy, "warning", member->info->damaged_blocks ? "The trace that this part is from is damaged." : NULL);
}

/* The share of a run of polls that lies in the window, rounded so that the shares of all windows add up. */
static uint64_t share_of(const struct copy *copy, uint64_t amount, int64_t end_ns)
{
    const struct sw_choice *choice = copy->marks->choice;
    int64_t begin_ns = SW_MAX(copy->polls_ns, copy->source.first), edges[] = {choice->from_ns, choice->to_ns};
    end_ns = SW_MIN(end_ns, copy->source.last);
    uint64_t before[2];
    for (int side = 0; side < 2; side++)
        before[side] = edges[side] <= begin_ns ? 0
                       : edges[side] >= end_ns
                           ? amount
                           : (uint64_t)((unsigned __int128)amount * (edges[side] - begin_ns) / (end_ns - begin_ns));
    return before[1] - before[0];
}

static bool is_same(const struct sw_event *a, const struct sw_event *b)
{
    return a->time == b->time && a->shape.id == b->shape.id;
}

/* Ends the regions whose exits were lost. */
static void mend_stack(struct copy *copy, const struct sw_page *page)
{
    size_t kept = 0;
    for (size_t depth = 0; depth < page->chunk.depth && kept < copy->stack.count; depth++)
        kept += is_same(&page->chunk.stack[depth], &copy->stack.at[kept]);
    for (; !page->damaged && copy->stack.count > kept; copy->stack.count--)
        *SW_PUSH(copy->events) = (struct sw_event){0, {SW_LEAVE}}; /* the writer gives it the last time */
}

/* False for an exit whose entry was lost. */
static bool nest(struct copy *copy, struct sw_page *page, size_t index)
{
    const struct sw_shape *shape = sw_page_shape(page, index);
    if (shape->kind == SW_ENTER)
        *SW_PUSH(copy->stack) = (struct sw_event){page->chunk.times[index], *shape};
    if (shape->kind != SW_LEAVE)
        return shape->kind;
    int32_t region = sw_page_region(copy->marks->browser, page, index);
    if (region == SW_NO_REGION || !copy->stack.count)
        return false;
    struct sw_event entry = sw_region_event(page, region);
    bool open = is_same(&entry, &copy->stack.at[copy->stack.count - 1]);
    copy->stack.count -= open;
    return open;
}

static void copy_chunk(struct copy *copy, struct sw_lane *lane, size_t chunk)
{
    SW_HELD struct sw_page *page = sw_page(copy->marks->browser, lane, chunk);
    mend_stack(copy, page);
    for (size_t i = 0; i < page->chunk.count; i++) {
        if (!sw_is_marked(copy->marks, page, i, SW_KEPT) || !nest(copy, page, i))
            continue;
        bool orphan = sw_map_get(&copy->marks->orphans, lane->location, page->first + i);
        /* An orphan keeps no request, whose start or end could pair with another's. */
        if (orphan && sw_page_shape(page, i)->id && !sw_is_among(sw_page_shape(page, i), SW_KIND(SEND) | SW_KIND(RECV)))
            continue;
        int64_t time_ns = sw_lane_ns(lane, page->chunk.times[i]);
        struct sw_event *event = SW_PUSH(copy->events);
        *event = (struct sw_event){time_ns, *sw_page_shape(page, i)};
        struct sw_shape *shape = &event->shape;
        if (orphan)
            shape->scope = shape->id = 0;
        if (shape->kind == SW_POLL_BEGIN) {
            copy->polls_ns = time_ns;
        } else if (shape->kind == SW_POLL_END) {
            shape->size = share_of(copy, shape->size, time_ns);
            shape->aux = share_of(copy, sw_lane_span_ns(lane, shape->aux), time_ns);
        } else if (shape->kind == SW_SAMPLE) {
            shape->size = sw_lane_span_ns(lane, shape->size);
        }
    }
    sw_writer_append(copy->sink.writer, lane->place->thread->id, copy->events.at, copy->events.count);
    copy->events.count = 0;
}

/* The wall-clock time of the run's start, or 0. */
static int64_t epoch_of(const struct sw_member *first)
{
    long double start_ns = (long double)first->clock.origin * first->clock.scale - first->clock.offset_ns;
    return first->info->epoch_ns ? (int64_t)(first->info->epoch_ns + start_ns) : 0;
}

struct sw_error *sw_copy_marked(struct sw_marks *marks, const struct sw_member *member, const char *directory)
{
    const struct sw_roster *roster = marks->browser->roster;
    struct copy copy = {marks, .source = {0, INT64_MAX}};
    sw_narrow_to_excerpt(roster->trace, &copy.source.first, &copy.source.last);
    SW_TRY(sw_sink_open(&copy.sink, directory, (size_t)(member - roster->members.at), NULL));
    sw_writer_anchor(copy.sink.writer, epoch_of(&roster->members.at[0]));
    copy_definitions(&copy, member);
    sw_copy_readings(member, marks->choice->from_ns, marks->choice->to_ns, copy.sink.writer);
    SW_EACH_SIBLING (lane, marks->browser, member) {
        copy.stack.count = 0;
        for (size_t chunk = 0; chunk < lane->chunk_count; chunk++)
            if (marks->cuts[lane->location].marks[chunk])
                copy_chunk(&copy, lane, chunk);
        sw_writer_flush(copy.sink.writer, 0);
        sw_writer_flush(copy.sink.writer, sw_lane_ns(lane, lane->place->thread->last_time));
        sw_writer_end_thread(copy.sink.writer, lane->place->thread->id);
    }
    SW_FREE(copy.events.at, copy.stack.at);
    return sw_sink_close(&copy.sink, member->info->complete);
}
