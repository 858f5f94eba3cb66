#include "analysis/facts.h"

#include "analysis/places.h"
#include "report/json.h"
#include "symbols/names.h"
#include "util/map.h"

enum { MOST_WARNINGS = 8, MOST_FUNCTIONS = 100 };

/* The fact is a symbol, and may go on after a colon and a blank. */
static json_t *function_named(const char *fact)
{
    const char *rest = strstr(fact, ": ") ? strstr(fact, ": ") : "";
    SW_AUTOFREE char *symbol = sw_format("%.*s", (int)(strlen(fact) - strlen(rest)), fact);
    SW_AUTOFREE char *name = sw_name_demangle(symbol), *text = sw_format("%s%s", name, rest);
    return sw_json_text(text);
}

static bool was_stopped(const struct sw_process *process) { return *sw_process_fact(process, "stopped"); }

static uint64_t count_stopped(const struct sw_trace *trace)
{
    uint64_t count = 0;
    for (size_t i = 0; i < sw_trace_process_count(trace); i++)
        count += was_stopped(sw_trace_process(trace, i));
    return count;
}

struct fact_list {
    json_t *(*show)(const char *value);
    size_t most;
    json_t *values;
    struct sw_intern seen;
};

static void add_distinct(struct fact_list *list, const char *value)
{
    if (*value && list->seen.keys.count < list->most &&
        sw_intern(&list->seen, value, strlen(value)) == json_array_size(list->values))
        json_array_append_new(list->values, list->show(value));
}

/* Adds the values that the trace's producer left under that key, and ends the list. */
static json_t *finish_list(struct fact_list *list, const struct sw_roster *roster, const char *key)
{
    SW_EACH (member, roster->members)
        for (uint32_t id = 1; id <= sw_process_def_count(member->process, SW_DEF_FACT); id++) {
            const struct sw_fact_def *fact = sw_process_def(member->process, SW_DEF_FACT, id);
            if (fact && strcmp(fact->key, key) == 0)
                add_distinct(list, fact->value);
        }
    sw_intern_release(&list->seen);
    return list->values;
}

static json_t *functions_of(const struct sw_roster *roster, const char *key)
{
    return finish_list(&(struct fact_list){function_named, MOST_FUNCTIONS, json_array()}, roster, key);
}

/* A stopped process's last warning says why. Those come first, also of processes that are left out. */
static json_t *warnings_of(const struct sw_roster *roster)
{
    struct fact_list list = {sw_json_text, MOST_WARNINGS, json_array()};
    for (size_t i = 0; i < sw_trace_process_count(roster->trace); i++)
        if (was_stopped(sw_trace_process(roster->trace, i)))
            add_distinct(&list, sw_process_fact(sw_trace_process(roster->trace, i), "warning"));
    return finish_list(&list, roster, "warning");
}

static void set_count(json_t *object, const char *key, uint64_t count)
{
    json_object_set_new(object, key, sw_json_number((double)count));
}

static void add_losses(json_t *run, const struct sw_roster *roster, const struct sw_replay_counts *counts)
{
    uint64_t missing = 0, unfinished = 0, stopped = count_stopped(roster->trace), damaged = counts->damaged_chunks;
    SW_EACH (job, roster->jobs) {
        missing += job->size;
        SW_EACH (member, job->members)
            missing -= *member != 0;
    }
    SW_EACH (member, roster->members) {
        unfinished += !member->info->complete && !was_stopped(member->process);
        damaged += member->info->damaged_blocks + (*sw_process_fact(member->process, "damaged") != 0);
    }
    for (size_t i = 0; sw_trace_unreadable(roster->trace, i); i++)
        damaged++;
    set_count(run, "missing_ranks", missing);
    set_count(run, "unfinished_processes", unfinished);
    set_count(run, "stopped_processes", stopped);
    set_count(run, "damaged_blocks", damaged);
    set_count(run, "lost_events", counts->lost_events);
    json_object_set_new(run, "partial",
                        json_boolean(missing || unfinished || stopped || damaged || counts->lost_events));
}

/* Those on which a job had more ranks than there are processors. */
static uint64_t crowded_hosts(const struct sw_roster *roster)
{
    struct sw_map ranks = {0}, crowded = {0};
    SW_EACH (member, roster->members) {
        uint64_t processors = strtoull(sw_process_fact(member->process, "processors"), NULL, 10);
        if (processors && ++sw_map_put(&ranks, member->host, member->info->job)->value > processors)
            sw_map_put(&crowded, member->host, 0)->value = 1;
    }
    SW_FREE(ranks.entries, crowded.entries);
    return crowded.count;
}

json_t *sw_describe_run(const struct sw_roster *roster, const struct sw_replay_counts *counts,
                        const struct sw_correction *correction)
{
    json_t *run =
        json_pack("{s:o, s:o, s:o}", "program", sw_json_text(roster->members.at[0].info->def.program), "seconds",
                  sw_json_number(sw_roster_span_ns(roster) / 1e9), "warnings", warnings_of(roster));
    json_object_set_new(run, "throttled", functions_of(roster, "throttled"));
    json_object_set_new(run, "untraceable", functions_of(roster, "untraceable"));
    set_count(run, "jobs", roster->jobs.count);
    set_count(run, "hosts", roster->hosts.keys.count);
    set_count(run, "crowded_hosts", crowded_hosts(roster));
    set_count(run, "processes", roster->members.count);
    set_count(run, "left_out_processes", sw_trace_process_count(roster->trace) - roster->members.count);
    set_count(run, "threads", roster->locations.count);
    set_count(run, "events", roster->event_count);
    set_count(run, "messages", counts->messages);
    set_count(run, "collectives", counts->collectives);
    set_count(run, "unmatched_sends", counts->unmatched_sends);
    set_count(run, "unmatched_receives", counts->unmatched_receives);
    set_count(run, "unmatched_collectives", counts->unmatched_collectives);
    set_count(run, "open_calls", counts->open_calls);
    set_count(run, "open_requests", counts->open_requests);
    add_losses(run, roster, counts);
    sw_describe_attached(roster, run);

    if (correction)
        json_object_set_new(run, "clock_correction",
                            json_pack("{s:I, s:f, s:f, s:I, s:f}", "hosts_without_messages",
                                      (json_int_t)correction->hosts_without_messages, "largest_offset_seconds",
                                      correction->largest_offset_ns / 1e9, "largest_drift_ppm",
                                      correction->largest_drift * 1e6, "repairs", (json_int_t)correction->repairs,
                                      "largest_repair_seconds", correction->largest_repair_ns / 1e9));
    return run;
}
