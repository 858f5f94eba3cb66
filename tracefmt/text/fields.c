/* The values of fields: numbers, words, groups and call paths. */
#include "text/parser.h"

static uint32_t parse_group(struct sw_parser *parser, struct sw_scan *scan, char *list)
{
    SW_VEC(int32_t) ranks = {0};
    for (char *item; *list && !parser->source.error;) {
        item = list;
        list = strchrnul(list, ',');
        if (*list)
            *list++ = '\0';
        if (sw_is_keyword(item, "outside")) {
            *SW_PUSH(ranks) = -1;
            continue;
        }
        char *dash = *item ? strchr(item + 1, '-') : NULL;
        if (dash)
            *dash = '\0';
        uint64_t first = sw_scan_number(scan, "a rank", item, INT32_MAX);
        uint64_t last = dash ? sw_scan_number(scan, "a rank", dash + 1, INT32_MAX) : first;
        if (last < first)
            sw_scan_fail(scan, "the range %s-%s runs backwards", item, dash + 1);
        else if (last >= parser->process.world_size)
            sw_scan_fail(scan, "rank %u is out of range: the world has size %u ('world size=N' sets it)",
                         (unsigned)last, parser->process.world_size);
        else if (ranks.count + (last - first) >= SW_MOST_RANKS)
            sw_scan_fail(scan, SW_TOO_LARGE_GROUP);
        else
            sw_parser_spend(parser, scan, last - first + 1);
        for (; first <= last && !parser->source.error; first++)
            *SW_PUSH(ranks) = (int32_t)first;
    }
    uint32_t id = sw_sink_group(&parser->sink, ranks.at, ranks.count);
    free(ranks.at);
    return id;
}

/* A frame written as name@file:line gets an address in a module of its own, and a symbol there. */
static void script_frame(struct sw_parser *parser, struct sw_scan *scan, struct sw_symbol_def symbol,
                         struct sw_path_def *frame)
{
    const uint64_t key[] = {(uintptr_t)symbol.name, (uintptr_t)symbol.file, symbol.call_line};
    uint32_t number = sw_intern(&parser->frames, key, sizeof key);
    frame->module = symbol.module = sw_parser_resolve(parser, scan, SW_DEF_MODULE, SW_SCRIPT_MODULE);
    frame->address = symbol.address = number + 1;
    SW_EXTEND(parser->frame_has_symbol, number + 1);
    if (!parser->frame_has_symbol.at[number])
        sw_sink_define(&parser->sink, (struct sw_def){SW_DEF_SYMBOL, .symbol = symbol});
    parser->frame_has_symbol.at[number] = true;
}

static void parse_frame(struct sw_parser *parser, struct sw_scan *scan, const char *name, struct sw_path_def *frame)
{
    char *place = sw_scan_word(scan, "/");
    char *colon = strrchr(place, ':'), *plus = strrchr(place, '+');
    if (plus && (!colon || plus > colon)) {
        *plus = '\0';
        frame->address = sw_scan_number(scan, "an address", plus + 1, UINT64_MAX);
        frame->module = *place ? sw_parser_resolve(parser, scan, SW_DEF_MODULE, place) : 0;
    } else if (colon) {
        *colon = '\0';
        const char *file = sw_intern_text(&parser->strings, place);
        uint32_t line = (uint32_t)sw_scan_number(scan, "a line", colon + 1, UINT32_MAX);
        script_frame(parser, scan,
                     (struct sw_symbol_def){.name = name, .file = file, .call_file = file, .call_line = line}, frame);
    } else {
        sw_scan_fail(scan,
                     "a frame is name@file:line or name@module+address; quote a name or file that has '@' or '/'");
    }
}

uint32_t sw_parse_path(struct sw_parser *parser, struct sw_scan *scan)
{
    const struct sw_text_thread *thread = &parser->threads.at[parser->thread];
    bool absolute = sw_scan_take(scan, '/');
    uint32_t path = absolute || !thread->stack.count ? 0 : thread->stack.at[thread->stack.count - 1];
    do {
        const char *start = scan->at, *name = sw_intern_text(&parser->strings, sw_scan_word(scan, "/@"));
        struct sw_path_def step = {.parent = path};
        bool has_address = sw_scan_take(scan, '@');
        if (has_address && sw_scan_take(scan, '@')) {
            step.region = sw_parser_resolve(parser, scan, SW_DEF_REGION, name);
            name = sw_intern_text(&parser->strings, sw_scan_word(scan, "/@"));
            if (!sw_scan_take(scan, '@'))
                sw_scan_fail(scan, "@@ needs a frame after it, as in name@file:line");
        }
        if (has_address)
            parse_frame(parser, scan, name, &step);
        else if (scan->at != start)
            step.region = sw_parser_resolve(parser, scan, SW_DEF_REGION, name);
        else if (absolute && !path) /* a lone '/' is the empty path */
            return 0;
        else
            sw_scan_fail(scan, "a name is missing");
        path = sw_sink_path(&parser->sink, step);
    } while (sw_scan_take(scan, '/'));
    return path;
}

