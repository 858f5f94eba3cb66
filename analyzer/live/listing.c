#include "live/listing.h"

#include <dirent.h>
#include <sys/stat.h>
#include <time.h>

#include "live/job.h"
#include "record/hold.h"
#include "report/json.h"
#include "stallwatch/writer.h"

enum { DEEPEST = 3, RECENT_S = 15 };

/* Of its newest process file, from 1970; 0 if it has none. */
static time_t last_written(const char *directory)
{
    time_t newest = 0;
    DIR *listing = opendir(directory);
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        struct stat status;
        if (sw_has_suffix(entry->d_name, SW_PROCESS_SUFFIX) && fstatat(dirfd(listing), entry->d_name, &status, 0) == 0)
            newest = SW_MAX(SW_MAX(newest, status.st_mtime), 1);
    }
    if (listing)
        closedir(listing);
    return newest;
}

static const char *state_of(const struct sw_growing *growing, const struct sw_roster *roster)
{
    bool is_open = false, runs = false, killed = false;
    SW_EACH (member, roster->members) {
        if (member->info->complete || *sw_process_fact(member->process, "stopped"))
            continue;
        bool gone = !sw_process_is_recorded(member->process) || sw_process_is_gone(growing, member->process);
        killed |= gone;
        is_open |= !gone;
        runs |=
            !gone && sw_growing_silence_s(growing, member->process) < RECENT_S + sw_growing_pause_s(member->process);
    }
    if (!roster->members.count)
        return "waiting";
    return sw_life_name(runs ? SW_LIFE_RUNNING : is_open ? SW_LIFE_SILENT : killed ? SW_LIFE_KILLED : SW_LIFE_ENDED);
}

/* The hosts' clocks have nothing in common, so the longest process stands for the job. */
static double length_s(const struct sw_roster *roster)
{
    double longest_s = 0;
    SW_EACH (place, roster->locations)
        longest_s = SW_MAX(longest_s, (double)(place->thread->last_time - place->thread->chunks[0].first_time) /
                                          (double)roster->members.at[place->member].info->def.ticks_per_second);
    return longest_s;
}

static json_t *describe(const char *directory)
{
    struct sw_growing *growing = sw_growing_new(directory);
    struct sw_error *error = sw_growing_refresh(growing, &(bool){0});
    const struct sw_trace *trace = sw_growing_trace(growing);
    struct sw_roster *roster = sw_roster_of_first(trace, error ? 0 : sw_count_analyzed(trace));
    json_t *job =
        json_pack("{s:o, s:s, s:o, s:I, s:I, s:o}", "trace", sw_json_text(directory), "state",
                  error                           ? "unreadable"
                  : sw_hold_is_waiting(directory) ? "held"
                                                  : state_of(growing, roster),
                  "program", sw_json_text(roster->members.count ? roster->members.at[0].info->def.program : ""),
                  "processes", (json_int_t)roster->members.count, "hosts", (json_int_t)roster->hosts.keys.count,
                  "seconds", sw_json_number(length_s(roster)));
    sw_roster_free(roster);
    sw_growing_free(growing);
    sw_error_free(error);
    return job;
}

static bool is_job(const char *directory)
{
    return last_written(directory) || sw_hold_is_waiting(directory) || sw_has_suffix(directory, ".sw") ||
           sw_has_suffix(directory, ".sw/");
}

static int may_be_folder(const struct dirent *entry) { return entry->d_name[0] != '.' && entry->d_type != DT_REG; }

// NOLINTNEXTLINE(misc-no-recursion): at most DEEPEST levels
static void add_jobs(json_t *list, const char *folder, unsigned depth)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, may_be_folder, versionsort);
    for (int i = 0; i < count; i++) {
        SW_AUTOFREE char *path = sw_format("%s%s%s", folder, sw_has_suffix(folder, "/") ? "" : "/", entries[i]->d_name);
        struct stat status;
        bool is_folder = stat(path, &status) == 0 && S_ISDIR(status.st_mode);
        if (is_folder && is_job(path))
            json_array_append_new(list, describe(path));
        else if (is_folder && depth < DEEPEST)
            add_jobs(list, path, depth + 1);
        free(entries[i]);
    }
    free(entries);
}

json_t *sw_live_list_jobs(const char *folder)
{
    json_t *list = json_array();
    if (!is_job(folder))
        add_jobs(list, folder, 1);
    return list;
}

bool sw_live_is_running(const char *path)
{
    if (last_written(path) < time(NULL) - RECENT_S)
        return sw_hold_is_waiting(path);
    json_t *job = describe(path);
    const char *state = sw_json_get_text(job, "state");
    bool runs = strcmp(state, "running") == 0 || strcmp(state, "held") == 0;
    json_decref(job);
    return runs;
}
