/* stallwatch convert: writes a trace in another format. */
#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "browse/browser.h"
#include "cli/cli.h"
#include "cli/output.h"
#include "cli/scratch.h"
#include "cli/selection.h"
#include "export/folded.h"
#include "export/perfetto.h"
#include "otf2/export.h"
#include "stallwatch/text.h"
#include "stallwatch/writer.h"
#include "symbols/calltree.h"

static const char help[] = "Usage: stallwatch convert [OPTION]... IN OUT\n"
                           "Writes a trace, or a part of it, in another format.\n\n"
                           "IN is a trace directory, an OTF2 archive (its .otf2 file or its folder) or a text trace.\n"
                           "The name of OUT chooses the format:\n"
                           "  NAME.sw       a trace directory\n"
                           "  NAME.otf2     an OTF2 archive, with NAME.def and the folder NAME beside it\n"
                           "  NAME.json     a timeline with message flows, for Perfetto\n"
                           "  NAME.folded   folded stacks, for flame graphs\n"
                           "  NAME.txt      the text form\n"
                           "  -             the text form, on standard output\n\n"
                           "  -f, --force                replace an earlier OUT\n" SW_SELECTION_HELP "  -h, --help\n";

struct conversion {
    const char *from;
    bool force;
    struct sw_selection selection;
    struct sw_analysis_opts opts;
    struct sw_input input;
    size_t damaged_chunks;
    struct sw_output output;
    char *stage; /* a directory beside OUT, in which the parts of the output are made */
};

/* A file or directory of the output. */
struct part {
    const char *suffix;
    const char *const *contents; /* the endings of the files in a directory; NULL for a file */
};

static const char *const trace_files[] = {SW_PROCESS_SUFFIX, SW_SYMBOLS_SUFFIX, NULL};
static const char *const archive_files[] = {".evt", ".def", ".snap", NULL};
static const struct part trace_parts[] = {{".sw", trace_files}, {0}};
/* The anchor is last, so that it appears only when the rest is there. */
static const struct part archive_parts[] = {{"", archive_files}, {".def"}, {SW_OTF2_SUFFIX}, {0}};

static bool has_any_suffix(const char *name, const char *const *suffixes)
{
    while (*suffixes && !sw_has_suffix(name, *suffixes))
        suffixes++;
    return *suffixes;
}

static int is_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

/* Even --force replaces only what looks like an earlier output. */
static struct sw_error *check_replaceable(const char *path, const char *const *contents, bool force)
{
    struct stat status;
    if (stat(path, &status) != 0 || (!contents && (S_ISCHR(status.st_mode) || S_ISFIFO(status.st_mode))))
        return NULL;
    if (S_ISDIR(status.st_mode) != (contents != NULL))
        return sw_error_new("%s: is %s directory, and is in the way of the output", path, contents ? "no" : "a");
    if (!force)
        return sw_error_new("%s: exists; --force replaces it", path);
    DIR *directory = contents ? opendir(path) : NULL;
    struct sw_error *error = contents && !directory ? sw_error_new("%s: %s", path, strerror(errno)) : NULL;
    for (const struct dirent *entry; directory && !error && (entry = readdir(directory));)
        if (is_entry(entry) && !has_any_suffix(entry->d_name, contents))
            error = sw_error_new("%s: is not replaced, since '%s' in it is no part of a trace", path, entry->d_name);
    if (directory)
        closedir(directory);
    return error;
}

static struct sw_error *open_input(struct conversion *conversion)
{
    SW_TRY(sw_input_open(conversion->from, &conversion->input));
    return sw_selection_cut(&conversion->selection, &conversion->opts, conversion->from, &conversion->input);
}

static struct sw_error *write_text(struct conversion *conversion, FILE *out)
{
    SW_TRY(open_input(conversion));
    conversion->damaged_chunks = sw_text_export(conversion->input.trace, out);
    return NULL;
}

static struct sw_error *write_timeline(struct conversion *conversion, FILE *out)
{
    SW_TRY(open_input(conversion));
    struct sw_browser *browser;
    struct sw_error *error = sw_cli_browse(conversion->input.trace, &conversion->opts, &browser);
    if (!error)
        sw_write_perfetto(browser, out);
    conversion->damaged_chunks = browser->damaged_chunks;
    sw_browser_free(browser);
    return error;
}

