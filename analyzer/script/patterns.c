#include "script/patterns.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "script/state.h"
#include "stallwatch/event.h"

enum { LARGEST_FILE = 1 << 22 };

static struct sw_error *add_file(json_t *list, const char *path, bool built_in)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return sw_error_new("%s: %s", path, strerror(errno));
    SW_AUTOFREE char *text = NULL;
    size_t size = 0;
    for (size_t room = 1 << 14; room <= LARGEST_FILE && (!text || size == room / 2); room *= 2) {
        text = sw_realloc(text, room, 1);
        size += fread(text + size, 1, room - size, file);
    }
    int failure = ferror(file) ? errno : size == LARGEST_FILE ? EFBIG : 0;
    fclose(file);
    if (failure)
        return sw_error_new("%s: %s", path, strerror(failure));
    if (memchr(text, 0, size) || (size && text[0] == '\033'))
        return sw_error_new("%s: is not Lua source in UTF-8 or ASCII (it holds NUL bytes or starts with an escape)",
                            path);
    /* These strings only ever go to Lua, so they need not be UTF-8. */
    json_array_append_new(list, json_pack("{s:o, s:o, s:b, s:b}", "path", json_string_nocheck(path), "text",
                                          json_stringn_nocheck(text, size), "built_in", built_in, "trusted",
                                          !built_in && sw_lua_is_trusted(path)));
    return NULL;
}

static int is_lua(const struct dirent *entry)
{
    return entry->d_name[0] != '.' && sw_has_suffix(entry->d_name, ".lua");
}

static struct sw_error *add_folder(json_t *list, const char *path, bool built_in)
{
    struct dirent **entries;
    int count = scandir(path, &entries, is_lua, alphasort);
    if (count < 0)
        return sw_error_new("%s: %s", path, strerror(errno));
    struct sw_error *error = count ? NULL : sw_error_new("%s: holds no .lua file", path);
    for (int i = 0; i < count; i++) {
        SW_AUTOFREE char *file = sw_format("%s%s%s", path, sw_has_suffix(path, "/") ? "" : "/", entries[i]->d_name);
        if (!error)
            error = add_file(list, file, built_in);
        free(entries[i]);
    }
    free(entries);
    return error;
}

/* The names of situations, and of each kind of event with those of its operations. */
static void add_names(json_t *sources)
{
#define SITUATION_ROW(name, type) {#name, #type},
    static const char *const rows[][2] = {SW_SITUATIONS(SITUATION_ROW)};
    json_t *situations = json_array(), *kinds = json_array();
    for (size_t i = 0; i < SW_COUNT(rows); i++)
        json_array_append_new(situations, json_pack("{s:s, s:s}", "name", rows[i][0], "record", rows[i][1]));
    for (unsigned kind = 1; kind < SW_KIND_END; kind++) {
        json_t *ops = json_array();
        for (unsigned op = 1; sw_op_name(kind, op); op++)
            json_array_append_new(ops, json_string(sw_op_name(kind, op)));
        json_array_append_new(kinds, json_pack("{s:s, s:o}", "name", sw_kind_name(kind), "ops", ops));
    }
    json_object_set_new(sources, "situations", situations);
    json_object_set_new(sources, "kinds", kinds);
}

static uint32_t number_of(const json_t *metric, const char *key)
{
    const json_t *number = json_object_get(metric, key);
    return number ? (uint32_t)json_integer_value(number) : SW_NONE;
}

static void read_metrics(struct sw_patterns *patterns)
{
    size_t index;
    const json_t *metric;
    json_array_foreach (json_object_get(patterns->catalogue, "metrics"), index, metric) {
#define TEXT(key) json_string_value(json_object_get(metric, key))
#define FLAG(key) json_is_true(json_object_get(metric, key))
        if (TEXT("above")) {
            *SW_PUSH(patterns->ratios) = (struct sw_ratio){TEXT("id"),
                                                           TEXT("name"),
                                                           TEXT("description"),
                                                           TEXT("unit"),
                                                           number_of(metric, "above_number"),
                                                           number_of(metric, "below_number")};
            continue;
        }
        *SW_PUSH(patterns->metrics) = (struct sw_metric){
            {TEXT("id"), TEXT("name"), TEXT("description"), TEXT("unit"), number_of(metric, "parent_number")},
            FLAG("sum"),
            TEXT("wait") && strcmp(TEXT("wait"), "pair") == 0 && !FLAG("held"),
            FLAG("aside"),
            FLAG("held"),
            FLAG("idle"),
            TEXT("part"),
            number_of(metric, "part_of_number")};
    }
    patterns->sifted = json_is_true(json_object_get(patterns->catalogue, "sifted"));
    patterns->wanted = number_of(patterns->catalogue, "wanted");
}

