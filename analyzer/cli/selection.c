#include "cli/selection.h"

#include <errno.h>

#include "analysis/part.h"
#include "browse/browser.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/scratch.h"
#include "clock/clock.h"
#include "excerpt/excerpt.h"

static struct sw_error *check_value(int option, const char *text)
{
    sw_number_set ranks = {0};
    struct sw_error *error = option == SW_OPTION_RANKS    ? sw_parse_numbers(text, &ranks)
                             : option != SW_OPTION_REGION ? sw_parse_time(text, 0, &(int64_t){0})
                                                          : NULL;
    free(ranks.at);
    return error;
}

struct sw_error *sw_selection_option(int option, char **argv, struct sw_selection *selection,
                                     struct sw_analysis_opts *opts)
{
    if (option == SW_OPTION_CLOCK_CORRECTION) {
        unsigned is_off;
        SW_TRY(sw_option_choice(argv[0], "--clock-correction", "on|off", &is_off));
        opts->clock_correction = is_off ? SW_OFF : SW_ON;
        return NULL;
    }
    if (option < SW_OPTION_FROM || option > SW_OPTION_REGION)
        return sw_cli_bad_option(option, argv);
    static const char *const names[] = {"--from", "--to", "--ranks", "--region"};
    const char **values[] = {&selection->from, &selection->to, &selection->ranks, &selection->region};
    const char *name = names[option - SW_OPTION_FROM], **value = values[option - SW_OPTION_FROM];
    if (*value)
        return sw_cli_usage(argv[0], "%s is given twice", name);
    return sw_option_blame(name, check_value(option, *value = optarg));
}

struct sw_error *sw_cli_browse(const struct sw_trace *trace, const struct sw_analysis_opts *opts,
                               struct sw_browser **out)
{
    struct sw_roster *roster = sw_roster_of_first(trace, sw_count_analyzed(trace));
    struct sw_error *error = NULL;
    if (sw_corrects_clocks(roster, opts)) {
        struct sw_cube *cube = sw_cube_new();
        struct sw_calltree *tree = sw_calltree_new(trace, opts->symbol_path, cube);
        error = sw_clocks_correct(roster, tree, cube, &opts->replay, &(struct sw_correction){0});
        sw_calltree_free(tree);
        sw_cube_free(cube);
    }
    *out = sw_browser_of(roster);
    return error;
}

static struct sw_error *find_window(const struct sw_selection *selection, const struct sw_browser *browser,
                                    const char *path, struct sw_choice *choice)
{
    int64_t first_ns = 0, end_ns = sw_browser_end_ns(browser), after_ns = end_ns + 1;
    choice->to_ns = after_ns;
    SW_TRY(selection->from ? sw_parse_time(selection->from, end_ns, &choice->from_ns) : NULL);
    SW_TRY(selection->to ? sw_parse_time(selection->to, end_ns, &choice->to_ns) : NULL);
    if (selection->from && selection->to && choice->from_ns >= choice->to_ns)
        return sw_error_new("--from %s is not before --to %s", selection->from, selection->to);
    choice->to_ns = choice->to_ns >= end_ns ? after_ns : choice->to_ns; /* so that 100% holds the last event */
    sw_narrow_to_excerpt(browser->roster->trace, &choice->from_ns, &choice->to_ns);
    sw_narrow_to_excerpt(browser->roster->trace, &first_ns, &end_ns);
    if (choice->from_ns >= choice->to_ns || (selection->from && choice->from_ns >= end_ns))
        return sw_error_new("%s: the window lies outside the trace, which reaches from %.9g s to %.9g s", path,
                            (double)first_ns / 1e9, (double)end_ns / 1e9);
    return NULL;
}

/* Regions are chosen by their names in the call tree, as an analysis does. */
struct naming {
    struct sw_cube *cube;
    struct sw_calltree *tree;
    struct sw_run_part *part;
};

static bool in_region(void *context, size_t process, uint32_t path)
{
    const struct naming *naming = context;
    return sw_part_has_node(naming->part, sw_calltree_node(naming->tree, process, path));
}

static struct sw_error *write_excerpt(const struct sw_selection *selection, const struct sw_analysis_opts *opts,
                                      const char *path, const struct sw_trace *trace, const char *directory)
{
    struct sw_browser *browser;
    struct naming naming = {sw_cube_new()};
    struct sw_choice choice = {0, 0, selection->ranks, selection->region, in_region, &naming};
    struct sw_error *error = sw_cli_browse(trace, opts, &browser);
    if (selection->region)
        naming.tree = sw_calltree_new(trace, opts->symbol_path, naming.cube);
    if (!error)
        error = sw_part_new(browser->roster, naming.cube, choice.ranks, choice.region, &naming.part);
    if (!error)
        error = find_window(selection, browser, path, &choice);
    if (!error)
        error = sw_excerpt_write(browser, &choice, directory);
    sw_part_free(naming.part);
    sw_calltree_free(naming.tree);
    sw_cube_free(naming.cube);
    sw_browser_free(browser);
    return error;
}

struct sw_error *sw_selection_cut(const struct sw_selection *selection, const struct sw_analysis_opts *opts,
                                  const char *path, struct sw_input *input)
{
    if (!selection->from && !selection->to && !selection->ranks && !selection->region)
        return NULL;
    struct sw_input excerpt = {.format = input->format};
    SW_TRY(sw_input_make_scratch(&excerpt));
    struct sw_error *error = write_excerpt(selection, opts, path, input->trace, excerpt.scratch);
    if (!error && !sw_input_copy(input, path, excerpt.scratch, true))
        error = sw_error_new("%s: its symbols cannot be copied to %s: %s", path, excerpt.scratch, strerror(errno));
    if (!error)
        error = sw_trace_open(excerpt.scratch, &excerpt.trace);
    sw_input_close(input);
    *input = excerpt;
    return error;
}

struct sw_error *sw_selection_prepare(const struct sw_selection *selection, struct sw_analysis_opts *opts,
                                      const char *path, struct sw_input *input)
{
    opts->ranks = selection->ranks;
    opts->region = selection->region;
    return sw_selection_cut(&(struct sw_selection){selection->from, selection->to}, opts, path, input);
}
