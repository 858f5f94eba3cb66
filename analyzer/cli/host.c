/* stallwatch host */
#include "host/host.h"

#include <sys/utsname.h>

#include "cli/cli.h"
#include "cli/options.h"
#include "cli/output.h"
#include "launch/launch.h"
#include "report/json.h"
#include "report/labels.h"
#include "report/page.h"

static const char help[] =
    "Usage: stallwatch host [OPTION]...\n"
    "Prints this host's features as Kubernetes labels: processor, power, topology, memory, kernel and network.\n"
    "The lines are NAME=VALUE, for a feature file of Node Feature Discovery or for 'kubectl label node'.\n\n"
    "      --benchmark            also measure a core and the memory, for about a second; under an MPI launcher,\n"
    "                             also latency and bandwidth, and then one rank on each host prints\n"
    "      --format text|json     by default text\n"
    "  -o, --output FILE          write to FILE, which is replaced in one step\n"
    "  -h, --help\n";

struct request {
    enum sw_format format;
    const char *output;
    bool benchmark, help;
};

static struct sw_error *parse(int argc, char **argv, struct request *request)
{
    static const struct option options[] = {{"benchmark", no_argument, NULL, 'b'},
                                            {"format", required_argument, NULL, 'f'},
                                            {"output", required_argument, NULL, 'o'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, ":o:h", options, NULL)) != -1;) {
        request->benchmark |= option == 'b';
        request->help |= option == 'h';
        request->output = option == 'o' ? optarg : request->output;
        if (option == '?' || option == ':')
            return sw_cli_bad_option(option, argv);
        if (option == 'f')
            SW_TRY(sw_option_choice(argv[0], "--format", "text|json", &request->format));
    }
    return optind < argc ? sw_cli_usage(argv[0], "unexpected argument '%s'", argv[optind]) : NULL;
}

/* Where several hosts print to one place, each names itself, and JSON takes one line. */
static void print(const struct sw_labels *labels, enum sw_format format, bool is_one_of_several, FILE *out)
{
    struct utsname system;
    uname(&system);
    if (format == SW_FORMAT_JSON) {
        json_t *document = json_pack("{s:i, s:o, s:o}", "version", 1, "host", sw_json_text(system.nodename), "labels",
                                     sw_json_labels(labels->text));
        json_dumpf(document, out, JSON_SORT_KEYS | (is_one_of_several ? JSON_COMPACT : JSON_INDENT(2)));
        json_decref(document);
    } else {
        if (is_one_of_several)
            fprintf(out, "# %.*s\n", (int)strcspn(system.nodename, "\n"), system.nodename);
        for (const char *c = labels->text; *c; c++)
            fputc(*c == ',' ? '\n' : *c, out);
    }
    fputc('\n', out);
}

static struct sw_error *describe(const struct request *request, struct sw_output *output)
{
    struct sw_network_result network = {.speaks_for_host = true};
    unsigned ranks = request->benchmark ? sw_launch_size() : 0;
    if (ranks > 1) {
        SW_AUTOFREE char *libraries = sw_cli_installed("lib/stallwatch");
        SW_TRY(sw_benchmark_network(libraries, ranks, &network));
    }
    if (!network.speaks_for_host)
        return NULL;
    SW_AUTOFREE struct sw_labels *labels = SW_NEW(struct sw_labels);
    sw_labels_find(labels, sw_source_hwloc);
    if (request->benchmark)
        SW_TRY(sw_benchmark_core(labels));
    if (ranks > 1)
        sw_label_network(labels, &network);
    if (!request->output || strcmp(request->output, "-") == 0) {
        static char whole[2 * sizeof labels->text];
        setvbuf(stdout, whole, _IOFBF, sizeof whole);
        print(labels, request->format, network.is_between_hosts, stdout);
        return NULL;
    }
    SW_TRY(sw_output_open(request->output, output));
    print(labels, request->format, false, output->file);
    return sw_output_commit(output);
}

int sw_cmd_host(int argc, char **argv)
{
    struct request request = {0};
    struct sw_output output = {0};
    struct sw_error *error = parse(argc, argv, &request);
    if (!error && request.help)
        fputs(help, stdout);
    else if (!error)
        error = describe(&request, &output);
    sw_output_close(&output);
    return sw_cli_finish(error);
}
