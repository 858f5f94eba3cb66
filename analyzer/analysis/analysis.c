#include "analysis/analysis.h"

#include <malloc.h>
#include <math.h>

#include "analysis/counters.h"
#include "analysis/facts.h"
#include "analysis/lengths.h"
#include "analysis/part.h"
#include "analysis/placement.h"
#include "analysis/places.h"
#include "analysis/traffic.h"
#include "causes/causes.h"
#include "causes/ideal.h"
#include "hang/alone.h"
#include "hang/hang.h"
#include "report/report.h"
#include "script/results.h"
#include "script/runner.h"
#include "symbols/union.h"
#include "util/map.h"

struct worker {
    struct sw_lengths *lengths; /* by metric */
    char apart[128];            /* from the next worker's cache lines */
};

struct analysis {
    const struct sw_patterns *patterns;
    struct sw_results results;
    struct sw_roster *roster;
    struct sw_calltree *tree;
    struct sw_run_part *part;
    struct sw_replay *replay;
    struct sw_runner *runner;
    struct sw_causes *causes;
    struct sw_ideal *ideal;
    SW_VEC(struct worker) workers;
    struct sw_wait_kind *kinds;          /* by metric */
    struct sw_map parts;                 /* by part and wait metric: the metric that shows it, plus 1 */
    const struct sw_wait_class *classes; /* while their values are taken; each has its place in `results.causes` */
    json_t *class_list;
    struct sw_traffic *traffic;
    const struct sw_observer *observer;
};

static const char *const part_names[SW_PART_END] = {"short_term", "long_term",   "direct",        "indirect",
                                                    "terminal",   "propagating", "critical_path", "waiting"};

static void define_cube(struct analysis *analysis)
{
    struct sw_cube *cube = analysis->results.cube;
    analysis->kinds = sw_calloc(analysis->patterns->metrics.count, sizeof *analysis->kinds);
    SW_EACH (metric, analysis->patterns->metrics) {
        uint32_t number = sw_cube_add_metric(cube, &metric->def);
        analysis->kinds[number] = (struct sw_wait_kind){metric->between_two, metric->aside, metric->held, metric->idle};
        for (size_t part = 0; metric->part && part < SW_PART_END; part++)
            if (strcmp(metric->part, part_names[part]) == 0)
                sw_map_put(&analysis->parts, part, metric->part_of)->value = number + 1;
    }
    const struct sw_roster *roster = analysis->roster;
    SW_EACH (place, roster->locations) {
        const struct sw_member *member = &roster->members.at[place->member];
        const struct sw_process_def *def = &member->info->def;
        const struct sw_thread_def *thread = sw_process_def(member->process, SW_DEF_THREAD, place->thread->id);
        uint32_t number = (uint32_t)(place->thread - member->info->threads);
        SW_AUTOFREE char *thread_name = sw_format("thread %u", number);
        SW_AUTOFREE char *name = def->rank < 0 ? sw_format("process %u", def->pid)
                                 : roster->jobs.count > 1
                                     ? sw_format("job %u rank %d", member->info->job + 1, def->rank)
                                     : sw_format("rank %d", def->rank);
        sw_add_place(cube, member->process,
                     (struct sw_cube_location){def->host, name, thread && *thread->name ? thread->name : thread_name,
                                               (uint32_t)member->rank, number});
    }
}

static void count_sends(const struct analysis *analysis, const struct sw_batch *batch)
{
    const struct sw_timeline *timeline = sw_replay_timeline(analysis->replay, (size_t)batch->location);
    for (const struct sw_message *send = batch->on_send; send < batch->on_send + batch->counts[SW_ON_send]; send++)
        if (!analysis->part ||
            sw_part_value(analysis->part, (uint32_t)batch->location, timeline, (size_t)send->site.path, false, 1) > 0)
            sw_traffic_add_sends(analysis->traffic, batch->location, send->peer_rank, send->bytes, 1);
}

static void count_sifted_sends(void *context, int32_t location, int32_t peer_rank, double bytes, uint32_t count)
{
    sw_traffic_add_sends(((const struct analysis *)context)->traffic, location, peer_rank, bytes, count);
}

static bool sifts(const struct analysis *analysis)
{
    return analysis->patterns->sifted && !analysis->observer && !analysis->part;
}

static struct sw_error *take_batch(void *context, unsigned worker, const struct sw_batch *batch)
{
    const struct analysis *analysis = context;
    if (!sifts(analysis))
        count_sends(analysis, batch);
    if (analysis->observer)
        analysis->observer->receives(analysis->observer->context, batch->on_receive,
                                     (size_t)batch->counts[SW_ON_receive]);
    return sw_runner_batch(analysis->runner, worker, batch);
}