/* The stacks are those of an analysis, which splits the time between calls by its samples. */
static struct sw_error *write_stacks(struct conversion *conversion, FILE *out)
{
    SW_TRY(sw_input_open(conversion->from, &conversion->input));
    SW_TRY(sw_selection_prepare(&conversion->selection, &conversion->opts, conversion->from, &conversion->input));
    SW_AUTOFREE char *built_in = sw_cli_installed(SW_PATTERNS_FOLDER);
    struct sw_patterns patterns;
    struct sw_cube *cube = NULL;
    json_t *report = NULL;
    struct sw_error *error = sw_patterns_load(built_in, NULL, 0, false, &patterns);
    if (!error)
        error = sw_analyze(conversion->input.trace, &patterns, &conversion->opts, &cube, &report);
    if (!error)
        sw_write_folded(cube, out);
    conversion->damaged_chunks =
        (size_t)json_integer_value(json_object_get(json_object_get(report, "run"), "damaged_blocks"));
    json_decref(report);
    sw_cube_free(cube);
    sw_patterns_release(&patterns);
    return error;
}

static struct sw_error *to_file(struct conversion *conversion, const char *path,
                                struct sw_error *(*write)(struct conversion *, FILE *))
{
    SW_TRY(check_replaceable(path, NULL, conversion->force));
    SW_TRY(sw_output_open(path, &conversion->output));
    SW_TRY(write(conversion, conversion->output.file));
    return sw_output_commit(&conversion->output);
}

static struct sw_error *write_trace(struct conversion *conversion, const char *path, const char *name)
{
    SW_AUTOFREE char *staged = sw_format("%s/%s.sw", conversion->stage, name);
    if (mkdir(staged, 0777) != 0 || !sw_input_copy(&conversion->input, conversion->from, staged, false))
        return sw_error_new("%s: cannot be written: %s", path, strerror(errno));
    return NULL;
}

/* An archive gets its functions from the call tree, so that it has the call paths that `analyze` shows. */
struct naming {
    const struct sw_trace *trace;
    struct sw_cube *cube;
    struct sw_calltree *tree;
    SW_VEC(struct sw_region_def) functions;
};

static size_t name_frames(void *context, size_t process, uint32_t path, const struct sw_region_def **out)
{
    struct naming *naming = context;
    const struct sw_cube *cube = naming->cube;
    uint32_t node = sw_calltree_node(naming->tree, process, path);
    const struct sw_process *owner = sw_trace_process(naming->trace, process);
    const struct sw_path_def *step = sw_process_def(owner, SW_DEF_PATH, path);
    const struct sw_region_def *last = sw_process_def(owner, SW_DEF_REGION, step->region);
    bool sample = last && last->role == SW_ROLE_SAMPLE;
    do {
        path = step->parent;
        step = sw_process_def(owner, SW_DEF_PATH, path);
    } while (step && !step->region);
    uint32_t outer = step ? sw_calltree_node(naming->tree, process, path) : SW_NONE;
    for (naming->functions.count = 0; (node != outer || (!sample && !naming->functions.count)) && node != SW_NONE;
         node = cube->nodes.at[node].parent) {
        const struct sw_cube_region *region = &cube->regions.at[cube->nodes.at[node].region];
        *SW_PUSH(naming->functions) = (struct sw_region_def){region->name,     region->file,     region->begin_line,
                                                             region->end_line, region->paradigm, region->role};
    }
    if (node != outer) /* the tree has folded a recursion */
        naming->functions.count = 1;
    *out = naming->functions.at;
    return naming->functions.count;
}

static struct sw_error *write_archive(struct conversion *conversion, const char *name)
{
    struct naming naming = {conversion->input.trace, sw_cube_new()};
    naming.tree = sw_calltree_new(naming.trace, NULL, naming.cube);
    struct sw_error *error = sw_otf2_export(naming.trace, (struct sw_frame_namer){name_frames, &naming},
                                            conversion->stage, name, &conversion->damaged_chunks);
    sw_calltree_free(naming.tree);
    sw_cube_free(naming.cube);
    free(naming.functions.at);
    return error;
}

