/* Keeps the report in the cube. */
#include "report/report.h"

#include "cube/partial.h"

#define KEY "stallwatch.report"

enum { VERSION = 1, MOST_FINDINGS = 50, MOST_NOTES = 50, MOST_PLACED = 2048, LARGEST_BYTES = 1 << 21 };

static void cut(json_t *list, size_t length)
{
    while (json_array_size(list) > length)
        json_array_remove(list, json_array_size(list) - 1);
}

static char *dump(const json_t *report)
{
    return json_dumps(report, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_SORT_KEYS);
}

bool sw_report_is_partial(const json_t *report)
{
    return json_is_true(json_object_get(json_object_get(report, "run"), "partial"));
}

void sw_report_finish(json_t *report)
{
    json_object_set_new(report, "version", json_integer(VERSION));
    cut(json_object_get(report, "findings"), MOST_FINDINGS);
    cut(json_object_get(report, "notes"), MOST_NOTES);
    cut(json_object_get(report, "machine"), MOST_NOTES);
    if (!json_object_get(report, "machine"))
        json_object_set_new(report, "machine", json_array());
    cut(json_object_get(json_object_get(report, "run"), "placement"), MOST_PLACED);
}

void sw_report_store(json_t *report, struct sw_cube *cube)
{
    sw_report_finish(report);
    char *text = dump(report);
    /* Only very long names or call paths make it this large. */
    for (size_t keep = 8; text && strlen(text) > LARGEST_BYTES && keep; keep /= 2) {
        const char *metric;
        json_t *lengths;
        json_object_foreach (json_object_get(report, "waits"), metric, lengths)
            cut(json_object_get(lengths, "worst"), keep - 1);
        cut(json_object_get(report, "findings"), keep);
        cut(json_object_get(report, "hotspots"), keep);
        cut(json_object_get(report, "hot_lines"), keep);
        cut(json_object_get(json_object_get(report, "run"), "placement"), keep);
        cut(json_object_get(json_object_get(report, "run"), "host_types"), 16 * keep);
        free(text);
        text = dump(report);
    }
    sw_cube_set_attr(cube, KEY, text);
    if (sw_report_is_partial(report))
        sw_cube_mark_partial(cube);
    free(text);
}

bool sw_report_is_stored(const struct sw_cube *cube) { return sw_cube_attr(cube, KEY) != NULL; }

struct sw_error *sw_report_load(const struct sw_cube *cube, const char *cube_path, json_t **report)
{
    *report = NULL;
    json_t *loaded = json_loads(sw_cube_attr(cube, KEY) ?: "", 0, NULL);
    json_int_t version = json_integer_value(json_object_get(loaded, "version"));
    if (version == VERSION && json_is_array(json_object_get(loaded, "findings"))) {
        *report = loaded;
        return NULL;
    }
    json_decref(loaded);
    if (version > VERSION)
        return sw_error_new("%s: its report has version %lld, and this stallwatch reads version %d", cube_path,
                            (long long)version, VERSION);
    return sw_error_new("%s: the report in it is damaged", cube_path);
}
