/* stallwatch convert: writes a trace in another format. */
#include <dirent.h>
#include <errno.h>
#include <getopt.h>
#include <libgen.h>
#include <signal.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/input.h"
#include "cli/output.h"
#include "cli/scratch.h"
#include "stallwatch/otf2.h"
#include "stallwatch/text.h"
#include "stallwatch/writer.h"
#include "symbols/calltree.h"

static const char help[] = "Usage: stallwatch convert [--force] IN OUT\n"
                           "Writes a trace in another format.\n\n"
                           "IN is a trace directory, an OTF2 archive (its .otf2 file or its folder) or a text trace.\n"
                           "The name of OUT chooses the format:\n"
                           "  NAME.sw     a trace directory\n"
                           "  NAME.otf2   an OTF2 archive, with NAME.def and the folder NAME beside it\n"
                           "  NAME.txt    the text form\n"
                           "  -           the text form, on standard output\n\n"
                           "  -f, --force   replace an earlier OUT\n"
                           "  -h, --help    print this help\n";

struct conversion {
    const char *from;
    bool force;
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

static struct sw_error *to_text(struct conversion *conversion, const char *path)
{
    bool to_file = strcmp(path, "-") != 0;
    if (to_file) {
        SW_TRY(check_replaceable(path, NULL, conversion->force));
        SW_TRY(sw_output_open(path, &conversion->output));
    }
    SW_TRY(sw_input_open(conversion->from, &conversion->input));
    conversion->damaged_chunks = sw_text_export(conversion->input.trace, to_file ? conversion->output.file : stdout);
    return to_file ? sw_output_commit(&conversion->output) : NULL;
}

/* False with errno set if it fails. */
static bool copy_file(const char *from, const char *directory)
{
    const char *slash = strrchr(from, '/');
    SW_AUTOFREE char *to = sw_format("%s/%s", directory, slash ? slash + 1 : from);
    FILE *in = fopen(from, "re"), *out = in ? fopen(to, "wxe") : NULL;
    char buffer[1 << 16];
    for (size_t size; out && (size = fread(buffer, 1, sizeof buffer, in)) > 0 && fwrite(buffer, 1, size, out) == size;)
        continue;
    bool copied = out && !ferror(in) && !ferror(out);
    if (in)
        fclose(in);
    return out && fclose(out) == 0 && copied;
}

static bool copy_trace(const char *from, const char *to)
{
    if (mkdir(to, 0777) != 0)
        return false;
    DIR *directory = opendir(from);
    if (!directory)
        return errno == ENOTDIR && copy_file(from, to);
    bool copied = true;
    for (const struct dirent *entry; copied && (entry = readdir(directory));) {
        SW_AUTOFREE char *file = sw_format("%s/%s", from, entry->d_name);
        copied = entry->d_name[0] == '.' || !has_any_suffix(file, trace_files) || copy_file(file, to);
    }
    closedir(directory);
    return copied;
}

static struct sw_error *write_trace(struct conversion *conversion, const char *path, const char *name)
{
    SW_AUTOFREE char *staged = sw_format("%s/%s.sw", conversion->stage, name);
    if (!copy_trace(conversion->input.scratch ? conversion->input.scratch : conversion->from, staged))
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
    uint32_t node = cube->nodes.at[sw_calltree_node(naming->tree, process, path)].parent;
    const struct sw_process *owner = sw_trace_process(naming->trace, process);
    const struct sw_path_def *step = sw_process_def(owner, SW_DEF_PATH, path);
    do {
        path = step->parent;
        step = sw_process_def(owner, SW_DEF_PATH, path);
    } while (step && !step->region);
    uint32_t outer = step ? sw_calltree_node(naming->tree, process, path) : SW_NONE;
    for (naming->functions.count = 0; node != outer && node != SW_NONE; node = cube->nodes.at[node].parent) {
        const struct sw_cube_region *region = &cube->regions.at[cube->nodes.at[node].region];
        *SW_PUSH(naming->functions) = (struct sw_region_def){region->name,     region->file,     region->begin_line,
                                                             region->end_line, region->paradigm, region->role};
    }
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
    SW_TRY(sw_input_open(conversion->from, &conversion->input));
    SW_TRY(parts == trace_parts ? write_trace(conversion, path, name) : write_archive(conversion, name));
    return publish(conversion->stage, parent, name, parts);
}

static void warn_of_damage(const struct conversion *conversion)
{
    const struct sw_trace *trace = conversion->input.trace;
    bool partial = conversion->damaged_chunks || sw_trace_unreadable(trace, 0);
    for (size_t i = 0; i < sw_trace_process_count(trace); i++) {
        const struct sw_process_info *info = sw_process_info(sw_trace_process(trace, i));
        partial |= info->damaged_blocks || !info->complete;
    }
    if (partial)
        sw_cli_warn("%s is damaged or incomplete, and so is the output; 'stallwatch info' says more", conversion->from);
}

static struct sw_error *convert(struct conversion *conversion, char *path)
{
    const char *dot = strrchr(path, '.');
    if (sw_has_suffix(path, ".sw/"))
        path[strlen(path) - 1] = '\0';
    if (strcmp(path, "-") == 0 || (dot && strcasecmp(dot, ".txt") == 0))
        return to_text(conversion, path);
    if (sw_has_suffix(path, ".sw"))
        return to_parts(conversion, path, trace_parts);
    if (sw_has_suffix(path, SW_OTF2_SUFFIX))
        return to_parts(conversion, path, archive_parts);
    return sw_cli_usage("convert", "%s: the output's name must end in .sw, .otf2 or .txt, or be '-'", path);
}

int sw_cmd_convert(int argc, char **argv)
{
    static const struct option options[] = {{"force", no_argument, NULL, 'f'}, {"help", no_argument, NULL, 'h'}, {0}};
    struct conversion conversion = {0};
    for (int option; (option = getopt_long(argc, argv, ":fh", options, NULL)) != -1;) {
        if (option == 'h') {
            fputs(help, stdout);
            return sw_cli_finish(NULL);
        }
        if (option != 'f')
            return sw_cli_finish(sw_cli_bad_option(option, argv));
        conversion.force = true;
    }
    if (argc - optind != 2)
        return sw_cli_finish(sw_cli_usage("convert", "convert takes a trace and an output"));
    conversion.from = argv[optind];
    struct sw_error *error = convert(&conversion, argv[optind + 1]);
    if (!error)
        warn_of_damage(&conversion);
    sw_scratch_remove(conversion.stage);
    sw_output_close(&conversion.output);
    sw_input_close(&conversion.input);
    return sw_cli_finish(error);
}
