/* stallwatch cube */
#include <limits.h>
#include <strings.h>

#include "check/quantity.h"
#include "cli/cli.h"
#include "cli/load.h"
#include "cli/options.h"
#include "cli/output.h"
#include "cube/algebra.h"
#include "cube/file.h"
#include "cube/text.h"
#include "report/dump.h"
#include "report/lookup.h"
#include "report/origin.h"

static const char help[] =
    "Usage: stallwatch cube TOOL CUBE... [OPTION]...\n"
    "Works on .cube, .cube.gz and .cubex files of any producer. The output's name chooses its format.\n\n"
    "  diff NEW OLD -o FILE       NEW less OLD; 'stallwatch report FILE' says what changed\n"
    "  merge CUBE... -o FILE      all their metrics side by side; of two with one id, the later counts\n"
    "  mean CUBE... -o FILE       the mean of each value\n"
    "  convert CUBE -o FILE       the same cube in another format\n"
    "  cut CUBE -o FILE           a part of the call tree; both options may be repeated\n"
    "    -r, --root PATH          keep only this call path and what it calls\n"
    "    -p, --prune PATH         remove this call path, and give its values to its caller\n"
    "  dump CUBE [-o FILE]        a table with a row for each metric, call path and thread\n"
    "        --format csv|json    by default JSON if FILE ends in .json, and otherwise CSV\n"
    "    -m, --metric ID          only this metric; may be repeated\n"
    "        --callpath PATH      only this call path and what it calls\n"
    "        --inclusive          a call path's value includes what it calls\n"
    "        --sum threads|callpaths\n"
    "                             add these up and leave their columns out; may be given twice\n\n"
    "A PATH is names with / between them, as in solve/MPI_Recv. * is any text, and ** any number of levels.\n"
    "  -o, --output FILE          it appears whole or not at all, and never replaces an input\n"
    "  -h, --help\n";

typedef SW_VEC(const char *) texts;

struct request {
    const struct tool *tool;
    char **inputs;
    int input_count;
    const char *output, *callpath;
    texts roots, pruned;
    struct sw_load_opts loading;
    struct sw_dump_opts dump;
    bool has_format, help;
};

struct tool {
    const char *name, *options, *needs;
    int least, most; /* cubes */
    struct sw_error *(*run)(struct request *request, FILE *out);
};

/* Loads a cube as it is in its file, and notes what the result is to remember of it. */
static struct sw_error *load_operand(struct request *request, int index, json_t *operands, struct sw_loaded *loaded)
{
    request->loading.all_values = true;
    SW_TRY(sw_load(request->inputs[index], &request->loading, loaded));
    sw_warn_if_partial(loaded->cube, request->inputs[index]);
    sw_cube_keep_metrics(loaded->cube, loaded->own_metrics);
    json_array_append_new(operands, sw_origin_operand(request->inputs[index], loaded->cube, loaded->report));
    return NULL;
}

/* Takes over the cube and the operands, and passes an earlier error on. */
static struct sw_error *write_derived(const struct request *request, struct sw_error *error, struct sw_cube *cube,
                                      json_t *operands, FILE *out)
{
    if (!error) {
        sw_origin_store(cube, request->tool->name, operands);
        error = sw_cube_write(cube, out, request->output);
    }
    json_decref(operands);
    sw_cube_free(cube);
    return error;
}

/* Such as the causes after --forward-only, or all wait states in a profile. */
static void warn_of_lacking_metrics(const struct sw_cube *one, const struct sw_cube *other, const char *lacking)
{
    size_t count = 0;
    const char *example = NULL;
    for (size_t i = 0; i < other->metrics.count; i++) {
        uint32_t metric = sw_cube_find_metric(one, other->metrics.at[i].id);
        if (other->cells.at[i].count && (metric == SW_NONE || one->metrics.at[metric].is_void) && !count++)
            example = other->metrics.at[i].id;
    }
    SW_AUTOFREE char *safe = sw_cube_escape(example ?: "");
    if (count)
        sw_cli_warn("%s lacks %zu of the metrics, such as '%.100s'; they count as zero there", lacking, count, safe);
}

