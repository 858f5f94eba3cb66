#include "report/origin.h"

#include "cube/partial.h"
#include "report/json.h"

#define KEY "stallwatch.origin"

enum { VERSION = 1, MOST_OPERANDS = 100 };

/* A cube lacks whatever one of its operands lacked. */
static const char *const LOSSES[] = {"missing_ranks",      "unfinished_processes",  "stopped_processes",
                                     "damaged_blocks",     "lost_events",           "unmatched_sends",
                                     "unmatched_receives", "unmatched_collectives", "open_calls"};

bool sw_origin_is_part(const struct sw_cube *cube, const json_t *report)
{
    json_t *origin = sw_origin_load(cube);
    bool is_part =
        json_is_true(json_object_get(origin, "part")) || json_object_get(json_object_get(report, "run"), "part");
    json_decref(origin);
    return is_part;
}

json_t *sw_origin_operand(const char *path, const struct sw_cube *cube, const json_t *report)
{
    const json_t *run = json_object_get(report, "run");
    json_t *operand = json_pack(
        "{s:o, s:b, s:b, s:O*, s:O*, s:O*, s:O*}", "name", sw_json_text(path), "partial",
        json_is_true(json_object_get(run, "partial")), "difference", json_object_get(report, "difference") != NULL,
        "total_seconds", json_object_get(report, "total_seconds"), "efficiency", json_object_get(report, "efficiency"),
        "threads", json_object_get(run, "threads"), "ideal_seconds", json_object_get(run, "ideal_seconds"));
    json_object_set_new(operand, "part", json_boolean(sw_origin_is_part(cube, report)));
    for (size_t i = 0; i < SW_COUNT(LOSSES); i++)
        if (sw_json_get_number(run, LOSSES[i]) > 0)
            json_object_set(operand, LOSSES[i], json_object_get(run, LOSSES[i]));
    return operand;
}

void sw_origin_store(struct sw_cube *cube, const char *operation, json_t *operands)
{
    size_t index, count = json_array_size(operands), with_ideal = 0;
    json_t *operand, *kept = json_array(), *run = json_object();
    bool partial = false, part = false, difference = strcmp(operation, "diff") == 0, same_size = true;
    double ideal = 0;
    json_array_foreach (operands, index, operand) {
        partial |= json_is_true(json_object_get(operand, "partial"));
        part |= json_is_true(json_object_get(operand, "part"));
        difference |= json_is_true(json_object_get(operand, "difference"));
        same_size &=
            sw_json_get_number(operand, "threads") == sw_json_get_number(json_array_get(operands, 0), "threads");
        with_ideal += json_is_number(json_object_get(operand, "ideal_seconds"));
        ideal += sw_json_get_number(operand, "ideal_seconds") / (double)count;
        for (size_t i = 0; i < SW_COUNT(LOSSES); i++)
            if (sw_json_get_number(operand, LOSSES[i]) > sw_json_get_number(run, LOSSES[i]))
                json_object_set(run, LOSSES[i], json_object_get(operand, LOSSES[i]));
        if (index < MOST_OPERANDS)
            json_array_append(kept, operand);
    }
    if (strcmp(operation, "mean") == 0 && with_ideal == count && same_size)
        json_object_set_new(run, "ideal_seconds", json_real(ideal));
    json_t *origin =
        json_pack("{s:i, s:s, s:o, s:o, s:b, s:b, s:b}", "version", VERSION, "operation", operation, "operands", kept,
                  "run", run, "partial", partial, "difference", difference, "same_size", same_size);
    json_object_set_new(origin, "part", json_boolean(part));
    SW_AUTOFREE char *text = json_dumps(origin, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_SORT_KEYS);
    sw_cube_set_attr(cube, KEY, text);
    if (partial)
        sw_cube_mark_partial(cube);
    json_decref(origin);
}

json_t *sw_origin_load(const struct sw_cube *cube) { return json_loads(sw_cube_attr(cube, KEY) ?: "", 0, NULL); }

void sw_origin_describe(const struct sw_cube *cube, json_t *run)
{
    json_t *origin = sw_origin_load(cube);
    const json_t *inherited = json_object_get(origin, "run");
    json_object_set_new(run, "source", json_string(origin ? sw_json_get_text(origin, "operation") : "foreign"));
    json_object_set_new(
        run, "partial",
        json_boolean(json_is_true(json_object_get(origin, "partial")) || sw_cube_is_marked_partial(cube)));
    for (size_t i = 0; i < SW_COUNT(LOSSES); i++)
        json_object_set_new(run, LOSSES[i], sw_json_number(sw_json_get_number(inherited, LOSSES[i])));
    if (sw_json_get_number(inherited, "ideal_seconds") > 0)
        json_object_set(run, "ideal_seconds", json_object_get(inherited, "ideal_seconds"));
    if (json_is_false(json_object_get(origin, "same_size")))
        json_array_append_new(json_object_get(run, "warnings"),
                              json_string("The runs differ in their number of threads. A thread that one of them lacks "
                                          "counts as zero there."));
    json_decref(origin);
}
