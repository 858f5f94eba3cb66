/* Labels and the definitions that they stand for. The first declaration of a label in the file serves every
 * process; one in a process's own section takes precedence there. */
#include "text/parser.h"

bool sw_parser_spend(struct sw_parser *parser, struct sw_scan *scan, uint64_t items)
{
    /* The sum over all processes takes only time. A million ranks list a million each. */
    enum { ITEMS_PER_BYTE = 1 << 16 };
    parser->own_items += items;
    parser->all_items += items;
    if (parser->own_items * SW_BYTES_PER_RANK > sw_allowance(parser->file_bytes) ||
        parser->all_items > sw_allowance(0) + ITEMS_PER_BYTE * parser->file_bytes)
        sw_scan_fail(scan, SW_TOO_MUCH);
    return !parser->source.error;
}

uint32_t sw_parser_label(struct sw_parser *parser, enum sw_def_kind kind, const char *label)
{
    const uint32_t key[] = {kind, sw_intern(&parser->strings, label, strlen(label))};
    uint32_t number = sw_intern(&parser->labels, key, sizeof key);
    SW_EXTEND(parser->declarations, number + 1);
    SW_EXTEND(parser->bindings, number + 1);
    return number;
}

static struct sw_def implied_by(struct sw_parser *parser, struct sw_scan *scan, enum sw_def_kind kind,
                                const char *label)
{
    struct sw_def def = sw_text_implied(kind, label);
    uint32_t size = parser->process.world_size;
    if (kind == SW_DEF_COMM && def.comm.kind == SW_COMM_WORLD)
        def.comm.group = sw_sink_world(&parser->sink, sw_parser_spend(parser, scan, size) ? size : 0);
    else if (kind == SW_DEF_COMM)
        def.comm.number = sw_parser_label(parser, kind, label) + 1;
    return def;
}

static void parse_rest(struct sw_parser *parser, struct sw_scan *scan, struct sw_def *def)
{
    sw_parse_fields(parser, scan, sw_text_defs[def->kind].word, sw_text_defs[def->kind].fields, &def->process);
    sw_scan_finish(scan);
}

static void parse_first_declaration(struct sw_parser *parser, uint32_t label, struct sw_def *def)
{
    struct sw_text_declaration first = parser->declarations.at[label];
    if (!first.rest)
        return;
    parser->bindings.at[label].resolving = true;
    parse_rest(parser, &(struct sw_scan){&parser->source, first.line, first.rest}, def);
    parser->bindings.at[label].resolving = false;
    if (def->kind == SW_DEF_COMM && first.in_section)
        def->comm.sources = 0;
}

static void keep_comm(struct sw_parser *parser, struct sw_scan *scan, const char *label, struct sw_def *def)
{
    struct sw_comm_def *comm = &def->comm;
    struct sw_group_def local = sw_sink_group_def(&parser->sink, comm->group),
                        remote = sw_sink_group_def(&parser->sink, comm->remote_group);
    if (!comm->group)
        sw_scan_fail(scan, "unknown communicator '%s'; declare it as: comm %s ranks=...", label, label);
    if (def->id && comm->parent >= def->id)
        sw_scan_fail(scan, "the parent of '%s' must be declared before it", label);
    if (parser->process.rank >= 0 && sw_group_find(&remote, parser->process.rank) >= 0 &&
        sw_group_find(&local, parser->process.rank) < 0) {
        uint32_t own = comm->remote_group;
        comm->remote_group = comm->group;
        comm->group = own;
    }
    const struct sw_comm_def *before = def->id ? &parser->comms.at[def->id] : comm;
    if (before->group != comm->group || before->remote_group != comm->remote_group)
        sw_scan_fail(scan, "communicator '%s' already has other ranks in this process; use a new label", label);
    uint32_t id = def->id ? def->id : parser->sink.counts[SW_DEF_COMM] + 1;
    SW_EXTEND(parser->comms, id + 1);
    parser->comms.at[id] = *comm;
}

static uint32_t bind_label(struct sw_parser *parser, struct sw_scan *scan, const char *label, struct sw_def *def)
{
    uint32_t number = sw_parser_label(parser, def->kind, label);
    def->id = parser->bindings.at[number].id;
    if (def->kind == SW_DEF_COMM)
        keep_comm(parser, scan, label, def);
    return parser->bindings.at[number].id = sw_sink_define(&parser->sink, *def);
}

static const char *stable_label(struct sw_parser *parser, enum sw_def_kind kind, const char *label)
{
    return sw_intern_text(&parser->strings,
                          kind == SW_DEF_COMM && sw_is_keyword(label, SW_WORLD_LABEL) ? SW_WORLD_LABEL : label);
}

uint32_t sw_parser_resolve(struct sw_parser *parser, struct sw_scan *scan, enum sw_def_kind kind, const char *label)
{
    label = stable_label(parser, kind, label);
    uint32_t number = sw_parser_label(parser, kind, label);
    if (parser->bindings.at[number].resolving)
        sw_scan_fail(scan, "communicator '%s' is its own ancestor", label);
    else if (parser->resolving == SW_DEEPEST_TEXT_COMMS)
        sw_scan_fail(scan, "communicators are nested more than %d deep", SW_DEEPEST_TEXT_COMMS);
    if (parser->bindings.at[number].id || parser->source.error)
        return parser->bindings.at[number].id;
    struct sw_def def = implied_by(parser, scan, kind, label);
    parser->resolving++;
    parse_first_declaration(parser, number, &def);
    parser->resolving--;
    return bind_label(parser, scan, label, &def);
}

void sw_parse_declaration(struct sw_parser *parser, struct sw_scan *scan, enum sw_def_kind kind)
{
    const char *label = stable_label(parser, kind, sw_scan_required(scan, "a name"));
    struct sw_scan start = *scan;
    struct sw_def def = implied_by(parser, scan, kind, label);
    parse_rest(parser, scan, &def);
    if (kind == SW_DEF_COMM && !def.comm.group) { /* it only adds to the first declaration */
        parse_first_declaration(parser, sw_parser_label(parser, kind, label), &def);
        parse_rest(parser, &start, &def);
    }
    if (kind == SW_DEF_FACT || kind == SW_DEF_SYMBOL)
        sw_sink_define(&parser->sink, def);
    else
        bind_label(parser, scan, label, &def);
}
