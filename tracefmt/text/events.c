/* Event lines: `TIME KIND fields`, and `BEGIN..END PATH: KIND fields; ...` for a whole call. */
#include <inttypes.h>

#include "text/parser.h"

static void emit(struct sw_parser *parser, struct sw_scan *scan, uint64_t time, struct sw_shape shape)
{
    struct sw_text_thread *thread = &parser->threads.at[parser->thread];
    if (time < thread->time)
        sw_scan_fail(scan, "time goes backwards, from %" PRIu64 " to %" PRIu64, thread->time, time);
    if (shape.kind == SW_LEAVE && !thread->stack.count)
        sw_scan_fail(scan, "leave without enter");
    if (shape.kind == SW_ENTER && thread->stack.count == SW_DEEPEST_CALLS)
        sw_scan_fail(scan, SW_TOO_MANY_OPEN);
    if (time / parser->process.ticks_per_second > SW_LATEST_SECOND)
        sw_scan_fail(scan, SW_TOO_LATE);
    if (parser->source.error)
        return;
    thread->time = time;
    if (shape.kind == SW_ENTER)
        *SW_PUSH(thread->stack) = shape.id;
    else if (shape.kind == SW_LEAVE)
        thread->stack.count--;
    sw_writer_append(parser->sink.writer, parser->thread + 1, &(struct sw_event){time, shape}, 1);
}

static void check_ranks(struct sw_parser *parser, struct sw_scan *scan, const struct sw_shape *shape)
{
    const struct sw_comm_def *comm = &parser->comms.at[shape->scope];
    struct sw_group_def own = sw_sink_group_def(&parser->sink, comm->group);
    uint32_t peers = comm->remote_group ? sw_sink_group_def(&parser->sink, comm->remote_group).size : own.size;
    if (parser->process.rank >= 0 && sw_group_find(&own, parser->process.rank) < 0)
        sw_scan_fail(scan, "rank %d is no member of communicator '%s'", parser->process.rank, comm->name);
    else if (shape->peer >= 0 && (uint32_t)shape->peer >= peers)
        sw_scan_fail(scan, "rank %d is out of range: %s '%s' has size %u", shape->peer,
                     comm->remote_group ? "the other side of" : "communicator", comm->name, peers);
    else if (shape->peer == SW_ROOT_SELF && !comm->remote_group)
        sw_scan_fail(scan, "root=self is for intercommunicators; give the root's rank");
    else if (shape->peer == SW_ANY && (shape->kind == SW_SEND || shape->kind == SW_RECV || shape->kind == SW_PROBE))
        sw_scan_fail(scan, "%s needs the actual rank, not 'any'", sw_kind_name(shape->kind));
}

/* Leaves out the first `skipped` fields of the kind. */
static struct sw_shape parse_shape(struct sw_parser *parser, struct sw_scan *scan, const char *what, unsigned kind,
                                   unsigned skipped)
{
    const struct sw_text_field *fields = sw_text_events[kind] + skipped;
    struct sw_shape shape = {(uint16_t)kind};
    unsigned given = sw_parse_fields(parser, scan, what, fields, &shape);
    bool envelope = false, has_comm = false;
    for (unsigned i = 0; fields[i].word; i++)
        envelope |= fields[i].flags & SW_TEXT_ENVELOPE && given >> i & 1;
    for (unsigned i = 0; fields[i].word; i++) {
        has_comm |= fields[i].type == SW_TEXT_LABEL + SW_DEF_COMM;
        if (given >> i & 1 || (fields[i].flags & SW_TEXT_ENVELOPE && !envelope))
            continue;
        sw_text_set(&fields[i], &shape,
                    fields[i].flags & SW_TEXT_WORLD ? sw_parser_resolve(parser, scan, SW_DEF_COMM, SW_WORLD_LABEL)
                                                    : (uint64_t)(int64_t)fields[i].initial);
    }
    if (kind == SW_ENTER && envelope)
        shape.flags = SW_FLAG_ENVELOPE;
    if (kind == SW_RECV_POST && !envelope)
        shape.peer = shape.tag = SW_ANY;
    if (has_comm && shape.scope && !parser->source.error)
        check_ranks(parser, scan, &shape);
    return shape;
}

/* Returns how many events the clause stands for. */
static size_t parse_clause(struct sw_parser *parser, struct sw_scan *scan, struct sw_shape out[2])
{
    const char *word = sw_scan_required(scan, "the kind of event");
    if (sw_is_keyword(word, "collective")) {
        out[0] = parse_shape(parser, scan, "collective", SW_COLL_BEGIN, 0);
        out[1] = (struct sw_shape){SW_COLL_END, .id = out[0].id};
        return 2;
    }
    for (unsigned kind = 1; kind < SW_KIND_END; kind++) {
        if (sw_is_keyword(word, sw_kind_name(kind))) {
            out[0] = parse_shape(parser, scan, sw_kind_name(kind), kind, 0);
            return 1;
        }
    }
    sw_scan_fail(scan, "unknown kind of event '%s'", word);
    return 0;
}

static bool is_at_entry(unsigned kind)
{
    return kind == SW_SEND || kind == SW_RECV_POST || kind == SW_COLL_BEGIN || kind == SW_RMA_ACCESS ||
           kind == SW_SIGNAL;
}

static void parse_call(struct sw_parser *parser, struct sw_scan *scan, uint64_t begin, uint64_t end)
{
    struct sw_shape enter = parse_shape(parser, scan, "a call", SW_ENTER, 0);
    bool has_events = sw_scan_take(scan, ':') && sw_scan_more(scan);
    struct sw_scan ahead = *scan;
    if (has_events && sw_is_keyword(sw_scan_word(&ahead, ""), "polls")) {
        *scan = ahead;
        struct sw_shape polls = parse_shape(parser, scan, "polls", SW_POLL_END, 1);
        polls.id = enter.id;
        emit(parser, scan, begin, (struct sw_shape){SW_POLL_BEGIN, .id = enter.id});
        emit(parser, scan, end, polls);
        return;
    }
    emit(parser, scan, begin, enter);
    SW_VEC(struct sw_shape) at_exit = {0};
    for (; has_events; has_events = sw_scan_take(scan, ';') && sw_scan_more(scan)) {
        struct sw_shape shapes[2];
        for (size_t i = 0, count = parse_clause(parser, scan, shapes); i < count; i++) {
            if (shapes[i].kind == SW_ENTER || shapes[i].kind == SW_LEAVE)
                sw_scan_fail(scan, "enter and leave need lines of their own");
            if (is_at_entry(shapes[i].kind))
                emit(parser, scan, begin, shapes[i]);
            else
                *SW_PUSH(at_exit) = shapes[i];
        }
    }
    SW_EACH (shape, at_exit)
        emit(parser, scan, end, *shape);
    free(at_exit.at);
    emit(parser, scan, end, (struct sw_shape){SW_LEAVE});
}

void sw_parse_events(struct sw_parser *parser, struct sw_scan *scan)
{
    char *word = sw_scan_word(scan, ""), *dots = strstr(word, "..");
    if (dots)
        *dots = '\0';
    uint64_t time = sw_scan_ticks(scan, word, parser->process.ticks_per_second);
    if (dots) {
        parse_call(parser, scan, time, sw_scan_ticks(scan, dots + 2, parser->process.ticks_per_second));
    } else {
        do {
            struct sw_shape shapes[2];
            for (size_t i = 0, count = parse_clause(parser, scan, shapes); i < count; i++)
                emit(parser, scan, time, shapes[i]);
        } while (sw_scan_take(scan, ';') && sw_scan_more(scan));
    }
    sw_scan_finish(scan);
}