static void fail_with_choices(struct sw_scan *scan, const struct sw_text_field *field, unsigned kind, const char *word)
{
    SW_AUTOFREE char *choices = sw_strdup("");
    for (int value = 0; value <= SW_TEXT_LAST_WORD; value++) {
        if (!sw_text_word(field->type, kind, value))
            continue;
        SW_AUTOFREE char *before = choices;
        choices = sw_format("%s%s%s", before, *before ? ", " : "", sw_text_word(field->type, kind, value));
    }
    sw_scan_fail(scan, "unknown %s '%s'; use one of: %s", field->word, word, choices);
}

static uint64_t parse_real(struct sw_scan *scan, const struct sw_text_field *field, const char *word)
{
    char *end;
    union {
        double real;
        uint64_t bits;
    } value = {strtod(word, &end)};
    if (end == word || *end)
        sw_scan_fail(scan, "%s must be a number, not '%s'", field->word, word);
    return value.bits;
}

static uint64_t parse_value(struct sw_parser *parser, struct sw_scan *scan, const struct sw_text_field *field,
                            const void *record)
{
    if (field->type == SW_TEXT_PATH)
        return sw_parse_path(parser, scan);
    char *word = sw_scan_word(scan, "");
    uint64_t most = UINT64_MAX >> (64 - 8 * field->size);
    unsigned kind = field->type == SW_TEXT_OP ? ((const struct sw_shape *)record)->kind : 0;
    bool numeric = *word >= '0' && *word <= '9';
    for (int value = SW_TEXT_FIRST_WORD; !numeric && value <= SW_TEXT_LAST_WORD; value++)
        if (sw_is_keyword(word, sw_text_word(field->type, kind, value)))
            return (uint64_t)(int64_t)value;
    switch (field->type) {
    case SW_TEXT_NUMBER:
    case SW_TEXT_ADDRESS:
        return sw_scan_number(scan, field->word, word, most);
    case SW_TEXT_REQUEST:
        return sw_scan_number(scan, field->word, word, SW_MAX_REQUESTS - 1);
    case SW_TEXT_PEER:
    case SW_TEXT_ROOT:
        return sw_scan_number(scan, field->word, word, INT32_MAX);
    case SW_TEXT_SIGNED:
    case SW_TEXT_TAG:
        return (uint64_t)sw_scan_signed(scan, field->word, word, (int64_t)(most / 2));
    case SW_TEXT_REAL:
        return parse_real(scan, field, word);
    case SW_TEXT_TICKS:
        return sw_scan_ticks(scan, word, parser->process.ticks_per_second);
    case SW_TEXT_GROUP:
        return parse_group(parser, scan, word);
    default:
        if (field->type > SW_TEXT_LABEL)
            return sw_parser_resolve(parser, scan, field->type - SW_TEXT_LABEL, word);
        if (numeric) /* a value from a later version, which has no word here */
            return sw_scan_number(scan, field->word, word, field->type == SW_TEXT_YES_NO ? 1 : most);
        fail_with_choices(scan, field, kind, word);
        return 0;
    }
}

unsigned sw_parse_fields(struct sw_parser *parser, struct sw_scan *scan, const char *what,
                         const struct sw_text_field *fields, void *record)
{
    unsigned given = 0;
    while (sw_scan_more(scan)) {
        const struct sw_text_field *field = fields;
        if (given || !(field->flags & SW_TEXT_BARE)) {
            const char *word = sw_scan_word(scan, "=");
            while (field->word && !sw_is_keyword(word, field->word))
                field++;
            if (!field->word)
                sw_scan_fail(scan, "unknown word '%s' after %s", word, what);
            else if (!sw_scan_take(scan, '='))
                sw_scan_fail(scan, "'%s' needs a value, as in %s=...", word, field->word);
            else if (given >> (field - fields) & 1)
                sw_scan_fail(scan, "%s= is given twice", field->word);
            if (parser->source.error)
                break;
        }
        given |= 1U << (field - fields);
        if (field->type == SW_TEXT_STRING)
            *(const char **)((char *)record + field->offset) = sw_intern_text(&parser->strings, sw_scan_word(scan, ""));
        else
            sw_text_set(field, record, parse_value(parser, scan, field, record));
    }
    for (const struct sw_text_field *field = fields; field->word; field++)
        if (field->flags & SW_TEXT_REQUIRED && !(given >> (field - fields) & 1))
            sw_scan_fail(scan, field->flags & SW_TEXT_BARE ? "%s needs a %s" : "%s needs %s=", what, field->word);
    return given;
}
