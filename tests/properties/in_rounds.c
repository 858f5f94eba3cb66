/* in_rounds TRACE PATTERNS WORKERS EVENTS CUBE: analyzes in rounds of so many events. The command's own rounds are
 * larger than any trace that a test can check event by event. */
#include "analysis/analysis.h"
#include "cube/file.h"

static void succeeds(struct sw_error *error)
{
    if (error) {
        fprintf(stderr, "%s\n", sw_error_message(error));
        exit(2);
    }
}

int main(int argc, char **argv)
{
    FILE *out = argc == 6 ? fopen(argv[5], "w") : NULL;
    if (!out)
        return 2;
    struct sw_analysis_opts opts = {
        .replay = {.workers = (unsigned)strtoul(argv[3], NULL, 10), .round_events = strtoul(argv[4], NULL, 10)},
        .causes = true};
    struct sw_trace *trace;
    struct sw_patterns patterns;
    struct sw_cube *cube;
    json_t *report;
    succeeds(sw_trace_open(argv[1], &trace));
    succeeds(sw_patterns_load(argv[2], NULL, 0, true, &patterns));
    succeeds(sw_analyze(trace, &patterns, &opts, &cube, &report));
    succeeds(sw_cube_write(cube, out, argv[5]));
    json_decref(report);
    sw_cube_free(cube);
    sw_patterns_release(&patterns);
    sw_trace_close(trace);
    return fclose(out) ? 2 : 0;
}