static struct sw_error *absorb(const struct request *request, int index, const struct sw_cube *cube,
                               const json_t *operands, enum sw_absorb how, struct sw_cube *result)
{
    const char *path = request->inputs[index];
    if (!json_equal(json_object_get(json_array_get(operands, 0), "difference"),
                    json_object_get(json_array_get(operands, (size_t)index), "difference")))
        return sw_error_new("%s and %s: only one is a difference, so they cannot be combined", request->inputs[0],
                            path);
    if (index && how != SW_ABSORB_REPLACE) {
        warn_of_lacking_metrics(cube, result, path);
        warn_of_lacking_metrics(result, cube, request->inputs[0]);
    }
    return sw_cube_absorb(result, cube, path, index ? how : SW_ABSORB_ADD);
}

static struct sw_error *combine(struct request *request, enum sw_absorb later, double divisor, FILE *out)
{
    struct sw_cube *result = sw_cube_new();
    struct sw_error *error = NULL;
    json_t *operands = json_array();
    for (int i = 0; i < request->input_count && !error; i++) {
        struct sw_loaded loaded;
        error = load_operand(request, i, operands, &loaded) ?: absorb(request, i, loaded.cube, operands, later, result);
        sw_loaded_release(&loaded);
    }
    sw_cube_divide(result, divisor);
    return write_derived(request, error, result, operands, out);
}

static struct sw_error *diff(struct request *request, FILE *out)
{
    return combine(request, SW_ABSORB_SUBTRACT, 1, out);
}

static struct sw_error *merge(struct request *request, FILE *out)
{
    return combine(request, SW_ABSORB_REPLACE, 1, out);
}

static struct sw_error *mean(struct request *request, FILE *out)
{
    return combine(request, SW_ABSORB_ADD, request->input_count, out);
}

static struct sw_error *mark_all(const struct request *request, const struct sw_cube *cube, const texts *callpaths,
                                 bool *marks)
{
    SW_EACH (callpath, *callpaths) {
        SW_AUTOFREE bool *nodes = NULL;
        SW_TRY(sw_lookup_callpath(cube, request->inputs[0], *callpath, &nodes));
        for (size_t i = 0; i < cube->nodes.count; i++)
            marks[i] |= nodes[i];
    }
    return NULL;
}

static struct sw_error *cut_cube(const struct request *request, const struct sw_cube *cube, struct sw_cube **result)
{
    SW_AUTOFREE bool *roots = sw_calloc(cube->nodes.count, sizeof *roots);
    SW_AUTOFREE bool *pruned = sw_calloc(cube->nodes.count, sizeof *pruned);
    SW_TRY(mark_all(request, cube, &request->roots, roots));
    SW_TRY(mark_all(request, cube, &request->pruned, pruned));
    for (size_t i = 0; i < cube->nodes.count; i++)
        if (pruned[i] && cube->nodes.at[i].parent == SW_NONE)
            return sw_error_new("%s: a root cannot be pruned, as it has no caller; choose what to keep with --root",
                                request->inputs[0]);
    *result = sw_cube_cut(cube, request->roots.count ? roots : NULL, pruned);
    return (*result)->nodes.count ? NULL : sw_error_new("%s: the cut leaves nothing", request->inputs[0]);
}

static struct sw_error *cut(struct request *request, FILE *out)
{
    struct sw_loaded loaded;
    struct sw_cube *result = NULL;
    json_t *operands = json_array();
    struct sw_error *error = load_operand(request, 0, operands, &loaded) ?: cut_cube(request, loaded.cube, &result);
    if (request->roots.count)
        json_object_set_new(json_array_get(operands, 0), "part", json_true());
    sw_loaded_release(&loaded);
    return write_derived(request, error, result, operands, out);
}

