/* Budgets, and the rule that a partial result does not pass. */
#include "check/check.h"

#include <math.h>

#include "report/json.h"
#include "report/lookup.h"
#include "report/report.h"
#include "report/values.h"
#include "report/words.h"

#define ROUNDING 1e-12   /* sums this close to a limit are equal to it */
#define PLACE_SHARE 0.05 /* of a broken budget's value: a call path with less is not named */

enum { PLACES_NAMED = 3 };

json_t *sw_check_add(json_t *checks, char *name, bool passed, char *message)
{
    json_t *check = json_pack("{s:o, s:b, s:o, s:[]}", "name", sw_json_take(name), "passed", passed, "message",
                              sw_json_take(message), "places");
    json_array_append_new(checks, check);
    return check;
}

void sw_check_completeness(const struct sw_run *run, const struct sw_baselines *baselines, bool allowed, json_t *checks)
{
    if (sw_report_is_partial(run->report))
        sw_check_add(checks, sw_strdup(allowed ? "partial result" : "complete trace"), allowed,
                     sw_strdup("the result is partial, as 'stallwatch report' explains; --allow-partial accepts it"));
    SW_EACH (baseline, baselines->runs)
        if (sw_report_is_partial(baseline->report))
            sw_check_add(checks, sw_strdup("partial baseline"), allowed,
                         sw_format("%s is partial; --allow-partial accepts it", baseline->path));
}

static const char *misfit(const struct sw_run *run, const struct sw_budget *budget, const struct sw_quantity *quantity)
{
    bool is_figure = quantity->metric == SW_NONE, is_efficiency = strcmp(quantity->unit, "%") == 0;
    if (is_figure && budget->callpath && !quantity->above)
        return "this figure is of the whole run, and has no call paths";
    if (*budget->unit == '%' && is_figure && !is_efficiency && !(quantity->above && !*quantity->unit))
        return "this figure is no part of anything, so its limit cannot be in %";
    if (*budget->unit == '%' && json_object_get(run->report, "difference"))
        return "a difference has no whole that % could be of; use --baseline instead";
    if (!*budget->unit && is_efficiency && budget->limit > 1)
        return "an efficiency is a share; write 80% or 0.8";
    if (*budget->unit && *budget->unit != '%' && strcmp(budget->unit, quantity->unit) != 0)
        return strcmp(quantity->unit, "B/s") == 0     ? "it needs a plain number or a size a second, such as 2 MB/s"
               : strcmp(quantity->unit, "sec") == 0   ? "it needs a time or %"
               : strcmp(quantity->unit, "bytes") == 0 ? "it needs a size or %"
                                                      : "it needs a plain number or %";
    return NULL;
}

/* The report's explanation of that place, if it has one. */
static const char *finding_at(const struct sw_run *run, const char *id, const json_t *place)
{
    size_t index;
    const json_t *finding;
    json_array_foreach (json_object_get(run->report, "findings"), index, finding)
        if (strcmp(sw_json_get_text(finding, "id"), id) == 0 &&
            sw_json_get_number(finding, "line") == sw_json_get_number(place, "line") &&
            json_equal(json_object_get(finding, "callpath"), json_object_get(place, "callpath")))
            return strstr(sw_json_get_text(finding, "text"), " because ") ?: "";
    return "";
}

static void name_places(const struct sw_run *run, const struct sw_quantity *quantity, bool steady, const bool *nodes,
                        double total, json_t *check)
{
    SW_AUTOFREE double *values = sw_values_by_node(run->cube, quantity->metric, steady);
    for (size_t named = 0; named < PLACES_NAMED; named++) {
        uint32_t top = 0;
        for (uint32_t node = 0; node < run->cube->nodes.count; node++) {
            values[node] = !nodes || nodes[node] ? values[node] : 0;
            top = values[node] > values[top] ? node : top;
        }
        if (values[top] <= 0 || values[top] < PLACE_SHARE * total)
            return;
        SW_AUTOFREE bool *only = sw_calloc(run->cube->nodes.count, sizeof *only);
        struct sw_rank_sums sums = {0};
        only[top] = true;
        sw_rank_sums_add(&sums, run->cube, quantity->metric, only, 1);
        json_t *place = sw_describe_node(run->cube, top);
        json_object_set_new(place, "ranks", sw_rank_sums_finish(&sums));
        json_object_set_new(place, "value", sw_json_number(values[top]));
        SW_AUTOFREE char *value = sw_quantity_words(quantity, values[top]), *where = sw_words_place(place);
        json_object_set_new(place, "text",
                            sw_json_take(sw_format("%s in %s%s", value, where, finding_at(run, quantity->id, place))));
        json_array_append_new(json_object_get(check, "places"), place);
        values[top] = 0;
    }
}

/* Whether there is time at those nodes, and all of it lies outside the shares. */
static bool has_no_share(const struct sw_cube *cube, uint32_t metric, const bool *nodes)
{
    double all = sw_values_total(cube, metric, false, nodes);
    return all > 0 && fabs(sw_values_total(cube, metric, true, nodes)) <= ROUNDING * all;
}

struct sw_error *sw_check_budget(const struct sw_run *run, const struct sw_budget *budget, json_t *checks)
{
    struct sw_quantity quantity;
    SW_AUTOFREE bool *nodes = NULL;
    struct sw_error *cause = sw_quantity_find(run, budget->metric, &quantity);
    const char *fault = cause ? NULL : misfit(run, budget, &quantity);
    if (fault)
        return sw_error_new("%sbudget '%.200s': %s", budget->origin, budget->text, fault);
    if (!cause && budget->callpath && !(cause = sw_lookup_callpath(run->cube, run->path, budget->callpath, &nodes)))
        sw_mark_callees(run->cube, nodes);
    if (!cause && nodes && quantity.above)
        cause = sw_quantity_narrow(run, nodes, &quantity);
    if (cause) {
        struct sw_error *error = sw_error_new("%s%s", budget->origin, sw_error_message(cause));
        sw_error_free(cause);
        return error;
    }
    bool is_metric = quantity.metric != SW_NONE, is_share = is_metric && *budget->unit == '%';
    if (is_share && nodes && has_no_share(run->cube, quantity.metric, nodes))
        return sw_error_new("%sbudget '%.200s': start-up, shutdown and time with recording off are outside all shares, "
                            "so it needs a time",
                            budget->origin, budget->text);
    double total = is_metric ? sw_values_total(run->cube, quantity.metric, is_share, nodes) : quantity.value;
    double whole = is_share ? sw_quantity_whole(run, &quantity) : 1, value = total == 0 ? 0 : total / whole;
    bool passed = fabs(value - budget->limit) <= ROUNDING * budget->limit ? budget->equal
                  : value < budget->limit                                 ? budget->below
                                                                          : budget->above && isfinite(value);
    SW_AUTOFREE char *amount = sw_quantity_words(&quantity, total), *share = sw_words_percent(value);
    char *message = is_share ? sw_format("is %s (%s)", share, amount) : sw_format("is %s", amount);
    if (total == 0 && strncmp(quantity.id, "posix_", strlen("posix_")) == 0)
        sw_words_append(&message, "; only 'record --io' measures it");
    json_t *check = sw_check_add(checks, sw_strdup(budget->text), passed, message);
    json_object_set_new(check, "value", sw_json_number(value));
    json_object_set_new(check, "limit", sw_json_number(budget->limit));
    if (!passed && is_metric && value >= budget->limit)
        name_places(run, &quantity, is_share, nodes, total, check);
    return NULL;
}
