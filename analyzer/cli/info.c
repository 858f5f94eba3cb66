/* stallwatch info: summarises a trace on one screen, or as JSON. */
#include <inttypes.h>
#include <jansson.h>
#include <stdio.h>

#include "cli/cli.h"
#include "cli/input.h"
#include "cli/options.h"
#include "cli/summary.h"
#include "cube/text.h"
#include "report/json.h"

static const char help[] =
    "Usage: stallwatch info TRACE [OPTION]...\n"
    "Summarises a trace, and reads all of it so that damage shows.\n\n"
    "TRACE is a trace directory, an OTF2 archive (its .otf2 file or its folder) or a text trace.\n"
    "The size of the latter two is the one they have as a trace directory.\n\n"
    "      --format text|json     by default text; the other also lists each process's facts\n"
    "  -h, --help\n";

enum { LISTED_HOSTS = 4, LISTED_WARNINGS = 8, LONGEST_TEXT = 400, KINDS_A_LINE = 3 };

static const char *kind_name(unsigned kind) { return kind ? sw_kind_name(kind) : "unknown"; }

static double bytes_an_event(const struct sw_summary *summary)
{
    return summary->events ? (double)summary->bytes / (double)summary->events : 0;
}

/* Control characters in a trace must not reach the terminal. */
static void print_text(const char *text)
{
    SW_AUTOFREE char *safe = sw_cube_escape(text);
    int length = (int)strnlen(safe, LONGEST_TEXT);
    while ((safe[length] & 0xc0) == 0x80)
        length--;
    printf("%.*s%s", length, safe, safe[length] ? "..." : "");
}

static void print_state(const struct sw_summary *summary)
{
    const struct {
        const char *what;
        uint64_t count;
    } faults[] = {{"ranks without a file", summary->missing_ranks},
                  {"processes that did not finish their file", summary->unfinished_processes},
                  {"unreadable files", summary->unreadable_files},
                  {"damaged blocks", summary->damaged_blocks},
                  {"events known to be lost", summary->lost_events}};
    printf("State      %s\n", sw_summary_is_complete(summary) ? "complete" : "partial");
    for (size_t i = 0; i < SW_COUNT(faults); i++)
        if (faults[i].count)
            printf("           %s: %" PRIu64 "\n", faults[i].what, faults[i].count);
    for (size_t i = 0; i < SW_MIN(summary->warned.count, LISTED_WARNINGS); i++) {
        fputs("Warning    ", stdout);
        print_text(summary->warnings.keys.at[i].bytes);
        printf(" (%zu of %zu processes)\n", summary->warned.at[i], summary->processes);
    }
    if (summary->warned.count > LISTED_WARNINGS)
        printf("           %zu more; --format json lists all\n", summary->warned.count - LISTED_WARNINGS);
}

static void print_size(const struct sw_summary *summary, bool converted)
{
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB"};
    double size = (double)summary->bytes;
    size_t unit = 0;
    for (; size >= 1000 && unit + 1 < SW_COUNT(units); unit++)
        size /= 1000;
    printf("Size       %.*f %s%s, %.2f bytes an event\n", unit ? 1 : 0, size, units[unit],
           converted ? " once converted" : "", bytes_an_event(summary));
}

static const char *command_of(const struct sw_summary *summary)
{
    return *summary->first->def.command ? summary->first->def.command : summary->first->def.program;
}

static void print_summary(const char *path, const struct sw_input *input, const struct sw_summary *summary)
{
    fputs("Trace      ", stdout);
    print_text(path);
    printf(" (%s)\nCommand    ", input->format);
    print_text(*command_of(summary) ? command_of(summary) : "not recorded");
    size_t hosts = summary->hosts.keys.count;
    printf("\nHosts      %zu (", hosts);
    for (size_t i = 0; i < SW_MIN(hosts, LISTED_HOSTS); i++) {
        fputs(i ? ", " : "", stdout);
        print_text(summary->hosts.keys.at[i].bytes);
    }
    printf("%s)\nMPI jobs   %zu\nRanks      %zu\n", hosts > LISTED_HOSTS ? ", ..." : "", summary->jobs, summary->ranks);
    if (summary->processes != summary->ranks)
        printf("Processes  %zu\n", summary->processes);
    printf("Threads    %zu\nDuration   %.6g s\nEvents     %" PRIu64, summary->threads, summary->seconds,
           summary->events);
    for (unsigned kind = 0, shown = 0; kind < SW_KIND_END; kind++)
        if (summary->by_kind[kind])
            printf("%s%-13s%11" PRIu64, shown++ % KINDS_A_LINE ? "   " : "\n  ", kind_name(kind),
                   summary->by_kind[kind]);
    putchar('\n');
    print_size(summary, input->scratch != NULL);
    print_state(summary);
}