/* What is replaced moves into the stage and is removed with it. No signal may come between the moves. */
static struct sw_error *publish(const char *stage, const char *parent, const char *name, const struct part *parts)
{
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_BLOCK, &all, &before);
    struct sw_error *error = NULL;
    for (const struct part *part = parts; part->suffix && !error; part++) {
        SW_AUTOFREE char *fresh = sw_format("%s/%s%s", stage, name, part->suffix);
        SW_AUTOFREE char *target = sw_format("%s/%s%s", parent, name, part->suffix);
        SW_AUTOFREE char *replaced = sw_format("%s~", fresh);
        if ((rename(target, replaced) != 0 && errno != ENOENT) || rename(fresh, target) != 0) {
            error = sw_error_new("%s: cannot be written: %s", target, strerror(errno));
            rename(replaced, target);
        }
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    return error;
}

static struct sw_error *to_parts(struct conversion *conversion, const char *path, const struct part *parts)
{
    SW_AUTOFREE char *stem = sw_strdup(path);
    *strrchr(stem, '.') = '\0';
    const char *name = strrchr(stem, '/') ? strrchr(stem, '/') + 1 : stem;
    if (!name[strspn(name, ".")])
        return sw_error_new("%s: needs a name before its ending", path);
    for (const struct part *part = parts; part->suffix; part++) {
        SW_AUTOFREE char *target = sw_format("%s%s", stem, part->suffix);
        SW_TRY(check_replaceable(target, part->contents, conversion->force));
    }
    SW_AUTOFREE char *copy = sw_strdup(path);
    const char *parent = dirname(copy);
    if (!(conversion->stage = sw_scratch_directory(parent)))
        return sw_error_new("%s: cannot be written: %s", path, strerror(errno));
    SW_TRY(open_input(conversion));
    SW_TRY(parts == trace_parts ? write_trace(conversion, path, name) : write_archive(conversion, name));
    return publish(conversion->stage, parent, name, parts);
}

static struct sw_error *convert(struct conversion *conversion, char *path)
{
    const char *dot = strrchr(path, '.');
    if (sw_has_suffix(path, ".sw/"))
        path[strlen(path) - 1] = '\0';
    if (strcmp(path, "-") == 0)
        return write_text(conversion, stdout);
    if (dot && strcasecmp(dot, ".txt") == 0)
        return to_file(conversion, path, write_text);
    if (dot && strcasecmp(dot, ".json") == 0)
        return to_file(conversion, path, write_timeline);
    if (dot && strcasecmp(dot, ".folded") == 0)
        return to_file(conversion, path, write_stacks);
    if (sw_has_suffix(path, ".sw"))
        return to_parts(conversion, path, trace_parts);
    if (sw_has_suffix(path, SW_OTF2_SUFFIX))
        return to_parts(conversion, path, archive_parts);
    return sw_cli_usage("convert", "%s: the output's name must end in .sw, .otf2, .json, .folded or .txt, or be '-'",
                        path);
}

int sw_cmd_convert(int argc, char **argv)
{
    static const struct option options[] = {
        {"force", no_argument, NULL, 'f'}, SW_SELECTION_OPTIONS, {"help", no_argument, NULL, 'h'}, {0}};
    struct conversion conversion = {.opts.replay.workers = sw_cli_cores()};
    for (int option; (option = getopt_long(argc, argv, ":fh", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return sw_cli_finish(NULL);
        }
        struct sw_error *error =
            option == 'f' ? NULL : sw_selection_option(option, argv, &conversion.selection, &conversion.opts);
        if (error)
            return sw_cli_finish(error);
        conversion.force |= option == 'f';
    }
    if (argc - optind != 2)
        return sw_cli_finish(sw_cli_usage("convert", "convert takes a trace and an output"));
    if (sw_cli_same_file(argv[optind], argv[optind + 1]))
        return sw_cli_finish(
            sw_error_new("%s: is the trace that is being converted; choose another output", argv[optind + 1]));
    conversion.from = argv[optind];
    struct sw_error *error = convert(&conversion, argv[optind + 1]);
    if (!error)
        sw_input_warn_of_damage(&conversion.input, conversion.from, conversion.damaged_chunks);
    sw_scratch_remove(conversion.stage);
    sw_output_close(&conversion.output);
    sw_input_close(&conversion.input);
    return sw_cli_finish(error);
}