static struct sw_error *add_limits(json_t *sources)
{
    struct sw_lua_limits limits;
    SW_TRY(sw_lua_limits_read(&limits));
    json_object_set_new(sources, "limits", json_pack("{s:f, s:f}", "seconds", limits.seconds, "bytes", limits.bytes));
    return NULL;
}

static struct sw_error *read_sources(const char *built_in, char *const *paths, size_t path_count, bool causes,
                                     struct sw_patterns *patterns)
{
    json_t *files = json_array(), *modules = json_array();
    *patterns =
        (struct sw_patterns){json_pack("{s:o, s:o, s:b}", "files", files, "modules", modules, "causes", causes)};
    add_names(patterns->sources);
    SW_AUTOFREE char *library = sw_format("%s/lib", built_in);
    SW_TRY(add_folder(files, built_in, true));
    SW_TRY(add_folder(modules, library, true));
    for (size_t i = 0; i < path_count; i++) {
        struct stat status;
        bool is_folder = stat(paths[i], &status) == 0 && S_ISDIR(status.st_mode);
        SW_TRY((is_folder ? add_folder : add_file)(files, paths[i], false));
    }
    return path_count ? add_limits(patterns->sources) : NULL;
}

static struct sw_error *run_sources(struct sw_patterns *patterns)
{
    struct sw_state *state = SW_NEW(struct sw_state);
    struct sw_error *error = sw_state_open(state, patterns->sources, &patterns->catalogue);
    if (error) {
        sw_state_close(state);
        free(state);
        return error;
    }
    patterns->spare = SW_NEW(struct sw_state *);
    *patterns->spare = state;
    read_metrics(patterns);
    return NULL;
}

struct sw_error *sw_patterns_load(const char *built_in, char *const *paths, size_t path_count, bool causes,
                                  struct sw_patterns *patterns)
{
    SW_TRY(read_sources(built_in, paths, path_count, causes, patterns));
    return run_sources(patterns);
}

/* False if the message begins with no user's file. */
static bool leave_out(struct sw_patterns *patterns, const char *message)
{
    json_t *files = json_object_get(patterns->sources, "files");
    for (size_t i = json_array_size(files); i-- > 0;) {
        const json_t *file = json_array_get(files, i);
        const char *path = json_string_value(json_object_get(file, "path"));
        if (json_is_true(json_object_get(file, "built_in")) || strncmp(message, path, strlen(path)) != 0 ||
            message[strlen(path)] != ':')
            continue;
        sw_failures_add(patterns->failures, path, message);
        return json_array_remove(files, i) == 0;
    }
    return false;
}

struct sw_error *sw_patterns_load_tolerantly(const char *built_in, char *const *paths, size_t path_count, bool causes,
                                             struct sw_patterns *patterns)
{
    SW_TRY(read_sources(built_in, paths, path_count, causes, patterns));
    patterns->failures = sw_failures_new();
    struct sw_error *error;
    while ((error = run_sources(patterns)) && leave_out(patterns, sw_error_message(error)))
        sw_error_free(error);
    return error;
}

void sw_patterns_release(struct sw_patterns *patterns)
{
    json_decref(patterns->sources);
    json_decref(patterns->catalogue);
    sw_failures_free(patterns->failures);
    if (patterns->spare && *patterns->spare)
        sw_state_close(*patterns->spare);
    SW_FREE(patterns->metrics.at, patterns->ratios.at, patterns->spare ? *patterns->spare : NULL,
            (void *)patterns->spare);
    *patterns = (struct sw_patterns){0};
}

const char *sw_patterns_failure(const struct sw_patterns *patterns, size_t index)
{
    return sw_failures_at(patterns->failures, index);
}

const char *sw_patterns_metric_failure(const struct sw_patterns *patterns, uint32_t metric)
{
    const json_t *entry = json_array_get(json_object_get(patterns->catalogue, "metrics"), metric);
    return entry ? sw_failures_of(patterns->failures, json_string_value(json_object_get(entry, "path"))) : NULL;
}
