#include "live/definition.h"

#include "replay/situations.h"
#include "report/json.h"
#include "report/words.h"

enum { LONGEST_FIELD = 1024 };

static const char *const keys[SW_DEFINE_END] = {"name",    "show",    "metric", "clock",  "against", "host",
                                                "process", "partner", "file",   "module", "function"};
static const char *const shows[SW_SHOW_END] = {"current", "mean", "integral"};

static size_t find(const char *const *words, size_t count, const char *word)
{
    size_t i = 0;
    while (i < count && strcmp(words[i], word) != 0)
        i++;
    return i;
}

/* A comma ends a value only before a word and '=', so that lists and C++ names need no quotes. */
static size_t value_length(const char *text)
{
    const char *end = text;
    for (; *end; end++) {
        size_t word = *end == ',' ? strspn(end + 1, "abcdefghijklmnopqrstuvwxyz_ ") : 0;
        if (word && end[1 + word] == '=')
            break;
    }
    return (size_t)(end - text);
}

struct sw_error *sw_definition_split(const char *text, json_t **out)
{
    size_t length = strcspn(text, ",");
    *out = json_pack("{s:o}", "metric", json_stringn_nocheck(text, length));
    for (text += length; *text; text += length) {
        text += 1 + strspn(text + 1, " ");
        length = value_length(text);
        const char *equals = memchr(text, '=', length);
        if (!equals)
            return sw_error_new("'%.*s' is no KEY=VALUE; each metric takes an option of its own", (int)length, text);
        SW_AUTOFREE char *key = sw_format("%.*s", (int)(equals - text), text);
        if (json_object_get(*out, key))
            return sw_error_new("%s is given twice", key);
        if (equals + 1 == text + length)
            return sw_error_new("%s has no value", key);
        json_object_set_new_nocheck(*out, key, json_stringn_nocheck(equals + 1, (size_t)(text + length - equals - 1)));
    }
    return NULL;
}

static struct sw_error *read_fields(const json_t *object, char **fields)
{
    const char *key;
    json_t *value;
    json_object_foreach ((json_t *)object, key, value) {
        size_t field = find(keys, SW_DEFINE_END, key);
        if (field == SW_DEFINE_END)
            return sw_error_new("there is no key '%s'; there are name, show, clock, against, host, process, partner, "
                                "file, module and function",
                                key);
        if (!json_is_null(value) && (!json_is_string(value) || json_string_length(value) > LONGEST_FIELD))
            return sw_error_new("%s must be a text of at most %d bytes", key, LONGEST_FIELD);
        fields[field] = json_string_length(value) ? sw_strdup(json_string_value(value)) : NULL;
    }
    return fields[SW_DEFINE_METRIC] ? NULL : sw_error_new("a measurement needs a metric");
}

static struct sw_error *read_set(const struct sw_definition *definition, size_t field, sw_number_set *set)
{
    struct sw_error *cause = definition->fields[field] ? sw_parse_numbers(definition->fields[field], set) : NULL;
    struct sw_error *error = cause ? sw_error_new("%s: %s", keys[field], sw_error_message(cause)) : NULL;
    sw_error_free(cause);
    return error;
}

static struct sw_error *read_probe(const char *text, struct sw_definition *out)
{
    const size_t most = SW_COUNT(((struct sw_hit *)NULL)->values);
    const char *colon = strrchr(text, ':');
    if (!colon || colon == text || !colon[1] || colon[1 + strspn(colon + 1, "0123456789")]) {
        out->probe = sw_strdup(text);
        out->argument = strcmp(text, "step") == 0; /* that of stallwatch_step() */
        return NULL;
    }
    unsigned long argument = strtoul(colon + 1, NULL, 10);
    out->probe = sw_format("%.*s", (int)(colon - text), text);
    out->argument = (unsigned)argument;
    return argument <= most ? NULL : sw_error_new("against: a probe has at most %zu arguments", most);
}

static struct sw_error *read_clock(struct sw_definition *out)
{
    const struct sw_live_quantity *quantity = &out->quantity;
    const char *clock = out->fields[SW_DEFINE_CLOCK];
    out->cpu = quantity->is_cpu || (clock && strcmp(clock, "cpu") == 0);
    if (clock && strcmp(clock, "cpu") != 0 && strcmp(clock, "wall") != 0)
        return sw_error_new("clock must be wall or cpu, not '%s'", clock);
    if (quantity->is_cpu && clock && strcmp(clock, "wall") == 0)
        return sw_error_new("cpu_time has no wall time; the metric for that is time");
    if (out->cpu &&
        (strcmp(quantity->unit, "sec") != 0 || quantity->is_wait || quantity->below_unit || !quantity->terms))
        return sw_error_new("%s has no CPU time; clock=cpu is for the time in calls and in code",
                            out->fields[SW_DEFINE_METRIC]);
    free(out->fields[SW_DEFINE_CLOCK]);
    out->fields[SW_DEFINE_CLOCK] = sw_strdup(out->cpu ? "cpu" : "wall");
    return NULL;
}