static void take_waits(void *context, unsigned index, const struct sw_wait *waits, size_t count)
{
    const struct analysis *analysis = context;
    struct worker *worker = &analysis->workers.at[index];
    if (analysis->observer)
        analysis->observer->waits(analysis->observer->context, waits, count);
    for (const struct sw_wait *wait = waits; wait < waits + count; wait++) {
        if (wait->ns > 0 && (!analysis->part || sw_part_has_wait(analysis->part, wait))) {
            sw_lengths_add(&worker->lengths[wait->metric], wait);
            if (analysis->kinds[wait->metric].between_two)
                sw_traffic_add_wait(analysis->traffic, wait);
        }
    }
    if (analysis->causes)
        sw_causes_add(analysis->causes, index, waits, count);
}

static bool counts_in_part(void *context, uint32_t location, uint32_t slot, uint32_t metric)
{
    const struct analysis *analysis = context;
    const struct sw_timeline *timeline = sw_replay_timeline(analysis->replay, location);
    bool is_time = strcmp(analysis->patterns->metrics.at[metric].def.unit, "sec") == 0;
    return slot < timeline->slots.count && sw_part_value(analysis->part, location, timeline, slot, is_time, 1) > 0;
}

static struct sw_error *end_round(void *context, double settled_ns)
{
    sw_ideal_advance(((struct analysis *)context)->ideal, settled_ns);
    return NULL;
}

static struct sw_error *post_waits(void *context, unsigned worker, double settled_ns)
{
    return sw_causes_post(((struct analysis *)context)->causes, worker, settled_ns);
}

static void follow_waits(void *context, unsigned worker)
{
    sw_causes_follow(((struct analysis *)context)->causes, worker);
}

static struct sw_error *replay(struct analysis *analysis, const struct sw_analysis_opts *opts,
                               struct sw_replay_counts *counts)
{
    analysis->replay = sw_replay_new(analysis->roster, analysis->tree, analysis->results.cube, &opts->replay);
    analysis->runner = sw_runner_new(analysis->patterns, analysis->replay, analysis->roster, analysis->results.cube,
                                     take_waits, analysis);
    sw_runner_mask_labels(analysis->runner, analysis->part ? counts_in_part : NULL);
    if (opts->causes) {
        analysis->causes = sw_causes_new(analysis->replay, analysis->kinds, analysis->patterns->metrics.count);
        sw_causes_cover(analysis->causes, sw_part_masks(analysis->part) ? sw_part_covers : NULL, analysis->part);
        if (opts->observer)
            sw_causes_follow_path(analysis->causes, opts->observer->critical, opts->observer->context);
        analysis->ideal = sw_ideal_new(analysis->replay);
    }
    SW_EXTEND(analysis->workers, sw_replay_workers(analysis->replay));
    SW_EACH (worker, analysis->workers)
        worker->lengths = sw_calloc(analysis->patterns->metrics.count, sizeof *worker->lengths);
    analysis->traffic = sw_traffic_new(analysis->roster);
    analysis->observer = opts->observer;
    if (opts->observer)
        opts->observer->begin(opts->observer->context, analysis->roster);
    unsigned wanted = analysis->patterns->wanted | 1 << SW_ON_send | (opts->observer ? 1 << SW_ON_receive : 0);
    struct sw_sink sink = {analysis, wanted, take_batch};
    if (opts->causes)
        sink = (struct sw_sink){analysis, wanted, take_batch, end_round, true, post_waits, follow_waits};
    sink.sent = sifts(analysis) ? count_sifted_sends : NULL;
    return sw_replay_run(analysis->replay, &sink, counts);
}

static void collect_column(const struct analysis *analysis, uint32_t location, uint32_t metric)
{
    size_t slots;
    const double *column = sw_runner_column(analysis->runner, location, metric, &slots);
    if (!column)
        return;
    const struct sw_timeline *timeline = sw_replay_timeline(analysis->replay, location);
    bool is_time = strcmp(analysis->patterns->metrics.at[metric].def.unit, "sec") == 0;
    for (size_t slot = 0; slot < slots; slot++) {
        double value = column[slot];
        if (value != 0 && analysis->part)
            value = sw_part_value(analysis->part, location, timeline, slot, is_time, value);
        if (value != 0)
            sw_results_add(&analysis->results, metric, timeline->slots.at[slot].node, location,
                           is_time ? value / 1e9 : value);
    }
}

static void collect_columns(const struct analysis *analysis)
{
    for (uint32_t location = 0; location < analysis->roster->locations.count; location++)
        for (uint32_t metric = 0;
             sw_replay_has(analysis->replay, location) && metric < analysis->patterns->metrics.count; metric++)
            collect_column(analysis, location, metric);
}

