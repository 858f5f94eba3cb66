#include "record/lookout.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "cli/cli.h"
#include "launch/launch.h"
#include "launch/settings.h"
#include "stallwatch/writer.h"

/* The pauses between looks double. The longest is longer for many files, to spare the file server. */
static const uint64_t first_pause_ns = 1000000000, longest_pause_ns = 60000000000, pause_ns_a_file = 50000000;
static const double large_bytes = 50e6, fast_bytes_a_second = 1e6;

/* Whether no `record` of the launch has printed the text, or will. */
static bool is_ours_to_tell(struct sw_lookout *lookout, const char *text)
{
    SW_EACH (earlier, lookout->told)
        if (strcmp(*earlier, text) == 0)
            return false;
    *SW_PUSH(lookout->told) = sw_strdup(text);
    const char *prefix = lookout->destination->prefix;
    SW_AUTOFREE char *claim = sw_format("%.*s-%016" PRIx64 SW_CLAIM_SUFFIX, (int)sw_launch_stem(prefix), prefix,
                                        sw_launch_hash(0, text, strlen(text)));
    return !lookout->destination->shared || symlink(".", claim) == 0 || errno != EEXIST;
}

static void tell(struct sw_lookout *lookout, const sw_paths *notes, const char *subject)
{
    SW_EACH (note, *notes) {
        char text[PATH_MAX] = "";
        if (readlink(*note, text, sizeof text - 1) > 0 && is_ours_to_tell(lookout, text))
            sw_cli_warn("%s: %s", subject, text);
        lookout->has_stopped |= strncmp(text, SW_STOP_NOTE, strlen(SW_STOP_NOTE)) == 0;
    }
}

static void warn_of_growth(const char *directory, double bytes_a_second)
{
    struct statvfs disk;
    double free_bytes = statvfs(directory, &disk) == 0 ? (double)disk.f_bavail * (double)disk.f_frsize : 0;
    SW_AUTOFREE char *room = free_bytes > 0 ? sw_format(", and its disk has %.1f GB free", free_bytes / 1e9) : NULL;
    sw_cli_warn(
        "%s: grows by %.0f GB an hour%s. Next time, bound it with --max-size or --duration, or trace fewer calls",
        directory, bytes_a_second * 3600 / 1e9, room ?: "");
}

static void look(struct sw_lookout *lookout, uint64_t now_ns)
{
    const struct sw_destination *destination = lookout->destination;
    __attribute__((cleanup(sw_paths_release))) sw_paths notes = sw_destination_all_files(destination, SW_NOTE_SUFFIX);
    __attribute__((cleanup(sw_paths_release))) sw_paths files =
        sw_destination_all_files(destination, SW_PROCESS_SUFFIX);
    tell(lookout, &notes, destination->directory);
    uint64_t bytes = 0;
    struct stat status;
    SW_EACH (file, files)
        bytes += !lookout->ignores_growth && stat(*file, &status) == 0 ? (uint64_t)status.st_size : 0;
    double bytes_a_second = ((double)bytes - (double)lookout->bytes) * 1e9 / (double)(now_ns - lookout->looked_ns);
    if ((double)bytes >= large_bytes && bytes_a_second >= fast_bytes_a_second) {
        warn_of_growth(destination->directory, bytes_a_second);
        lookout->ignores_growth = true;
    }
    uint64_t longest_ns = SW_MAX(longest_pause_ns, files.count * pause_ns_a_file);
    lookout->bytes = bytes;
    lookout->looked_ns = now_ns;
    lookout->due_ns = now_ns + SW_MIN(now_ns - lookout->started_ns, longest_ns);
}

uint64_t sw_lookout_step(struct sw_lookout *lookout)
{
    uint64_t now_ns = sw_clock_read_ns(CLOCK_MONOTONIC);
    if (lookout->destination->shared && !sw_launch_is_first())
        return 0;
    if (!lookout->started_ns) {
        lookout->started_ns = lookout->looked_ns = now_ns;
        lookout->due_ns = now_ns + first_pause_ns;
    } else if (now_ns >= lookout->due_ns) {
        look(lookout, now_ns);
    }
    return lookout->due_ns;
}

bool sw_lookout_finish(struct sw_lookout *lookout, const char *subject)
{
    __attribute__((cleanup(sw_paths_release))) sw_paths notes =
        sw_destination_files(lookout->destination, SW_NOTE_SUFFIX);
    tell(lookout, &notes, subject);
    SW_EACH (note, notes)
        unlink(*note);
    return notes.count;
}

void sw_lookout_release(struct sw_lookout *lookout) { sw_paths_release(&lookout->told); }
