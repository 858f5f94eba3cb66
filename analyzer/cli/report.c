/* stallwatch report */
#include "report/report.h"

#include <getopt.h>
#include <sys/stat.h>

#include "cli/cli.h"

static const char help[] = "Usage: stallwatch report CUBE [OPTION]...\n"
                           "Prints the findings that 'stallwatch analyze' stored in a cube.\n\n"
                           "      --format FORMAT        text (the default), json or markdown\n"
                           "  -h, --help\n";

static struct sw_error *run(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}};
    enum sw_format format = SW_FORMAT_TEXT;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return NULL;
        }
        if (option != 'f')
            return sw_cli_bad_option(option, argv);
        if (!sw_format_parse(optarg, &format))
            return sw_cli_usage(argv[0], "there is no format '%s'", optarg);
    }
    if (optind != argc - 1)
        return sw_cli_usage(argv[0], "report needs one cube");
    struct stat status;
    if (stat(argv[optind], &status) == 0 && S_ISDIR(status.st_mode))
        return sw_error_new("%s: is a directory, not a cube; 'stallwatch analyze' makes one from a trace",
                            argv[optind]);
    json_t *report;
    SW_TRY(sw_report_load(argv[optind], &report));
    sw_report_print(report, format, stdout);
    json_decref(report);
    return NULL;
}

int sw_cmd_report(int argc, char **argv) { return sw_cli_finish(run(argc, argv)); }