static char *default_name(const struct sw_definition *definition)
{
    char *name = sw_strdup(definition->fields[SW_DEFINE_METRIC]);
    if (definition->cpu && !definition->quantity.is_cpu)
        sw_words_append(&name, ",clock=cpu");
    for (size_t field = SW_DEFINE_AGAINST; field < SW_DEFINE_END; field++)
        if (definition->fields[field])
            sw_words_append(&name, ",%s=%s", keys[field], definition->fields[field]);
    return name;
}

struct sw_error *sw_definition_read(const struct sw_patterns *patterns, const json_t *object, struct sw_definition *out)
{
    *out = (struct sw_definition){0};
    char **fields = out->fields;
    SW_TRY(read_fields(object, fields));
    SW_TRY(sw_live_quantity_find(patterns, fields[SW_DEFINE_METRIC], &out->quantity));
    for (size_t field = SW_DEFINE_PARTNER; out->quantity.resource && field < SW_DEFINE_END; field++)
        if (fields[field])
            return sw_error_new("%s can be restricted by host and process, but not by %s", fields[SW_DEFINE_METRIC],
                                keys[field]);
    if (!fields[SW_DEFINE_SHOW])
        fields[SW_DEFINE_SHOW] = sw_strdup(shows[SW_SHOW_CURRENT]);
    if ((out->show = (enum sw_show)find(shows, SW_SHOW_END, fields[SW_DEFINE_SHOW])) == SW_SHOW_END)
        return sw_error_new("show must be current, mean or integral, not '%s'", fields[SW_DEFINE_SHOW]);
    SW_TRY(read_clock(out));
    SW_TRY(read_set(out, SW_DEFINE_PROCESS, &out->processes));
    SW_TRY(read_set(out, SW_DEFINE_PARTNER, &out->partners));
    SW_TRY(fields[SW_DEFINE_AGAINST] ? read_probe(fields[SW_DEFINE_AGAINST], out) : NULL);
    if (!fields[SW_DEFINE_NAME])
        fields[SW_DEFINE_NAME] = default_name(out);
    return NULL;
}

void sw_definition_release(struct sw_definition *definition)
{
    sw_free_all((void **)definition->fields, SW_DEFINE_END);
    sw_live_quantity_release(&definition->quantity);
    SW_FREE(definition->probe, definition->processes.at, definition->partners.at);
    *definition = (struct sw_definition){0};
}

json_t *sw_definition_describe(const struct sw_definition *definition)
{
    json_t *object = json_object();
    for (size_t field = 0; field < SW_DEFINE_END; field++)
        if (definition->fields[field])
            json_object_set_new(object, keys[field], sw_json_text(definition->fields[field]));
    return object;
}

bool sw_definitions_count_alike(const struct sw_definition *a, const struct sw_definition *b)
{
    for (size_t field = SW_DEFINE_METRIC; field < SW_DEFINE_END; field++)
        if (strcmp(a->fields[field] ? a->fields[field] : "", b->fields[field] ? b->fields[field] : "") != 0)
            return false;
    return true;
}

static const char *symbol_of(const char *unit)
{
    return strcmp(unit, "sec") == 0 ? "s" : strcmp(unit, "occ") == 0 ? "" : unit;
}

char *sw_definition_unit(const struct sw_definition *definition, enum sw_show show)
{
    const struct sw_live_quantity *quantity = &definition->quantity;
    enum sw_reading_form form = quantity->resource ? quantity->resource->form : SW_READING_INCREASE;
    const char *above = symbol_of(quantity->unit);
    if (form == SW_READING_AMOUNT)
        return sw_format(show == SW_SHOW_INTEGRAL ? "%s*s" : "%s", above);
    if (show == SW_SHOW_INTEGRAL)
        return sw_strdup(above);
    if (form == SW_READING_LOAD || (quantity->below_unit && strcmp(quantity->unit, quantity->below_unit) == 0))
        return sw_strdup("");
    const char *below = quantity->below_unit ? symbol_of(quantity->below_unit)
                        : definition->probe  ? definition->probe
                                             : "s";
    return sw_format("%s%s%s", above, *below ? "/" : "", below);
}
