/* stallwatch events: searches a trace. */
#include "browse/browser.h"
#include "cli/cli.h"
#include "cli/options.h"
#include "cli/selection.h"
#include "query/table.h"

static const char help[] =
    "Usage: stallwatch events TRACE [OPTION]...\n"
    "Prints the events that meet all conditions, in the order of time.\n\n"
    "      --messages             one row a message: sender, receiver, size, start, end. The conditions are\n"
    "                             about its send, but a duration reaches to the end of its receive\n"
    "      --kind LIST            such as enter, send, recv, coll_begin or lock_acquire\n"
    "      --region GLOB          inside this function, region or call; may be repeated\n"
    "      --rank LIST, --thread LIST, --peer LIST, --tag LIST\n"
    "                             such as 0,4-7\n"
    "      --ranks LIST           the same as --rank\n"
    "      --min-size SIZE, --max-size SIZE\n"
    "                             such as 512 or 4KiB\n"
    "      --min-duration TIME, --max-duration TIME\n"
    "                             of the call or region that the event is in: 1.5s, 20ms, 5us\n"
    "      --from TIME, --to TIME counted from the start of the run; 10% is a time too\n"
    "      --limit N              stop after N rows\n"
    "      --format text|csv|json\n"
    "                             by default text\n" SW_CLOCK_HELP "  -h, --help\n";

enum { CONDITION = 256, MESSAGES, LIMIT, FORMAT };

struct condition {
    const char *option, *value;
};

struct request {
    SW_VEC(struct condition) conditions;
    struct sw_table_opts table;
    struct sw_analysis_opts opts;
    bool help;
};

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    // clang-format off
#define WHERE(name) {name, required_argument, NULL, CONDITION}
    static const struct option options[] = {
        WHERE("kind"), WHERE("region"), WHERE("rank"), WHERE("ranks"), WHERE("thread"), WHERE("peer"), WHERE("tag"),
        WHERE("min-size"), WHERE("max-size"), WHERE("min-duration"), WHERE("max-duration"), WHERE("from"), WHERE("to"),
        {"messages", no_argument, NULL, MESSAGES}, {"limit", required_argument, NULL, LIMIT},
        {"format", required_argument, NULL, FORMAT}, SW_CLOCK_OPTION, {"help", no_argument, NULL, 'h'}, {0}};
    // clang-format on
    for (int option, index; (option = getopt_long(argc, argv, ":h", options, &index)) != -1;) {
        if (option == CONDITION) {
            *SW_PUSH(request->conditions) = (struct condition){options[index].name, optarg};
        } else if (option == LIMIT) {
            SW_TRY(sw_option_count(argv[0], "--limit", 0, &request->table.limit));
        } else if (option == FORMAT) {
            SW_TRY(sw_option_choice(argv[0], "--format", "text|csv|json", &request->table.format));
        } else if (option == MESSAGES || option == 'h') {
            *(option == 'h' ? &request->help : &request->table.messages) = true;
        } else {
            SW_TRY(sw_selection_option(option, argv, NULL, &request->opts));
        }
    }
    return request->help || optind == argc - 1 ? NULL : sw_cli_usage(argv[0], "events needs one trace");
}

static struct sw_error *add_condition(struct sw_search *search, const struct condition *condition)
{
    SW_AUTOFREE char *key = sw_strdup(strcmp(condition->option, "ranks") == 0 ? "rank" : condition->option);
    char *dash = strchr(key, '-');
    if (dash)
        *dash = '_';
    SW_AUTOFREE char *option = sw_format("--%s", condition->option);
    return sw_option_blame(option, sw_search_where(search, key, condition->value));
}

static struct sw_error *search_trace(const struct request *request, const char *path)
{
    struct sw_input input;
    struct sw_browser *browser = NULL;
    struct sw_error *error = sw_input_open(path, &input);
    if (!error)
        error = sw_cli_browse(input.trace, &request->opts, &browser);
    struct sw_search *search = error ? NULL : sw_search_new(browser);
    SW_EACH (condition, request->conditions)
        error = error ? error : add_condition(search, condition);
    if (!error) {
        uint64_t rows = sw_print_table(browser, search, &request->table, stdout);
        if (!rows && request->table.limit && request->conditions.count && request->table.format == SW_TABLE_TEXT)
            sw_cli_warn("nothing in %s meets these conditions", path);
        sw_input_warn_of_damage(&input, path, browser->damaged_chunks);
    }
    sw_search_free(search);
    sw_browser_free(browser);
    sw_input_close(&input);
    return error;
}

int sw_cmd_events(int argc, char **argv)
{
    struct request request = {.table.limit = UINT64_MAX, .opts.replay.workers = sw_cli_cores()};
    struct sw_error *error = parse(argc, argv, &request);
    if (!error && request.help)
        fputs(help, stdout);
    else if (!error)
        error = search_trace(&request, argv[optind]);
    free(request.conditions.at);
    return sw_cli_finish(error);
}