static void take_classes(void *context, const struct sw_wait_class *classes, size_t count)
{
    struct analysis *analysis = context;
    analysis->classes = classes;
    SW_EXTEND(analysis->results.causes, count);
    for (const struct sw_wait_class *class = classes; class < classes + count; class ++)
        json_array_append_new(analysis->class_list,
                              json_pack("{s:s, s:i}", "metric", analysis->patterns->metrics.at[class->metric].def.id,
                                        "node", (int)class->node));
}

static void take_cause_value(void *context, const struct sw_cause_value *value)
{
    struct analysis *analysis = context;
    double seconds = sw_part_cause_ns(analysis->part, value) / 1e9;
    if (analysis->part && seconds == 0)
        return;
    uint64_t shown = sw_map_get(&analysis->parts, value->part,
                                value->class == SW_NONE ? SW_NONE : analysis->classes[value->class].metric);
    if (shown)
        sw_results_add(&analysis->results, (uint32_t)shown - 1, value->node, value->location, seconds);
    if (value->part == SW_PART_SHORT_TERM || value->part == SW_PART_LONG_TERM)
        *SW_PUSH(analysis->results.causes.at[value->class]) =
            (struct sw_cube_cell){value->name, value->location, seconds};
}

static struct sw_crew *crew_of(const struct analysis *analysis) { return analysis->results.crew; }

static json_t *describe_lengths(const struct analysis *analysis)
{
    struct sw_lengths *sums = analysis->workers.at[0].lengths;
    size_t metrics = analysis->patterns->metrics.count;
    for (size_t w = 1; w < analysis->workers.count; w++)
        for (size_t metric = 0; metric < metrics; metric++)
            sw_lengths_merge(&sums[metric], &analysis->workers.at[w].lengths[metric]);
    sw_lengths_gather(sums, metrics, crew_of(analysis));
    json_t *all = json_object();
    for (size_t metric = 0; metric < metrics; metric++)
        if (sums[metric].count)
            json_object_set_new(all, analysis->patterns->metrics.at[metric].def.id,
                                sw_lengths_describe(&sums[metric], analysis->results.cube));
    return all;
}

static json_t *describe_traffic(const struct analysis *analysis)
{
    json_t *others = json_array();
    for (uint32_t i = 0; sw_crew_rank(crew_of(analysis)) > 0 && i < analysis->roster->locations.count; i++)
        if (sw_replay_has(analysis->replay, i))
            json_array_append_new(others, json_pack("[i, o]", (int)i, sw_traffic_export(analysis->traffic, i)));
    others = sw_crew_gather_json(crew_of(analysis), SW_TO_FIRST, others);
    size_t index;
    const json_t *other;
    json_array_foreach (others, index, other)
        sw_traffic_import(analysis->traffic, (uint32_t)json_integer_value(json_array_get(other, 0)),
                          json_array_get(other, 1));
    json_decref(others);
    return sw_traffic_describe(analysis->traffic);
}

static json_t *list_masters(const struct analysis *analysis)
{
    SW_VEC(struct {
        uint32_t location;
        int32_t master;
    })
    workers = {0};
    json_t *masters = json_array();
    for (uint32_t i = 0; i < analysis->roster->locations.count; i++) {
        json_array_append_new(masters, json_integer(-1));
        if (sw_replay_has(analysis->replay, i) && sw_replay_timeline(analysis->replay, i)->master >= 0)
            *SW_PUSH(workers) = (__typeof__(*workers.at)){i, sw_replay_timeline(analysis->replay, i)->master};
    }
    SW_CREW_GATHER(crew_of(analysis), SW_TO_FIRST, workers);
    SW_EACH (worker, workers)
        json_array_set_new(masters, worker->location, json_integer(worker->master));
    free(workers.at);
    return masters;
}

static json_t *gather_facts(struct analysis *analysis, json_t *run)
{
    const struct sw_cube *cube = analysis->results.cube;
    json_t *ranks = json_array(), *threads = json_array();
    SW_EACH (location, cube->locations) {
        json_array_append_new(ranks, json_integer(location->rank));
        json_array_append_new(threads, json_integer(location->thread));
    }
    json_t *facts = json_pack("{s:o, s:o, s:o, s:I, s:O}", "run", run, "ranks", ranks, "threads", threads, "nodes",
                              (json_int_t)cube->nodes.count, "classes", analysis->class_list);
    json_object_set_new(
        facts, "labels",
        sw_label_sums_finish(sw_runner_labels(analysis->runner), analysis->patterns, crew_of(analysis)));
    json_object_set_new(facts, "masters", list_masters(analysis));
    json_object_set_new(facts, "counters", sw_collect_counters(analysis->replay, analysis->roster, &analysis->results));
    return facts;
}

