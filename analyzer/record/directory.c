/* Chooses the trace's directory. Every file's name begins with a key of the launch, so the ranks' `record`s can tell
 * each other's files from an earlier trace without talking to each other. */
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "launch/launch.h"
#include "launch/settings.h"
#include "record/record.h"
#include "stallwatch/writer.h"
#include "usage.h"

void sw_paths_release(sw_paths *paths)
{
    SW_EACH (path, *paths)
        free(*path);
    free(paths->at);
    *paths = (sw_paths){0};
}

/* Adds the files with the suffix whose names begin with `key`, or (`matching` false) do not. */
static void list(const char *directory, const char *key, bool matching, const char *suffix, sw_paths *paths)
{
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (sw_has_suffix(entry->d_name, suffix) && (strncmp(entry->d_name, key, strlen(key)) == 0) == matching)
            *SW_PUSH(*paths) = sw_format("%s/%s", directory, entry->d_name);
    if (listing)
        closedir(listing);
}

sw_paths sw_destination_files(const struct sw_destination *destination, const char *suffix)
{
    sw_paths paths = {0};
    list(destination->directory, strrchr(destination->prefix, '/') + 1, true, suffix, &paths);
    return paths;
}

sw_paths sw_destination_all_files(const struct sw_destination *destination, const char *suffix)
{
    SW_AUTOFREE char *stem = sw_format("%.*s", (int)sw_launch_stem(destination->prefix), destination->prefix);
    return sw_destination_files(&(struct sw_destination){destination->directory, stem}, suffix);
}

static sw_paths earlier_trace(const char *directory, const char *key)
{
    static const char *const suffixes[] = {SW_PROCESS_SUFFIX, SW_SYMBOLS_SUFFIX, SW_NOTE_SUFFIX, SW_CLAIM_SUFFIX,
                                           SW_USAGE_SUFFIX};
    sw_paths paths = {0};
    for (size_t i = 0; i < SW_COUNT(suffixes); i++)
        list(directory, key, false, suffixes[i], &paths);
    return paths;
}

static struct sw_error *make_directory(struct sw_destination *destination)
{
    const char *directory = destination->directory;
    struct stat status;
    destination->created = mkdir(directory, 0777) == 0;
    if (!destination->created && (errno != EEXIST || stat(directory, &status) != 0))
        return sw_error_new("%s: cannot create the directory: %s", directory, strerror(errno));
    if (!destination->created && !S_ISDIR(status.st_mode))
        return sw_error_new("%s: exists and is not a directory", directory);
    if (access(directory, R_OK | W_OK | X_OK) != 0)
        return sw_error_new("%s: %s", directory, strerror(errno));
    return NULL;
}

static struct sw_error *claim(struct sw_destination *destination, const char *key, bool force)
{
    SW_TRY(make_directory(destination));
    __attribute__((cleanup(sw_paths_release))) sw_paths earlier = earlier_trace(destination->directory, key);
    if (earlier.count && !force)
        return sw_error_new("%s: already holds a trace; choose another directory with -o, or replace it with --force",
                            destination->directory);
    SW_EACH (path, earlier)
        if (unlink(*path) != 0 && errno != ENOENT)
            return sw_error_new("%s: cannot delete it: %s", *path, strerror(errno));
    return NULL;
}

/* The ranks of one launch all come to the same answer, whichever of them gets there first. */
static char *default_directory(const char *key, bool shared)
{
    for (unsigned number = 1;; number++) {
        char *name = number == 1 ? sw_strdup("run.sw") : sw_format("run-%u.sw", number);
        __attribute__((cleanup(sw_paths_release))) sw_paths earlier = earlier_trace(name, key);
        struct stat status;
        if (lstat(name, &status) != 0 || (shared && S_ISDIR(status.st_mode) && !earlier.count))
            return name;
        free(name);
    }
}

static uint64_t unique_number(void)
{
    struct utsname system;
    struct timespec now;
    pid_t pid = getpid();
    uname(&system);
    clock_gettime(CLOCK_REALTIME, &now);
    uint64_t hash = sw_launch_hash(0, system.nodename, strlen(system.nodename));
    return sw_launch_hash(sw_launch_hash(hash, &pid, sizeof pid), &now, sizeof now);
}

struct sw_error *sw_destination_prepare(const char *directory, bool force, struct sw_destination *out)
{
    /* A launch of one process may be an interactive shell, in which each `record` is a run of its own. */
    char launch[SW_LAUNCH_ID_SIZE], key[16];
    *out = (struct sw_destination){.shared = sw_launch_size() != 1 && sw_launch_id(launch)};
    uint64_t own = unique_number();
    snprintf(key, sizeof key, "%010" PRIx64, (out->shared ? sw_launch_hash(0, launch, strlen(launch)) : own) >> 24);
    out->directory = directory ? sw_strdup(directory)
                     : force   ? sw_strdup("run.sw")
                               : default_directory(key, out->shared);
    SW_TRY(claim(out, key, force));
    SW_AUTOFREE char *absolute = realpath(out->directory, NULL);
    if (!absolute)
        return sw_error_new("%s: %s", out->directory, strerror(errno));
    out->prefix = out->shared ? sw_format("%s/%s-%016" PRIx64, absolute, key, own) : sw_format("%s/%s", absolute, key);
    return NULL;
}

void sw_destination_release(struct sw_destination *destination)
{
    if (destination->created && !destination->shared)
        rmdir(destination->directory);
    free(destination->directory);
    free(destination->prefix);
}
