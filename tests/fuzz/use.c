/* All that can be done with a trace, for the targets that make one. */
#include <utime.h>

#include "fuzz.h"
#include "replay/replay.h"
#include "trace.h"

static struct sw_error *drop_batch(void *context, unsigned worker, const struct sw_batch *batch)
{
    (void)context, (void)worker, (void)batch;
    return NULL;
}

/* Without the patterns it is quick enough for most inputs. The rounds are short, so that a small trace has many. */
static void replay(const struct sw_trace *trace)
{
    struct sw_cube *cube = sw_cube_new();
    struct sw_roster *roster = sw_roster_new(trace);
    struct sw_calltree *tree = sw_calltree_new(trace, NULL, cube);
    sw_roster_zero_clocks(roster);
    struct sw_replay *run = sw_replay_new(roster, tree, cube, &(struct sw_replay_opts){1, .round_events = 16});
    sw_error_free(sw_replay_run(run, &(struct sw_sink){NULL, ~0U, drop_batch}, &(struct sw_replay_counts){0}));
    sw_replay_free(run);
    sw_calltree_free(tree);
    sw_roster_free(roster);
    sw_cube_free(cube);
}

static void search(const char *path, unsigned odds)
{
    if (fuzz_sometimes(8 * odds))
        FUZZ_RUN("info", path, "--format", "json");
    if (fuzz_sometimes(8 * odds))
        FUZZ_RUN("convert", path, "-");
    if (fuzz_sometimes(8 * odds))
        FUZZ_RUN("capacity", path, "--period", "60", "--by", "cgroup");
    if (fuzz_sometimes(16 * odds))
        FUZZ_RUN("events", path, "--min-duration", "1ns", "--format", "json");
    if (fuzz_sometimes(16 * odds))
        FUZZ_RUN("events", path, "--messages");
    if (fuzz_sometimes(16 * odds))
        FUZZ_RUN("convert", path, "-f", "--from", "30%", "--to", "70%", "part.sw");
    if (fuzz_sometimes(32 * odds))
        FUZZ_RUN("convert", path, "-f", "out.json");
}

/* libotf2 takes megabytes for each rank's files, which ASan needs milliseconds to mark. Past the export's limit it
 * takes none. */
static bool exports_quickly(const struct sw_trace *trace)
{
    uint32_t ranks = 0;
    for (size_t i = 0; i < sw_trace_process_count(trace); i++) {
        const struct sw_process_def *def = &sw_process_info(sw_trace_process(trace, i))->def;
        ranks = def->rank < 0 ? ranks : SW_MAX(ranks, SW_MAX(def->world_size, def->rank + 1U));
    }
    return ranks <= 256 || ranks >= 1000000;
}

/* These load the patterns. */
static void analyze(const char *path, unsigned odds)
{
    if (fuzz_sometimes(50 * odds) && FUZZ_RUN("analyze", path, "-j", "1", "-o", "out.cubex") == 0)
        fuzz_require(FUZZ_RUN("report", "out.cubex") == 0, "a cube that we wrote can be read");
    if (fuzz_sometimes(300 * odds))
        FUZZ_RUN("analyze", path, "-j", "2", "--from", "30%", "--ranks", "0-1", "-o", "out.cube");
    if (fuzz_sometimes(200 * odds))
        FUZZ_RUN("view", path, "--source", "none", "-o", "out.html");
    if (fuzz_sometimes(300 * odds))
        FUZZ_RUN("convert", path, "-f", "out.folded");
}

static struct sw_error *make_old(void *context, const char *path)
{
    (void)context;
    utime(path, &(struct utimbuf){0});
    return NULL;
}

/* Else `watch` rightly waits for more. */
static bool has_ended(const struct sw_trace *trace)
{
    bool ended = true;
    for (size_t i = 0; i < sw_trace_process_count(trace); i++) {
        const struct sw_process_info *info = sw_process_info(sw_trace_process(trace, i));
        ended &= info->complete && info->thread_count;
    }
    return ended;
}

void fuzz_use_trace(const char *path, unsigned odds)
{
    struct sw_trace *trace;
    struct sw_error *error = sw_trace_open(path, &trace);
    if (error) {
        sw_error_free(error);
        return;
    }
    if (fuzz_sometimes(odds))
        replay(trace);
    if (has_ended(trace) && fuzz_sometimes(200 * odds) && !sw_trace_each_file(path, make_old, NULL))
        FUZZ_RUN("watch", path, "--once", "--by-process", "--format", "json");
    if (exports_quickly(trace) && fuzz_sometimes(64 * odds))
        FUZZ_RUN("convert", path, "-f", "out.otf2");
    sw_trace_close(trace);
    search(path, odds);
    analyze(path, odds);
}
