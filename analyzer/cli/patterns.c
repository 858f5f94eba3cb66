/* stallwatch patterns */
#include "script/patterns.h"

#include "cli/cli.h"
#include "cli/options.h"
#include "report/wrap.h"

static const char help[] = "Usage: stallwatch patterns [NAME]... [OPTION]...\n"
                           "Lists the patterns, or explains the patterns or metrics with these names.\n\n"
                           "  -p, --pattern PATH         also load this Lua pattern, or all in this folder\n"
                           "      --format text|markdown\n"
                           "                             by default text; the other is a reference of all\n"
                           "  -h, --help\n";

static const char *field(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool has(const json_t *object, const char *key, const char *value)
{
    return strcmp(field(object, key), value) == 0;
}

#define EACH(item, catalogue, list)                                                                                    \
    for (size_t item##_index = 0; ((item) = json_array_get(json_object_get(catalogue, list), item##_index));           \
         item##_index++)

static void list_patterns(const json_t *catalogue)
{
    const json_t *pattern;
    EACH (pattern, catalogue, "patterns") {
        SW_AUTOFREE char *lead = sw_format("%-21s ", field(pattern, "id"));
        sw_print_wrapped(stdout, lead, field(pattern, "description"));
    }
    puts("\n'stallwatch patterns NAME' explains a pattern's metrics, or one metric.");
}

static void explain_metric(const json_t *metric)
{
    printf("\n%s: %s (%s%s%s)\n", field(metric, "id"), field(metric, "name"), field(metric, "unit"),
           *field(metric, "parent") ? ", part of " : "", field(metric, "parent"));
    sw_print_wrapped(stdout, "    ", field(metric, "description"));
    if (*field(metric, "advice"))
        sw_print_wrapped(stdout, "    Try: ", field(metric, "advice"));
}

/* False if nothing has that name. */
static bool explain(const json_t *catalogue, const char *name, bool print)
{
    const json_t *pattern, *metric;
    EACH (pattern, catalogue, "patterns") {
        bool whole = has(pattern, "id", name), found = whole;
        EACH (metric, catalogue, "metrics")
            found |= has(metric, "id", name) && has(metric, "pattern", field(pattern, "id"));
        if (found && print) {
            puts(field(pattern, "path"));
            sw_print_wrapped(stdout, "    ", field(pattern, "description"));
            EACH (metric, catalogue, "metrics")
                if (has(metric, "pattern", field(pattern, "id")) && (whole || has(metric, "id", name)))
                    explain_metric(metric);
        }
        if (found)
            return true;
    }
    return false;
}

static void print_reference(const json_t *catalogue)
{
    const json_t *pattern, *metric;
    puts("# Pattern reference\n\nGenerated from the Lua files by `make docs`. A metric's value contains those of its "
         "parts.");
    EACH (pattern, catalogue, "patterns") {
        const char *head = "\n| Metric | Part of | Unit | Meaning |\n|---|---|---|---|\n";
        printf("\n## %s\n\n%s\n", field(pattern, "id"), field(pattern, "description"));
        EACH (metric, catalogue, "metrics") {
            if (!has(metric, "pattern", field(pattern, "id")))
                continue;
            const char *quote = *field(metric, "parent") ? "`" : "";
            printf("%s| `%s` | %s%s%s | %s | **%s.** %s%s%s |\n", head, field(metric, "id"), quote,
                   field(metric, "parent"), quote, field(metric, "unit"), field(metric, "name"),
                   field(metric, "description"), *field(metric, "advice") ? " *Try:* " : "", field(metric, "advice"));
            head = "";
        }
    }
}

static struct sw_error *print(const json_t *catalogue, char **names, bool as_reference)
{
    for (char **name = names; *name; name++)
        if (!explain(catalogue, *name, false))
            return sw_error_new("there is no pattern or metric '%s'; 'stallwatch patterns' lists them", *name);
    if (as_reference)
        print_reference(catalogue);
    else if (!*names)
        list_patterns(catalogue);
    for (char **name = names; *name; name++) {
        fputs(name > names ? "\n" : "", stdout);
        explain(catalogue, *name, true);
    }
    return NULL;
}

static struct sw_error *run(int argc, char **argv)
{
    static const struct option options[] = {{"pattern", required_argument, NULL, 'p'},
                                            {"format", required_argument, NULL, 'f'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    SW_AUTOFREE char **paths = sw_calloc((size_t)argc, sizeof *paths);
    size_t path_count = 0;
    unsigned as_reference = false;
    for (int option; (option = getopt_long(argc, argv, ":p:h", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return NULL;
        }
        if (option == 'p')
            paths[path_count++] = optarg;
        else if (option != 'f')
            return sw_cli_bad_option(option, argv);
        else
            SW_TRY(sw_option_choice(argv[0], "--format", "text|markdown", &as_reference));
    }
    if (as_reference && optind < argc)
        return sw_cli_usage(argv[0], "the markdown reference covers all patterns, and takes no name");
    struct sw_patterns patterns;
    SW_AUTOFREE char *built_in = sw_cli_installed(SW_PATTERNS_FOLDER);
    struct sw_error *error = sw_patterns_load(built_in, paths, path_count, true, &patterns);
    if (!error)
        error = print(patterns.catalogue, argv + optind, as_reference);
    sw_patterns_release(&patterns);
    return error;
}

int sw_cmd_patterns(int argc, char **argv) { return sw_cli_finish(run(argc, argv)); }