static json_t *process_json(const struct sw_process *process)
{
    const struct sw_process_info *info = sw_process_info(process);
    json_t *facts = json_object();
    for (uint32_t id = 1; id <= sw_process_def_count(process, SW_DEF_FACT); id++) {
        const struct sw_fact_def *fact = sw_process_def(process, SW_DEF_FACT, id);
        if (!fact || strcmp(fact->key, "warning") == 0)
            continue;
        json_t *key = sw_json_text(fact->key);
        json_object_set_new(facts, json_string_value(key), sw_json_text(fact->value));
        json_decref(key);
    }
    return json_pack("{sIsososIsIsbso}", "job", (json_int_t)info->job, "rank",
                     info->def.rank < 0 ? json_null() : json_integer(info->def.rank), "host",
                     sw_json_text(info->def.host), "pid", (json_int_t)info->def.pid, "threads",
                     (json_int_t)info->thread_count, "finished", info->complete, "facts", facts);
}

static void print_json(const struct sw_input *input, const struct sw_summary *summary)
{
    json_t *hosts = json_array(), *kinds = json_object(), *warnings = json_array(), *processes = json_array();
    SW_EACH (host, summary->hosts.keys)
        json_array_append_new(hosts, sw_json_text(host->bytes));
    SW_EACH (warning, summary->warnings.keys)
        json_array_append_new(warnings, sw_json_text(warning->bytes));
    for (unsigned kind = 0; kind < SW_KIND_END; kind++)
        if (summary->by_kind[kind])
            json_object_set_new(kinds, kind_name(kind), json_integer((json_int_t)summary->by_kind[kind]));
    for (size_t i = 0; i < summary->processes; i++)
        json_array_append_new(processes, process_json(sw_trace_process(input->trace, i)));
#define COUNT(name)                                                                                                    \
    {                                                                                                                  \
#name, json_integer((json_int_t)summary->name)                                                                 \
    }
    const struct {
        const char *key;
        json_t *value;
    } members[] = {{"version", json_integer(1)},
                   {"format", json_string(input->format)},
                   {"command", sw_json_text(command_of(summary))},
                   {"hosts", hosts},
                   COUNT(jobs),
                   COUNT(ranks),
                   COUNT(threads),
                   {"seconds", json_real(summary->seconds)},
                   COUNT(events),
                   {"events_by_kind", kinds},
                   COUNT(bytes),
                   {"bytes_per_event", json_real(bytes_an_event(summary))},
                   {"partial", json_boolean(!sw_summary_is_complete(summary))},
                   COUNT(missing_ranks),
                   COUNT(unfinished_processes),
                   COUNT(unreadable_files),
                   COUNT(damaged_blocks),
                   COUNT(lost_events),
                   {"warnings", warnings},
                   {"processes", processes}};
    json_t *root = json_object();
    for (size_t i = 0; i < SW_COUNT(members); i++)
        json_object_set_new(root, members[i].key, members[i].value);
    json_dumpf(root, stdout, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    putchar('\n');
    json_decref(root);
}

static struct sw_error *describe(const char *path, bool as_json)
{
    struct sw_input input;
    struct sw_error *error = sw_input_open(path, &input);
    if (!error) {
        struct sw_summary summary;
        sw_summary_read(&summary, input.trace);
        if (as_json)
            print_json(&input, &summary);
        else
            print_summary(path, &input, &summary);
        sw_summary_release(&summary);
    }
    sw_input_close(&input);
    return error;
}

static struct sw_error *run(int argc, char **argv)
{
    static const struct option options[] = {
        {"format", required_argument, NULL, 'F'}, {"help", no_argument, NULL, 'h'}, {0}};
    unsigned as_json = false;
    for (int option; (option = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return NULL;
        }
        SW_TRY(option == 'F' ? sw_option_choice(argv[0], "--format", "text|json", &as_json)
                             : sw_cli_bad_option(option, argv));
    }
    return argc - optind == 1 ? describe(argv[optind], as_json) : sw_cli_usage(argv[0], "info takes one trace");
}

int sw_cmd_info(int argc, char **argv) { return sw_cli_finish(run(argc, argv)); }