static struct sw_error *convert(struct request *request, FILE *out)
{
    struct sw_cube *cube = NULL;
    request->loading.all_values = true;
    struct sw_error *error =
        sw_load_values(request->inputs[0], &request->loading, &cube) ?: sw_cube_write(cube, out, request->output);
    sw_cube_free(cube);
    return error;
}

static struct sw_error *dump_cube(const struct request *request, const struct sw_cube *cube, FILE *out)
{
    const char *path = request->inputs[0];
    SW_AUTOFREE bool *metrics = sw_calloc(cube->metrics.count, sizeof *metrics), *nodes = NULL;
    json_auto_t *ratios = json_array();
    SW_EACH (id, request->loading.metrics) {
        struct sw_suggestion suggestion = {*id};
        uint32_t metric = sw_lookup_metric(cube, &suggestion);
        if (metric == SW_NONE && sw_take_ratio(cube, *id, ratios))
            continue;
        SW_AUTOFREE char *hint = sw_suggestion_text(&suggestion, "");
        if (metric == SW_NONE)
            return sw_error_new("%s: has no metric '%s'%s", path, *id, hint);
        metrics[metric] = true;
    }
    if (request->callpath) {
        SW_TRY(sw_lookup_callpath(cube, path, request->callpath, &nodes));
        sw_mark_callees(cube, nodes);
    }
    struct sw_dump_opts opts = request->dump;
    opts.metrics = request->loading.metrics.count ? metrics : NULL;
    opts.nodes = nodes;
    opts.ratios = ratios;
    if (!request->has_format && request->output)
        opts.is_json = strcasecmp(strrchr(request->output, '.') ?: "", ".json") == 0;
    sw_dump(cube, &opts, out);
    return NULL;
}

static struct sw_error *dump(struct request *request, FILE *out)
{
    struct sw_cube *cube = NULL;
    request->loading.all_values = !request->loading.metrics.count;
    struct sw_error *error =
        sw_load_values(request->inputs[0], &request->loading, &cube) ?: dump_cube(request, cube, out);
    sw_cube_free(cube);
    return error;
}

static const struct tool TOOLS[] = {
    {"diff", "", "two cubes", 2, 2, diff},
    {"merge", "", "a cube or more", 1, INT_MAX, merge},
    {"mean", "", "a cube or more", 1, INT_MAX, mean},
    {"cut", "rp", "one cube", 1, 1, cut},
    {"convert", "", "one cube", 1, 1, convert},
    {"dump", "fmcis", "one cube", 1, 1, dump},
};

static const struct option OPTIONS[] = {
    {"output", required_argument, NULL, 'o'}, {"root", required_argument, NULL, 'r'},
    {"prune", required_argument, NULL, 'p'},  {"format", required_argument, NULL, 'f'},
    {"metric", required_argument, NULL, 'm'}, {"callpath", required_argument, NULL, 'c'},
    {"inclusive", no_argument, NULL, 'i'},    {"sum", required_argument, NULL, 's'},
    {"help", no_argument, NULL, 'h'},         {0}};

static struct sw_error *take_option(int option, char **argv, struct request *request)
{
    unsigned choice;
    switch (option) {
    case 'o':
        request->output = optarg;
        return NULL;
    case 'r':
        *SW_PUSH(request->roots) = optarg;
        return NULL;
    case 'p':
        *SW_PUSH(request->pruned) = optarg;
        return NULL;
    case 'f':
        request->has_format = true;
        SW_TRY(sw_option_choice(argv[0], "--format", "csv|json", &choice));
        request->dump.is_json = choice;
        return NULL;
    case 'm':
        *SW_PUSH(request->loading.metrics) = optarg;
        return NULL;
    case 'c':
        if (request->callpath)
            return sw_cli_usage(argv[0], "--callpath can be given once");
        request->callpath = optarg;
        return NULL;
    case 'i':
        request->dump.inclusive = true;
        return NULL;
    case 's':
        SW_TRY(sw_option_choice(argv[0], "--sum", "threads|callpaths", &choice));
        *(choice ? &request->dump.sums_nodes : &request->dump.sums_locations) = true;
        return NULL;
    case 'h':
        request->help = true;
        return NULL;
    default:
        return sw_cli_bad_option(option, argv);
    }
}

