/* What users type, and the small files beside a trace. The first line of an input says what the rest is. */
#include <fcntl.h>
#include <unistd.h>

#include "attach/perf_map.h"
#include "check/check.h"
#include "cli/load.h"
#include "functions/filter.c" // NOLINT(bugprone-suspicious-include): it keeps its patterns until the process ends
#include "fuzz.h"
#include "launch/container.h"
#include "report/lookup.h"
#include "symbols/names.h"

#define TRACE "messages.sw"
#define SAMPLES "samples.sw"
#define CUBE "small.cube"
#define VALUE "{}"
#define FILE_NAME "value"

static struct sw_load_opts loading = {.takes_traces = true, .all_values = true};
static struct sw_loaded run;

void swc_out_of_memory(void) { fuzz_require(false, "there is memory"); }

static void prepare(void)
{
    FUZZ_RUN("convert", FUZZ_CORPUS "/text/messages.txt", TRACE);
    FUZZ_RUN("convert", FUZZ_CORPUS "/text/samples.txt", SAMPLES);
    FUZZ_RUN("cube", "convert", (FUZZ_CORPUS "/cube/cube3.xml"), "-o", CUBE);
    FUZZ_RUN("analyze", SAMPLES, "-o", "run.cubex");
    fuzz_require(!sw_load(TRACE, &loading, &run), "the sample run can be analyzed");
}

static void judge(sw_budgets *budgets, struct sw_error *error)
{
    json_t *checks = json_array();
    for (size_t i = 0; i < budgets->count && !error; i++)
        sw_error_free(sw_check_budget(&(struct sw_run){TRACE, run.cube, run.report}, &budgets->at[i], checks));
    json_decref(checks);
    sw_error_free(error);
    sw_budgets_release(budgets);
}

static void try_budgets(const char *text)
{
    sw_budgets budgets = {0};
    judge(&budgets, sw_budgets_parse(&budgets, text));
    judge(&budgets, sw_budgets_read(&budgets, FILE_NAME));
}

static void try_functions(const char *text)
{
    static const char *const symbols[] = {"main", "solve_", "_ZN4grid4haloEi", "__mesh_MOD_refine", NULL};
    fuzz_require(swf_filter_start(text), "there is memory");
    for (size_t i = 0; i < 2 * SW_COUNT(symbols); i++)
        if (swf_filter_select(i % 2 ? "/usr/lib/libm.so.6" : "/opt/app", i % 2 == 0))
            (void)(swf_filter_excludes(symbols[i / 2]) || swf_filter_wants(symbols[i / 2]));
    SW_FREE((char *)patterns->name - patterns->excludes, patterns);
    count = 0;
}

static void try_perf_map(const char *text)
{
    struct sw_perf_map map = {sw_strdup(FILE_NAME), open(".", O_PATH | O_CLOEXEC)};
    fuzz_require(sw_perf_map_update(&map) == 0, "the map can be read");
    sw_perf_map_find(&map, strtoull(text, NULL, 16));
    sw_perf_map_release(&map);
}

static void try_cgroup(const char *text)
{
    struct sw_container container;
    sw_container_parse(text, &container);
    sw_container_parse_mount(text, &container);
}

static void try_name(const char *text)
{
    SW_FREE(sw_name_shorten(text), sw_name_demangle(text));
    SW_AUTOFREE bool *nodes = NULL;
    sw_error_free(sw_lookup_callpath(run.cube, TRACE, text, &nodes));
}

static const struct use {
    const char *key;
    void (*try)(const char *text);
    const char *words[8];
    unsigned odds;
} uses[] = {
    {"budgets", try_budgets},
    {"functions", try_functions},
    {"perf map", try_perf_map},
    {"cgroup", try_cgroup},
    {"name", try_name},
    {"name", NULL, {"cube", "dump", CUBE, "--metric", VALUE}, 8},
    {"name", NULL, {"cube", "cut", CUBE, "--prune", VALUE, "-o", "out.cube"}, 8},
    {"name", NULL, {"events", TRACE, "--region", VALUE}, 16},
    {"name", NULL, {"convert", TRACE, "-", "--region", VALUE}, 16},
    {"list", NULL, {"events", TRACE, "--kind", VALUE}},
    {"list", NULL, {"events", TRACE, "--rank", VALUE, "--tag", VALUE}},
    {"list", NULL, {"convert", TRACE, "-", "--ranks", VALUE}},
    {"list", NULL, {"report", "run.cubex", "--group-by", VALUE}, 8},
    {"amount", NULL, {"events", TRACE, "--min-size", VALUE}},
    {"amount", NULL, {"events", TRACE, "--from", VALUE, "--max-duration", VALUE}},
    {"amount", NULL, {"events", TRACE, "--limit", VALUE}},
    {"amount", NULL, {"convert", TRACE, "-", "--to", VALUE}},
    {"amount", NULL, {"capacity", SAMPLES, "--ratio", VALUE}},
    {"amount", NULL, {"capacity", SAMPLES, "--period", VALUE}},
    {"{", NULL, {"capacity", SAMPLES, "--pods", FILE_NAME}},
};

static void run_with(const struct use *use, const char *text)
{
    const char *words[SW_COUNT(use->words)] = {0};
    for (size_t i = 0; use->words[i]; i++)
        words[i] = strcmp(use->words[i], VALUE) == 0 ? text : use->words[i];
    if (fuzz_sometimes(use->odds ?: 1))
        fuzz_run(words);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_begin(data, size);
    if (!run.cube)
        prepare();
    struct fuzz_span rest = {data, size}, key = {data, 1}; /* a list of pods is plain JSON */
    if ((!size || *data != '{') && !fuzz_split(&rest, "\n", &key))
        return 0;
    SW_AUTOFREE char *text = sw_format("%.*s", (int)rest.size, (const char *)rest.at);
    fuzz_write(FILE_NAME, rest.at, rest.size);
    for (const struct use *use = uses; use < uses + SW_COUNT(uses); use++)
        if (key.size == strlen(use->key) && memcmp(key.at, use->key, key.size) == 0)
            use->try ? use->try(text) : run_with(use, text);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned seed)
{
    const uint8_t *end = memchr(data, '\n', size);
    if (size && *data == '{')
        return fuzz_mutate_json(data, size, room, seed);
    size_t kept = end && (size_t)(end - data) + 1 < room ? (size_t)(end - data) + 1 : 0;
    return kept + fuzz_mutate_text(data + kept, size - kept, room - kept, seed);
}
