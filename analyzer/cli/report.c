/* stallwatch report */
#include "report/report.h"

#include "cli/cli.h"
#include "cli/group_by.h"
#include "cli/load.h"
#include "cli/options.h"
#include "report/efficiency.h"
#include "report/json.h"

static const char help[] =
    "Usage: stallwatch report CUBE... [OPTION]...\n"
    "Prints the efficiency and the findings in a cube of stallwatch, Scalasca, Score-P or KOJAK.\n"
    "For the result of 'stallwatch cube diff' it prints what changed, and for several cubes how the runs scale.\n\n"
    "      --format text|json|markdown\n"
    "                             by default text\n"
    "      --group-by LEVELS      instead, sum the time in nested groups: a list of host, pod, container, program,\n"
    "                             process, thread, function and stack, with commas between\n"
    "      --metric ID            for --group-by, sum this metric\n"
    "      --hotspots             list all hotspots with their callers, hot lines and counters\n"
    "      --weak-scaling         the problem grows with the number of threads; by default it stays the same\n"
    "  -h, --help\n";

struct request {
    enum sw_format format;
    const char *levels, *metric;
    bool hotspots, is_weak, help;
};

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"format", required_argument, NULL, 'f'},
                                            {"group-by", required_argument, NULL, 'g'},
                                            {"metric", required_argument, NULL, 'm'},
                                            {"hotspots", no_argument, NULL, 's'},
                                            {"weak-scaling", no_argument, NULL, 'w'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        request->help |= option == 'h';
        request->levels = option == 'g' ? optarg : request->levels;
        request->metric = option == 'm' ? optarg : request->metric;
        request->hotspots |= option == 's';
        request->is_weak |= option == 'w';
        if (option == '?' || option == ':')
            return sw_cli_bad_option(option, argv);
        if (option == 'f')
            SW_TRY(sw_option_choice(argv[0], "--format", SW_REPORT_FORMATS, &request->format));
    }
    int count = argc - optind;
    if (!request->help && (count == 0 || (request->hotspots && count > 1)))
        return sw_cli_usage(argv[0], "%s needs one cube", count ? "--hotspots" : "report");
    if (!request->help && request->levels && (count > 1 || request->hotspots))
        return sw_cli_usage(argv[0], "--group-by needs one cube, and does not go with --hotspots");
    if (!request->help && request->metric && !request->levels)
        return sw_cli_usage(argv[0], "--metric needs --group-by");
    if (!request->help && request->is_weak && count == 1)
        return sw_cli_usage(argv[0], "--weak-scaling needs several cubes");
    return NULL;
}

static struct sw_error *load_reports(char **paths, json_t *runs)
{
    struct sw_load_opts opts = {0};
    struct sw_error *error = NULL;
    for (; *paths && !error; paths++) {
        struct sw_loaded loaded;
        error = sw_load(*paths, &opts, &loaded);
        if (!error)
            json_array_append_new(runs, json_pack("{s:o, s:O}", "cube", sw_json_text(*paths), "report", loaded.report));
        sw_loaded_release(&loaded);
    }
    sw_load_opts_release(&opts);
    return error;
}

static struct sw_error *print(const struct request *request, const json_t *runs)
{
    if (json_array_size(runs) == 1) {
        const json_t *report = json_object_get(json_array_get(runs, 0), "report");
        (request->hotspots ? sw_report_print_full : sw_report_print)(report, request->format, stdout);
        return NULL;
    }
    json_t *scaling;
    struct sw_error *error = sw_scaling_new(runs, request->is_weak, &scaling);
    if (!error)
        sw_scaling_print(scaling, request->format, stdout);
    json_decref(scaling);
    return error;
}

int sw_cmd_report(int argc, char **argv)
{
    struct request request = {0};
    json_t *runs = json_array();
    struct sw_error *error = parse(argc, argv, &request);
    if (!error && request.help)
        fputs(help, stdout);
    else if (!error && request.levels)
        error = sw_report_groups(argv[optind], request.levels, request.metric, request.format);
    else if (!error)
        error = load_reports(argv + optind, runs) ?: print(&request, runs);
    json_decref(runs);
    return sw_cli_finish(error);
}