static struct sw_error *choose_tool(const char *command, const char *name, const bool *given, struct request *request)
{
    struct sw_suggestion suggestion = {name};
    for (const struct tool *tool = TOOLS; tool < TOOLS + SW_COUNT(TOOLS); tool++) {
        sw_suggestion_offer(&suggestion, tool->name);
        request->tool = strcmp(name, tool->name) == 0 ? tool : request->tool;
    }
    if (!request->tool && suggestion.best)
        return sw_error_new("cube has no tool '%s'; did you mean '%s'?", name, suggestion.best);
    if (!request->tool)
        return sw_cli_usage(command, "cube needs a tool: diff, merge, mean, cut, convert or dump");
    for (const struct option *option = OPTIONS; option->name; option++)
        if (given[option->val] && option->val != 'o' && !strchr(request->tool->options, option->val))
            return sw_cli_usage(command, "%s has no option --%s", name, option->name);
    return NULL;
}

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    bool given[UCHAR_MAX + 1] = {0};
    for (int option; (option = getopt_long(argc, argv, ":o:r:p:m:h", OPTIONS, NULL)) != -1; given[option] = true)
        SW_TRY(take_option(option, argv, request));
    if (request->help)
        return NULL;
    SW_TRY(choose_tool(argv[0], argv[optind] ?: "", given, request));
    const struct tool *tool = request->tool;
    request->inputs = argv + optind + 1;
    request->input_count = argc - optind - 1;
    if (tool->run == convert && request->input_count == 2 && !request->output) /* as 'stallwatch convert' has it */
        request->output = request->inputs[--request->input_count];
    if (request->input_count < tool->least || request->input_count > tool->most)
        return sw_cli_usage(argv[0], "%s needs %s", tool->name, tool->needs);
    if (tool->run == cut && !request->roots.count && !request->pruned.count)
        return sw_cli_usage(argv[0], "cut needs --root or --prune");
    if (tool->run != dump && !request->output)
        return sw_cli_usage(argv[0], "%s needs -o FILE", tool->name);
    if (request->output && strcmp(request->output, "-") == 0) {
        if (tool->run != dump)
            return sw_cli_usage(argv[0], "%s needs a file's name after -o, which chooses the format", tool->name);
        request->output = NULL;
    }
    request->loading.rewrites = tool->run != dump;
    for (int i = 0; i < request->input_count && request->output; i++)
        if (sw_cli_same_file(request->inputs[i], request->output))
            return sw_error_new("%s: is an input; choose another name for the output", request->output);
    if (tool->run == dump && request->output && sw_cube_has_name(request->output))
        return sw_error_new("%s: dump writes CSV or JSON; 'stallwatch cube convert' writes cubes", request->output);
    const char *suffix = request->output ? strrchr(request->output, '.') ?: "" : "";
    if (tool->run != dump && (strcasecmp(suffix, ".csv") == 0 || strcasecmp(suffix, ".json") == 0))
        return sw_error_new("%s: %s writes a cube; 'stallwatch cube dump' writes tables", request->output, tool->name);
    return request->output ? sw_cube_check_name(request->output) : NULL;
}

static struct sw_error *run(struct request *request)
{
    if (!request->output)
        return request->tool->run(request, stdout);
    struct sw_output output;
    struct sw_error *error =
        sw_output_open(request->output, &output) ?: request->tool->run(request, output.file) ?: sw_output_commit(&output);
    sw_output_close(&output);
    return error;
}

int sw_cmd_cube(int argc, char **argv)
{
    struct request request = {0};
    struct sw_error *error = parse(argc, argv, &request);
    if (!error && request.help)
        fputs(help, stdout);
    else if (!error)
        error = run(&request);
    sw_load_opts_release(&request.loading);
    SW_FREE(request.roots.at, request.pruned.at);
    return sw_cli_finish(error);
}