static struct sw_error *conclude(struct analysis *analysis, const struct sw_analysis_opts *opts, json_t *run,
                                 json_t **report)
{
    json_t *facts = gather_facts(analysis, run), *waits = describe_lengths(analysis),
           *communication = describe_traffic(analysis), *hang = NULL;
    SW_AUTOFREE uint16_t *owners = sw_calloc(analysis->roster->locations.count, sizeof *owners);
    for (size_t i = 0; i < analysis->roster->locations.count; i++)
        owners[i] = (uint16_t)sw_replay_owner(analysis->replay, i);
    analysis->results.owners = owners;
    struct sw_error *error = sw_results_conclude(&analysis->results, facts, report);
    if (*report && !analysis->part)
        error = crew_of(analysis)
                    ? sw_hang_explain_alone(analysis->roster, opts->symbol_path, analysis->patterns, &hang)
                    : sw_hang_explain(analysis->roster, analysis->tree, analysis->results.cube, analysis->patterns, 0,
                                      &hang);
    if (hang)
        json_object_set_new(*report, "hang", hang);
    if (*report && !error) {
        json_object_set(*report, "run", run);
        json_object_set(*report, "waits", waits);
        if (communication)
            json_object_set(*report, "communication", communication);
        sw_report_store(*report, analysis->results.cube);
    }
    json_decref(facts);
    json_decref(waits);
    json_decref(communication);
    return error;
}

bool sw_corrects_clocks(const struct sw_roster *roster, const struct sw_analysis_opts *opts)
{
    return !sw_is_excerpt(roster->trace) && /* that was done before it was cut */
           (opts->clock_correction == SW_AUTO ? sw_clocks_differ(roster) : opts->clock_correction == SW_ON);
}

static struct sw_error *run(struct analysis *analysis, const struct sw_analysis_opts *opts, json_t **report)
{
    struct sw_correction correction;
    struct sw_replay_counts counts;
    bool correct = sw_corrects_clocks(analysis->roster, opts);
    SW_TRY(sw_part_new(analysis->roster, analysis->results.cube, opts->ranks, opts->region, &analysis->part));
    sw_part_clip(analysis->part, analysis->roster, opts->replay.crew);
    define_cube(analysis);
    if (correct)
        SW_TRY(sw_clocks_correct(analysis->roster, analysis->tree, analysis->results.cube, &opts->replay, &correction));
    SW_TRY(replay(analysis, opts, &counts));
    malloc_trim(0); /* the chunks have left gaps in the heap that are too small for what follows */
    collect_columns(analysis);
    sw_part_mask_counts(analysis->part, analysis->replay);
    if (analysis->causes)
        SW_TRY(sw_causes_finish(analysis->causes, &(struct sw_cause_taker){analysis, take_classes, take_cause_value}));
    json_t *described = sw_describe_run(analysis->roster, &counts, correct ? &correction : NULL);
    sw_describe_placement(analysis->roster, opts->replay.crew, described);
    double ideal_ns = analysis->ideal && !sw_part_masks(analysis->part) ? sw_ideal_length_ns(analysis->ideal) : NAN;
    if (!isnan(ideal_ns) && !counts.unmatched_receives && !counts.unmatched_collectives)
        json_object_set_new(described, "ideal_seconds", json_real(ideal_ns / 1e9));
    sw_part_describe(analysis->part, described);
    return conclude(analysis, opts, described, report);
}

struct sw_error *sw_analyze(const struct sw_trace *trace, const struct sw_patterns *patterns,
                            const struct sw_analysis_opts *opts, struct sw_cube **cube, json_t **report)
{
    struct analysis analysis = {patterns,
                                {patterns, sw_cube_new(), .crew = opts->replay.crew},
                                sw_roster_of_first(trace, sw_count_analyzed(trace)),
                                .class_list = json_array()};
    analysis.tree = sw_calltree_of_crew(opts->replay.crew, trace, opts->symbol_path, analysis.results.cube);
    *report = NULL;
    struct sw_error *error = run(&analysis, opts, report);

    SW_EACH (worker, analysis.workers) {
        for (size_t metric = 0; metric < patterns->metrics.count; metric++)
            sw_lengths_release(&worker->lengths[metric]);
        free(worker->lengths);
    }
    sw_traffic_free(analysis.traffic);
    sw_causes_free(analysis.causes);
    sw_ideal_free(analysis.ideal);
    sw_runner_free(analysis.runner);
    sw_replay_free(analysis.replay);
    sw_part_free(analysis.part);
    sw_calltree_free(analysis.tree);
    sw_roster_free(analysis.roster);
    SW_EACH (cells, analysis.results.causes)
        free(cells->at);
    json_decref(analysis.class_list);
    SW_FREE(analysis.results.causes.at, analysis.workers.at, analysis.kinds, analysis.parts.entries);
    if (error) {
        json_decref(*report);
        *report = NULL;
    }
    *cube = *report ? analysis.results.cube : NULL;
    if (!*report)
        sw_cube_free(analysis.results.cube);
    return error;
}
